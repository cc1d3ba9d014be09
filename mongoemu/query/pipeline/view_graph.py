"""The collections and views that a view reads."""

from mongoemu.query.collation import parse_collation
from mongoemu.query.context import Context, Environment
from mongoemu.query.pipeline import compile_stages
from mongoemu.query.pipeline.stage import namespaces_read
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.types import Document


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
