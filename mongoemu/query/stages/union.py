"""$unionWith: the input, then the results of a pipeline on another collection."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.fields import STRING, Fields, anything
from mongoemu.query.pipeline import IN_UNION, Pipeline, stage_list
from mongoemu.query.stages.registry import OPTIMIZING, Batches, Stage, stage
from mongoemu.query.stages.subpipelines import (
    SubPipeline,
    documents_source,
    require_object,
    sibling,
)
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError

_FIELDS = Fields({"coll": STRING, "pipeline": anything})


@stage("$unionWith", in_transaction=False)
class Union(Stage):
    def __init__(self, spec: Any, context: Context) -> None:
        if type(spec) is str:
            spec = {"coll": spec}
        require_object("$unionWith", spec, "an object or string")
        options = _FIELDS(spec, "$unionWith")
        specs = stage_list(options.get("pipeline", []))
        if "coll" in options:
            self._namespace = sibling(context, options["coll"])
        else:
            self._namespace = documents_source("$unionWith", specs, context)
        other = SubPipeline(self._namespace, specs, context, IN_UNION)
        self.reads = other.reads
        try:
            self._pipeline = Pipeline(other.stages, other.context)
        except MongoError as error:
            raise error.within(OPTIMIZING) from None

    def run(self, batches: Batches) -> Batches:
        yield from batches
        if not self._namespace.name:
            message = f"Namespace {self._namespace} is not a valid collection name"
            raise MongoError(codes.InvalidNamespace, message)
        yield from self._pipeline.read()
