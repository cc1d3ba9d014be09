"""MongoDB's one order of values, as a key that Python can compare and hash.

A key is a pair: the type's rank, then a payload that only meets payloads of the same rank.
Values are equal in MongoDB exactly when their keys are equal.
"""

from collections.abc import Callable
from itertools import repeat
from typing import Any

from bson import Binary, Code, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex
from bson.timestamp import Timestamp

from mongoemu_storage.values.decimals import from_decimal128
from mongoemu_storage.values.types import (
    DATE_TYPES,
    EPOCH,
    DBPointer,
    Missing,
    Symbol,
    Undefined,
    binary_data,
    binary_subtype,
    date_millis,
    regex_options,
)

Key = tuple[int, Any]
Collator = Callable[[str], bytes]
"""Gives a string's sort key under a collation. `None` in its place is the simple collation."""

MIN_KEY_RANK = -1
UNDEFINED_RANK = 0  # also missing, as expressions see it
NULL_RANK = 5
NUMBER_RANK = 10
STRING_RANK = 15
OBJECT_RANK = 20
ARRAY_RANK = 25
BINARY_RANK = 30
OBJECT_ID_RANK = 35
BOOL_RANK = 40
DATE_RANK = 45
TIMESTAMP_RANK = 47
REGEX_RANK = 50
DB_POINTER_RANK = 55
CODE_RANK = 60
CODE_WITH_SCOPE_RANK = 65
MAX_KEY_RANK = 127

NATIVE_NUMBERS = frozenset({int, Int64, float})
_SELF_ORDERED = frozenset({int, Int64, type(EPOCH)})
_ORDERED_ALONE = ({type(EPOCH)}, {bool})


class _NotANumber:
    """The payload of every NaN: equal to itself and below all other numbers."""

    def __lt__(self, other: object) -> bool:
        return other is not self

    def __le__(self, other: object) -> bool:
        return True

    def __gt__(self, other: object) -> bool:
        return False

    def __ge__(self, other: object) -> bool:
        return other is self


NAN_KEY: Key = (NUMBER_RANK, _NotANumber())
NULL_KEY: Key = (NULL_RANK, 0)
UNDEFINED_KEY: Key = (UNDEFINED_RANK, 0)


def order_key(value: Any, collator: Collator | None = None) -> Key:
    kind = type(value)
    if kind is int:
        return NUMBER_RANK, value
    if kind is str:
        return STRING_RANK, value if collator is None else collator(value)
    if kind is ObjectId:
        return OBJECT_ID_RANK, value.binary
    if kind is float:
        return (NUMBER_RANK, value) if value == value else NAN_KEY
    return _KEYS[kind](value, collator)


def order_keys(values: list[Any], kinds: set[type], collator: Collator | None) -> list[Key]:
    """`order_key` for each of the values, which are of these types."""
    if kinds == {str} and collator is None:
        return list(zip(repeat(STRING_RANK), values))
    if kinds <= {int, float} and natively_ordered(values, kinds, collator):
        return list(zip(repeat(NUMBER_RANK), values))
    if kinds == {ObjectId}:
        return [(OBJECT_ID_RANK, value.binary) for value in values]
    if kinds == {type(EPOCH)}:
        return list(zip(repeat(DATE_RANK), map(date_millis, values)))
    return list(map(order_key, values, repeat(collator)))


def compare(left: Any, right: Any, collator: Collator | None = None) -> int:
    """Compare in MongoDB's order: -1, 0 or 1."""
    if type(left) is type(right) and type(left) in _SELF_ORDERED:
        return 0 if left == right else -1 if left < right else 1
    left_key, right_key = order_key(left, collator), order_key(right, collator)
    return 0 if left_key == right_key else -1 if left_key < right_key else 1


def natively_ordered(values: list[Any], kinds: set[type], collator: Collator | None) -> bool:
    """Whether Python's `<` and `==` are MongoDB's for these values, of these types."""
    if kinds <= NATIVE_NUMBERS:
        return float not in kinds or (total := sum(values)) == total  # a NaN would spoil the sum
    return kinds in _ORDERED_ALONE or (kinds == {str} and collator is None)


def _object_key(document: dict[str, Any], collator: Collator | None) -> Key:
    parts: list[Any] = []
    for name, value in document.items():
        rank, payload = order_key(value, collator)
        parts += (rank, name, payload)
    return OBJECT_RANK, tuple(parts)


def _decimal_key(value: Decimal128, _: Collator | None) -> Key:
    number = from_decimal128(value)
    return NAN_KEY if number.is_nan() else (NUMBER_RANK, number)


def _binary_key(value: bytes, _: Collator | None) -> Key:
    return BINARY_RANK, (len(binary_data(value)), binary_subtype(value), bytes(value))


def _code_key(code: Any, _: Collator | None) -> Key:
    if code.scope is None:
        return CODE_RANK, str(code)
    return CODE_WITH_SCOPE_RANK, (str(code), order_key(code.scope))


_KEYS: dict[type, Callable[[Any, Collator | None], Key]] = {
    MinKey: lambda _, __: (MIN_KEY_RANK, 0),
    Missing: lambda _, __: UNDEFINED_KEY,
    Undefined: lambda _, __: UNDEFINED_KEY,
    type(None): lambda _, __: NULL_KEY,
    Int64: lambda value, _: (NUMBER_RANK, int(value)),
    Decimal128: _decimal_key,
    Symbol: lambda symbol, collator: order_key(symbol.text, collator),
    dict: _object_key,
    list: lambda array, collator: (ARRAY_RANK, tuple([order_key(v, collator) for v in array])),
    bytes: _binary_key,
    Binary: _binary_key,
    bool: lambda value, _: (BOOL_RANK, value),
    **dict.fromkeys(DATE_TYPES, lambda date, _: (DATE_RANK, date_millis(date))),
    Timestamp: lambda value, _: (TIMESTAMP_RANK, value.time << 32 | value.inc),
    Regex: lambda regex, _: (REGEX_RANK, (regex.pattern, regex_options(regex))),
    DBPointer: lambda to, _: (DB_POINTER_RANK, (len(to.namespace), to.namespace, to.id.binary)),
    Code: _code_key,
    MaxKey: lambda _, __: (MAX_KEY_RANK, 0),
}
