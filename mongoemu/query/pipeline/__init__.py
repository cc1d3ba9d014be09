"""Aggregation pipelines: `parsing` compiles stages, `optimizer` moves them, `running` runs them.

The stages that a query can take over are here too. All others are in `query.stages`.
"""

from mongoemu.query.pipeline.parsing import COLLECTIONLESS, compile_stages, stage_list, stage_types
from mongoemu.query.pipeline.running import Pipeline, compile_pipeline

__all__ = [
    "COLLECTIONLESS",
    "Pipeline",
    "compile_pipeline",
    "compile_stages",
    "stage_list",
    "stage_types",
]
