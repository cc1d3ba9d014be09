"""A fast path past the planner for the commonest queries: equalities that make up one index key."""

from typing import Any

from bson import Binary, Int64, ObjectId

from mongoemu.query.filters.comparisons import Comparison
from mongoemu.query.filters.nodes import ALWAYS_TRUE, And, Matcher
from mongoemu.query.indexes.definitions import definition_of
from mongoemu.query.planner.queries import Query
from mongoemu.query.planner.steps import Records, Step
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Entry, Index, IndexKey
from mongoemu_storage.records import Record
from mongoemu_storage.scans import Sizes
from mongoemu_storage.tables import Table
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import DATE_TYPES, INT64_MAX, Document

# The types that can be looked up. Null and arrays cannot, as other values share their keys.
KEY_TYPES = frozenset({int, Int64, float, str, bool, ObjectId, bytes, Binary, dict, *DATE_TYPES})


class Lookup(Step):
    """The records with one key, in natural order."""

    stage = "IXSCAN"
    _start: Entry | None = None

    def __init__(self, index: Index, key: IndexKey, condition: Matcher) -> None:
        self.index = index
        self.key = key
        self.condition = condition

    def batches(self, table: Table, sizes: Sizes) -> Records:
        return self._examine(self._entries(table, sizes))

    def at_once(self, table: Table, most: int) -> list[Record] | None:
        if self.condition is ALWAYS_TRUE and type(self.index.postings.get(self.key, 0)) is int:
            records = table.lookup(self.index, self.key)[:most]
            self.keys_examined = self.documents_examined = len(records)
            return records
        return self._examine_at_once(self._first, table, most)

    def _first(self, table: Table, count: int) -> list[Record] | None:
        _, records, after = table.read_index(self.index, self.key, None, False, None, count)
        self.keys_examined = len(records)
        return records if after is None or len(records) == count else None

    def move_past(self, record: Record) -> bool:
        self._start = self.key, INT64_MAX if self.index.on_id else record.id
        return True

    def _entries(self, table: Table, sizes: Sizes) -> Records:
        after = self._start
        for size in sizes:
            _, records, after = table.read_index(self.index, self.key, None, False, after, size)
            self.keys_examined += len(records)
            yield records
            if after is None:
                return

    def key_of(self, document: Document) -> IndexKey | None:
        return self.key

    def summary(self) -> str:
        if self.index.name == "_id_":
            return "IDHACK"
        return f"IXSCAN {render(self.index.spec['key'])}"


def find_lookup(collection: Collection, query: Query) -> Lookup | None:
    """A one-key lookup, if no plan can beat it: the key has one record, or is the whole filter."""
    if not query.is_unguided:
        return None
    if collection.records.index_filters and list(query.filter.spec) != ["_id"]:
        return None
    root = query.filter.root
    nodes = root.children if type(root) is And else (root,)
    values: dict[str, Any] = {}
    for node in nodes:
        if type(node) is Comparison and node.operator == "$eq" and type(node.value) in KEY_TYPES:
            values[node.path] = node.value
    for index in collection.records.indexes:
        definition = definition_of(index)
        fields = definition.fields
        if fields[0] not in values or not definition.plain or index.spec.get("hidden"):
            continue
        row = [values[name] for name in fields if name in values]
        exact = len(fields) == len(nodes)
        if (
            len(row) == len(fields)
            and definition.has_collation(query.context.collation)
            and (not definition.arrays or len(fields) == 1)
        ):
            key = definition.key(row)
            if index.unique or (query.sort is None and (exact or len(index.holders(key)) < 2)):
                return Lookup(index, key, ALWAYS_TRUE if exact else root)
    return None
