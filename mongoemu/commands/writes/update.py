"""The `update` and `delete` commands."""

from collections.abc import Awaitable, Callable
from operator import itemgetter
from typing import Any

from mongoemu.commands.table import write_command
from mongoemu.execution.writes.batches import BATCH_FIELDS, Batch, statements_of
from mongoemu.execution.writes.statements import (
    QUERY_OPTIONS,
    UPDATE_OPTIONS,
    Statement,
    is_isolated,
    update_spec,
)
from mongoemu.execution.writes.writer import Writer
from mongoemu.node.command import Reply
from mongoemu.node.operation import Operation
from mongoemu.query.fields import BOOL, OBJECT, Dated, Fields, sees_null
from mongoemu_storage.values.errors import MongoError, failed_to_parse, invalid_options
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.types import NUMBER_TYPES, Document, clamped_long


@sees_null
def _delete_limit(value: Any, _: str) -> int:
    if type(value) is int and 0 <= value <= 1:
        return value
    limit = clamped_long(value) if type(value) in NUMBER_TYPES else 0
    if limit not in (0, 1) or (type(value) in NUMBER_TYPES and compare(value, limit)):
        message = f"The limit field in delete objects must be 0 or 1. Got {float(str(value)):g}"
        raise failed_to_parse(message)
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
_COUNT = itemgetter("n")


def _check_update(entry: Document) -> None:
    """Raise the errors that fail the whole command, and not only this statement."""
    if "sort" in entry and entry.get("multi"):
        raise failed_to_parse("Cannot specify sort with multi=true")
    if type(entry["u"]) is list:
        from mongoemu.query.pipeline import stage_types

        stage_types(entry["u"])


def compile_statement(writer: Writer, entry: Document) -> Statement:
    """`entry` is an element of `updates` or of `deletes`."""
    multi = entry.get("multi", False) if "u" in entry else not entry["limit"]
    if multi and writer.operation.retry is not None:
        what = "multi=true" if "u" in entry else "limit=0"
        raise invalid_options(f"Cannot use (or request) retryable writes with {what}")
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
    if statement.update is None:
        return {"n": statement.matched}
    if not statement.matched and (upserted := statement.upserted) is not None:
        return {"n": 1, "nModified": 0, "upserted": upserted.document["_id"]}
    return {"n": statement.matched, "nModified": statement.modified}


def _run_batch(batch: Batch, entries: list[Document]) -> Awaitable[None]:
    operation = batch.operation
    writer = Writer(operation, operation.namespace)

    def statement(index: int) -> Awaitable[Document]:
        return run_statement(writer, entries[index])

    if len(entries) == 1:
        return batch.run(0, statement)
    if all(is_isolated(operation, entry["q"]) for entry in entries):
        return _run_isolated(batch, statement)
    return batch.run_all(statement)


async def _run_isolated(batch: Batch, statement: Callable[[int], Awaitable[Document]]) -> None:
    operation = batch.operation
    async with operation.node.locks.isolated(operation, operation.namespace):
        await batch.run_all(statement)


@write_command(
    "update",
    {"updates": statements_of(_UPDATE), "let": OBJECT, **BATCH_FIELDS},
    required=["updates"],
    on_collection=True,
)
async def update(operation: Operation) -> Reply:
    entries = operation.arguments["updates"]
    for entry in entries:
        if "sort" in entry or type(entry["u"]) is list:
            _check_update(entry)
    batch = Batch(operation, len(entries))
    await _run_batch(batch, entries)
    count = modified = 0
    upserted = []
    for index, result in batch.results.items():
        count += result["n"]
        modified += result["nModified"]
        if "upserted" in result:
            upserted.append({"index": index, "_id": result["upserted"]})
    return batch.reply(count, modified, upserted)


@write_command(
    "delete",
    {"deletes": statements_of(_DELETE), "let": OBJECT, **BATCH_FIELDS},
    required=["deletes"],
    on_collection=True,
)
async def delete(operation: Operation) -> Reply:
    entries = operation.arguments["deletes"]
    batch = Batch(operation, len(entries))
    await _run_batch(batch, entries)
    return batch.reply(sum(map(_COUNT, batch.results.values())))
