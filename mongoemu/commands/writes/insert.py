"""The `insert` command."""

from collections.abc import Awaitable
from typing import Any

from mongoemu.commands.table import write_command
from mongoemu.execution.catalog.head_start import let_streams_open
from mongoemu.execution.writes.batches import BATCH_FIELDS, Batch
from mongoemu.execution.writes.insert_groups import insert_in_groups, insert_one
from mongoemu.execution.writes.writer import Writer
from mongoemu.node.command import Reply
from mongoemu.node.operation import Operation
from mongoemu.query.fields import OBJECT, array_of
from mongoemu_storage.namespaces import BUCKETS_PREFIX
from mongoemu_storage.values import codec
from mongoemu_storage.values.types import Document


def _documents(value: Any, path: str) -> Any:
    are_objects = type(value) is list and {*map(type, value)} == {dict}
    return value if are_objects else array_of(OBJECT)(value, path)


@write_command(
    "insert", {"documents": _documents, **BATCH_FIELDS}, required=["documents"], on_collection=True
)
async def insert(operation: Operation) -> Reply:
    documents = operation.arguments["documents"]
    raws = operation.sequences.get("documents") or list(map(codec.encode, documents))
    batch = Batch(operation, len(documents))
    if operation.namespace.name.startswith(BUCKETS_PREFIX):
        from mongoemu.execution.kinds.time_series.buckets import insert_buckets

        await insert_buckets(batch, documents)
        return batch.reply(len(batch.results))
    collection = operation.collection(operation.namespace)
    if collection is None or not collection.count:
        await let_streams_open(operation)
    writer = Writer(operation, operation.namespace)

    def statement(index: int) -> Awaitable[Document]:
        return insert_one(writer, documents[index], raws[index])

    if len(documents) == 1:
        await batch.run(0, statement)
    else:
        await insert_in_groups(batch, writer, documents, raws, statement)
    return batch.reply(len(batch.results))
