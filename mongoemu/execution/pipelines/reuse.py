"""A pipeline made of stages that were compiled and optimised before, behind a new first filter."""

from typing import TypeVar

from mongoemu.execution.shapes import compiled_once, has_findings
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context, Findings
from mongoemu.query.pipeline import COLLECTIONLESS, Pipeline, compile_stages, stage_types
from mongoemu.query.pipeline.selection import Match, after_query
from mongoemu.query.slot_engine import may_choose_engine, push_down
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

Original = TypeVar("Original")

_ANY_FILTER: Document = {"$match": {}}


def reused_pipeline(
    operation: Operation, specs: list[Document], context: Context
) -> Pipeline | None:
    """None if the pipeline has to be compiled as a whole, which also reports any error in it."""
    if not specs or context.namespace.name == COLLECTIONLESS:
        return None
    filters = specs[0].keys() == _ANY_FILTER.keys()
    shape = {"pipeline": [_ANY_FILTER, *specs[1:]] if filters else specs}
    if (shared := compiled_once(operation, _compile, shape, context)) is None:
        return None
    stages = shared.stages.copy()
    if filters:
        if (match := _plain_match(specs[0]["$match"], context)) is None:
            context.found = Findings()
            return None
        stages[0] = match
    if rest := after_query(stages):
        stages[-len(rest)] = _copy(rest[0])  # `follow` tells it of this command's plan
    pipeline = _copy(shared)
    pipeline.stages, pipeline.context = stages, context
    return pipeline


def _compile(shape: Document, context: Context) -> Pipeline | None:
    specs = shape["pipeline"]
    if not all(kind.reusable for kind in stage_types(specs)):
        return None
    context.has_records = True
    stages = compile_stages(specs, context)
    pipeline = Pipeline(stages, context)
    if specs[0] is _ANY_FILTER and pipeline.stages[0] is not stages[0]:
        return None  # a later `$match` has been merged into the first
    return push_down(pipeline)


def _plain_match(spec: Document, context: Context) -> Match | None:
    """The compiled `$match`; None if this filter could change how later stages compile."""
    try:
        match = Match(spec, context)
    except MongoError:
        return None
    return None if has_findings(context) or may_choose_engine(match) else match


def _copy(original: Original) -> Original:
    """`copy.copy` takes five times as long."""
    copy = object.__new__(type(original))
    vars(copy).update(vars(original))
    return copy
