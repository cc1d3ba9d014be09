"""Pipelines: a list of stage specifications, checked, compiled and joined."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.stages import find_stage
from mongoemu.query.stages.registry import Batches, Stage, StageType
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError

# Where a pipeline stands, if not in an aggregate command.
IN_UPDATE = "in_update"
IN_CHANGE_STREAM = "in_change_stream"

_REFUSALS = {
    IN_UPDATE: (codes.InvalidOptions, "{} is not allowed to be used within an update"),
    IN_CHANGE_STREAM: (codes.IllegalOperation, "{} is not permitted in a $changeStream pipeline"),
}


class Pipeline:
    def __init__(self, stages: list[Stage]) -> None:
        self.stages = stages

    def run(self, batches: Batches) -> Batches:
        for stage in self.stages:
            batches = stage.run(batches)
        return batches


def compile_pipeline(specs: list[Any], context: Context, place: str | None = None) -> Pipeline:
    kinds = [_stage_type(spec) for spec in specs]
    stages = [kind.compile(spec[kind.name], context) for kind, spec in zip(kinds, specs)]
    for kind in kinds:
        if place is not None and not getattr(kind, place):
            code, message = _REFUSALS[place]
            raise MongoError(code, message.format(kind.name))
    return Pipeline(stages)


def _stage_type(spec: Any) -> StageType:
    if type(spec) is not dict:
        message = "Each element of the 'pipeline' array must be an object"
        raise MongoError(codes.TypeMismatch, message)
    if len(spec) != 1:
        message = "A pipeline stage specification object must contain exactly one field."
        raise MongoError(40323, message)
    (name,) = spec
    return find_stage(name)
