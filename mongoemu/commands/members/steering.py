"""Handlers for the commands that act on one member. They replace the single server's handlers."""

from collections.abc import Awaitable, Callable

from bson import Int64

from mongoemu.commands.admin import maintenance
from mongoemu.commands.admin.replica_set import elections
from mongoemu.commands.controls.faults.fail_points import STOP_REPLICATION, parse_fail_point
from mongoemu.node.command import Reply
from mongoemu.node.members.member import PRIMARY, Member
from mongoemu.node.members.replica_set import ReplicaSet
from mongoemu.node.operation import CloseConnection, Operation
from mongoemu_storage.values.errors import unsupported
from mongoemu_storage.values.types import Document, is_true


async def _step_down(operation: Operation, replica_set: ReplicaSet, member: Member) -> Document:
    seconds, catch_up, force = elections.step_down_arguments(operation)
    monotonic, end = operation.node.clock.monotonic, operation.node.log.end
    until = monotonic() + catch_up
    while True:
        if member.state != PRIMARY:
            raise elections.not_primary()
        others = [each for each in replica_set.members if each is not member]
        if successor := replica_set.best_of([each for each in others if each.position >= end]):
            break
        if not await operation.wait(replica_set.moved, until - monotonic()):
            if force:
                break
            raise elections.no_successor(operation.node)
        end = operation.node.log.end
    replica_set.freeze(member, seconds)
    if successor is None:
        replica_set.step_down()
        replica_set.settle(operation.client)
    else:
        replica_set.elect(successor, operation.client)
    return {}


async def _step_up(operation: Operation, replica_set: ReplicaSet, member: Member) -> Document:
    if member.state != PRIMARY:
        if replica_set.best_of([member]) is None:
            raise elections.lost_election()
        replica_set.elect(member)
    return {}


async def _freeze(operation: Operation, replica_set: ReplicaSet, member: Member) -> Document:
    seconds, reply = elections.freeze_arguments(operation, member.state == PRIMARY)
    replica_set.freeze(member, seconds)
    replica_set.settle(operation.client)
    return reply


async def _fail_point(operation: Operation, replica_set: ReplicaSet, member: Member) -> Reply:
    if operation.body["configureFailPoint"] not in STOP_REPLICATION:
        return await operation.command.handler(operation)
    name, mode, _ = parse_fail_point(operation, STOP_REPLICATION)
    if mode.times or mode.skip or mode.probability < 1:
        raise unsupported(f"the fail point {name} in any mode but alwaysOn and off")
    was_on = name in member.condition.pauses
    member.set_pause(name, mode.times is None)
    replica_set.settle()
    return {"count": Int64(was_on)}


async def _fsync(operation: Operation, replica_set: ReplicaSet, member: Member) -> Reply:
    """`fsync` on a member. Locking a secondary pauses its replication; the primary goes on."""
    if member.state == PRIMARY or not is_true(operation.arguments.get("lock", False)):
        return await operation.command.handler(operation)
    return maintenance.locked_reply(_add_fsync_locks(replica_set, member, 1))


async def _fsync_unlock(operation: Operation, replica_set: ReplicaSet, member: Member) -> Reply:
    if not member.condition.fsync_locks:
        return await operation.command.handler(operation)
    return maintenance.unlocked_reply(_add_fsync_locks(replica_set, member, -1))


def _add_fsync_locks(replica_set: ReplicaSet, member: Member, more: int) -> int:
    count = member.condition.fsync_locks + more
    member.condition = member.condition._replace(fsync_locks=count)
    member.set_pause("fsync", count > 0)
    replica_set.settle()
    return count


async def _shut_down(operation: Operation, replica_set: ReplicaSet, member: Member) -> Reply:
    """`shutdown` on a member. The process exits when its last member stops."""
    maintenance.check_shutdown(operation)
    own = [each for each in replica_set.members if each.is_running and not each.is_relayed]
    if member.is_relayed:
        from mongoemu.commands.members.links import Link

        assert isinstance(member.ports, Link)
        member.ports.shut_down()
    elif own == [member]:
        operation.node.shutdown.set()
    else:
        member.condition = member.condition._replace(is_stopped=True)
        replica_set.settle()
    raise CloseConnection


HANDLERS: dict[str, Callable[[Operation, ReplicaSet, Member], Awaitable[Reply]]] = {
    "replSetStepDown": _step_down,
    "replSetStepUp": _step_up,
    "replSetFreeze": _freeze,
    "configureFailPoint": _fail_point,
    "fsync": _fsync,
    "fsyncUnlock": _fsync_unlock,
    "shutdown": _shut_down,
}
