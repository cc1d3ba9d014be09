"""Stages that a replica set outside Atlas refuses, and those that mongoemu does not have."""

from functools import partial
from typing import Any, NoReturn

from mongoemu.query.context import Context
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Stage
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, unsupported

_CONNECT = (
    "requires additional configuration. "
    "Please connect to Atlas or an AtlasCLI local deployment to enable."
)
_SEE = "For more information on how to connect, see https://dochub.mongodb.org/core/atlas-cli-deploy-local-reqs."
_SEARCH = f"Using $search and $vectorSearch aggregation stages {_CONNECT}{_SEE}"
NO_SEARCH_INDEXES = (
    "Using Atlas Search Database Commands and the $listSearchIndexes aggregation stage "
    f"{_CONNECT} {_SEE}"
)

_SEARCHES = ("$search", "$searchBeta", "$searchMeta", "$vectorSearch")
_UNSTABLE = (*_SEARCHES, "$listSearchIndexes", "$operationMetrics")
REFUSALS = {
    **dict.fromkeys(_SEARCHES, (codes.SearchNotEnabled, _SEARCH)),
    "$listSearchIndexes": (codes.SearchNotEnabled, NO_SEARCH_INDEXES),
    "$rankFusion": (
        codes.QueryFeatureNotAllowed,
        "$rankFusion is not allowed with the current configuration. "
        "You may need to enable the corresponding feature flag",
    ),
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
MISSING_STAGES = ("$listCachedAndActiveUsers", "$listSampledQueries", "$queryStats")


def _refuse(name: str, spec: Any, context: Context) -> NoReturn:
    raise MongoError(*REFUSALS[name]) if name in REFUSALS else unsupported(f"the {name} stage")


for _name in (*REFUSALS, *MISSING_STAGES):
    stage(_name, stable=_name not in _UNSTABLE)(partial(_refuse, _name))


@stage("$_internalInhibitOptimization", stable=False)
@stage("$_internalSplitPipeline", stable=False)
def _barrier(spec: Any, context: Context) -> Stage:
    """Passes all on. No stage is moved across it."""
    return Stage(iter)
