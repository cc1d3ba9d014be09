"""Parses a date string when no format is given, as for `$toDate`."""

import re
from contextlib import suppress

from mongoemu.query.calendar.gregorian import MILLISECOND
from mongoemu.query.calendar.zones import UTC, Zone
from mongoemu_storage.values.types import EPOCH

_ISO = re.compile(
    r"(\d{4}-\d\d-\d\d(?:[T ](?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d{3})?)?)?)(Z?)", re.A
)


def parse_date(text: str, zone: Zone = UTC) -> int:
    """The date in milliseconds since 1970."""
    if (iso := _ISO.fullmatch(text)) and (zone is UTC or not iso[2]):
        with suppress(ValueError):
            return zone.to_utc((EPOCH.fromisoformat(iso[1]) - EPOCH) // MILLISECOND)
    from mongoemu.query.calendar.scanner import scan  # its patterns are slow to compile

    return scan(text, zone)
