"""What the stages that hold a pipeline share: its collection, its variables and its limits."""

import re
from typing import Any

from mongoemu.query.context import Context, Variable
from mongoemu.query.expressions import Expression
from mongoemu.query.expressions.parser import check_variable_name, parse
from mongoemu.query.fields import STRING, Fields
from mongoemu.query.paths import Path, check_field_name
from mongoemu.query.pipeline import COLLECTIONLESS, Pipeline, compile_stages
from mongoemu.query.pipeline.registry import Place
from mongoemu.query.pipeline.stage import OPTIMIZING, Stage, namespaces_read
from mongoemu.query.pipeline.views import resolve_view
from mongoemu_storage.namespaces import Namespace, check_collection_name
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError, failed_to_parse
from mongoemu_storage.values.types import Document, type_name

MAX_RESULT_BYTES = 100 * 1024 * 1024
NAMESPACE_FIELDS = Fields({"db": STRING, "coll": STRING})

# The collections that may be read from any database.
_SHARED = re.compile(r"local oplog\.rs|config (collections|chunks|cache\.chunks\..*)")
_MAX_DEPTH = 20


class SubPipeline:
    """Stages on another collection. If that is a view, the view's stages come first."""

    def __init__(
        self,
        namespace: Namespace,
        specs: list[Document],
        context: Context,
        place: Place,
        variables: dict[str, Variable] | None = None,
    ) -> None:
        if context.depth >= _MAX_DEPTH:
            message = f"Maximum number of nested sub-pipelines exceeded. Limit is {_MAX_DEPTH}"
            raise MongoError(codes.MaxSubPipelineDepthExceeded, message)
        view = resolve_view(context.environment, namespace) if context.follows_views else None
        if view is not None:
            view.check_collation(context.collation, namespace)
        self.context = context.scope(variables or {}, namespace if view is None else view.namespace)
        self.context.depth += 1
        self.context.search_meta, self.context.scores = None, frozenset()
        self.context.view_stages = () if view is None else view.pipeline
        self.stages = compile_stages(
            specs if view is None else view.pipeline + specs, self.context, place
        )
        self.own_start = len(self.stages) - len(specs)
        own_reads = namespaces_read(self.stages[self.own_start :])
        self.reads = (*own_reads,) if namespace.name == COLLECTIONLESS else (namespace, *own_reads)


def inner_pipeline(stages: list[Stage], context: Context) -> Pipeline:
    """Optimise a sub-pipeline. Its errors count as errors in optimising the outer pipeline."""
    try:
        return Pipeline(stages, context)
    except MongoError as error:
        raise error.within(OPTIMIZING) from None


def pipeline_field(spec: Document) -> list[Any]:
    return [spec.get("pipeline")]


def sibling(context: Context, name: str) -> Namespace:
    """A collection in the pipeline's database."""
    check_collection_name(name)
    return Namespace(context.namespace.db, name)


def ignores_collection(specs: list[Document], context: Context) -> bool:
    """Whether a sub-pipeline runs on its `$documents` although the stage names a collection."""
    return (
        context.profile.documents_may_name_collection and bool(specs) and "$documents" in specs[0]
    )


def parse_from(stage_name: str, value: Any, context: Context) -> Namespace:
    if type(value) is dict:
        parts = NAMESPACE_FIELDS(value, "from")
        db, name = parts.get("db", ""), parts.get("coll", "")
        if _SHARED.fullmatch(f"{db} {name}"):
            return Namespace(db, name)
        raise failed_to_parse(
            f"{stage_name} with syntax {{from: {{db:<>, coll:<>}},..}} is not supported for "
            f"db: {db} and coll: {name}"
        )
    if type(value) is not str:
        message = f"{stage_name} 'from' field must be a string, but found {type_name(value)}"
        raise failed_to_parse(message)
    if not value:
        message = f"invalid {stage_name} namespace: {context.namespace.db}"
        raise MongoError(codes.InvalidNamespace, message)
    return sibling(context, value)


def require_object(stage_name: str, spec: Any, expected: str = "an object") -> None:
    if type(spec) is not dict:
        raise failed_to_parse(
            f"the {stage_name} stage specification must be {expected}, but found {type_name(spec)}"
        )


def check_pipeline_name(stage_name: str, name: str) -> None:
    try:
        check_field_name(name)
    except MongoError as error:
        rules = "pipeline names must follow the naming rules of field path expressions."
        fault = error.message.partition(" :: caused by :: ")[2]
        raise MongoError(error.code, fault).within(f"{stage_name} {rules}") from None


def documents_source(stage_name: str, specs: list[Document], context: Context) -> Namespace:
    """The namespace of a sub-pipeline that names no collection."""
    if not specs or "$documents" not in specs[0]:
        raise failed_to_parse(
            f"{stage_name} stage without explicit collection must have a pipeline with "
            "$documents as first stage"
        )
    return Namespace(context.namespace.db, COLLECTIONLESS)


class Let:
    """Variables that take their values from each input document in turn."""

    def __init__(self, spec: Document, context: Context) -> None:
        self.variables: dict[str, Variable] = {}
        self._bindings: list[tuple[Variable, Expression]] = []
        for name, item in spec.items():
            check_variable_name(name)
            self.variables[name] = Variable()
            self._bindings.append((self.variables[name], parse(item, context)))

    def paths(self) -> list[Path]:
        return [path for _, expression in self._bindings for path in expression.paths()]

    def bind(self, document: Document) -> None:
        for variable, expression in self._bindings:
            variable.value = expression.evaluate(document)


def estimated_bytes(documents: list[Document]) -> int:
    """From one document of the batch, as encoding them all would cost more than most stages."""
    return len(codec.encode(documents[-1])) * len(documents) if documents else 0
