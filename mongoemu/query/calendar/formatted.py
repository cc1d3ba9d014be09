"""Reading a date by one of `$dateFromString`'s format strings."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from mongoemu.query.calendar.formatting import PLAIN_FIELDS, check_format
from mongoemu.query.calendar.gregorian import (
    DAY,
    MILLISECOND,
    MINUTE,
    clock_at,
    day_number,
    iso_day_number,
)
from mongoemu.query.calendar.reading import MONTHS, UNSET, Reading, as_bytes
from mongoemu.query.calendar.zones import Zone
from mongoemu_storage.values.types import EPOCH


class _Number(NamedTuple):
    pattern: re.Pattern[str]
    description: str


def _number(digits: int, description: str) -> _Number:
    """A numeric field of up to `digits` digits. As in mongod, non-digits before it are skipped."""
    return _Number(re.compile(rf"[^0-9\0]*([0-9]{{0,{digits}}})"), description)


_NUMBERS = {
    "Y": _number(4, "four digit year"),
    "m": _number(2, "two digit month"),
    "d": _number(2, "two digit day"),
    "j": _number(3, "three digit day-of-year"),
    "H": _number(2, "two digit hour"),
    "M": _number(2, "two digit minute"),
    "S": _number(2, "two digit second"),
    "L": _number(3, "three digit millisecond"),
    "G": _number(4, "four digit ISO year"),
    "V": _number(2, "two digit ISO week"),
    "u": _number(1, "single digit day of week"),
}
_ISO_LIMITS = {"V": ("ISO Week", 53), "u": ("Day of week", 7)}
_DATE_FIELDS = {"Y": "year", "m": "month", "d": "day"}
_TIME_FIELDS = "HMSL"
_WORD = re.compile("[A-Za-z]*")
_MINUTES = re.compile("[+-][0-9]{0,18}")
_ITEM = re.compile("%?.", re.S)


class _FormattedReading(Reading):
    def __init__(self, source: str) -> None:
        super().__init__(source, source.partition("\0")[0])
        self.iso: dict[str, int] = {}

    def read(self, items: list[str]) -> None:
        for item in items:
            if self.position == len(self.text) - 1:
                self.error("Not enough data available to satisfy format")
                break
            reader = _READERS[item[1]] if item[1:] else _FormattedReading.literal
            self.position = reader(self, item[-1])
        if self.position < len(self.text) - 1:
            self.error("Trailing data")
        self._resolve_iso()
        self.check_time()
        if self.is_complete():
            self.check_date()

    def literal(self, letter: str) -> int:
        if self.text[self.position] != letter:
            self.error("Format literal not found")
        return self.position + 1

    def number(self, letter: str) -> int:
        pattern, description = _NUMBERS[letter]
        if letter not in "GVu" and self.text[self.position] not in "0123456789":
            self.error("Unexpected data found.")
        if letter == "j" and self.year == UNSET:
            self.error("A 'day of year' can only come after a year has been found")
        match = pattern.match(self.text, self.position)
        assert match is not None  # the pattern matches the empty string
        digits = match[1]
        if len(digits) < (2 if letter in "MS" else 1):
            self.error(f"A {description} could not be found")
            if letter in _DATE_FIELDS:
                setattr(self, _DATE_FIELDS[letter], UNSET)
        else:
            self._store(letter, int(digits.ljust(6, "0") if letter == "L" else digits))
        return match.end()

    def _store(self, letter: str, value: int) -> None:
        if letter in _DATE_FIELDS:
            setattr(self, _DATE_FIELDS[letter], value)
        elif letter in _TIME_FIELDS:
            self.time = self.time or [0, 0, 0, 0]
            self.time[_TIME_FIELDS.index(letter)] = value
        elif letter != "j":
            self.iso[letter] = value
            if letter in _ISO_LIMITS and not 1 <= value <= _ISO_LIMITS[letter][1]:
                self.error("{} must be between 1 and {}".format(*_ISO_LIMITS[letter]))
        elif self.year != UNSET:
            self._set_day(day_number(self.year, 1, value + 1))

    def _set_day(self, number: int) -> None:
        moment, years = clock_at(number * DAY)
        self.year, self.month, self.day = moment.year + years, moment.month, moment.day

    def month_name(self, _: str) -> int:
        word = _WORD.match(self.text, self.position)
        assert word is not None  # the pattern matches the empty string
        if word[0].lower() in MONTHS:
            self.month = MONTHS[word[0].lower()]
        else:
            self.error("A textual month could not be found")
        return word.end()

    def zone(self, _: str) -> int:
        return self.read_zone(self.position, len(self.text))

    def offset_minutes(self, _: str) -> int:
        minutes = _MINUTES.match(self.text, self.position)
        if minutes is None:
            self.error("Invalid timezone offset in minutes")
            return self.position
        self.offset = int(minutes[0]) * MINUTE if minutes[0][1:] else 0
        return minutes.end()

    def _resolve_iso(self) -> None:
        mixed = "Mixing of ISO dates with natural dates is not allowed"
        if self.iso and self.year != UNSET:
            self.error(mixed)
        if "G" in self.iso:
            if (self.year, self.month, self.day) != (UNSET, UNSET, UNSET):
                self.error(mixed)
            self._set_day(iso_day_number(self.iso["G"], self.iso.get("V", 1), self.iso.get("u", 1)))
        elif self.iso:
            self.warn("The parsed date was invalid")


_READERS: dict[str, Callable[[_FormattedReading, str], int]] = {
    **dict.fromkeys(_NUMBERS, _FormattedReading.number),
    **dict.fromkeys("bB", _FormattedReading.month_name),
    "z": _FormattedReading.zone,
    "Z": _FormattedReading.offset_minutes,
    "%": _FormattedReading.literal,
}


def compile_parser(format_text: str) -> Callable[[str, Zone], int]:
    """A function that parses a date string in this format into milliseconds since 1970."""
    check_format(format_text, _READERS)
    items = _ITEM.findall(as_bytes(format_text).partition("\0")[0])
    usual = _usual_shape(items)

    def parse(text: str, zone: Zone) -> int:
        if usual and (match := usual.fullmatch(text)):
            with suppress(ValueError):
                parts = {name: int(digits) for name, digits in match.groupdict().items()}
                return zone.to_utc((type(EPOCH)(**parts) - EPOCH) // MILLISECOND)
        reading = _FormattedReading(text)
        reading.read(items)
        reading.require_success(zone)
        return reading.millis(zone)

    return parse


def _usual_shape(items: list[str]) -> re.Pattern[str] | None:
    """A fast regex for a purely numeric format such as "%Y-%m-%d"; None for other formats."""
    letters = [item[1] for item in items if item[1:]]
    plain = len(letters) == len(set(letters)) and set("Ymd") <= set(letters) <= PLAIN_FIELDS.keys()
    if not plain or not all(map(str.isascii, items)):
        return None
    digits = {letter: 4 if letter == "Y" else 2 for letter in letters}
    groups = {f"%{n}": f"(?P<{PLAIN_FIELDS[n]}>[0-9]{{{digits[n]}}})" for n in letters}
    return re.compile("".join(groups.get(item) or re.escape(item) for item in items))
