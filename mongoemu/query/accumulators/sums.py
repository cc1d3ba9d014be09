"""Accumulators that add numbers up: `$sum`, `$count`, `$avg` and the standard deviations."""

import math
import operator
from decimal import Decimal
from functools import reduce
from typing import Any

from bson import Decimal128, Int64

from mongoemu.query.accumulators.registry import Accumulator, Reducer, State, accumulator
from mongoemu.query.context import Context
from mongoemu.query.numbers import (
    DECIMAL128,
    WIDTHS,
    as_double,
    as_exact_decimal,
    to_decimal128,
    whole_as,
)
from mongoemu_storage.values.decimals import from_decimal128, from_decimal128s
from mongoemu_storage.values.errors import type_mismatch
from mongoemu_storage.values.types import INT32_MAX, INT32_MIN, INTEGER_TYPES, NUMBER_TYPES

_INTS, _DOUBLES, _SHORT_TYPES = {int}, {float}, {int, float}
_ZERO = Decimal(0)
# The last terms decide how a compensated sum rounds, so they are added one by one, as in mongod.
_EXACT_TAIL = 8


def add_doubles(values: list[Any], high: float = 0.0, low: float = 0.0) -> tuple[float, float]:
    """Add to a sum that is kept as two doubles. `high` is NaN once anything was not finite."""
    if len(values) > 3 * _EXACT_TAIL:
        head = [high, low, *values[:-_EXACT_TAIL]]
        try:
            rounded = math.fsum(head)
            head.append(-rounded)
            high, low, values = rounded, math.fsum(head), values[-_EXACT_TAIL:]
        except (OverflowError, ValueError):
            return math.nan, math.nan
    for value in values:
        term = value + low
        low -= term - value
        total = high + term
        rest = total - term
        low += (high - rest) + (term - (total - rest))
        high = total
    return high, low


def _as_doubles(whole: int) -> list[int]:
    """A long as two parts, each of which a double holds exactly."""
    upper = int(whole / 2**32) * 2**32
    return [whole - upper, upper]


class Sum(State):
    """Integers add exactly, doubles with compensation as in mongod, and decimals on their own."""

    __slots__ = ("count", "decimal", "doubles", "kind", "plain", "whole")

    def __init__(self) -> None:
        self.count = 0
        self.kind: type = int
        self.whole = 0  # until the first double comes
        self.doubles: tuple[float, float] | None = None
        self.plain = 0.0  # without compensation, so that it keeps infinities
        self.decimal = _ZERO

    def extend(self, values: list[Any]) -> None:
        kinds = set(map(type, values))
        if not kinds <= NUMBER_TYPES:
            kinds &= NUMBER_TYPES
            values = [value for value in values if type(value) in kinds]
        if kinds == {Decimal128}:
            self.count, self.kind = self.count + len(values), Decimal128
            self.decimal = reduce(DECIMAL128.add, from_decimal128s(values), self.decimal)
            return
        if len(values) < _EXACT_TAIL or not (kinds <= _SHORT_TYPES or kinds <= INTEGER_TYPES):
            for value in values:
                self.add(value)
            return
        self.count += len(values)
        self.kind = max(self.kind, *kinds, key=WIDTHS.__getitem__)
        if self.doubles is None and float not in kinds:
            self.whole += sum(values)
        elif Int64 in kinds:
            self._add_doubles([part for value in values for part in _as_doubles(value)])
        else:
            self._add_doubles(values)

    def add(self, number: Any) -> None:
        kind = type(number)
        self.count += 1
        if kind is not self.kind and WIDTHS[kind] > WIDTHS[self.kind]:
            self.kind = kind
        if kind is Decimal128:
            self.decimal = DECIMAL128.add(self.decimal, from_decimal128(number))
        elif self.doubles is None and kind is not float:
            self.whole += number
        else:
            self._add_doubles(_as_doubles(number) if kind is Int64 else [number])

    def _add_doubles(self, numbers: list[Any]) -> None:
        if self.doubles is None:
            self.doubles, self.plain = add_doubles(_as_doubles(self.whole)), float(self.whole)
        self.doubles = add_doubles(numbers, *self.doubles)
        self.plain = sum(numbers, self.plain)

    def value(self) -> Any:
        if self.kind is Decimal128:
            return to_decimal128(self._as_decimal())
        exact = None if self.kind is float else whole_as(self.kind, self.whole)
        return self.as_double() if exact is None else exact

    def mean(self) -> Any:
        if self.kind is Decimal128:
            return to_decimal128(DECIMAL128.divide(self._as_decimal(), self.count))
        return self.as_double() / self.count if self.count else None

    def as_double(self) -> float:
        """The sum of all but the decimals."""
        if self.doubles is None:
            return float(self.whole)
        return self.plain if math.isnan(self.doubles[0]) else self.doubles[0]

    def _as_decimal(self) -> Decimal:
        if self.doubles is None:
            others = Decimal(self.whole)
        elif math.isfinite(self.doubles[0]):
            others = DECIMAL128.add(*map(as_exact_decimal, self.doubles))
        else:
            others = as_exact_decimal(self.plain)
        return DECIMAL128.add(self.decimal, others)


class Mean(Sum):
    __slots__ = ()

    def __init__(self, exact_integers: bool = True) -> None:
        super().__init__()
        if not exact_integers:
            self.doubles = (0.0, 0.0)

    def value(self) -> Any:
        return self.mean()


def _sum_of_ints(values: list[int]) -> int:
    total = sum(values)
    return total if INT32_MIN <= total <= INT32_MAX else Int64(total)


def _sum_of_doubles(values: list[Any]) -> float:
    if len(values) > 2 and (total := add_doubles(values)[0]) == total:
        return total
    return sum(values, 0.0)


@accumulator("$sum")
class SumOf(Accumulator):
    def start(self, group_id: Any) -> State:
        return Sum()

    def shortcut(self, kinds: set[type]) -> Reducer | None:
        if kinds == _INTS:
            return _sum_of_ints
        return _sum_of_doubles if kinds == _DOUBLES else None


class _PlainSum(State):
    __slots__ = ("total",)

    def __init__(self) -> None:
        self.total = 0.0

    def extend(self, values: list[Any]) -> None:
        self.total = reduce(operator.add, values, self.total)

    def value(self) -> Any:
        return self.total


class ConstantSum(Accumulator):
    """A group's `$sum` of a constant double, which mongod does not compensate."""

    def start(self, group_id: Any) -> State:
        return _PlainSum()


@accumulator("$avg")
class MeanOf(Accumulator):
    def start(self, group_id: Any) -> State:
        return Mean(exact_integers=False)

    def shortcut(self, kinds: set[type]) -> Reducer | None:
        if kinds <= _INTS:
            return lambda values: float(sum(values)) / len(values)
        if kinds == _DOUBLES:
            return lambda values: _sum_of_doubles(values) / len(values)
        return None


def doubles_in(values: list[Any]) -> list[float]:
    """The numeric values as doubles; other types are ignored."""
    kinds = set(map(type, values))
    if not kinds <= NUMBER_TYPES:
        values = [value for value in values if type(value) in NUMBER_TYPES]
    return list(map(as_double if Decimal128 in kinds else float, values))


class _Deviation(State):
    """Welford's running variance."""

    __slots__ = ("count", "lost_degrees", "mean", "squares")

    def __init__(self, lost_degrees: int) -> None:
        self.lost_degrees = lost_degrees
        self.count, self.mean, self.squares = 0, 0.0, 0.0

    def extend(self, values: list[Any]) -> None:
        count, mean, squares = self.count, self.mean, self.squares
        for value in doubles_in(values):
            count += 1
            delta = value - mean
            mean += delta / count
            squares += delta * (value - mean)
        self.count, self.mean, self.squares = count, mean, squares

    def value(self) -> Any:
        degrees = self.count - self.lost_degrees
        if degrees <= 0:
            return None
        return math.sqrt(self.squares / degrees) if self.squares >= 0 else math.nan


@accumulator("$stdDevPop", "$stdDevSamp")
class _DeviationOf(Accumulator):
    def start(self, group_id: Any) -> State:
        return _Deviation(int(self.name == "$stdDevSamp"))


@accumulator("$count")
def _parse_count(name: str, spec: Any, context: Context) -> Accumulator:
    if type(spec) is not dict or spec:
        raise type_mismatch("$count takes no arguments, i.e. $count:{}")
    return SumOf("$sum", 1, context)
