"""The `count` and `distinct` commands."""

from collections.abc import AsyncIterator
from typing import Any

from mongoemu.commands import arguments
from mongoemu.commands.operation import Operation
from mongoemu.commands.reads.reading import make_plan
from mongoemu.commands.rules import query_context
from mongoemu.commands.table import ALL_BUT_SNAPSHOT, ALL_LEVELS, Reply, command
from mongoemu.query.field_paths import parse_field_path
from mongoemu.query.fields import NON_NEGATIVE, OBJECT, STRING, anything, sees_null
from mongoemu.query.filters import compile_filter
from mongoemu.query.filters.operands import parse_long
from mongoemu.query.paths import array_index
from mongoemu.query.planner import Query
from mongoemu.query.planner.counting import partial_counts
from mongoemu_storage import codec, codes
from mongoemu_storage.columns import field_of, kinds_of
from mongoemu_storage.errors import MongoError
from mongoemu_storage.order import Key, order_key
from mongoemu_storage.records import column_of
from mongoemu_storage.render import render
from mongoemu_storage.values import (
    INT64_MIN,
    MISSING,
    NUMBER_TYPES,
    Document,
    integer,
    timestamp,
)


@sees_null
def _limit(value: Any, _: str) -> int:
    if type(value) not in NUMBER_TYPES:
        raise MongoError(codes.BadValue, "limit value is not a valid number")
    limit = parse_long("limit", value)
    if limit == INT64_MIN:
        raise MongoError(codes.BadValue, "limit value for count cannot be min long")
    return limit


_OK_OF_VIEWS = codec.encode_fields({"ok": 1})
_SHARED = {"query": OBJECT, "collation": OBJECT, "hint": arguments.hint}


def compile_query(operation: Operation) -> Query:
    options = operation.arguments
    if operation.reads_as_view():
        operation.ok = _OK_OF_VIEWS
    context = query_context(operation, operation.namespace, options.get("collation"))
    skip, limit = options.get("skip", 0), abs(options.get("limit", 0))
    matcher = compile_filter(options.get("query", {}), context)
    return Query(matcher, context, None, skip, limit, options.get("hint"), counts=True)


async def _matches(operation: Operation, query: Query) -> AsyncIterator[list[Document]]:
    table = operation.table(operation.namespace)
    if table is not None:
        plan = make_plan(operation, table, query)
        try:
            for records in plan.batches():
                yield column_of(records)
                await operation.checkpoint()
        except MongoError as error:
            if query.distinct:
                error.within("Executor error during distinct command")
            raise
    elif operation.view(operation.namespace) is not None:
        from mongoemu.commands.reads.views import as_aggregation

        async for documents in as_aggregation(operation).results():
            yield documents


@command(
    "count",
    {**_SHARED, "skip": NON_NEGATIVE, "limit": _limit, "fields": anything},
    on_collection=True,
    read_concerns=ALL_BUT_SNAPSHOT,
    stable=True,
)
async def count(operation: Operation) -> Document:
    query = compile_query(operation)
    table = operation.table(operation.namespace)
    if table is not None and not query.filter.spec and query.hint is None:
        total = max(table.count - query.skip, 0)
        return {"n": integer(min(total, query.limit or total))}
    if table is None:
        return {"n": integer(sum([len(batch) async for batch in _matches(operation, query)]))}
    total = 0
    for part in partial_counts(make_plan(operation, table, query)):
        total += part
        await operation.checkpoint()
    return {"n": integer(total)}


def _values_at(values: list[Any], path: tuple[str, ...]) -> list[Any]:
    """`_collect` for a batch, a column at a time up to the first array."""
    while path and list not in kinds_of(values):
        values, path = field_of(values, path[0]), path[1:]
    if not path and kinds_of(values).isdisjoint((list, type(MISSING))):
        return values
    found: list[Any] = []
    for value in values:
        _collect(value, path, found)
    return found


def _collect(value: Any, path: tuple[str, ...], found: list[Any]) -> None:
    """Add the values at a path. An array at its end gives its elements."""
    if not path:
        if type(value) is list:
            found += value
        elif value is not MISSING:
            found.append(value)
    elif type(value) is dict:
        _collect(value.get(path[0], MISSING), path[1:], found)
    elif type(value) is list:
        index = array_index(path[0])
        if index is None:
            for item in value:
                if type(item) is dict:
                    _collect(item, path, found)
        elif index < len(value):
            _collect(value[index], path[1:], found)


@command(
    "distinct",
    {**_SHARED, "key": STRING},
    required=["key"],
    path="distinctCommandRequest",
    on_collection=True,
    read_concerns=ALL_LEVELS,
    in_transaction=True,
)
async def distinct(operation: Operation) -> Reply:
    from mongoemu.query.sorting import ascending

    hint = operation.arguments.get("hint")
    if type(hint) is dict and "$natural" in hint and len(hint) > 1:
        message = f"Cannot include '$natural' in compound hint: {render(hint)}"
        raise MongoError(codes.BadValue, message)
    query = compile_query(operation)
    query.distinct = operation.arguments["key"]
    if "\0" in query.distinct:
        raise MongoError(31032, "Key field cannot contain an embedded null byte")
    path = parse_field_path(query.distinct)
    collator = query.context.collator
    values: dict[Key, Any] = {}
    async for documents in _matches(operation, query):
        for value in _values_at(documents, path):
            values.setdefault(order_key(value, collator), value)
    reply: Document = {"values": []}
    for part in ascending(list(values.values()), collator):
        reply["values"] += part
        await operation.checkpoint()
    if operation.snapshot is not None and operation.transaction is None:
        reply["atClusterTime"] = timestamp(operation.snapshot.time)
    fields = codec.encode_fields(reply)
    if len(fields) > codec.MAX_DOCUMENT_BYTES:
        raise MongoError(17217, "distinct too big, 16mb cap")
    return [fields]
