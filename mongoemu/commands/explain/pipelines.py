"""`explain` of a pipeline: the stages that mongod's query takes over, and those that are left."""

from collections.abc import Iterator
from typing import Any

from bson import Int64

from mongoemu.commands.explain.sections import Explanation, stepwise
from mongoemu.execution.pipelines.aggregation import Aggregation
from mongoemu.query.context import Context
from mongoemu.query.indexes import definition_of
from mongoemu.query.pipeline.dependencies import fetched_paths, outermost
from mongoemu.query.pipeline.serialization import absorbed, serialize_stage
from mongoemu.query.planner import Plan
from mongoemu.query.planner.access.distinct import DistinctScan
from mongoemu.query.planner.explain.arrangement import counted, included_paths, on_keys, projected
from mongoemu.query.planner.explain.description import UNSHOWN, Express, Outer
from mongoemu.query.planner.steps import Step
from mongoemu.query.sorting import compile_sort
from mongoemu_storage.records import documents_of
from mongoemu_storage.values.types import Document


class PipelineExplanation:
    """`_rest` are the serialized stages that the query has not taken over."""

    def __init__(self, explanation: Explanation, aggregation: Aggregation) -> None:
        self._explanation = explanation
        self._aggregation = aggregation
        self._context = aggregation.context
        self._shown = [serialize_stage(stage, self._context) for stage in aggregation.stages]
        self._rest = [stage for stages in self._shown for stage in stages]

    async def reply(self) -> Document:
        explanation, query = self._explanation, self._aggregation.query
        await self._aggregation.start()
        if self._aggregation.pipeline.has_source:
            if self._context.found.searches and not explanation.runs:  # mongot checks the query
                await explanation.drain(self._aggregation.stages[0].run(iter(())))
            await self._run([])
            return {"explainVersion": "1", "stages": absorbed(self._rest)}
        self._take_over_sort()
        fetched = fetched_paths(self._aggregation.stages)
        paths = None if fetched is None else sorted(map(".".join, outermost(fetched)))
        projects = self._projects_first()
        query.projection = self._rest[0]["$project"] if projects else _inclusion(paths)
        plans = explanation.plans(query, paths)
        await self._run(plans)
        self._rest = absorbed(self._rest[projects:])
        roots = explanation.roots(query, plans)
        is_classic = type(roots[0]) is Express or _skips_to_firsts(roots[0])
        pushed = 0 if is_classic else self._aggregation.pipeline.pushed_down
        roots = [self._finished(root, projects, pushed) if plans else root for root in roots]
        rest = self._rest[pushed:]
        reply = explanation.of_steps(query, roots, not rest, bool(pushed))
        if not rest:
            return reply
        name = "$cursor"
        reply["queryPlanner"] = explanation.profile.laid_out(name, reply["queryPlanner"])
        if "$geoNear" in rest[0]:
            name, rest = "$geoNearCursor", rest[1:]
        if _skips_to_firsts(roots[0]):
            rest[0] = _group_by_distinct_scan(rest[0])
        cursor = {name: reply, **self._counts(roots[0].returned)}
        return {"explainVersion": reply.pop("explainVersion"), "stages": [cursor, *rest]}

    def _take_over_sort(self) -> None:
        """Show the `$sort` that mongod puts before a stage which in mongoemu sorts for itself."""
        query, rest = self._aggregation.query, self._rest
        if rest and "$sort" in rest[0] and not (query.sort or query.skip or query.limit):
            query.sort = compile_sort(rest.pop(0)["$sort"]["sortKey"], self._context)

    def _projects_first(self) -> bool:
        constant = not self._context.found.system_variables
        return bool(self._rest) and "$project" in self._rest[0] and constant

    async def _run(self, plans: list[Plan]) -> None:
        if not self._explanation.runs:
            return
        counts = [0] * len(self._shown)
        batches: Any = map(documents_of, stepwise(plans[0]) if plans else ())
        for place, stage in enumerate(self._aggregation.stages):
            batches = _counted(batches if stage.writes else stage.run(batches), counts, place)
        await self._explanation.drain(batches)
        await self._explanation.try_rejected(plans)
        for stages, count in zip(self._shown, counts):
            for shown in stages:
                shown |= self._counts(count)

    def _counts(self, returned: int) -> Document:
        counts = {"nReturned": Int64(returned), "executionTimeMillisEstimate": Int64(0)}
        return counts if self._explanation.runs else {}

    def _finished(self, root: Step, projects: bool, pushed: int) -> Step:
        projection = self._aggregation.query.projection
        if projection == {}:
            root = counted(root)
            if pushed and root.stage == "COUNT_SCAN":  # mongod then does not count the last read
                root.keys_examined = root.returned
        elif projection is not None:
            covered = (paths := included_paths(projection)) and on_keys(root, paths)
            if pushed and not covered and "$group" in self._rest[0]:
                root = Outer(UNSHOWN, root)
            elif projects or covered or not _skips_to_firsts(root):
                root = projected(root, projection)
        for stage in self._rest[:pushed]:
            returned = int(stage.get("nReturned", 0))
            if "$group" in stage:
                root = Outer("GROUP", root, returned=returned)
            else:
                root = Outer(
                    "EQ_LOOKUP", root, _join(stage["$lookup"], self._context), {}, returned
                )
        return root


def _inclusion(paths: list[str] | None) -> Document | None:
    if not paths:
        return None if paths is None else {}
    without_id = all(path.partition(".")[0] != "_id" for path in paths)
    return dict.fromkeys(paths, 1) | ({"_id": 0} if without_id else {})


def _join(spec: Document, context: Context) -> Document:
    foreign = context.namespace._replace(name=spec["from"])
    table = context.environment.table(foreign)
    details = {
        "foreignCollection": str(foreign),
        "localField": spec["localField"],
        "foreignField": spec["foreignField"],
        "asField": spec["as"],
    }
    usable = [
        index
        for index in (table.collection.indexes if table else ())
        if (definition := definition_of(index)).fields[0] == spec["foreignField"]
        and definition.kind in ("", "hashed")
        and not (definition.partial or definition.sparse or index.spec.get("hidden"))
        and definition.has_collation(context.collation)
    ]
    if not usable:
        strategy = "NonExistentForeignCollection" if table is None else "HashJoin"
        return details | {"strategy": strategy, "scanDirection": "forward"}
    index = min(usable, key=lambda index: len(definition_of(index).fields))
    shown = {"indexName": index.name, "indexKeyPattern": index.spec["key"]}
    return details | {"strategy": "IndexedLoopJoin", **shown, "scanDirection": "forward"}


def _skips_to_firsts(root: Step) -> bool:
    return any(type(step) is DistinctScan for step in root.walk())


def _group_by_distinct_scan(stage: Document) -> Document:
    group = stage.pop("$group")
    fields = {
        name: spec if name == "_id" else spec["$first"]
        for name, spec in group.items()
        if name[0] != "$"
    }
    return {"$groupByDistinctScan": {"newRoot": fields}, **stage}


def _counted(batches: Iterator[list[Any]], counts: list[int], place: int) -> Iterator[list[Any]]:
    for batch in batches:
        counts[place] += len(batch)
        yield batch
