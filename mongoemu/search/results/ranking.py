"""The order of hits, and the tokens with which a later request goes on from one of them.

Atlas leaves the order of ties open. Here they come in the collection's natural order.
"""

import base64
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from bson import Binary, DatetimeMS, Int64, MaxKey, MinKey, ObjectId
from bson.errors import BSONError

from mongoemu.search.definitions.sort_keys import SortKey
from mongoemu.search.index.columns import Slots
from mongoemu.search.index.contents import IN_ARRAY, Contents
from mongoemu.search.queries.query import Hits
from mongoemu.search.reader import Reader
from mongoemu.search.syntax import Spec, invalid
from mongoemu_storage.values.codec import decode, encode
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import order_key

_AS_BSON: dict[str, Callable[[Any], Any]] = {
    "token": str,
    "boolean": bool,
    "objectId": ObjectId,
    "uuid": lambda data: Binary(data, 4),
    "number": lambda number: number if type(number) is float else Int64(number),
    "date": DatetimeMS,
}


def best_first(hits: Hits, contents: Contents, first: int) -> Iterator[Slots]:
    """Indexes of the hits by falling score: at least `first` of them, and on demand the rest."""
    # Scores are never negative, so their bits are in the same order as they are.
    keys = contents.record_ids(hits.slots) - (hits.scores.view(np.int32).astype(np.int64) << 32)
    if len(keys) <= first:
        return iter([np.argsort(keys, kind="stable")])
    is_early = keys <= np.partition(keys, first - 1)[first - 1]
    groups = map(np.flatnonzero, (is_early, ~is_early))
    return (group[np.argsort(keys[group], kind="stable")] for group in groups)


class Position(NamedTuple):
    """Where a hit stands in an order."""

    values: list[Any]  # one for each sort key
    record_id: int
    place: int  # among the embedded documents of its record

    def token(self) -> str:
        fields = {"v": self.values, "r": Int64(self.record_id), "p": self.place}
        return base64.b64encode(encode(fields)).decode()


def read_token(spec: Spec) -> Position:
    text = spec.string()
    try:
        fields = decode(base64.b64decode(text, validate=True))
        return Position(list(fields["v"]), int(fields["r"]), int(fields["p"]))
    except (BSONError, LookupError, MongoError, OverflowError, TypeError, ValueError):
        spec.fail("Invalid format for token value")


def positions_of(hits: Hits, reader: Reader, keys: list[SortKey]) -> list[Position]:
    columns = [
        hits.scores.tolist() if key.path is None else _sort_values(hits, reader, key.path, key)
        for key in keys
    ]
    ids, places = (
        reader.contents.record_ids(hits.slots).tolist(),
        reader.contents.places(hits.slots),
    )
    return list(map(Position, map(list, zip(*columns)), ids, places))


def _sort_values(hits: Hits, reader: Reader, path: str, key: SortKey) -> list[Any]:
    """An array sorts by its least element, or by its greatest if the order is descending."""
    if reader.field(path) is None:
        raise invalid(f"{path} is not indexed as sortable")
    no_data = MaxKey() if key.nulls_highest else MinKey()
    held: dict[int, list[Any]] = {slot: [] for slot in hits.slots.tolist()}
    columns: list[tuple[Any, Any]] = [(reader.labels(path, "null"), lambda _: no_data)]
    for kind, convert in _AS_BSON.items():
        if kind in ("number", "date"):
            columns += [(reader.numbers(path, name), convert) for name in (kind, kind + IN_ARRAY)]
        else:
            columns.append((reader.labels(path, kind), convert))
    for column, convert in columns:
        for slot, value in zip(column.entries()[0].tolist(), column.values()):
            if slot in held:
                held[slot].append(convert(value))
    if (
        (field := reader.field(path))
        and field.string
        and not field.token
        and not any(held.values())
    ):
        reader.note_unindexed(path, "token")
    choose = max if key.descending else min
    return [choose(values, key=order_key, default=no_data) for values in held.values()]


def in_order(positions: list[Position], keys: list[SortKey]) -> list[int]:
    """Indexes of the positions. Of two equal ones, the later stays later."""
    order = sorted(range(len(positions)), key=lambda at: positions[at][1:])
    for number, key in reversed(list(enumerate(keys))):
        column = [order_key(position.values[number]) for position in positions]
        order.sort(key=column.__getitem__, reverse=key.descending)
    return order


def page(positions: list[Position], keys: list[SortKey], mark: Position, after: bool) -> list[int]:
    """The positions after the mark, or else those before it, nearest first."""
    if len(mark.values) != len(keys):
        raise invalid(
            "Sequence token is incompatible with sort specification: expected "
            f"{len(keys)} sort fields but token contains {len(mark.values)}"
        )
    if after:
        order = in_order([*positions, mark], keys)
        return order[order.index(len(positions)) + 1 :]
    order = in_order([mark, *positions], keys)
    return [at - 1 for at in reversed(order[: order.index(0)])]
