"""The state of parsing a date string: the parts found so far, then the date or the error."""

import re
from typing import Final

from mongoemu.query.calendar.gregorian import (
    DAY,
    HOUR,
    MINUTE,
    MONTH_NAMES,
    SECOND,
    day_number,
    days_in_month,
    duration_overflow,
)
from mongoemu.query.calendar.zones import UTC, Zone
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import INT64_MAX, INT64_MIN

UNSET: Final = -9999999
ROMAN_MONTHS: Final = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII")
MONTHS: Final = {
    name.lower(): number
    for number, (full, roman) in enumerate(zip(MONTH_NAMES, ROMAN_MONTHS), 1)
    for name in (full, full[:3], roman)
} | {"sept": 9}

_MOST_COMPLAINTS = 200
_ZONE = re.compile(r"[ \t(]*(?:(?:GMT)?([+-])([0-9:]*)|([A-Za-z0-9/_+-]*))\)*")
_OFFSET_SHAPES = re.compile(
    r"(\d\d?)(?::(\d\d?))?|(\d\d?)(\d\d)|(\d\d)(\d\d)(\d\d)|(\d\d):(\d\d):(\d\d)"
)
# Where an abbreviation has several meanings, this is mongod's. Single letters are military zones.
_ABBREVIATIONS_BY_HOURS = {
    -11: "x sst",
    -10: "w hst ahst bdt",
    -9.5: "hdt hpt hwt",
    -9: "v akst ahdt yst",
    -8: "u pst akdt ydt ypt ywt",
    -7: "t mst pdt ppt pwt yddt",
    -6: "s cst mdt mpt mwt pddt",
    -5: "r est cdt cpt cwt mddt",
    -4: "q ast edt ept ewt cddt",
    -3.5: "nst",
    -3: "p adt apt awt eddt",
    -2.5: "npt nwt",
    -9052 / 3600: "ndt",
    -2: "o addt",
    -1: "n",
    0: "z utc uct gmt wet",
    1: "a cet met bst wat west",
    2: "b eet cest mest cat ist sast wast wemt bdst",
    3: "c msk eat eest idt cemt",
    4: "d msd iddt",
    5: "e pkt",
    6: "f pkst",
    7: "g wib",
    8: "h awst hkt wita",
    8.5: "kst",
    9: "i jst awdt hkst wit",
    9.5: "acst cast",
    10: "k aest chst gst jdt kdt",
    10.5: "acdt",
    11: "l aedt gdt",
    11.5: "nzmt",
    12: "m nzst",
    13: "nzdt",
    -12: "y",
}
_ABBREVIATIONS = {
    name: round(hours * HOUR)
    for hours, names in _ABBREVIATIONS_BY_HOURS.items()
    for name in names.split()
}


class Reading:
    """A date string being parsed. `text` has one character for each byte, since mongod's error
    positions count bytes, and ends in NUL."""

    def __init__(self, source: str, text: str) -> None:
        self.source = source
        self.text = as_bytes(text) + "\0"
        self.position = 0  # the position that an error reports
        self.year = self.month = self.day = UNSET
        self.time: list[int] | None = None  # hour, minute, second, microsecond
        self.offset: int | None = None
        self.abbreviation = ""
        self.errors: list[str] = []
        self.warnings: list[str] = []

    def error(self, message: str) -> None:
        self._complain(self.errors, message)

    def warn(self, message: str) -> None:
        self._complain(self.warnings, message)

    def _complain(self, complaints: list[str], message: str) -> None:
        letter = self.text[self.position : self.position + 1] or "\0"
        complaints.append(f"; {self.position}: {message} '{letter}'")
        if len(complaints) >= _MOST_COMPLAINTS:
            raise self._failure()

    def _failure(self) -> MongoError:
        complaints = "".join(self.errors + self.warnings).encode("latin-1")
        details = complaints.decode(errors="surrogateescape")
        return _refusal(f"Error parsing date string '{self.source}'{details}")

    def read_zone(self, start: int, end: int) -> int:
        """Takes an offset or an abbreviation from the text, and gives the position after it."""
        match = _ZONE.match(self.text, start, end)
        assert match is not None  # every part of the pattern is optional
        sign, digits, name = match.groups()
        if sign and (shape := _OFFSET_SHAPES.fullmatch(digits)):
            parts = [int(part) for part in shape.groups() if part]
            offset = sum(part * unit for part, unit in zip(parts, (HOUR, MINUTE, SECOND)))
            self.offset, self.abbreviation = -offset if sign == "-" else offset, ""
        elif name and name.lower() in _ABBREVIATIONS:
            self.offset, self.abbreviation = _ABBREVIATIONS[name.lower()], name.upper()
        else:
            self.error("passing a time zone identifier as part of the string is not allowed")
        return match.end()

    def check_time(self) -> None:
        if self.time and not (0 <= self.time[0] < 24 and self.time[1] < 60 and self.time[2] < 60):
            self.warn("The parsed time was invalid")

    def check_date(self) -> None:
        if not (1 <= self.month <= 12 and 1 <= self.day <= days_in_month(self.year, self.month)):
            self.warn("The parsed date was invalid")

    def is_complete(self) -> bool:
        return UNSET not in (self.year, self.month, self.day)

    def require_success(self, zone: Zone) -> None:
        if self.errors or self.warnings:
            raise self._failure()
        if not self.is_complete():
            message = "an incomplete date/time string has been found, with elements missing"
            raise _refusal(f'{message}: "{self.source}"')
        if zone is not UTC and self.offset is not None:
            name = self.abbreviation
            what = f"time zone information ('{name}')" if name else "GMT offset"
            message = f"you cannot pass in a date/time string with {what} together with"
            raise _refusal(f"{message} a timezone argument")

    def millis(self, zone: Zone) -> int:
        hour, minute, second, microsecond = self.time or (0, 0, 0, 0)
        local = day_number(self.year, self.month, self.day) * DAY
        local += hour * HOUR + minute * MINUTE + second * SECOND
        utc = zone.to_utc(local) if self.offset is None else local - self.offset
        microseconds = utc * 1000 + microsecond
        if not INT64_MIN <= microseconds <= INT64_MAX:
            raise duration_overflow()
        return microseconds // 1000 if microseconds >= 0 else -(-microseconds // 1000)


def as_bytes(text: str) -> str:
    return text if text.isascii() else text.encode(errors="surrogateescape").decode("latin-1")


def _refusal(message: str) -> MongoError:
    return MongoError(codes.ConversionFailure, message)
