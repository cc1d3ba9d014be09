"""Whether a requested index is new, is there already, or conflicts with one that is."""

from collections.abc import Sequence
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.filters import compile_filter
from mongoemu.query.indexes.kinds.wildcard import projected_paths
from mongoemu.query.indexes.specifications import is_id_pattern
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import order_key
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, is_true

_IDENTIFYING = (
    "key",
    "collation",
    "unique",
    "sparse",
    "partialFilterExpression",
    "wildcardProjection",
)
_WITHOUT_EFFECT = ("v", "name", "background", "textIndexVersion", "2dsphereIndexVersion")


def exists_among(spec: Document, existing: Sequence[Document], context: Context) -> bool:
    """Whether the index exists already. Raises if it conflicts with one in name or options."""
    if is_id_pattern(spec["key"]) and any(is_id_pattern(other["key"]) for other in existing):
        return True
    name, fields = spec["name"], spec["key"].keys()
    rivals = [other for other in existing if other["name"] == name or other["key"].keys() == fields]
    for other in sorted(rivals, key=lambda other: other["name"] != name):
        named = other["name"] == name
        if _identity(other, context) != _identity(spec, context):
            if named:
                raise MongoError(
                    codes.IndexKeySpecsConflict,
                    "An existing index has the same name as the requested index. When index names "
                    "are not specified, they are auto generated and can cause conflicts. Please "
                    f"refer to our documentation. {_both(spec, other)}",
                )
        elif _options(other, context) != _options(spec, context):
            how = "the same name but different" if named else "a different name and"
            message = f"An equivalent index already exists with {how} options. {_both(spec, other)}"
            raise MongoError(codes.IndexOptionsConflict, message)
        elif named:
            return True
        else:
            message = f"Index already exists with a different name: {other['name']}"
            raise MongoError(codes.IndexOptionsConflict, message)
    for other in existing:
        if "_fts" in spec["key"] and "_fts" in other["key"]:
            message = "only one text index per collection allowed, found existing text index"
            raise MongoError(codes.CannotCreateIndex, f'{message} "{other["name"]}"')
    return False


def _both(spec: Document, other: Document) -> str:
    return f"Requested index: {render(spec)}, existing index: {render(other)}"


def _identity(spec: Document, context: Context) -> list[Any]:
    """The key pattern and options that make two indexes of one collection distinct."""
    partial = spec.get("partialFilterExpression")
    return [
        order_key(spec["key"]),
        spec.get("collation"),
        is_true(spec.get("unique")),
        is_true(spec.get("sparse")),
        partial is not None and order_key(compile_filter(partial, context).root.serialize()),
        dict(projected_paths(spec.get("wildcardProjection", {}))),
    ]


def _options(spec: Document, context: Context) -> Document:
    ignored = _WITHOUT_EFFECT if context.profile.hidden_conflicts else (*_WITHOUT_EFFECT, "hidden")
    return {
        name: order_key(value)
        for name, value in spec.items()
        if name not in _IDENTIFYING and name not in ignored
    }
