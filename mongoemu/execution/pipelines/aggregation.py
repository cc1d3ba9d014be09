"""A pipeline compiled for a command's collection or view, and how its stages are fed."""

from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

from mongoemu.execution.reads.plan_cursors import PipelineInput
from mongoemu.execution.reads.projected import with_metadata
from mongoemu.execution.reads.reading import make_plan, may_use_disk, reading_context
from mongoemu.execution.reports import (  # noqa: F401 (they register their stages)
    cluster,
    collections,
    indexes,
    operations,
    sessions,
    storage,
)
from mongoemu.execution.rules import collation_of
from mongoemu.node.operation import Operation
from mongoemu.query.context import NO_DISK, Context
from mongoemu.query.metadata import OF_RECORDS, provide, require_metadata, without_metadata
from mongoemu.query.pipeline import Pipeline, compile_stages, expanded, run_stages
from mongoemu.query.pipeline.optimizer import split_query
from mongoemu.query.pipeline.stage import BATCH_SIZE, Batches, Stage, in_batches
from mongoemu.query.pipeline.view_graph import underlying
from mongoemu.query.pipeline.views import resolve_view
from mongoemu.query.planner import Plan
from mongoemu.query.planner.counting import partial_counts
from mongoemu.query.planner.covering import covered_paths, from_keys
from mongoemu.query.planner.searches import refuse_text_on_series
from mongoemu.query.planner.steps import Records
from mongoemu.query.slot_engine.push_down import push_down
from mongoemu.query.stages.reshaping import Projection
from mongoemu.query.stages.sample import Sample
from mongoemu.query.turns import in_turns
from mongoemu_storage.records import Record, column_of, documents_of
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

EXECUTING = "PlanExecutor error during aggregation"
_FROM_THE_PLAN = ("$meta:indexKey", "$meta:recordId", "$meta:sortKey")
_Take = Callable[[list[Record]], list[Document]]
_CHOOSING_SCAN = "Failed to determine whether query system can provide a DISTINCT_SCAN grouping"


class Aggregation:
    """`query` does the work of the leading stages through the planner, and `stages` the rest."""

    def __init__(self, operation: Operation, specs: list[Document], hint: Any = None) -> None:
        self.operation = operation
        namespace, collation = operation.namespace, operation.arguments.get("collation")
        about_the_view = bool(specs) and "$collStats" in specs[0]
        view = None if about_the_view else resolve_view(operation, namespace)
        if view is not None:
            if collation:
                view.check_collation(collation_of(collation))
            namespace, specs = view.namespace, view.pipeline + specs
            collation = view.collation.spec if view.collation else {"locale": "simple"}
        self.context = reading_context(operation, namespace, collation)
        self.context.features.add(OF_RECORDS)
        if not may_use_disk(operation):
            self.context.features.add(NO_DISK)
        stages = _compile(specs, self.context)
        if any(stage.reads for stage in stages):  # sub-pipelines are given no records
            self.context.features.remove(OF_RECORDS)
        require_metadata(self.context)
        refuse_text_on_series(self.context)
        if "$meta:sortKey" in self.context.features and _keys_without_sort(stages):
            raise MongoError(codes.BadValue, "cannot use sortKey $meta projection without a sort")
        self.pipeline = Pipeline(stages, self.context)
        push_down(self.pipeline.stages, self.context)
        self.query, self.stages = split_query(self.pipeline.stages, self.context, hint)

    async def start(self) -> Plan | None:
        """Enter all its collections, and plan the query. None if there is nothing to read."""
        operation, pipeline = self.operation, self.pipeline
        reads = pipeline.reads and underlying(operation, pipeline.reads)
        await operation.node.locks.acquire(
            operation, self.context.namespace, *reads, *pipeline.writes
        )
        table = None if pipeline.has_source else operation.table(self.context.namespace)
        return None if table is None else make_plan(operation, table, self.query)

    def batches(self, plan: Plan | None, take: _Take = column_of) -> Batches:
        if plan is None:
            batches = run_stages(self.stages, iter(()))
        elif drawn := self.drawn(plan):
            batches = run_stages(self.stages[1:], in_batches(documents_of(drawn)))
        elif self.stages and _only_counts(self.stages[0]):
            batches = run_stages(self.stages, _blanks(plan))
        else:
            return PipelineInput(self.operation, plan).results(partial(self.run, plan, take))
        return in_turns(batches, self.context)

    def run(self, plan: Plan, take: _Take, records: Records) -> Batches:
        return in_turns(run_stages(self.stages, self.inputs(plan, take, records)), self.context)

    def drawn(self, plan: Plan) -> list[Record] | None:
        """The records of a leading `$sample`, if they can be picked without a scan."""
        first = self.pipeline.stages[0] if self.pipeline.stages else None
        return first.draw(plan.table) if isinstance(first, Sample) else None

    def inputs(self, plan: Plan, take: _Take, records: Records) -> Batches:
        first = self.stages[0] if self.stages else None
        if wanted := self._wanted_metadata(first):
            return ([with_metadata(plan, r, wanted) for r in each] for each in records)
        batches = map(take, records)
        includes = isinstance(first, Projection) and first.includes and first.tree
        if includes and (paths := covered_paths(plan, includes)):
            return map(partial(from_keys, paths), batches)
        return batches

    def _wanted_metadata(self, first: Stage | None) -> list[str]:
        """In mongod, record ids reach only a `$project` that the query takes over."""
        if self.context.features.isdisjoint(_FROM_THE_PLAN):
            return []
        projects = first is not None and first.name == "$project" and self.query.sort is None
        known = {"indexKey": True, "recordId": projects, "sortKey": True}
        return [name for name in known if known[name] and provide(self.context, name)]

    async def results(self) -> AsyncIterator[list[Document]]:
        """For a command that takes them all."""
        batches = self.batches(await self.start())
        try:
            for batch in batches:
                yield without_metadata(batch, self.context)
                await self.operation.checkpoint()
        except MongoError as error:
            raise error.within(EXECUTING) from None


def _compile(specs: list[Document], context: Context) -> list[Stage]:
    try:
        return expanded(compile_stages(specs, context))
    except MongoError as error:
        first = (
            next((spec for spec in specs if "$match" not in spec), {})
            if error.code == 40218
            else {}
        )
        if "$meta" in repr(first.get("$sort")):
            error.within(_CHOOSING_SCAN)
        raise


def _keys_without_sort(stages: list[Stage]) -> bool:
    return stages[0].name == "$project" and {"$meta": "sortKey"} in stages[0].spec.values()


def _only_counts(stage: Stage) -> bool:
    """`$count`, or the `$group` that drivers send for `countDocuments`."""
    return stage.name == "$count" or (
        stage.name == "$group"
        and all(
            value in (None, 1) if name == "_id" else value == {"$sum": 1}
            for name, value in stage.spec.items()
        )
    )


def _blanks(plan: Plan) -> Batches:
    """An empty document for each of the plan's records."""
    size = 10 * BATCH_SIZE
    for count in partial_counts(plan):
        for start in range(0, count + 1, size):
            yield [{}] * min(size, count - start)
