"""Whole numbers and sets of types, as the operands of filters and schemas give them."""

from collections.abc import Iterable
from typing import Any

from bson import Code, Decimal128

from mongoemu.query.numbers import as_double, exact_long, is_nan
from mongoemu_storage.values.decimals import from_decimal128
from mongoemu_storage.values.errors import bad_value, failed_to_parse, type_mismatch
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import (
    INT32_MAX,
    INT32_MIN,
    INT64_MAX,
    INT64_MIN,
    NUMBER_TYPES,
    TYPE_CODES,
    TYPE_NAMES,
    type_name,
)

_NUMBER_NAMES = ("int", "long", "double", "decimal")
_NAMES_BY_CODE = {code: name for name, code in TYPE_CODES.items() if code}


def truncated_long(number: Any) -> int | None:
    """The number without its fraction; None if no long can hold that."""
    if is_nan(number):
        return None
    if type(number) is Decimal128:
        number = from_decimal128(number)
    return int(number) if INT64_MIN - 1 < number < INT64_MAX + 1 else None


def parse_long(name: str, value: Any, *, negative: bool = True) -> int:
    """A number that is exactly a long, with the errors of mongod's `parseIntegerElement…`."""
    if type(value) not in NUMBER_TYPES:
        problem = "Expected a number in"
    elif (number := exact_long(value)) is not None:
        if negative or number >= 0:
            return number
        problem = "Expected a non-negative number in"
    elif type(value) is Decimal128:
        problem = "Cannot represent as a 64-bit integer"
    elif value != value:
        problem = "Expected an integer, but found NaN in"
    elif truncated_long(value) is None:
        problem = "Cannot represent as a 64-bit integer"
    else:
        problem = "Expected an integer"
    raise failed_to_parse(f"{problem}: {name}: {render(value)}")


def parse_non_negative_int(name: str, value: Any) -> int:
    number = parse_long(name, value)
    if not INT32_MIN <= number <= INT32_MAX:
        raise failed_to_parse(f"Cannot represent {name}: {render(value)} in an int")
    return parse_long(name, value, negative=False)


class TypeSet:
    """BSON types by name. "number" stands for all four numeric types."""

    __slots__ = ("_all_names", "kinds", "names")

    def __init__(self, names: Iterable[str]) -> None:
        self.names = set(names)
        self._all_names = self.names.union(_NUMBER_NAMES if "number" in self.names else ())
        self.kinds = {kind for kind, name in TYPE_NAMES.items() if name in self._all_names}

    def has(self, value: Any) -> bool:
        if type(value) is Code:
            return type_name(value) in self._all_names
        return type(value) in self.kinds

    def serialize(self) -> list[Any]:
        numbers = ["number"] if "number" in self.names else []
        return [*numbers, *sorted(TYPE_CODES[name] for name in self.names - {"number"})]


def parse_type_alias(alias: str) -> str:
    if alias == "missing":
        raise bad_value(
            "'missing' is not a legal type name. "
            "To query for non-existence of a field, use {$exists:false}."
        )
    if alias != "number" and alias not in TYPE_CODES:
        raise bad_value(f"Unknown type name alias: {alias}")
    return alias


def parse_type_set(operand: Any) -> TypeSet:
    return TypeSet(map(_parse_type, operand if type(operand) is list else [operand]))


def _parse_type(value: Any) -> str:
    if type(value) is str:
        return parse_type_alias(value)
    if type(value) not in NUMBER_TYPES:
        raise type_mismatch("type must be represented as a number or a string")
    code = exact_long(value)
    if code not in _NAMES_BY_CODE:
        hint = ". Instead use {$exists:false}." if code == 0 else ""
        number = as_double(value)
        raise bad_value(f"Invalid numerical type code: {number:g}{hint}")
    return _NAMES_BY_CODE[code]
