"""Window functions that fill in nulls: `$locf` and `$linearFill`."""

from collections.abc import Iterator
from typing import Any

from bson import ObjectId, Timestamp

from mongoemu.query.expressions.arithmetic import divide_values as divide
from mongoemu.query.expressions.arithmetic import subtract_values as subtract
from mongoemu.query.numbers import add, multiply
from mongoemu.query.windows.registry import (
    Column,
    Scope,
    WindowFunction,
    malformed,
    refuse_other_fields,
    window_function,
)
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError
from mongoemu_storage.order import compare
from mongoemu_storage.values import (
    DATE_TYPES,
    MISSING,
    NUMBER_TYPES,
    Document,
    is_nullish,
    type_name,
)

_POSITION_TYPES = NUMBER_TYPES | DATE_TYPES | {Timestamp, ObjectId}


def _carry_forward(column: Column) -> Iterator[Any]:
    last = None
    for value in column:
        if not is_nullish(value):
            last = value
        yield last


def _interpolate(column: Column, positions: Column) -> Iterator[Any]:
    known = (row for row, value in enumerate(column) if not is_nullish(value))
    left, right = None, next(known, None)
    for row, (value, position) in enumerate(zip(column, positions)):
        _check_point(value, position, positions[row - 1] if row else MISSING)
        if row == right:
            left, right = row, next(known, None)
            yield value
        elif left is None or right is None:
            yield None
        else:
            rise = subtract(column[right], column[left])
            slope = divide(rise, subtract(positions[right], positions[left]))
            climb = None if slope is None else multiply(subtract(position, positions[left]), slope)
            yield None if climb is None else add(column[left], climb)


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
    raise MongoError(codes.TypeMismatch, message)


@window_function("$locf", "$linearFill")
def _parse(name: str, spec: Document, scope: Scope) -> WindowFunction:
    argument = scope.compile(spec[name])
    if "window" in spec:
        raise malformed(f"'window' field is not allowed in {name}")
    refuse_other_fields(name, spec)
    if name == "$locf":
        return WindowFunction(_carry_forward, argument)
    needs_one_field = MongoError(
        605001,
        "$linearFill must be specified with a top level sortBy expression with exactly one element",
    )
    if not scope.sorts_by_one:
        raise needs_one_field
    return WindowFunction(_interpolate, argument, scope.position(needs_one_field))
