"""A query's shape, which leaves its values out, and the index filters that are set for shapes."""

from typing import Any

from mongoemu.query.filters.nodes import Matcher
from mongoemu.query.indexes.definitions import definition_of
from mongoemu.query.planner.queries import Query
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.types import NUMBER_TYPES, Document, is_true, type_name


def shape_of(query: Query, implied_projection: Document | None = None) -> str:
    collation = query.context.collation
    spec = query.projection or implied_projection or {}
    projection = sorted((name, is_true(value)) for name, value in spec.items())
    sort = query.sort and query.sort.fields
    return repr((_tests(query.filter.root), sort, projection, collation and collation.spec))


def _tests(node: Matcher) -> tuple[Any, ...]:
    return node.operator, node.path, sorted(map(_tests, node.children))


def outline(spec: Any) -> str:
    """A specification as text, with each literal replaced by its type."""
    if type(spec) is dict:
        return "{" + ",".join(f"{name!r}:{outline(value)}" for name, value in spec.items()) + "}"
    if type(spec) is list:
        return "[" + ",".join(dict.fromkeys(map(outline, spec))) + "]"
    if type(spec) is str and spec.startswith("$"):
        return repr(spec)
    return "number" if type(spec) in NUMBER_TYPES else type_name(spec)


def index_filter(collection: Collection, query: Query) -> Document | None:
    filters = collection.records.index_filters
    if not filters:
        return None
    key = query.context.profile.distinct_shape_has_projection and query.distinct
    if key and any(key in definition_of(index).fields for index in collection.indexes):
        # The shape includes the projection that `distinct` adds.
        return filters.get(shape_of(query, {"_id": 0, key: 1}))
    return filters.get(shape_of(query))


def is_allowed(index: Index, allowed: Document) -> bool:
    return any(
        each == index.name or not compare(each, index.spec["key"]) for each in allowed["indexes"]
    )
