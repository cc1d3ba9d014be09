"""A pipeline's first reply: all of a short result, or else the cursor that suits its stages."""

from functools import cached_property, partial
from itertools import chain

from mongoemu.execution.pipelines.aggregation import EXECUTING, Aggregation
from mongoemu.execution.reads.excerpts import FEWEST_RECORDS, Excerpts, are_excerpts, excerpts_for
from mongoemu.execution.reads.plan_cursors import PlanCursor
from mongoemu.execution.reads.reading import raw_bytes
from mongoemu.execution.reads.results import encode_results
from mongoemu.node.command import Pieces
from mongoemu.node.cursors import (
    SURELY_FITS,
    BatchCursor,
    Cursor,
    documents_cursor,
    first_reply,
    only_reply,
)
from mongoemu.query.metadata import without_metadata
from mongoemu.query.pipeline import run_stages
from mongoemu.query.planner import Plan
from mongoemu.query.turns import may_be_slow
from mongoemu_storage.records import Record, column_of, documents_of
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_FEW_STEPS = 8
_FEW_RESULTS = 8  # each may be as large as a reply


async def pipeline_reply(aggregation: Aggregation, batch_size: int | None) -> Pieces:
    operation, stages = aggregation.operation, aggregation.stages
    if stages and stages[-1].writes:
        from mongoemu.execution.pipelines.output import write_output

        await write_output(aggregation)
        return await first_reply(documents_cursor(operation, operation.namespace, []))
    plan = await aggregation.start()
    few = None if plan is None or batch_size is not None else _few_records(aggregation, plan)
    if plan is not None and few is not None:
        if stages:
            return await _short_reply(aggregation, plan, few)
        if len(few) < 2:
            return only_reply(operation.namespace, raw_bytes(few))
    return await first_reply(_cursor(aggregation, plan), batch_size)


def _few_records(aggregation: Aggregation, plan: Plan) -> list[Record] | None:
    operation = aggregation.operation
    plain = operation.snapshot is operation.transaction and operation.trace is None
    return plan.at_once() if plain and not may_be_slow(aggregation.context) else None


async def _short_reply(aggregation: Aggregation, plan: Plan, records: list[Record]) -> Pieces:
    """A few records seldom make so much work, or so many results, as to need a cursor."""
    operation, encode = aggregation.operation, _Results(aggregation).encode
    inputs = aggregation.inputs(plan, documents_of, iter([records]))
    batches = run_stages(aggregation.stages, inputs)
    documents: list[Document] = []
    try:
        for steps, batch in enumerate(batches):
            documents += batch
            if steps > _FEW_STEPS or len(documents) > _FEW_RESULTS:
                break
        else:
            if sum(map(len, raws := encode(documents))) < SURELY_FITS:
                return only_reply(operation.namespace, raws)
    except MongoError as error:
        raise error.within(EXECUTING) from None
    rest = chain([documents], batches)
    return await first_reply(BatchCursor(operation, operation.namespace, rest, encode, EXECUTING))


def _cursor(aggregation: Aggregation, plan: Plan | None) -> Cursor:
    operation, stages, results = aggregation.operation, aggregation.stages, _Results(aggregation)
    if plan is not None:
        if not stages:
            return PlanCursor(operation, plan, raw_bytes, EXECUTING)
        if _is_all_a_query(aggregation):
            run = partial(aggregation.run, plan, results.take)
            return PlanCursor(operation, plan, results.encode, EXECUTING, convert=run)
        if len(stages) == 1 and (drawn := aggregation.drawn(plan)):
            return BatchCursor(operation, operation.namespace, iter([drawn]), raw_bytes, EXECUTING)
    batches = aggregation.batches(plan, results.take)
    return BatchCursor(operation, operation.namespace, batches, results.encode, EXECUTING)


def _is_all_a_query(aggregation: Aggregation) -> bool:
    """Whether mongod does the rest in the query too: a projection, and simple lookups."""
    first, *rest = aggregation.stages
    lookups = rest if first.name in ("$project", "$unset") else aggregation.stages
    return aggregation.query.search is None and all(
        stage.name == "$lookup" and "pipeline" not in stage.spec for stage in lookups
    )


class _Results:
    """Takes records to the stages and encodes what they make, as excerpts where that pays."""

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
