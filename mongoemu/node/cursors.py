"""Cursors: results that a client takes a batch at a time, and the register of the open ones."""

from __future__ import annotations

import math
import struct
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate
from os import urandom
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from mongoemu.node.limits import machine
from mongoemu.query.turns import in_turns
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError, too_large
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, timestamp

if TYPE_CHECKING:
    from mongoemu.node.command import Pieces
    from mongoemu.node.operation import Operation
    from mongoemu.query.context import Context
    from mongoemu_storage.namespaces import Namespace

Item = TypeVar("Item")

FIRST_BATCH_SIZE = 101
BYTES_AN_ELEMENT = 8  # the overhead of a document in a batch array: its type and index
SURELY_FITS = 15 * 1024 * 1024  # a first batch of this many bytes never exceeds the reply limit
MOST_CURSORS = 100_000
END_OF_REPLY: list[Any] = []  # yielded to end the current reply; what follows goes in the next
_FEW_CURSORS = 100  # each may hold a whole sorted result
_NO_ID = b"\x12id\0" + bytes(8)
_pack_int32 = struct.Struct("<i").pack
_pack_int64 = struct.Struct("<q").pack


class ReplyBatch:
    """A reply's documents. They are joined as they come, while they are in the CPU's cache."""

    __slots__ = ("count", "elements")

    def __init__(self) -> None:
        self.count = 0
        self.elements: Pieces = []

    def __len__(self) -> int:
        return self.count

    def add(self, raws: list[bytes]) -> ReplyBatch:
        self.elements.append(codec.array_elements(raws, self.count))
        self.count += len(raws)
        return self


class Cursor(ABC):
    id = 0
    exhausted = False
    awaits_data = False  # a `getMore`'s maxTimeMS is how long to wait
    is_change_stream = False
    no_timeout = False
    last_used = 0.0
    pinned_by: Operation | None = None  # the `getMore` that is using it now

    def __init__(self, operation: Operation, namespace: Namespace) -> None:
        self.operation = operation
        self.namespace = namespace
        self.identity = operation.client.identity
        self.session = operation.session
        self.snapshot = operation.snapshot
        self.locked = operation.locked
        self.seconds_left = math.inf  # what is left of the first command's maxTimeMS

    @abstractmethod
    async def next_batch(self, operation: Operation, size: float, wait: float) -> ReplyBatch:
        """At most `size` documents and 16 MB. An `awaitData` cursor waits up to `wait` seconds."""

    def check_out(self, get_more: Operation) -> None:
        """Reserve it for a `getMore`, which inherits the time that the first command has left."""
        self.pinned_by = self.operation.get_more = get_more
        get_more.deadline = min(get_more.deadline, get_more.started + self.seconds_left)
        get_more.response.is_of_change_stream = self.is_change_stream

    def check_in(self) -> None:
        self.pinned_by = self.operation.get_more = None

    def resume(self) -> None:  # noqa: B027 (most cursors need nothing)
        """Called before each `getMore`."""

    def note_rollback(self, position: int) -> None:  # noqa: B027
        """Tell a cursor that survives a rollback that the log is undone from this position on."""

    def extra_fields(self) -> bytes:
        """Further fields of the reply's `cursor`."""
        if self.snapshot is None or self.snapshot.is_shared or self.operation.transaction:
            return b""
        return codec.encode_fields({"atClusterTime": timestamp(self.snapshot.time)})

    def close(self) -> None:
        if self.snapshot is not None and self.operation.transaction is None:
            self.snapshot.close()
        if self.operation.joined is not None:
            self.operation.joined.close()


class BatchCursor(Cursor, Generic[Item]):
    """Reads batches of records or documents, and encodes only as many as each reply takes."""

    first_step = 1  # encode one document first, as its size is unknown
    slow_context: Context | None = None  # set if encoding runs a projection that may be slow
    before_reply: Callable[[float], None] | None = None  # called with each reply's batch size
    returned = 0

    def __init__(
        self,
        operation: Operation,
        namespace: Namespace,
        batches: Iterator[list[Item]],
        encode: Callable[[list[Item]], list[bytes]],
        error_context: str | None = None,
        limit: int = 0,
    ) -> None:
        super().__init__(operation, namespace)
        self.batches = batches
        self.encode = encode
        self.error_context = error_context
        self.left = limit or math.inf
        self.pending: list[Item] = []

    async def next_batch(self, operation: Operation, size: float, wait: float) -> ReplyBatch:
        if self.before_reply is not None:
            self.before_reply(size)
        try:
            return await self._gather(operation, min(size, self.left))
        except MongoError as error:
            context = (
                self.error_context
                if operation is self.operation
                else "Executor error during getMore"
            )
            raise error.within(context) if context else error from None

    async def _gather(self, operation: Operation, size: float) -> ReplyBatch:
        gathered = ReplyBatch()
        room = codec.MAX_DOCUMENT_BYTES
        step = self.first_step
        fresh = True
        while gathered.count < size:
            if not self.pending:
                if not fresh:
                    await operation.checkpoint()
                batch = next(self.batches, None)
                if batch is None:
                    self.exhausted = True
                    break
                if batch is END_OF_REPLY and gathered:
                    break
                self.pending, fresh = batch, False
                continue
            count = int(min(step, size - gathered.count))
            items = self.pending[:count] if count < len(self.pending) else self.pending
            if self.slow_context is None:
                raws = self.encode(items)
            else:
                raws = await self._encode_in_turns(operation, items, self.slow_context)
            taken = sum(map(len, raws)) + BYTES_AN_ELEMENT * len(raws)
            if taken > room:
                raws = _fitting(raws, room, at_least=0 if gathered else 1)
                if len(raws) < len(items):
                    size = 0
            gathered.add(raws)
            self.pending = self.pending[len(raws) :]
            room -= taken
            step = max(room, 0) * len(raws) // taken + 1  # about as many as will still fit
        self.returned += gathered.count
        self.left -= gathered.count
        if not self.left:
            self.exhausted = True
        return gathered

    async def _encode_in_turns(
        self, operation: Operation, items: list[Item], context: Context
    ) -> list[bytes]:
        raws = []
        for encoded in in_turns(map(self.encode, [items]), context):
            raws += encoded
            await operation.checkpoint()
        return raws


def _fitting(raws: list[bytes], room: int, at_least: int) -> list[bytes]:
    sizes = list(accumulate(len(raw) + BYTES_AN_ELEMENT for raw in raws))
    if at_least and sizes[0] > codec.MAX_INTERNAL_BYTES:
        error = too_large(len(raws[0]), codec.MAX_INTERNAL_BYTES)
        name, value = next(iter(codec.decode(raws[0]).items()))
        raise MongoError(error.code, f"{error.message} First element: {name}: {render(value)}")
    return raws[: max(at_least, bisect_right(sizes, room))]


def documents_cursor(
    operation: Operation, namespace: Namespace, documents: list[Document]
) -> Cursor:
    """For a command that has all its results at hand."""
    cursor = BatchCursor(
        operation, namespace, iter([documents]), codec.encode_many, limit=len(documents)
    )
    cursor.exhausted = not documents
    return cursor


@lru_cache(256)
def _namespace_field(namespace: Namespace) -> bytes:
    return codec.encode_fields({"ns": str(namespace)})


def _cursor_field(before: bytes, name: bytes, elements: Pieces, after: bytes) -> Pieces:
    array_size = sum(map(len, elements)) + 5
    size = _pack_int32(len(before) + len(name) + array_size + len(after) + 7)
    head = b"\x03cursor\0%b%b\x04%b\0%b" % (size, before, name, _pack_int32(array_size))
    return [head, *elements, b"\0%b\0" % after]


def only_reply(operation: Operation, batch: list[bytes]) -> Pieces:
    """The reply's `cursor` field, for a result that is whole in its first batch."""
    if operation.trace is not None:
        operation.trace.add_batch(None, len(batch))
    after = _NO_ID + _namespace_field(operation.namespace)
    return _cursor_field(b"", b"firstBatch", [codec.array_elements(batch)], after)


def cursor_fields(cursor: Cursor, name: bytes, batch: ReplyBatch, id_first: bool = False) -> Pieces:
    """The reply's `cursor` field, spliced from bytes."""
    before, after = _around_batch(cursor, id_first)
    return _cursor_field(before, name, batch.elements, after)


def _around_batch(cursor: Cursor, id_first: bool) -> tuple[bytes, bytes]:
    """The cursor's fields before and after the batch, in mongod's order for this command."""
    namespace = _namespace_field(cursor.namespace)
    cursor_id = _NO_ID if cursor.exhausted else b"\x12id\0" + _pack_int64(cursor.id)
    if not id_first:
        if cursor.is_change_stream:
            return b"", cursor.extra_fields() + cursor_id + namespace
        return b"", cursor_id + namespace + cursor.extra_fields()
    if cursor.namespace.name == "$cmd.bulkWrite":
        return cursor_id, namespace
    return cursor_id + namespace, b""


async def first_reply(
    cursor: Cursor, size: int | None = None, single_batch: bool = False, id_first: bool = False
) -> Pieces:
    """Take the first batch, and keep the cursor if it has more."""
    operation = cursor.operation
    try:
        batch = await cursor.next_batch(operation, FIRST_BATCH_SIZE if size is None else size, 0)
    except BaseException:
        cursor.close()
        raise
    if operation.trace is not None:
        operation.trace.add_batch(cursor, len(batch))
    if single_batch or cursor.exhausted:
        cursor.exhausted = True
        cursor.close()
    else:
        clock = operation.node.clock
        if not cursor.awaits_data:
            cursor.seconds_left = operation.deadline - clock.monotonic()
        cursor.last_used = clock.seconds()
        operation.node.cursors.add(cursor)
    return cursor_fields(cursor, b"firstBatch", batch, id_first)


async def listing_reply(operation: Operation, namespace: Namespace, rows: list[Document]) -> Pieces:
    """The reply of a command that lists things. Without a `batchSize`, one batch has them all."""
    size = operation.arguments.get("cursor", {}).get("batchSize", len(rows))
    return await first_reply(documents_cursor(operation, namespace, rows), size, id_first=True)


class Cursors:
    def __init__(self) -> None:
        self.by_id: dict[int, Cursor] = {}
        self.timed_out = 0
        self.reasons: dict[int, str] = {}  # by cursor id, why the last `kill_all` killed it

    def add(self, cursor: Cursor) -> None:
        count = len(self.by_id)
        if count >= MOST_CURSORS or (count >= _FEW_CURSORS and machine.is_nearly_full()):
            cursor.close()
            message = f"mongoemu has no room for more than the {count} open cursors; close some"
            raise MongoError(codes.ExceededMemoryLimit, message)
        cursor.id = int.from_bytes(urandom(8)) >> 2 | 1 << 62
        cursor.operation.has_cursor = True
        self.by_id[cursor.id] = cursor

    def remove(self, cursor: Cursor) -> None:
        if self.by_id.pop(cursor.id, None) is not None:
            cursor.operation.plan = None
            cursor.close()

    def kill(self, cursor: Cursor) -> None:
        if cursor.pinned_by is not None:
            cursor.pinned_by.kill(codes.CursorKilled)
        self.remove(cursor)

    def kill_where(self, condition: Callable[[Cursor], bool]) -> None:
        for cursor in list(filter(condition, self.by_id.values())):
            self.kill(cursor)

    def kill_of(self, owner: object) -> None:
        """Kill the cursors of a session, a transaction or a snapshot."""
        self.kill_where(lambda cursor: cursor.session is owner or cursor.snapshot is owner)

    def kill_all(self, reason: str, is_spared: Callable[[Cursor], bool]) -> None:
        if doomed := [cursor for cursor in self.by_id.values() if not is_spared(cursor)]:
            self.reasons = {cursor.id: reason for cursor in doomed}
            for cursor in doomed:
                self.kill(cursor)

    def not_found(self, number: int) -> MongoError:
        reason = f": {self.reasons[number]}" if number in self.reasons else ""
        return MongoError(codes.CursorNotFound, f"cursor id {number} not found{reason}")

    def freeze_joins(self, namespace: Namespace) -> None:
        for cursor in self.by_id.values():
            if cursor.operation.joined is not None:
                cursor.operation.joined.freeze(namespace)

    def any_reads(self, snapshot: object) -> bool:
        return any(cursor.snapshot is snapshot for cursor in self.by_id.values())

    def expire(self, oldest: float) -> None:
        before = len(self.by_id)
        self.kill_where(lambda c: c.last_used < oldest and not c.no_timeout and not c.pinned_by)
        self.timed_out += before - len(self.by_id)
