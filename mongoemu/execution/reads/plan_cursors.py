"""Cursors on a plan's records. They read ahead, so they must allow for writes between batches."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from mongoemu.node.cursors import END_OF_REPLY, BatchCursor, ReplyBatch
from mongoemu.node.operation import Operation
from mongoemu.query.pipeline.stage import Batches
from mongoemu.query.planner import Plan
from mongoemu.query.planner.explain.express import express_index, is_id_query
from mongoemu.query.planner.plans import ranked_plans
from mongoemu.query.planner.steps import Records
from mongoemu_storage.records import Record
from mongoemu_storage.tables import Table
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError

Encoder = Callable[[list[Record]], list[bytes]]


class PlanCursor(BatchCursor[Any]):
    """A cursor that resumes its plan after its last result, and so sees later writes.

    `convert` makes a result of each record. Without it, the records are the results.
    """

    def __init__(
        self,
        operation: Operation,
        plan: Plan,
        encode: Callable[[list[Any]], list[bytes]],
        error_context: str,
        limit: int = 0,
        convert: Callable[[Records], Iterator[list[Any]]] = iter,
    ) -> None:
        super().__init__(operation, operation.namespace, iter(()), encode, error_context, limit)
        self._plan = plan
        self._convert = convert
        self._name = plan.table.collection.namespace
        self._last: Record | None = None  # the last record returned, where the plan resumes
        self._seen: set[int] = set()  # ids returned, where an index has several keys for a record
        self._noted = 0
        self._start(plan.batches(), [])

    def _start(self, source: Records, first: list[Record]) -> None:
        self._source = source
        self._read: deque[list[Record]] = deque()  # batches read since `_last` was updated
        self._writes_seen = writes_to(self._plan.table)
        self.batches = self._convert(
            _copied(chain([first], source) if first else source, self._read)
        )
        self.pending = []

    async def next_batch(self, operation: Operation, size: float, wait: float) -> ReplyBatch:
        batch = await super().next_batch(operation, size, wait)
        sees_its_end = self._plan.blocking_sort and operation.profile.ends_cursors_early
        if sees_its_end and self._plan.query.limit and batch and not self.pending:
            self.pending = next(filter(None, self.batches), [])
            self.exhausted |= not self.pending
        return batch

    def resume(self) -> None:
        plan, table = self._plan, self._plan.table
        if self.snapshot is None:
            table.collection.require_named(self._name)
            for scan in () if plan.blocking_sort else plan.scans:
                table.collection.require_index(scan.index)
        if plan.query.limit and not plan.blocking_sort:
            self.left = plan.query.limit - self.returned
        while self._read and len(self._read[0]) <= self.returned - self._noted:
            self._note_returned(self._read.popleft())
        if not plan.blocking_sort and self._writes_seen != writes_to(table):
            self._catch_up()

    def _note_returned(self, records: list[Record]) -> None:
        self._noted += len(records)
        if records:
            self._last = records[-1]
        if any(scan.definition.multiple_keys for scan in self._plan.scans):
            self._seen.update(record.id for record in chain(records, self._plan.take_skipped()))

    def _catch_up(self) -> None:
        plan = self._plan
        read = list(chain.from_iterable(self._read))
        count = self.returned - self._noted
        self._note_returned(read[:count])
        if self._last is not None and (
            rest := plan.batches_past(self._last, self.returned, self._seen)
        ):
            self._require_place(self._last.id)
            self._start(rest, [])
        else:
            current = filter(None, map(plan.table.get, [record.id for record in read[count:]]))
            self._start(self._source, [r for r in current if plan.query.filter.matches(r.document)])

    def _require_place(self, record_id: int) -> None:
        table = self._plan.table
        evicts = "capped" in table.collection.options and self._plan.scans_collection
        if evicts and table.get(record_id) is None:
            raise MongoError(
                codes.CappedPositionLost,
                "CollectionScan died due to position in capped collection being deleted. "
                f"Last seen record id: RecordId({record_id})",
            )


def known_end(plan: Plan) -> int:
    """After how many results mongod knows without reading on that there are no more; else 0."""
    query, profile = plan.query, plan.query.context.profile
    if express_index(plan.table.collection, query) is not None and (
        query.in_pipeline or is_id_query(query) or len(ranked_plans(plan.table, query, 2)) > 1
    ):
        return 1
    return query.limit if profile.ends_cursors_early or not plan.blocking_sort else 0


def writes_to(table: Table) -> tuple[int, int]:
    """A value that every insert, update and delete changes."""
    return table.version, table.collection.next_id


def _copied(batches: Records, read: deque[list[Record]]) -> Records:
    for records in batches:
        read.append(records)
        yield records


class PipelineInput:
    """The input of the stages that mongod runs outside the query.

    As in mongod, records that were read ahead are returned even if they have changed since. But no
    reply mixes them with documents from after an `$isolated` write.
    """

    def __init__(self, operation: Operation, plan: Plan) -> None:
        self._locks = operation.node.locks
        self._plan = plan
        self._reads_live = operation.snapshot is None and not plan.blocking_sort
        self._has_crossed_a_write = False

    def results(self, run: Callable[[Records], Batches]) -> Batches:
        for batch in run(self._records()):
            if self._has_crossed_a_write:
                self._has_crossed_a_write = False
                yield END_OF_REPLY
            yield batch

    def _records(self) -> Records:
        table, locks = self._plan.table, self._locks
        name = table.collection.namespace
        version, isolated = table.version, locks.isolated_writes
        for records in self._plan.batches():
            if self._reads_live:
                table.collection.require_named(name)
                if table.version != version and locks.isolated_writes != isolated:
                    self._has_crossed_a_write = True
                version, isolated = table.version, locks.isolated_writes
            yield records
