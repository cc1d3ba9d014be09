"""What no update may do: change `_id`, or store names and depths that MongoDB forbids."""

from typing import Any

from bson import Regex

from mongoemu.query.updates.tree import UNCHANGED, Node, Path, Walk, element
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import MISSING, Document, Undefined, type_name

MAX_DEPTH = 180


def too_deep() -> MongoError:
    return MongoError(codes.Overflow, f"Document exceeds maximum nesting depth of {MAX_DEPTH}")


def check_path_depth(path: list[str]) -> None:
    if len(path) > 255:
        raise too_deep()


class _Guard(Node):
    __slots__ = ("leaf",)

    def __init__(self, leaf: Node) -> None:
        self.leaf = leaf


class _IdGuard(_Guard):
    __slots__ = ()

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        new = self.leaf.apply(value, walk, path)
        if new is UNCHANGED or "_id" not in walk.root or walk.obstacle is not None:
            return new
        if value is not MISSING:
            raise MongoError(
                codes.ImmutableField,
                f"Performing an update on the path '{'.'.join(path)}' would modify the immutable"
                " field '_id'",
            )
        parent, depth = walk.root, 0
        while type(parent.get(path[depth])) is dict:
            parent, depth = parent[path[depth]], depth + 1
        for name in reversed(path[depth:]):
            new = {name: new}
        raise MongoError(
            codes.ImmutableField,
            f"Updating the path '{'.'.join(path[:depth])}' to"
            f" {element(path[depth - 1], parent | new)} would modify the immutable field '_id'",
        )


class _DollarGuard(_Guard):
    __slots__ = ()

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        new = self.leaf.apply(value, walk, path)
        creates_top = len(path) == 1 or path[0] not in walk.root
        if new is not UNCHANGED and new is not MISSING and creates_top and not walk.inserting:
            raise _dollar_field(path[0], path[0])
        return new


def guarded(leaf: Node, top_level_name: str) -> Node:
    if top_level_name == "_id":
        return _IdGuard(leaf)
    return _DollarGuard(leaf) if top_level_name[0] == "$" else leaf


def _dollar_field(name: str, path: str) -> MongoError:
    return MongoError(
        codes.DollarPrefixedFieldName,
        f"The dollar ($) prefixed field '{name}' in '{path}' is not allowed in the context of an"
        " update's replacement document. Consider using an aggregation pipeline with $replaceWith.",
    )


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
        raise _dollar_field(name, path)
    _require_string("$ref", parent)
    if names[place + 1] != "$id":
        raise MongoError(codes.InvalidDBRef, "The DBRef $ref field must be followed by a $id field")


def _require_string(name: str, parent: Document) -> None:
    if type(parent[name]) is not str:
        message = f"The DBRef {name} field must be a String, not a {type_name(parent[name])}"
        raise MongoError(codes.InvalidDBRef, message)


def check_id(value: Any) -> None:
    if type(value) in (list, Regex, Undefined):
        message = f"The '_id' value cannot be of type {type_name(value)}"
        raise MongoError(codes.InvalidIdField, message)
    try:
        _check_inside_id(value, "_id")
    except MongoError as error:
        if error.code != codes.DollarPrefixedFieldName:
            raise
        message = f"_id fields may not contain '$'-prefixed fields: {error.message}"
        raise MongoError(error.code, message) from None


def _check_inside_id(value: Any, path: str) -> None:
    if type(value) is list:
        for index, item in enumerate(value):
            _check_inside_id(item, f"{path}.{index}")
    elif type(value) is dict:
        for name, item in value.items():
            if name[:1] == "$":
                _check_dollar_field(name, value, f"{path}.{name}")
            _check_inside_id(item, f"{path}.{name}")


def refuse_array_id(document: Document) -> None:
    if type(document.get("_id")) is list:
        raise MongoError(
            codes.NotSingleValueField,
            "After applying the update to the document, the (immutable) field '_id' was found to be"
            " an array or array descendant.",
        )


def checked_upsert(document: Document) -> Document:
    """The document that an upsert inserts, with its `_id` in front."""
    if "_id" not in document:
        return document
    check_id(document["_id"])
    return {"_id": document["_id"]} | document
