"""Operators that take a date apart, or put one together."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import repeat
from operator import attrgetter, mul
from typing import Any

from bson import Int64

from mongoemu.query.calendar import gregorian
from mongoemu.query.calendar.gregorian import DATETIME_TYPES, DAY, HOUR, MINUTE, SECOND
from mongoemu.query.calendar.zones import Zone
from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import Columnwise, all_are, natively
from mongoemu.query.expressions.dates.operands import DATE_WORDING, always_null, as_date, as_zone
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.operands.settings import configured
from mongoemu.query.expressions.parser import parse
from mongoemu.query.expressions.registry import ABSENT, Arguments, Function, call, special
from mongoemu.query.expressions.tree import Constant, Expression
from mongoemu.query.numbers import exact_long
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import (
    EPOCH,
    INT64_MAX,
    INT64_MIN,
    Document,
    date_from_millis,
    is_nullish,
    type_name,
)

_PARTS: dict[str, Callable[[Any], int]] = {
    "$year": attrgetter("year"),
    "$month": attrgetter("month"),
    "$dayOfMonth": attrgetter("day"),
    "$hour": attrgetter("hour"),
    "$minute": attrgetter("minute"),
    "$second": attrgetter("second"),
    "$millisecond": lambda moment: moment.microsecond // 1000,
    "$dayOfYear": gregorian.day_of_year,
    "$dayOfWeek": gregorian.day_of_week,
    "$week": gregorian.week_of_year,
    "$isoWeekYear": lambda moment: Int64(moment.isocalendar()[0]),
    "$isoWeek": lambda moment: moment.isocalendar()[1],
    "$isoDayOfWeek": type(EPOCH).isoweekday,
}
_YEAR_PARTS = ("$year", "$isoWeekYear")


def _part_operands(name: str, spec: Any, context: Context) -> tuple[Expression, Expression]:
    if type(spec) is list:
        if len(spec) != 1:
            problem = f"accepts exactly one argument if given an array, but was given {len(spec)}"
            raise MongoError(40536, f"{name} {problem}")
        return parse(spec[0], context), Constant(ABSENT)
    if type(spec) is not dict or next(iter(spec), "").startswith("$"):
        return parse(spec, context), Constant(ABSENT)
    given = {}
    for option, item in spec.items():
        if option not in ("date", "timezone"):
            raise MongoError(40535, f'unrecognized option to {name}: "{option}"')
        given[option] = parse(item, context)
    if "date" not in given:
        message = f"missing 'date' argument to {name}, provided: {name}: {render(spec)}"
        raise MongoError(40539, message)
    return given["date"], given.get("timezone") or Constant(ABSENT)


def _part_zone(name: str, timezone: Any) -> Zone | None:
    if timezone is not ABSENT and type(timezone) is not str and not is_nullish(timezone):
        given = f"{type_name(timezone)} ({render_value(timezone)})"
        message = f"{name} requires a string for the timezone argument, but was given a {given}"
        raise MongoError(40533, message)
    return as_zone(timezone)


def _part_reader(name: str, timezone: Any) -> Function:
    part, is_year = _PARTS[name], name in _YEAR_PARTS
    zone: Zone | None = None  # found at the first date, since errors in the date come first

    def read(date: Any) -> int | None:
        nonlocal zone
        if timezone is ABSENT and type(date) in DATETIME_TYPES:
            return part(date)
        if is_nullish(date):
            return None
        date = as_date(date)
        zone = zone or _part_zone(name, timezone)
        if zone is None:
            return None
        moment, years = zone.clock(date)
        value = part(moment)
        return type(value)(value + years) if years and is_year else value

    return read


def _parse_part(name: str, spec: Any, context: Context) -> Expression:
    date, timezone = _part_operands(name, spec, context)
    if type(timezone) is not Constant or timezone.value is not ABSENT:
        reader, check = partial(_part_reader, name), partial(_part_zone, name)
        return configured(name, reader, [date], [timezone], [check], null=False, turns=(0, 1))
    return call(
        name, _part_reader(name, ABSENT), [date], columnwise=natively(_PARTS[name], type(EPOCH))
    )


for _name in _PARTS:
    special(_name)(partial(_parse_part, _name))


_CALENDAR_FIELDS = {"year": "$year", "month": "$month", "day": "$dayOfMonth"}
_ISO_FIELDS = {name: f"${name}" for name in ("isoWeekYear", "isoWeek", "isoDayOfWeek")}
_TIME_FIELDS = {name: f"${name}" for name in ("hour", "minute", "second", "millisecond")}

_TO_PARTS = Arguments(
    {"date": 40522, "timezone": None, "iso8601": None}, 40524, 40520, DATE_WORDING, names_first=True
)


def _splitter(timezone: Any, iso: Any) -> Function:
    zone = as_zone(timezone)
    if zone is None or is_nullish(iso):
        return always_null
    if iso is not ABSENT and type(iso) is not bool:
        raise MongoError(40521, f"iso8601 must evaluate to a bool, found {type_name(iso)}")
    fields = (_ISO_FIELDS if iso is True else _CALENDAR_FIELDS) | _TIME_FIELDS
    readers = [(field, _PARTS[part]) for field, part in fields.items()]
    year = readers[0][0]

    def split(date: Any) -> Document | None:
        if is_nullish(date):
            return None
        moment, years = zone.clock(as_date(date))
        parts = {field: read(moment) for field, read in readers}
        parts[year] += years
        return parts

    return split


@special("$dateToParts")
def parse_date_to_parts(spec: Any, context: Context) -> Expression:
    date, *settings = _TO_PARTS.parse("$dateToParts", spec, context)
    return configured("$dateToParts", _splitter, [date], settings, [as_zone])


_FROM_PARTS = Arguments({}, 40519, 40518, DATE_WORDING).plus(
    *_TIME_FIELDS, *_CALENDAR_FIELDS, *_ISO_FIELDS, "timezone"
)
_YEAR_CODES = {"year": 40523, "isoWeekYear": 31095}
_PART_RANGE = range(-32768, 32768)
_UNBOUNDED_FIELDS = ("second", "millisecond", *_YEAR_CODES)


def _whole_part(field: str, value: Any) -> int:
    number = exact_long(value)
    if number is None:
        found = f"{type_name(value)} with value {render_value(value)}"
        raise MongoError(40515, f"'{field}' must evaluate to an integer, found {found}")
    if field not in _UNBOUNDED_FIELDS and number not in _PART_RANGE:
        message = f"'{field}' must evaluate to a value in the range [-32768, 32767]"
        raise MongoError(31034, f"{message}; value {number} is not in range")
    return number


def _whole_parts(fields: list[str], values: tuple[Any, ...]) -> list[int] | None:
    numbers = []
    for field, value in zip(fields, values):
        if value is ABSENT:
            value = 0 if field in _TIME_FIELDS else 1
        elif type(value) is not int or value not in _PART_RANGE:
            if is_nullish(value):
                return None
            value = _whole_part(field, value)
        numbers.append(value)
    return numbers


def _joiner(iso: bool, timezone: Any) -> Function:
    time_fields, day_fields = list(_TIME_FIELDS), list(_ISO_FIELDS if iso else _CALENDAR_FIELDS)
    day_number = gregorian.iso_day_number if iso else gregorian.day_number

    def join(*values: Any) -> Any:
        time = _whole_parts(time_fields, values)
        zone = as_zone(timezone) if time else None
        day = _whole_parts(day_fields, values[len(time_fields) :]) if zone else None
        if time is None or zone is None or day is None:
            return None
        if not 1 <= day[0] <= 9999:
            message = f"'{day_fields[0]}' must evaluate to an integer in the range 1 to 9999"
            raise MongoError(_YEAR_CODES[day_fields[0]], f"{message}, found {day[0]}")
        hour, minute, second, millisecond = time
        local = day_number(*day) * DAY + hour * HOUR + minute * MINUTE + second * SECOND
        millis = zone.to_utc(local + millisecond)
        if not (INT64_MIN <= millis <= INT64_MAX and INT64_MIN <= millisecond * 1000 <= INT64_MAX):
            raise gregorian.duration_overflow()
        return date_from_millis(millis)

    return join


def _column_joiner(timezone: Any) -> Columnwise | None:
    """A fast `$dateFromParts` for a batch in UTC, if each part is an int in its normal range."""

    def join_all(*columns: list[Any]) -> list[Any] | None:
        parts = [
            [default] * len(column) if column[0] is ABSENT else column
            for column, default in zip(columns, (0, 0, 0, 0, 1, 1, 1))
        ]
        if all_are(int, *parts):
            *time, milliseconds, year, month, day = parts
            with suppress(ValueError, OverflowError):
                microseconds = map(mul, milliseconds, repeat(1000))
                return list(map(type(EPOCH), year, month, day, *time, microseconds))
        return None

    return join_all if timezone is ABSENT else None


@special("$dateFromParts")
def parse_date_from_parts(spec: Any, context: Context) -> Expression:
    name = "$dateFromParts"
    given = _FROM_PARTS.check(name, spec).keys()
    iso = "year" not in given
    if iso and "isoWeekYear" not in given:
        raise MongoError(40516, f"{name} requires either 'year' or 'isoWeekYear' to be present")
    if not iso and not given.isdisjoint(_ISO_FIELDS):
        raise MongoError(40489, f"{name} does not allow mixing natural dates with ISO dates")
    if iso and not given.isdisjoint(_CALENDAR_FIELDS):
        raise MongoError(40525, f"{name} does not allow mixing ISO dates with natural dates")
    operands = dict(zip(_FROM_PARTS.names, _FROM_PARTS.parse(name, spec, context)))
    fields = [*_TIME_FIELDS, *(_ISO_FIELDS if iso else _CALENDAR_FIELDS)]
    parts = [operands[field] for field in fields]
    turns = (0, 1, 2, 3, 7, 4, 5, 6)  # mongod evaluates the time, the zone, then the day
    zone = [operands["timezone"]]
    quick = None if iso else _column_joiner
    return configured(
        name, partial(_joiner, iso), parts, zone, [as_zone], turns=turns, columnwise=quick
    )
