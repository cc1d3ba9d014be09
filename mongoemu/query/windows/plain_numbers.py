"""Moving sums, means and extremes of a column that Python's own arithmetic gets right."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from operator import ge, lt, neg
from typing import Any

from mongoemu.query.accumulators.sums import add_doubles
from mongoemu.query.windows.bounds import Span
from mongoemu.query.windows.registry import Column
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.order import natively_ordered
from mongoemu_storage.values.types import INT64_MAX, integer

Total = tuple[Any, int]
"""A window's sum, and how many values it has."""


def _whole_totals(column: Column, spans: Iterable[Span]) -> Iterator[Total]:
    before = list(accumulate(column, initial=0))
    return ((before[stop] - before[start], stop - start) for start, stop in spans)


def _double_totals(column: Column, spans: Iterable[Span]) -> Iterator[Total]:
    """Moving sums of doubles. Values are added and removed in mongod's order, to round alike."""
    negated = list(map(neg, column))
    high = low = 0.0
    oldest = newest = 0
    for start, stop in spans:
        if start <= newest:
            changes = column[newest:stop] + negated[oldest:start]
        else:
            changes = column[start:stop] + negated[oldest:newest]
        high, low = add_doubles(changes, high, low)
        oldest, newest = start, stop
        yield high, stop - start


def _extremes(
    column: Column, spans: Iterable[Span], outdoes: Callable[[Any, Any], bool]
) -> Iterator[Any]:
    contenders: deque[int] = deque()  # rows that may become the extreme, the current one first
    newest = 0
    for start, stop in spans:
        while newest < stop:
            value = column[newest]
            while contenders and outdoes(value, column[contenders[-1]]):
                contenders.pop()
            contenders.append(newest)
            newest += 1
        while contenders and contenders[0] < start:
            contenders.popleft()
        yield column[contenders[0]] if contenders else None


OUTDOES = {"$min": lt, "$max": ge}
"""Whether a new value evicts an older one. On a tie, a sliding `$max` keeps the newer."""

_TOTALS = {int: _whole_totals, float: _double_totals}


def moving(name: str, column: Column, spans: Iterable[Span]) -> Iterator[Any] | None:
    """The accumulator's value over each span. None if the column needs its general state."""
    kinds = kinds_of(column)
    if name in OUTDOES:
        plain = len(kinds) == 1 and str not in kinds and natively_ordered(column, kinds, None)
        return _extremes(column, spans, OUTDOES[name]) if plain else None
    if name not in ("$sum", "$count", "$avg") or kinds not in ({int}, {float}):
        return None
    if not sum(map(abs, column)) < INT64_MAX:
        return None
    (kind,) = kinds
    totals = _TOTALS[kind](column, spans)
    if name == "$avg":
        return (float(total) / count if count else None for total, count in totals)
    return (total if count and kind is float else integer(round(total)) for total, count in totals)
