"""Stages that reshape each document: $project, $set, $unset and $replaceRoot."""

from functools import partial
from typing import Any

from mongoemu.query.context import METADATA, Context
from mongoemu.query.expressions import compile_expression
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.fields import Fields, anything
from mongoemu.query.metadata import own_fields
from mongoemu.query.paths import Path
from mongoemu.query.pipeline.dependencies import fetched_paths, keeping
from mongoemu.query.pipeline.projection import Projection
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.selection import after_query
from mongoemu.query.pipeline.stage import Batches, Stage, transformed
from mongoemu.query.projections import parse_add_fields, parse_project
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING, Document, RepeatedName, type_name

_reshaping = partial(stage, in_update=True, in_change_stream=True, reusable=True)
_REPLACE_ROOT = Fields({"newRoot": anything}, required=["newRoot"])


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
    one_to_one = replaces = copies_values = True

    def __init__(self, spec: Any, context: Context, subject: str) -> None:
        self._expression = compile_expression(spec, context)
        self._context = context
        self._subject = subject
        self._earlier: list[Stage] = []
        if self._expression.name == "object" and type(spec) is dict and next(iter(spec))[:1] != "$":
            self._names = list(spec)
            self.removed = {(name,) for name in spec}

    def settle(self, earlier: list[Stage], later: list[Stage]) -> None:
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
        if held := {name for (name,) in self.held}:
            roots = [
                {n: r.get(n, MISSING) for n in self._names if n in r or n in held} for r in roots
            ]
        if not self._context.found.carries_metadata:
            return roots
        return [
            {**root, METADATA: document[METADATA]} if METADATA in document else root
            for root, document in zip(roots, documents)
        ]

    def _as_fetched(self, document: Document) -> Document:
        """The document as mongod's error shows it: only the fields the pipeline read or set."""
        earlier = after_query(self._earlier)
        if earlier and earlier[-1].gives_blanks and not self.needs():
            return {}
        fetched = fetched_paths([*earlier, self])
        if fetched is None or not self._context.optimizes or any(s.replaces for s in earlier):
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
