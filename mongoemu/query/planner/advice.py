"""Proposes indexes for a query that scans or sorts in memory, and has the planner confirm them."""

from collections.abc import Sequence

from mongoemu.query.filters.nodes import Matcher, Or
from mongoemu.query.indexes import make_index
from mongoemu.query.planner.access import Goal
from mongoemu.query.planner.bounds.predicates import conditions_of, predicates_of
from mongoemu.query.planner.choice import ranked_candidates
from mongoemu.query.planner.queries import Query
from mongoemu_storage.indexes import Index
from mongoemu_storage.tables import Table
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_MOST_FIELDS = 32  # of an index
_MOST_INDEXES = 8


def serving_indexes(table: Table, query: Query) -> list[Document]:
    """Specifications of indexes that would end the scan, and if possible the sort; or none."""
    if not query.is_unguided:
        return []
    conditions = conditions_of(query.filter.root)
    # Each way is a set of indexes to propose together, given as the conditions for each index.
    ways: list[list[Sequence[Matcher]]] = [[conditions]]
    ways += [
        [[*conditions_of(branch), *conditions] for branch in node.children]
        for node in conditions
        if type(node) is Or and len(node.children) <= _MOST_INDEXES
    ]
    # One index cannot span two arrays.
    ways += [[[condition]] for condition in conditions[:_MOST_INDEXES]]
    sort = query.sort.fields if query.sort else []
    for order in (sort, []) if sort else ([],):
        for branches in ways:
            keys = dict.fromkeys(_key(branch, order) for branch in branches)
            specs = [_spec(dict(key), query, number) for number, key in enumerate(keys)]
            if all(keys) and _would_serve(specs, table, query, ordered=bool(order)):
                return [{k: v for k, v in spec.items() if k != "name"} for spec in specs]
    return []


def _key(conditions: Sequence[Matcher], sort: list[tuple[str, int]]) -> tuple[tuple[str, int], ...]:
    """A key pattern by MongoDB's ESR rule: equality fields, then sort fields, then ranges."""
    predicates = predicates_of(conditions)
    key = {
        path: 1
        for path, tests in predicates.items()
        if any(test.node.operator == "$eq" for test in tests)
    }
    for path, direction in [*sort, *((path, 1) for path in predicates)]:
        key.setdefault(path, direction)
    return tuple(key.items())[:_MOST_FIELDS]


def _spec(key: Document, query: Query, number: int) -> Document:
    collation = query.context.collation
    spec: Document = {"name": f"proposed_{number}", "key": key}
    return spec | {"collation": collation.spec} if collation else spec


def _would_serve(specs: list[Document], table: Table, query: Query, ordered: bool) -> bool:
    if any(path.startswith("$") for spec in specs for path in spec["key"]):  # a sort by `$meta`
        return False
    try:
        proposed = [_sampled_index(spec, table) for spec in specs]
    except MongoError:  # such as an index on two arrays
        return False
    goal = Goal(query, conditions_of(query.filter.root))
    return any(each.ordered or not ordered for each in ranked_candidates(proposed, goal, False))


def _sampled_index(spec: Document, table: Table) -> Index:
    """A trial index on the first few documents, enough to learn which fields hold arrays."""
    index = make_index(spec, table.collection.namespace)
    index.add_records(next(table.scan()))
    return index
