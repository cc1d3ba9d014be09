"""The sort specification of `$sortArray`, and of `$sort` in `$push`."""

from collections.abc import Callable
from typing import Any

from mongoemu.query.numbers import as_double
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import NUMBER_TYPES

Refusal = Callable[[str], MongoError]


def check_element_order(
    spec: Any, bad_type: Refusal, bad_direction: Refusal, bad_pattern: Refusal
) -> None:
    """Require 1, -1 or a pattern of fields. The two operators share messages but not codes."""
    if type(spec) in NUMBER_TYPES:
        if not _is_direction(spec):
            raise bad_direction("The $sort element value must be either 1 or -1")
        return
    if type(spec) is not dict:
        raise bad_type(
            "The $sort is invalid: use 1/-1 to sort the whole element, "
            "or {field:1/-1} to sort embedded fields"
        )
    if not spec:
        raise bad_pattern("The sort pattern is empty when it should be a set of fields.")
    for name, direction in spec.items():
        if not _is_direction(direction):
            raise bad_pattern("The sort element value must be either 1 or -1")
        if not name:
            raise bad_pattern("The sort field cannot be empty")
        if "" in name.split("."):
            raise bad_pattern(f"The sort field is a dotted field but has an empty part: {name}")


def _is_direction(value: Any) -> bool:
    return type(value) in NUMBER_TYPES and abs(as_double(value)) == 1
