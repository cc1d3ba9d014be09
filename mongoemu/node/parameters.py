"""The server parameters that mongoemu knows, with mongod's defaults."""

import re
import sys
from typing import Any

from bson import Int64

from mongoemu.node.settings import Settings, StartupError, announce
from mongoemu_storage.values.errors import MongoError, bad_value, type_mismatch
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import INT32_MAX, INT64_MAX, NUMBER_TYPES, clamped_long, is_true

MECHANISMS = ("SCRAM-SHA-1", "SCRAM-SHA-256")

_HONOURED: dict[str, Any] = {
    "acceptApiVersion2": False,
    "allowDiskUseByDefault": True,
    "authenticationMechanisms": list(MECHANISMS),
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
# Parameters that tune what mongoemu does not have. Their values are only stored and reported.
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
    "featureCompatibilityVersion": {},  # the profile's
}
DEFAULTS = _HONOURED | _HELD | READ_ONLY
STARTUP_ONLY = frozenset(
    {
        "authenticationMechanisms",
        "enableLocalhostAuthBypass",
        "disableLogicalSessionCacheRefresh",
        "enableTestCommands",
        "localLogicalSessionTimeoutMinutes",
        "logicalSessionRefreshMillis",
        "maxSessions",
    }
)
# Prefixes of further tuning parameters. They are accepted at start-up, and not reported.
_TUNING = (
    *("backtraceLogFile", "diagnosticDataCollection", "disabledSecureAllocatorDomains"),
    *("disableSplitHorizonIPCheck", "enableElectionHandoff", "flowControl", "honorSystemUmask"),
    *("internalQueryExecYield", "internalQueryFrameworkControl", "maxLogSizeKB"),
    *("internalQueryPlannerEnableIndexIntersection", "maxNumActiveUserIndexBuilds", "mongot"),
    *("numInitialSync", "ocsp", "oplogBatchDelayMillis", "processUmask", "replWriter"),
    *("scramIterationCount", "scramSHA256IterationCount", "searchIndexManagement", "searchTLSMode"),
    *("ShardingTaskExecutorPool", "skipAuthenticationTo", "storageEngineConcurren"),
    *("taskExecutorPoolSize", "tcmalloc", "tcpFastOpen", "tlsUseSystemCA", "traceExceptions"),
    *("tlsWithholdClientCertificate", "transactionTooLargeForCacheThreshold", "useGrpcForSearch"),
    *("ttlMonitorBatchDeletes", "watchdogPeriodSeconds", "wiredTiger"),
    # connections between servers, replication and sharding
    *("connPool", "globalConnPool", "mirrorReads", "initialSync", "oplogFetcher", "replBatchLimit"),
    *("oplogInitialFind", "rollback", "createRollbackDataFiles", "maxSyncSourceLagSecs"),
    *("maxAcceptableLogicalClockDriftSecs", "fassertOn", "roleGraphInvalidationIsFatal"),
    *("balancer", "chunkMigration", "migrateClone", "orphanCleanup", "rangeDeleter", "resharding"),
    *("receiveChunkWait", "skipShardingConfigurationChecks"),
    # caches, throttles and diagnostics
    *("planCacheSize", "internalQueryCache", "authorizationManagerCacheSize", "throughputProbing"),
    *("maxValidate", "maxIndexBuildDrain", "indexBuildMinAvailableDiskSpaceMB", "heapProfiling"),
    *("disableJavaScriptJIT", "disableNonSSLConnectionLogging", "disableNonTLSConnectionLogging"),
    *("suppressNoTLSPeerCertificateWarning", "tlsOCSP", "tlsX509ExpirationWarningThresholdDays"),
    *("slowConnectionThresholdMillis", "enableDetailedConnectionHealthMetricLogLines"),
)
# Limits that mongoemu keeps at their default. A higher value is accepted, since a query that
# exceeds the default fails with a clear error.
_MEMORY_LIMITS = (
    *("internalDocumentSourceGroupMaxMemoryBytes", "internalQueryFacetMaxOutputDocSizeBytes"),
    *("internalLookupStageIntermediateDocumentMaxSizeBytes", "internalQueryMaxAddToSetBytes"),
    *("internalQueryMaxBlockingSortMemoryUsageBytes", "internalQueryMaxPushBytes"),
)
_MEMORY_LIMIT_BYTES = 100 * 1024 * 1024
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
            raise type_mismatch(f"{name} is not an object: {render(value)}")
        return value
    if type(value) not in NUMBER_TYPES:
        raise bad_value(f"Failed validating {name}: Unable to coerce value to integral type")
    if name == "ingressConnectionEstablishmentBurstCapacitySecs":
        if (seconds := float(str(value))) > 0:
            return seconds
        raise bad_value(f"Invalid value for parameter {name}: {seconds:g} is not greater than 0")
    number, lowest = clamped_long(value), _LOWEST.get(name, 0)
    highest = INT32_MAX if kind is int else INT64_MAX
    if lowest <= number <= highest:
        return kind(number)
    bound = f"less than or equal to {highest}"
    if number < lowest:
        bound = f"greater than or equal to {lowest}"
    raise bad_value(f"Invalid value for parameter {name}: {number} is not {bound}")


def _from_text(name: str, text: str) -> Any:
    import json

    if type(DEFAULTS[name]) is dict:  # mongod also reads `{query: 1}` and `{'query': 1}`
        text = re.sub(r"""['"]?(\w+)['"]?\s*:""", r'"\1":', text)
    try:
        return _WORDS[text] if type(DEFAULTS[name]) is bool else json.loads(text)
    except (KeyError, ValueError):
        raise StartupError(f"Invalid value for parameter {name}: {text}") from None


def _mechanisms(given: str | list[str]) -> list[str]:
    asked = [name.strip() for name in given.split(",")] if isinstance(given, str) else given
    offered = [name for name in MECHANISMS if name in asked]
    if others := ", ".join(name for name in asked if name not in offered):
        problem = f"mongoemu does not support the mechanism {others}"
        if not offered:
            raise StartupError(problem)
        announce(problem)
    return offered


def _has_no_effect(name: str, value: Any) -> bool:
    if name in _MEMORY_LIMITS:
        return str(value).isdecimal() and int(value) >= _MEMORY_LIMIT_BYTES
    return name not in DEFAULTS and name.startswith(_TUNING)


def initial_parameters(settings: Settings) -> dict[str, Any]:
    """The parameters at the start. Values are text from the command line, or Python values."""
    given = settings.setParameter
    parameters = DEFAULTS | {"featureCompatibilityVersion": {"version": settings.server_version}}
    if idle := [name for name, value in given.items() if _has_no_effect(name, value)]:
        announce(f"these parameters have no effect here: {', '.join(idle)}")
    for name, value in given.items():
        if name == "authenticationMechanisms":
            parameters[name] = _mechanisms(value)
        elif name in DEFAULTS and name not in READ_ONLY:
            try:
                typed = _from_text(name, value) if type(value) is str else value
                parameters[name] = coerce(name, typed)
            except MongoError as error:
                raise StartupError(error.message) from None
        elif name not in idle:
            raise StartupError(f"mongoemu does not support setting the parameter {name!r}")
    return parameters
