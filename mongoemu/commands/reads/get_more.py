"""The `getMore` and `killCursors` commands."""

import math

from mongoemu.commands.checks.stable_api import check_same_api
from mongoemu.commands.table import command
from mongoemu.execution.names import collection_namespace
from mongoemu.node import arguments
from mongoemu.node.command import ALL_LEVELS, Reply
from mongoemu.node.cursors import Cursor, cursor_fields
from mongoemu.node.operation import Operation
from mongoemu.query.fields import LONG, NON_NEGATIVE, NUMBER, STRING, array_of
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value

_DEFAULT_WAIT_MILLIS = 1000


def _requested_cursor(operation: Operation) -> Cursor:
    options = operation.arguments
    number = int(options["getMore"])
    if not options["collection"]:
        raise MongoError(codes.InvalidNamespace, "Collection names cannot be empty")
    cursor = operation.node.cursors.by_id.get(number)
    if cursor is None:
        raise operation.node.cursors.not_found(number)
    first = cursor.operation
    if cursor.identity != operation.client.identity:
        message = f"cursor id {number} was not created by the authenticated user"
        raise MongoError(codes.Unauthorized, message)
    _check_same_session(operation, cursor)
    asked = Namespace(operation.db, options["collection"])
    if asked != cursor.namespace:
        raise MongoError(
            codes.Unauthorized,
            f"Requested getMore on namespace '{asked}', but cursor belongs to a different "
            f"namespace {cursor.namespace}",
        )
    if cursor.pinned_by is not None:
        raise MongoError(codes.CursorInUse, f"cursor id {number} is already in use")
    if "maxTimeMS" in options and not cursor.awaits_data:
        raise bad_value("cannot set maxTimeMS on getMore command for a non-awaitData cursor")
    check_same_api(options, first.arguments, "getMore", "the cursor-creating command")
    return cursor


def _check_same_session(operation: Operation, cursor: Cursor) -> None:
    own, theirs = cursor.session, operation.session
    start = f"Cannot run getMore on cursor {cursor.id}, which was"
    if own is not theirs:
        if own is None:
            raise MongoError(50736, f"{start} not created in a session, in session {theirs}")
        if theirs is None:
            raise MongoError(50737, f"{start} created in session {own}, without an lsid")
        raise MongoError(50738, f"{start} created in session {own}, in session {theirs}")
    created, asked = (
        cursor.operation.arguments.get("txnNumber"),
        operation.arguments.get("txnNumber"),
    )
    if cursor.operation.transaction is not operation.transaction:
        if cursor.operation.transaction is None:
            raise MongoError(
                50739, f"{start} not created in a transaction, in transaction {asked:d}"
            )
        where = "without a txnNumber" if asked is None else f"in transaction {asked:d}"
        code = 50740 if asked is None else 50741
        raise MongoError(code, f"{start} created in transaction {created:d}, {where}")


@command(
    "getMore",
    {
        "getMore": LONG,
        "collection": STRING,
        "batchSize": NON_NEGATIVE,
        "term": LONG,  # of a secondary that reads the oplog
        "maxTimeMS": arguments.dated_max_time(arguments.max_time_of(NUMBER)),
    },
    required=["collection"],
    read_concerns=ALL_LEVELS,  # drivers repeat `snapshot` here; the cursor's own applies
    in_transaction=True,
    stable=True,
)
async def get_more(operation: Operation) -> Reply:
    node, options = operation.node, operation.arguments
    cursor = _requested_cursor(operation)
    cursor.check_out(operation)
    wait = options.get("maxTimeMS", _DEFAULT_WAIT_MILLIS) / 1000
    try:
        await node.locks.acquire(operation, *cursor.locked)
        cursor.resume()
        batch = await cursor.next_batch(operation, options.get("batchSize") or math.inf, wait)
    except BaseException:
        node.cursors.remove(cursor)
        raise
    finally:
        cursor.check_in()
    if operation.trace is not None:
        operation.trace.add_batch(cursor, len(batch))
    cursor.seconds_left = operation.deadline - node.clock.monotonic()
    cursor.last_used = node.clock.seconds()
    if cursor.exhausted:
        node.cursors.remove(cursor)
    elif operation.response.exhaust_allowed:
        operation.response.next_body = operation.body
    return cursor_fields(cursor, b"nextBatch", batch)


@command(
    "killCursors",
    {"cursors": array_of(LONG)},
    required=["cursors"],
    in_transaction=True,
    stable=True,
)
async def kill_cursors(operation: Operation) -> Reply:
    collection_namespace(operation.db, operation.arguments["killCursors"])
    if "startTransaction" in operation.arguments:
        message = "Cannot run killCursors as the first operation in a multi-document transaction."
        raise MongoError(codes.OperationNotSupportedInTransaction, message)
    cursors = operation.node.cursors
    killed, not_found = [], []
    for number in operation.arguments["cursors"]:
        cursor = cursors.by_id.get(number)
        if cursor is None:
            not_found.append(number)
        elif (guard := operation.node.guard) and not guard.may_kill(operation, cursor):
            raise MongoError(codes.Unauthorized, f"not authorized to kill cursor {number:d}")
        else:
            cursors.kill(cursor)
            killed.append(number)
    return {
        "cursorsKilled": killed,
        "cursorsNotFound": not_found,
        "cursorsAlive": [],
        "cursorsUnknown": [],
    }
