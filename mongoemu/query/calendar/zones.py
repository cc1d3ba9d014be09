"""Time zones: Olson names and fixed offsets. All times and offsets are in milliseconds."""

import re
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any, Final

from mongoemu.query.calendar.gregorian import (
    CYCLE,
    DATETIME_TYPES,
    DAY,
    HOUR,
    MILLISECOND,
    MINUTE,
    Clock,
    clock_at,
)
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import EPOCH, date_millis

_OFFSET = re.compile(r"([+-])([0-9]{2})(?::?([0-9]{2}))?")
# No zone changes its offset before `_EARLIEST`; after `_LATEST` its rules repeat every 400 years.
_EARLIEST, _LATEST = -2 * CYCLE, 2 * CYCLE
_SPAN = 2 * DAY  # too short for clocks to change and change back
_SPANS_KEPT = 4096


class Zone:
    """A fixed offset from UTC."""

    __slots__ = ("fixed_offset",)

    def __init__(self, fixed_offset: int = 0) -> None:
        self.fixed_offset = fixed_offset

    def offset(self, millis: int) -> int:
        return self.fixed_offset

    def to_utc(self, local: int, near: int = 0) -> int:
        """Local time to UTC. If it occurs twice, summer time at `near` breaks the tie."""
        return local - self.fixed_offset

    def clock(self, date: Any) -> Clock:
        if self is UTC and type(date) in DATETIME_TYPES:
            return date, 0
        millis = date_millis(date)
        return clock_at(millis + self.offset(millis))


class _OlsonZone(Zone):
    __slots__ = ("_epoch", "_rules")

    def __init__(self, rules: Any) -> None:
        super().__init__()
        self._rules = rules
        self._epoch = EPOCH.replace(tzinfo=rules)

    def _moment(self, millis: int) -> Any:
        if not _EARLIEST < millis < _LATEST:
            millis = _EARLIEST if millis < 0 else CYCLE + millis % CYCLE
        return self._rules.fromutc(self._epoch + MILLISECOND * millis)

    def offset(self, millis: int) -> int:
        steady = _steady_offset(self, millis // _SPAN)
        return self.offset_by_rules(millis) if steady is None else steady

    def offset_by_rules(self, millis: int) -> int:
        return int(self._moment(millis).utcoffset() // MILLISECOND)

    def _is_summer(self, millis: int) -> bool:
        return bool(self._moment(millis).dst())

    def to_utc(self, local: int, near: int = 0) -> int:
        if (steady := self.offset(local - DAY)) == self.offset(local + DAY):
            return local - steady
        guess = self.offset(local)
        offset = self.offset(local - guess)
        if offset == guess:
            return local - self._of_season(local, offset, near)
        skipped = offset > guess and self.offset(local - offset) != offset
        return local - (guess if skipped else offset)

    def _of_season(self, local: int, offset: int, near: int) -> int:
        summer = self._is_summer(near)
        if summer == self._is_summer(local) or (offset < 0 if summer else offset > 0):
            return offset
        other = self.offset(local - offset + (-2 if summer else 2) * HOUR)
        return other if self.offset(local - other) == other else offset

    def clock(self, date: Any) -> Clock:
        if type(date) in DATETIME_TYPES and 1 < date.year < 9999:
            return self._rules.fromutc(self._epoch + (date - EPOCH)), 0
        return super().clock(date)


@lru_cache(maxsize=_SPANS_KEPT)
def _steady_offset(zone: _OlsonZone, span: int) -> int | None:
    """The zone's offset throughout the span with this number; None if it changes in that span."""
    first, last = zone.offset_by_rules(span * _SPAN), zone.offset_by_rules((span + 1) * _SPAN)
    return first if first == last else None


UTC: Final = Zone()
RULES_FOLDER: ContextVar[str | None] = ContextVar("RULES_FOLDER", default=None)
"""`--timeZoneInfo`. By default rules come from the tzdata package, and not from the host."""


def parse_zone(name: str) -> Zone:
    if name == "UTC":
        return UTC
    if offset := _OFFSET.fullmatch(name):
        millis = int(offset[2]) * HOUR + int(offset[3] or 0) * MINUTE
        return Zone(-millis if offset[1] == "-" else millis) if millis else UTC
    folder = RULES_FOLDER.get()
    if name not in _olson_names(folder):
        raise MongoError(40485, f'unrecognized time zone identifier: "{name}"')
    return _olson_zone(folder, name)


@cache
def _olson_names(folder: str | None) -> frozenset[str]:
    from importlib.resources import files
    from pathlib import Path

    if folder is None:
        return frozenset(files("tzdata").joinpath("zones").read_text().split())
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    rules = (path for path in paths if path.read_bytes().startswith(b"TZif"))
    return frozenset(path.relative_to(folder).as_posix() for path in rules)


@cache
def _olson_zone(folder: str | None, name: str) -> Zone:
    from importlib.resources import files
    from pathlib import Path
    from zoneinfo import ZoneInfo

    root = files("tzdata").joinpath("zoneinfo") if folder is None else Path(folder)
    with root.joinpath(name).open("rb") as rules:
        return _OlsonZone(ZoneInfo.from_file(rules))
