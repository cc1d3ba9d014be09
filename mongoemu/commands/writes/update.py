"""The `update` and `delete` commands."""

from collections.abc import Awaitable
from typing import Any

from mongoemu.commands.table import command
from mongoemu.execution.writes.batches import BATCH_FIELDS, Batch, statements_of
from mongoemu.execution.writes.statements import (
    QUERY_OPTIONS,
    UPDATE_OPTIONS,
    Statement,
    is_isolated,
    update_spec,
)
from mongoemu.execution.writes.writer import Writer
from mongoemu.node.operation import Operation
from mongoemu.query.fields import BOOL, OBJECT, Dated, Fields, sees_null
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.types import NUMBER_TYPES, Document, clamped_long


@sees_null
def _delete_limit(value: Any, _: str) -> int:
    limit = clamped_long(value) if type(value) in NUMBER_TYPES else 0
    if limit not in (0, 1) or (type(value) in NUMBER_TYPES and compare(value, limit)):
        message = f"The limit field in delete objects must be 0 or 1. Got {float(str(value)):g}"
        raise MongoError(codes.FailedToParse, message)
    return limit


_UPDATE = Fields(
    {
        "q": OBJECT,
        "u": update_spec,
        "multi": BOOL,
        "c": OBJECT,
        **UPDATE_OPTIONS,
        "sort": Dated(OBJECT, since="8.0"),
    },
    required=["q", "u"],
)
_DELETE = Fields({"q": OBJECT, "limit": _delete_limit, **QUERY_OPTIONS}, required=["limit", "q"])


def _check_update(entry: Document) -> None:
    """Raise the errors that fail the whole command, and not only this statement."""
    if "sort" in entry and entry.get("multi"):
        raise MongoError(codes.FailedToParse, "Cannot specify sort with multi=true")
    if type(entry["u"]) is list:
        from mongoemu.query.pipeline import stage_types

        stage_types(entry["u"])


def compile_statement(writer: Writer, entry: Document) -> Statement:
    """`entry` is an element of `updates` or of `deletes`."""
    multi = entry.get("multi", False) if "u" in entry else not entry["limit"]
    if multi and writer.operation.retry is not None:
        what = "multi=true" if "u" in entry else "limit=0"
        raise MongoError(
            codes.InvalidOptions, f"Cannot use (or request) retryable writes with {what}"
        )
    return Statement(writer, entry["q"], entry.get("u"), multi, entry)


async def run_statement(writer: Writer, entry: Document) -> Document:
    operation = writer.operation
    if entry.get("upsert"):
        writer.created_table()  # as in mongod, even if the statement then fails
    statement = compile_statement(writer, entry)
    try:
        if is_isolated(operation, entry["q"]):
            async with operation.node.locks.isolated(operation, writer.namespace):
                await statement.run()
        else:
            await statement.run()
    except MongoError as error:
        if operation.command.name in operation.node.profile.executor_in_errors:
            raise statement.executor_error(error, "update" if "u" in entry else "delete") from None
        raise
    if (upserted := statement.upserted) is not None:
        return {"n": 1, "nModified": 0, "upserted": upserted.document["_id"]}
    if statement.update is None:
        return {"n": statement.matched}
    return {"n": statement.matched, "nModified": statement.modified}


async def _run_batch(operation: Operation, entries: list[Document]) -> Batch:
    batch = Batch(operation, len(entries))
    writer = Writer(operation, operation.namespace)

    def statement(index: int) -> Awaitable[Document]:
        return run_statement(writer, entries[index])

    if len(entries) == 1:
        await batch.run(0, statement)
    elif all(is_isolated(operation, entry["q"]) for entry in entries):
        async with operation.node.locks.isolated(operation, writer.namespace):
            await batch.run_all(statement)
    else:
        await batch.run_all(statement)
    return batch


@command(
    "update",
    {"updates": statements_of(_UPDATE), "let": OBJECT, **BATCH_FIELDS},
    required=["updates"],
    on_collection=True,
    writes=True,
    in_transaction=True,
    retryable=True,
    stable=True,
)
async def update(operation: Operation) -> Document:
    entries = operation.arguments["updates"]
    for entry in entries:
        if "sort" in entry or type(entry["u"]) is list:
            _check_update(entry)
    batch = await _run_batch(operation, entries)
    count = modified = 0
    upserted = []
    for index, result in batch.results.items():
        count += result["n"]
        modified += result["nModified"]
        if "upserted" in result:
            upserted.append({"index": index, "_id": result["upserted"]})
    reply = batch.reply(count)
    if operation.response.unacknowledged:
        upserted, modified = [], 0
    if upserted:
        reply["upserted"] = upserted
    reply["nModified"] = modified
    return reply


@command(
    "delete",
    {"deletes": statements_of(_DELETE), "let": OBJECT, **BATCH_FIELDS},
    required=["deletes"],
    on_collection=True,
    writes=True,
    in_transaction=True,
    retryable=True,
    stable=True,
)
async def delete(operation: Operation) -> Document:
    batch = await _run_batch(operation, operation.arguments["deletes"])
    return batch.reply(sum([result["n"] for result in batch.results.values()]))
