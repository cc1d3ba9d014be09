"""BSON values as the JSON that carries them to and from JavaScript; `transfer.js` is the far end.

Null, booleans, strings, ints and doubles with a fraction stand for themselves. Any other value is
an array that starts with the name of its type.
"""

from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from bson import Code, Int64, MaxKey, MinKey, ObjectId, Timestamp

from mongoemu.query.expressions.operands.messages import stored_binary
from mongoemu.query.numbers import decimal_to_string, to_decimal128
from mongoemu_storage.values.types import (
    UNDEFINED,
    DBPointer,
    binary_subtype,
    date_from_millis,
    date_millis,
    make_binary,
    make_regex,
    regex_options,
    type_name,
)

_PLAIN = frozenset({str, int, bool, type(None)})
_OLD_BINARY = 2  # JavaScript sees the length that this subtype repeats before its data


def _tagged(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return ["object", list(value), pack_all(value.values())]
    return ["array", pack_all(value)] if kind is list else _PACKERS[type_name(value)](value)


def pack_all(values: Iterable[Any]) -> list[Any]:
    return [
        v if type(v) in _PLAIN or (type(v) is float and v % 1 > 0) else _tagged(v) for v in values
    ]


def unpack(packed: Any) -> Any:
    return _UNPACKERS[packed[0]](*packed[1:]) if type(packed) is list else packed


def unpack_all(items: list[Any]) -> list[Any]:
    return [unpack(item) if type(item) is list else item for item in items]


def _unpack_binary(subtype: int, digits: str) -> bytes:
    return make_binary(bytes.fromhex(digits)[4 if subtype == _OLD_BINARY else 0 :], subtype)


_PACKERS: dict[str, Callable[[Any], Any]] = {
    "missing": lambda _: None,
    "undefined": lambda _: ["undefined"],
    "double": lambda number: ["double", repr(number).replace("inf", "Infinity")],
    "long": lambda number: ["long", str(int(number))],
    "decimal": lambda number: ["decimal", decimal_to_string(number)],
    "binData": lambda data: ["binData", binary_subtype(data), stored_binary(data).hex()],
    "objectId": lambda value: ["objectId", str(value)],
    "date": lambda date: ["date", date_millis(date)],
    "regex": lambda regex: ["regex", regex.pattern, regex_options(regex)],
    "dbPointer": lambda pointer: ["dbPointer", pointer.namespace, str(pointer.id)],
    "javascript": lambda code: ["javascript", str(code)],
    "javascriptWithScope": lambda code: ["javascript", str(code)],
    "symbol": lambda symbol: symbol.text,
    "timestamp": lambda value: ["timestamp", value.time, value.inc],
    "minKey": lambda _: ["minKey"],
    "maxKey": lambda _: ["maxKey"],
}

_UNPACKERS: dict[str, Callable[..., Any]] = {
    "undefined": lambda: UNDEFINED,
    "double": float,
    "long": Int64,
    "decimal": lambda text: to_decimal128(Decimal(text)),
    "object": lambda names, values: dict(zip(names, unpack_all(values))),
    "array": unpack_all,
    "binData": _unpack_binary,
    "objectId": ObjectId,
    "date": date_from_millis,
    "regex": make_regex,
    "dbPointer": lambda namespace, digits: DBPointer(namespace, ObjectId(digits)),
    "javascript": Code,
    "timestamp": Timestamp,
    "minKey": MinKey,
    "maxKey": MaxKey,
}
