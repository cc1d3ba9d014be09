"""The table of aggregation stages: how each is compiled, and where in a pipeline it may stand."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, TypeVar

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


class StageType:
    """A stage's compiler and its constraints."""

    def __init__(
        self,
        name: str,
        compile: Compiler,
        *,
        source: bool = False,  # stands first and makes its own documents; `run` gets no batches
        collectionless: bool = False,  # a source for `aggregate: 1`
        shown_as: str | None = None,  # the stage that mongod makes of it, and names in errors
        first: bool = False,
        fuses: bool = False,  # a fusion stage: must be first, except for a view's stages
        last: bool = False,
        in_facet: bool = True,
        in_lookup: bool = True,
        in_union: bool = True,
        in_transaction: bool = True,
        in_update: bool = False,
        in_change_stream: bool = False,
        stable: bool = True,  # part of version 1 of the Stable API
        # Returns a spec's sub-pipelines.
        subpipelines: Callable[[Document], Iterable[Any]] | None = None,
    ) -> None:
        self.name = name
        self.compile = compile
        self.shown_as = shown_as or name
        self.source = source or collectionless
        self.collectionless = collectionless
        self.first = first or self.source
        self.fuses = fuses
        self.last = last
        self.in_facet = in_facet and not (self.first or last)
        self.in_lookup = in_lookup
        self.in_union = in_union
        self.in_transaction = in_transaction
        self.in_update = in_update
        self.in_change_stream = in_change_stream
        self.stable = stable
        self.subpipelines = subpipelines


STAGES: Registry[StageType] = Registry()


def stage(name: str, **constraints: Any) -> Callable[[_C], _C]:
    """Register a stage's compiler. The constraints are `StageType`'s, and `Span`'s.

    The command layer registers the stages that report the server's state in the same way, with
    `source=True`. For those, `context.environment` is the operation.
    """

    span = Span(constraints.pop("since", None), constraints.pop("until", None))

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
