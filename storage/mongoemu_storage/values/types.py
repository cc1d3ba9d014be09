"""How BSON values look in Python. Always test them by exact type: `type(value) is int`.

`int` is an int32 and stays in its range, `Int64` a long, `bytes` binary of subtype 0. A date is a
naive UTC datetime, or a `DatetimeMS` outside the years 1 to 9999. Decoded values are shared
between records and replies, so nothing ever changes one in place.
"""

import re
from datetime import timedelta
from decimal import ROUND_HALF_EVEN
from typing import Any, Final

import bson
from bson import Binary, Code, DatetimeMS, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex
from bson.timestamp import Timestamp

from mongoemu_storage.values.decimals import from_decimal128

Document = dict[str, Any]

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1
INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1
DBREF_FIELDS = ("$ref", "$id", "$db")


class Missing:
    """The type of `MISSING`, the value of a field that is not there. It is never stored."""

    def __repr__(self) -> str:
        return "MISSING"


class Undefined:
    """The type of `UNDEFINED`, BSON's deprecated undefined."""

    def __repr__(self) -> str:
        return "undefined"


MISSING: Final[Any] = Missing()
UNDEFINED: Final[Any] = Undefined()


class _Deprecated:
    """Compared by its attributes. A dataclass would add a millisecond to each start."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class Symbol(_Deprecated):
    """BSON's symbol, which bson would turn into a string."""

    def __init__(self, text: str) -> None:
        self.text = text


class DBPointer(_Deprecated):
    """BSON's DBPointer, which bson would turn into a DBRef."""

    def __init__(self, namespace: str, id: ObjectId) -> None:
        self.namespace, self.id = namespace, id


class RepeatedName(str):
    """A field name that its document already has. Lookups find the first, as in MongoDB."""

    __slots__ = ()

    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return self is other


# Taken from the decoder, because freezegun swaps the datetime class in every loaded module.
EPOCH: Final[Any] = bson.decode(b"\x0f\0\0\0\x09\0" + bytes(9))[""]
_MILLISECOND = timedelta(milliseconds=1)
_DATETIME_MILLIS = range(-62135596800000, 253402300800000)

DATE_TYPES: Final[frozenset[type]] = frozenset({type(EPOCH), DatetimeMS})
INTEGER_TYPES: Final[frozenset[type]] = frozenset({int, Int64})
NUMBER_TYPES: Final[frozenset[type]] = frozenset({int, Int64, float, Decimal128})
BINARY_TYPES: Final[frozenset[type]] = frozenset({bytes, Binary})

TYPE_CODES: Final = {
    "missing": 0,
    "double": 1,
    "string": 2,
    "object": 3,
    "array": 4,
    "binData": 5,
    "undefined": 6,
    "objectId": 7,
    "bool": 8,
    "date": 9,
    "null": 10,
    "regex": 11,
    "dbPointer": 12,
    "javascript": 13,
    "symbol": 14,
    "javascriptWithScope": 15,
    "int": 16,
    "timestamp": 17,
    "long": 18,
    "decimal": 19,
    "minKey": -1,
    "maxKey": 127,
}

TYPE_NAMES: Final[dict[type, str]] = {
    Missing: "missing",
    float: "double",
    str: "string",
    dict: "object",
    list: "array",
    **dict.fromkeys(BINARY_TYPES, "binData"),
    Undefined: "undefined",
    ObjectId: "objectId",
    bool: "bool",
    **dict.fromkeys(DATE_TYPES, "date"),
    type(None): "null",
    Regex: "regex",
    DBPointer: "dbPointer",
    Code: "javascript",
    Symbol: "symbol",
    int: "int",
    Timestamp: "timestamp",
    Int64: "long",
    Decimal128: "decimal",
    MinKey: "minKey",
    MaxKey: "maxKey",
}

_REGEX_FLAGS = {letter: re.RegexFlag[letter.upper()].value for letter in "ilmsux"}


def type_name(value: Any) -> str:
    """The name that `$type` and error messages use."""
    if type(value) is Code and value.scope is not None:
        return "javascriptWithScope"
    return TYPE_NAMES[type(value)]


def is_nullish(value: Any) -> bool:
    return value is None or value is MISSING or value is UNDEFINED


def is_true(value: Any) -> bool:
    """MongoDB's truth: only false, zero, null, undefined and missing are false."""
    kind = type(value)
    if kind is bool or kind is int or kind is float or kind is Int64:
        return bool(value)
    if kind is Decimal128:
        return not from_decimal128(value).is_zero()
    return not is_nullish(value)


def integer(number: int) -> int:
    """An int32 where the number fits one, otherwise a long."""
    return int(number) if INT32_MIN <= number <= INT32_MAX else Int64(number)


def date_millis(date: Any) -> int:
    if type(date) is DatetimeMS:
        return int(date)
    since = date - EPOCH  # faster than dividing by a timedelta
    millis: int = since.days * 86_400_000 + since.seconds * 1000 + since.microseconds // 1000
    return millis


def date_from_millis(millis: int) -> Any:
    if _DATETIME_MILLIS.start <= millis < _DATETIME_MILLIS.stop:
        return EPOCH + _MILLISECOND * millis
    return DatetimeMS(millis)


def timestamp(time: int) -> Timestamp:
    """A cluster time, which is kept as one number, as BSON."""
    return Timestamp(time >> 32, time & 0xFFFFFFFF)


def cluster_time(value: Timestamp) -> int:
    return value.time << 32 | value.inc


def binary_subtype(value: bytes) -> int:
    return value.subtype if isinstance(value, Binary) else 0


def binary_data(value: bytes) -> bytes:
    """Binary data as mongod sees it: subtype 2 includes the length before its bytes."""
    return len(value).to_bytes(4, "little") + value if binary_subtype(value) == 2 else value


def make_binary(data: bytes, subtype: int) -> bytes:
    return Binary(data, subtype) if subtype else data


def regex_options(regex: Regex[str]) -> str:
    flags: int | str = regex.flags
    if isinstance(flags, str):
        return flags
    bits = int(flags)  # arithmetic on an enum is slow
    return "".join([letter for letter, bit in _REGEX_FLAGS.items() if bits & bit])


def make_regex(pattern: str, options: str) -> Regex[str]:
    regex: Any = Regex(pattern, options)
    if regex_options(regex) != options:
        regex.flags = options  # bson's bit mask would drop or reorder them
    return regex  # type: ignore[no-any-return]


def clamped_long(number: Any) -> int:
    """Any number cut to a long's range, as mongod reads options. NaN is 0.

    A double loses its fraction, and a decimal is rounded.
    """
    if type(number) is Decimal128:
        number = from_decimal128(number).to_integral_value(ROUND_HALF_EVEN)
    return 0 if number != number else int(max(INT64_MIN, min(INT64_MAX, number)))
