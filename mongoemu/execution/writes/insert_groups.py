"""Inserts that follow each other are committed in groups, each under one cluster time."""

from bisect import bisect_left
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import accumulate

from mongoemu.execution.writes.batches import Batch
from mongoemu.execution.writes.writer import Writer
from mongoemu_storage.conflicts import Blocked
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

INSERTED = {"n": 1}

# mongod ends a group on reaching either of these.
_GROUP_DOCUMENTS = 500
_GROUP_BYTES = 256 * 1024


def _group_size(raws: list[bytes]) -> int:
    if sum(map(len, raws)) <= _GROUP_BYTES:
        return len(raws)
    return bisect_left(list(accumulate(map(len, raws))), _GROUP_BYTES) + 1


def _can_group(batch: Batch, writer: Writer, indexes: range) -> bool:
    operation = batch.operation
    if len(indexes) == 1 or operation.transaction is not None:
        return False
    collection = operation.collection(writer.namespace) if operation.before_commit else None
    if collection is not None and "capped" in collection.options:
        return False  # mongod commits these one by one, and a fail point counts commits
    done = operation.retry.results if operation.retry is not None else {}
    return done.keys().isdisjoint(batch.ids[indexes.start : indexes.stop])


async def insert_in_groups(
    batch: Batch,
    writer: Writer,
    documents: list[Document],
    raws: list[bytes],
    statement: Callable[[int], Awaitable[Document]],
    first: int = 0,
) -> None:
    """Run the batch's statements from `first` on, which insert these documents.

    A group that cannot be written whole goes to `statement`, to find the document at fault.
    """
    stop = 0
    while (start := stop) < len(documents):
        stop += _group_size(raws[start : start + _GROUP_DOCUMENTS])
        if start:
            await batch.operation.checkpoint()
        indexes = range(first + start, first + stop)
        if _can_group(batch, writer, indexes):
            with suppress(MongoError, Blocked):
                writer.insert(documents[start:stop], raws[start:stop])
                batch.succeed(indexes.start, indexes.stop, INSERTED)
                continue
        for index in indexes:
            await batch.run(index, statement)
            if batch.stopped:
                return


async def insert_one(writer: Writer, document: Document, raw: bytes | None = None) -> Document:
    while True:
        try:
            writer.insert([document], None if raw is None else [raw])
            return INSERTED
        except Blocked as blocked:
            await writer.operation.wait_for_end(blocked.holder)
