"""String operators. Offsets count bytes of UTF-8 or code points, as each one's name says."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import itemgetter
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import Columnwise, all_are, is_constant, natively
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.operands.positions import coerce_to_long, search_range
from mongoemu.query.expressions.registry import (
    ABSENT,
    Arguments,
    Wording,
    call,
    operator,
    special,
    variadic,
)
from mongoemu.query.expressions.strings.sizes import SURELY_SHORT, byte_length, check_length, utf8
from mongoemu.query.expressions.tree import Expression
from mongoemu.query.numbers import exact_int
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import (
    INT32_MAX,
    NUMBER_TYPES,
    date_from_millis,
    date_millis,
    is_nullish,
    type_name,
)

_UPPER = str.maketrans(ascii_lowercase, ascii_uppercase)
_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
_WHITESPACE = "\0 \t\n\v\f\r\xa0\u1680" + "".join(map(chr, range(0x2000, 0x200B)))


def _date_text(date: Any) -> str:
    text = render_value(date)
    if not text.endswith("Z"):
        year = 1970 + date_millis(date) // 31556952000
        raise MongoError(
            18537,
            "failed while coercing date to string :: caused by :: "
            "Could not convert date to string: date component was outside "
            f"the supported range of 0-9999: {year}",
        )
    return text


_AS_TEXT: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(("missing", "null", "undefined"), lambda _: ""),
    **dict.fromkeys(("int", "long", "double", "decimal"), render_value),
    "javascript": str,
    "symbol": lambda symbol: symbol.text,
    "date": _date_text,
    "timestamp": lambda at: f"{date_from_millis(at.time * 1000).ctime()[4:19]}:{at.inc}",
}


def _as_text(value: Any) -> str:
    """A scalar coerced to a string, as `$toUpper`, `$substr` and the like do."""
    if type(value) is str:
        return value
    convert = _AS_TEXT.get(type_name(value))
    if convert is None:
        raise MongoError(16007, f"can't convert from BSON type {type_name(value)} to String")
    return convert(value)


def _concat_all(*columns: list[Any]) -> list[str] | None:
    if all_are(str, *columns) and sum(max(map(len, texts)) for texts in columns) < SURELY_SHORT:
        return list(map("".join, zip(*columns)))
    return None


@variadic("$concat", associative=True, columnwise=_concat_all)
def concat(values: Iterable[Any]) -> str | None:
    parts, length = [], 0
    for value in values:
        if type(value) is not str:
            if is_nullish(value):
                return None
            raise MongoError(16702, f"$concat only supports strings, not {type_name(value)}")
        parts.append(value)
        length += len(value)
    if length >= SURELY_SHORT:
        check_length(sum(map(byte_length, parts)))
    return "".join(parts)


def _all_ascii(texts: list[Any]) -> bool:
    return all_are(str, texts) and all(map(str.isascii, texts))


def _on_ascii(method: Callable[[str], Any]) -> Columnwise:
    return lambda texts: list(map(method, texts)) if _all_ascii(texts) else None


@operator("$toUpper", columnwise=_on_ascii(str.upper))
def to_upper(value: Any) -> str:
    text = value if type(value) is str else _as_text(value)
    return text.upper() if text.isascii() else text.translate(_UPPER)


@operator("$toLower", columnwise=_on_ascii(str.lower))
def to_lower(value: Any) -> str:
    text = value if type(value) is str else _as_text(value)
    return text.lower() if text.isascii() else text.translate(_LOWER)


@operator("$strcasecmp", 2)
def compare_ignoring_case(left: Any, right: Any) -> int:
    first, second = to_upper(left), to_upper(right)
    return (first > second) - (first < second)


@operator("$strLenBytes")
def length_in_bytes(value: Any) -> int:
    if type(value) is not str:
        message = f"$strLenBytes requires a string argument, found: {type_name(value)}"
        raise MongoError(34473, message)
    return byte_length(value)


@operator("$strLenCP", columnwise=natively(len, str))
def length_in_code_points(value: Any) -> int:
    if type(value) is not str:
        raise MongoError(34471, f"$strLenCP requires a string argument, found: {type_name(value)}")
    return len(value)


def _substrings(texts: list[Any], starts: list[Any], lengths: list[Any]) -> list[str] | None:
    if not (is_constant(starts) and is_constant(lengths) and _all_ascii(texts)):
        return None
    start, length = starts[0], lengths[0]
    natural = type(start) is int and type(length) is int and start >= 0 and length >= 0
    return list(map(itemgetter(slice(start, start + length)), texts)) if natural else None


@operator("$substr", 3, reported_as="$substrBytes", columnwise=_substrings)
@operator("$substrBytes", 3, columnwise=_substrings)
def substring_of_bytes(value: Any, start: Any, length: Any) -> str:
    text = _as_text(value)
    if type(start) is not int or type(length) is not int:
        for code, what, number in ((16034, "starting index", start), (16035, "length", length)):
            if type(number) not in NUMBER_TYPES:
                raise MongoError(
                    code,
                    f"$substrBytes:  {what} must be a numeric type "
                    f"(is BSON type {type_name(number)})",
                )
        start, length = coerce_to_long(start), coerce_to_long(length)
    if start < 0:
        message = f"$substrBytes:  starting index must be non-negative (got: {start})"
        raise MongoError(50752, message)
    end = None if length < 0 else start + length
    if text.isascii():
        return text[start:end]
    data = utf8(text)
    if _continues_character(data, start):
        message = "$substrBytes:  Invalid range, starting index is a UTF-8 continuation byte."
        raise MongoError(28656, message)
    if end is not None and _continues_character(data, end):
        message = (
            "$substrBytes:  Invalid range, ending index is in the middle of a UTF-8 character."
        )
        raise MongoError(28657, message)
    return data[start:end].decode(errors="surrogateescape")


def _continues_character(data: bytes, offset: int) -> bool:
    return offset < len(data) and data[offset] & 0xC0 == 0x80


@operator("$substrCP", 3, columnwise=_substrings)
def substring_of_code_points(value: Any, start: Any, length: Any) -> str:
    text = _as_text(value)
    if type(start) is not int or type(length) is not int:
        start = _code_point_count(start, 34450, "starting index")
        length = _code_point_count(length, 34452, "length")
    if length < 0:
        raise MongoError(34454, "$substrCP: length must be a nonnegative integer.")
    if start < 0:
        raise MongoError(34455, "$substrCP: the starting index must be nonnegative integer.")
    return text[start : start + length]


def _code_point_count(value: Any, code: int, what: str) -> int:
    if type(value) not in NUMBER_TYPES:
        message = f"$substrCP: {what} must be a numeric type (is BSON type {type_name(value)})"
        raise MongoError(code, message)
    count = exact_int(value)
    if count is None:
        raise MongoError(
            code + 1,
            f"$substrCP: {what} cannot be represented as a 32-bit integral value: "
            f"{render_value(value)}",
        )
    return count


def _find_bytes(text: str, token: str, start: int = 0, end: int | None = None) -> int:
    return utf8(text).find(utf8(token), start, end)


def _find_code_points(text: str, token: str, start: int = 0, end: int = INT32_MAX) -> int:
    """`$indexOfCP`: the token must start before `end`, but may run past it."""
    index = text.find(token, start)
    return index if index < min(end, len(text)) or not text else -1


def _register_index_of(op: str, code: int, find: Callable[..., int]) -> None:
    @operator(op, (2, 4), required=1)
    def index_of(text: Any, token: Any = "", *bounds: Any) -> int | None:
        if type(text) is str and type(token) is str and not bounds:
            return find(text, token)
        if is_nullish(text):
            return None
        for offset, place, value in ((0, "first", text), (1, "second", token)):
            if type(value) is not str:
                message = (
                    f"{op} requires a string as the {place} argument, found: {type_name(value)}"
                )
                raise MongoError(code + offset, message)
        return find(text, token, *search_range(op, bounds))


_register_index_of("$indexOfBytes", 40091, _find_bytes)
_register_index_of("$indexOfCP", 40093, _find_code_points)


_TRIM_WORDING = Wording(
    "{op} requires an 'input' field", "{op} only supports an object as an argument, found {type}"
)
_TRIM = Arguments({"input": 50695, "chars": None}, 50696, 50694, _TRIM_WORDING)


def _parse_trim(
    op: str, strip: Callable[[str, str], str], spec: Any, context: Context
) -> Expression:
    def trim(text: Any, chars: Any = ABSENT) -> str | None:
        if chars is ABSENT:
            chars = _WHITESPACE
        if type(text) is str and type(chars) is str:
            return strip(text, chars)
        code, what, value = (
            (50700, "'chars'", chars) if type(text) is str else (50699, "its input", text)
        )
        if is_nullish(value):
            return None
        raise MongoError(
            code,
            f"{op} requires {what} to be a string, got {render_value(value)} "
            f"(of type {type_name(value)}) instead.",
        )

    return call(op, trim, _TRIM.parse(op, spec, context), required=1)


for _op, _strip in (("$trim", str.strip), ("$ltrim", str.lstrip), ("$rtrim", str.rstrip)):
    special(_op)(partial(_parse_trim, _op, _strip))
