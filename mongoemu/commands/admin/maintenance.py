"""`fsync` and its lock, `compact`, `replSetResizeOplog` and `shutdown`."""

import ipaddress

from bson import Int64

from mongoemu.commands.table import command
from mongoemu.execution.kinds.server_documents import resize_oplog
from mongoemu.node.locks.fsync import WriteLock
from mongoemu.node.operation import CloseConnection, Operation
from mongoemu.node.state import Node
from mongoemu.node.topology import REPLICA_SET, STANDALONE
from mongoemu.query.fields import BOOL, NON_NEGATIVE, Dated, anything, bounded, flag, of_type
from mongoemu.versions import Span
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, unsupported
from mongoemu_storage.values.types import Document, is_true

_DRAIN_INTERVAL_SECONDS = 0.002


@command("fsync", admin_only=True)
async def fsync(operation: Operation) -> Document:
    """There is nothing to flush: with a disk, every reply waits for its sync."""
    node = operation.node
    if not is_true(operation.arguments.get("lock", False)):
        return {"numFiles": 1}
    lock = node.write_lock = node.write_lock or WriteLock()
    lock.count += 1
    try:
        while not lock.released.is_set() and _is_writing(node):
            await operation.wait(lock.released, _DRAIN_INTERVAL_SECONDS)
    except MongoError:
        _unlock(operation, lock)
        raise
    return locked_reply(lock.count)


def _is_writing(node: Node) -> bool:
    running = any(each.locked and each.writes_data for each in node.operations.values())
    return running or any(each.writes for each in node.sessions.transactions)


def locked_reply(count: int) -> Document:
    return {
        "info": "now locked against writes, use db.fsyncUnlock() to unlock",
        "lockCount": Int64(count),
        "seeAlso": "http://dochub.mongodb.org/core/fsynccommand",
    }


@command("fsyncUnlock", admin_only=True)
async def fsync_unlock(operation: Operation) -> Document:
    lock = operation.node.write_lock
    if lock is None:
        raise MongoError(codes.IllegalOperation, "fsyncUnlock called when not locked")
    _unlock(operation, lock)
    return unlocked_reply(lock.count)


def unlocked_reply(count: int) -> Document:
    return {"info": "fsyncUnlock completed", "lockCount": Int64(count)}


def _unlock(operation: Operation, lock: WriteLock) -> None:
    lock.count -= 1
    if not lock.count:
        operation.node.write_lock = None
        lock.released.set()


@command(
    "compact",
    {
        "force": Dated(BOOL, since="8.0", otherwise=anything),
        "dryRun": Dated(BOOL, since="8.0"),
        "freeSpaceTargetMB": Dated(bounded(1), since="8.0"),
    },
    any_fields=Span(until="8.0"),
    on_collection=True,
)
async def compact(operation: Operation) -> Document:
    """A deleted document's memory is freed at once, so there is never any to win back."""
    topology, arguments = operation.node.topology, operation.arguments
    if topology.kind == REPLICA_SET and topology.writable and not is_true(arguments.get("force")):
        raise MongoError(
            codes.IllegalOperation,
            "will not run compact on an active replica set primary as this will slow down other "
            "running operations. use force:true to force",
        )
    if operation.view(operation.namespace) is not None:
        raise MongoError(codes.CommandNotSupportedOnView, "can't compact a view")
    if operation.table(operation.namespace) is None:
        raise MongoError(codes.NamespaceNotFound, "collection does not exist")
    reply = {"estimatedBytesFreed" if arguments.get("dryRun") else "bytesFreed": 0}
    return operation.profile.laid_out("compact", reply)


@command("shutdown", {"force": flag, "timeoutSecs": NON_NEGATIVE}, admin_only=True)
async def shutdown(operation: Operation) -> Document:
    check_shutdown(operation)
    operation.node.shutdown.set()
    raise CloseConnection


def check_shutdown(operation: Operation) -> None:
    client = operation.client
    if not ipaddress.ip_address(client.host).is_loopback and not client.identity:
        message = "shutdown must run from localhost when running db without auth"
        raise MongoError(codes.Unauthorized, message)


@command(
    "replSetResizeOplog",
    {"size": bounded(990, 2**30), "minRetentionHours": of_type("double", "long", "decimal", "int")},
    admin_only=True,
)
async def resize_the_oplog(operation: Operation) -> Document:
    node, options = operation.node, operation.arguments
    if node.topology.kind == STANDALONE:
        raise MongoError(codes.NamespaceNotFound, "oplog does not exist")
    if (hours := float(str(options.get("minRetentionHours", 0)))) < 0:
        message = f"BSON field 'minRetentionHours' value must be >= 0, actual value '{hours:g}'"
        raise bad_value(message)
    if hours:
        raise unsupported("a minimum retention time for the oplog")
    if "size" in options:
        resize_oplog(node, options["size"] << 20)
    return {}
