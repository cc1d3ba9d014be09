"""A pipeline's first reply, from the cursor that suits its stages."""

from functools import cached_property, partial

from mongoemu.execution.pipelines.aggregation import EXECUTING, Aggregation
from mongoemu.execution.pipelines.unwinding import encode_unwound, only_unwinds, unwound
from mongoemu.execution.reads.excerpts import FEWEST_RECORDS, Excerpts, are_excerpts, excerpts_for
from mongoemu.execution.reads.plan_cursors import PipelineInput, PlanCursor, known_end, writes_to
from mongoemu.execution.reads.reading import raw_bytes
from mongoemu.execution.reads.results import encode_results
from mongoemu.node.command import Pieces
from mongoemu.node.cursors import BatchCursor, Cursor, documents_cursor, first_reply
from mongoemu.query.metadata import without_metadata
from mongoemu.query.pipeline.projection import Projection
from mongoemu.query.pipeline.views import underlying
from mongoemu.query.stages.joins.joining import JoinStage, joins_within
from mongoemu_storage.records import Record, column_of
from mongoemu_storage.values.types import Document


async def pipeline_reply(aggregation: Aggregation, batch_size: int | None) -> Pieces:
    cursor = await _cursor(aggregation)
    if isinstance(cursor, BatchCursor) and aggregation.pipeline.reads:
        cursor.before_reply = _Joins(aggregation).begin_reply
    return await first_reply(cursor, batch_size)


async def _cursor(aggregation: Aggregation) -> Cursor:
    operation, stages = aggregation.operation, aggregation.stages
    if stages and stages[-1].writes:
        from mongoemu.execution.pipelines.output import write_output

        await write_output(aggregation)
        return documents_cursor(operation, operation.namespace, [])
    plan, results = await aggregation.start(), _Results(aggregation)
    if plan is not None and len(stages) == 1 and (drawn := aggregation.drawn(plan)):
        return BatchCursor(operation, operation.namespace, iter([drawn]), raw_bytes, EXECUTING)
    if plan is not None and only_unwinds(stages, aggregation.context):
        rows = PipelineInput(operation, plan).results(partial(unwound, stages[0]))
        return BatchCursor(operation, operation.namespace, rows, encode_unwound, EXECUTING)
    if plan is None or not _is_all_a_query(aggregation):
        batches = aggregation.batches(plan, results.take)
        return BatchCursor(operation, operation.namespace, batches, results.encode, EXECUTING)
    end = known_end(plan) if operation.profile.ends_cursors_early else 0
    if not stages:
        return PlanCursor(operation, plan, raw_bytes, EXECUTING, end)
    run = partial(aggregation.run_on, plan, results.take)
    return PlanCursor(operation, plan, results.encode, EXECUTING, end, run)


def _is_all_a_query(aggregation: Aggregation) -> bool:
    """Whether mongod runs every stage within the query, whose cursor sees later writes.

    The query can take over one projection, and in the slot-based engine plain lookups after it.
    """
    if not (stages := aggregation.stages):
        return True
    lookups = stages[1:] if type(stages[0]) is Projection and stages[0].projects else stages
    in_slots = aggregation.context.profile.slot_engine
    return aggregation.query.search is None and all(
        in_slots and each.plain_join for each in lookups
    )


class _Joins:
    """Makes each reply's joins read the other collections as they are at its `getMore`."""

    def __init__(self, aggregation: Aggregation) -> None:
        self._operation = operation = aggregation.operation
        self._stages = aggregation.stages
        self._namespaces = underlying(operation, aggregation.pipeline.reads)
        self._writes_seen = self._writes()

    def begin_reply(self, size: float) -> None:
        before, self._writes_seen = self._writes_seen, self._writes()
        if self._writes_seen != before:
            for join in joins_within(self._stages):
                join.refresh()
        for stage in reversed(self._stages):
            if stage.groups or stage.sorts_by:  # all before it run within the first reply
                break
            if isinstance(stage, JoinStage):
                stage.begin_reply(size)

    def _writes(self) -> list[tuple[int, int] | None]:
        tables = map(self._operation.table, self._namespaces)
        return [None if table is None else writes_to(table) for table in tables]


class _Results:
    """Feeds records to the stages and encodes the results, by `Excerpts` where faster."""

    def __init__(self, aggregation: Aggregation) -> None:
        self._aggregation = aggregation

    @cached_property
    def _excerpts(self) -> Excerpts | None:
        return excerpts_for(self._aggregation.stages, self._aggregation.context)

    def take(self, records: list[Record]) -> list[Document]:
        if len(records) >= FEWEST_RECORDS and self._excerpts:
            return self._excerpts.take(records)
        return column_of(records)

    def encode(self, results: list[Document]) -> list[bytes]:
        results = without_metadata(results, self._aggregation.context)
        if are_excerpts(results) and self._excerpts:
            return self._excerpts.encode(results)
        return encode_results(results)
