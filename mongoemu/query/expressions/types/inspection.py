"""Operators that tell a value's type, or take a timestamp apart."""

from typing import Any

from bson import Int64, Timestamp

from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.registry import operator
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import NUMBER_TYPES, binary_subtype, type_name

operator("$type")(type_name)


@operator("$isNumber")
def is_number(value: Any) -> bool:
    return type(value) in NUMBER_TYPES


@operator("$isArray")
def is_array(value: Any) -> bool:
    return type(value) is list


@operator("$subtype", null=True, since="8.3")
def subtype(value: Any) -> int:
    if not isinstance(value, bytes):
        message = f"Provided value: {render_value(value)}, does not have a subtype"
        raise MongoError(10389300, f"{message}, but $subtype was used.")
    return binary_subtype(value)


@operator("$tsSecond", null=True)
def timestamp_second(value: Any) -> Int64:
    return Int64(_timestamp(value, 5687301, "$tsSecond").time)


@operator("$tsIncrement", null=True)
def timestamp_increment(value: Any) -> Int64:
    return Int64(_timestamp(value, 5687302, "$tsIncrement").inc)


def _timestamp(value: Any, code: int, op: str) -> Timestamp:
    if type(value) is not Timestamp:
        raise MongoError(code, f" Argument to {op} must be a timestamp, but is {type_name(value)}")
    return value
