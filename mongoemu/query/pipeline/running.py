"""An optimised pipeline, and how its stages are chained to run."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.pipeline.growth import mark_explosive, watched
from mongoemu.query.pipeline.memory_limits import set_meters
from mongoemu.query.pipeline.optimizer import optimize, split_query
from mongoemu.query.pipeline.parsing import compile_stages
from mongoemu.query.pipeline.registry import STAGES, Place
from mongoemu.query.pipeline.stage import Batches, Stage, expanded, namespaces_read
from mongoemu.query.planner import plan_query
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import documents_of

_MOST_CHAINED = 200


class Pipeline:
    """Parsed stages, optimised as mongod would optimise them."""

    pushed_down = 0  # how many `$group`s and `$lookup`s mongod would run within the query

    def __init__(self, stages: list[Stage], context: Context) -> None:
        stages = expanded(stages)
        for stage in stages:
            if stage.failure is not None:
                raise stage.failure
        if len(stages) > 1:
            stages = optimize(stages, context)
        mark_explosive(stages)
        if not context.may_use_disk:
            set_meters(stages, context)
        self.stages = stages
        self.context = context

    @property
    def reads(self) -> list[Namespace]:
        """The collections and views that it reads besides its own."""
        return namespaces_read(self.stages)

    @property
    def writes(self) -> list[Namespace]:
        return [namespace for stage in self.stages for namespace in stage.writes]

    @property
    def has_source(self) -> bool:
        """Whether its first stage makes the documents."""
        return bool(self.stages) and STAGES[self.stages[0].name].source

    def run(self, batches: Batches) -> Batches:
        return run_stages(self.stages, batches)

    def read(self, by_choice: bool = False, joined_on: str | None = None) -> Batches:
        """Run as a sub-pipeline on the context's collection.

        With `by_choice`, mongod would use an index instead of this scan, so statistics omit it.
        """
        context = self.context
        if self.has_source:
            return self.run(iter(()))
        query, stages = split_query(self.stages, context)
        table = context.environment.table(context.namespace)
        if table is None:
            return run_stages(stages, iter(()))
        plan = plan_query(table, query)
        if stages:
            stages[0].follow(plan)
        if not by_choice:
            context.environment.note_join(plan, joined_on)
        return run_stages(stages, map(documents_of, plan.batches()))


def run_stages(stages: list[Stage], batches: Batches) -> Batches:
    if len(stages) > _MOST_CHAINED:
        return _run_in_parts(stages, batches)
    for stage in stages:
        for transform in stage.intake:
            batches = map(transform, batches)
        batches = (stage.metered_run or stage.run)(batches)
        if stage.may_explode:
            batches = watched(stage.name, batches)
    return batches


def _run_in_parts(stages: list[Stage], batches: Batches) -> Batches:
    """Run a very long pipeline a part at a time, as nested generators would overflow the stack."""
    while len(stages) > _MOST_CHAINED:
        results = []
        for batch in run_stages(stages[:_MOST_CHAINED], batches):
            results.append(batch)
            yield []
        stages, batches = stages[_MOST_CHAINED:], filter(None, results)
    yield from run_stages(stages, batches)


def compile_pipeline(specs: list[Any], context: Context, place: Place | None = None) -> Pipeline:
    return Pipeline(compile_stages(specs, context, place), context)
