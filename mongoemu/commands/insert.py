"""The `insert` command."""

from contextlib import suppress
from typing import Any

from mongoemu.commands.batches import BATCH_FIELDS, Batch
from mongoemu.commands.operation import Operation
from mongoemu.commands.table import command
from mongoemu.commands.writes import Writer
from mongoemu.query.fields import ARRAY, OBJECT, array_of
from mongoemu_storage.errors import MongoError
from mongoemu_storage.tables import Blocked
from mongoemu_storage.values import Document

_GROUP = 500  # as many documents as mongod commits under one cluster time
_INSERTED = {"n": 1}


def _documents(value: Any, path: str) -> Any:
    return value if {*map(type, ARRAY(value, path))} == {dict} else array_of(OBJECT)(value, path)


async def insert_one(writer: Writer, document: Document, raw: bytes | None = None) -> Document:
    while True:
        try:
            writer.insert([document], None if raw is None else [raw])
            return _INSERTED
        except Blocked as blocked:
            await writer.operation.wait_for_end(blocked.holder)


@command(
    "insert",
    {"documents": _documents, **BATCH_FIELDS},
    required=["documents"],
    on_collection=True,
    writes=True,
    in_transaction=True,
    retryable=True,
    stable=True,
)
async def insert(operation: Operation) -> Document:
    documents = operation.arguments["documents"]
    raws = operation.sequences.get("documents")
    batch = Batch(operation, len(documents))
    writer = Writer(operation, operation.namespace)
    is_retry = operation.retry is not None and bool(operation.retry.results)
    in_groups = operation.transaction is None and not is_retry

    async def statement(index: int) -> Document:
        return await insert_one(writer, documents[index], raws[index] if raws else None)

    for start in range(0, len(documents), _GROUP):
        stop = min(start + _GROUP, len(documents))
        if start:
            await operation.checkpoint()
        if in_groups:
            with suppress(MongoError, Blocked):  # then one by one, to find the document at fault
                writer.insert(documents[start:stop], raws[start:stop] if raws else None)
                batch.succeed(start, stop, _INSERTED)
                continue
        for index in range(start, stop):
            await batch.run(index, statement)
            if batch.stopped:
                return batch.reply(len(batch.results))
    return batch.reply(len(batch.results))
