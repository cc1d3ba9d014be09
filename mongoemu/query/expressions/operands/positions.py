"""Numeric operands that are indexes or lengths in strings and arrays."""

from collections.abc import Sequence
from typing import Any

from bson import Decimal128

from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.numbers import DECIMAL128, as_decimal, exact_int, exact_long, to_decimal128
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import INT64_MAX, INT64_MIN, type_name


def coerce_to_long(number: Any) -> int:
    """A number as a long. Out of range, a double fails and a decimal gives the lowest long."""
    if type(number) is Decimal128:
        whole = exact_long(to_decimal128(DECIMAL128.to_integral_value(as_decimal(number))))
        return INT64_MIN if whole is None else whole
    if not INT64_MIN <= number <= INT64_MAX:
        raise MongoError(31109, f"Can't coerce out of range value {render_value(number)} to long")
    return int(number)


def search_range(op: str, bounds: Sequence[Any]) -> list[int]:
    """The optional start and end of `$indexOfArray`, `$indexOfBytes` and `$indexOfCP`."""
    return [_bound(op, what, value) for what, value in zip(("starting", "ending"), bounds)]


def _bound(op: str, what: str, value: Any) -> int:
    index = exact_int(value)
    if index is None:
        raise MongoError(
            40096,
            f"{op}requires an integral {what} index, found a value of type: {type_name(value)}, "
            f"with value: {render_value(value)}",
        )
    if index < 0:
        raise MongoError(40097, f"{op} requires a nonnegative {what} index, found: {index}")
    return index
