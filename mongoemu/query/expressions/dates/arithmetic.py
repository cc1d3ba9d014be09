"""`$dateAdd`, `$dateSubtract`, `$dateDiff` and `$dateTrunc`."""

from contextlib import suppress
from functools import partial
from operator import add
from typing import Any

from bson import Int64

from mongoemu.query.calendar import units
from mongoemu.query.calendar.gregorian import DATETIME_TYPES, MILLISECOND
from mongoemu.query.calendar.units import UNIT_MILLIS, UNIT_MONTHS
from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import Columnwise, all_are
from mongoemu.query.expressions.dates.operands import (
    DATE_LIKE_TYPES,
    DATE_WORDING,
    as_date,
    as_unit,
    as_week_start,
    as_zone,
)
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.operands.settings import configured
from mongoemu.query.expressions.registry import ABSENT, Arguments, Function, Wording, special
from mongoemu.query.expressions.tree import Expression
from mongoemu.query.numbers import exact_long
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import (
    EPOCH,
    INT64_MIN,
    date_from_millis,
    date_millis,
    is_nullish,
    type_name,
)

_SHORTEST_MONTH = 28
_SIGNS = {"$dateAdd": 1, "$dateSubtract": -1}
_EXPECTED = f"{DATE_WORDING.unknown}. Expected arguments are"
_ADD = Arguments(
    dict.fromkeys(("startDate", "amount", "unit"), 5166402),
    5166400,
    5166401,
    Wording(
        "{op} requires startDate, unit, and amount to be present",
        "{op} expects an object as its argument",
        f"{_EXPECTED} startDate, unit, amount, and optionally timezone.",
    ),
).plus("timezone")
_DIFF = Arguments(
    {"startDate": 5166303, "endDate": 5166304, "unit": 5166305},
    5166301,
    5166302,
    DATE_WORDING,
    names_first=True,
).plus("startOfWeek", "timezone")
_TRUNC = Arguments(
    {"date": 5439009, "unit": 5439010},
    5439007,
    5439008,
    DATE_WORDING._replace(
        unknown=f"{_EXPECTED} date, unit, and optionally, binSize, timezone, startOfWeek"
    ),
    names_first=True,
).plus("startOfWeek", "timezone", "binSize")


def _millis(value: Any, code: int, requirement: str) -> int:
    if type(value) not in DATE_LIKE_TYPES:
        raise MongoError(code, requirement.format(type_name(value)))
    return date_millis(as_date(value))


def _length_in_utc(unit: Any, timezone: Any) -> Any:
    """The unit as a timedelta, if it has a fixed length and the zone is UTC; otherwise None."""
    plain = type(unit) is str and unit in UNIT_MILLIS and timezone in (ABSENT, "UTC")
    return MILLISECOND * UNIT_MILLIS[unit] if plain else None


def _months_in_utc(unit: Any, timezone: Any) -> int:
    """The months in a "month", "quarter" or "year" unit if the zone is UTC; otherwise 0."""
    return UNIT_MONTHS.get(unit, 0) if type(unit) is str and timezone in (ABSENT, "UTC") else 0


def _adder(name: str, exact: bool, unit: Any, timezone: Any) -> Function:
    sign = _SIGNS[name]
    length = _length_in_utc(unit, timezone)
    step = length and length * sign
    months = sign * _months_in_utc(unit, timezone)

    def add_to(date: Any, amount: Any) -> Any:
        if step and type(date) in DATETIME_TYPES and type(amount) is int and date >= EPOCH:
            try:
                return date + step * amount
            except OverflowError:
                pass
        if months and type(date) in DATETIME_TYPES and type(amount) is int and date >= EPOCH:
            year, month = divmod(date.year * 12 + date.month - 1 + months * amount, 12)
            if date.day <= _SHORTEST_MONTH and 1 <= year <= 9999:
                return date.replace(year, month + 1)
        if is_nullish(date) or is_nullish(unit):
            return None
        as_unit(unit, name)
        if is_nullish(amount) or (zone := as_zone(timezone)) is None:
            return None
        millis = _millis(date, 5166403, f"{name} requires startDate to be convertible to a date")
        count = exact_long(amount)
        if count is None:
            raise MongoError(5166405, f"{name} expects integer amount of time units")
        if count == INT64_MIN and sign < 0:
            raise MongoError(6045000, f"invalid $dateSubtract 'amount' parameter value: {count}")
        return date_from_millis(units.add_units(millis, unit, count * sign, zone, exact))

    return add_to


def _column_adder(name: str, unit: Any, timezone: Any) -> Columnwise | None:
    length = _length_in_utc(unit, timezone)

    def add_to_all(dates: list[Any], amounts: list[Any]) -> list[Any] | None:
        if all_are(type(EPOCH), dates) and all_are(int, amounts) and min(dates) >= EPOCH:
            with suppress(OverflowError):
                steps = {amount: length * amount * _SIGNS[name] for amount in set(amounts)}
                return list(map(add, dates, map(steps.__getitem__, amounts)))
        return None

    return add_to_all if length else None


def _parse_addition(name: str, spec: Any, context: Context) -> Expression:
    date, amount, *settings = _ADD.parse(name, spec, context)
    checks: list[Function] = [partial(as_unit, name=name), as_zone]
    return configured(
        name,
        partial(_adder, name, not context.profile.early_dates_lose_a_second),
        [date, amount],
        settings,
        checks,
        turns=(0, 2, 1, 3),
        columnwise=partial(_column_adder, name),
    )


special("$dateAdd")(partial(_parse_addition, "$dateAdd"))
special("$dateSubtract")(partial(_parse_addition, "$dateSubtract"))


def _calendar(name: str, unit: Any, week_start: Any, timezone: Any) -> tuple[Any, int] | None:
    """The zone and the first day of the week, or None if a setting is null."""
    if is_nullish(unit):
        return None
    if as_unit(unit, name) != "week":
        week_start = ABSENT
    if is_nullish(week_start):
        return None
    first_day = as_week_start(week_start, name)
    zone = as_zone(timezone, name)
    return None if zone is None else (zone, first_day)


def _calendar_checks(name: str) -> list[Function]:
    return [partial(check, name=name) for check in (as_unit, as_week_start, as_zone)]


def _counter(unit: Any, week_start: Any, timezone: Any) -> Function:
    length = None if unit == "week" else _length_in_utc(unit, timezone)
    months = _months_in_utc(unit, timezone)

    def count(start: Any, end: Any) -> Int64 | None:
        if type(start) in DATETIME_TYPES and type(end) in DATETIME_TYPES:
            if length:
                return Int64((end - EPOCH) // length - (start - EPOCH) // length)
            if months:
                since = start.month - 1 - (start.month - 1) % months
                return Int64(((end.year - start.year) * 12 + end.month - 1 - since) // months)
        if is_nullish(start) or is_nullish(end):
            return None
        if (calendar := _calendar("$dateDiff", unit, week_start, timezone)) is None:
            return None
        start = _millis(start, 5166307, "$dateDiff requires 'startDate' to be a date, but got {}")
        end = _millis(end, 5166307, "$dateDiff requires 'endDate' to be a date, but got {}")
        return Int64(units.count_units(start, end, unit, *calendar))

    return count


@special("$dateDiff")
def parse_date_diff(spec: Any, context: Context) -> Expression:
    start, end, *settings = _DIFF.parse("$dateDiff", spec, context)
    return configured(
        "$dateDiff", _counter, [start, end], settings, _calendar_checks("$dateDiff"), turns=range(5)
    )


def _bin_size(value: Any) -> int:
    size = 1 if value is ABSENT else exact_long(value)
    if size is None:
        got = f"'{render_value(value)}' of type {type_name(value)}"
        message = f"$dateTrunc requires 'binSize' to be a 64-bit integer, but got value {got}"
        raise MongoError(5439017, message)
    if size <= 0:
        message = f"$dateTrunc requires 'binSize' to be greater than 0, but got value {size}"
        raise MongoError(5439018, message)
    return size


def _truncator(unit: Any, week_start: Any, timezone: Any, bin_size: Any) -> Function:
    size, calendar = 0, None  # read at the first date, which is when mongod reports their errors

    def truncate(date: Any) -> Any:
        nonlocal size, calendar
        if is_nullish(date):
            return None
        if calendar is None:
            if is_nullish(bin_size):
                return None
            size = _bin_size(bin_size)
            if (calendar := _calendar("$dateTrunc", unit, week_start, timezone)) is None:
                return None
        millis = _millis(date, 5439012, "$dateTrunc requires 'date' to be a date, but got {}")
        return date_from_millis(units.truncate(millis, unit, size, *calendar))

    plain = (bin_size is ABSENT or type(bin_size) is int) and week_start is ABSENT
    if not plain or type(unit) is not str or timezone not in (ABSENT, "UTC"):
        return truncate
    return _truncator_in_utc(unit, 1 if bin_size is ABSENT else bin_size, truncate)


def _truncator_in_utc(unit: str, size: int, general: Function) -> Function:
    """A fast `$dateTrunc` in UTC for bins of up to a year. Other cases go to `general`."""
    if unit in UNIT_MILLIS and 0 < size * UNIT_MILLIS[unit] <= 52 * UNIT_MILLIS["week"]:
        origin = date_from_millis(units.bin_origin(unit, units.SUNDAY))
        width = MILLISECOND * size * UNIT_MILLIS[unit]
        return lambda date: (
            date - (date - origin) % width
            if type(date) in DATETIME_TYPES and date.year > 1
            else general(date)
        )
    if unit in UNIT_MONTHS and size == 1:
        months = UNIT_MONTHS[unit]
        return lambda date: (
            type(EPOCH)(date.year, date.month - (date.month - 1) % months, 1)
            if type(date) in DATETIME_TYPES
            else general(date)
        )
    return general


@special("$dateTrunc")
def parse_date_trunc(spec: Any, context: Context) -> Expression:
    date, *settings = _TRUNC.parse("$dateTrunc", spec, context)
    checks = [*_calendar_checks("$dateTrunc"), _bin_size]
    return configured("$dateTrunc", _truncator, [date], settings, checks, turns=(0, 4, 1, 2, 3))
