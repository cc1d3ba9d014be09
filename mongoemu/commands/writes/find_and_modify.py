"""The `findAndModify` command. It needs no lock: nothing else runs between match and write."""

from typing import Any

from mongoemu.commands.table import write_command
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.execution.writes.batches import BATCH_FIELDS, remember
from mongoemu.execution.writes.statements import UPDATE_OPTIONS, Statement, update_spec
from mongoemu.execution.writes.writer import Writer
from mongoemu.node.command import Reply
from mongoemu.node.operation import Operation
from mongoemu.query.fields import OBJECT, Dated, flag, sees_null
from mongoemu.query.projections import compile_projection
from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError, bad_value, failed_to_parse
from mongoemu_storage.values.types import Document, is_nullish

_OF_BATCHES = ("ordered", "stmtIds", "collectionUUID")
# The start of the reply for a match that was updated, and for one that was removed.
_FOUND = [
    codec.encode_fields({"lastErrorObject": outcome})
    for outcome in ({"n": 1, "updatedExisting": True}, {"n": 1})
]


@sees_null
def _write_concern(value: Any, path: str) -> Any:
    return value if is_nullish(value) else OBJECT(value, path)


def _contradiction(options: Document) -> str | None:
    if options.get("remove"):
        if "update" in options:
            return "Cannot specify both an update and remove=true"
        if options.get("upsert"):
            return "Cannot specify both upsert=true and remove=true "
        if options.get("new"):
            return (
                "Cannot specify both new=true and remove=true; "
                "'remove' always returns the deleted document"
            )
        if "arrayFilters" in options:
            return "Cannot specify arrayFilters and remove=true"
    elif "update" not in options:
        return "Either an update or remove=true must be specified"
    elif "arrayFilters" in options and type(options["update"]) is list:
        return "Cannot specify arrayFilters and a pipeline update"
    return None


def compile_statement(operation: Operation, creating: bool = False) -> Statement:
    options = operation.arguments
    if problem := _contradiction(options):
        raise failed_to_parse(problem)
    if not operation.node.profile.finds_and_modifies_series:
        kind_of(operation.collection(operation.namespace)).check_use("lock", operation.namespace)
    writer = Writer(operation, operation.namespace)
    if creating and operation.profile.upsert_creates_first:
        writer.created_table()
    statement = Statement(writer, options.get("query", {}), options.get("update"), False, options)
    if creating:
        writer.created_table()
    return statement


@write_command(
    "findAndModify",
    {
        "query": OBJECT,
        "update": update_spec,
        "fields": OBJECT,
        "let": OBJECT,
        **UPDATE_OPTIONS,
        **dict.fromkeys(("remove", "new", "upsert"), flag),
        **{name: kind for name, kind in BATCH_FIELDS.items() if name not in _OF_BATCHES},
        "writeConcern": Dated(OBJECT, since="8.3", otherwise=_write_concern),
    },
    aliases=("findandmodify",),
    on_collection=True,
)
async def find_and_modify(operation: Operation) -> Reply:
    options = operation.arguments
    statement_id = options.get("stmtId", 0)
    if operation.retry is not None and statement_id in operation.retry.results:
        return {
            **_first_result(operation.retry.results[statement_id]),
            "retriedStmtId": statement_id,
        }
    statement = compile_statement(operation, creating=options.get("upsert", False))
    project = None
    if options.get("fields"):
        if {"$meta": "sortKey"} in options["fields"].values():
            raise bad_value("Cannot use a $meta sortKey projection in findAndModify commands.")
        project = compile_projection(options["fields"], statement.context, statement.filter)
        if options.get("new") and statement.context.found.positional_projection:
            raise bad_value("cannot use a positional projection and return the new document")
    try:
        await statement.run()
        record = statement.after if options.get("new") else statement.before
        value = None if record is None else record.document
        if project is not None and value is not None:
            (value,) = project([value])
    except MongoError as error:
        raise statement.executor_error(error, "findAndModify") from None
    outcome = {"lastErrorObject": _last_error_object(statement)}
    if operation.retry is not None and statement.before is not statement.after:
        whole = None if record is None else record.document  # mongod's retry ignores `fields`
        remember(operation, [statement_id], {**outcome, "value": whole})
    if record is None or project is not None:
        return {**outcome, "value": value}
    fields = _FOUND[statement.update is None] if statement.matched else codec.encode_fields(outcome)
    return [fields, b"\x03value\0", record.raw]


def _first_result(result: Document) -> Document:
    if "lastErrorObject" not in result:
        message = "findAndModify retry request is not compatible with previous write"
        raise MongoError(40608, message)
    return result


def _last_error_object(statement: Statement) -> Document:
    if statement.update is None:
        return {"n": statement.matched}
    if (upserted := statement.upserted) is not None:
        return {"n": 1, "updatedExisting": False, "upserted": upserted.document["_id"]}
    return {"n": statement.matched, "updatedExisting": bool(statement.matched)}
