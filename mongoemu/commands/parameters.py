"""The server parameters that mongoemu honours, with mongod's defaults."""

from typing import Any

from bson import Int64

from mongoemu.settings import StartupError
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import NUMBER_TYPES, is_true

DEFAULTS: dict[str, Any] = {
    "acceptApiVersion2": False,
    "cursorTimeoutMillis": Int64(600_000),
    "enableTestCommands": True,
    "localLogicalSessionTimeoutMinutes": 30,
    "notablescan": False,
    "requireApiVersion": False,
    "transactionLifetimeLimitSeconds": 60,
    "ttlMonitorEnabled": True,
    "ttlMonitorSleepSecs": 60,
}
STARTUP_ONLY = frozenset({"enableTestCommands", "localLogicalSessionTimeoutMinutes"})
_WORDS = {"true": True, "1": True, "false": False, "0": False}


def coerce(name: str, value: Any) -> Any:
    """The value in the parameter's type. The command line gives it as text."""
    kind = type(DEFAULTS[name])
    if kind is bool:
        if type(value) is not str:
            return is_true(value)
        if value in _WORDS:
            return _WORDS[value]
    elif type(value) in NUMBER_TYPES or type(value) is str:
        try:
            number = kind(float(str(value)))
        except (ValueError, OverflowError):
            pass
        else:
            if 0 <= number < 2**31:
                return number
    raise MongoError(codes.BadValue, f"Invalid value for parameter {name}: {value}")


def initial_parameters(given: dict[str, Any]) -> dict[str, Any]:
    for name in given.keys() - DEFAULTS.keys():
        raise StartupError(f"mongoemu does not support the parameter {name!r}")
    try:
        return DEFAULTS | {name: coerce(name, value) for name, value in given.items()}
    except MongoError as error:
        raise StartupError(error.message) from None
