"""Takes a command through the checks that its table entry asks for, and makes the reply."""

from collections.abc import Awaitable
from functools import partial
from struct import Struct

from mongoemu.commands.checks import labels, transactions
from mongoemu.commands.checks.request import check_request
from mongoemu.commands.table import COMMANDS, find_command
from mongoemu.commands.unavailable import missing_command
from mongoemu.node.arguments import UNSIGNED
from mongoemu.node.command import Command, Pieces, Reply
from mongoemu.node.locks.namespaces import has_written
from mongoemu.node.operation import CloseConnection, Handler, Operation
from mongoemu.node.topology import STANDALONE
from mongoemu.node.unexpected import as_mongo_error
from mongoemu.query.fields import STRING
from mongoemu_storage.values import codec
from mongoemu_storage.values.error_categories import NOT_PRIMARY
from mongoemu_storage.values.errors import MongoError, code_name, too_large
from mongoemu_storage.values.types import Document, cluster_time, timestamp

_BYTES_DECODED_AT_ONCE = 32 * 1024  # their decoded form still fits the CPU cache
_FEWEST_DECODED_AT_ONCE = 16
_LARGEST_REPLY = 45 * 1024 * 1024  # a message has room for it, even if compression makes it grow
_PLACEHOLDER = b"the time"
_SOME_TIME = timestamp(int.from_bytes(_PLACEHOLDER, "little"))
_SIGNED_TIME = {"clusterTime": _SOME_TIME, "signature": UNSIGNED}
_TIMES = codec.encode({"$clusterTime": _SIGNED_TIME, "operationTime": _SOME_TIME})
# The end of every reply: the cluster time and the operation's, each after some fixed bytes.
_BEFORE_TIME, _BETWEEN_TIMES, _ = _TIMES[4:].split(_PLACEHOLDER)
_pack_gossip = Struct(f"<{len(_BEFORE_TIME)}sQ{len(_BETWEEN_TIMES)}sQx").pack


async def execute(operation: Operation) -> Pieces:
    """The encoded reply. Only `CloseConnection` and cancellation escape."""
    node = operation.node
    node.operations[operation.id] = operation
    try:
        checked, body = operation.template and operation.template.checked, operation.body
        command = operation.command = checked.command if checked else _identify(operation)
        operation.db = body["$db"]
        node.command_counts[command.name] += 1
        if node.guard is not None:
            node.guard.admit(operation)
        for name, raws in operation.sequences.items():
            if name in body:
                raise MongoError(
                    40433, f"Duplicate field between body and document sequence {name}"
                )
            if len(raws) != 1:
                body[name] = await _decode(operation, raws, kept=name == "documents")
            elif name == "documents":  # their sizes vary too much for templates
                body[name] = [codec.decode(raws[0])]
            else:
                body[name] = [node.templates.decode(raws[0])[0]]
        run: Handler = _run
        if node.interceptors:
            for interceptor in reversed(node.interceptors):
                run = partial(interceptor, proceed=run)
        reply = await run(operation)
        fields = reply if isinstance(reply, list) else [codec.encode_fields(reply)]
        if operation.response.write_concern_error is not None:
            fields = [*fields, codec.encode_fields(_beside_outcome(operation, None))]
        return _with_gossip(operation, fields, operation.response.ok)
    except CloseConnection:
        raise
    except Exception as error:
        failure = as_mongo_error(error, "a command")
        error.__traceback__ = error.__context__ = None  # their frames would make a cycle
        return error_reply(operation, failure)
    finally:
        del node.operations[operation.id]
        if not operation.has_cursor:
            operation.plan = None
        if operation.locked:
            seconds = node.clock.monotonic() - operation.started
            node.activity.record(
                operation.command.name, operation.locked[0], operation.arguments, seconds
            )
        if node.locks.requested:
            node.locks.release(operation)


def error_reply(operation: Operation, error: MongoError) -> Pieces:
    name = operation.command.name
    error = operation.profile.reword(error, name, operation.namespace)
    operation.response.next_body = None
    operation.node.activity.failures[name or "<UNKNOWN>"] += 1
    reply = (error.leading or {}) | _beside_outcome(operation, error.code)
    if error.code in NOT_PRIMARY:
        reply["topologyVersion"] = operation.endpoint.version
    return _with_gossip(operation, [codec.encode_fields(reply | _failure(error))])


def _failure(error: MongoError) -> Document:
    outcome = {"ok": 0.0, "errmsg": error.message, "code": error.code}
    return {**outcome, "codeName": code_name(error.code), **error.details}


def _beside_outcome(operation: Operation, code: int | None) -> Document:
    fields: Document = {}
    if operation.response.write_concern_error is not None:
        fields["writeConcernError"] = operation.response.write_concern_error
    if error_labels := labels.error_labels(operation, code):
        fields["errorLabels"] = error_labels
    return fields


def _with_gossip(operation: Operation, fields: Pieces, ok: bytes = b"") -> Pieces:
    """Frame the fields as a document, which ends with the cluster time and the operation's."""
    node = operation.node
    if node.topology.kind == STANDALONE:
        gossip = b"\0"  # a standalone reports no times, so the document just ends
    else:
        now, read_time = node.log.time, operation.response.read_time
        gossip = _pack_gossip(_BEFORE_TIME, now, _BETWEEN_TIMES, read_time or now)
    size = 4 + sum(map(len, fields)) + len(ok) + len(gossip)
    if size > _LARGEST_REPLY:
        return _with_gossip(
            operation, [codec.encode_fields(_failure(too_large(size, _LARGEST_REPLY)))]
        )
    return [size.to_bytes(4, "little"), *fields, ok, gossip]


def _identify(operation: Operation) -> Command:
    body = operation.body
    db = body.get("$db")
    if type(db) is not str:
        if db is None:
            raise MongoError(40571, "OP_MSG requests require a $db argument")
        STRING(db, "request.$db")
    name = next(iter(body))
    command = COMMANDS.get(name)
    if command is None or name in COMMANDS.spans:
        command = find_command(name, operation.node.profile.version)
    if command is None:
        raise missing_command(name, operation.profile)
    return command


async def _decode(operation: Operation, raws: list[bytes], kept: bool) -> list[Document]:
    step = _BYTES_DECODED_AT_ONCE * len(raws) // (sum(map(len, raws)) + 1) + _FEWEST_DECODED_AT_ONCE
    documents = codec.decode_many(raws[:step], kept)
    for start in range(step, len(raws), step):
        await operation.checkpoint()
        documents += codec.decode_many(raws[start : start + step], kept)
    return documents


def _run(operation: Operation) -> Awaitable[Reply]:
    """Check the command and join its session. Awaiting the result runs the handler."""
    try:
        read_concern = check_request(operation)
    except MongoError:
        transactions.abort_after_bad_request(operation)
        raise
    node, arguments = operation.node, operation.arguments
    if "lsid" in arguments:
        operation.session = node.sessions.use(arguments["lsid"]["id"], operation.client.identity)
    if "maxTimeMS" in arguments and operation.command.name != "getMore":  # there it is a wait
        operation.limit_time(arguments["maxTimeMS"])
    return (node.routing or run_checked)(operation, read_concern)


def run_checked(operation: Operation, read_concern: Document | None) -> Awaitable[Reply]:
    """Run a checked command: in its session's transaction or retry, at a snapshot, or plainly."""
    if "txnNumber" in operation.arguments:
        return transactions.run_in_session(operation, lock_and_handle)
    if read_concern and read_concern.get("level") == "snapshot":
        return run_at_snapshot(operation, read_concern)
    return lock_and_handle(operation)


async def run_at_snapshot(operation: Operation, read_concern: Document, delay: int = 0) -> Reply:
    """Run a command with read concern `snapshot`. A member's `delay` extends the history window."""
    node, time = operation.node, read_concern.get("atClusterTime")
    snapshot = operation.snapshot = node.snapshot_reads.open(
        None if time is None else cluster_time(time),
        node.parameters["minSnapshotHistoryWindowInSeconds"] + delay,
    )
    try:
        return await lock_and_handle(operation)
    finally:
        if not node.cursors.any_reads(snapshot):
            snapshot.close()


def lock_and_handle(operation: Operation) -> Awaitable[Reply]:
    node, command = operation.node, operation.command
    if node.write_lock is not None or (command.on_collection and node.locks.requested):
        return _wait_and_handle(operation)
    if command.on_collection:
        operation.locked = (operation.namespace,)
    return command.handler(operation)


async def _wait_and_handle(operation: Operation) -> Reply:
    """Wait for `fsyncUnlock` if the command writes, and then for its collection's lock."""
    node = operation.node
    while node.write_lock and operation.writes_data and not has_written(operation.transaction):
        await node.write_lock.wait(operation)
    if operation.command.on_collection:
        await node.locks.acquire(operation, operation.namespace)
    return await operation.command.handler(operation)
