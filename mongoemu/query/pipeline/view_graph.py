"""The collections and views that a view reads."""

from typing import Any, cast

from mongoemu.query.collation import parse_collation
from mongoemu.query.context import Context, Environment
from mongoemu.query.pipeline import compile_stages
from mongoemu.query.pipeline.stage import namespaces_read
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.types import Document


class _WithoutViews:
    """An environment in which compiling a pipeline does not go on into the views that it names."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def __getattr__(self, name: str) -> Any:
        return getattr(self._environment, name)

    def view(self, namespace: Namespace) -> None:
        return None


def references(environment: Environment, view: Namespace, options: Document) -> list[Namespace]:
    """The namespaces that a view's own definition reads. Raises if its pipeline is invalid."""
    source = Namespace(view.db, options["viewOn"])
    collation = parse_collation(options.get("collation"))
    context = Context(cast(Environment, _WithoutViews(environment)), source, collation)
    return [source, *namespaces_read(compile_stages(options.get("pipeline", []), context))]


def underlying(environment: Environment, namespaces: list[Namespace]) -> list[Namespace]:
    """The namespaces, plus all that the views among them read, recursively."""
    found = list(dict.fromkeys(namespaces))
    for namespace in found:
        if (options := environment.view(namespace)) is not None:
            found += {*references(environment, namespace, options)} - {*found}
    return found
