"""`$serializeEJSON` and `$deserializeEJSON`: values to and from Extended JSON's wrapper objects."""

import base64
import math
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from bson import Code, Int64, MaxKey, MinKey, Timestamp

from mongoemu.query.calendar.formatting import iso_string
from mongoemu.query.context import Context
from mongoemu.query.expressions.operands.fallbacks import Fallbacks
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.registry import ABSENT, requiring, special
from mongoemu.query.expressions.tree import Constant, Expression
from mongoemu.query.expressions.types.binary_text import WRITERS, is_uuid, read_binary, with_subtype
from mongoemu.query.expressions.types.casts import CASTS, Cast, refusal
from mongoemu.query.numbers import decimal_to_string, double_to_string
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import (
    MISSING,
    TYPE_NAMES,
    UNDEFINED,
    DBPointer,
    Document,
    Symbol,
    binary_data,
    binary_subtype,
    date_from_millis,
    date_millis,
    make_regex,
    regex_options,
    type_name,
)

_SERIALIZE = requiring("input").plus("relaxed", "onError")
_DESERIALIZE = requiring("input").plus("onError")
_YEAR_10000 = 253402300800000
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d{1,3})?)?(Z|[+-]\d\d:?\d\d)", re.A)
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_JSON_TYPES = frozenset({str, int, Int64, float, bool, type(None)})


def _wrap_binary(data: bytes) -> Document:
    if is_uuid(data):
        return {"$uuid": WRITERS["uuid"](data)}
    text = base64.b64encode(binary_data(data)).decode()
    return {"$binary": {"base64": text, "subType": f"{binary_subtype(data):x}"}}


def _wrap_double(number: float) -> Document:
    return {"$numberDouble": double_to_string(number)}


def _wrap_date(date: Any) -> Document:
    return {"$date": {"$numberLong": str(date_millis(date))}}


def _wrap_readable_date(date: Any) -> Document:
    return {"$date": iso_string(date)} if 0 <= date_millis(date) < _YEAR_10000 else _wrap_date(date)


_WRAP_CANONICAL: dict[str, Cast] = {
    "int": lambda number: {"$numberInt": str(number)},
    "long": lambda number: {"$numberLong": str(int(number))},
    "double": _wrap_double,
    "decimal": lambda number: {"$numberDecimal": decimal_to_string(number)},
    "date": _wrap_date,
    "objectId": lambda value: {"$oid": str(value)},
    "binData": _wrap_binary,
    "regex": lambda regex: {
        "$regularExpression": {"pattern": regex.pattern, "options": regex_options(regex)}
    },
    "timestamp": lambda time: {"$timestamp": {"t": Int64(time.time), "i": Int64(time.inc)}},
    "javascript": lambda code: {"$code": str.__str__(code)},
    "javascriptWithScope": lambda code: {"$code": str(code), "$scope": _canonical(code.scope)},
    "symbol": lambda symbol: {"$symbol": symbol.text},
    "dbPointer": lambda pointer: {
        "$dbPointer": {"$ref": pointer.namespace, "$id": str(pointer.id)}
    },
    "minKey": lambda _: {"$minKey": 1},
    "maxKey": lambda _: {"$maxKey": 1},
    "undefined": lambda _: {"$undefined": True},
    "missing": lambda _: None,
}
_WRAP_RELAXED: dict[str, Cast] = {
    **{name: wrap for name, wrap in _WRAP_CANONICAL.items() if name not in ("int", "long")},
    "double": lambda number: number if math.isfinite(number) else _wrap_double(number),
    "date": _wrap_readable_date,
}


def _serializer(wrappers: dict[str, Cast]) -> Cast:
    by_type = {kind: wrappers[name] for kind, name in TYPE_NAMES.items() if name in wrappers}
    by_type[Code] = lambda code: wrappers[type_name(code)](code)
    by_type[list] = lambda array: list(map(serialize, array))
    by_type[dict] = lambda document: {name: serialize(item) for name, item in document.items()}

    def serialize(value: Any) -> Any:
        return by_type[type(value)](value) if type(value) in by_type else value

    return serialize


_canonical: Cast = _serializer(_WRAP_CANONICAL)
_relaxed = _serializer(_WRAP_RELAXED)


def _typed(value: Any, path: str, *names: str) -> Any:
    if type_name(value) not in names:
        raise refusal(f"{path} value must be of type {' or '.join(names)}")
    return value


def _parts(value: Any, key: str, names: tuple[str, str], *types: str) -> list[Any]:
    """The two fields of the object inside a wrapper."""
    _typed(value, key, "object")
    parts = [_typed(value.get(name, MISSING), f"{key}.{name}", *types) for name in names]
    if len(value) > len(names):
        raise refusal(
            f"{key} object contains additional fields, expected {' and '.join(names)} only"
        )
    return parts


def _parsed(parse: Cast, complaint: str, value: Any, key: str) -> Any:
    text = _typed(value, key, "string")
    try:
        return parse(text)
    except (MongoError, ValueError, OverflowError):
        raise refusal(f"{key} {complaint}") from None


def _real(target: str, text: str) -> Any:
    if target == "double" and text.startswith("0x"):
        return float.fromhex(text)
    if text not in _NOT_FINITE and text[-1:].isalpha():
        raise ValueError(text)
    return CASTS[target]["string"](text)


def _unwrap_binary(value: Any, key: str) -> bytes:
    text, subtype = _parts(value, key, ("base64", "subType"), "string")
    complaint = "must be a valid base64 encoded string"
    data = _parsed(partial(read_binary, "base64", 0), complaint, text, "$binary.base64")
    if not re.fullmatch("[0-9a-fA-F]{1,2}", subtype):
        raise refusal("$binary.subType must be a hex representation of a single byte")
    return with_subtype(int(subtype, 16), data)


def _iso_date(text: str) -> Any:
    """Parse an ISO date. A day past the end of its month runs on into the next."""
    if not _ISO_DATE.fullmatch(text) or text < "1970" or not 1 <= int(text[8:10]) <= 31:
        raise ValueError(text)
    first = datetime.fromisoformat(f"{text[:8]}01{text[10:]}")
    return date_from_millis(round((first + timedelta(int(text[8:10]) - 1)).timestamp() * 1000))


def _unwrap_date(value: Any, key: str) -> Any:
    if type(_typed(value, key, "object", "string")) is str:
        return _parsed(_iso_date, "must be a valid ISO-8601 string", value, key)
    if list(value) != ["$numberLong"]:
        raise refusal("$date must be a 64-bit signed integer as a string")
    return date_from_millis(int(_deserialize(value)))


def _unwrap_timestamp(value: Any, key: str) -> Timestamp:
    time, increment = _parts(value, key, ("t", "i"), "int", "long")
    return Timestamp(time % 2**32, increment % 2**32)


def _unwrap_regex(value: Any, key: str) -> Any:
    pattern, options = _parts(value, key, ("pattern", "options"), "string")
    if "\0" in pattern + options:
        raise MongoError(9527900, "illegal embedded NUL byte")
    return make_regex(pattern, options)


def _unwrap_pointer(value: Any, key: str) -> DBPointer:
    namespace, text = _parts(value, key, ("$ref", "$id"), "string")
    return DBPointer(namespace, _UNWRAP["$oid"](text, "$id"))


def _unwrap_constant(kind: str, words: str, constant: Any, value: Any, key: str) -> Any:
    if _typed(value, key, kind) != 1:
        raise refusal(f"{key} value must be {words}")
    return constant


_WHOLE = "value must be a string specifying an integer"
_REAL = "value must be a string specifying a number, NaN, Infinity or -Infinity"
_UNWRAP: dict[str, Callable[[Any, str], Any]] = {
    "$oid": partial(
        _parsed, CASTS["objectId"]["string"], "must be a 24 character hexadecimal string"
    ),
    "$numberInt": partial(_parsed, CASTS["int"]["string"], _WHOLE),
    "$numberLong": partial(_parsed, CASTS["long"]["string"], _WHOLE),
    "$numberDouble": partial(_parsed, partial(_real, "double"), _REAL),
    "$numberDecimal": partial(_parsed, partial(_real, "decimal"), _REAL),
    "$uuid": partial(_parsed, partial(read_binary, "uuid", 4), "value must be a valid UUID string"),
    "$symbol": lambda value, key: Symbol(_typed(value, key, "string")),
    "$code": lambda value, key: Code(_typed(value, key, "string")),
    "$binary": _unwrap_binary,
    "$date": _unwrap_date,
    "$timestamp": _unwrap_timestamp,
    "$regularExpression": _unwrap_regex,
    "$dbPointer": _unwrap_pointer,
    "$minKey": partial(_unwrap_constant, "int", "the integer 1", MinKey()),
    "$maxKey": partial(_unwrap_constant, "int", "the integer 1", MaxKey()),
    "$undefined": partial(_unwrap_constant, "bool", "true", UNDEFINED),
}
_KEYS = frozenset({*_UNWRAP, "$scope"})


def _unwrap(wrapper: Document) -> Any:
    if wrapper.keys() == {"$code", "$scope"}:
        code = _typed(wrapper["$code"], "$code", "string")
        scope = _deserialize(_typed(wrapper["$scope"], "$scope", "object"))
        return Code(code, _typed(scope, "$scope", "object"))
    key = next(iter(wrapper))
    if key not in _UNWRAP or (key == "$code" and len(wrapper) > 1):
        misplaced = next(name for name in wrapper if name in _KEYS)
        raise refusal(f"{misplaced} must be the first field in the object")
    value = _UNWRAP[key](wrapper[key], key)
    if len(wrapper) > 1:
        raise refusal(f"{key} object contains additional fields")
    return value


def _deserialize(value: Any) -> Any:
    if type(value) in _JSON_TYPES:
        return value
    if type(value) is list:
        return list(map(_deserialize, value))
    if type(value) is not dict:
        found = f"{type_name(value)} is not available in JSON"
        raise refusal(f"Extended JSON cannot contain BSON-only types: {found}")
    if _KEYS.isdisjoint(value):
        return {name: _deserialize(item) for name, item in value.items()}
    return _unwrap(value)


def _configure_serializing(fallbacks: Fallbacks, relaxed: Any) -> Cast:
    if relaxed is not ABSENT and type(relaxed) is not bool:
        raise bad_value(f"Unexpected value for relaxed: {render_value(relaxed)}")
    return fallbacks.catching(_relaxed if relaxed else _canonical)


def _configure_deserializing(fallbacks: Fallbacks) -> Cast:
    return fallbacks.catching(lambda value: None if value is MISSING else _deserialize(value))


@special("$serializeEJSON", since="8.3")
def parse_serialize(spec: Any, context: Context) -> Expression:
    value, relaxed, on_error = _SERIALIZE.parse("$serializeEJSON", spec, context)
    fallbacks = Fallbacks(Constant(None), on_error, fold=False)
    return fallbacks.around("$serializeEJSON", _configure_serializing, value, [relaxed])


@special("$deserializeEJSON", since="8.3")
def parse_deserialize(spec: Any, context: Context) -> Expression:
    value, on_error = _DESERIALIZE.parse("$deserializeEJSON", spec, context)
    fallbacks = Fallbacks(Constant(None), on_error, fold=False)
    return fallbacks.around("$deserializeEJSON", _configure_deserializing, value, [])
