"""The `explain` command. It runs the query for its counts, and writes nothing."""

from collections.abc import Awaitable, Callable

from mongoemu.commands import names
from mongoemu.commands.operation import Operation
from mongoemu.commands.reads import count, find
from mongoemu.commands.reads.explanations import Explanation
from mongoemu.commands.rules import query_context
from mongoemu.commands.table import LOCAL, command, find_command
from mongoemu.commands.writes import find_and_modify, update
from mongoemu.commands.writes.statements import Statement
from mongoemu.commands.writes.writer import Writer
from mongoemu.query.fields import OBJECT, one_of
from mongoemu.query.filters.nodes import ALWAYS_TRUE
from mongoemu.query.planner.explanation import ExpressWrite, Outer, projected, without_fetch
from mongoemu.query.planner.index_scans import IndexScan, Lookup
from mongoemu.query.planner.steps import Limit, Skip, Step
from mongoemu.query.projections import compile_projection
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError, unsupported
from mongoemu_storage.values import Document

_NOT_EXPLAINED_HERE = ("bulkWrite", "mapReduce")


@command(
    "explain",
    {"explain": OBJECT, "verbosity": one_of("queryPlanner", "executionStats", "allPlansExecution")},
    required=["explain"],
    read_concerns=LOCAL,
    stable=True,
)
async def explain(operation: Operation) -> Document:
    verbosity = operation.arguments.get("verbosity", "allPlansExecution")
    body = operation.arguments["explain"]
    name = await _become(operation, body)
    explanation = Explanation(operation, verbosity)
    if name == "aggregate":
        from mongoemu.commands.reads.aggregate import check_request

        if "explain" in body:
            message = "The 'explain' option is illegal when a explain verbosity is also provided"
            raise MongoError(codes.FailedToParse, message)
        operation.arguments.setdefault("cursor", {})
        check_request(operation)
    elif name in ("find", "count", "distinct") and operation.view(operation.namespace) is not None:
        name = "view"
    reply = await _EXPLAINERS[name](explanation)
    shown = body if name == "findAndModify" else {**body, "$db": operation.db}
    return reply | explanation.surroundings(shown)


async def explain_aggregate_option(operation: Operation) -> Document:
    explanation = Explanation(operation, "queryPlanner")
    return await _aggregate(explanation) | explanation.surroundings(operation.body)


async def _become(operation: Operation, body: Document) -> str:
    """Give the operation the arguments and namespace of the command to explain; name that."""
    name = next(iter(body), "")
    inner = find_command(name)
    if inner is None:
        raise MongoError(codes.CommandNotFound, f"Explain failed due to unknown command: {name}")
    if inner.name in _NOT_EXPLAINED_HERE:
        raise unsupported(f"explain of {inner.name}")
    if inner.name not in _EXPLAINERS:
        message = "Explain cannot explain itself." if name == "explain" else None
        raise MongoError(codes.IllegalOperation, message or f"Cannot explain cmd: {name}")
    if body.get("$db", operation.db) != operation.db:
        message = f"Mismatched $db in explain command. Expected {operation.db} but got "
        raise MongoError(codes.InvalidNamespace, f"{message}{body['$db']}")
    if inner.on_collection:
        operation.namespace = names.collection_namespace(operation.db, body[name], inner.name)
        await operation.node.gates.enter(operation, operation.namespace)
    operation.arguments = operation.arguments | inner.fields(body, inner.path)
    del operation.arguments["explain"]
    return inner.name


async def _find(explanation: Explanation) -> Document:
    operation = explanation.operation
    options = operation.arguments
    context = query_context(operation, operation.namespace, options.get("collation"))
    query = find.compile_query(operation, context)
    if projection := options.get("projection"):
        compile_projection(projection, context, query.filter)

    def finish(root: Step) -> Step:
        if options.get("returnKey"):
            return Outer("RETURN_KEY", without_fetch(root, ()) or root)
        return projected(root, projection) if projection else root

    return await explanation.of_query(query, finish, express=True)


async def _count(explanation: Explanation) -> Document:
    query = count.compile_query(explanation.operation)
    table = explanation.operation.table(explanation.operation.namespace)
    if table is not None and not query.filter.spec and query.hint is None:
        skipped = min(table.count, query.skip)
        counted = min(table.count - skipped, query.limit or table.count)
        counts = {"nCounted": counted, "nSkipped": skipped}
        return explanation.of_steps(query, [Outer("RECORD_STORE_FAST_COUNT", None, counts=counts)])

    def finish(root: Step) -> Step:
        counted = root.returned
        while type(root) in (Limit, Skip):
            root = root.inputs[0]
        counts = {"nCounted": counted, "nSkipped": min(query.skip, root.returned)}
        root = without_fetch(root, ()) or root
        if type(root) is IndexScan and root.is_one_range and root.condition is ALWAYS_TRUE:
            root.stage = "COUNT_SCAN"
            root.keys_examined += root.exhausted  # mongod counts the read that finds the end
        return Outer("COUNT", root, counts=counts, returned=0)

    return await explanation.of_query(query, finish)


async def _distinct(explanation: Explanation) -> Document:
    key = explanation.operation.arguments["key"]

    def finish(root: Step) -> Step:
        return projected(root, {"_id": 0, key: 1}) if without_fetch(root, [key]) else root

    query = count.compile_query(explanation.operation)
    query.distinct = key
    return await explanation.of_query(query, finish)


async def _batch(explanation: Explanation) -> Document:
    operation = explanation.operation
    entries = operation.arguments["updates" if "updates" in operation.arguments else "deletes"]
    if len(entries) != 1:
        raise MongoError(codes.InvalidLength, "explained write batches must be of size 1")
    writer = Writer(operation, operation.namespace)
    return await _write(explanation, update.compile_statement(writer, entries[0]), False)


async def _find_and_modify(explanation: Explanation) -> Document:
    return await _write(explanation, find_and_modify.compile_statement(explanation.operation), True)


async def _write(explanation: Explanation, statement: Statement, returns: bool) -> Document:
    statement.writer.table()  # refuses a view

    def finish(root: Step) -> Step:
        matched = root.returned
        returned = matched if returns else 0
        root = root.inputs[0] if type(root) is Limit else root
        if statement.update is None:
            stage = "BATCHED_DELETE" if statement.multi else "DELETE"
            counts = {"nWouldDelete": matched}
        else:
            upserts = int(statement.upsert and not matched)
            stage = "UPDATE"
            counts = {"nMatched": matched, "nWouldModify": matched, "nWouldUpsert": upserts}
        if isinstance(root, Lookup):
            return ExpressWrite(stage, root, counts, returned)
        return Outer(stage, root, counts=counts, returned=returned)

    express = not statement.multi and list(statement.filter.spec) == ["_id"]
    return await explanation.of_query(statement.query(), finish, express)


async def _aggregate(explanation: Explanation) -> Document:
    from mongoemu.commands.reads.aggregation import Aggregation

    options = explanation.operation.arguments
    if "writeConcern" in options:
        message = "Aggregation explain does not support the'writeConcern' option"
        raise MongoError(codes.FailedToParse, message)
    aggregation = Aggregation(explanation.operation, options["pipeline"], options.get("hint"))
    return await explanation.of_pipeline(aggregation)


async def _view(explanation: Explanation) -> Document:
    from mongoemu.commands.reads.views import as_aggregation

    return await explanation.of_pipeline(as_aggregation(explanation.operation))


_EXPLAINERS: dict[str, Callable[[Explanation], Awaitable[Document]]] = {
    "find": _find,
    "count": _count,
    "distinct": _distinct,
    "update": _batch,
    "delete": _batch,
    "findAndModify": _find_and_modify,
    "aggregate": _aggregate,
    "view": _view,
}
