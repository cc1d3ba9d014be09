"""The `currentOp` and `killOp` commands."""

from mongoemu.commands.table import command
from mongoemu.execution.reports.operations import operation_rows
from mongoemu.node.arguments import exact_long, own_arguments
from mongoemu.node.command import LOCAL
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.filters import compile_filter
from mongoemu.query.pipeline import COLLECTIONLESS
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import (
    INT32_MAX,
    INT32_MIN,
    Document,
    is_true,
)


@command("currentOp", admin_only=True, read_concerns=LOCAL)
async def current_operations(operation: Operation) -> Document:
    query = own_arguments(operation.arguments)
    options = {
        "idleConnections": is_true(query.pop("$all", False)),
        "allUsers": not is_true(query.pop("$ownOps", False)),
        "truncateOps": is_true(query.pop("$truncateOps", True)),
    }
    rows = list(operation_rows(operation, options))
    context = Context(operation, Namespace("admin", COLLECTIONLESS))
    reply: Document = {"inprog": compile_filter(query, context).select(rows, rows)}
    if operation.node.write_lock is not None:
        reply["fsyncLock"] = True
        reply["info"] = "use db.fsyncUnlock() to terminate the fsync write/snapshot lock"
    return reply


@command("killOp", admin_only=True)
async def kill_operation(operation: Operation) -> Document:
    if "op" not in operation.arguments:
        raise MongoError(codes.NoSuchKey, 'Missing expected field "op"')
    opid = exact_long(operation.arguments["op"], "op")
    if not INT32_MIN <= opid <= INT32_MAX:
        raise MongoError(26823, f"invalid op : {opid}. Op ID cannot be represented with 32 bits")
    if target := operation.node.operations.get(opid):
        target.kill()
    return {"info": "attempting to kill op"}
