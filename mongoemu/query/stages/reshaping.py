"""Stages that make one document of each: $project, $set, $unset and $replaceRoot."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from mongoemu.query.context import METADATA, UNOPTIMIZED, Context
from mongoemu.query.expressions import Expression, FieldPath, compile_expression
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.fields import Fields, anything
from mongoemu.query.metadata import own_fields
from mongoemu.query.nested_fields import Path
from mongoemu.query.paths import overlap
from mongoemu.query.pipeline.dependencies import fetched_paths, keeping
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.selection import after_query
from mongoemu.query.pipeline.stage import Batches, Stage, transformed
from mongoemu.query.projections import parse_add_fields, parse_project, transform_of
from mongoemu.query.projections.parser import Parser
from mongoemu.query.projections.transforms import Held, Tree
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING, Document, RepeatedName, type_name

_reshaping = partial(stage, in_update=True, in_change_stream=True)
_REPLACE_ROOT = Fields({"newRoot": anything}, required=["newRoot"])
_READ_AHEAD = 32  # documents that the query projects before the next stage is given one


class Projection(Stage):
    one_to_one = True

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._transform = transform_of(parser)
        self.replaces = self.includes = bool(parser.includes)
        self.tree = tree = parser.tree
        self._leaves = list(_leaves(tree))
        self.written = [path for path, node in self._leaves if isinstance(node, Expression)]
        self.excludes = parser.includes is False and not self.written
        self._ahead = 0
        self.removed = set(_removable(tree, self.includes))

    def run(self, batches: Batches) -> Batches:
        return transformed(self._transform, batches, self._ahead)

    def settle(self, earlier: list[Stage], following: Stage | None) -> None:
        if self.includes and following is not None and not after_query(earlier):
            self._ahead = _READ_AHEAD

    def keeps(self, path: str) -> bool:
        leaves = [(".".join(leaf), node) for leaf, node in self._leaves]
        if self.includes:
            return any(node is True and f"{path}.".startswith(f"{name}.") for name, node in leaves)
        return not any(node is not True and overlap(path, name) for name, node in leaves)

    def renamed_from(self, path: str) -> str | None:
        parts = tuple(path.split("."))
        for leaf, node in self._leaves:
            if parts[: len(leaf)] == leaf and type(node) is FieldPath and len(node.path) == 1:
                return ".".join(node.path + parts[len(leaf) :])
        return None

    def needs(self) -> set[Path]:
        kept = [path for path, node in self._leaves if node is True and self.includes]
        entered = [path[:1] for path in self.written if len(path) > 1]
        return {*kept, *entered}.union(*(each.paths() for each in self.expressions()))

    def expressions(self) -> list[Expression]:
        return [node for _, node in self._leaves if isinstance(node, Expression)]

    def changes(self) -> Iterable[str] | None:
        return None if self.includes else self.tree

    def narrow(self, names: set[str]) -> None:
        """Of an inclusion: compute only these top-level fields."""
        unread = {path[0] for path in self.written} - names
        if unread:
            self._parser.tree = {n: node for n, node in self.tree.items() if n not in unread}
            self._transform = transform_of(self._parser)

    def hold(self, paths: set[Path]) -> None:
        self._parser.tree = _holding(self.tree, paths)
        self._transform = transform_of(self._parser)


def _leaves(tree: Tree, prefix: Path = ()) -> Iterator[tuple[Path, Any]]:
    for name, node in tree.items():
        if type(node) is dict:
            yield from _leaves(node, (*prefix, name))
        else:
            yield (*prefix, name), node


def _removable(tree: Tree, includes: bool, prefix: Path = ()) -> Iterator[Path]:
    """An inclusion of inner fields removes a scalar."""
    for name, node in tree.items():
        if type(node) is not dict:
            if isinstance(node, Expression) or not (node or includes):
                yield *prefix, name
        elif includes and all(leaf is True for _, leaf in _leaves(node)):
            yield *prefix, name
        else:
            yield from _removable(node, includes, (*prefix, name))


def _holding(node: Any, paths: set[Path], path: Path = ()) -> Any:
    if path in paths:
        return Held(node)
    if type(node) is not dict:
        return node
    return {name: _holding(inner, paths, (*path, name)) for name, inner in node.items()}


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
    one_to_one = replaces = True

    def __init__(self, spec: Any, context: Context, subject: str) -> None:
        self._expression = compile_expression(spec, context)
        self._features = context.features
        self._subject = subject
        self._earlier: list[Stage] = []
        self._held: set[str] = set()
        if self._expression.name == "object" and type(spec) is dict and next(iter(spec))[:1] != "$":
            self._names = list(spec)
            self.removed = {(name,) for name in spec}

    def hold(self, paths: set[Path]) -> None:
        self._held = {name for (name,) in paths}

    def settle(self, earlier: list[Stage], following: Stage | None) -> None:
        self._earlier = earlier

    def needs(self) -> set[Path]:
        return self._expression.paths()

    def run(self, batches: Batches) -> Batches:
        return transformed(self._replace, batches)

    def _replace(self, documents: list[Document]) -> list[Document]:
        roots = self._expression.column(documents)
        for root, document in zip(roots, documents):
            if type(root) is not dict:
                raise not_an_object(self._subject, root, own_fields(self._as_fetched(document)))
        if held := self._held:
            roots = [
                {n: r.get(n, MISSING) for n in self._names if n in r or n in held} for r in roots
            ]
        if METADATA not in self._features:
            return roots
        return [
            {**root, METADATA: document[METADATA]} if METADATA in document else root
            for root, document in zip(roots, documents)
        ]

    def _as_fetched(self, document: Document) -> Document:
        """mongod's message shows only the fields that the pipeline has read or made."""
        earlier = after_query(self._earlier)
        if earlier and earlier[-1].slot_based and earlier[-1].name != "$count" and not self.needs():
            return {}
        fetched = fetched_paths([*earlier, self])
        if fetched is None or UNOPTIMIZED in self._features or any(s.replaces for s in earlier):
            return document
        written = [path for stage in earlier for path in stage.written]
        (shown,) = keeping([*fetched, *written])([document])
        stored = {path[0] for path in fetched}
        made = [path[0] for path in written if path[0] in shown and path[0] not in stored]
        return {name: shown[name] for name in [*filter(stored.__contains__, shown), *made]}


def not_an_object(subject: str, value: Any, document: Document) -> MongoError:
    return MongoError(
        40228,
        f"{subject} must evaluate to an object, but resulting value was: {render_value(value)}. "
        f"Type of resulting value: '{type_name(value)}'. Input document: {render_value(document)}",
    )
