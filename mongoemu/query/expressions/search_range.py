"""The optional start and end that `$indexOfArray`, `$indexOfBytes` and `$indexOfCP` share."""

from collections.abc import Sequence
from typing import Any

from mongoemu.query.expressions.messages import render_value
from mongoemu.query.numbers import exact_int
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import type_name


def search_range(op: str, bounds: Sequence[Any]) -> list[int]:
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
