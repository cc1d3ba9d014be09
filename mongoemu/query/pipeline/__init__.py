"""Aggregation pipelines: `parsing` compiles stages, `optimizer` moves them, `running` runs them.

The stages that a query can take over are here too. All others are in `query.stages`.
"""

from mongoemu.query.pipeline.parsing import (
    COLLECTIONLESS,
    IN_CHANGE_STREAM,
    IN_FACET,
    IN_LOOKUP,
    IN_UNION,
    IN_UPDATE,
    compile_stages,
    stage_list,
    stage_types,
)
from mongoemu.query.pipeline.running import Pipeline, compile_pipeline

__all__ = [
    "COLLECTIONLESS",
    "IN_CHANGE_STREAM",
    "IN_FACET",
    "IN_LOOKUP",
    "IN_UNION",
    "IN_UPDATE",
    "Pipeline",
    "compile_pipeline",
    "compile_stages",
    "stage_list",
    "stage_types",
]
