"""The sections of `explain`'s reply, at each verbosity."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat

from mongoemu.node.operation import Operation
from mongoemu.query.filters.nodes import ALWAYS_FALSE, Or
from mongoemu.query.planner import Plan, Query
from mongoemu.query.planner.explain.arrangement import arrange
from mongoemu.query.planner.explain.description import (
    Describer,
    Express,
    IdHack,
    Outer,
    shown_filter,
)
from mongoemu.query.planner.explain.express import express_index, is_id_query
from mongoemu.query.planner.plans import ranked_plans
from mongoemu.query.planner.shapes import index_filter, shape_of
from mongoemu.query.planner.steps import Records, Step
from mongoemu.query.planner.steps.lookups import find_lookup
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_LIMITS_REACHED = (
    "maxIndexedOrSolutionsReached",
    "maxIndexedAndSolutionsReached",
    "maxScansToExplodeReached",
    "prunedSimilarIndexes",
)
_SINGLE_READS = 10_000


_COMMAND_STAGES = ("COUNT", "UPDATE", "DELETE", "BATCHED_DELETE")


class Explanation:
    shape: str | None = None  # the query's shape, for commands whose reply has its hash
    express = True  # whether mongod has an express stage for the command
    parsed = True  # false where mongod answers without parsing the filter
    _failure: MongoError | None = None

    def __init__(self, operation: Operation, verbosity: str) -> None:
        self.operation = operation
        self.profile = operation.profile
        self.verbosity = verbosity
        self.runs = verbosity != "queryPlanner"

    async def of_query(
        self,
        query: Query,
        finish: Callable[[Step], Step],
        paths: Sequence[str] | None = None,
    ) -> Document:
        """Explain a query that reads the fields `paths`. `finish` adds the command's stages."""
        plans = self.plans(query, paths)
        if plans and self.runs:
            try:
                await self.drain(stepwise(plans[0]))
            except MongoError as error:
                self.operation.check_interrupt()
                self._failure = error
            else:
                await self.try_rejected(plans)
        return self.of_steps(query, list(map(finish, self.roots(query, plans))))

    def plans(self, query: Query, paths: Sequence[str] | None) -> list[Plan]:
        """The candidate plans, with the winner first."""
        table = self.operation.table(query.context.namespace)
        plans = [] if table is None else ranked_plans(table, query)
        lookup = table and find_lookup(table.collection, query)
        if lookup and lookup.index.unique:  # mongod considers no other index then
            plans = [p for p in plans if [s.index for s in p.scans] == [lookup.index]][:1] or plans
        for plan in plans:
            arrange(plan, paths)
        return plans

    def roots(self, query: Query, plans: list[Plan]) -> list[Step]:
        if not plans or (query.filter.root is ALWAYS_FALSE and query.is_unguided):
            reason = "predicateEvalsToFalse" if plans else "nonExistentNamespace"
            return [Outer("EOF", None, {"type": reason} if self.profile.eof_shows_reason else {})]
        index, found = express_index(plans[0].table.collection, query), plans[0].root.returned
        if index is not None and self.express and self.profile.express_stages:
            return [Express(index, found)]
        if index is not None and is_id_query(query) and "clustered" not in index.spec:
            return [IdHack(found, reads_past_end=not self.profile.express_stages)]
        return [plan.root for plan in plans]

    async def try_rejected(self, plans: list[Plan]) -> None:
        for plan in plans[1:] if self.verbosity == "allPlansExecution" else ():
            await self.drain(stepwise(plan))

    async def drain(self, work: Iterator[object]) -> None:
        for _ in work:
            await self.operation.checkpoint()

    def of_steps(
        self,
        query: Query,
        roots: Sequence[Step],
        whole_pipeline: bool = False,
        pushed_down: bool = False,
    ) -> Document:
        table = self.operation.table(query.context.namespace)
        if table and type(query.filter.root) is Or and query.is_unguided and not pushed_down:
            roots = [_subplanned(roots[0])]
        shapes = [Describer(query.context, numbered=pushed_down).describe(root) for root in roots]
        winner, *rejected = (
            self._plan({"queryPlan": shape} if pushed_down else shape) for shape in shapes
        )
        planner = {
            "namespace": str(query.context.namespace),
            **(self._parsed(query) if self.parsed else {}),
            "optimizationTimeMillis": 0,
            **({"optimizedPipeline": True} if whole_pipeline else {}),
            **dict.fromkeys(_LIMITS_REACHED, False),
            "winningPlan": winner,
            "rejectedPlans": rejected,
        }
        reply: Document = {
            "explainVersion": "2" if pushed_down else "1",
            "queryPlanner": self.profile.laid_out("queryPlanner", planner),
        }
        if self.runs:
            stats = self._outcome() | self._statistics(query, roots[0], "executionTimeMillis")
            if self.verbosity == "allPlansExecution":
                stats["allPlansExecution"] = [
                    self._statistics(query, root, "executionTimeMillisEstimate")
                    for root in (roots if rejected else ())
                ]
            reply["executionStats"] = stats
        return reply

    def completed(self, reply: Document, command: Document) -> Document:
        endpoint = self.operation.endpoint
        server = {
            "serverInfo": {
                "host": endpoint.host.rpartition(":")[0],
                "port": endpoint.port,
                "version": self.operation.node.profile.release,
                "gitVersion": "mongoemu",
            },
            "serverParameters": dict(self.profile.explained_parameters),
        }
        if self.shape is not None:
            reply |= self.profile.laid_out("explain", {"queryShapeHash": _digest(self.shape)})
        if "stages" in reply:
            return {**reply, **server, "command": command}
        return {**reply, "command": command, **server}

    def _parsed(self, query: Query) -> Document:
        table, collation = self.operation.table(query.context.namespace), query.context.collation
        digest = _digest(shape_of(query))
        names = str([index.name for index in table.collection.indexes]) if table else ""
        hashes = {"queryHash": digest[:8], "planCacheShapeHash": digest[:8]}
        return {
            "parsedQuery": shown_filter(query.filter.root),
            **({"collation": collation.spec} if collation else {}),
            "indexFilterSet": bool(table and index_filter(table.collection, query)),
            **({**hashes, "planCacheKey": _digest(digest + names)[:8]} if table else {}),
        }

    def _plan(self, top_stage: Document) -> Document:
        return self.profile.laid_out("plan", {"isCached": False} | top_stage)

    def _outcome(self) -> Document:
        if (error := self._failure) is None:
            return {"executionSuccess": True}
        return {"executionSuccess": False, "errorMessage": error.message, "errorCode": error.code}

    def _statistics(self, query: Query, root: Step, time_name: str) -> Document:
        elapsed = self.operation.node.clock.monotonic() - self.operation.started
        failed = self._failure is not None
        return {
            "nReturned": root.returned,
            time_name: int(elapsed * 1000),
            "totalKeysExamined": sum(step.keys_examined for step in root.walk()),
            "totalDocsExamined": sum(step.documents_examined for step in root.walk()),
            **({"failed": True} if failed else {}),
            "executionStages": self._plan(
                Describer(query.context, with_counts=True).describe(root, failed)
            ),
        }


def stepwise(plan: Plan) -> Records:
    """Read single records at first, so that a limit stops the plan where it would in mongod."""
    return plan.batches(chain(repeat(1, _SINGLE_READS), repeat(128)))


def _subplanned(root: Step) -> Step:
    """mongod plans the branches of a top-level `$or` one by one, below a command's own stage."""
    for step in root.walk():
        if step.stage in _COMMAND_STAGES:
            step.inputs = [Outer("SUBPLAN", each) for each in step.inputs]
            return root
    return Outer("SUBPLAN", root)


def _digest(shape: str) -> str:
    return hashlib.sha256(shape.encode(errors="surrogateescape")).hexdigest().upper()
