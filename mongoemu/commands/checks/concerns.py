"""Read and write concerns, checked. With several members, `members/concerns.py` then waits."""

from typing import Any

from bson import Int64, Timestamp

from mongoemu.node.arguments import unsupported_concern
from mongoemu.node.command import ALL_LEVELS
from mongoemu.node.operation import Operation
from mongoemu.query import fields
from mongoemu.query.fields import OBJECT, Dated, Fields, anything
from mongoemu.versions import DEFAULT, Profile
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, code_name, failed_to_parse, invalid_options
from mongoemu_storage.values.order import NAN_KEY, order_key
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import (
    INT32_MAX,
    INT32_MIN,
    NUMBER_TYPES,
    UNDEFINED,
    Document,
    clamped_long,
    cluster_time,
    timestamp,
    type_name,
)

_MOST_NODES = 50
_LEAST_MILLIS = -(2**63) // 1000
USUAL_CONCERNS = ({"w": 1}, {"w": "majority"})
_FURTHEST_GOSSIP = 365 * 86400 << 32
_TRANSACTION_LEVELS = ("local", "majority", "snapshot")
_LOCAL_IN_TRANSACTIONS = ("create", "createIndexes")
_NULL_BELOW = {"afterClusterTime": 1, "atClusterTime": 1 << 32}
_TIME = fields.extracted("timestamp", "17")
_PROVENANCE = fields.one_of(
    "clientSupplied",
    "implicitDefault",
    "customDefault",
    "getLastErrorDefaults",
    "internalWriteDefault",
)
_DOCUMENT = fields.extracted("object")


@fields.sees_null
def _nodes(value: Any, _: str) -> int | str | Document:
    if order_key(value) == NAN_KEY:
        problem = "w cannot be NaN"
    elif type(value) in NUMBER_TYPES:
        if 0 <= (count := clamped_long(value)) <= _MOST_NODES:
            return count
        problem = f"w has to be a non-negative number and not greater than 50; found: {count}"
    elif type(value) is dict:
        return _tags(value)
    elif type(value) is str and "\0" in value:
        raise MongoError(103742, f"illegal embedded NUL byte in write concern {value}")
    elif type(value) is str or value is None or value is UNDEFINED:
        return value if type(value) is str else ""
    else:
        problem = f"w has to be a number, string, or object; found: {type_name(value)}"
    raise failed_to_parse(problem)


def _tags(tags: Document) -> Document:
    if not tags:
        raise failed_to_parse("tagged write concern requires tags")
    for name, count in tags.items():
        if type(count) not in NUMBER_TYPES:
            message = "tags must be a single level document with only number values; found: "
            raise failed_to_parse(f"{message}{name}: {render(count)}")
    return {name: Int64(clamped_long(count)) for name, count in tags.items()}


def _timeout(value: Any, _: str) -> int:
    millis = clamped_long(value) if type(value) in NUMBER_TYPES else 0
    if millis > INT32_MAX:
        raise failed_to_parse("wtimeout must be a 32-bit integer")
    return millis


@fields.sees_null
def _untyped_level(value: Any, path: str) -> Any:
    if fields.extracted("string")(value, path) not in ALL_LEVELS:
        raise failed_to_parse(
            "readConcern.level must be either 'local', 'majority', 'linearizable', 'available', "
            "or 'snapshot'"
        )
    return value


_LEVEL = fields.one_of(*ALL_LEVELS)
_READ_CONCERN = Fields(
    {
        "level": Dated(_LEVEL, since="8.0", otherwise=_untyped_level),
        "afterClusterTime": _TIME,
        "atClusterTime": _TIME,
        "afterOpTime": OBJECT,
        "provenance": _PROVENANCE,
    }
)
_WRITE_CONCERN = Fields(
    {
        "w": _nodes,
        "j": fields.flag,
        "fsync": fields.flag,
        "wtimeout": _timeout,
        **dict.fromkeys(("getLastError", "wOpTime", "wElectionId"), anything),
        "provenance": _PROVENANCE,
    }
)


def check_read_concern(operation: Operation) -> Document:
    known = _READ_CONCERN.in_version(operation.profile.version)
    concern = known(operation.arguments["readConcern"], "readConcern")
    level = concern.get("level", "local")
    _check_times(concern, level)
    command = operation.command
    if "startTransaction" in operation.arguments:
        if level not in _TRANSACTION_LEVELS:
            raise invalid_options(
                "The readConcern level must be either 'local' (default), 'majority' or "
                "'snapshot' in order to run in a transaction"
            )
    elif "autocommit" in operation.arguments:
        if concern:
            raise invalid_options(
                "Only the first command in a transaction may specify a readConcern"
            )
    elif level != "local" and level not in command.read_concerns:
        what = "read concern snapshot" if "majority" in command.read_concerns else "read concern"
        raise unsupported_concern(command.name, concern, f"{what} not supported")
    elif "afterClusterTime" in concern and not command.read_concerns:
        raise invalid_options("afterClusterTime is not allowed for this command")
    now = _gossiped_time(operation, concern)
    for name in ("afterClusterTime", "atClusterTime"):
        if name in concern and cluster_time(concern[name]) > now:
            raise invalid_options(
                f"readConcern {name} value must not be greater than the current clusterTime. "
                f"Requested clusterTime: {render({'ts': concern[name]})}; "
                f"current clusterTime: {render({'ts': timestamp(now)})}"
            )
    return concern


def _gossiped_time(operation: Operation, concern: Document) -> int:
    """The cluster time, moved up to the client's, which may be from before a restart."""
    log, gossip = operation.node.log, operation.arguments.get("$clusterTime")
    if type(gossip) is dict and type(known := gossip.get("clusterTime")) is Timestamp:
        time = cluster_time(known)
        if time <= log.undone_time:  # perhaps from a test that moved the clock, and is rolled back
            time = min(time, cluster_time(concern.get("afterClusterTime", timestamp(0))))
        log.time = max(log.time, min(time, log.time + _FURTHEST_GOSSIP))
    return log.time


def check_level_of_transaction(name: str, first_arguments: Document) -> None:
    concern = first_arguments.get("readConcern", {})
    if name in _LOCAL_IN_TRANSACTIONS and concern.get("level", "local") != "local":
        raise unsupported_concern(
            name, concern, "read concern not supported", "this transaction's "
        )


def _check_times(concern: Document, level: str) -> None:
    if "afterClusterTime" in concern and "atClusterTime" in concern:
        raise invalid_options(
            "Specifying a timestamp for readConcern snapshot in a causally consistent session is "
            "not allowed. See https://docs.mongodb.com/manual/core/read-isolation-consistency-"
            "recency/#causal-consistency"
        )
    if "afterClusterTime" in concern and level not in _TRANSACTION_LEVELS:
        raise invalid_options(
            "afterClusterTime field can be set only if level is equal to majority, local, or "
            "snapshot"
        )
    if "atClusterTime" in concern and level != "snapshot":
        raise invalid_options("atClusterTime field can be set only if level is equal to snapshot")
    for name, null in _NULL_BELOW.items():
        if name in concern and cluster_time(concern[name]) < null:
            raise invalid_options(f"{name} cannot be a null timestamp")


def check_write_concern(operation: Operation) -> None:
    """Validate `writeConcern`. One that cannot be met gives only a `writeConcernError`."""
    command = operation.command
    if not command.write_concern:
        raise invalid_options("Command does not support writeConcern")
    is_ending = command.name.endswith("Transaction")
    in_transaction = "autocommit" in operation.arguments
    if in_transaction and not is_ending:
        raise invalid_options("writeConcern is not allowed within a multi-statement transaction")
    given = operation.arguments["writeConcern"]
    if given in USUAL_CONCERNS and given["w"] is not True:
        return
    concern = parse_write_concern(given)
    if concern.get("j") and concern.get("fsync"):
        raise failed_to_parse("fsync and j options cannot be used together")
    nodes = concern.get("w", 1)
    if nodes == 0:
        operation.response.unacknowledged = not concern.get("j") and not concern.get("fsync")
    elif (
        nodes not in (1, "majority") and is_ending == in_transaction and not operation.node.members
    ):
        error = concern_error(unmet(nodes), concern, profile=operation.profile)
        operation.response.write_concern_error = error
    elif concern.get("w", "majority") == "majority" and concern.get("wtimeout", 0) < _LEAST_MILLIS:
        operation.response.write_concern_error = _timeout_overflow(concern)


def _timeout_overflow(concern: Document) -> Document:
    """mongod cannot turn such a `wtimeout` into microseconds, and shows its low 32 bits."""
    message = "Overflow casting from a lower-precision duration to a higher-precision duration"
    wrapped = (concern["wtimeout"] - INT32_MIN) % 2**32 + INT32_MIN
    return concern_error(
        MongoError(codes.DurationOverflow, message),
        {"w": "majority", **concern, "wtimeout": wrapped},
        "clientSupplied" if "w" in concern else "implicitDefault",
    )


def parse_write_concern(given: object) -> Document:
    return _WRITE_CONCERN(_DOCUMENT(given, "writeConcern"), "WriteConcernOptions")


def unmet(nodes: int | str | Document) -> MongoError:
    """The error for a `w` that names more members, or other tags, than there are."""
    if isinstance(nodes, dict):
        return MongoError(codes.NoSuchKey, f"No replica set tag key {next(iter(nodes))} in config")
    if isinstance(nodes, str):
        message = f"No write concern mode named '{nodes}' found in replica set configuration"
        return MongoError(codes.UnknownReplWriteConcern, message)
    return MongoError(codes.UnsatisfiableWriteConcern, "Not enough data-bearing nodes")


def concern_error(
    error: MongoError,
    concern: Document,
    provenance: str = "clientSupplied",
    profile: Profile = DEFAULT,
) -> Document:
    shown = {
        "w": concern["w"],
        **({"j": concern["j"]} if "j" in concern else {}),
        "wtimeout": concern.get("wtimeout", 0),
        **({"fsync": True} if concern.get("fsync") else {}),
        "provenance": provenance,
    }
    fields = {"code": error.code, "codeName": code_name(error.code), "errmsg": error.message}
    return {
        **fields,
        "errInfo": {**error.details, "writeConcern": profile.laid_out("writeConcern", shown)},
    }
