"""Conversions between BSON types, as `$convert` makes them. Binary data has its own module."""

import math
import re
from collections.abc import Callable
from decimal import ROUND_DOWN, Decimal, Overflow, Underflow
from itertools import compress
from typing import Any

from bson import Decimal128, Int64, ObjectId

from mongoemu.query.calendar.formatting import iso_string
from mongoemu.query.calendar.free_form import parse_date
from mongoemu.query.expressions.columns.columnwise import Columnwise, all_are
from mongoemu.query.expressions.dates.operands import as_date
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.numbers import (
    as_decimal,
    decimal_context,
    decimal_to_string,
    double_to_string,
    is_nan,
    to_decimal128,
)
from mongoemu_storage.values import codes
from mongoemu_storage.values.columns import kinds_of, with_native_decimals
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import (
    INT32_MAX,
    INT32_MIN,
    INT64_MAX,
    INT64_MIN,
    TYPE_CODES,
    date_from_millis,
    date_millis,
    is_nullish,
    is_true,
    type_name,
)

Cast = Callable[[Any], Any]

_DIGITS = {2: "01", 8: "0-7", 10: "0-9", 16: "0-9a-fA-F"}
_DECIMAL = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf(?:inity)?|nan"
_HEXADECIMAL = r"0x(?:[0-9a-f]+(?:\.[0-9a-f]*)?|\.[0-9a-f]+)(?:p[+-]?[0-9]+)?"
_DOUBLE_TEXT = re.compile(rf"[+-]?(?:({_HEXADECIMAL})|nan\(\w*\)|{_DECIMAL})", re.I | re.A)
_DECIMAL_TEXT = re.compile(rf"[+-]?(?:{_DECIMAL})", re.I | re.A)
_NONZERO = re.compile(r"[^eE(1-9]*[1-9]")
_NOT_HEX = re.compile(r"[^0-9a-fA-F]")
_LEAST_NORMAL_DOUBLE = 2.0**-1022
_TRUNCATING = decimal_context(34, ROUND_DOWN)


def refusal(message: str) -> MongoError:
    """A conversion failure, which `onError` catches."""
    return MongoError(codes.ConversionFailure, message)


def failure(what: str, detail: str | None = None) -> MongoError:
    message = f"{what} in $convert with no onError value"
    return refusal(message if detail is None else f"{message}: {detail}")


def _overflow(number: Any) -> MongoError:
    shown = "" if type(number) is Int64 else render_value(number)
    return failure("Conversion would overflow target type", shown)


def _truncating(kind: type, least: int, most: int) -> Cast:
    def cast(value: Any) -> Any:
        number = value
        if type(value) is Decimal128:
            number = _TRUNCATING.to_integral_value(as_decimal(value))
            number = number if number.is_finite() else float(number)
        if least <= number <= most:
            return kind(number)
        if is_nan(number):
            raise failure("Attempt to convert NaN value to integer type")
        if type(number) is float and math.isinf(number):
            raise failure("Attempt to convert infinity value to integer type")
        raise _overflow(value)

    return cast


_to_int = _truncating(int, INT32_MIN, INT32_MAX)
_to_long = _truncating(Int64, INT64_MIN, INT64_MAX)


def _decimal_to_double(value: Decimal128) -> float:
    number = as_decimal(value)
    double = float(number)
    if number.is_finite() and number and not _LEAST_NORMAL_DOUBLE <= abs(double) < math.inf:
        raise _overflow(value)
    return double


def _unparsable(text: str, reason: str) -> MongoError:
    if text.startswith("0x"):
        return failure("Illegal hexadecimal input", text)
    return failure(f"Failed to parse number '{text}'", reason)


def integer_parser(kind: type, least: int, most: int, base: int = 10) -> Cast:
    digits = re.compile(f"([+-]?)0*([{_DIGITS[base]}]*)")

    def parse(text: str) -> Any:
        if len(text) < 10 and text.isdigit() and text.isascii() and base == 10:
            return kind(text)
        if text in ("", "+", "-"):
            raise _unparsable(text, "No digits")
        match: Any = digits.match(text)
        number = int(f"{match[1]}0{match[2][:65]}", base)
        if match.end() < len(text) and abs(number) < 2**64:
            raise _unparsable(text, "Did not consume whole string.")
        if not least <= number <= most:
            raise _unparsable(text, "Overflow")
        return kind(number)

    return parse


def _parse_double(text: str) -> float:
    match = _DOUBLE_TEXT.match(text)
    if match is None or text.startswith("0x"):
        reason = "Leading whitespace" if text[:1].isspace() else "Did not consume any digits"
        raise _unparsable(text, reason if text else "Empty string")
    try:
        number = float.fromhex(match[0]) if match[1] else float(match[0].partition("(")[0])
    except OverflowError:
        number = math.inf
    if not _LEAST_NORMAL_DOUBLE <= abs(number) < math.inf and _NONZERO.match(match[0]):
        raise _unparsable(text, "Out of range")
    if match.end() < len(text):
        raise _unparsable(text, "Did not consume whole string.")
    return number


def _parse_double_leniently(text: str) -> float:
    """8.3 has another parser, which reads subnormal numbers and a second sign."""
    try:
        return _parse_double(text[1:] if text.startswith("+-") else text)
    except MongoError as error:
        if _DECIMAL_TEXT.fullmatch(text) and 0 < abs(float(text)) < _LEAST_NORMAL_DOUBLE:
            return float(text)
        reworded = error.message.replace("Did not consume any digits", "Invalid number")
        raise refusal(reworded.replace("whole string.", "whole string")) from None


def wide_number_parser(target: str, cast: Cast | None) -> Cast:
    """8.3's conversion from string to number. `cast` replaces the target's usual parser."""
    parse = cast or (_parse_double_leniently if target == "double" else CASTS[target]["string"])

    def without_hexadecimal(text: str) -> Any:
        if text.startswith("0X"):
            raise failure("Illegal hexadecimal input", text)
        return parse(text)

    return without_hexadecimal


def _parse_decimal(text: str) -> Decimal128:
    if not _DECIMAL_TEXT.fullmatch(text):
        raise _unparsable(text, "Failed to parse string to decimal" if text else "Empty string")
    context = decimal_context(34, ROUND_DOWN)  # a new one, for its flags
    number = context.create_decimal(text)
    for signal, word in ((Overflow, "overflow"), (Underflow, "underflow")):
        if context.flags[signal]:
            raise _unparsable(text, f"Conversion from string to decimal would {word}")
    return to_decimal128(number)


def _parse_object_id(text: str) -> ObjectId:
    size = len(text.encode(errors="surrogateescape"))
    if size != 24:
        reason = f"Invalid string length for parsing to OID, expected 24 but found {size}"
    elif wrong := _NOT_HEX.search(text):
        reason = f"Invalid character found in hex string: {wrong[0]}"
    else:
        return ObjectId(text)
    raise failure(f"Failed to parse objectId '{text}'", reason)


def _parse_date(text: str) -> Any:
    return date_from_millis(parse_date(text))


def _same(value: Any) -> Any:
    return value


def _to_decimal(number: Any) -> Decimal128:
    return to_decimal128(as_decimal(number))


CASTS: dict[str, dict[str, Cast]] = {
    "bool": dict.fromkeys(TYPE_CODES, is_true),
    "int": {
        **dict.fromkeys(("bool", "int"), int),
        **dict.fromkeys(("long", "double", "decimal"), _to_int),
        "string": integer_parser(int, INT32_MIN, INT32_MAX),
    },
    "long": {
        **dict.fromkeys(("bool", "int", "long"), Int64),
        **dict.fromkeys(("double", "decimal"), _to_long),
        "string": integer_parser(Int64, INT64_MIN, INT64_MAX),
        "date": lambda date: Int64(date_millis(date)),
    },
    "double": {
        **dict.fromkeys(("bool", "int", "long", "double"), float),
        "decimal": _decimal_to_double,
        "string": _parse_double,
        "date": lambda date: float(date_millis(date)),
    },
    "decimal": {
        **dict.fromkeys(("bool", "int", "long", "double"), _to_decimal),
        "decimal": _same,
        "string": _parse_decimal,
        "date": lambda date: to_decimal128(Decimal(date_millis(date))),
    },
    "string": {
        **dict.fromkeys(("int", "string", "objectId"), str),
        "long": int.__repr__,
        "double": double_to_string,
        "decimal": decimal_to_string,
        "bool": lambda truth: "true" if truth else "false",
        "date": iso_string,
    },
    "date": {
        **dict.fromkeys(("long", "double", "decimal"), lambda n: date_from_millis(_to_long(n))),
        **dict.fromkeys(("objectId", "timestamp"), as_date),
        "date": _same,
        "string": _parse_date,
    },
    "objectId": {"objectId": _same, "string": _parse_object_id},
}
"""The conversion functions, as `CASTS[target type][source type]`."""


def _doubles_to_ints(values: list[float]) -> list[int] | None:
    fit = math.isfinite(sum(values)) and min(values) >= INT32_MIN and max(values) <= INT32_MAX
    return list(map(int, values)) if fit else None


def _decimals_to_doubles(values: list[Decimal128]) -> list[float] | None:
    numbers = with_native_decimals(values)
    if not all_are(Decimal, numbers):
        return None
    doubles = list(map(float, numbers))
    sizes = list(map(abs, compress(doubles, numbers))) or [1.0]
    return doubles if min(sizes) >= _LEAST_NORMAL_DOUBLE and max(sizes) < math.inf else None


def _strings_to_doubles(texts: list[str]) -> list[float] | None:
    return None if "0X" in "".join(texts) else list(map(_parse_double, texts))  # versions differ


def cast_column(target: str, values: list[Any]) -> list[Any] | None:
    """Convert a column of one type; None if types are mixed or the conversion takes options."""
    source = type_name(values[0])
    if is_nullish(values[0]) or len(kinds_of(values)) > 1 or source not in CASTS.get(target, ()):
        return None
    at_once = _COLUMN_CASTS.get((source, target))
    return at_once(values) if at_once else list(map(CASTS[target][source], values))


_COLUMN_CASTS: dict[tuple[str, str], Columnwise] = {
    ("string", "double"): _strings_to_doubles,
    ("double", "int"): _doubles_to_ints,
    ("decimal", "double"): _decimals_to_doubles,
}
