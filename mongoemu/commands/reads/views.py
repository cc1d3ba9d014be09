"""Views: checking a definition, and `find`, `count` and `distinct` on one as pipelines."""

from mongoemu.commands.operation import Operation
from mongoemu.commands.reads.aggregation import Aggregation
from mongoemu.commands.rules import collation_of
from mongoemu.query.pipeline import stage_types
from mongoemu.query.pipeline.view_graph import references
from mongoemu.query.pipeline.views import MAX_VIEW_DEPTH, same_collation
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import Document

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


def as_aggregation(operation: Operation) -> Aggregation:
    """The pipeline that gives the documents which a `find`, `count` or `distinct` asks for."""
    options = dict(operation.arguments)
    check_find_options(options)
    if "$natural" in options.get("sort", ()):
        options["hint"] = options.pop("sort")
    options["limit"] = abs(options.get("limit", 0))
    specs = [
        {stage: options[name]} for name, stage in _STAGES_OF_OPTIONS.items() if options.get(name)
    ]
    return Aggregation(operation, specs, options.get("hint"))


def check_find_options(options: Document) -> None:
    """Refuse those that a pipeline cannot stand for."""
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
        raise MongoError(codes.BadValue, "'viewOn' cannot be empty")
    if "$" in source or "\0" in source or source[0] == ".":
        raise MongoError(codes.InvalidNamespace, f"invalid name for 'viewOn': {source}")
    kinds = stage_types(options.get("pipeline", []))
    try:
        for position, kind in enumerate(kinds):
            if kind.last:
                raise MongoError(
                    codes.OptionNotSupportedOnView,
                    f"The aggregation stage {kind.name} in location {position} of the pipeline "
                    f"cannot be used in the view definition of {namespace} "
                    "because it writes to disk",
                )
            if kind.name == "$changeStream":
                message = "$changeStream cannot be used in a view definition"
                raise MongoError(codes.OptionNotSupportedOnView, message)
        references(operation, namespace, options)
    except MongoError as error:
        raise error.within(f"Invalid pipeline for view {namespace}") from None
    views = {
        entry.namespace: entry.options
        for entry in operation.node.catalog.collections_of(namespace.db)
        if entry.is_view
    }
    _Graph(operation, views | {namespace: options}).check(namespace)


class _Graph:
    """The views of a database, each with those that it reads and those that read it."""

    def __init__(self, operation: Operation, views: dict[Namespace, Document]) -> None:
        self._views = views
        self._children = {
            name: [child for child in references(operation, name, options) if child in views]
            for name, options in views.items()
        }
        self._parents: dict[Namespace, list[Namespace]] = {name: [] for name in views}
        for name, children in self._children.items():
            for child in children:
                self._parents[child].append(name)

    def check(self, view: Namespace) -> None:
        below = self._height([view], self._children, {})
        self._check_collations(view, self._children[view], "has conflicting collation with")
        self._check_collations(
            view, self._parents[view], "has a collation that does not match the collation of"
        )
        if below + self._height([view], self._parents, {}) - 1 > MAX_VIEW_DEPTH:
            message = f"View depth limit exceeded; maximum depth is {MAX_VIEW_DEPTH}"
            raise MongoError(codes.ViewDepthLimitExceeded, message)

    def _height(
        self,
        trail: list[Namespace],
        edges: dict[Namespace, list[Namespace]],
        known: dict[Namespace, int],
    ) -> int:
        """The views in the longest chain from the trail's end. A cycle goes through its start."""
        view = trail[-1]
        if len(trail) > 1 and view == trail[0]:
            cycle = " => ".join(map(str, [view, *reversed(trail)]))
            raise MongoError(codes.GraphContainsCycle, f"View cycle detected: {cycle}")
        if view not in known:
            heights = [self._height([*trail, other], edges, known) for other in edges[view]]
            known[view] = 1 + max(heights, default=0)
        return known[view]

    def _check_collations(self, view: Namespace, others: list[Namespace], conflict: str) -> None:
        own = collation_of(self._views[view].get("collation"))
        for other in others:
            if not same_collation(own, collation_of(self._views[other].get("collation"))):
                raise MongoError(
                    codes.OptionNotSupportedOnView, f"View {view} {conflict} view {other}"
                )
