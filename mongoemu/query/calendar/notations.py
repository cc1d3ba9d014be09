"""The notations of dates and times that mongod reads without being told a format."""

import re
from collections.abc import Iterable
from typing import Final

from mongoemu.query.calendar.gregorian import MONTH_NAMES, WEEKDAY_NAMES
from mongoemu.query.calendar.reading import ROMAN_MONTHS

ORDINALS: Final = {
    "first": 1,
    "second": 2,
    "third": 3,
    "fourth": 4,
    "fifth": 5,
    "sixth": 6,
    "seventh": 7,
    "eight": 8,
    "eighth": 8,
    "ninth": 9,
    "tenth": 10,
    "eleventh": 11,
    "twelfth": 12,
    "next": 1,
    "last": -1,
    "previous": -1,
    "this": 0,
}
WEEKDAYS: Final = {
    name: number
    for number, full in enumerate(WEEKDAY_NAMES)
    for name in (full, full + "s", full[:3])
}

_SPANS = {
    ("microseconds", 1): ("usec", "microsecond", "\xc2\xb5sec"),
    ("microseconds", 1000): ("msec", "millisecond"),
    ("seconds", 1): ("sec", "second"),
    ("seconds", 60): ("min", "minute"),
    ("seconds", 3600): ("hour",),
    ("days", 1): ("day",),
    ("days", 7): ("week",),
    ("days", 14): ("fortnight", "forthnight"),
    ("months", 1): ("month",),
    ("years", 1): ("year",),
}
SPANS: Final = {
    name + plural: span for span, names in _SPANS.items() for name in names for plural in ("", "s")
} | {"ms": ("microseconds", 1000)}
"""For each unit word of a relative date ("+2 weeks"), the field that it changes and by how much."""


def _any_word(words: Iterable[str]) -> str:
    return f"(?i:{'|'.join(sorted(words, key=len, reverse=True))})"


_SHORT_MONTH = _any_word([*(name[:3] for name in MONTH_NAMES), "sept"])
_MONTH_NAME = f"{_any_word(MONTH_NAMES)}|{_SHORT_MONTH}"
_HOUR, _HOUR_2, _MINUTE, _MINUTE_2 = r"2[0-4]|[01]?\d", r"2[0-4]|[01]\d", r"[0-5]?\d", r"[0-5]\d"
_OFFSET = (
    rf"(?:GMT)?[+-](?:(?:{_HOUR_2})(?:{_MINUTE_2}(?:60|{_MINUTE_2})|:{_MINUTE_2}:(?:60|{_MINUTE_2}))"
    rf"|(?:{_HOUR})(?::?{_MINUTE})?)"
)
_SPACE = r"(?:[ \t]+|(?:\xc2\xa0)+|(?:\xe2\x80\xaf)+)"

# A name that ends in 2 stands for exactly two digits.
_PARTS = {
    "Y": r"(?P<year>\d{4})",
    "y": r"(?P<year>\d{1,4})",
    "y2": r"(?P<year>\d\d)",
    "m": r"(?P<month>1[0-2]|0?\d)",
    "m2": r"(?P<month>1[0-2]|0\d)",
    "d": r"(?P<day>3[01]|[0-2]?\d)(?:st|nd|rd|th)?",
    "d2": r"(?P<day>3[01]|[0-2]\d)",
    "month": f"(?P<month>{_MONTH_NAME}|{'|'.join(sorted(ROMAN_MONTHS, key=len, reverse=True))})",
    "mon": f"(?P<month>{_SHORT_MONTH})",
    "H": f"(?P<hour>{_HOUR})",
    "H2": f"(?P<hour>{_HOUR_2})",
    "h": r"(?P<hour>1[0-2]|0?[1-9])",
    "M": f"(?P<minute>{_MINUTE})",
    "M2": f"(?P<minute>{_MINUTE_2})",
    "S": f"(?P<second>60|{_MINUTE})",
    "S2": f"(?P<second>60|{_MINUTE_2})",
    "fraction": r"(?P<fraction>\d+)",
    "meridian": r"(?P<meridian>[AaPp])\.?[Mm]\.?[\0\t ]",
    "offset": f"(?P<zone>{_OFFSET})",
    "zone": rf"(?P<zone>{_OFFSET}|[A-Z][a-z]+(?:[_/-][A-Za-z]+)+|\(?[A-Za-z]{{1,6}}\)?)",
    "week": r"(?P<week>0[1-9]|[1-4]\d|5[0-3])",
    "yearday": r"(?P<day>00[1-9]|0[1-9]\d|[12]\d\d|3[0-5]\d|36[0-6])",
    "space": _SPACE,
    "gap": r"[ \t.-]*",
    "comma": r"[,.stndrh\t ]+",
    "ordinal": f"(?P<amount>{_any_word(ORDINALS)})",
    "weekday": f"(?P<unit>{_any_word(WEEKDAYS)})",
    "unit": f"(?P<unit>{_any_word([*SPANS, *WEEKDAYS, 'weekday', 'weekdays'])})",
}
_MONTH_DAY = r"{month}{gap}{d}(?:{comma}|\0)"

# (method of `_Scanner`, pattern). The longest match wins, and on a tie the first listed.
_NOTATIONS = (
    ("named_day", "(?i:yesterday|now|noon|midnight|today|tomorrow)"),
    ("timestamp", r"@(?P<seconds>-?\d+)(?:\.(?P<fraction>\d{{0,6}}))?"),
    ("month_end", "(?i:first|last) (?i:day of)"),
    ("quarter_hour", "(?P<side>(?i:back|front)) (?i:of) {H}(?:{space}?{meridian})?"),
    ("weekday_in_month", "{ordinal}{space}{weekday}{space}(?i:of)"),
    ("fields", "{h}(?:[:.]{M2})?{space}?{meridian}"),
    ("fields", "{h}[:.]{M}[:.]{S2}{space}?{meridian}"),
    ("fields", "{h}:{M2}:{S2}[:.]{fraction}{meridian}"),
    ("fields", "[Tt]{H}"),
    ("fields", r"[Tt]?{H}[:.]{M}(?:[:.]{S}(?:\.{fraction})?)?"),
    ("time_or_year", "[Tt]?{H2}{M2}"),
    ("fields", "[Tt]?{H2}{M2}{S2}"),
    ("fields", "{m}/{d}(?:/{y})?"),
    ("fields", r"(?P<year>[+-]?\d{{4}}|[+-]\d{{5,19}}|\d\d)-{m2}-{d2}"),
    ("fields", "{Y}/{m2}/{d2}/?"),
    ("fields", "{Y}/{m}/{d}"),
    ("fields", "{Y}-{m}"),
    ("fields", "{y}-{m}-{d}"),
    ("fields", "{d}{gap}{month}{gap}{y}"),
    ("fields", r"{d}[.\t-]{m}[.-]{Y}"),
    ("fields", r"{d}[.\t]{m}\.{y2}"),
    ("fields", "{month}{gap}{Y}"),
    ("fields", "{Y}{gap}{month}"),
    ("fields", "{month}{gap}{d}{comma}{y}"),
    ("month_and_day", _MONTH_DAY),
    ("fields", "{d}{gap}{month}"),
    ("fields", "{Y}{m2}{d2}"),
    ("fields", "{Y}{m2}{d2}T{H}:{M2}:{S2}"),
    ("fields", "{Y}{m2}{d2}[Tt]{H}{M2}{S2}"),
    ("fields", r"{Y}-{m2}-{d2}T{H2}:{M2}:{S2}\.{fraction}{offset}?"),
    ("fields", "{Y}-{m}-{d}T{H}:{M}:{S}"),
    ("fields", "{Y}:{m2}:{d2} {H2}:{M2}:{S2}"),
    ("fields", "{Y}[.-]?{yearday}"),
    ("iso_week", "{Y}-?W{week}(?:-?(?P<weekday>[0-7]))?"),
    ("fields", "{mon}-{d2}-{y}"),
    ("fields", "{y}-{mon}-{d2}"),
    ("fields", "{d}/{mon}/{Y}:{H2}:{M2}:{S2}{space}{offset}"),
    ("lone_year", "{Y}"),
    ("ago", "(?i:ago)"),
    ("weekday", "{weekday}"),
    ("week", "(?P<amount>(?i:next|last|previous|this)){space}(?P<unit>(?i:week))"),
    ("relative", "{ordinal}{space}{unit}"),
    ("fields", f"(?P<month>{_MONTH_NAME})"),
    ("zone", "{zone}"),
    ("fields", _MONTH_DAY + "{h}[:.]{M2}{space}?{meridian}"),
    ("fields", _MONTH_DAY + "{h}[:.]{M}[:.]{S2}{space}?{meridian}"),
    ("fields", _MONTH_DAY + "[Tt]?{H}[:.]{M}(?:[:.]{S})?"),
    ("fields", _MONTH_DAY + "[Tt]?{H}[:.]{M}[:.]{S2}{space}?{zone}"),
    ("relative", r"(?P<amount>[+-]*[ \t]*\d{{1,13}}){space}?{unit}"),
    ("skip", r"[.,\0\n]+|{space}"),
    ("unexpected", "(?s:.)"),
)
NOTATIONS: Final = [
    (reader, re.compile(pattern.format_map(_PARTS), re.A)) for reader, pattern in _NOTATIONS
]
