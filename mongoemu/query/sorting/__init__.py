"""Blocking sorts: a sort pattern, and the ordering of items by the columns of their sort values."""

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import compress, pairwise, starmap
from typing import Any, TypeVar

from mongoemu.query.context import Context
from mongoemu.query.sorting.keys import SortKeys, cheapest_key
from mongoemu.query.sorting.ties import INSERTION_SORT_ITEMS, order_of_heap, order_of_quicksort
from mongoemu_storage.values.order import Collator
from mongoemu_storage.values.types import Document

T = TypeVar("T")
Column = list[Any]
Paced = Generator[list[Any], None, T]
"""Long work that yields empty batches, and returns its result."""

_BATCH_SIZE = 1000
_STEP = 8192  # items handled between two yields


class Sort:
    """`fields` lists (dotted path, direction). A `$meta` field's path is `$` and its name.

    `columns(documents)` gives, for each field, the value by which each document sorts.
    """

    __slots__ = ("_collator", "_stable", "columns", "fields")

    def __init__(
        self,
        fields: list[tuple[str, int]],
        columns: Callable[[list[Any]], list[Column]],
        collator: Collator | None,
        stable: bool = False,
    ) -> None:
        self._stable = stable
        self.fields = fields
        self.columns = columns
        self._collator = collator

    def batches(
        self,
        batches: Iterable[list[T]],
        documents_of: Callable[[list[T]], list[Any]],
        limit: int | None = 0,
    ) -> Iterator[list[T]]:
        items: list[T] = []
        columns: list[Column] = [[] for _ in self.fields]
        cutoff = _Cutoff(self.fields, limit, self._collator) if limit else None
        for batch in batches:
            if batch:
                additions = self.columns(documents_of(batch))
                if cutoff is not None and len(items) >= cutoff.limit:
                    wanted = cutoff.admits(additions[0], columns[0])
                    batch = list(compress(batch, wanted))
                    additions = [list(compress(column, wanted)) for column in additions]
                items += batch
                for column, addition in zip(columns, additions):
                    column += addition
            yield []
        order = yield from self._order(columns, limit or 0)
        yield from _in_order(items, order)

    def _order(self, columns: list[Column], limit: int) -> Paced[list[int]]:
        order = list(range(len(columns[0])))
        for index in reversed(range(len(columns))):
            keys = columns[index] = yield from _paced_comparable(columns[index], self._collator)
            descending = self.fields[index][1] < 0
            order = yield from _stable_sort(order, keys.__getitem__, descending)
        if 1 < limit <= len(order) and _has_ties(order[: limit + 1], columns):
            return (yield from order_of_heap((yield from _ranks(order, columns)), limit))
        if 0 < limit <= len(order):
            return order[:limit]
        if self._stable:
            return order
        if INSERTION_SORT_ITEMS < len(order) <= _BATCH_SIZE and _has_ties(order, columns):
            return order_of_quicksort((yield from _ranks(order, columns)))
        return order  # beyond a batch, imitating mongod's order of ties would cost too much


def compile_sort(spec: Document, context: Context) -> Sort:
    keys = SortKeys(spec, context)
    return Sort(keys.fields, keys.columns, context.collator, context.profile.stable_sort)


def ascending(values: Column, collator: Collator | None) -> Iterator[Column]:
    """The values in ascending order, in batches. The sort is stable."""
    keys = yield from _paced_comparable(values, collator)
    order = yield from _stable_sort(list(range(len(values))), keys.__getitem__, False)
    yield from _in_order(values, order)


def _in_order(items: list[T], order: list[int]) -> Iterator[list[T]]:
    for start in range(0, len(order), _BATCH_SIZE):
        yield [items[position] for position in order[start : start + _BATCH_SIZE]]


class _Cutoff:
    """For a sort with a limit: the first-field value beyond which a document is dropped."""

    def __init__(self, fields: list[tuple[str, int]], limit: int, collator: Collator | None):
        self.limit = limit
        self._collator = collator
        self._descending = fields[0][1] < 0
        self._ties_lose = len(fields) == 1
        self._best: Column = []
        self._seen = 0

    def admits(self, values: Column, admitted: Column) -> list[bool]:
        if len(admitted) - self._seen >= self.limit:
            self._tighten(admitted)
        keys = _comparable([*values, self._best[-1]], self._collator)
        worst = keys.pop()
        if self._descending:
            return [k > worst for k in keys] if self._ties_lose else [k >= worst for k in keys]
        return [k < worst for k in keys] if self._ties_lose else [k <= worst for k in keys]

    def _tighten(self, admitted: Column) -> None:
        values = self._best + admitted[self._seen :]
        keys = _comparable(values, self._collator)
        order = sorted(range(len(keys)), key=keys.__getitem__, reverse=self._descending)
        self._best = [values[position] for position in order[: self.limit]]
        self._seen = len(admitted)


def _comparable(values: Column, collator: Collator | None) -> Column:
    key = cheapest_key(values, collator)
    return values if key is None else list(map(key, values))


def _paced_comparable(values: Column, collator: Collator | None) -> Paced[Column]:
    key = cheapest_key(values, collator)
    if key is None:
        return values
    keys: Column = []
    for start in range(0, len(values), _STEP):
        keys += map(key, values[start : start + _STEP])
        yield []
    return keys


def _stable_sort(order: list[int], key: Callable[[int], Any], descending: bool) -> Paced[list[int]]:
    if len(order) <= 3 * _STEP:
        return sorted(order, key=key, reverse=descending)
    if descending:
        return (yield from _stable_sort(order[::-1], key, False))[::-1]
    runs = []
    for start in range(0, len(order), _STEP):
        runs.append(sorted(order[start : start + _STEP], key=key))
        yield []
    # Merge the runs a range of keys at a time. A sample of each run gives ranges of like size.
    sample = sorted(key(position) for run in runs for position in run[:: _STEP // 32])
    merged: list[int] = []
    for bound in [*sample[32::32], None]:
        part: list[int] = []
        ties: list[int] = []  # equal to the bound; these need no sorting
        for run in runs:
            below = len(run) if bound is None else bisect_left(run, bound, key=key)
            end = len(run) if bound is None else bisect_right(run, bound, below, key=key)
            part += run[:below]
            ties += run[below:end]
            del run[:end]
        merged += sorted(part, key=key) + ties
        yield []
    return merged


def _rows(order: list[int], columns: list[Column]) -> Iterator[tuple[Any, ...]]:
    return zip(*(map(keys.__getitem__, order) for keys in columns))


def _has_ties(order: list[int], columns: list[Column]) -> bool:
    return any(starmap(operator.eq, pairwise(_rows(order, columns))))


def _ranks(order: list[int], columns: list[Column]) -> Paced[list[int]]:
    """For each item, how many distinct keys sort before its own."""
    ranks = [0] * len(order)
    rank, previous = -1, None
    for start in range(0, len(order), _STEP):
        part = order[start : start + _STEP]
        for position, row in zip(part, _rows(part, columns)):
            if row != previous:
                rank, previous = rank + 1, row
            ranks[position] = rank
        yield []
    return ranks
