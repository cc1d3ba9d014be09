"""What a view stands for: a collection, the stages ahead of a reader's own, and all they read."""

from typing import NamedTuple

from mongoemu.query.collation import Collation, parse_collation
from mongoemu.query.context import Context, Environment
from mongoemu.query.pipeline import compile_stages
from mongoemu.query.pipeline.stage import namespaces_read
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

MAX_VIEW_DEPTH = 20


class ResolvedView(NamedTuple):
    namespace: Namespace
    pipeline: list[Document]
    collation: Collation | None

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


def references(environment: Environment, view: Namespace, options: Document) -> list[Namespace]:
    """The namespaces that a view's own definition reads. Raises if its pipeline is invalid."""
    source = Namespace(view.db, options["viewOn"])
    collation = parse_collation(options.get("collation"))
    context = Context(environment, source, collation)
    context.follows_views = False
    return [source, *namespaces_read(compile_stages(options.get("pipeline", []), context))]


def underlying(environment: Environment, namespaces: list[Namespace]) -> list[Namespace]:
    """The namespaces, plus all that the views among them read, recursively."""
    found = list(dict.fromkeys(namespaces))
    for namespace in found:
        if (options := environment.view(namespace)) is not None:
            found += {*references(environment, namespace, options)} - {*found}
    return found
