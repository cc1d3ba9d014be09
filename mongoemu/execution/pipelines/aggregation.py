"""The route of a command's pipeline: parse, optimise, plan and run. `replies` does the rest."""

from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from mongoemu.execution.pipelines.reuse import reused_pipeline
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
from mongoemu.execution.search import stages as search_stages  # noqa: F401 (likewise)
from mongoemu.node.locks.joined_tables import JoinedTables
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.metadata import provide, require_metadata, without_metadata
from mongoemu.query.pipeline import Pipeline, compile_stages
from mongoemu.query.pipeline.optimizer import split_query
from mongoemu.query.pipeline.projection import Projection
from mongoemu.query.pipeline.registry import STAGES
from mongoemu.query.pipeline.running import run_stages
from mongoemu.query.pipeline.stage import Batches, Stage, expanded, in_batches
from mongoemu.query.pipeline.views import ResolvedView, resolve_view, underlying
from mongoemu.query.planner import Plan
from mongoemu.query.planner.counting import blank_documents
from mongoemu.query.planner.covering import covered_paths, from_keys
from mongoemu.query.planner.searches import refuse_text_on_series
from mongoemu.query.planner.steps import Records
from mongoemu.query.slot_engine import push_down
from mongoemu.query.turns import in_turns
from mongoemu_storage.records import Record, column_of, documents_of
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import Document

if TYPE_CHECKING:
    from mongoemu.query.stages.sample import Sample

EXECUTING = "PlanExecutor error during aggregation"
_Take = Callable[[list[Record]], list[Document]]
_CHOOSING_SCAN = "Failed to determine whether query system can provide a DISTINCT_SCAN grouping"


class Aggregation:
    """`query` does the work of the leading stages through the planner, and `stages` the rest."""

    def __init__(self, operation: Operation, specs: list[Document], hint: Any = None) -> None:
        self.operation = operation
        namespace, collation = operation.namespace, operation.arguments.get("collation")
        first = STAGES.get(next(iter(specs[0]), "")) if specs else None
        view = None if first and first.describes_view else resolve_view(operation, namespace)
        if view is not None:
            if collation:
                view.check_collation(collation_of(collation))
            namespace, specs = view.namespace, view.pipeline + specs
            collation = view.collation.spec if view.collation else {"locale": "simple"}
        self.context = reading_context(operation, namespace, collation)
        self.context.has_records = True
        if view is not None:
            self.context.view_stages = view.pipeline
        self.context.may_use_disk = may_use_disk(operation)
        reused = reused_pipeline(operation, specs, self.context)
        self.pipeline = reused or self._new_pipeline(specs, view)
        self.query, self.stages = split_query(self.pipeline.stages, self.context, hint)

    def _new_pipeline(self, specs: list[Document], view: ResolvedView | None) -> Pipeline:
        try:
            stages = _compile(specs, self.context)
        except MongoError:
            if view is not None:
                _check_stored_view(self.operation, view)
            raise
        if any(stage.reads for stage in stages):  # sub-pipelines are given no records
            self.context.has_records = False
        require_metadata(self.context)
        refuse_text_on_series(self.context)
        if "sortKey" in self.context.found.meta_fields and _keys_without_sort(stages):
            raise bad_value("cannot use sortKey $meta projection without a sort")
        return push_down(Pipeline(stages, self.context))

    async def start(self) -> Plan | None:
        """Lock all its collections, and plan the query. None if there is nothing to read."""
        operation, pipeline = self.operation, self.pipeline
        reads = pipeline.reads and underlying(operation, pipeline.reads)
        await operation.node.locks.acquire(
            operation, self.context.namespace, *reads, *pipeline.writes, written=pipeline.writes
        )
        if reads and not pipeline.writes:
            operation.joined = JoinedTables(operation.node.catalog, map(operation.table, reads))
        table = None if pipeline.has_source else operation.table(self.context.namespace)
        return None if table is None else make_plan(operation, table, self.query)

    def batches(self, plan: Plan | None, take: _Take = column_of) -> Batches:
        """Run the stages on the plan's records, which `take` turns into documents."""
        if plan is None:
            return self._run(iter(()))
        if self.stages:
            self.stages[0].follow(plan)
            if self.stages[0].counts:
                return self._run(blank_documents(plan))
        if (drawn := self.drawn(plan)) is not None:
            return self._run(in_batches(documents_of(drawn)))
        return PipelineInput(self.operation, plan).results(partial(self.run_on, plan, take))

    def drawn(self, plan: Plan) -> list[Record] | None:
        """The records for a leading `$sample`, if they can be drawn without a scan."""
        samples = self.stages and self.stages[0].samples
        return cast("Sample", self.stages[0]).draw(plan) if samples else None

    def run_on(self, plan: Plan, take: _Take, records: Records) -> Batches:
        """Run the stages on these of the plan's records."""
        first = self.stages[0] if self.stages else None
        if wanted := self._wanted_metadata(first):
            return self._run([with_metadata(plan, r, wanted) for r in each] for each in records)
        batches = map(take, records)
        includes = isinstance(first, Projection) and first.includes and first.tree
        if includes and (paths := covered_paths(plan, includes)):
            batches = map(partial(from_keys, paths), batches)
        return self._run(batches)

    def _run(self, batches: Batches) -> Batches:
        return in_turns(run_stages(self.stages, batches), self.context)

    def _wanted_metadata(self, first: Stage | None) -> list[str]:
        """The records' `$meta` fields to attach. `recordId` needs a pushed-down `$project`."""
        if not self.context.found.meta_fields:
            return []
        projects = type(first) is Projection and first.projects
        projects &= self.query.sort is None or self.context.profile.record_id_survives_sort
        known = {"indexKey": True, "recordId": projects, "sortKey": True}
        return [name for name in known if known[name] and provide(self.context, name)]

    async def results(self) -> AsyncIterator[list[Document]]:
        """All the results, for a command that needs no cursor."""
        batches = self.batches(await self.start())
        try:
            for batch in batches:
                yield without_metadata(batch, self.context)
                await self.operation.checkpoint()
        except MongoError as error:
            raise error.within(EXECUTING) from None


def _check_stored_view(operation: Operation, view: ResolvedView) -> None:
    """Refuse a stored view that is invalid in this version, as it may come from another."""
    try:
        compile_stages(view.pipeline, Context(operation, view.namespace, view.collation))
    except MongoError as error:
        raise error.within(operation.profile.cannot_use(f"view {operation.namespace}")) from None


def _compile(specs: list[Document], context: Context) -> list[Stage]:
    try:
        return expanded(compile_stages(specs, context))
    except MongoError as error:
        if error.code == 40218:  # a `$meta` field that nothing provides
            sort = next((spec for spec in specs if "$match" not in spec), {}).get("$sort")
            if type(sort) is dict and dict in map(type, sort.values()):
                error.within(_CHOOSING_SCAN)
        raise


def _keys_without_sort(stages: list[Stage]) -> bool:
    first = stages[0]
    projects = type(first) is Projection and first.projects and type(first.spec) is dict
    return projects and {"$meta": "sortKey"} in first.spec.values()
