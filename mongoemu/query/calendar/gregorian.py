"""The Gregorian calendar for any year, on milliseconds since 1970.

Python's dates end at the years 1 and 9999. The calendar repeats every 400 years, weekdays included,
so a year outside that range is shifted into it by a multiple of 400.
"""

from datetime import timedelta
from typing import Any, Final

from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import EPOCH

SECOND: Final = 1000
MINUTE: Final = 60 * SECOND
HOUR: Final = 60 * MINUTE
DAY: Final = 24 * HOUR
MILLISECOND: Final = timedelta(milliseconds=1)

CYCLE_YEARS: Final = 400
CYCLE: Final = 146097 * DAY

MONTH_NAMES: Final = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAY_NAMES: Final = (
    *("monday", "tuesday", "wednesday", "thursday"),
    *("friday", "saturday", "sunday"),
)

DATETIME_TYPES: Final = frozenset({type(EPOCH)})
"""The real `datetime` class, in a set because freezegun replaces it in every module's globals."""

_EPOCH_ORDINAL: int = EPOCH.toordinal()

Clock = tuple[Any, int]
"""A reading of a wall clock: a datetime, and the years to add to that datetime's year."""


def clock_at(millis: int) -> Clock:
    cycles, rest = divmod(millis, CYCLE)
    return EPOCH + MILLISECOND * rest, cycles * CYCLE_YEARS


def day_number(year: int, month: int, day: int) -> int:
    """Days since 1970. A month or day out of its range carries over."""
    years, month = divmod(month - 1, 12)
    cycles, year = divmod(year + years - 1, CYCLE_YEARS)
    first: int = type(EPOCH)(year + 1, month + 1, 1).toordinal()
    return cycles * (CYCLE // DAY) + first - _EPOCH_ORDINAL + day - 1


def iso_day_number(year: int, week: int, weekday: int) -> int:
    """Days since 1970 of an ISO week date, in which Monday is 1."""
    in_first_week = day_number(year, 1, 4)
    return in_first_week - weekday_of(in_first_week) + (week - 1) * 7 + weekday - 1


def weekday_of(day: int) -> int:
    """The weekday of a day counted from 1970. Monday is 0."""
    return (day + 3) % 7


def days_in_month(year: int, month: int) -> int:
    return day_number(year, month + 1, 1) - day_number(year, month, 1)


def day_of_year(moment: Any) -> int:
    return int(moment.toordinal() - type(EPOCH)(moment.year, 1, 1).toordinal() + 1)


def day_of_week(moment: Any) -> int:
    """As `$dayOfWeek` counts: Sunday is 1."""
    return int(moment.toordinal() % 7 + 1)


def week_of_year(moment: Any) -> int:
    """Weeks begin on Sunday, and the days before the first Sunday are in week 0."""
    return (day_of_year(moment) - day_of_week(moment) + 7) // 7


def duration_overflow() -> MongoError:
    message = "Overflow casting from a lower-precision duration to a higher-precision duration"
    return MongoError(codes.DurationOverflow, message)
