"""`$dateToString` and `$dateFromString`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mongoemu.query.calendar.formatted import compile_parser
from mongoemu.query.calendar.formatting import (
    ISO_LOCAL,
    ISO_UTC,
    check_format,
    compile_format,
    plain_format,
)
from mongoemu.query.calendar.free_form import parse_date
from mongoemu.query.calendar.zones import UTC
from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import Columnwise, all_are
from mongoemu.query.expressions.dates.operands import DATE_WORDING, as_date, as_zone
from mongoemu.query.expressions.operands.fallbacks import Fallbacks
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.registry import ABSENT, Arguments, Function, special
from mongoemu.query.expressions.tree import Expression
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import DATE_TYPES, EPOCH, date_from_millis, is_nullish, type_name

_TO_STRING = Arguments({"date": 18628}, 18629, 18534, DATE_WORDING, names_first=True).plus(
    "timezone", "format", "onNull"
)
_FROM_STRING = Arguments(
    {"dateString": 40542},
    40540,
    40541,
    DATE_WORDING._replace(not_object="{op} only supports an object as an argument, found: {type}"),
    names_first=True,
).plus("timezone", "format", "onNull", "onError")


def _require_string(name: str, option: str, code: int, value: Any) -> str:
    if type(value) is not str:
        found = f"{type_name(value)} with value {render_value(value)}"
        raise MongoError(code, f"{name} requires that '{option}' be a string, found: {found}")
    return value


def _is_given(value: Any) -> bool:
    return value is not ABSENT and not is_nullish(value)


def _writer(zoned_format: str, fallbacks: Fallbacks, timezone: Any, text: Any) -> Function:
    if _is_given(text):
        check_format(_require_string("$dateToString", "format", 18533, text))
    zone = as_zone(timezone)
    if zone is None or is_nullish(text):
        return lambda date: fallbacks.on_null if is_nullish(date) else None
    if text is ABSENT:
        text = ISO_UTC if zone is UTC else zoned_format
    write = compile_format(text, zone)

    def to_string(date: Any) -> Any:
        if type(date) in DATE_TYPES:
            return write(date)
        return fallbacks.on_null if is_nullish(date) else write(as_date(date))

    return to_string


def _column_writer(timezone: Any, text: Any) -> Columnwise | None:
    plain = type(text) is str and timezone in (ABSENT, "UTC") and plain_format(text)
    if not plain:
        return None
    template, read = plain

    def write_all(dates: list[Any]) -> list[str] | None:
        if not all_are(type(EPOCH), dates):
            return None
        return list(map(template.__mod__, map(read, dates)))

    return write_all


@special("$dateToString")
def parse_date_to_string(spec: Any, context: Context) -> Expression:
    date, *settings, on_null = _TO_STRING.parse("$dateToString", spec, context)
    writer = partial(_writer, ISO_UTC if context.profile.zoned_dates_end_in_z else ISO_LOCAL)
    return Fallbacks(on_null).around(
        "$dateToString", writer, date, settings, [as_zone], _column_writer
    )


def _reader(fallbacks: Fallbacks, timezone: Any, text: Any) -> Function:
    parse: Callable[..., int] = parse_date
    if _is_given(text):
        parse = compile_parser(_require_string("$dateFromString", "format", 40684, text))
    zone = as_zone(timezone)

    def from_string(value: Any) -> Any:
        if is_nullish(value):
            return fallbacks.on_null
        _require_string("$dateFromString", "dateString", codes.ConversionFailure, value)
        return None if zone is None or is_nullish(text) else date_from_millis(parse(value, zone))

    return fallbacks.catching(from_string)


@special("$dateFromString")
def parse_date_from_string(spec: Any, context: Context) -> Expression:
    value, *settings, on_null, on_error = _FROM_STRING.parse("$dateFromString", spec, context)
    fallbacks = Fallbacks(on_null, on_error)
    return fallbacks.around("$dateFromString", _reader, value, settings, [as_zone])
