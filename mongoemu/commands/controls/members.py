"""Steering the members of a replica set. A member is named by its place, from 0, or by its host."""

import math
from typing import TYPE_CHECKING, Any

from mongoemu.commands.table import command
from mongoemu.node.arguments import double
from mongoemu.node.client import Client
from mongoemu.node.operation import Operation
from mongoemu.node.state import Node
from mongoemu.query.fields import whole
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import Document

if TYPE_CHECKING:
    from mongoemu.node.members.member import Member
    from mongoemu.node.members.replica_set import ReplicaSet

Name = int | str


def _replica_set(node: Node) -> "ReplicaSet":
    if node.members is None:
        message = "this needs a replica set of several members; start the server with --members 3"
        raise MongoError(codes.IllegalOperation, message)
    node.members.settle()
    return node.members


def _find(node: Node, name: Name) -> "tuple[ReplicaSet, Member]":
    replica_set = _replica_set(node)
    for place, member in enumerate(replica_set.members):
        if name in (place, member.host):
            return replica_set, member
    hosts = ", ".join(f"{place} ({each.host})" for place, each in enumerate(replica_set.members))
    raise MongoError(codes.NodeNotFound, f"there is no member {name!r}, only {hosts}")


def _find_secondary(node: Node, name: Name) -> "tuple[ReplicaSet, Member]":
    replica_set, member = _find(node, name)
    if member is replica_set.primary:
        message = f"member {name!r} is the primary, and only a secondary can fall behind"
        raise MongoError(codes.NotSecondary, message)
    return replica_set, member


def describe(node: Node) -> list[tuple[str, int, str]]:
    """Each member's host, port and state."""
    if node.members is None:
        topology = node.topology
        return [(topology.host, topology.port, "PRIMARY" if topology.writable else "SECONDARY")]
    return [(each.host, each.port, each.state) for each in _replica_set(node).members]


def set_paused(node: Node, name: Name, is_paused: bool) -> None:
    from mongoemu.node.members.member import BY_CONTROL

    replica_set, member = (_find_secondary if is_paused else _find)(node, name)
    member.set_pause(BY_CONTROL, is_paused)
    replica_set.settle()


def set_lag(node: Node, name: Name, seconds: float) -> None:
    if not 0 <= seconds < math.inf:
        raise bad_value(f"a lag is 0 seconds or more, not {seconds}")
    replica_set, member = (_find_secondary if seconds else _find)(node, name)
    member.condition = member.condition._replace(lag=seconds)
    replica_set.settle()


def set_stopped(node: Node, name: Name, is_stopped: bool, asker: Client | None = None) -> None:
    replica_set, member = _find(node, name)
    member.condition = member.condition._replace(is_stopped=is_stopped)
    replica_set.settle(asker)


def fail_over(node: Node, to: Name | None, asker: Client | None = None) -> int:
    """Elect `to`, or else the best secondary. Returns the new primary's index."""
    replica_set = _replica_set(node)
    others = [member for member in replica_set.members if member is not replica_set.primary]
    wanted = others if to is None else [_find(node, to)[1]]
    winner = replica_set.best_of(wanted) or next(
        (member for member in wanted if not replica_set.why_not_electable(member)), None
    )
    if winner is None:
        why = replica_set.why_not_electable
        reasons = (f"{each.host} cannot be elected: {why(each)}" for each in wanted)
        raise MongoError(codes.CommandFailed, "; ".join(reasons))
    replica_set.elect(winner, asker)
    return replica_set.members.index(winner)


def _name(value: Any, path: str) -> Name:
    return value if type(value) is str else whole(value, path)


@command("emuPauseMember", {"emuPauseMember": _name}, admin_only=True)
@command("emuResumeMember", {"emuResumeMember": _name}, admin_only=True)
async def pause_or_resume(operation: Operation) -> Document:
    name = operation.command.name
    set_paused(operation.node, operation.arguments[name], name == "emuPauseMember")
    return {}


@command(
    "emuLagMember",
    {"emuLagMember": _name, "seconds": double},
    required=["seconds"],
    admin_only=True,
)
async def emu_lag_member(operation: Operation) -> Document:
    set_lag(operation.node, operation.arguments["emuLagMember"], operation.arguments["seconds"])
    return {}


@command("emuStopMember", {"emuStopMember": _name}, admin_only=True)
@command("emuStartMember", {"emuStartMember": _name}, admin_only=True)
async def stop_or_start(operation: Operation) -> Document:
    name = operation.command.name
    set_stopped(
        operation.node, operation.arguments[name], name == "emuStopMember", operation.client
    )
    return {}


@command("emuFailover", {"to": _name}, admin_only=True)
async def emu_failover(operation: Operation) -> Document:
    node = operation.node
    place = fail_over(node, operation.arguments.get("to"), operation.client)
    return {"primary": describe(node)[place][0]}
