"""Stepping down. The one member is a secondary for a while, and is then elected again."""

from typing import Any

from mongoemu.commands.admin.replica_set.configuration import replica_set
from mongoemu.commands.table import command
from mongoemu.node.command import Reply
from mongoemu.node.monitoring.instruments import Instrument
from mongoemu.node.operation import Handler, Operation
from mongoemu.node.state import Node
from mongoemu.query.fields import whole
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import (
    NUMBER_TYPES,
    Document,
    clamped_long,
    date_from_millis,
    is_true,
)

_DEFAULT_STEP_DOWN_SECONDS = 60
_DEFAULT_CATCH_UP_SECONDS = 10
_READS = frozenset(
    {
        *("find", "aggregate", "count", "distinct", "mapReduce", "explain"),
        *("listCollections", "listIndexes", "listDatabases", "collStats", "dbStats"),
    }
)


class _Secondary(Instrument):
    """Refuses the reads that need a primary. A reset, by removing it, ends the step-down."""

    async def __call__(self, operation: Operation, proceed: Handler) -> Reply:
        if self.node.topology.writable:
            self.remove()
        elif operation.command.name in _READS and operation.wants_primary:
            raise MongoError(codes.NotPrimaryNoSecondaryOk, "not primary and secondaryOk=false")
        return await proceed(operation)

    def remove(self) -> None:
        self.node.topology.elect()
        super().remove()


def step_down(node: Node, seconds: float) -> None:
    """Interrupt writes and transactions, and stand for election again after `seconds`."""
    if node.members is not None:
        node.members.step_down_all(seconds)
        return
    for operation in node.operations.values():
        if operation.locked and operation.command.writes:
            operation.kill(codes.InterruptedDueToReplStateChange)
    for session in list(node.sessions.transactions.values()):
        session.interrupt(codes.InterruptedDueToReplStateChange)
    node.topology.writable = False
    node.topology.announce_change()
    _Secondary(node).install()
    _freeze(node, seconds)


def _freeze(node: Node, seconds: float) -> None:
    node.topology.frozen_until = node.clock.seconds() + seconds
    if seconds <= 0:
        node.topology.elect()


def _seconds(value: Any) -> int:
    return clamped_long(value) if type(value) in NUMBER_TYPES else 0


def step_down_arguments(operation: Operation) -> tuple[int, int, bool]:
    """`replSetStepDown`'s seconds, `secondaryCatchUpPeriodSecs` and `force`."""
    body = operation.body
    replica_set(operation)
    force = is_true(body.get("force"))
    seconds = _seconds(body["replSetStepDown"]) or _DEFAULT_STEP_DOWN_SECONDS
    catch_up = body.get("secondaryCatchUpPeriodSecs", 0 if force else _DEFAULT_CATCH_UP_SECONDS)
    catch_up = whole(catch_up, "secondaryCatchUpPeriodSecs")
    if seconds < 0:
        raise bad_value("stepdown period must be a positive integer")
    if catch_up < 0:
        raise bad_value("secondaryCatchUpPeriodSecs period must be a positive or absent")
    if seconds < catch_up:
        raise bad_value("stepdown period must be longer than secondaryCatchUpPeriodSecs")
    return seconds, catch_up, force


def freeze_arguments(operation: Operation, is_primary: bool) -> tuple[int, Document]:
    """`replSetFreeze`'s seconds, and its reply."""
    seconds = _seconds(operation.body["replSetFreeze"])
    replica_set(operation)
    if is_primary:
        message = "Cannot freeze node when primary or running for election, state: Primary"
        raise MongoError(codes.NotSecondary, message)
    if seconds == 1:
        return seconds, {"warning": "you really want to freeze for only 1 second?"}
    return seconds, {} if seconds else {"info": "unfreezing"}


def not_primary() -> MongoError:
    return MongoError(codes.NotWritablePrimary, "not primary so can't step down")


def no_successor(node: Node) -> MongoError:
    now = date_from_millis(node.clock.millis()).isoformat(timespec="milliseconds")
    return MongoError(
        codes.ExceededTimeLimit,
        f"No electable secondaries caught up as of {now}+00:00. Please use the "
        "replSetStepDown command with the argument {force: true} to force node to step down.",
    )


def lost_election() -> MongoError:
    return MongoError(codes.CommandFailed, "Election failed.")


@command("replSetStepDown", admin_only=True)
async def repl_set_step_down(operation: Operation) -> Document:
    seconds, _, force = step_down_arguments(operation)
    if not operation.node.topology.writable:
        raise not_primary()
    if not force:  # mongod first waits for a secondary, which cannot come
        raise no_successor(operation.node)
    step_down(operation.node, seconds)
    return {}


@command("replSetFreeze", admin_only=True)
async def repl_set_freeze(operation: Operation) -> Document:
    seconds, reply = freeze_arguments(operation, operation.node.topology.writable)
    _freeze(operation.node, seconds)
    return reply


@command("replSetStepUp", admin_only=True)
async def repl_set_step_up(operation: Operation) -> Document:
    node = operation.node
    replica_set(operation)
    if not node.topology.writable and node.clock.seconds() < node.topology.frozen_until:
        raise lost_election()
    node.topology.elect()
    return {}
