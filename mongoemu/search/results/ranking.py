"""Sorts hits, and makes and reads the tokens of `searchAfter` and `searchBefore`.

Atlas leaves the order of ties open. Here they come in the collection's natural order.
"""

import base64
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from bson import Binary, DatetimeMS, Int64, MaxKey, MinKey, ObjectId
from bson.errors import BSONError
from numpy.typing import NDArray

from mongoemu.search.definitions.definition import ROOT
from mongoemu.search.definitions.sort_keys import SortKey
from mongoemu.search.index.columns import Slots
from mongoemu.search.index.contents import Contents
from mongoemu.search.queries.query import Hits
from mongoemu.search.reader import Reader
from mongoemu.search.syntax import Spec, invalid
from mongoemu_storage.values.codec import decode, encode
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import order_key
from mongoemu_storage.values.types import INT64_MAX

_AS_BSON: dict[str, Callable[[Any], Any]] = {  # in MongoDB's order of types
    "number": lambda number: float(number) if isinstance(number, float) else Int64(number),
    "token": str,
    "uuid": lambda data: Binary(data, 4),
    "objectId": ObjectId,
    "boolean": bool,
    "date": lambda millis: DatetimeMS(int(millis)),
}
_Run = tuple[Any, Callable[[Any], Any]]  # sorted values of one type, and their converter to BSON


def best_first(hits: Hits, contents: Contents, first: int) -> Iterator[Slots]:
    """The hits' indexes by descending score: `first` or more at once, the rest sorted lazily."""
    # Scores are never negative, so their bits are in the same order as they are.
    keys = contents.record_ids(hits.slots) - (hits.scores.view(np.int32).astype(np.int64) << 32)
    if len(keys) <= first:
        return iter([np.argsort(keys, kind="stable")])
    is_early = keys <= np.partition(keys, first - 1)[first - 1]
    groups = map(np.flatnonzero, (is_early, ~is_early))
    return (group[np.argsort(keys[group], kind="stable")] for group in groups)


class Position(NamedTuple):
    """A hit's position in a sort order, which is what a paging token holds."""

    values: list[Any]  # one for each sort key
    record_id: int
    offset: int  # of an embedded document within its record

    def token(self) -> str:
        fields = {"v": self.values, "r": Int64(self.record_id), "p": self.offset}
        return base64.b64encode(encode(fields)).decode()


def read_token(spec: Spec) -> Position:
    text = spec.string()
    try:
        fields = decode(base64.b64decode(text, validate=True))
        return Position(list(fields["v"]), int(np.int64(fields["r"])), int(np.int64(fields["p"])))
    except (BSONError, LookupError, MongoError, OverflowError, TypeError, ValueError):
        spec.fail("Invalid format for token value")


class _Ranked(NamedTuple):
    """The hits' values for one sort key, replaced by their ranks."""

    ranks: Slots  # for each hit
    runs: list[_Run]  # the distinct values by type; ranks count on from one type to the next

    def value(self, rank: int) -> Any:
        for values, as_bson in self.runs:
            if rank < len(values):
                return as_bson(values[rank])
            rank -= len(values)
        raise IndexError(rank)

    def compared_with(self, value: Any) -> Slots:
        """For each hit: -1 if its value is less than this one, 1 if it is greater, or else 0."""
        ranks, wanted = range(sum(len(values) for values, _ in self.runs)), order_key(value)
        least, beyond = (
            find(ranks, wanted, key=lambda rank: order_key(self.value(rank)))
            for find in (bisect_left, bisect_right)
        )
        return (self.ranks >= beyond).astype(np.int64) - (self.ranks < least)


def _distinct_numbers(numbers: NDArray[Any]) -> tuple[NDArray[Any], Slots]:
    """The sorted distinct numbers, and each input's rank. NaN is first, as in MongoDB."""
    values, ranks = np.unique(numbers, return_inverse=True)
    if len(values) and np.isnan(values[-1]):
        return np.roll(values, 1), (ranks + 1) % len(values)
    return values, ranks


def _entries(reader: Reader, path: str, kind: str) -> tuple[Slots, Any, Slots]:
    """For one type: each entry's slot, the sorted distinct values, and each entry's rank."""
    if kind in ("number", "date"):
        columns = reader.all_numbers(path, kind)
        slots, numbers = zip(*([each for each in columns if len(each[0])] or columns))
        return np.concatenate(slots), *_distinct_numbers(np.concatenate(numbers))
    labels = reader.labels(path, kind)
    (held, codes), (values, ranks) = labels.entries(), labels.in_order()
    return held, values, ranks[codes]


def _ranked(hits: Hits, reader: Reader, key: SortKey) -> _Ranked:
    """An array sorts by its least element, or by its greatest if the order is descending."""
    if key.path is None:
        scores, ranks = _distinct_numbers(hits.scores)
        return _Ranked(ranks, [(scores, float)])
    if (field := reader.field(key.path)) is None:
        raise invalid(f"{key.path} is not indexed as sortable")
    unset, choose = (-1, np.maximum) if key.descending else (INT64_MAX, np.minimum)
    by_slot = np.full(len(reader.contents), unset, np.int64)
    runs: list[_Run] = [([MinKey()], lambda value: value)]
    count = 1
    for kind, as_bson in _AS_BSON.items():
        slots, values, ranks = _entries(reader, key.path, kind)
        choose.at(by_slot, slots, ranks + count)
        runs.append((values, as_bson))
        count += len(values)
    runs.append(([MaxKey()], lambda value: value))
    rank_of_null = count if key.nulls_highest else 0
    choose.at(by_slot, reader.labels(key.path, "null").entries()[0], rank_of_null)
    ranks = by_slot[hits.slots]
    if field.string and not field.token and (ranks == unset).all():
        reader.note_unindexed(key.path, "token")
    return _Ranked(np.where(ranks == unset, rank_of_null, ranks), runs)


class Order:
    """The order of the hits by some sort keys. Later writes to the index do not affect it."""

    def __init__(self, hits: Hits, reader: Reader, keys: list[SortKey]) -> None:
        self._columns = [_ranked(hits, reader, key) for key in keys]
        self._signs = [-1 if key.descending else 1 for key in keys]
        self._ids = reader.contents.record_ids(hits.slots)
        self._offsets = np.zeros_like(self._ids)
        if reader.scope != ROOT:
            self._offsets[:] = reader.contents.offsets(hits.slots)

    def indexes(self) -> Slots:
        """The indexes of all the hits, in sort order."""
        keys = [sign * column.ranks for sign, column in zip(self._signs, self._columns)]
        return np.lexsort([self._offsets, self._ids, *reversed(keys)])

    def page(self, token: Position, after: bool) -> Slots:
        """The indexes of the hits after the token, or else of those before it, nearest first."""
        if len(token.values) != len(self._columns):
            raise invalid(
                "Sequence token is incompatible with sort specification: expected "
                f"{len(self._columns)} sort fields but token contains {len(token.values)}"
            )
        sides = [
            sign * column.compared_with(value)
            for sign, column, value in zip(self._signs, self._columns, token.values)
        ]
        sides += [np.sign(self._ids - token.record_id), np.sign(self._offsets - token.offset)]
        side = reduce(lambda decided, further: np.where(decided, decided, further), sides)
        order = self.indexes()
        found: Slots = order[side[order] > 0] if after else order[side[order] < 0][::-1]
        return found

    def position(self, at: int) -> Position:
        values = [column.value(column.ranks[at]) for column in self._columns]
        return Position(values, int(self._ids[at]), int(self._offsets[at]))
