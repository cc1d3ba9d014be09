"""What the `replSet` commands check: that the server is a replica set, and a configuration."""

from itertools import combinations

from bson import Int64

from mongoemu.node.arguments import double
from mongoemu.node.operation import Operation
from mongoemu.node.settings import MOST_MEMBERS
from mongoemu.node.topology import ROUTER, STANDALONE, Topology, with_defaults
from mongoemu.query.fields import OBJECT, STRING, Fields, array_of, bounded, flag, whole
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, unsupported
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import INT32_MAX, Document, type_name

_MEMBER = Fields(
    {
        **dict.fromkeys(("_id", "votes"), whole),
        **dict.fromkeys(("arbiterOnly", "buildIndexes", "hidden"), flag),
        "host": STRING,
        "priority": double,
        "tags": OBJECT,
        "secondaryDelaySecs": lambda value, path: Int64(whole(value, path)),
    },
    required=["_id", "host"],
)
_SETTINGS = Fields(
    {"electionTimeoutMillis": whole, "getLastErrorModes": OBJECT}, allow_unknown=True
)
_CONFIG = Fields(
    {
        "_id": STRING,
        "version": bounded(1, INT32_MAX),
        **dict.fromkeys(("term", "protocolVersion"), whole),
        "members": array_of(_MEMBER),
        **dict.fromkeys(("configsvr", "writeConcernMajorityJournalDefault"), flag),
        "settings": _SETTINGS,
    },
    required=["_id", "members"],
)
_LIMITS = {"votes": 1, "priority": 1000, "secondaryDelaySecs": 31622400}


def _invalid(message: str) -> MongoError:
    return MongoError(codes.InvalidReplicaSetConfig, message)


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


def checked_config(given: Document, code: int) -> Document:
    """Validate a replica set configuration. `code` is the error for an invalid list of members."""
    try:
        config = _CONFIG(given, "ReplSetConfig")
    except MongoError as error:
        raise _invalid(error.message) from None
    if config.pop("configsvr", False):
        raise unsupported("a replica set of config servers")
    members = config["members"]
    if not members:
        raise MongoError(
            code,
            "Replica set configuration contains 0 members, but must have at least 1 and no more "
            "than  50",
        )
    if len(members) > MOST_MEMBERS:
        raise unsupported(f"a replica set of more than {MOST_MEMBERS} members")
    for member, as_given in zip(members, given["members"]):
        _check_member(with_defaults(member), as_given)
        if not member["host"].rpartition(":")[2].isdecimal():
            member["host"] += ":27017"
    _check_modes(config.get("settings", {}).get("getLastErrorModes", {}), members)
    _check_distinct(members, code)
    if not any(with_defaults(member)["priority"] for member in members):
        raise MongoError(
            code,
            "Replica set configuration must contain at least one non-arbiter member with "
            "priority > 0",
        )
    return {"version": 1, **config}


def _check_member(member: Document, as_given: Document) -> None:
    for name, value in member["tags"].items():
        if type(value) is not str:
            raise _invalid(f"tags.{name} field has non-string value of type {type_name(value)}")
    if member["arbiterOnly"] and member["tags"]:
        raise _invalid("Cannot set tags on arbiters.")
    if problem := _problem_of(member):
        raise _invalid(problem).within(f"member: {render(as_given)}")
    if not member["buildIndexes"]:
        raise unsupported("a member with buildIndexes: false")


def _problem_of(member: Document) -> str | None:
    for name, most in _LIMITS.items():
        if not 0 <= member[name] <= most:
            limit = f"<= {most}" if member[name] > most else ">= 0"
            return f"BSON field '{name}' value must be {limit}, actual value '{member[name]:g}'"
    if member["arbiterOnly"] and not member["votes"]:
        return "Arbiter must vote (cannot have 0 votes)"
    passive = {
        "non-voting (votes:0)": not member["votes"],
        "secondaryDelaySecs is used": member["secondaryDelaySecs"],
        "hidden=true": member["hidden"],
        "buildIndexes=false": not member["buildIndexes"],
    }
    reason = next((reason for reason, holds in passive.items() if holds), None)
    return f"priority must be 0 when {reason}" if reason and member["priority"] else None


def _check_modes(modes: Document, members: list[Document]) -> None:
    for mode, tags in modes.items():
        for name, count in OBJECT(tags, f"getLastErrorModes.{mode}").items():
            tags[name] = bounded(1)(count, f"getLastErrorModes.{mode}.{name}")
            if not any(name in member.get("tags", ()) for member in members):
                raise _invalid(f"No replica set tag key {name} in config")


def _check_distinct(members: list[Document], code: int) -> None:
    for (first, one), (second, other) in combinations(enumerate(members), 2):
        for name, shown in (("_id", f"MemberId({one['_id']})"), ("host", one["host"])):
            if one[name] == other[name]:
                raise MongoError(
                    code,
                    f"Found two member configurations with same {name} field, "
                    f"members.{first}.{name} == members.{second}.{name} == {shown}",
                )
