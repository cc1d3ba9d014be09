"""The queries that mongod runs without planning, which `explain` shows as an express stage."""

from bson import Regex

from mongoemu.query.filters.comparisons import Comparison
from mongoemu.query.filters.parser import is_operator_object
from mongoemu.query.indexes.definitions import definition_of
from mongoemu.query.planner.queries import Query
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index


def is_id_query(query: Query) -> bool:
    """Whether the filter is exactly `{_id: value}` and there is no skip. 8.3 allows `$eq` too."""
    spec = query.filter.spec
    if list(spec) != ["_id"] or query.skip or not _is_equality(query):
        return False
    allows_eq = query.context.profile.plans_id_operators_by_id
    return not is_operator_object(spec["_id"]) or (allows_eq and list(spec["_id"]) == ["$eq"])


def _is_equality(query: Query) -> bool:
    root = query.filter.root
    return (
        type(root) is Comparison
        and root.operator == "$eq"
        and root.value is not None
        and type(root.value) not in (list, Regex)
        and query.is_unguided
    )


def express_index(collection: Collection, query: Query) -> Index | None:
    """The index that mongod's express path would use: for an equality with at most one result."""
    by_id = is_id_query(query)
    plain = _is_equality(query) and not (query.sort or query.skip or query.projection)
    if not by_id and (not plain or collection.records.index_filters):
        return None
    usable = [
        index
        for index in collection.indexes
        if (definition := definition_of(index)).fields[0] == query.filter.root.path
        and definition.plain
        and not index.spec.get("hidden")
        and definition.has_collation(query.context.collation)
        and (query.limit == 1 or (index.unique and len(definition.fields) == 1))
    ]
    return min(usable, key=lambda index: len(definition_of(index).fields), default=None)
