"""The table of aggregation stages: how each is compiled, and where in a pipeline it may stand."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, Literal, NamedTuple, TypeVar

from mongoemu.query.context import Context
from mongoemu.query.pipeline.stage import Stage
from mongoemu.versions import Registry, Span, profile_of
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, unsupported
from mongoemu_storage.values.types import Document

# The modules of `query.stages`, imported one by one, the most used first, until a stage is found.
_MODULES = (
    "reshaping",
    "grouping.group",
    "grouping.counting",
    "unwind",
    "joins.lookup",
    "joins.facet",
    "joins.union",
    "documents",
    "output",
    "joins.graph_lookup",
    "redact",
    "sample",
    "grouping.bucket",
    "series.windows",
    "series.fill",
    "series.densify",
    "geo_near",
    "change_streams",
    "hybrid.score",
    "hybrid.fusion",
    "unavailable",
)

_INTERNAL = ("$_internal", "$_addResharding", "$_analyzeShardKey", "$_unpackBucket")

Compiler = Callable[[Any, Context], Stage]

_C = TypeVar("_C", bound=Compiler)


Place = Literal["in_update", "in_change_stream", "in_facet", "in_lookup", "in_union"]
"""Where a nested pipeline can stand. Each is a flag of `StageType`."""


class StageType(NamedTuple):
    """A stage's compiler, and what is known of the stage before it is compiled."""

    name: str
    compile: Compiler
    shown_as: str  # the stage that mongod makes of it, and names in errors
    subpipelines: Callable[[Document], Iterable[Any]] | None = None  # finds them in its spec

    # What it does.
    source: bool = False  # it stands first and makes its own documents; `run` gets no batches
    collectionless: bool = False  # a source for `aggregate: 1`
    feeds_join: bool = False  # a source whose documents `foreignField` can be matched against
    describes_view: bool = False  # a source that reports on a view, not on its collection
    selects: bool = False  # it only finds, orders or drops documents, so it may feed a fusion
    fuses: bool = False  # a fusion stage: must be first, except for a view's stages
    sets_score: bool = False  # it computes a score from an expression
    drops_scores: bool = False  # its results are new documents, without a score
    reusable: bool = False  # it knows nothing of the collection, and keeps nothing between runs

    # Where it may stand.
    last: bool = False
    in_facet: bool = True
    in_lookup: bool = True
    in_union: bool = True
    in_view: bool = True
    in_transaction: bool = True
    in_update: bool = False
    in_change_stream: bool = False
    stable: bool = True  # part of version 1 of the Stable API


STAGES: Registry[StageType] = Registry()


def stage(name: str, **constraints: Any) -> Callable[[_C], _C]:
    """Register a stage's compiler. The constraints are `StageType`'s, and `Span`'s.

    The command layer registers the stages that report the server's state in the same way, with
    `source=True`. For those, `context.environment` is the operation.
    """
    span = Span(constraints.pop("since", None), constraints.pop("until", None))
    constraints.setdefault("shown_as", name)
    if constraints.setdefault("source", "collectionless" in constraints) or "last" in constraints:
        constraints["in_facet"] = False

    def register(compiler: _C) -> _C:
        STAGES.add(name, StageType(name, compiler, **constraints), span)
        return compiler

    return register


def find_stage(name: str, version: str | None = None) -> StageType:
    """The stage type of this name in `version`, or in any version if that is None."""
    is_known = name in STAGES or name in all_stages(until=name)
    if not is_known or (version and STAGES.find(name, version) is None):
        if name.startswith(_INTERNAL):
            raise unsupported(f"the internal stage {name}")
        if version and name in profile_of(version).disabled_stages:
            raise MongoError(
                codes.QueryFeatureNotAllowed,
                f"{name} is not allowed with the current configuration. "
                "You may need to enable the corresponding feature flag",
            )
        raise MongoError(40324, f"Unrecognized pipeline stage name: '{name}'")
    return STAGES[name]


def all_stages(until: str = "") -> Registry[StageType]:
    for module in _MODULES:
        if until in STAGES:
            break
        import_module(f"mongoemu.query.stages.{module}")
    return STAGES
