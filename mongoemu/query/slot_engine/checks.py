"""The checks that mongod's slot-based engine makes on each operator's operands, in its order."""

from collections.abc import Callable, Mapping
from functools import partial
from math import inf
from typing import Any, NamedTuple

from bson import Regex

from mongoemu.query.calendar.formatting import check_format
from mongoemu.query.context import Variable
from mongoemu.query.expressions.dates.operands import (
    DATE_LIKE_TYPES,
    DATE_PARTS,
    as_unit,
    as_week_start,
    as_zone,
)
from mongoemu.query.numbers import exact_int, exact_long
from mongoemu.versions import Profile
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import DATE_TYPES, MISSING, NUMBER_TYPES, Missing, is_nullish

EACH = None
"""As a `Check`'s operand: the check applies to every operand."""

Test = Callable[[Any], bool]


class Check(NamedTuple):
    """A test of an operand. Failing gives the `fallback` if written, else the error or `value`."""

    operand: str | int | None
    holds: Test
    code: int = 0
    message: str = ""
    value: Any = None
    fallback: str = ""
    unless: str = ""  # skip the check if this operand is written
    constant: bool | None = None  # True: only for constants. False: only for non-constants

    def applies(self, cells: Mapping[Any, Variable]) -> bool:
        if self.operand == "startOfWeek":
            return bool(cells["unit"].value == "week")
        return self.unless not in cells


def _is_given(value: Any) -> bool:
    return not is_nullish(value)


def _is_present(value: Any) -> bool:
    return value is not MISSING


def _is_a(*kinds: type) -> Test:
    return lambda value: type(value) in kinds


def _or_null(test: Test) -> Test:
    return lambda value: is_nullish(value) or test(value)


def _parses(parse: Callable[[Any], object]) -> Test:
    def holds(value: Any) -> bool:
        try:
            parse(value)
        except MongoError:
            return False
        return True

    return holds


def _is_int(value: Any) -> bool:
    return exact_int(value) is not None


def _is_long(value: Any) -> bool:
    return exact_long(value) is not None


def _between(least: int, most: float) -> Test:
    return lambda value: least <= (exact_long(value) or 0) <= most


_is_string, _is_number, _is_date = _is_a(str), _is_a(*NUMBER_TYPES), _is_a(*DATE_LIKE_TYPES)
_is_zone = _parses(as_zone)
_is_unit = _parses(partial(as_unit, name=""))
_NULL = Check(EACH, _is_given)
_NOT_STRING = "{op} requires that '{key}' be a string"
_REGEX_FAILED = "{op}: error occurred while executing the regular expression"
_NOT_PATTERN = "{op}: regex pattern must have either string or BSON RegEx type"
_NOT_FLAGS = "{op}: regex flags must have either string or null type"


def _must_be(what: str, test: Test, name: str, code: int, constant: bool | None = None) -> Check:
    return Check(name, test, code, f"{{op}} parameter '{name}' must be {what}", constant=constant)


_string = partial(_must_be, "a string", _is_string)
_date = partial(_must_be, "coercible to date", _is_date)


def _setting(name: str, test: Test, kind: str, code: int) -> list[Check]:
    return [_string(name, code), _must_be(f"a valid {kind}", test, name, code + 1)]


_zone = partial(_setting, "timezone", _is_zone, "timezone")
_unit = partial(_setting, "unit", _is_unit, "time unit")
_week_start = partial(
    _setting, "startOfWeek", _parses(partial(as_week_start, name="")), "day of the week"
)
_CALENDAR_NULLS = [
    Check(name, _is_given)
    for name in ("date", "startDate", "endDate", "unit", "binSize", "timezone", "startOfWeek")
]
_DATE_PART = [
    _NULL,
    _string("timezone", 5157902),
    Check("date", _is_date, 5157904, "{name} parameter 'date' must be coercible to date"),
]
_DATE_ADDITION = [
    _NULL,
    Check("timezone", _is_string, 7157902, "{op} expects timezone argument of type string"),
    Check("timezone", _is_zone, 7157903, "{op} expects a valid timezone"),
    Check("startDate", _is_date, 7157904, "{op} must have startDate argument convertable to date"),
    Check("unit", _is_string, 7157905, "{op} expects unit argument of type string"),
    Check("unit", _is_unit, 7157906, "{op} expects a valid time unit"),
]
_YEAR = _between(1, 9999), "an integer in the range 1 to 9999"
_SHORT = _between(-32768, 32767), "a value in the range [-32768, 32767]"
_PART_RANGES = {
    **dict.fromkeys(("year", "isoWeekYear"), _YEAR),
    **dict.fromkeys(("month", "day", "isoWeek", "isoDayOfWeek", "hour", "minute"), _SHORT),
}
_DATES = {
    **dict.fromkeys(DATE_PARTS, _DATE_PART),
    **dict.fromkeys(("$dateAdd", "$dateSubtract"), _DATE_ADDITION),
    "$dateDiff": [
        *_CALENDAR_NULLS,
        *_zone(7157919),
        _date("startDate", 7157921),
        _date("endDate", 7157922),
        *_unit(7157923),
        *_week_start(7157925),
    ],
    "$dateTrunc": [
        *_CALENDAR_NULLS,
        *_zone(7157930),
        _date("date", 7157932),
        *_unit(7157935),
        _must_be("coercible to a positive 64-bit integer", _between(1, inf), "binSize", 7157940),
        *_week_start(7157943),
    ],
    "$dateToString": [
        _must_be("a string", _or_null(_is_string), "format", 4997902, constant=True),
        Check("date", _is_given, fallback="onNull"),
        _NULL,
        _date("date", 4997901),
        *_zone(4997907),
        _string("format", 4997903),
        _must_be("a valid format", _parses(check_format), "format", 4997904, constant=False),
    ],
    "$dateFromString": [
        Check("format", _or_null(_is_string), 4997802, _NOT_STRING, constant=True),
        Check("dateString", _is_given, fallback="onNull"),
        Check("dateString", _is_string, codes.ConversionFailure, _NOT_STRING, fallback="onError"),
        _NULL,
        Check("format", _is_string, 4997803, _NOT_STRING),
        *_zone(4997807),
    ],
    "$dateToParts": [
        Check("timezone", _is_given),
        Check("timezone", _is_string, 7157912, "{op} timezone must be a string"),
        Check("timezone", _is_zone, 7157913, "{op} timezone must be a valid timezone"),
        Check("iso8601", _is_given),
        Check("iso8601", _is_a(bool), 7157914, "{op} iso8601 must be a boolean"),
        _NULL,
        Check("date", _is_date, 7157915, "{op} date must have the format of a date"),
    ],
    "$dateFromParts": [
        *(
            Check(part, _or_null(_is_long), 7157917, "'{key}' must evaluate to an integer")
            for part in (*_PART_RANGES, "second", "millisecond")
        ),
        Check("timezone", _is_a(str, Missing), 7157918, "'timezone' must evaluate to a string"),
        _NULL,
        *(
            Check(part, test, 7157916, f"'{part}' must evaluate to {words}")
            for part, (test, words) in reversed(_PART_RANGES.items())
        ),
    ],
}


def _index(place: int, which: str, code: int) -> list[Check]:
    return [
        Check(place, _is_int, code, f"{{op}} {which} index must resolve to a number"),
        Check(place, _between(0, 2**31), code + 1, f"{{op}} {which} index must be positive"),
    ]


def _search(nothing: Any) -> list[Check]:
    return [
        Check("input", _is_given, value=nothing),
        Check("input", _is_string, 5073401, "{op}: input must be of type string"),
        Check("regex", _is_present),
        Check("regex", _is_given, value=nothing),
        Check("regex", _is_a(str, Regex), 5126601, _NOT_PATTERN, unless="options"),
        Check("options", _is_present, 5073403, _REGEX_FAILED),
        Check("options", _or_null(_is_string), 5126603, _NOT_FLAGS),
    ]


_INDEX_OF = [
    Check(0, _is_given),
    Check(0, _is_string, 7158007, "{op} string must resolve to a string or null"),
    Check(1, _is_given, 7158008, "{op} substring must resolve to a string"),
    Check(1, _is_string, 7158009, "{op} substring must resolve to a string"),
    *_index(3, "end", 7158005),
    *_index(2, "start", 7158003),
]
_STRINGS = {
    **dict.fromkeys(("$indexOfBytes", "$indexOfCP"), _INDEX_OF),
    **{op: [Check("input", _is_given)] for op in ("$trim", "$ltrim", "$rtrim")},
    "$replaceOne": [
        Check(name, _or_null(_is_string), 7158302, _NOT_STRING)
        for name in ("input", "find", "replacement")
    ],
    "$regexMatch": _search(False),
    "$regexFind": _search(None),
    "$regexFindAll": _search([]),
}

_BOUNDS = list(enumerate(("start", "end", "step")))
_RANGE = [
    *(
        check
        for n, name in _BOUNDS
        for check in (
            Check(n, _is_present, value=MISSING),
            Check(n, _is_number, 7157711 + n, f"$range only supports numeric types for {name}"),
        )
    ),
    *(
        Check(
            n,
            _is_int,
            7157714 + n,
            f"$range {name} argument cannot be represented as a 32-bit integer",
        )
        for n, name in _BOUNDS
    ),
]
_ADDEND = Check(
    EACH,
    _is_a(*NUMBER_TYPES, *DATE_TYPES),
    7157723,
    "only numbers and dates are allowed in an $add expression",
)
_NULL_IF_ANY = (
    *("$subtract", "$multiply", "$divide", "$mod", "$atan2", "$concat", "$concatArrays"),
    *("$setUnion", "$setIntersection", "$setDifference", "$setEquals", "$setIsSubset"),
)

CHECKS: dict[str, list[Check]] = {
    **{op: [_NULL] for op in _NULL_IF_ANY},
    "$add": [_NULL, _ADDEND],
    "$range": _RANGE,
    **{op: [Check(0, _is_given)] for op in ("$round", "$trunc")},
    **_DATES,
    **_STRINGS,
}


def checks_of(name: str, profile: Profile) -> list[Check]:
    if name in ("$setEquals", "$setIsSubset") and not profile.slot_set_tests_take_null:
        return [Check(EACH, _is_given, 7158100, "All operands of {op} must be arrays.")]
    return CHECKS[name]
