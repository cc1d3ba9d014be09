"""The short way to a plan for the commonest queries: equalities that make up one index key."""

from typing import Any

from bson import Binary, Int64, ObjectId

from mongoemu.query.filters.comparisons import Comparison
from mongoemu.query.filters.nodes import ALWAYS_TRUE, And
from mongoemu.query.planner.index_scans import Lookup
from mongoemu.query.planner.queries import Query
from mongoemu_storage.collection import Collection
from mongoemu_storage.values import DATE_TYPES

# Neither null nor arrays, whose keys other values share.
_KEY_TYPES = frozenset({int, Int64, float, str, bool, ObjectId, bytes, Binary, dict, *DATE_TYPES})


def find_lookup(collection: Collection, query: Query) -> Lookup | None:
    """A lookup that no other plan can beat: its key is unique, or is all that the filter asks."""
    if not query.is_unguided:
        return None
    if collection.records.index_filters and list(query.filter.spec) != ["_id"]:
        return None
    root = query.filter.root
    nodes = root.children if type(root) is And else (root,)
    values: dict[str, Any] = {}
    for node in nodes:
        if type(node) is Comparison and node.operator == "$eq" and type(node.value) in _KEY_TYPES:
            values[node.path] = node.value
    for index in collection.records.indexes:
        definition = index.definition
        fields = definition.fields
        if fields[0] not in values or not definition.plain or index.spec.get("hidden"):
            continue
        row = [values[name] for name in fields if name in values]
        exact = len(fields) == len(nodes)
        if (
            len(row) == len(fields)
            and (index.unique or (exact and query.sort is None))
            and definition.has_collation(query.context.collation)
            and (not definition.arrays or len(fields) == 1)
        ):
            return Lookup(index, definition.key(row), ALWAYS_TRUE if exact else root)
    return None
