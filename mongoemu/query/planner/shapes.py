"""A query's shape, which leaves its values out, and the index filters that are set for shapes."""

from typing import Any

from mongoemu.query.filters.nodes import Node
from mongoemu.query.planner.queries import Query
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.order import compare
from mongoemu_storage.values import Document, is_true


def shape_of(query: Query) -> str:
    collation = query.context.collation
    projection = sorted((name, is_true(value)) for name, value in (query.projection or {}).items())
    sort = query.sort and query.sort.fields
    return repr((_outline(query.filter.root), sort, projection, collation and collation.spec))


def _outline(node: Node) -> tuple[Any, ...]:
    return node.operator, node.path, sorted(map(_outline, node.children))


def index_filter(collection: Collection, query: Query) -> Document | None:
    filters = collection.records.index_filters
    return filters.get(shape_of(query)) if filters else None


def is_allowed(index: Index, allowed: Document) -> bool:
    return any(
        each == index.name or not compare(each, index.spec["key"]) for each in allowed["indexes"]
    )
