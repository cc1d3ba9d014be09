"""States that can also forget their oldest values, so that a window slides in linear time."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any

from bson import Decimal128
from sortedcontainers import SortedList

from mongoemu.query.accumulators import State
from mongoemu.query.accumulators.extremes import Entry, Ranking
from mongoemu.query.accumulators.percentiles import Quantiles, ranked_numbers
from mongoemu.query.accumulators.sums import Sum
from mongoemu.query.numbers import (
    DECIMAL128,
    as_decimal,
    as_double,
    exact_long,
    is_nan,
    to_decimal128,
)
from mongoemu.query.windows.bounds import Span
from mongoemu.query.windows.registry import PAUSE, Column
from mongoemu_storage.values.order import Collator, order_key
from mongoemu_storage.values.types import MISSING, NUMBER_TYPES, integer

_ADDED_AT_ONCE = 1000


class SlidingState(State):
    def drop(self, values: list[Any]) -> None:
        """Forget these values, which are the oldest."""
        raise NotImplementedError


def slide(state: Any, column: Column, spans: Iterable[Span]) -> Iterator[Any]:
    """The state's value over each span. Only a `SlidingState` can have spans whose start moves."""
    held = value = None
    oldest = newest = 0
    for span in spans:
        if span != held:
            start, stop = held = span
            newest, kept = max(start, newest), newest
            while stop - newest > _ADDED_AT_ONCE:
                state.extend(column[newest : (newest := newest + _ADDED_AT_ONCE)])
                yield PAUSE
            if newest < stop:
                state.extend(column[newest:stop])
            if start > oldest:
                state.drop(column[oldest : min(start, kept)])
            oldest, newest, value = start, stop, state.value()
        yield value


def not_finite(number: Any) -> float | None:
    """NaN or an infinity, as a double, if the number is one."""
    if type(number) is Decimal128:
        return None if as_decimal(number).is_finite() else as_double(number)
    return None if math.isfinite(number) else number


class SlidingSum(SlidingState):
    """A sliding `$sum`. Its type is the narrowest that the values now in the window allow."""

    def __init__(self) -> None:
        self.total = Sum()
        self.count = self.doubles = self.decimals = 0
        self.specials: Counter[str] = Counter()  # "nan", "inf" and "-inf", while any are there

    def extend(self, values: list[Any]) -> None:
        self._update(values, 1)

    def drop(self, values: list[Any]) -> None:
        self._update(values, -1)

    def _update(self, values: list[Any], sign: int) -> None:
        for value in values:
            kind = type(value)
            if kind not in NUMBER_TYPES:
                continue
            self.count += sign
            if kind is float:
                self.doubles += sign
            elif kind is Decimal128:
                self.decimals += sign
            if kind is float and value - value == 0:
                self.total.add(value * sign)
            elif kind is not int and (special := not_finite(value)) is not None:
                self.specials += Counter({repr(special): sign})
            elif sign > 0:
                self.total.add(value)
            elif kind is Decimal128:
                self.total.add(to_decimal128(as_decimal(value).copy_negate()))
            else:
                self.total.add(kind(-value))

    def value(self) -> Any:
        if self.specials:
            special = sum(map(float, self.specials))
            return to_decimal128(as_decimal(special)) if self.decimals else special
        total = self.total.value()
        if self.decimals or type(total) is int or (self.doubles and type(total) is float):
            return total
        if self.doubles:
            return as_double(total)
        whole = exact_long(round(total, 0) if type(total) is float else total)
        return as_double(total) if whole is None else integer(whole)


class SlidingMean(SlidingSum):
    def value(self) -> Any:
        if not self.count:
            return None
        total = super().value()
        if type(total) is Decimal128:
            return to_decimal128(DECIMAL128.divide(as_decimal(total), self.count))
        return float(total) / self.count


class SlidingDeviation(SlidingState):
    def __init__(self, lost_degrees: int, counts_non_finite: bool) -> None:
        self.lost_degrees = lost_degrees
        self.counts_non_finite = counts_non_finite
        self.count = self.specials = 0
        self.total, self.squares = Sum(), Sum()

    def extend(self, values: list[Any]) -> None:
        for value in values:
            self._update(value, 1)

    def drop(self, values: list[Any]) -> None:
        for value in values:
            self._update(value, -1)

    def _update(self, value: Any, sign: int) -> None:
        if type(value) not in NUMBER_TYPES:
            return
        if not_finite(value) is not None:
            self.specials += sign
            self.count += sign * self.counts_non_finite
            return
        before, self.count = self.count, self.count + sign
        if not before:
            self.total.add(value)
        elif not self.count:
            self.total, self.squares, self.specials = Sum(), Sum(), 0
        else:
            distance = before * as_double(value) - as_double(self.total.value())
            self.total.add(as_double(value) * sign)
            self.squares.add(distance * distance * sign / (self.count * before))

    def value(self) -> Any:
        degrees = self.count - self.lost_degrees
        if self.specials > 0 or degrees <= 0:
            return None
        squares = self.squares.as_double()
        if squares < 0 or self.count == 1:
            self.squares = Sum()  # what is left is rounding error
            return 0
        return math.sqrt(squares / degrees)


class SlidingExtreme(SlidingState):
    """A sliding `$min` or `$max`. It keeps the entries that may become the answer, best first.

    `outdoes` tells whether a new entry rules an older one out.
    """

    def __init__(
        self, entries: Callable[[list[Any]], list[Entry]], outdoes: Callable[[Any, Any], bool]
    ) -> None:
        self.entries = entries
        self.outdoes = outdoes
        self.contenders: deque[tuple[Any, int, Any]] = deque()
        self.ages = count()
        self.dropped = 0

    def extend(self, values: list[Any]) -> None:
        contenders = self.contenders
        for key, value in self.entries(values):
            while contenders and self.outdoes(key, contenders[-1][0]):
                contenders.pop()
            contenders.append((key, next(self.ages), value))

    def drop(self, values: list[Any]) -> None:
        self.dropped += len(self.entries(values))
        while self.contenders and self.contenders[0][1] < self.dropped:
            self.contenders.popleft()

    def value(self) -> Any:
        return self.contenders[0][2] if self.contenders else None


class SlidingOrder(SlidingState):
    """The window's entries kept sorted, with ties oldest first. `choose` picks the result."""

    def __init__(
        self, entries: Callable[[list[Any]], list[Entry]], choose: Callable[[Any], Any]
    ) -> None:
        self.entries = entries
        self.choose = choose
        self.ordered: Any = SortedList()
        self.by_age: deque[Any] = deque()
        self.ages = count()

    def extend(self, values: list[Any]) -> None:
        for key, value in self.entries(values):
            self.by_age.append(item := (key, next(self.ages), value))
            self.ordered.add(item)

    def drop(self, values: list[Any]) -> None:
        for _ in self.entries(values):
            self.ordered.remove(self.by_age.popleft())

    def value(self) -> Any:
        return self.choose(self.ordered)


def sliding_ranking(ranking: Ranking) -> State:
    n = ranking.limit(None)

    def choose(ordered: Any) -> Any:
        items = ordered[-n:] if ranking.highest else ordered[:n]
        return ranking.present([value for _, _, value in items])

    return SlidingOrder(ranking.entries, choose)


class SlidingQuantiles(SlidingState):
    def __init__(self, quantiles: Quantiles) -> None:
        self.quantiles = quantiles
        self.numbers: SortedList[float] = SortedList()
        self.nans = 0

    def extend(self, values: list[Any]) -> None:
        self.nans += sum(map(is_nan, values))
        self.numbers.update(ranked_numbers(values))

    def drop(self, values: list[Any]) -> None:
        self.nans -= sum(map(is_nan, values))
        for number in ranked_numbers(values):
            self.numbers.remove(number)

    def value(self) -> Any:
        return self.quantiles.of_sorted(self.numbers or [math.nan] * bool(self.nans))


class SlidingSet(SlidingState):
    """A sliding `$addToSet`. Members come sorted; of equal values, the oldest is the one shown."""

    def __init__(self, collator: Collator | None) -> None:
        self.collator = collator
        self.equals: dict[Any, deque[Any]] = {}

    def extend(self, values: list[Any]) -> None:
        for value in values:
            if value is not MISSING:
                self.equals.setdefault(order_key(value, self.collator), deque()).append(value)

    def drop(self, values: list[Any]) -> None:
        for key in [order_key(value, self.collator) for value in values if value is not MISSING]:
            self.equals[key].popleft()
            if not self.equals[key]:
                del self.equals[key]

    def value(self) -> Any:
        return [self.equals[key][0] for key in sorted(self.equals)]
