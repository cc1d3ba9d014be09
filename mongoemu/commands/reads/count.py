"""The `count` command, and what `distinct` shares with it."""

from collections.abc import AsyncIterator
from typing import Any

from mongoemu.commands.table import command
from mongoemu.execution.reads.reading import make_plan
from mongoemu.execution.rules import query_context
from mongoemu.node import arguments
from mongoemu.node.command import ALL_BUT_SNAPSHOT
from mongoemu.node.operation import Operation
from mongoemu.query.fields import NON_NEGATIVE, OBJECT, anything, sees_null
from mongoemu.query.filters import compile_filter
from mongoemu.query.filters.operands import parse_long
from mongoemu.query.planner import Query
from mongoemu.query.planner.counting import partial_counts
from mongoemu.query.planner.searches import refuse_text_on_series
from mongoemu_storage.records import column_of
from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import INT64_MIN, NUMBER_TYPES, Document, integer


@sees_null
def _limit(value: Any, _: str) -> int:
    if type(value) not in NUMBER_TYPES:
        raise bad_value("limit value is not a valid number")
    limit = parse_long("limit", value)
    if limit == INT64_MIN:
        raise bad_value("limit value for count cannot be min long")
    return limit


SHARED_FIELDS = {"query": OBJECT, "collation": OBJECT, "hint": arguments.hint}


def compile_query(operation: Operation) -> Query:
    options = operation.arguments
    if (
        operation.reads_as_view()
        and operation.command.name in operation.profile.integer_ok_on_views
    ):
        operation.response.ok = codec.encode_fields({"ok": 1})
    context = query_context(operation, operation.namespace, options.get("collation"))
    skip, limit = options.get("skip", 0), abs(options.get("limit", 0))
    matcher = compile_filter(options.get("query", {}), context)
    if "count" in options:
        refuse_text_on_series(context)
    return Query(matcher, context, None, skip, limit, options.get("hint"), counts=True)


async def matches(operation: Operation, query: Query) -> AsyncIterator[list[Document]]:
    table = operation.table(operation.namespace)
    if table is not None:
        plan = make_plan(operation, table, query)
        try:
            if (few := plan.at_once()) is not None:
                yield column_of(few)
                return
            for records in plan.batches():
                yield column_of(records)
                await operation.checkpoint()
        except MongoError as error:
            if query.distinct:
                error.within("Executor error during distinct command")
            raise
    elif operation.view(operation.namespace) is not None:
        from mongoemu.execution.reads.views import as_aggregation

        async for documents in as_aggregation(operation).results():
            yield documents


@command(
    "count",
    {**SHARED_FIELDS, "skip": NON_NEGATIVE, "limit": _limit, "fields": anything},
    on_collection=True,
    read_concerns=ALL_BUT_SNAPSHOT,
    stable=True,
)
async def count(operation: Operation) -> Document:
    query = compile_query(operation)
    table = operation.table(operation.namespace)
    if operation.arguments.get("limit") == 0 and operation.reads_as_view():
        raise MongoError(15958, "the limit must be positive")
    if table is not None and not query.filter.spec and query.hint is None:
        total = max(table.count - query.skip, 0)
        return {"n": integer(min(total, query.limit or total))}
    if table is None:
        return {"n": integer(sum([len(batch) async for batch in matches(operation, query)]))}
    total = 0
    plan = make_plan(operation, table, query)
    try:
        for part in partial_counts(plan):
            total += part
            await operation.checkpoint()
    except MongoError as error:
        if "count" in operation.profile.executor_in_errors:
            error.within(f"Executor error during count command on namespace: {operation.namespace}")
        raise
    return {"n": integer(total)}
