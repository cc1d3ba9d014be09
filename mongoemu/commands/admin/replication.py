"""The `replSet` commands of a set with one member, and what clients ask of a router."""

from typing import Any

from bson import Int64

from mongoemu.commands.table import command
from mongoemu.commands.unavailable import missing_command
from mongoemu.execution.kinds.server_documents import keep_set_configuration
from mongoemu.node.operation import Operation
from mongoemu.node.topology import MEMBER_DEFAULTS, ROUTER, SETTINGS_DEFAULTS, STANDALONE, Topology
from mongoemu.query.fields import NUMBER, OBJECT, STRING, Fields, array_of, bounded, flag, whole
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, unsupported
from mongoemu_storage.values.types import INT32_MAX, Document, date_from_millis, timestamp

_PRIMARY, _SECONDARY = (1, "PRIMARY"), (2, "SECONDARY")
_MEMBER = Fields(
    {
        **dict.fromkeys(("_id", "votes"), whole),
        **dict.fromkeys(("arbiterOnly", "buildIndexes", "hidden"), flag),
        "host": STRING,
        "priority": lambda value, path: float(str(NUMBER(value, path))),
        "tags": OBJECT,
        "secondaryDelaySecs": lambda value, path: Int64(whole(value, path)),
    },
    required=["_id", "host"],
)
_CONFIG = Fields(
    {
        "_id": STRING,
        "version": bounded(1, INT32_MAX),
        **dict.fromkeys(("term", "protocolVersion"), whole),
        "members": array_of(_MEMBER),
        "writeConcernMajorityJournalDefault": flag,
        "settings": OBJECT,
    },
    required=["_id", "members"],
)


def replica_set(operation: Operation) -> Topology:
    """The topology, for a command that only a replica set has."""
    topology = operation.node.topology
    if topology.kind == STANDALONE:
        raise MongoError(codes.NoReplicationEnabled, "not running with --replSet")
    if topology.kind == ROUTER:
        raise MongoError(
            codes.NoReplicationEnabled,
            f"{operation.command.name} needs a replica set, and mongoemu is answering as a router, "
            "which has transactions and change streams without one. Start it with --replSet NAME "
            "to make it a replica set.",
            info="mongos",
        )
    return topology


def _described_set(operation: Operation) -> Topology:
    """A router describes the set that it stands in for.

    Health checks send `replSetInitiate`, and with it the host, only after this has failed.
    """
    topology = operation.node.topology
    if topology.awaits_address:
        raise MongoError(codes.NotYetInitialized, "no replset config has been received")
    return topology if topology.kind == ROUTER else replica_set(operation)


def _configure(operation: Operation, config: Document) -> None:
    operation.node.topology.configure(config)
    keep_set_configuration(operation.node)


@command("replSetGetStatus", admin_only=True)
async def get_status(operation: Operation) -> Document:
    node, topology = operation.node, _described_set(operation)
    state, state_name = _PRIMARY if topology.writable else _SECONDARY
    optime, date = topology.last_write(node.log.time)
    no_source = {"syncSourceHost": "", "syncSourceId": -1}
    election = {
        "electionTime": timestamp(node.log.first_time),
        "electionDate": topology.last_write(node.log.first_time)[1],
    }
    member = {
        "_id": topology.member["_id"],
        "name": topology.host,
        "health": 1.0,
        "state": state,
        "stateStr": state_name,
        "uptime": int(node.clock.monotonic() - node.started),
        "optime": optime,
        "optimeDate": date,
        "optimeWritten": optime,
        "optimeWrittenDate": date,
        **{f"last{step}WallTime": date for step in ("Applied", "Durable", "Written")},
        **no_source,
        "infoMessage": "",
        **(election if topology.writable else {}),
        "configVersion": topology.config["version"],
        "configTerm": topology.term,
        "self": True,
        "lastHeartbeatMessage": "",
    }
    counts = ("majorityVote", "writeMajority", "votingMembers", "writableVotingMembers")
    return {
        "set": topology.set_name,
        "date": date_from_millis(node.clock.millis()),
        "myState": state,
        "term": Int64(topology.term),
        **no_source,
        "heartbeatIntervalMillis": Int64(SETTINGS_DEFAULTS["heartbeatIntervalMillis"]),
        **{f"{name}Count": 1 for name in counts},
        "optimes": _optimes(optime, date),
        "lastStableRecoveryTimestamp": optime["ts"],
        "members": [member],
    }


def _optimes(optime: Document, date: Any) -> Document:
    steps = ("applied", "durable", "written")
    return {
        "lastCommittedOpTime": optime,
        "lastCommittedWallTime": date,
        "readConcernMajorityOpTime": optime,
        **{f"{step}OpTime": optime for step in steps},
        **{f"last{step.title()}WallTime": date for step in steps},
    }


@command("replSetGetConfig", admin_only=True)
async def get_config(operation: Operation) -> Document:
    config = _described_set(operation).full_config
    committed = {"commitmentStatus": True} if operation.arguments.get("commitmentStatus") else {}
    return {"config": config, **committed}


@command("replSetInitiate", admin_only=True)
async def initiate(operation: Operation) -> Document:
    """The set works without it. The first one succeeds all the same, for existing scripts."""
    topology, given = replica_set(operation), operation.arguments["replSetInitiate"]
    if topology.initiated:
        raise MongoError(codes.AlreadyInitialized, "already initialized")
    if type(given) is not dict or not given:
        _configure(operation, topology.default_config())
        note = "no configuration specified. Using a default configuration for the set"
        return {"info2": note, "me": topology.host}
    config = _checked(given, codes.InvalidReplicaSetConfig)
    if config["_id"] != topology.set_name:
        raise MongoError(
            codes.InvalidReplicaSetConfig,
            "Rejecting initiate with a set name that differs from command line set name, "
            f"initiate set name: {config['_id']}, command line set name: {topology.set_name}",
        )
    _configure(operation, config)
    return {}


@command("replSetReconfig", admin_only=True)
async def reconfigure(operation: Operation) -> Document:
    topology, given = replica_set(operation), operation.arguments["replSetReconfig"]
    if type(given) is not dict:
        raise MongoError(codes.BadValue, "no configuration specified")
    config = _checked(given, codes.NewReplicaSetConfigurationIncompatible)
    if config["_id"] != topology.set_name:
        raise MongoError(
            codes.InvalidReplicaSetConfig,
            "Rejecting reconfig where new config set name differs from command line set name, "
            f"new config set name: {config['_id']}, old config set name: {topology.set_name}",
        )
    new, old = config["version"], topology.config["version"]
    if operation.arguments.get("force"):
        config["version"] = max(new, old + 1)
    elif new <= old:
        raise MongoError(
            codes.NewReplicaSetConfigurationIncompatible,
            "New replica set configuration version and term must be greater than old, but "
            f"{{version: {new}, term: {topology.term}}} is not greater than "
            f"{{version: {old}, term: {topology.term}}} for replica set {topology.set_name}",
        )
    _configure(operation, config)
    return {}


def _checked(given: Document, code: int) -> Document:
    try:
        config = _CONFIG(given, "ReplSetConfig")
    except MongoError as error:
        raise MongoError(codes.InvalidReplicaSetConfig, error.message) from None
    if not config["members"]:
        raise MongoError(
            code,
            "Replica set configuration contains 0 members, but must have at least 1 and no more "
            "than  50",
        )
    member, *others = config["members"]
    if others:
        raise unsupported("a replica set of more than one member")
    if not _is_electable(MEMBER_DEFAULTS | member):
        raise MongoError(
            code,
            "Replica set configuration must contain at least one non-arbiter member with "
            "priority > 0",
        )
    if config.get("settings", {}).get("getLastErrorModes"):
        raise unsupported("custom write concerns (getLastErrorModes)")
    if not member["host"].rpartition(":")[2].isdigit():
        member["host"] += ":27017"
    return {"version": 1, **config}


def _is_electable(member: Document) -> bool:
    passive = member["arbiterOnly"] or member["hidden"] or member["secondaryDelaySecs"]
    return bool(member["priority"] > 0 and member["votes"] and not passive)


def _require_router(operation: Operation) -> None:
    if operation.node.topology.kind != ROUTER:
        raise missing_command(next(iter(operation.body)))


@command("isdbgrid")
async def is_router(operation: Operation) -> Document:
    _require_router(operation)
    return {"isdbgrid": 1, "hostname": operation.node.topology.host.rpartition(":")[0]}


@command("listShards", aliases=("listshards",), admin_only=True)
async def list_shards(operation: Operation) -> Document:
    """There are no shards: as a router, the server holds the data itself."""
    _require_router(operation)
    return {"shards": []}
