"""The `bulkWrite` command: inserts, updates and deletes on any collections, in one batch."""

from itertools import groupby, takewhile
from typing import Any

from mongoemu.commands.checks.transactions import check_namespace_in_transaction
from mongoemu.commands.table import write_command
from mongoemu.commands.writes.update import run_statement
from mongoemu.execution.names import check_uuid, collection_namespace, parse_namespace
from mongoemu.execution.writes.batches import BATCH_FIELDS, Batch, statements_of
from mongoemu.execution.writes.insert_groups import insert_in_groups, insert_one
from mongoemu.execution.writes.statements import QUERY_OPTIONS, UPDATE_OPTIONS, update_spec
from mongoemu.execution.writes.writer import Writer
from mongoemu.node.arguments import CURSOR_OPTIONS
from mongoemu.node.command import Pieces
from mongoemu.node.cursors import listing_reply
from mongoemu.node.operation import Operation
from mongoemu.query.fields import (
    BOOL,
    OBJECT,
    STRING,
    Dated,
    Fields,
    Kind,
    around,
    array_of,
    bounded,
    int32,
    uuid,
)
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError, bad_value, failed_to_parse, invalid_options
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document

_INDEX = bounded(0, kind=int32)
_OPS = {
    "insert": Fields({"insert": _INDEX, "document": OBJECT}, required=["insert", "document"]),
    "update": Fields(
        {
            "update": _INDEX,
            "filter": OBJECT,
            "multi": BOOL,
            "updateMods": update_spec,
            "constants": Dated(OBJECT, since="8.0"),
            **UPDATE_OPTIONS,
        },
        required=["update", "filter", "updateMods"],
    ),
    "delete": Fields(
        {"delete": _INDEX, "filter": OBJECT, "multi": BOOL, **QUERY_OPTIONS},
        required=["delete", "filter"],
    ),
}
_NAMESPACES = array_of(
    Fields({"ns": STRING, "collectionUUID": uuid}, required=["ns"]), numbered=False
)
_STATEMENT_NAMES = {"filter": "q", "updateMods": "u", "constants": "c"}
_COUNTS = ("nErrors", "nInserted", "nMatched", "nModified", "nUpserted", "nDeleted")


def _op_among(ops: Kind) -> Kind:
    """Validates an operation by the entry of `ops` that its first field names."""
    assert isinstance(ops, Fields)

    @around(ops, _op_among)
    def check(value: Any, path: str) -> Any:
        kind = next(iter(OBJECT(value, path)), "")
        if kind not in ops.kinds:
            name = f"bulkWrite.{kind}" if kind else "bulkWrite"
            raise MongoError(codes.IDLUnknownField, f"BSON field '{name}' is an unknown field.")
        return ops.kinds[kind](value, path)

    return check


def _with_defaults(op: Document) -> Document:
    """An operation with its default fields filled in, as mongod shows it in an error message."""
    full = {"multi": False, "upsert": False, **op}
    return {name: full[name] for name in _OPS[next(iter(op))].kinds if name in full}


def _namespace(text: str) -> Namespace:
    namespace = parse_namespace(text)
    try:
        return collection_namespace(*namespace)
    except MongoError as error:
        message = f"Invalid namespace specified for bulkWrite: '{text}'"
        raise MongoError(error.code, message) from None


def namespaces_of(operation: Operation) -> list[Namespace]:
    entries = _NAMESPACES(operation.body.get("nsInfo"), "bulkWrite.nsInfo")
    return [_namespace(entry["ns"]) for entry in entries]


@write_command(
    "bulkWrite",
    {
        "ops": statements_of(_op_among(Fields(_OPS))),
        "nsInfo": _NAMESPACES,
        "cursor": CURSOR_OPTIONS,
        "errorsOnly": Dated(BOOL, since="8.0"),
        "let": Dated(OBJECT, since="8.0"),
        **{name: kind for name, kind in BATCH_FIELDS.items() if name != "collectionUUID"},
    },
    required=["ops", "nsInfo"],
    admin_only=True,
)
async def bulk_write(operation: Operation) -> Pieces:
    if refusal := operation.profile.disabled_commands.get("bulkWrite"):
        raise MongoError(*refusal)
    bulk = _BulkWrite(operation)
    await bulk.run()
    operation.node.locks.release(operation)
    return await _reply(operation, bulk.ops, bulk.batch)


class _BulkWrite:
    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        self.ops: list[Document] = operation.arguments["ops"]
        self.batch = Batch(operation, len(self.ops))
        self.writers = [Writer(operation, namespace) for namespace in namespaces_of(operation)]
        for op in self.ops:
            if next(iter(op.values())) >= len(self.writers):
                shown = render(_with_defaults(op))
                raise bad_value(f"BulkWrite ops entry {shown} has an invalid nsInfo index.")
        if operation.transaction is not None:
            for writer in self.writers:
                check_namespace_in_transaction(writer.namespace)

    async def run(self) -> None:
        batch, entries = self.batch, self.operation.arguments["nsInfo"]
        for target, run in groupby(range(len(self.ops)), lambda at: self.ops[at].get("insert")):
            if target is not None and "collectionUUID" not in entries[target]:
                await self._insert(target, list(run))
            else:
                for index in takewhile(lambda _: not batch.stopped, run):
                    await self.operation.checkpoint()
                    await batch.run(index, self._statement)
            if batch.stopped:
                return

    async def _insert(self, target: int, indexes: list[int]) -> None:
        await self.operation.checkpoint()
        writer = await self._enter(target)
        documents = [self.ops[index]["document"] for index in indexes]
        raws = list(map(codec.encode, documents))
        await insert_in_groups(self.batch, writer, documents, raws, self._statement, indexes[0])

    async def _enter(self, target: int) -> Writer:
        operation, writer = self.operation, self.writers[target]
        if operation.locked != (writer.namespace,):
            await operation.node.locks.acquire(operation, writer.namespace)
        check_uuid(operation, writer.namespace, operation.arguments["nsInfo"][target])
        return writer

    async def _statement(self, index: int) -> Document:
        self.operation.forget_time()
        op = self.ops[index]
        writer = await self._enter(next(iter(op.values())))
        if op.get("multi") and self.operation.retry is not None:
            raise invalid_options("Cannot use retryable writes with multi=true")
        if "sort" in op and op.get("multi"):
            raise failed_to_parse("Cannot specify sort with multi=true")
        if "insert" in op:
            return await insert_one(writer, op["document"])
        entry = {_STATEMENT_NAMES.get(name, name): value for name, value in op.items()}
        return await run_statement(writer, {**entry, "limit": int(not op.get("multi"))})


async def _reply(operation: Operation, ops: list[Document], batch: Batch) -> Pieces:
    counts = dict.fromkeys(_COUNTS, 0) | {"nErrors": len(batch.errors)}
    rows = [_error_row(ops, error) for error in batch.errors]
    for index, result in batch.results.items():
        row = {"ok": 1.0, "idx": index, "n": result["n"]}
        if "update" in ops[index]:
            row["nModified"] = result["nModified"]
            counts["nModified"] += result["nModified"]
            counts["nUpserted" if "upserted" in result else "nMatched"] += result["n"]
            if "upserted" in result:
                row["upserted"] = {"_id": result["upserted"]}
        else:
            counts["nInserted" if "insert" in ops[index] else "nDeleted"] += result["n"]
        if not operation.arguments.get("errorsOnly"):
            rows.append(row)
    rows.sort(key=lambda row: row["idx"])
    cursor = await listing_reply(operation, Namespace("admin", "$cmd.bulkWrite"), rows)
    retried = {"retriedStmtIds": batch.retried} if batch.retried else {}
    return [*cursor, codec.encode_fields(counts | retried)]


def _error_row(ops: list[Document], error: Document) -> Document:
    index = error["index"]
    row = {
        "ok": 0.0,
        "idx": index,
        **{name: error[name] for name in error if name != "index"},
        "n": 0,
    }
    return {**row, "nModified": 0} if "update" in ops[index] else row
