"""Dates as text, by `$dateToString`'s format strings."""

import re
from collections.abc import Callable, Container
from operator import attrgetter
from typing import Any, Final

from mongoemu.query.calendar.gregorian import (
    DATETIME_TYPES,
    MINUTE,
    MONTH_NAMES,
    SECOND,
    day_of_week,
    day_of_year,
    week_of_year,
)
from mongoemu.query.calendar.zones import UTC, Zone
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import EPOCH, date_millis

ISO_LOCAL: Final = "%Y-%m-%dT%H:%M:%S.%L"
ISO_UTC: Final = ISO_LOCAL + "Z"

Formatter = Callable[[Any], str]

_SPECIFIER = re.compile("%(.?)", re.S)
PLAIN_FIELDS = {"Y": "year", "m": "month", "d": "day", "H": "hour", "M": "minute", "S": "second"}
_CLOCK_FIELDS: dict[str, Callable[[Any], Any]] = {
    **{letter: attrgetter(name) for letter, name in PLAIN_FIELDS.items()},
    "L": lambda moment: moment.microsecond // 1000,
    "b": lambda moment: MONTH_NAMES[moment.month - 1][:3],
    "B": lambda moment: MONTH_NAMES[moment.month - 1],
    "j": day_of_year,
    "w": day_of_week,
    "U": week_of_year,
    "u": type(EPOCH).isoweekday,
    "V": lambda moment: moment.isocalendar()[1],
    "G": lambda moment: moment.isocalendar()[0],
}
_PLACEHOLDERS = {
    **dict.fromkeys("YG", "%04d"),
    **dict.fromkeys("Lj", "%03d"),
    **dict.fromkeys("mdHMSUV", "%02d"),
    **dict.fromkeys("bBwuzZ", "%s"),
    "%": "%%",
}


def check_format(text: str, letters: Container[str] = _PLACEHOLDERS) -> None:
    for letter in _SPECIFIER.findall(text):
        if not letter:
            raise MongoError(18535, "Unmatched '%' at end of format string")
        if letter not in letters:
            byte = letter.encode(errors="surrogateescape")[:1].decode(errors="surrogateescape")
            raise MongoError(18536, f"Invalid format character '%{byte}' in format string")


def _parsed(text: str) -> tuple[str, list[str]]:
    """The format as a Python `%` template, and the specifier letter of each placeholder."""
    check_format(text)
    template = _SPECIFIER.sub(lambda specifier: _PLACEHOLDERS[specifier[1]], text)
    return template, [letter for letter in _SPECIFIER.findall(text) if letter != "%"]


def plain_format(text: str) -> tuple[str, Callable[[Any], Any]] | None:
    """A `%` template and a getter for its values, if each specifier is a `datetime` attribute."""
    template, letters = _parsed(text)
    if not letters or not PLAIN_FIELDS.keys() >= set(letters):
        return None
    return template, attrgetter(*[PLAIN_FIELDS[letter] for letter in letters])


def compile_format(text: str, zone: Zone) -> Formatter:
    template, letters = _parsed(text)

    def general(date: Any) -> str:
        moment, years = zone.clock(date)
        return template % tuple([_field(letter, moment, years, date, zone) for letter in letters])

    if text in (ISO_UTC, ISO_LOCAL):
        suffix = text.removeprefix(ISO_LOCAL)
        return _within_datetime(
            zone, general, lambda moment: moment.isoformat("T", "milliseconds")[:23] + suffix
        )
    if plain := plain_format(text):
        read = plain[1]
        return _within_datetime(zone, general, lambda moment: template % read(moment))
    return general


def _within_datetime(zone: Zone, general: Formatter, quick: Formatter) -> Formatter:
    if zone is UTC:
        return lambda date: quick(date) if type(date) in DATETIME_TYPES else general(date)

    def in_zone(date: Any) -> str:
        moment, years = zone.clock(date)
        return general(date) if years else quick(moment)

    return in_zone


def _field(letter: str, moment: Any, years: int, date: Any, zone: Zone) -> Any:
    if letter in "zZ":
        offset = zone.offset(date_millis(date))
        minutes = abs(offset) // MINUTE
        if letter == "Z":
            return -minutes if offset < 0 else minutes
        return f"{'-' if offset <= -SECOND else '+'}{minutes // 60:02}{minutes % 60:02}"
    value = _CLOCK_FIELDS[letter](moment)
    if letter in "YG" and not 0 <= (value := value + years) <= 9999:
        message = "Could not convert date to string: date component was outside the supported range"
        raise MongoError(18537, f"{message} of 0-9999: {value}")
    return value


iso_string: Final = compile_format(ISO_UTC, UTC)
