"""With `allowDiskUse: false`, a stage fails where mongod's would have had to spill to disk."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile

from mongoemu.query.context import Context
from mongoemu.query.pipeline.dependencies import fetched_paths
from mongoemu.query.pipeline.projection import Projection
from mongoemu.query.pipeline.selection import Sort
from mongoemu.query.pipeline.stage import Batches, Stage
from mongoemu.query.spilling import MEMORY, Meter, sort_meter

_WINDOW = (
    f"Exceeded max memory. Current memory: {{}} bytes. Max allowed memory: {MEMORY} bytes. "
    "Set 'allowDiskUse: true' to spill to disk"
)


def set_meters(stages: list[Stage], context: Context) -> None:
    for position, stage in enumerate(stages):
        if stage.holds == "partition" and not stage.sorts:
            meter = Meter(5643011, _WINDOW, _needed(stages[position:]))
            stage.metered_run = partial(_run_watched, stage, meter)
        elif stage.holds == "input" or (stage.sorts and not _has_index_for(stage, context)):
            meter = sort_meter(_needed(stages[position:]), stage.limit)
            stage.metered_run = partial(_run_watched, stage, meter)
            if type(stage) is Sort:
                stage.meter = meter


def _run_watched(stage: Stage, meter: Meter, batches: Batches) -> Batches:
    return stage.run(meter.watch(batches, list))


def _has_index_for(stage: Stage, context: Context) -> bool:
    table = context.environment.table(context.namespace)
    indexes = () if table is None or not stage.sorts_by else table.collection.indexes
    return any(next(iter(index.spec["key"])) == stage.sorts_by[0][0] for index in indexes)


def _needed(stages: list[Stage]) -> Callable[[str], bool]:
    """A test of whether mongod holds a top-level field in memory, or drops it as unused."""
    if (fetched := fetched_paths(stages)) is not None:
        return {path[0] for path in fetched}.__contains__
    exclusions = takewhile(lambda stage: type(stage) is Projection and stage.excludes, stages[1:])
    unset = {path[0] for stage in exclusions for path in stage.removed if len(path) == 1}
    return lambda name: name not in unset
