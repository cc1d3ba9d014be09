"""A pipeline compiled for a command's collection or view, and the ways to run it."""

from collections.abc import AsyncIterator, Callable
from functools import partial
from itertools import chain
from typing import Any

from mongoemu.commands.admin import (  # noqa: F401 (they register stages)
    cluster_stages,
    current_operations,
    session_listing,
    statistics,
)
from mongoemu.commands.catalog import catalog_stage, index_stats  # noqa: F401 (so do these)
from mongoemu.commands.cursors import (
    SURELY_FITS,
    BatchCursor,
    Cursor,
    documents_cursor,
    first_reply,
    only_reply,
)
from mongoemu.commands.operation import Operation
from mongoemu.commands.reads.excerpts import FEWEST_RECORDS, Excerpts, excerpts_for
from mongoemu.commands.reads.plan_cursors import PipelineInput, PlanCursor
from mongoemu.commands.reads.projected import with_metadata
from mongoemu.commands.reads.reading import make_plan, may_use_disk, raw_bytes, reading_context
from mongoemu.commands.reads.results import encode_results
from mongoemu.commands.rules import collation_of
from mongoemu.commands.table import Pieces
from mongoemu.query.context import NO_DISK, Context
from mongoemu.query.metadata import OF_RECORDS, provide, require_metadata, without_metadata
from mongoemu.query.pipeline import Pipeline, compile_stages, expanded, run_stages
from mongoemu.query.pipeline.engines import push_down
from mongoemu.query.pipeline.optimizer import split_query
from mongoemu.query.pipeline.view_graph import underlying
from mongoemu.query.pipeline.views import resolve_view
from mongoemu.query.planner import Plan
from mongoemu.query.planner.counting import partial_counts
from mongoemu.query.planner.covering import covered_paths, from_keys
from mongoemu.query.planner.searches import refuse_text_on_series
from mongoemu.query.planner.steps import Records
from mongoemu.query.stages.registry import BATCH_SIZE, Batches, Stage, in_batches
from mongoemu.query.stages.reshaping import Projection
from mongoemu.query.stages.sample import Sample
from mongoemu.query.turns import in_turns, may_be_slow
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError
from mongoemu_storage.records import Record, column_of, documents_of
from mongoemu_storage.values import Document

EXECUTING = "PlanExecutor error during aggregation"
_FROM_THE_PLAN = ("$meta:indexKey", "$meta:recordId", "$meta:sortKey")
_FEW_STEPS = 8
_FEW_RESULTS = 8  # each may be as large as a reply
_Take = Callable[[list[Record]], list[Document]]
_CHOOSING_SCAN = "Failed to determine whether query system can provide a DISTINCT_SCAN grouping"


class Aggregation:
    """`query` does the work of the leading stages through the planner, and `stages` the rest."""

    _excerpts: Excerpts | None = None
    _weighed_excerpts = False  # not until there are enough records to be worth it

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
        await operation.node.gates.enter(
            operation, self.context.namespace, *reads, *pipeline.writes
        )
        table = None if pipeline.has_source else operation.table(self.context.namespace)
        return None if table is None else make_plan(operation, table, self.query)

    def batches(self, plan: Plan | None, take: _Take = column_of) -> Batches:
        if plan is None:
            batches = run_stages(self.stages, iter(()))
        elif drawn := self._drawn(plan):
            batches = run_stages(self.stages[1:], in_batches(documents_of(drawn)))
        elif self.stages and _only_counts(self.stages[0]):
            batches = run_stages(self.stages, _blanks(plan))
        else:
            return PipelineInput(self.operation, plan).results(partial(self._run, plan, take))
        return in_turns(batches, self.context)

    def _run(self, plan: Plan, take: _Take, records: Records) -> Batches:
        return in_turns(run_stages(self.stages, self._documents(plan, take, records)), self.context)

    def _drawn(self, plan: Plan) -> list[Record] | None:
        first = self.pipeline.stages[0] if self.pipeline.stages else None
        return first.draw(plan.table) if isinstance(first, Sample) else None

    def _documents(self, plan: Plan, take: _Take, records: Records) -> Batches:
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

    async def reply(self, batch_size: int | None) -> Pieces:
        operation, namespace = self.operation, self.operation.namespace
        cursor: Cursor
        if self.stages and self.stages[-1].writes:
            from mongoemu.commands.reads.pipeline_output import write_output

            await write_output(self)
            return await first_reply(documents_cursor(operation, namespace, []))
        plan = await self.start()
        if plan is not None and batch_size is None and (few := self._few_records(plan)) is not None:
            if self.stages:
                return await self._short_reply(plan, few)
            if len(few) < 2:
                return only_reply(namespace, raw_bytes(few))
        if plan is not None and not self.stages:
            cursor = PlanCursor(operation, plan, raw_bytes, EXECUTING)
        elif plan is not None and self._is_all_a_query():
            run = partial(self._run, plan, self._take)
            cursor = PlanCursor(operation, plan, self._encode, EXECUTING, convert=run)
        elif plan is not None and len(self.stages) == 1 and (drawn := self._drawn(plan)):
            cursor = BatchCursor(operation, namespace, iter([drawn]), raw_bytes, EXECUTING)
        else:
            batches = self.batches(plan, self._take)
            cursor = BatchCursor(operation, namespace, batches, self._encode, EXECUTING)
        return await first_reply(cursor, batch_size)

    def _few_records(self, plan: Plan) -> list[Record] | None:
        operation = self.operation
        plain = operation.snapshot is operation.transaction and operation.trace is None
        return plan.at_once() if plain and not may_be_slow(self.context) else None

    async def _short_reply(self, plan: Plan, records: list[Record]) -> Pieces:
        """A few records seldom make so much work, or so many results, as to need a cursor."""
        batches = run_stages(self.stages, self._documents(plan, documents_of, iter([records])))
        documents: list[Document] = []
        try:
            for steps, batch in enumerate(batches):
                documents += batch
                if steps > _FEW_STEPS or len(documents) > _FEW_RESULTS:
                    break
            else:
                if sum(map(len, raws := self._encode(documents))) < SURELY_FITS:
                    return only_reply(self.operation.namespace, raws)
        except MongoError as error:
            raise error.within(EXECUTING) from None
        rest = chain([documents], batches)
        return await first_reply(
            BatchCursor(self.operation, self.operation.namespace, rest, self._encode, EXECUTING)
        )

    def _is_all_a_query(self) -> bool:
        """Whether mongod does the rest in the query too: a projection, and simple lookups."""
        first, *rest = self.stages
        lookups = rest if first.name in ("$project", "$unset") else self.stages
        return self.query.search is None and all(
            stage.name == "$lookup" and "pipeline" not in stage.spec for stage in lookups
        )

    def _take(self, records: list[Record]) -> list[Document]:
        if len(records) >= FEWEST_RECORDS and not self._weighed_excerpts:
            self._weighed_excerpts = True
            self._excerpts = excerpts_for(self.stages, self.context)
        return column_of(records) if self._excerpts is None else self._excerpts.take(records)

    def _encode(self, documents: list[Document]) -> list[bytes]:
        encode = encode_results if self._excerpts is None else self._excerpts.encode
        return encode(without_metadata(documents, self.context))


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
