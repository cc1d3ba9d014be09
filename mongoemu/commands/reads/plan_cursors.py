"""A cursor on a plan's records. It reads ahead, so it has to catch up with later writes."""

from collections.abc import Callable

from mongoemu.commands.cursors import BatchCursor
from mongoemu.commands.operation import Operation
from mongoemu.query.planner import Plan
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError
from mongoemu_storage.records import Record

Encoder = Callable[[list[Record]], list[bytes]]


class PlanCursor(BatchCursor[Record]):
    def __init__(
        self, operation: Operation, plan: Plan, encode: Encoder, error_context: str, limit: int = 0
    ) -> None:
        batches = plan.batches()
        super().__init__(operation, operation.namespace, batches, encode, error_context, limit)
        self._plan = plan
        self._name = plan.table.collection.namespace
        self._writes_seen = self._writes()

    def resume(self) -> None:
        plan, table = self._plan, self._plan.table
        if self.snapshot is None:
            table.collection.require_named(self._name)
            for scan in () if plan.blocking_sort else plan.scans:
                table.collection.require_index(scan.index)
        if plan.blocking_sort or self._writes_seen == self._writes():
            return
        self._writes_seen = self._writes()
        if self.last is not None and (rest := plan.batches_past(self.last, self.returned)):
            self._require_place(self.last.id)
            self.batches, self.pending = rest, []
        else:
            current = filter(None, map(table.get, [record.id for record in self.pending]))
            self.pending = [r for r in current if plan.query.filter.matches(r.document)]

    def _writes(self) -> tuple[int, int]:
        table = self._plan.table
        return table.version, table.collection.next_id

    def _require_place(self, record_id: int) -> None:
        table = self._plan.table
        evicts = "capped" in table.collection.options and self._plan.scans_collection
        if evicts and table.get(record_id) is None:
            raise MongoError(
                codes.CappedPositionLost,
                "CollectionScan died due to position in capped collection being deleted. "
                f"Last seen record id: RecordId({record_id})",
            )
