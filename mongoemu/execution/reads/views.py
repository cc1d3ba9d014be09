"""Views: checking a definition, and `find`, `count` and `distinct` on one as pipelines."""

from collections.abc import Callable

from mongoemu.execution.pipelines.aggregation import Aggregation
from mongoemu.execution.rules import collation_of, rules_of
from mongoemu.node.operation import Operation
from mongoemu.query.collation import Collation
from mongoemu.query.pipeline import stage_types
from mongoemu.query.pipeline.parsing import nested_stage_types
from mongoemu.query.pipeline.views import MAX_VIEW_DEPTH, references, same_collation
from mongoemu_storage.collection import Collection
from mongoemu_storage.namespaces import Namespace, check_collection_name
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import Document

_MOST_PIPELINE_BYTES = 16_000_000
_NOT_IN_AGGREGATION = (
    "min",
    "max",
    "returnKey",
    "showRecordId",
    "noCursorTimeout",
    "allowPartialResults",
    "singleBatch",
)
_STAGES_OF_OPTIONS = {
    "filter": "$match",
    "query": "$match",
    "sort": "$sort",
    "skip": "$skip",
    "limit": "$limit",
    "projection": "$project",
}


def as_aggregation(operation: Operation, *further: Document) -> Aggregation:
    """The pipeline that gives the documents which a `find`, `count` or `distinct` asks for."""
    options = dict(operation.arguments)
    check_find_options(options)
    if "$natural" in options.get("sort", ()):
        options["hint"] = options.pop("sort")
    options["limit"] = abs(options.get("limit", 0))
    specs = [
        {stage: options[name]} for name, stage in _STAGES_OF_OPTIONS.items() if options.get(name)
    ]
    return Aggregation(operation, [*specs, *further], options.get("hint"))


def check_find_options(options: Document) -> None:
    """Refuse the options of `find` that cannot be turned into a pipeline on a view."""
    if options.get("tailable"):
        message = "Tailable cursors are not supported in aggregation."
        raise MongoError(codes.InvalidPipelineOperator, message)
    for name in _NOT_IN_AGGREGATION:
        if options.get(name) and not (name == "singleBatch" and options.get("limit") == 1):
            message = f"Option {name} not supported in aggregation."
            raise MongoError(codes.InvalidPipelineOperator, message)


def validate_view(operation: Operation, namespace: Namespace, options: Document) -> None:
    """For `create` and `collMod`. `options` has `viewOn`, and may have a pipeline and collation."""
    source = options["viewOn"]
    if not source:
        raise bad_value("'viewOn' cannot be empty")
    check_collection_name(source)
    if "$" in source:
        raise MongoError(codes.InvalidNamespace, f"invalid name for 'viewOn': {source}")
    kinds = stage_types(options.get("pipeline", []), operation.profile.version)
    for kind in nested_stage_types(options.get("pipeline", []), operation.profile.version):
        if kind.fuses or kind.sets_score:
            name = "$rankFusion and $scoreFusion" if kind.fuses else kind.name
            message = f"{name} is currently unsupported in a view definition"
            raise MongoError(codes.OptionNotSupportedOnView, message)
    try:
        for position, kind in enumerate(kinds):
            if kind.last:
                raise MongoError(
                    codes.OptionNotSupportedOnView,
                    f"The aggregation stage {kind.name} in location {position} of the pipeline "
                    f"cannot be used in the view definition of {namespace} "
                    "because it writes to disk",
                )
            if not kind.in_view:
                message = f"{kind.name} cannot be used in a view definition"
                raise MongoError(codes.OptionNotSupportedOnView, message)
        read = references(operation, namespace, options)
    except MongoError as error:
        raise error.within(f"Invalid pipeline for view {namespace}") from None
    _Graph(operation, namespace, options, read).check(namespace)
    if len(codec.encode({"": options.get("pipeline", [])})) > _MOST_PIPELINE_BYTES:
        raise MongoError(
            codes.ViewPipelineMaxSizeExceeded,
            f"View pipeline is too large and exceeds the maximum size of "
            f"{_MOST_PIPELINE_BYTES} bytes",
        )


def _names_read(operation: Operation, view: Collection) -> list[Namespace]:
    rules = rules_of(view)
    if not rules.names_read:
        try:
            rules.names_read = references(operation, view.namespace, view.options)
        except MongoError:  # a view that is invalid in this version must not break others
            return [Namespace(view.namespace.db, view.options["viewOn"])]
    return rules.names_read


class _Graph:
    """The views of a database and what they read, with one view's new definition in place."""

    def __init__(
        self, operation: Operation, view: Namespace, options: Document, read: list[Namespace]
    ) -> None:
        self._operation = operation
        self._changed = {view: options}
        self._reads = {
            entry.namespace: _names_read(operation, entry)
            for entry in operation.node.catalog.collections_of(view.db)
            if entry.is_view
        }
        self._reads[view] = read

    def _children(self, view: Namespace) -> list[Namespace]:
        return [name for name in self._reads[view] if name in self._reads]

    def _parents(self, view: Namespace) -> list[Namespace]:
        return [name for name, read in self._reads.items() if view in read]

    def check(self, view: Namespace) -> None:
        below = self._height([view], self._children, {})
        self._check_collations(view, self._children(view), "has conflicting collation with")
        self._check_collations(
            view, self._parents(view), "has a collation that does not match the collation of"
        )
        if below + self._height([view], self._parents, {}) - 1 > MAX_VIEW_DEPTH:
            message = f"View depth limit exceeded; maximum depth is {MAX_VIEW_DEPTH}"
            raise MongoError(codes.ViewDepthLimitExceeded, message)

    def _height(
        self,
        trail: list[Namespace],
        edges: Callable[[Namespace], list[Namespace]],
        known: dict[Namespace, int],
    ) -> int:
        """The length of the longest chain of views from `trail[-1]`. Raises on a cycle."""
        view = trail[-1]
        if len(trail) > 1 and view == trail[0]:
            cycle = " => ".join(map(str, [view, *reversed(trail)]))
            raise MongoError(codes.GraphContainsCycle, f"View cycle detected: {cycle}")
        if view not in known:
            heights = [self._height([*trail, other], edges, known) for other in edges(view)]
            known[view] = 1 + max(heights, default=0)
        return known[view]

    def _collation(self, view: Namespace) -> Collation | None:
        options = self._changed.get(view) or self._operation.view(view) or {}
        return collation_of(options.get("collation"))

    def _check_collations(self, view: Namespace, others: list[Namespace], conflict: str) -> None:
        for other in others:
            if not same_collation(self._collation(view), self._collation(other)):
                raise MongoError(
                    codes.OptionNotSupportedOnView, f"View {view} {conflict} view {other}"
                )
