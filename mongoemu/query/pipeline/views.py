"""What a view stands for: a collection, and the stages that go ahead of a reader's own."""

from mongoemu.query.collation import Collation, parse_collation
from mongoemu.query.context import Environment
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

MAX_VIEW_DEPTH = 20


class ResolvedView:
    __slots__ = ("collation", "namespace", "pipeline")

    def __init__(
        self, namespace: Namespace, pipeline: list[Document], collation: Collation | None
    ) -> None:
        self.namespace = namespace
        self.pipeline = pipeline
        self.collation = collation

    def check_collation(self, collation: Collation | None, name: Namespace | str = "") -> None:
        if not same_collation(self.collation, collation):
            message = f"Cannot override a view's default collation{name}"
            raise MongoError(codes.OptionNotSupportedOnView, message)


def same_collation(left: Collation | None, right: Collation | None) -> bool:
    return (left and left.spec) == (right and right.spec)


def resolve_view(environment: Environment, namespace: Namespace) -> ResolvedView | None:
    """The view's collection, pipeline and collation; None if the namespace is not a view."""
    view = environment.view(namespace)
    if view is None:
        return None
    collation = parse_collation(view.get("collation"))
    pipeline: list[Document] = []
    for _ in range(MAX_VIEW_DEPTH - 1):
        pipeline = view.get("pipeline", []) + pipeline
        namespace = Namespace(namespace.db, view["viewOn"])
        view = environment.view(namespace)
        if view is None:
            return ResolvedView(namespace, pipeline, collation)
    raise MongoError(
        codes.ViewDepthLimitExceeded,
        f"View depth too deep or view cycle detected; maximum depth is {MAX_VIEW_DEPTH}",
    )
