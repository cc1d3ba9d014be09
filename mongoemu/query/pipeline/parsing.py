"""Parsing: each stage's specification is compiled, and its place in the pipeline checked."""

from collections.abc import Iterator, Sequence
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions import compile_expression
from mongoemu.query.pipeline.registry import STAGES, Place, StageType, find_stage
from mongoemu.query.pipeline.stage import OPTIMIZING, Stage, expanded
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, type_mismatch
from mongoemu_storage.values.types import Document

COLLECTIONLESS = "$cmd.aggregate"
"""The collection name of `aggregate: 1`."""
_MAX_STAGES = 1000

_REFUSALS = {
    "in_update": (codes.InvalidOptions, "{} is not allowed to be used within an update"),
    "in_change_stream": (codes.IllegalOperation, "{} is not permitted in a $changeStream pipeline"),
    "in_facet": (40600, "{} is not allowed to be used within a $facet stage"),
    "in_lookup": (51047, "{} is not allowed within a $lookup's sub-pipeline"),
    "in_union": (31441, "{} is not allowed within a $unionWith's sub-pipeline"),
}
_FUSION_NOT_FIRST = (
    10170100,
    "$rankFusion/$scoreFusion can only be the first stage of an aggregation pipeline.",
)
_META_AFTER_JOIN = 6347901, "Can't access $$SEARCH_META after a stage with a sub-pipeline"
_META_WITHOUT_SEARCH = (
    6347902,
    "Can't access $$SEARCH_META without a $search stage earlier in the pipeline",
)


def compile_stages(specs: list[Any], context: Context, place: Place | None = None) -> list[Stage]:
    """A stage for each specification. An error in folding constants is left in its `failure`."""
    kinds = stage_types(specs, context.profile.version)
    if len(kinds) > _MAX_STAGES:
        raise MongoError(7749501, f"Pipeline length must be no longer than {_MAX_STAGES} stages.")
    stages: list[Stage] = []
    follows_join = False
    for kind, spec in zip(kinds, specs):
        if kind.fuses and len(stages) > len(context.view_stages):
            raise MongoError(*_FUSION_NOT_FIRST)
        if place == "in_facet" and kind.sets_score:  # mongod needs one from before the `$facet`
            compile_expression({"$meta": "score"}, context)
        stages.append(compile_stage(kind.name, spec[kind.name], context))
        if kind.drops_scores:
            context.scores -= {"score", "scoreDetails"}
        if "SEARCH_META" in context.found.system_variables:
            raise MongoError(*_META_AFTER_JOIN if follows_join else _META_WITHOUT_SEARCH)
        if kind.subpipelines and kind.in_facet and place != "in_facet":
            context.search_meta, follows_join = None, True
    if place is not None and (refused := _first_refused(stages, place)):
        code, message = _REFUSALS[place]
        names = [_shown_name(stage) for stage in refused]
        if place == "in_facet" and context.profile.facet_names_inner_stage:
            names[0] = " inside of ".join(names[::-1][:2])
        raise MongoError(code, message.format(names[0]))
    if place in (None, "in_lookup", "in_union"):
        _check_positions(stages, context.namespace.name == COLLECTIONLESS)
    return stages


def _first_refused(stages: Sequence[Stage], place: Place) -> list[Stage]:
    """The first stage that is not allowed in `place`, after those that it is nested in."""
    for stage in expanded(stages):
        if not getattr(STAGES[stage.name], place):
            return [stage]
        if inner := _first_refused(stage.inner, place):
            return [stage, *inner]
    return []


def _shown_name(stage: Stage) -> str:
    return "$sort" if stage.sorts else STAGES[stage.name].shown_as


def stage_list(value: Any) -> list[Document]:
    """Check that the value is an array of objects, and return it."""
    if type(value) is not list:
        raise type_mismatch("A pipeline must be an array of objects")
    for spec in value:
        if type(spec) is not dict:
            raise type_mismatch("Each element of the 'pipeline' array must be an object")
    return value


def stage_types(specs: list[Any], version: str | None = None) -> list[StageType]:
    kinds = []
    for spec in stage_list(specs):
        if len(spec) != 1:
            message = "A pipeline stage specification object must contain exactly one field."
            raise MongoError(40323, message)
        (name,) = spec
        kinds.append(find_stage(name, version))
    return kinds


def nested_stage_types(specs: list[Any], version: str) -> Iterator[StageType]:
    """The types of all stages, in sub-pipelines too. Compiling refuses malformed ones later."""
    for kind, spec in zip(stage_types(specs, version), specs):
        yield kind
        if kind.subpipelines and type(own := spec[kind.name]) is dict:
            for place, inner in enumerate(kind.subpipelines(own)):
                if kind.fuses and place:  # mongod runs each input after the first as a `$unionWith`
                    yield find_stage("$unionWith")
                if type(inner) is list:
                    objects = [each for each in inner if type(each) is dict]
                    yield from nested_stage_types(objects, version)


def compile_stage(name: str, spec: Any, context: Context) -> Stage:
    try:
        stage = find_stage(name).compile(spec, context)
    except MongoError as error:
        if not error.message.startswith(OPTIMIZING):
            raise
        if context.optimizes:  # parse it again without folding, since a syntax error comes first
            compile_stage(name, spec, context.unoptimized())
        stage = Stage(iter)
        stage.failure = error
    stage.name, stage.spec = name, spec
    return stage


def _check_positions(stages: list[Stage], collectionless: bool) -> None:
    kinds = [STAGES[stage.name] for stage in stages]
    if collectionless and not kinds:
        raise MongoError(
            codes.InvalidNamespace, "{aggregate: 1} is not valid for an empty pipeline."
        )
    if kinds and kinds[0].collectionless != collectionless:
        name = _shown_name(expanded(stages)[0])
        raise MongoError(
            codes.InvalidNamespace,
            f"{{aggregate: 1}} is not valid for '{name}'; a collection is required."
            if collectionless
            else f"'{name}' can only be run with {{aggregate: 1}}",
        )
    for position, kind in enumerate(kinds):
        if kind.source and position:
            message = f"{kind.shown_as} is only valid as the first stage in a pipeline"
            raise MongoError(40602, message)
        if kind.last and position < len(kinds) - 1:
            raise MongoError(40601, f"{kind.shown_as} can only be the final stage in the pipeline")
