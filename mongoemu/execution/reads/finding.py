"""Runs a `find` whose options have been checked: compiles it, plans it and makes its reply."""

from mongoemu.execution.reads.plan_cursors import Encoder, PlanCursor, known_end
from mongoemu.execution.reads.reading import make_plan, may_use_disk, raw_bytes, reading_context
from mongoemu.node.command import Pieces
from mongoemu.node.cursors import (
    FIRST_BATCH_SIZE,
    SURELY_FITS,
    Cursor,
    documents_cursor,
    first_reply,
    only_reply,
)
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.filters import Filter, compile_filter
from mongoemu.query.filters.parser import OPTIMIZING
from mongoemu.query.planner import Plan, Query
from mongoemu.query.planner.plans import ranked_plans
from mongoemu.query.turns import may_be_slow
from mongoemu_storage.tables import Table
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document


async def find_reply(operation: Operation, table: Table | None) -> Pieces:
    """`table` is None for a view, or a name that is unused."""
    options, namespace = operation.arguments, operation.namespace
    context = reading_context(operation, namespace, options.get("collation"))
    query = compile_query(operation, context)
    if query.sort is not None and not may_use_disk(operation):
        from mongoemu.query.spilling import find_meter

        most = query.limit and query.limit + query.skip
        query.sort_meter = find_meter(query.projection or {}, query.sort, most)
    encode = _encoder(operation, query)
    if table is None and operation.view(namespace) is not None:
        from mongoemu.execution.pipelines.replies import pipeline_reply
        from mongoemu.execution.reads.views import as_aggregation

        return await pipeline_reply(as_aggregation(operation), options.get("batchSize"))
    if table is not None and table.collection.is_view_in_mongod:
        from mongoemu.execution.reads.views import as_aggregation, check_find_options

        check_find_options(options)
        if options.get("projection") or "$where" in context.found.filter_operators:
            as_aggregation(operation)  # raises a view's errors: to mongod, a time series is one
    cursor: Cursor
    if table is None:
        cursor = documents_cursor(operation, namespace, [])
    elif options.get("tailable"):
        from mongoemu.execution.reads.tailing import TailableCursor

        cursor = TailableCursor(operation, table, query, encode)
    else:
        plan = make_plan(operation, table, query)
        if (batch := _whole_result(operation, plan, encode)) is not None:
            return only_reply(operation, batch)
        cursor = _plan_cursor(operation, plan, encode)
    if options.get("noCursorTimeout"):
        cursor.no_timeout = True
    id_first = table is None and operation.profile.id_first_without_collection
    single_batch = options.get("singleBatch", False)
    return await first_reply(cursor, options.get("batchSize"), single_batch, id_first)


def compile_query(operation: Operation, context: Context) -> Query:
    options = operation.arguments
    return Query(
        _filter(options, context),
        context,
        options.get("sort") or None,
        options.get("skip", 0),
        options.get("limit", 0),
        options.get("hint"),
        options.get("min") or None,
        options.get("max") or None,
        options.get("projection", {}),
    )


def _filter(options: Document, context: Context) -> Filter:
    try:
        return compile_filter(options.get("filter", {}), context)
    except MongoError as error:  # mongod parses the projection before it folds the filter
        if error.message.startswith(OPTIMIZING) and options.get("projection"):
            from mongoemu.query.projections.parser import FindParser

            FindParser(context, compile_filter({}, context)).parse(options["projection"])
        raise


def _encoder(operation: Operation, query: Query) -> Encoder:
    options = operation.arguments
    if not (options.get("projection") or options.get("showRecordId") or options.get("returnKey")):
        return raw_bytes
    from mongoemu.execution.reads.projected import key_encoder, projecting_encoder

    return (
        key_encoder(operation) if options.get("returnKey") else projecting_encoder(operation, query)
    )


def _is_raced(plan: Plan) -> bool:
    """Whether mongod would race several plans, and so read a short result to its end."""
    query = plan.query
    return bool(plan.scans and query.is_unguided) and len(ranked_plans(plan.table, query, 2)) > 1


def _whole_result(operation: Operation, plan: Plan, encode: Encoder) -> list[bytes] | None:
    """The whole result, if it is short enough to need no cursor. Otherwise None."""
    options = operation.arguments
    if operation.snapshot is not operation.transaction:
        return None
    size = options.get("batchSize", FIRST_BATCH_SIZE)
    if (records := plan.at_once(size)) is None:
        return None
    if len(records) == size and not options.get("singleBatch") and not _is_raced(plan):
        return None  # mongod leaves its cursor open after a full batch
    if encode is raw_bytes and len(records) < 2:
        return raw_bytes(records)
    try:
        batch = encode(records)
    except MongoError:  # the cursor path will raise it again
        return None
    return batch if sum(map(len, batch)) < SURELY_FITS else None


def _plan_cursor(operation: Operation, plan: Plan, encode: Encoder) -> Cursor:
    context = f"Executor error during find command: {operation.namespace}"
    cursor = PlanCursor(operation, plan, encode, context, known_end(plan))
    cursor.exhausted = plan.root.stage == "EOF" and operation.profile.skips_impossible_queries
    if encode is raw_bytes:
        cursor.first_step = FIRST_BATCH_SIZE
    elif may_be_slow(plan.query.context):
        cursor.slow_context = plan.query.context
    return cursor
