"""Tailable cursors, which stay open at the end of a capped collection."""

from collections.abc import Callable, Iterator

from mongoemu.execution.kinds.choice import kind_of
from mongoemu.node.cursors import BatchCursor, ReplyBatch
from mongoemu.node.operation import Operation
from mongoemu.query.planner import Query
from mongoemu.query.planner.hints import processing
from mongoemu.query.planner.searches import refuse_tailing
from mongoemu_storage.records import Record, documents_of
from mongoemu_storage.tables import Table
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, invalid_options


def check_tailable(operation: Operation) -> None:
    options = operation.arguments
    sort = options.get("sort", {})
    is_malformed = "$natural" in sort and len(sort) > 1  # which the query reports
    if sort not in ({}, {"$natural": 1}) and not is_malformed:
        raise bad_value("cannot use tailable option with a sort other than {$natural: 1}")
    if options.get("singleBatch"):
        raise bad_value("cannot use tailable option with the 'singleBatch' option")
    if operation.transaction is not None:
        raise invalid_options("It is illegal to open a tailable cursor in a transaction")


def _check_capped(table: Table, query: Query) -> None:
    kind_of(table.collection).check_use("tail", table.collection.namespace)
    if "capped" not in table.collection.options:
        raise bad_value(f"{processing(query)} tailable cursor requested on non capped collection")


class TailableCursor(BatchCursor[Record]):
    def __init__(
        self,
        operation: Operation,
        table: Table,
        query: Query,
        encode: Callable[[list[Record]], list[bytes]],
    ) -> None:
        if query.search is not None:
            raise refuse_tailing(query.search)
        _check_capped(table, query)
        super().__init__(operation, operation.namespace, iter(()), encode, limit=query.limit)
        self.awaits_data = operation.arguments.get("awaitData", False)
        table.collection.tailable_scans += 1
        self.table = table
        self.filter = query.filter
        self.reverse = operation.arguments.get("hint") == {"$natural": -1}
        self.to_skip = query.skip
        self.position: int | None = None  # the id of the last record read

    async def next_batch(self, operation: Operation, size: float, wait: float) -> ReplyBatch:
        clock, locks = operation.node.clock, operation.node.locks
        until = clock.monotonic() + wait
        while True:
            self._check_position()
            self.batches = self._new_matches()
            batch = await super().next_batch(operation, size, wait)
            # As in MongoDB, there is nothing to tail in a collection that is empty.
            self.exhausted = self.position is None and not self.table.count
            left = until - clock.monotonic()
            if batch or self.exhausted or not self.awaits_data or left <= 0:
                return batch
            locks.release(operation)
            await operation.wait_for_call(operation.node.log.waiters, left)
            await locks.acquire(operation, *self.locked)

    def note_rollback(self, position: int) -> None:
        self.pending = [record for record in self.pending if self.table.get(record.id)]
        if self.position is not None:
            newest = next((rs[0].id for rs in self.table.scan(True, None) if rs), None)
            self.position = None if newest is None else min(self.position, newest)

    def _check_position(self) -> None:
        self.table.collection.require_named(self.namespace)
        oldest = self.pending[0].id if self.pending else self.position
        if oldest is not None and self.table.get(oldest) is None:
            raise MongoError(
                codes.CappedPositionLost,
                "CollectionScan died due to failure to restore tailable cursor position. "
                f"Last seen record id: RecordId({oldest})",
            ).within("Executor error during getMore")

    def _new_matches(self) -> Iterator[list[Record]]:
        for records in self.table.scan(self.reverse, self.position):
            if records:
                self.position = records[-1].id
            matches = self.filter.select(records, documents_of(records))
            skipped = min(self.to_skip, len(matches))
            self.to_skip -= skipped
            yield matches[skipped:]
