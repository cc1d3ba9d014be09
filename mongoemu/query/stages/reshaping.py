"""Stages that make one document of each: $project, $set, $unset and $replaceRoot."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

from mongoemu.query.context import METADATA, UNOPTIMIZED, Context
from mongoemu.query.expressions import Expression, FieldPath, compile_expression
from mongoemu.query.expressions.messages import render_value
from mongoemu.query.fields import Fields, anything
from mongoemu.query.paths import overlap
from mongoemu.query.projections import parse_add_fields, parse_project, transform_of
from mongoemu.query.projections.parser import Parser
from mongoemu.query.projections.transforms import Held, Tree
from mongoemu.query.stages.registry import Batches, Stage, stage, top_level, transformed
from mongoemu.query.stages.selection import Match, Slice, Sort
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import Document, RepeatedName, type_name

_reshaping = partial(stage, in_update=True, in_change_stream=True)
_REPLACE_ROOT = Fields({"newRoot": anything}, required=["newRoot"])


class Projection(Stage):
    one_to_one = True

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._transform = transform_of(parser)
        self.includes = bool(parser.includes)
        self.tree = tree = parser.tree
        self.assigned = {name for name, node in tree.items() if isinstance(node, Expression)}
        if parser.includes is None:
            self.entered = tree.keys() - self.assigned
        self.excludes = parser.includes is False and not self.assigned
        dropped = () if self.includes else [name for name, node in tree.items() if node is False]
        self.removed = {*self.assigned, *dropped}

    def run(self, batches: Batches) -> Batches:
        return transformed(self._transform, batches)

    def keeps(self, path: str) -> bool:
        leaves = _leaves(self.tree)
        if self.includes:
            return any(node is True and f"{path}.".startswith(f"{name}.") for name, node in leaves)
        return not any(node is not True and overlap(path, name) for name, node in leaves)

    def renamed_from(self, path: str) -> str | None:
        name, dot, rest = path.partition(".")
        node = self.tree.get(name)
        return (
            node.path[0] + dot + rest if type(node) is FieldPath and len(node.path) == 1 else None
        )

    def needs(self) -> set[str] | None:
        kept = [(name,) for name, node in self.tree.items() if node is True or type(node) is dict]
        read = [node.paths() for _, node in _leaves(self.tree) if isinstance(node, Expression)]
        return top_level(chain(kept, *read))

    def hold(self, names: set[str]) -> None:
        self._parser.tree = {n: Held(node) if n in names else node for n, node in self.tree.items()}
        self._transform = transform_of(self._parser)


def _leaves(tree: Tree, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, node in tree.items():
        if type(node) is dict:
            yield from _leaves(node, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", node


@_reshaping("$project")
def _project(spec: Any, context: Context) -> Stage:
    if type(spec) is not dict:
        raise MongoError(15969, "$project specification must be an object")
    return Projection(parse_project(spec, context))


def _add_fields(name: str, spec: Any, context: Context) -> Stage:
    if type(spec) is not dict:
        message = f"{name} specification stage must be an object, got {type_name(spec)}"
        raise MongoError(40272, message)
    return Projection(parse_add_fields(spec, context, name))


_reshaping("$set")(partial(_add_fields, "$set"))
_reshaping("$addFields")(partial(_add_fields, "$addFields"))


@_reshaping("$unset", shown_as="$project")
def _unset(spec: Any, context: Context) -> Stage:
    paths = [spec] if type(spec) is str else spec
    problem = "$unset specification must be a string or an array"
    if type(paths) is not list:
        raise MongoError(31002, problem)
    if not paths:
        raise MongoError(31119, f"{problem} with at least one field")
    if any(type(path) is not str for path in paths):
        raise MongoError(31120, f"{problem} containing only string values")
    exclusion: Document = {}
    for path in paths:
        if "\0" in path:
            raise MongoError(9527900, "illegal embedded NUL byte")
        exclusion[RepeatedName(path) if path in exclusion else path] = 0
    return Projection(parse_project(exclusion, context, "$unset"))


@_reshaping("$replaceRoot")
def _replace_root(spec: Any, context: Context) -> Stage:
    if type(spec) is not dict:
        message = (
            f"expected an object as specification for $replaceRoot stage, got {type_name(spec)}"
        )
        raise MongoError(40229, message)
    return ReplaceRoot(
        _REPLACE_ROOT(spec, "$replaceRoot")["newRoot"], context, "'newRoot' expression "
    )


@_reshaping("$replaceWith", shown_as="$replaceRoot")
def _replace_with(spec: Any, context: Context) -> Stage:
    return ReplaceRoot(spec, context, "'replacement document' ")


class ReplaceRoot(Stage):
    one_to_one = True

    def __init__(self, spec: Any, context: Context, subject: str) -> None:
        self._expression = compile_expression(spec, context)
        self._features = context.features
        self._subject = subject
        self._earlier: list[Stage] = []

    def settle(self, earlier: list[Stage], following: Stage | None) -> None:
        self._earlier = earlier

    def run(self, batches: Batches) -> Batches:
        return transformed(self._replace, batches)

    def _replace(self, documents: list[Document]) -> list[Document]:
        roots = self._expression.column(documents)
        for root, document in zip(roots, documents):
            if type(root) is not dict:
                shown = {name: value for name, value in document.items() if self._is_fetched(name)}
                raise not_an_object(self._subject, root, shown)
        if METADATA not in self._features:
            return roots
        return [
            {**root, METADATA: document[METADATA]} if METADATA in document else root
            for root, document in zip(roots, documents)
        ]

    def _is_fetched(self, name: str) -> bool:
        """mongod's message shows only the fields that the pipeline has read or made."""
        changers = [s for s in self._earlier if type(s) not in (Match, Sort, Slice)]
        return name != METADATA and (
            UNOPTIMIZED in self._features
            or any(path[:1] in ((), (name,)) for path in self._expression.paths())
            or any(s.name == "$project" or not s.keeps(name) for s in changers)
        )


def not_an_object(subject: str, value: Any, document: Document) -> MongoError:
    return MongoError(
        40228,
        f"{subject} must evaluate to an object, but resulting value was: {render_value(value)}. "
        f"Type of resulting value: '{type_name(value)}'. Input document: {render_value(document)}",
    )
