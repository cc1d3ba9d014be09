"""Arrays and objects as JSON text, for `$convert` from 8.3 on."""

import json
import math
import re
from itertools import accumulate
from json.encoder import encode_basestring
from typing import Any, NoReturn

from bson import Code

from mongoemu.query.expressions.data_size import measure
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.strings.sizes import checked_text
from mongoemu.query.expressions.types.binary_text import WRITERS
from mongoemu.query.expressions.types.casts import CASTS, Cast, refusal
from mongoemu.query.numbers import decimal_to_string, double_to_string
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import (
    INT64_MAX,
    INT64_MIN,
    TYPE_NAMES,
    Document,
    binary_data,
    binary_subtype,
    integer,
    regex_options,
    type_name,
)

_INVALID = "Input doesn't represent valid JSON"
_DEEPEST = 200
_STRINGS = re.compile(r'"(?:[^"\\]|\\.)*+"?', re.S)
_CONTROLS = re.compile("[\x7f-\x9f]")

AS_TEXT: dict[str, Cast] = {
    "regex": lambda regex: f"/{regex.pattern}/{regex_options(regex)}",
    "symbol": lambda symbol: symbol.text,
    "javascript": str.__str__,
    **dict.fromkeys(("minKey", "maxKey", "timestamp"), render),
    **dict.fromkeys(("javascriptWithScope", "dbPointer"), render_value),
}
"""By type name, the conversions to string that 8.3 adds, apart from arrays and objects."""


def _string(text: str) -> str:
    quoted = encode_basestring(text)
    if quoted.isascii() and "\x7f" not in quoted:
        return quoted
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)


def _quoted(write: Cast) -> Cast:
    return lambda value: _string(write(value))


def _number(write: Cast) -> Cast:
    return lambda number: text if (text := write(number))[-1].isdigit() else f'"{text}"'


def _binary(data: bytes) -> str:
    return WRITERS["auto"](binary_data(data) if binary_subtype(data) == 2 else data)


def _array(array: list[Any]) -> str:
    return f"[{','.join([_WRITERS[type(item)](item) for item in array])}]"


def _object(document: Document) -> str:
    """An object as JSON. Like mongod, it does not escape field names."""
    fields = [f'"{name}":{_WRITERS[type(item)](item)}' for name, item in document.items()]
    return f"{{{','.join(fields)}}}"


_BY_NAME: dict[str, Cast] = {
    **{name: _quoted(write) for name, write in (CASTS["string"] | AS_TEXT).items()},
    **{name: CASTS["string"][name] for name in ("int", "long", "bool")},
    **dict.fromkeys(("null", "undefined", "missing"), lambda _: "null"),
    "double": _number(double_to_string),
    "decimal": _number(decimal_to_string),
    "string": _string,
    "binData": _quoted(_binary),
    "array": _array,
    "object": _object,
}
_WRITERS = {kind: _BY_NAME[name] for kind, name in TYPE_NAMES.items()}
_WRITERS[Code] = lambda code: _BY_NAME[type_name(code)](code)


def write_json(value: Any) -> str:
    return checked_text(_WRITERS[type(value)](value))


def _refuse(text: str) -> NoReturn:
    raise ValueError(text)


def _double(text: str) -> float:
    return number if math.isfinite(number := float(text)) else _refuse(text)


def _whole(text: str) -> Any:
    if len(text) < 10:
        return int(text)
    return integer(n) if INT64_MIN <= (n := int(text)) <= INT64_MAX else _double(text)


_DECODER = json.JSONDecoder(parse_float=_double, parse_int=_whole, parse_constant=_refuse)


def _check_escapes(value: Any) -> None:
    """JSON's `\\u` can write half a character, or a null in a name. BSON has neither."""
    if type(value) is str:
        value.encode()
    elif type(value) is list:
        for item in value:
            _check_escapes(item)
    elif type(value) is dict:
        if "\0" in "".join(value):
            raise refusal(f"{_INVALID}: Illegal embedded null byte")
        _check_escapes([*value, *value.values()])


def _depth(text: str) -> int:
    """How deeply brackets nest. The text need not close them."""
    brackets = re.findall(r"[][{}]", _STRINGS.sub("", text))
    return max(accumulate(1 if each in "[{" else -1 for each in brackets), default=0)


def read_json(kind: type, text: str) -> Any:
    """Parse JSON. Like mongod, it skips a byte order mark and stops at a NUL."""
    too_deep = f"{_INVALID}: Result exceeds maximum depth limit of {_DEEPEST} levels of nesting"
    text = text.removeprefix("\ufeff").partition("\0")[0].strip(" \t\r\n")
    try:
        value, end = _DECODER.raw_decode(text)
        if "\\u" in text:
            _check_escapes(value)
    except json.JSONDecodeError as error:  # newer Pythons read on where older ones overflow
        raise refusal(too_deep if _depth(text[: error.pos]) >= _DEEPEST else _INVALID) from None
    except ValueError:
        raise refusal(_INVALID) from None
    except RecursionError:
        raise refusal(too_deep) from None
    if type(value) is not list and type(value) is not dict:
        raise refusal(f"{_INVALID}: Unexpected standalone value")
    if end < len(text):
        raise refusal(_INVALID)
    if text.count("[") + text.count("{") >= _DEEPEST and measure(value)[1] >= _DEEPEST:
        raise refusal(too_deep)
    if type(value) is not kind:
        raise refusal(f"Input doesn't match expected type '{TYPE_NAMES[kind]}'")
    return value
