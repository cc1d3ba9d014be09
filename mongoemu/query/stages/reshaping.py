"""Stages that make one document of each: $project, $set, $unset and $replaceRoot."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from mongoemu.query.context import METADATA, UNOPTIMIZED, Context
from mongoemu.query.expressions import compile_expression
from mongoemu.query.expressions.messages import render_value
from mongoemu.query.fields import Fields, anything
from mongoemu.query.projections import compile_add_fields, compile_project
from mongoemu.query.stages.registry import Batches, Stage, Transform, overlap, stage, transformed
from mongoemu.query.stages.selection import Match, Slice, Sort
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import NUMBER_TYPES, Document, RepeatedName, is_true, type_name

_reshaping = partial(stage, in_update=True, in_change_stream=True)
_FLAG_TYPES = NUMBER_TYPES | {bool}
_REPLACE_ROOT = Fields({"newRoot": anything}, required=["newRoot"])


class Reshape(Stage):
    one_to_one = True

    def __init__(self, transform: Transform, keeps: Callable[[str], bool]) -> None:
        self._transform = transform
        self._keeps = keeps

    def run(self, batches: Batches) -> Batches:
        return transformed(self._transform, batches)

    def keeps(self, path: str) -> bool:
        return self._keeps(path)


@_reshaping("$project")
def _project(spec: Any, context: Context) -> Stage:
    if type(spec) is not dict:
        raise MongoError(15969, "$project specification must be an object")
    return Reshape(compile_project(spec, context), partial(_projection_keeps, spec))


def _add_fields(name: str, spec: Any, context: Context) -> Stage:
    if type(spec) is not dict:
        message = f"{name} specification stage must be an object, got {type_name(spec)}"
        raise MongoError(40272, message)
    return Reshape(compile_add_fields(spec, context, name), partial(_assignment_keeps, spec))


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
    exclusion: Document = {}
    for path in paths:
        if type(path) is not str:
            raise MongoError(31120, f"{problem} containing only string values")
        if "\0" in path:
            raise MongoError(9527900, "illegal embedded NUL byte")
        exclusion[RepeatedName(path) if path in exclusion else path] = 0
    return Reshape(
        compile_project(exclusion, context, "$unset"), partial(_projection_keeps, exclusion)
    )


def _leaves(spec: Document, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in spec.items():
        if type(value) is dict and value and next(iter(value))[:1] != "$":
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _assignment_keeps(spec: Document, path: str) -> bool:
    return not any(overlap(path, name) for name, _ in _leaves(spec))


def _projection_keeps(spec: Document, path: str) -> bool:
    leaves = dict(_leaves(spec))
    flags = {name: is_true(value) for name, value in leaves.items() if type(value) in _FLAG_TYPES}
    excluded = [name for name, on in flags.items() if not on]
    if excluded and leaves.keys() - excluded <= flags.keys() & {"_id"}:
        return not any(overlap(path, name) for name in excluded)
    if not any(overlap("_id", name) for name in leaves):
        flags["_id"] = True
    return any(on and f"{path}.".startswith(f"{name}.") for name, on in flags.items())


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
