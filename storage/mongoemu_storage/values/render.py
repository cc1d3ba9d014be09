"""Values as mongod prints them in error messages."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from mongoemu_storage.values.types import binary_subtype, date_millis, regex_options, type_name

_LONGEST_STRING = 160
_LONGEST_BINARY = 80


def render(value: Any) -> str:
    """The style of stored values and commands: `{ a: 1, b: [ "x", 2.0 ] }`."""
    return _RENDERERS[type_name(value)](value)


def _double(value: float) -> str:
    text = f"{value:.16g}"
    return text if "." in text else text + ".0"  # mongod really prints nan.0 and 1e+30.0


def _string(text: str) -> str:
    """A string as errors quote it. mongod truncates by bytes, and may cut a character in two."""
    start = text[:_LONGEST_STRING].encode(errors="surrogateescape")
    if len(start) < _LONGEST_STRING:
        return f'"{text}"'
    return f'"{start[:150].decode(errors="surrogateescape")}..."'


def _binary(value: bytes) -> str:
    subtype = binary_subtype(value)
    if subtype == 4 and len(value) == 16:
        return f'UUID("{UUID(bytes=bytes(value))}")'
    if len(value) > _LONGEST_BINARY:
        return f"BinData({subtype}, {value[:70].hex().upper()}...)"
    return f"BinData({subtype}, {value.hex().upper()})"


def _object(document: dict[str, Any]) -> str:
    fields = ", ".join(f"{name}: {render(value)}" for name, value in document.items())
    return f"{{ {fields} }}" if document else "{}"


_RENDERERS: dict[str, Callable[[Any], str]] = {
    "missing": lambda _: "EOO",
    "double": _double,
    "string": _string,
    "object": _object,
    "array": lambda array: f"[ {', '.join(map(render, array))} ]" if array else "[]",
    "binData": _binary,
    "undefined": lambda _: "undefined",
    "objectId": lambda value: f"ObjectId('{value}')",
    "bool": lambda value: "true" if value else "false",
    "date": lambda date: f"new Date({date_millis(date)})",
    "null": lambda _: "null",
    "regex": lambda regex: f"/{regex.pattern}/{regex_options(regex)}",
    "dbPointer": lambda pointer: f"DBRef('{pointer.namespace}',{pointer.id})",
    "javascript": str,
    "symbol": lambda symbol: _string(symbol.text),
    "javascriptWithScope": lambda code: f"CodeWScope( {code!s}, {_object(code.scope)})",
    "int": str,
    "timestamp": lambda value: f"Timestamp({value.time}, {value.inc})",
    "long": lambda value: str(int(value)),
    "decimal": str,
    "minKey": lambda _: "MinKey",
    "maxKey": lambda _: "MaxKey",
}
