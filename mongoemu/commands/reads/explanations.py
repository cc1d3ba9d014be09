"""The sections of `explain`'s reply, for a query or a pipeline, at each verbosity."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

from bson import Int64

from mongoemu.commands.admin.handshake import VERSION_TEXT
from mongoemu.commands.operation import Operation
from mongoemu.query.filters.nodes import Or
from mongoemu.query.planner import Plan, Query
from mongoemu.query.planner.explanation import (
    Outer,
    count_keys_past_ranges,
    describe,
    filter_on_keys,
    projected,
    skipping_keys,
    subplanned,
)
from mongoemu.query.planner.index_scans import Lookup
from mongoemu.query.planner.lookups import express_lookup
from mongoemu.query.planner.plans import ranked_plans
from mongoemu.query.planner.shapes import index_filter, shape_of
from mongoemu.query.planner.steps import Nothing, Records, Step
from mongoemu_storage.records import documents_of
from mongoemu_storage.values import Document

if TYPE_CHECKING:
    from mongoemu.commands.reads.aggregation import Aggregation

_LIMITS_REACHED = (
    "maxIndexedOrSolutionsReached",
    "maxIndexedAndSolutionsReached",
    "maxScansToExplodeReached",
    "prunedSimilarIndexes",
)
_SINGLE_READS = 10_000


class Explanation:
    def __init__(self, operation: Operation, verbosity: str) -> None:
        self.operation = operation
        self.verbosity = verbosity
        self.runs = verbosity != "queryPlanner"

    async def of_query(
        self,
        query: Query,
        finish: Callable[[Step], Step],
        express: bool = False,
    ) -> Document:
        """`finish` adds the command's own stages to a plan's."""
        plans = self._plans(query, express)
        if plans and self.runs:
            await self._drain(_stepwise(plans[0]))
        await self._try_rejected(plans)
        return self.of_steps(query, list(map(finish, _roots(plans))))

    async def of_pipeline(self, aggregation: Aggregation) -> Document:
        query, stages = aggregation.query, aggregation.stages
        await aggregation.start()
        plans = [] if aggregation.pipeline.has_source else self._plans(query, not stages)
        counts = [0] * len(stages)
        if self.runs:
            batches: Any = map(documents_of, _stepwise(plans[0]) if plans else ())
            for place, stage in enumerate(stages):
                batches = _counted(batches if stage.writes else stage.run(batches), counts, place)
            await self._drain(batches)
            await self._try_rejected(plans)
        roots = _roots(plans)
        rest = list(zip(stages, counts))
        if rest and rest[0][0].name == "$project":
            projection = rest.pop(0)[0].spec
            roots = [projected(root, projection) for root in roots]
        if all(stage.name in ("$group", "$count") for stage, _ in rest):
            for _, count in rest:
                roots = [Outer("GROUP", root, returned=count) for root in roots]
            return self.of_steps(query, roots, whole_pipeline=True, slot_based=bool(rest))
        shown = [{stage.name: stage.spec, **self._stage_counts(count)} for stage, count in rest]
        if not aggregation.pipeline.has_source:
            cursor, name = self.of_steps(query, roots), "$cursor"
            del cursor["explainVersion"]
            if shown and "$geoNear" in shown[0]:
                name, shown = "$geoNearCursor", shown[1:]
            shown.insert(0, {name: cursor, **self._stage_counts(roots[0].returned)})
        return {"explainVersion": "1", "stages": shown}

    def of_steps(
        self,
        query: Query,
        roots: Sequence[Step],
        whole_pipeline: bool = False,
        slot_based: bool = False,
    ) -> Document:
        """The first of the plans is the winner."""
        table = self.operation.table(query.context.namespace)
        by_branch = type(query.filter.root) is Or and query.is_unguided and not query.distinct
        if table and by_branch and not slot_based:
            roots = [subplanned(roots[0])]
        shapes = [describe(root, False) for root in roots]
        winner, *rejected = (
            {"isCached": False, **({"queryPlan": shape} if slot_based else shape)}
            for shape in shapes
        )
        digest = hashlib.sha256(shape_of(query).encode()).hexdigest().upper()
        hashes = {"queryHash": digest[:8], "planCacheShapeHash": digest[:8]}
        reply: Document = {
            "explainVersion": "2" if slot_based else "1",
            "queryPlanner": {
                "namespace": str(query.context.namespace),
                "parsedQuery": query.filter.root.serialize(),
                **({"collation": query.context.collation.spec} if query.context.collation else {}),
                "indexFilterSet": bool(table and index_filter(table.collection, query)),
                **({**hashes, "planCacheKey": digest[8:16]} if table else {}),
                "optimizationTimeMillis": 0,
                **({"optimizedPipeline": True} if whole_pipeline else {}),
                **dict.fromkeys(_LIMITS_REACHED, False),
                "winningPlan": winner,
                "rejectedPlans": rejected,
            },
        }
        if self.runs:
            stats = {"executionSuccess": True, **self._statistics(roots[0], "executionTimeMillis")}
            if self.verbosity == "allPlansExecution":
                stats["allPlansExecution"] = [
                    self._statistics(root, "executionTimeMillisEstimate")
                    for root in (roots if rejected else ())
                ]
            reply["executionStats"] = stats
        return reply

    def surroundings(self, body: Document) -> Document:
        topology = self.operation.node.topology
        return {
            "command": body,
            "serverInfo": {
                "host": topology.host.rpartition(":")[0],
                "port": topology.port,
                "version": VERSION_TEXT,
            },
        }

    def _plans(self, query: Query, express: bool) -> list[Plan]:
        table = self.operation.table(query.context.namespace)
        if table is None:
            return []
        if express and (lookup := express_lookup(table.collection, query)):
            return [Plan(table, query, lookup, True)]
        plans = ranked_plans(table, query)
        for plan in plans:
            filter_on_keys(plan.root)
            if not query.counts:
                plan.root = skipping_keys(plan.root)
        return plans

    async def _try_rejected(self, plans: list[Plan]) -> None:
        for plan in plans[1:] if self.verbosity == "allPlansExecution" else ():
            await self._drain(_stepwise(plan))

    async def _drain(self, work: Iterator[object]) -> None:
        for _ in work:
            await self.operation.checkpoint()

    def _statistics(self, root: Step, time_name: str) -> Document:
        elapsed = self.operation.node.clock.monotonic() - self.operation.started
        return {
            "nReturned": root.returned,
            time_name: int(elapsed * 1000),
            "totalKeysExamined": sum(step.keys_examined for step in root.walk()),
            "totalDocsExamined": sum(step.documents_examined for step in root.walk()),
            "executionStages": {"isCached": False, **describe(root, True)},
        }

    def _stage_counts(self, returned: int) -> Document:
        counts = {"nReturned": Int64(returned), "executionTimeMillisEstimate": Int64(0)}
        return counts if self.runs else {}


def _roots(plans: list[Plan]) -> list[Step]:
    for plan in plans:
        if lookups := [step for step in plan.root.walk() if isinstance(step, Lookup)]:
            return [lookups[0]]  # an express plan shows no limit
    return [plan.root for plan in plans] or [Nothing()]


def _stepwise(plan: Plan) -> Records:
    """A record at a time, at first, so that a limit stops the plan where it stops mongod's."""
    yield from plan.batches(chain(repeat(1, _SINGLE_READS), repeat(128)))
    count_keys_past_ranges(plan.root, plan.table)


def _counted(batches: Iterator[list[Any]], counts: list[int], place: int) -> Iterator[list[Any]]:
    for batch in batches:
        counts[place] += len(batch)
        yield batch
