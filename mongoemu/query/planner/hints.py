"""What `hint`, `min` and `max` ask for, and the errors when that cannot be had."""

from collections.abc import Sequence

from mongoemu.query.filters.nodes import ALWAYS_TRUE, And
from mongoemu.query.indexes.definitions import Definition, definition_of
from mongoemu.query.indexes.filter_text import filter_text
from mongoemu.query.indexes.keys import AFTER
from mongoemu.query.planner.access import Candidate, Goal
from mongoemu.query.planner.bounds import COLLATED_RANKS
from mongoemu.query.planner.choice import access_for
from mongoemu.query.planner.queries import Query
from mongoemu.query.planner.steps.index_scans import IndexScan, KeyRangeScan
from mongoemu_storage.indexes import Index, IndexKey
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import compare, order_key
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document


def hinted_index(indexes: Sequence[Index], query: Query) -> Index:
    hint = query.hint
    found = [
        index
        for index in indexes
        if (index.name == hint if type(hint) is str else not compare(index.spec["key"], hint))
    ]
    if not found:
        message = "hint provided does not correspond to an existing index"
        raise planning_error(query, codes.BadValue, message)
    if len(found) > 1:
        first, second = map(_entry_text, found[:2])
        message = "Hint matched multiple indexes, must hint by index name. Matched: "
        raise planning_error(query, codes.IndexNotFound, f"{message}{first} and {second}")
    return found[0]


def _entry_text(index: Index) -> str:
    flags = "".join(f" {name}" for name in ("sparse", "unique") if index.spec.get(name))
    text = f"kp: {render(index.spec['key'])}{flags} name: '({index.name}, )'"
    if (partial := definition_of(index).partial) is not None:
        text += f" filterExpr: {filter_text(partial.root)}"
    return f"{text} io: {render(index.spec)}"


def key_range(indexes: Sequence[Index], goal: Goal) -> Candidate:
    """The scan from `min` to just before `max`."""
    query = goal.query
    if query.natural:
        message = "min and max are incompatible with $natural"
        raise planning_error(query, codes.NoQueryExecutionPlans, message)
    if query.hint is None:
        message = "When using min()/max() a hint of which index to use must be provided"
        raise planning_error(query, codes.NoQueryExecutionPlans, message)
    index = hinted_index(indexes, query)
    low = _key(definition_of(index), query.min, query) if query.min else ()
    high = _key(definition_of(index), query.max, query) if query.max else AFTER
    if not low < high:
        raise planning_error(
            query,
            51175,
            "The value provided for min() does not come before the value provided for max() "
            "in the hinted index",
        )
    access = access_for(index)(index, goal)
    whole = access.unbounded()
    assert isinstance(whole.step, IndexScan)
    scan = KeyRangeScan(index, access.fields, access.bounds, whole.step.reverse, ())
    scan.limits = low, high
    return Candidate(scan, (scan,), (), whole.ordered and not definition_of(index).arrays)


def _key(definition: Definition, limit: Document, query: Query) -> IndexKey:
    has_text = any(order_key(value)[0] in COLLATED_RANKS for value in limit.values())
    if (
        list(limit) != definition.fields
        or definition.kind == "wildcard"
        or (has_text and not definition.has_collation(query.context.collation))
    ):
        raise planning_error(query, 51174, "The index chosen is not compatible with min/max")
    return definition.key(list(limit.values()))


def planning_error(query: Query, code: int, message: str) -> MongoError:
    return MongoError(code, message).within(f"{processing(query)} planner returned error")


def processing(query: Query) -> str:
    """The "error processing query: ns=..." prefix of mongod's planner errors."""
    is_find = query.projection is not None or query.in_pipeline
    options = {"limit": query.limit, "skip": query.skip} if is_find else {}
    shown = "".join(f" {name}={amount}" for name, amount in options.items() if amount)
    root = query.filter.root
    simple = {"locale": "simple"} if query.in_pipeline else None
    collation = query.context.collation.spec if query.context.collation else simple
    return (
        f"error processing query: ns={query.context.namespace}{shown}"
        f"Tree: {filter_text(And(()) if root is ALWAYS_TRUE else root)}"
        f"Sort: {render(dict(query.sort.fields) if query.sort else {})}\n"
        f"Proj: {render(query.projection or {})}\n"
        + (f"Collation: {render(collation)}\n" if collation else "")
    )
