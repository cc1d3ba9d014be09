"""What no update may do: change `_id`, or store names that MongoDB forbids."""

from typing import Any

from bson import Regex

from mongoemu.query.paths import Path
from mongoemu.query.updates.array_operators import AddToSet, Push
from mongoemu.query.updates.tree import (
    UNCHANGED,
    UpdateNode,
    Walk,
    array_index,
    element,
    values_along,
)
from mongoemu.versions import Profile
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.types import MISSING, Document, Undefined, type_name

_MOST_NULLS_SHOWN = 1000
_ADDING = (Push, AddToSet)
_ARRAY_ID = (
    "After applying the update to the document, the {} '_id' was found to be an array or array"
    " descendant."
)


class _Guard(UpdateNode):
    __slots__ = ("leaf",)

    def __init__(self, leaf: UpdateNode) -> None:
        self.leaf = leaf


class _IdGuard(_Guard):
    __slots__ = ()

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        new = self.leaf.apply(value, walk, path)
        if new is UNCHANGED or walk.obstacle is not None:
            return new
        if value is not MISSING:
            raise MongoError(
                codes.ImmutableField,
                f"Performing an update on the path '{'.'.join(path)}' would modify the immutable"
                " field '_id'",
            )
        existing = values_along(walk.root, path)
        depth = len(existing)
        created = _with_created(existing[-1] if existing else walk.root, path[depth:], new)
        if not existing:  # an upsert may make its `_id`, in one step
            if len(path) == 1 and isinstance(self.leaf, _ADDING) and new:
                raise MongoError(codes.NotSingleValueField, _ARRAY_ID.format("field"))
            walk.root = created
            return new
        raise MongoError(
            codes.ImmutableField,
            f"Updating the path '{'.'.join(path[:depth])}' to {element(path[depth - 1], created)}"
            " would modify the immutable field '_id'",
        )


def _with_created(parent: Any, path: Path, value: Any) -> Any:
    for name in reversed(path[1:]):
        value = {name: value}
    if type(parent) is dict:
        return parent | {path[0]: value}
    padding = min((array_index(path[0]) or 0) - len(parent), _MOST_NULLS_SHOWN)
    return [*parent, *[None] * padding, value]


class _DollarGuard(_Guard):
    __slots__ = ()

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        new = self.leaf.apply(value, walk, path)
        writes_top = len(path) == 1 or path[0] not in walk.root
        if new is not UNCHANGED and new is not MISSING and writes_top and not walk.inserting:
            _check_dollar_field(path[0], _with_created(walk.root, path, new), path[0])
        return new


def guarded(leaf: UpdateNode, top_level_name: str) -> UpdateNode:
    if top_level_name == "_id":
        return _IdGuard(leaf)
    return _DollarGuard(leaf) if top_level_name[0] == "$" else leaf


def check_top_level_names(document: Document) -> None:
    for name in document:
        if name[:1] == "$":
            _check_dollar_field(name, document, name)


def _check_dollar_field(name: str, parent: Document, path: str) -> None:
    """Only a DBRef's fields may start with `$`: `$ref`, `$id` and perhaps `$db`, in a row."""
    names = ["", *parent, ""]
    place = names.index(name)
    if name == "$db":
        _require_string(name, parent)
        if names[place - 1] != "$id":
            message = "Found $db field without a $id before it, which is invalid."
            raise MongoError(codes.InvalidDBRef, message)
        place -= 1
    if names[place] == "$id":
        if names[place - 1] != "$ref":
            message = "Found $id field without a $ref before it, which is invalid."
            raise MongoError(codes.InvalidDBRef, message)
        place -= 1
    if names[place] != "$ref":
        raise MongoError(
            codes.DollarPrefixedFieldName,
            f"The dollar ($) prefixed field '{name}' in '{path}' is not allowed in the context of"
            " an update's replacement document. Consider using an aggregation pipeline with"
            " $replaceWith.",
        )
    _require_string("$ref", parent)
    if names[place + 1] != "$id":
        raise MongoError(codes.InvalidDBRef, "The DBRef $ref field must be followed by a $id field")


def _require_string(name: str, parent: Document) -> None:
    if type(parent[name]) is not str:
        message = f"The DBRef {name} field must be a String, not a {type_name(parent[name])}"
        raise MongoError(codes.InvalidDBRef, message)


def check_id(document: Document, profile: Profile) -> None:
    value = document.get("_id")
    if type(value) in (list, Regex, Undefined):
        message = f"The '_id' value cannot be of type {type_name(value)}"
        raise MongoError(codes.InvalidIdField, message)
    if type(value) is dict and not profile.checks_whole_id:
        value = {name: None if type(item) in (dict, list) else item for name, item in value.items()}
    _check_inside_id(value, "_id")


def _check_inside_id(value: Any, path: str) -> None:
    if type(value) is list:
        for index, item in enumerate(value):
            _check_inside_id(item, f"{path}.{index}")
    elif type(value) is dict:
        for name, item in value.items():
            if name[:1] == "$":
                _check_dollar_field(name, value, f"{path}.{name}")
            _check_inside_id(item, f"{path}.{name}")


def check_same_id(document: Document, replacement: Document) -> None:
    new_id = replacement.get("_id", document.get("_id"))
    if type(new_id) is list:
        raise MongoError(codes.NotSingleValueField, _ARRAY_ID.format("(immutable) field"))
    old_id = document.get("_id", new_id)
    if new_id is not old_id and compare(new_id, old_id) != 0:
        raise MongoError(
            codes.ImmutableField,
            "After applying the update, the (immutable) field '_id' was found to have been"
            f" altered to {element('_id', new_id)}",
        )


def checked_upsert(document: Document, profile: Profile) -> Document:
    """The document that an upsert inserts, with its `_id` in front."""
    if "_id" not in document:
        return document
    check_id(document, profile)
    return {"_id": document["_id"]} | document
