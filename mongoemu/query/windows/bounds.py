"""A `window`: which rows around each row a function sees."""

import math
import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

from mongoemu.query.calendar.units import UNIT_MILLIS, add_units, parse_unit
from mongoemu.query.expressions import Constant, Expression, compile_expression
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.numbers import add, exact_int
from mongoemu.query.windows.registry import Column, Scope, millis_of
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.errors import MongoError, failed_to_parse
from mongoemu_storage.values.order import compare, natively_ordered, order_key
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import DATE_TYPES, NUMBER_TYPES, Document, type_name

_CURRENT = "current"
_MODEST = 2**48  # below this, adding a bound to a number or date cannot overflow

Span = tuple[int, int]
"""A window as (start, stop) rows. Neither end moves back from one row to the next."""


class Window:
    """A `documents` window: offsets from the current document. A bound of None is unbounded."""

    def __init__(self, lower: Any = None, upper: Any = None) -> None:
        self.lower = lower
        self.upper = upper
        self.position: Expression = Constant(None)

    @property
    def ahead(self) -> int | None:
        """How many rows past its own a window reaches; None if that may be any number."""
        return None if self.upper is None else max(self.upper, 0)

    def spans(self, positions: Column) -> Iterator[Span]:
        """A span for each row, given the column of `position`."""
        count = len(positions)

        def edges(offset: int) -> list[int]:
            before = max(0, min(count, -offset))
            inside = range(max(0, offset), min(count, count + offset))
            return [0] * before + list(inside) + [count] * (count - before - len(inside))

        starts = repeat(0, count) if self.lower is None else edges(self.lower)
        stops = repeat(count) if self.upper is None else edges(self.upper + 1)
        return zip(starts, stops)


class _RangeWindow(Window):
    """A `range` window: the documents whose `sortBy` value is within bounds of the current one's.

    The bound "current" is the document itself, while 0 also includes its ties.
    """

    def __init__(self, lower: Any, upper: Any, unit: str | None, position: Expression) -> None:
        super().__init__(lower, upper)
        self.unit = unit
        self.position = position

    @property
    def ahead(self) -> None:
        return None

    def spans(self, positions: Column) -> Iterator[Span]:
        if not kinds_of(positions) <= (DATE_TYPES if self.unit else NUMBER_TYPES):
            self._refuse(positions)
        if self.unit:
            positions = millis_of(positions)
        offsets = [bound for bound in (self.lower, self.upper) if type(bound) in NUMBER_TYPES]
        numbers = positions + offsets
        native = natively_ordered(numbers, kinds_of(numbers), None)
        keys = positions if native else list(map(order_key, positions))
        lows, highs = (self._limits(positions, bound, native) for bound in (self.lower, self.upper))
        start, stop = 0, len(keys) if self.upper is None else 0
        for row, low, high in zip(range(len(keys)), lows, highs):
            if low is not None:
                start = row if low is _CURRENT else bisect_left(keys, low, start)
            if high is not None:
                stop = row + 1 if high is _CURRENT else bisect_right(keys, high, max(start, stop))
            yield start, stop

    def _limits(self, positions: Column, bound: Any, native: bool) -> Iterator[Any]:
        """For each row, the key at which its window starts or ends."""
        if bound is None or bound is _CURRENT:
            return repeat(bound)
        distance = bound * UNIT_MILLIS.get(self.unit, math.inf) if self.unit else bound
        if native and 0 <= positions[0] <= positions[-1] < _MODEST and abs(distance) < _MODEST:
            return map(operator.add, positions, repeat(distance))
        limits = map(self._later if self.unit else add, positions, repeat(bound))
        return limits if native else map(order_key, limits)

    def _later(self, millis: int, amount: int) -> int:
        return add_units(millis, self.unit or "", amount)

    def _refuse(self, positions: Column) -> None:
        wanted = DATE_TYPES if self.unit else NUMBER_TYPES
        for position in positions:
            if type(position) in wanted:
                continue
            if type(position) in DATE_TYPES:
                raise MongoError(
                    5429413,
                    "Invalid range: For windows that involve date or time ranges, "
                    "a unit must be provided.",
                )
            code, kind = (5429513, "Date") if self.unit else (5429414, "number")
            message = f"Expected the sortBy field to be a {kind}, but it was {type_name(position)}"
            raise MongoError(code, f"Invalid range: {message}")


def parse_window(function_spec: Document, scope: Scope) -> Window:
    spec = function_spec.get("window", {})
    if type(spec) is not dict:
        raise failed_to_parse("'window' field must be an object")
    if "range" in spec:
        if "documents" in spec:
            raise failed_to_parse(
                "Window bounds can specify either 'documents' or 'unit', not both."
            )
        return _parse_range(spec, scope)
    if "unit" in spec:
        raise failed_to_parse("Window bounds can only specify 'unit' with range-based bounds.")
    if "documents" in spec:
        return _parse_documents(spec, scope)
    if spec:
        raise failed_to_parse(
            "'window' field can only contain 'documents' as the only argument "
            "or 'range' with an optional 'unit' field"
        )
    return Window()


def _parse_documents(spec: Document, scope: Scope) -> Window:
    if len(spec) != 1:
        raise failed_to_parse("'window' field that specifies documents cannot have other fields")
    complaint = "Numeric document-based bounds must be an integer"
    lower, upper = _parse_bounds(_pair(spec, "documents"), scope, exact_int, complaint)
    if not scope.is_sorted and (lower, upper) != (None, None):
        raise MongoError(5339901, "Document-based bounds require a sortBy")
    return Window(lower, upper)


def _parse_range(spec: Document, scope: Scope) -> Window:
    pair, unit = _pair(spec, "range"), spec.get("unit")
    if "unit" in spec:
        if len(spec) != 2:
            raise failed_to_parse(
                "'window' field that specifies unit cannot have other fields besides 'range'"
            )
        if type(unit) is not str:
            raise failed_to_parse("'unit' must be a string")
        complaint = "With 'unit', range-based bounds must be an integer"
        lower, upper = _parse_bounds(pair, scope, exact_int, complaint)
        parse_unit(unit)
    elif len(spec) != 1:
        raise failed_to_parse(
            "'window' field that specifies range cannot have other fields besides 'unit'"
        )
    else:
        complaint = "Range-based bounds expression must be a number"
        lower, upper = _parse_bounds(pair, scope, _number, complaint)
    if not scope.sorts_by_one:
        raise MongoError(5339902, "Range-based bounds require sortBy a single field")
    not_a_field = MongoError(8947400, "Range-based bounds require a non-expression sortBy")
    position = scope.position(not_a_field)
    if scope.sort.fields[0][1] < 0:
        raise MongoError(8947401, "Range-based bounds require an ascending sortBy")
    lower, upper = (_CURRENT if b == _CURRENT else n for b, n in zip(pair, (lower, upper)))
    return _RangeWindow(lower, upper, unit, position)


def _number(value: Any) -> Any:
    return value if type(value) in NUMBER_TYPES else None


def _pair(spec: Document, name: str) -> list[Any]:
    pair = spec[name]
    if type(pair) is not list or len(pair) != 2:
        raise failed_to_parse(f"Window bounds must be a 2-element array: {name}: {render(pair)}")
    return pair


def _parse_bounds(
    pair: list[Any], scope: Scope, convert: Callable[[Any], Any], complaint: str
) -> tuple[Any, Any]:
    def parse(spec: Any) -> Any:
        if type(spec) is str:
            if spec not in ("unbounded", _CURRENT):
                raise failed_to_parse("Window bounds must be 'unbounded', 'current', or a number.")
            return 0 if spec == _CURRENT else None
        expression = compile_expression(spec, scope.context, folding=None)
        if type(expression) is not Constant:
            raise failed_to_parse("Window bounds expression must be a constant.")
        if (bound := convert(expression.value)) is None:
            raise failed_to_parse(complaint)
        return bound

    lower, upper = map(parse, pair)
    if lower is not None and upper is not None and compare(lower, upper) > 0:
        message = f"Lower bound must not exceed upper bound: {render_value([lower, upper])}"
        raise MongoError(5339900, message)
    return lower, upper
