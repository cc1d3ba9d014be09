"""A member's replies to `hello` and `replSetGetStatus`."""

from bson import Int64

from mongoemu.commands.admin.replica_set.status import member_status, set_status
from mongoemu.node.members.member import (
    ARBITER,
    DOWN,
    PRIMARY,
    RECOVERING,
    REMOVED,
    SECONDARY,
    Member,
)
from mongoemu.node.members.replica_set import ReplicaSet
from mongoemu.node.members.replication import time_of
from mongoemu.node.topology import WITHOUT_CONFIGURATION, Progress, last_write
from mongoemu_storage.transactions.moments import Moment
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document, date_from_millis, timestamp

_STATE_NUMBERS = {PRIMARY: 1, SECONDARY: 2, RECOVERING: 3, ARBITER: 7, DOWN: 8}


def _progress(replica_set: ReplicaSet, moment: Moment | None) -> Progress:
    node = replica_set.node
    time = int(min(time_of(moment), node.log.time))
    optime, date = node.topology.progress_at(time)
    return {**optime, "t": Int64(replica_set.term_at(time))}, date


def _list_of(member: Member) -> str:
    if not member.has_data:
        return "arbiters"
    return "hosts" if member.priority else "passives"


def role(replica_set: ReplicaSet, member: Member, primary_field: str) -> Document:
    topology, entry, primary = replica_set.node.topology, member.entry, replica_set.primary
    if member.state == REMOVED:
        return {primary_field: False, **WITHOUT_CONFIGURATION}
    lists: dict[str, list[str]] = {"hosts": [], "passives": [], "arbiters": []}
    for each in replica_set.configured:
        if not each.entry["hidden"] and not each.entry["secondaryDelaySecs"]:
            lists[_list_of(each)].append(each.host)
    optional = {
        "primary": primary and primary.host,
        "arbiterOnly": entry["arbiterOnly"],
        "passive": member.has_data and not member.priority,
        "hidden": entry["hidden"],
        "secondaryDelaySecs": int(entry["secondaryDelaySecs"]),
        "tags": entry["tags"],
    }
    committed = _progress(replica_set, replica_set.views.moment_of(member, True))
    return {
        **{name: hosts for name, hosts in lists.items() if hosts},
        "setName": topology.set_name,
        "setVersion": topology.config["version"],
        primary_field: member.state == PRIMARY,
        "secondary": member.state == SECONDARY,
        **{name: value for name, value in optional.items() if value},
        "me": member.host,
        **({"electionId": topology.election_id} if member.state == PRIMARY else {}),
        **last_write(_progress(replica_set, member.held), committed),
    }


def status(replica_set: ReplicaSet, asked: Member) -> Document:
    if asked.state == REMOVED:
        message = "Our replica set config is invalid or we are not a member of it"
        raise MongoError(codes.InvalidReplicaSetConfig, message)
    members = replica_set.configured
    rows = [_row(replica_set, member, member is asked) for member in members]
    voters = [member for member in members if member.votes]
    counts = (
        replica_set.vote_majority,
        replica_set.replication.write_majority,
        len(voters),
        sum(member.has_data for member in voters),
    )
    committed = _progress(replica_set, replica_set.views.moment_of(asked, True))
    return set_status(replica_set.node, rows, counts, _progress(replica_set, asked.held), committed)


def _row(replica_set: ReplicaSet, member: Member, is_self: bool) -> Document:
    node, primary, is_down = replica_set.node, replica_set.primary, member.state == DOWN
    progress: Progress | None = _progress(replica_set, member.held) if member.has_data else None
    if progress and is_down:
        progress = {"ts": timestamp(0), "t": Int64(-1)}, date_from_millis(0)
    state = _STATE_NUMBERS[member.state], "(not reachable/healthy)" if is_down else member.state
    elected = replica_set.elections[-1] if member is primary else None
    row = member_status(node, member.entry, state, progress, elected)
    if primary is not None and member.state == SECONDARY:
        row |= {"syncSourceHost": primary.host, "syncSourceId": primary.entry["_id"]}
    if is_self:
        return row
    del row["self"]
    now = date_from_millis(node.clock.millis())
    row |= {"lastHeartbeat": now, "lastHeartbeatRecv": now, "pingMs": Int64(0)}
    if progress is not None:
        row |= {"optimeDurable": progress[0], "optimeDurableDate": progress[1]}
    if is_down:
        refused = f"Error connecting to {member.host} :: caused by :: Connection refused"
        row |= {"health": 0.0, "uptime": 0, "lastHeartbeatMessage": refused}
    return row
