"""The accumulators as window functions."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from mongoemu.query.accumulators import ACCUMULATORS, State
from mongoemu.query.accumulators.containers import OfElements, elements_in, present
from mongoemu.query.accumulators.extremes import keyed
from mongoemu.query.windows import sliding
from mongoemu.query.windows.bounds import parse_window
from mongoemu.query.windows.plain_numbers import OUTDOES, moving
from mongoemu.query.windows.registry import (
    Column,
    Scope,
    WindowFunction,
    refuse_other_fields,
    window_function,
)
from mongoemu_storage.values.columns import missing_as_null
from mongoemu_storage.values.errors import MongoError, failed_to_parse
from mongoemu_storage.values.types import MISSING, Document


def _sliding_extreme(outdoes: Callable[[Any, Any], bool], accumulator: Any) -> State:
    return sliding.SlidingExtreme(partial(keyed, owner=accumulator), outdoes)


class _SlidingUnion(OfElements):
    inner: sliding.SlidingSet

    def drop(self, values: list[Any]) -> None:
        self.inner.drop(elements_in(values, self.owner))


def _sliding_deviation(lost_degrees: int, accumulator: Any) -> State:
    return sliding.SlidingDeviation(lost_degrees, accumulator.profile.deviation_counts_non_finite)


# States for windows whose start moves. A window with a fixed start uses the accumulator's own.
_SLIDING: dict[str, Callable[[Any], State]] = {
    "$sum": lambda _: sliding.SlidingSum(),
    "$count": lambda _: sliding.SlidingSum(),
    "$avg": lambda _: sliding.SlidingMean(),
    "$stdDevPop": partial(_sliding_deviation, 0),
    "$stdDevSamp": partial(_sliding_deviation, 1),
    **{name: partial(_sliding_extreme, outdoes) for name, outdoes in OUTDOES.items()},
    "$addToSet": lambda accumulator: sliding.SlidingSet(accumulator.collator),
    "$setUnion": lambda each: _SlidingUnion(each, sliding.SlidingSet(each.collator)),
    **dict.fromkeys(
        ("$minN", "$maxN", "$top", "$topN", "$bottom", "$bottomN"), sliding.sliding_ranking
    ),
    **dict.fromkeys(
        ("$median", "$percentile"), lambda each: sliding.SlidingQuantiles(each.quantiles)
    ),
}

# These need no state: `(accumulator, column, start, stop)` reads the result off the column.
_SLICED: dict[str, Callable[[Any, Column, int, int], Any]] = {
    "$first": lambda _, column, start, stop: column[start] if start < stop else None,
    "$last": lambda _, column, start, stop: column[stop - 1] if start < stop else None,
    "$firstN": lambda each, column, start, stop: missing_as_null(
        column[start : min(stop, start + each.limit(None))]
    ),
    "$lastN": lambda each, column, start, stop: missing_as_null(
        column[max(start, stop - each.limit(None)) : stop]
    ),
    "$push": lambda _, column, start, stop: present(column[start:stop]),
    "$concatArrays": lambda each, column, start, stop: elements_in(column[start:stop], each),
}

_ANONYMOUS_IN_ERRORS = frozenset(
    {"$sum", "$count", "$avg", "$stdDevPop", "$stdDevSamp", "$min", "$max", "$push", "$addToSet"}
)
_SINCE_8_3 = ("$concatArrays", "$setUnion", "$mergeObjects")


@window_function(*_SLIDING.keys() - _SINCE_8_3, *_SLICED.keys() - _SINCE_8_3)
@window_function(*_SINCE_8_3, since="8.3")
def _parse(name: str, spec: Document, scope: Scope) -> WindowFunction:
    if name == "$count" and spec[name] != {}:
        raise failed_to_parse("$count only accepts an empty object as input")
    accumulator = ACCUMULATORS[name](name, spec[name], scope.context)
    window = parse_window(spec, scope)
    refuse_other_fields(name, spec, by_name=name not in (*_ANONYMOUS_IN_ERRORS, *_SINCE_8_3))
    if name == "$mergeObjects" and window.lower is not None:
        message = f"Window function {name} is not supported with a removable window"
        raise MongoError(5461500, message)
    # A t-digest would have to be merged again for each row of a growing window.
    grows_cheaply = window.upper is None or name not in ("$median", "$percentile")
    moves = window.lower is not None or (window.upper is not None and name not in OUTDOES)

    def run(column: Column, positions: Column) -> Iterator[Any]:
        spans = window.spans(positions)
        if moves and (values := moving(name, column, spans)) is not None:
            return values
        if window.lower is None and grows_cheaply:
            return sliding.slide(accumulator.start(None), column, spans)
        if name in _SLIDING:
            return sliding.slide(_SLIDING[name](accumulator), column, spans)
        sliced = (_SLICED[name](accumulator, column, *span) for span in spans)
        return (None if value is MISSING else value for value in sliced)

    return WindowFunction(run, accumulator.argument, window.position, ahead=window.ahead)
