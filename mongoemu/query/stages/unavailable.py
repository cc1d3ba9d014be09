"""Stages that a replica set refuses, and those that mongoemu does not have."""

from functools import partial
from typing import Any, NoReturn

from mongoemu.query.context import Context
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Stage
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, unsupported

REFUSALS = {
    "$shardedDataDistribution": (
        6789101,
        "The $shardedDataDistribution stage can only be run on mongoS",
    ),
    "$operationMetrics": (
        codes.CommandNotSupported,
        "The aggregateOperationResourceConsumptionMetrics server parameter is not set",
    ),
    **{
        name: (5491300, f"{name}' is not allowed in user requests")
        for name in (
            "$mergeCursors",
            "$queue",
            "$setMetadata",
            "$setVariableFromSubPipeline",
            "$_internalProjection",
        )
    },
}
MISSING_STAGES = ("$listCachedAndActiveUsers", "$listSampledQueries", "$queryStats", "$rerank")
_CONSTRAINTS: dict[str, dict[str, Any]] = {
    "$operationMetrics": {"stable": False, "until": "8.3"},
    "$setMetadata": {"since": "8.0"},
}


def _refuse(name: str, spec: Any, context: Context) -> NoReturn:
    raise MongoError(*REFUSALS[name]) if name in REFUSALS else unsupported(f"the {name} stage")


for _name in (*REFUSALS, *MISSING_STAGES):
    stage(_name, **_CONSTRAINTS.get(_name, {}))(partial(_refuse, _name))


@stage("$_internalInhibitOptimization", selects=True, stable=False)
@stage("$_internalSplitPipeline", stable=False)
def _barrier(spec: Any, context: Context) -> Stage:
    """A stage that does nothing, but that the optimiser moves no stage across."""
    return Stage(iter)
