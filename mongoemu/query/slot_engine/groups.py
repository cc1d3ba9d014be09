"""`$group` and its accumulators as mongod's slot-based engine runs them."""

import heapq
from collections.abc import Callable, Iterable
from functools import partial
from operator import itemgetter
from typing import Any

from mongoemu.query.accumulators import Accumulator, State, extremes, positions, sums
from mongoemu.query.accumulators.extremes import Entry
from mongoemu.query.accumulators.keys import equality_keys
from mongoemu.query.accumulators.limits import Limited
from mongoemu.query.accumulators.registry import Reducer
from mongoemu.query.context import Context
from mongoemu.query.expressions import Constant
from mongoemu.query.indexes.extraction import follow
from mongoemu.query.numbers import exact_long
from mongoemu.query.paths import Path, has_position
from mongoemu.query.pipeline.stage import Batches
from mongoemu.query.sorting import Sort
from mongoemu.query.sorting.keys import parallel_arrays, refuse_symbols
from mongoemu.query.stages.grouping.group import GroupStage
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import order_key
from mongoemu_storage.values.types import INTEGER_TYPES, UNDEFINED, Document

_BAD_N = "parameter 'n' must be coercible to a positive 64-bit integer"
_ERRORS = {
    **dict.fromkeys((5787902, 5787903, 5787908, 31109), (7548607, _BAD_N)),
    40400: (5911200, "$mergeObjects only supports objects"),
}


def move_group(group: GroupStage, context: Context) -> None:
    group.__class__ = _Group
    for output in group.outputs.values():
        n = output.n if isinstance(output, Limited) else None
        if type(n) is Constant and (exact_long(n.value) or 0) <= 0:
            raise MongoError(7548606, _BAD_N)
        if isinstance(output, extremes.SortedOutput):
            output.order = _sort_by_names(output.sort_by, context)
        output.__class__ = _VARIANTS.get(type(output), type(output))


class _Group(GroupStage):
    gives_blanks = True

    def run(self, batches: Batches) -> Batches:
        try:
            yield from super().run(batches)
        except MongoError as error:
            raise _reworded(error) from None

    def _part_keys(self, values: list[Any]) -> list[Any]:
        return equality_keys(values, self._collator, kinds_of(values))  # undefined is not missing


def _reworded(error: MongoError) -> MongoError:
    name, _, rest = error.message.partition(" ")
    if error.code in _ERRORS:
        return MongoError(*_ERRORS[error.code])
    if error.code == 40066:  # from `$bucket`
        return MongoError(7158303, error.message)
    if rest.startswith("requires array inputs"):
        error.message = f"Expected new value for {name} to be an array"
    error.message = error.message.replace(
        "external sort. Pass allowDiskUse:true to opt in.",
        "external spilling; pass allowDiskUse:true to opt in",
    )
    return error


class _Mean(sums.MeanOf):
    """Adds longs exactly."""

    def start(self, group_id: Any) -> State:
        return sums.Mean()

    def shortcut(self, kinds: set[type]) -> Reducer | None:
        return super().shortcut({int} if kinds <= INTEGER_TYPES else kinds)


class _Extreme(extremes.ExtremeOf):
    """Of equal values, keeps the last."""

    def reduce(self, values: list[Any], group_id: Any = None) -> Any:
        return super().reduce(values[::-1])


class _End(positions.EndOf):
    inputs = Accumulator.inputs  # `$first` fails on any document, not only on the first


class _Ends(positions.EndsOf):
    reads_ahead = 0


class _Ranking(extremes.Ranking):
    def start(self, group_id: Any) -> State:
        return _Heap(self, self.limit(group_id))


class _Extremes(extremes.ExtremesOf, _Ranking):
    pass


class _SortedOutput(extremes.SortedOutput, _Ranking):
    pass


_VARIANTS: dict[type, type[Accumulator]] = {
    sums.ConstantSum: sums.SumOf,
    sums.MeanOf: _Mean,
    extremes.ExtremeOf: _Extreme,
    extremes.ExtremesOf: _Extremes,
    extremes.SortedOutput: _SortedOutput,
    positions.EndOf: _End,
    positions.EndsOf: _Ends,
}


class _LowFirst(tuple[Any, Any]):
    def __lt__(self, other: Any) -> Any:
        return self[0] < other[0]


class _HighFirst(tuple[Any, Any]):
    def __lt__(self, other: Any) -> Any:
        return other[0] < self[0]


class _Heap(extremes.Shortlist):
    """The best `n` entries as a heap, which decides the order of ties."""

    __slots__ = ()

    def admit(self, entries: list[Entry]) -> None:
        for item in map(_LowFirst if self.ranking.highest else _HighFirst, entries):
            heapq.heappush(self.kept, item)

    def compete(self, entries: list[Entry]) -> None:
        kept, highest = self.kept, self.ranking.highest
        for entry in entries:
            if kept[0][0] < entry[0] if highest else entry[0] < kept[0][0]:
                heapq.heappush(kept, type(heapq.heappop(kept))(entry))

    def ascending(self) -> Iterable[Entry]:
        entries = self.kept[::-1] if self.ranking.name == "$maxN" else self.kept
        return sorted(entries, key=itemgetter(0))


def _sort_by_names(sort: Sort, context: Context) -> Sort:
    """`sortBy` of `$top` and `$bottom`. If its paths have no common prefix, the 0 in "a.0" is a
    field name and not an array index."""
    paths = [path for path, _ in sort.fields]
    apart = len({path.partition(".")[0] for path in paths}) == len(paths)
    differs = context.collation or any(map(has_position, paths))
    if not (apart and differs) or any(path[0] == "$" for path in paths):
        return sort
    fields = [(tuple(path.split(".")), min if way > 0 else max) for path, way in sort.fields]
    key = partial(order_key, collator=context.collator)

    def first(value: Any, path: Path, choose: Callable[..., Any]) -> Any:
        value, rest = value.get(path[0]) if type(value) is dict else None, path[1:]
        if type(value) is not list:
            return first(value, rest, choose) if rest else value
        if not rest:
            return choose(value, key=key, default=UNDEFINED)
        return choose((first(item, rest, choose) for item in value), key=key, default=None)

    def columns(documents: list[Document]) -> list[list[Any]]:
        for document in documents:
            if sum(type(follow(document, path)[0]) is list for path, _ in fields) > 1:
                raise parallel_arrays()
        found = [[first(d, path, choose) for d in documents] for path, choose in fields]
        if context.collation:
            refuse_symbols([{"": value} for column in found for value in column], context.collation)
        return found

    return Sort(sort.fields, columns, context.collator)
