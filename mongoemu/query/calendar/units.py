"""Adding, counting and truncating to units of time. Dates are milliseconds since 1970."""

from functools import lru_cache
from typing import Final

from mongoemu.query.calendar.gregorian import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    clock_at,
    day_number,
    days_in_month,
    weekday_of,
)
from mongoemu.query.calendar.zones import UTC, Zone
from mongoemu.query.numbers import wrapped_long
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, failed_to_parse
from mongoemu_storage.values.types import INT64_MAX, INT64_MIN

UNIT_MILLIS: Final = {
    "millisecond": 1,
    "second": SECOND,
    "minute": MINUTE,
    "hour": HOUR,
    "day": DAY,
    "week": 7 * DAY,
}
UNIT_MONTHS: Final = {"month": 1, "quarter": 3, "year": 12}
SUNDAY: Final = 6

_MOST_DAYS = 2**64 // DAY + 1
_AMOUNT_LIMITS = {
    **{unit: _MOST_DAYS * DAY // length for unit, length in UNIT_MILLIS.items()},
    **{unit: (_MOST_DAYS // 365 + 1) * 12 // months for unit, months in UNIT_MONTHS.items()},
}
_FIRST_BIN_DAY = day_number(2000, 1, 1)
_DAYS_KEPT = 2048
_LARGEST_CALENDAR_BIN = 100_000_000_000


def parse_unit(name: str) -> str:
    if name not in _AMOUNT_LIMITS:
        raise failed_to_parse(f"unknown time unit value: {name}")
    return name


def add_units(millis: int, unit: str, amount: int, zone: Zone = UTC, exact: bool = False) -> int:
    """`$dateAdd`. Days and longer units keep the local time of day; Jan 31 + 1 month is Feb 28."""
    if unit == "millisecond":
        return _add_millis(millis, amount)
    if abs(amount) >= _AMOUNT_LIMITS[unit]:
        raise MongoError(5976500, f"invalid dateAdd 'amount' parameter value: {amount} {unit}")
    length = UNIT_MILLIS.get(unit)
    if length and (length < DAY or zone is UTC):
        result = millis + amount * length
    else:
        local = millis + zone.offset(millis)
        moved = local + amount * length if length else _add_months(local, amount, unit)
        result = zone.to_utc(moved, millis) if amount else millis
    if millis < 0 and millis % SECOND and not exact:
        result -= SECOND  # until 8.3, mongod takes the fraction of a second before 1970 as negative
    if not INT64_MIN <= result - result % SECOND <= INT64_MAX:
        raise MongoError(5166406, "dateAdd overflowed")
    return _add_millis(result - result % SECOND, result % SECOND)


def _add_millis(millis: int, amount: int) -> int:
    total = millis + amount
    if not INT64_MIN <= total <= INT64_MAX:
        message = f"Overflow while adding {amount}ms to {wrapped_long(total)}ms"
        raise MongoError(codes.DurationOverflow, message)
    return total


def _add_months(local: int, amount: int, unit: str) -> int:
    moment, years = clock_at(local)
    year, month = moment.year + years, moment.month + amount * UNIT_MONTHS[unit]
    day = moment.day if moment.day <= 28 else min(moment.day, days_in_month(year, month))
    return day_number(year, month, day) * DAY + local % DAY


def _unit_number(local: int, unit: str, week_start: int) -> int:
    """The ordinal of the unit (day, week, ...) that holds a local time. Only differences count."""
    if unit in UNIT_MONTHS:
        moment, years = clock_at(local)
        return int(((moment.year + years) * 12 + moment.month - 1) // UNIT_MONTHS[unit])
    if unit == "week":
        return (local // DAY + weekday_of(0) - week_start) // 7
    return local // UNIT_MILLIS[unit]


def count_units(start: int, end: int, unit: str, zone: Zone = UTC, week_start: int = SUNDAY) -> int:
    """`$dateDiff`: the unit boundaries crossed between two dates. In `week_start`, Monday is 0."""
    start_offset, end_offset = zone.offset(start), zone.offset(end)
    count = _unit_number(end + end_offset, unit, week_start)
    count -= _unit_number(start + start_offset, unit, week_start)
    length = UNIT_MILLIS.get(unit, DAY)
    if length < DAY:
        count += int((start_offset - end_offset) / length)
    if not INT64_MIN <= count <= INT64_MAX:
        raise MongoError(5166308, "dateDiff overflowed")
    return count


def truncate(
    millis: int, unit: str, bin_size: int = 1, zone: Zone = UTC, week_start: int = SUNDAY
) -> int:
    """The start of the date's bin. Bins are counted from the start of 2000 in the zone."""
    if UNIT_MILLIS.get(unit, DAY) < DAY:
        width = _in_range(bin_size * UNIT_MILLIS[unit], 5439002)
        since = millis - _first_bin(unit, zone, week_start)
        return _in_range(millis - _in_range(since, 5439000) % width, 5439001)
    if bin_size > _LARGEST_CALENDAR_BIN:
        raise MongoError(5439006, "dateTrunc unsupported binSize value")
    return _bin_of_day((millis + zone.offset(millis)) // DAY, unit, bin_size, zone, week_start)


@lru_cache(maxsize=_DAYS_KEPT)
def _bin_of_day(day: int, unit: str, bin_size: int, zone: Zone, week_start: int) -> int:
    distance = count_units(bin_origin(unit, week_start), day * DAY, unit, UTC, week_start)
    return add_units(_first_bin(unit, zone, week_start), unit, distance - distance % bin_size, zone)


@lru_cache
def _first_bin(unit: str, zone: Zone, week_start: int) -> int:
    return bin_origin(unit, week_start) - zone.offset(_FIRST_BIN_DAY * DAY)


def bin_origin(unit: str, week_start: int) -> int:
    """The local time at which bin 0 starts."""
    wait = (week_start - weekday_of(_FIRST_BIN_DAY)) % 7 if unit == "week" else 0
    return (_FIRST_BIN_DAY + wait) * DAY


def _in_range(millis: int, code: int) -> int:
    if not INT64_MIN <= millis <= INT64_MAX:
        raise MongoError(code, "dateTrunc overflowed")
    return millis
