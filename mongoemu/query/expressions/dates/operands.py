"""The operands that date operators share: the date itself, its time zone, and a unit."""

from typing import Any

from bson import ObjectId
from bson.timestamp import Timestamp

from mongoemu.query.calendar.gregorian import SECOND, WEEKDAY_NAMES
from mongoemu.query.calendar.units import SUNDAY, parse_unit
from mongoemu.query.calendar.zones import UTC, Zone, parse_zone
from mongoemu.query.expressions.registry import ABSENT, PARAMETERS
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import DATE_TYPES, date_from_millis, is_nullish, type_name

DATE_LIKE_TYPES = DATE_TYPES | {ObjectId, Timestamp}
DATE_PARTS = (
    *("$year", "$month", "$dayOfMonth", "$hour", "$minute", "$second", "$millisecond", "$week"),
    *("$dayOfYear", "$dayOfWeek", "$isoWeekYear", "$isoWeek", "$isoDayOfWeek"),
)

DATE_WORDING = PARAMETERS._replace(unknown="Unrecognized argument to {op}: {name}")
_WEEKDAYS = {name: n for n, full in enumerate(WEEKDAY_NAMES) for name in (full, full[:3])}


def as_date(value: Any) -> Any:
    """A date, or the second in which an ObjectId or a timestamp was made."""
    if type(value) in DATE_TYPES:
        return value
    if type(value) is Timestamp:
        return date_from_millis(value.time * SECOND)
    if type(value) is ObjectId:
        return date_from_millis(int.from_bytes(value.binary[:4], signed=True) * SECOND)
    raise MongoError(16006, f"can't convert from BSON type {type_name(value)} to Date")


def as_zone(value: Any, name: str | None = None) -> Zone | None:
    """The zone for a `timezone` operand; None if that is null. Errors mention `name` if given."""
    if value is ABSENT:
        return UTC
    if is_nullish(value):
        return None
    try:
        if type(value) is not str:
            raise MongoError(40517, f"timezone must evaluate to a string, found {type_name(value)}")
        return parse_zone(value)
    except MongoError as error:
        raise error.within(_parsing(name, "timezone")) if name else error from None


def as_unit(value: Any, name: str) -> str:
    if type(value) is not str:
        message = f"{name} requires 'unit' to be a string, but got {type_name(value)}"
        raise MongoError(5439013, message)
    try:
        return parse_unit(value)
    except MongoError as error:
        raise error.within(_parsing(name, "unit")) from None


def as_week_start(value: Any, name: str) -> int:
    if value is ABSENT:
        return SUNDAY
    if type(value) is not str:
        message = f"{name} requires 'startOfWeek' to be a string, but got {type_name(value)}"
        raise MongoError(5439015, message)
    if value.lower() not in _WEEKDAYS:
        problem = "parameter 'startOfWeek' value cannot be recognized as a day of a week"
        raise MongoError(5439016, f"{name} {problem}: {value}")
    return _WEEKDAYS[value.lower()]


def _parsing(name: str, parameter: str) -> str:
    return f"{name} parameter '{parameter}' value parsing failed"


def always_null(*_: Any) -> None:
    return None
