"""The server parameters that mongoemu knows, with mongod's defaults."""

import sys
from typing import Any

from bson import Int64

from mongoemu.node.settings import StartupError
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import INT32_MAX, INT64_MAX, NUMBER_TYPES, clamped_long, is_true

COMPATIBILITY_VERSION = "8.0"

_HONOURED: dict[str, Any] = {
    "acceptApiVersion2": False,
    "allowDiskUseByDefault": True,
    "cursorTimeoutMillis": Int64(600_000),
    "enableLocalhostAuthBypass": True,
    "enableTestCommands": True,
    "ingressConnectionEstablishmentBurstCapacitySecs": sys.float_info.max,
    "ingressConnectionEstablishmentMaxQueueDepth": 0,
    "ingressConnectionEstablishmentRateLimiterEnabled": False,
    "ingressConnectionEstablishmentRatePerSec": INT32_MAX,
    "localLogicalSessionTimeoutMinutes": 30,
    "maxSessions": 1_000_000,
    "minSnapshotHistoryWindowInSeconds": 300,
    "notablescan": False,
    "requireApiVersion": False,
    "transactionLifetimeLimitSeconds": 60,
    "ttlMonitorEnabled": True,
    "ttlMonitorSleepSecs": 60,
}
# They tune machinery that mongoemu does not have. Their values are kept and reported.
_HELD: dict[str, Any] = {
    "diagnosticDataCollectionEnabled": True,
    "disableLogicalSessionCacheRefresh": False,
    "enableFlowControl": True,
    "journalCommitInterval": 100,
    "logComponentVerbosity": {"verbosity": 0},
    "logLevel": 0,
    "logicalSessionRefreshMillis": 300_000,
    "maxIndexBuildMemoryUsageMegabytes": 200,
    "maxTransactionLockRequestTimeoutMillis": 5,
    "periodicNoopIntervalSecs": 10,
    "quiet": False,
    "shutdownTimeoutMillisForSignaledShutdown": 15_000,
    "syncdelay": 60.0,
    "writePeriodicNoops": True,
}
READ_ONLY: dict[str, Any] = {
    "authSchemaVersion": 5,
    "authenticationMechanisms": ["SCRAM-SHA-1", "SCRAM-SHA-256"],
    "featureCompatibilityVersion": {"version": COMPATIBILITY_VERSION},
}
DEFAULTS = _HONOURED | _HELD | READ_ONLY
STARTUP_ONLY = frozenset(
    {
        "enableLocalhostAuthBypass",
        "disableLogicalSessionCacheRefresh",
        "enableTestCommands",
        "localLogicalSessionTimeoutMinutes",
        "logicalSessionRefreshMillis",
        "maxSessions",
    }
)
_LOWEST = {
    "ingressConnectionEstablishmentRatePerSec": 1,
    "maxTransactionLockRequestTimeoutMillis": -1,
    "transactionLifetimeLimitSeconds": 1,
    "ttlMonitorSleepSecs": 1,
}
_WORDS = {"true": True, "1": True, "false": False, "0": False}


def coerce(name: str, value: Any) -> Any:
    """The value in the parameter's type."""
    kind = type(DEFAULTS[name])
    if kind is bool:
        return is_true(value)
    if kind is dict:
        if type(value) is not dict:
            raise MongoError(codes.TypeMismatch, f"{name} is not an object: {render(value)}")
        return value
    if type(value) not in NUMBER_TYPES:
        message = f"Failed validating {name}: Unable to coerce value to integral type"
        raise MongoError(codes.BadValue, message)
    if name == "ingressConnectionEstablishmentBurstCapacitySecs":
        if (seconds := float(str(value))) > 0:
            return seconds
        message = f"Invalid value for parameter {name}: {seconds:g} is not greater than 0"
        raise MongoError(codes.BadValue, message)
    number, lowest = clamped_long(value), _LOWEST.get(name, 0)
    highest = INT32_MAX if kind is int else INT64_MAX
    if lowest <= number <= highest:
        return kind(number)
    bound = f"less than or equal to {highest}"
    if number < lowest:
        bound = f"greater than or equal to {lowest}"
    raise MongoError(codes.BadValue, f"Invalid value for parameter {name}: {number} is not {bound}")


def _from_text(name: str, text: str) -> Any:
    import json

    try:
        return _WORDS[text] if type(DEFAULTS[name]) is bool else json.loads(text)
    except (KeyError, ValueError):
        raise StartupError(f"Invalid value for parameter {name}: {text}") from None


def initial_parameters(given: dict[str, Any]) -> dict[str, Any]:
    """The command line gives values as text, and Python callers as they like."""
    parameters = dict(DEFAULTS)
    for name, value in given.items():
        if name not in DEFAULTS or name in READ_ONLY:
            raise StartupError(f"mongoemu does not support setting the parameter {name!r}")
        try:
            parameters[name] = coerce(
                name, _from_text(name, value) if type(value) is str else value
            )
        except MongoError as error:
            raise StartupError(error.message) from None
    return parameters
