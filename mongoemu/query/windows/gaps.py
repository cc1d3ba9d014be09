"""Window functions that fill in nulls: `$locf` and `$linearFill`."""

import math
import operator
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

from bson import ObjectId, Timestamp

from mongoemu.query.expressions.arithmetic.basic import divide_values as divide
from mongoemu.query.expressions.arithmetic.basic import subtract_values as subtract
from mongoemu.query.expressions.registry import NULLISH_TYPES
from mongoemu.query.numbers import add, multiply
from mongoemu.query.windows.registry import (
    Column,
    Scope,
    WindowFunction,
    millis_of,
    refuse_other_fields,
    window_function,
)
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.errors import MongoError, failed_to_parse, type_mismatch
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.types import (
    DATE_TYPES,
    EPOCH,
    MISSING,
    NUMBER_TYPES,
    Document,
    is_nullish,
    type_name,
)

_POSITION_TYPES = NUMBER_TYPES | DATE_TYPES | {Timestamp, ObjectId}
_PLAIN_VALUES = NULLISH_TYPES | {int, float}

_Function = Callable[..., Any]


def _carry_forward(column: Column) -> Iterator[Any]:
    last = None
    for value in column:
        if not is_nullish(value):
            last = value
        yield last


def _interpolate(column: Column, positions: Column) -> Iterator[Any]:
    plain = _plain_positions(positions) if kinds_of(column) <= _PLAIN_VALUES else None
    if plain is not None:
        return _between_known(column, plain, operator.sub, operator.truediv, _plain_point)
    checks = map(_check_point, column, positions, [MISSING, *positions])
    values = _between_known(column, positions, subtract, divide, _point)
    return (value for _, value in zip(checks, values))


def _plain_positions(positions: Column) -> Column | None:
    """The `sortBy` values as plain numbers, if they are distinct and finite; otherwise None."""
    kinds = kinds_of(positions)
    numbers = millis_of(positions) if kinds == {type(EPOCH)} else positions
    plain = numbers is not positions or (kinds <= {int, float} and math.isfinite(sum(numbers)))
    return numbers if plain and len(set(numbers)) == len(numbers) else None


def _plain_point(start: Any, distance: Any, slope: Any) -> Any:
    return start + distance * slope


def _point(start: Any, distance: Any, slope: Any) -> Any:
    climb = None if slope is None else multiply(distance, slope)
    return None if climb is None else add(start, climb)


def _between_known(
    column: Column, positions: Column, minus: _Function, over: _Function, point: _Function
) -> Iterator[Any]:
    left = -1
    for right in (row for row, value in enumerate(column) if type(value) not in NULLISH_TYPES):
        if left < 0:
            yield from repeat(None, right)
        elif right > left + 1:
            start, origin = column[left], positions[left]
            slope = over(minus(column[right], start), minus(positions[right], origin))
            for position in positions[left + 1 : right]:
                yield point(start, minus(position, origin), slope)
        yield column[right]
        left = right
    yield from repeat(None, len(column) - left - 1)


def _check_point(value: Any, position: Any, previous: Any) -> None:
    numeric = type(position) in NUMBER_TYPES
    if type(value) not in NUMBER_TYPES and not is_nullish(value):
        message = f"Value to be filled must be numeric or nullish, but found {type_name(value)}"
    elif type(position) not in _POSITION_TYPES:
        found = type_name(position)
        message = f"Value of the sortBy field must be numeric or a date, but found {found}"
    elif compare(position, previous) == 0:
        message = "There can be no repeated values in the sort field in the same partition"
        raise MongoError(6050106, message)
    elif previous is MISSING or numeric == (type(previous) in NUMBER_TYPES):
        return
    else:
        message = (
            f"Conflicting sort value types, previously received type {type_name(previous)}, "
            f"but found {type_name(position)}"
        )
    raise type_mismatch(message)


@window_function("$locf", "$linearFill")
def _parse(name: str, spec: Document, scope: Scope) -> WindowFunction:
    argument = scope.compile(spec[name])
    if "window" in spec:
        raise failed_to_parse(f"'window' field is not allowed in {name}")
    refuse_other_fields(name, spec)
    if name == "$locf":
        return WindowFunction(_carry_forward, argument)
    needs_one_field = MongoError(
        605001,
        "$linearFill must be specified with a top level sortBy expression with exactly one element",
    )
    if not scope.sorts_by_one:
        raise needs_one_field
    return WindowFunction(_interpolate, argument, scope.position(needs_one_field), ahead=None)
