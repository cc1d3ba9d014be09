"""$unionWith: the input, then the results of a pipeline on another collection."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.fields import STRING, Fields, anything
from mongoemu.query.paths import Path
from mongoemu.query.pipeline import Pipeline, stage_list
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.selection import Match
from mongoemu.query.pipeline.stage import Batches, Stage
from mongoemu.query.stages.joins.correlation import varies
from mongoemu.query.stages.joins.subpipelines import (
    SubPipeline,
    documents_source,
    ignores_collection,
    inner_pipeline,
    pipeline_field,
    require_object,
    sibling,
)
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError

_FIELDS = Fields({"coll": STRING, "pipeline": anything})


@stage("$unionWith", in_transaction=False, subpipelines=pipeline_field)
class Union(Stage):
    appends = keeps_bytes = True

    def __init__(self, spec: Any, context: Context) -> None:
        if type(spec) is str:
            spec = {"coll": spec}
        require_object("$unionWith", spec, "an object or string")
        options = _FIELDS(spec, "$unionWith")
        specs = stage_list(options.get("pipeline", []))
        if "coll" in options and not ignores_collection(specs, context):
            self._namespace = sibling(context, options["coll"])
        else:
            self._namespace = documents_source("$unionWith", specs, context)
        self._other = SubPipeline(self._namespace, specs, context, "in_union")
        self._pipeline = inner_pipeline(self._other.stages, self._other.context)
        context.scores &= self._other.context.scores
        self.reads, self.inner = self._other.reads, self._other.stages

    def needs(self) -> set[Path]:
        return set()

    def settle(self, earlier: list[Stage], later: list[Stage]) -> None:
        """Copy a following `$match` to the end of the sub-pipeline, where it may use an index."""
        if later and type(later[0]) is Match and not varies(later[0].spec, None):
            self._pipeline = Pipeline([*self._other.stages, later[0]], self._other.context)

    def run(self, batches: Batches) -> Batches:
        yield from batches
        if not self._namespace.name:
            message = f"Namespace {self._namespace} is not a valid collection name"
            raise MongoError(codes.InvalidNamespace, message)
        yield from self._pipeline.read()
