"""Window functions of a series: `$derivative`, `$integral`, `$expMovingAvg` and covariances."""

import math
from collections import deque
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from typing import Any

from bson import Decimal128, Int64

from mongoemu.query.calendar.units import UNIT_MILLIS, parse_unit
from mongoemu.query.expressions.arithmetic.basic import divide_values as divide
from mongoemu.query.expressions.arithmetic.basic import subtract_values as subtract
from mongoemu.query.numbers import (
    DECIMAL128,
    add,
    as_decimal,
    as_double,
    is_nan,
    multiply,
    to_decimal128,
)
from mongoemu.query.windows.bounds import Window, parse_window
from mongoemu.query.windows.registry import (
    Column,
    Scope,
    WindowFunction,
    refuse_other_fields,
    window_function,
)
from mongoemu.query.windows.sliding import SlidingMean, SlidingState, SlidingSum, not_finite, slide
from mongoemu_storage.values.errors import MongoError, failed_to_parse
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import (
    DATE_TYPES,
    NUMBER_TYPES,
    Document,
    clamped_long,
    is_nullish,
    is_true,
    type_name,
)

_EXPONENTIAL_FIELDS = (
    "$expMovingAvg sub object must have exactly two fields: An 'input' field, "
    "and either an 'N' field or an 'alpha' field"
)


def _derivatives(window: Window, unit: Any, column: Column, positions: Column) -> Iterator[Any]:
    for start, stop in window.spans(positions):
        if start == stop:
            yield None
            continue
        for position in (positions[start], positions[stop - 1]):
            _check_derivative_position(position, unit)
        run = subtract(positions[stop - 1], positions[start])
        if is_nullish(column[start]) or is_nullish(column[stop - 1]):
            raise MongoError(5624903, "$derivative input must not be null or missing")
        rise = subtract(column[stop - 1], column[start])
        if not is_true(run):
            yield None
        else:
            yield multiply(divide(rise, run), unit) if unit else divide(rise, run)


def _check_derivative_position(position: Any, unit: Any) -> None:
    is_date = type(position) in DATE_TYPES
    if unit and not is_date:
        raise MongoError(5624900, "$derivative with 'unit' expects the sortBy field to be a Date")
    if is_date and not unit:
        raise MongoError(5624901, "$derivative where the sortBy is a Date requires an 'unit'")
    if not is_date and type(position) not in NUMBER_TYPES:
        message = "$derivative (with no 'unit') expects the sortBy field to be numeric"
        raise MongoError(5624902, message)


class _Integral(SlidingState):
    """The sum of the trapezoids between neighbouring (position, value) points."""

    def __init__(self, unit: Any) -> None:
        self.unit = unit
        self.points: deque[tuple[Any, Any]] = deque()
        self.area = SlidingSum()
        self.nans = 0

    def extend(self, values: list[Any]) -> None:
        for point in values:
            self._check(*point)
            self.nans += any(map(is_nan, point))
            if self.points:
                self.area.extend([_trapezoid(self.points[-1], point)])
            self.points.append(point)

    def drop(self, values: list[Any]) -> None:
        for point in values:
            self.nans -= any(map(is_nan, self.points.popleft()))
            if self.points:
                self.area.drop([_trapezoid(point, self.points[0])])

    def value(self) -> Any:
        if self.nans or not self.points:
            return math.nan if self.nans else None
        return divide(self.area.value(), self.unit) if self.unit else self.area.value()

    def _check(self, position: Any, value: Any) -> None:
        is_date = type(position) in DATE_TYPES
        if type(value) not in NUMBER_TYPES or not (is_date or type(position) in NUMBER_TYPES):
            raise MongoError(
                5423900,
                "The input value of $integral window function must be a vector of 2 value, the "
                "first value must be numeric or date type and the second must be numeric.",
            )
        if self.unit and not is_date:
            raise MongoError(5423901, "$integral with 'unit' expects the sortBy field to be a Date")
        if is_date and not self.unit:
            message = "$integral (with no 'unit') expects the sortBy field to be numeric"
            raise MongoError(5423902, message)


def _trapezoid(left: tuple[Any, Any], right: tuple[Any, Any]) -> Any:
    if any(map(is_nan, (*left, *right))):
        return 0
    return divide(multiply(add(right[1], left[1]), subtract(right[0], left[0])), 2.0)


def _integrals(window: Window, unit: Any, column: Column, positions: Column) -> Iterator[Any]:
    return slide(_Integral(unit), list(zip(positions, column)), window.spans(positions))


@window_function("$derivative", "$integral")
def _parse_over_position(name: str, spec: Document, scope: Scope) -> WindowFunction:
    if not scope.is_sorted:
        raise failed_to_parse(f"{name} requires a sortBy")
    if not scope.sorts_by_one:
        raise failed_to_parse(f"{name} requires a non-compound sortBy")
    position = scope.position(failed_to_parse(f"{name} requires a non-expression sortBy"))
    window = parse_window(spec, scope)
    refuse_other_fields(name, spec, by_name=True)
    arguments = spec[name]
    if type(arguments) is not dict:
        found = f"{type_name(arguments)}: {name}: {render(arguments)}"
        raise failed_to_parse(f"{name} expects an object, but got a {found}")
    for argument in arguments:
        if argument not in ("input", "unit"):
            raise failed_to_parse(f"{name} got unexpected argument: {argument}")
    unit = _unit_millis(arguments["unit"]) if "unit" in arguments else None
    if "input" not in arguments:
        raise failed_to_parse(f"{name} requires an 'input' expression")
    if name == "$derivative" and "window" not in spec:
        raise failed_to_parse("$derivative requires explicit window bounds")
    run = _derivatives if name == "$derivative" else _integrals
    argument = scope.compile(arguments["input"])
    return WindowFunction(partial(run, window, unit), argument, position, ahead=window.ahead)


def _unit_millis(unit: Any) -> Int64:
    if type(unit) is not str:
        raise failed_to_parse(f"unit' must be a string, but got {type_name(unit)}")
    if parse_unit(unit) not in UNIT_MILLIS:
        raise MongoError(5490710, "unit must be 'week' or smaller")
    return Int64(UNIT_MILLIS[unit])


def _exponential_means(alpha: Decimal, kinds: set[type], column: Column) -> Iterator[Any]:
    """`$expMovingAvg`, computed in decimals. Results are doubles until a decimal is seen."""
    decay = DECIMAL128.subtract(1, alpha)
    mean, result = None, None
    for value in column:
        if type(value) in NUMBER_TYPES:
            kinds.add(type(value))
            number = as_decimal(value)
            if mean is not None:
                parts = DECIMAL128.multiply(number, alpha), DECIMAL128.multiply(mean, decay)
                number = DECIMAL128.add(*parts)
            mean = number
            result = to_decimal128(mean) if Decimal128 in kinds else float(mean)
        yield result


@window_function("$expMovingAvg")
def _parse_exponential_mean(name: str, spec: Document, scope: Scope) -> WindowFunction:
    arguments = spec[name]
    if len(spec) != 1 or type(arguments) is not dict:
        raise failed_to_parse("$expMovingAvg must have exactly one argument that is an object")
    if len(arguments) != 2 or "input" not in arguments:
        raise failed_to_parse(_EXPONENTIAL_FIELDS)
    if not scope.is_sorted:
        raise failed_to_parse("$expMovingAvg requires an explicit 'sortBy'")
    argument = scope.compile(arguments["input"])
    if "N" in arguments:
        alpha = DECIMAL128.divide(2, _parse_periods(arguments["N"]) + 1)
    elif "alpha" in arguments:
        alpha = _parse_alpha(arguments["alpha"])
    else:
        raise failed_to_parse(f"Got unrecognized field in $expMovingAvg{_EXPONENTIAL_FIELDS}")
    return WindowFunction(partial(_exponential_means, alpha, set()), argument)


def _parse_periods(value: Any) -> int:
    if type(value) not in NUMBER_TYPES:
        raise failed_to_parse(f"'N' field must be an integer, but found type {type_name(value)}")
    if math.isfinite(number := as_double(value)) and not number.is_integer():
        raise failed_to_parse(
            f"'N' field must be an integer, but found  N: {render(value)}. "
            "To use a non-integer, use the 'alpha' argument instead"
        )
    if (periods := clamped_long(value)) <= 0:
        raise failed_to_parse(f"'N' must be greater than zero. Got {periods}")
    return periods


def _parse_alpha(value: Any) -> Decimal:
    if type(value) not in NUMBER_TYPES:
        raise failed_to_parse("'alpha' must be a number")
    alpha = as_decimal(value)
    if alpha.is_nan() or not 0 < alpha < 1:
        found = render(value)
        raise failed_to_parse(f"'alpha' must be between 0 and 1 (exclusive), found alpha: {found}")
    return alpha


class _Covariance(SlidingState):
    """The running co-moment of the values that are pairs of numbers."""

    def __init__(self, lost_degrees: int) -> None:
        self.lost_degrees = lost_degrees
        self._reset()

    def _reset(self) -> None:
        self.xs, self.ys, self.moment = SlidingMean(), SlidingMean(), SlidingSum()

    def extend(self, values: list[Any]) -> None:
        for x, y in filter(_is_pair, values):
            if (special := _special_product(x, y)) is not None:
                self.moment.extend([special])
                continue
            x_mean = self.xs.value()
            self.xs.extend([x])
            self.ys.extend([y])
            if x_mean is not None:
                self.moment.extend([multiply(subtract(x, x_mean), subtract(y, self.ys.value()))])

    def drop(self, values: list[Any]) -> None:
        for x, y in filter(_is_pair, values):
            if (special := _special_product(x, y)) is not None:
                self.moment.drop([special])
            elif self.xs.count == 1:
                self._reset()
            else:
                self.xs.drop([x])
                distances = subtract(x, self.xs.value()), subtract(y, self.ys.value())
                self.moment.drop([multiply(*distances)])
                self.ys.drop([y])

    def value(self) -> Any:
        degrees = self.xs.count - self.lost_degrees
        if degrees <= 0:
            return None
        return 0.0 if self.xs.count == 1 else divide(self.moment.value(), float(degrees))


def _is_pair(value: Any) -> bool:
    return type(value) is list and len(value) == 2 and NUMBER_TYPES.issuperset(map(type, value))


def _special_product(x: Any, y: Any) -> Any:
    """The NaN or infinity that a pair adds to a covariance; None if both are finite."""
    specials = [special for special in map(not_finite, (x, y)) if special is not None]
    if not specials:
        return None
    total = sum(specials)
    decimal = any(type(number) is Decimal128 and not is_nan(number) for number in (x, y))
    return to_decimal128(as_decimal(total)) if decimal else total


@window_function("$covariancePop", "$covarianceSamp")
def _parse_covariance(name: str, spec: Document, scope: Scope) -> WindowFunction:
    argument, window = scope.compile(spec[name]), parse_window(spec, scope)
    refuse_other_fields(name, spec)

    def run(column: Column, positions: Column) -> Iterator[Any]:
        return slide(_Covariance(int(name == "$covarianceSamp")), column, window.spans(positions))

    return WindowFunction(run, argument, window.position, ahead=window.ahead)
