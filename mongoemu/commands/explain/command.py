"""The `explain` command. It runs the query for its counts, and writes nothing."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from bson import Int64

from mongoemu.commands.explain.sections import Explanation
from mongoemu.commands.explain.writes import explain_batch, explain_find_and_modify
from mongoemu.commands.reads import count
from mongoemu.commands.table import command, find_command
from mongoemu.execution import names
from mongoemu.execution.reads import finding
from mongoemu.execution.rules import query_context
from mongoemu.node.command import LOCAL
from mongoemu.node.operation import Operation
from mongoemu.query.fields import OBJECT, one_of
from mongoemu.query.planner.explain.arrangement import (
    counted,
    included_paths,
    is_simple,
    on_keys,
    projected,
    unlimited,
)
from mongoemu.query.planner.explain.description import IdHack, Outer
from mongoemu.query.planner.explain.express import is_id_query
from mongoemu.query.planner.shapes import outline, shape_of
from mongoemu.query.planner.steps import Step
from mongoemu.query.projections import compile_projection
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, failed_to_parse, unsupported
from mongoemu_storage.values.types import Document

if TYPE_CHECKING:
    from mongoemu.execution.pipelines.aggregation import Aggregation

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
        from mongoemu.commands.checks.aggregate import check_aggregate

        if "explain" in body:
            message = "The 'explain' option is illegal when a explain verbosity is also provided"
            raise failed_to_parse(message)
        operation.arguments.setdefault("cursor", {})
        check_aggregate(operation)
    elif name in ("find", "count", "distinct") and operation.view(operation.namespace) is not None:
        name = "view"
    reply = await _EXPLAINERS[name](explanation)
    shown = body if name == "findAndModify" else {**body, "$db": operation.db}
    if name == "count" and operation.profile.count_has_query_shape:
        shown = body | {n: Int64(operation.arguments[n]) for n in ("limit", "skip") if n in body}
    return explanation.completed(reply, shown)


async def explain_aggregate_option(operation: Operation) -> Document:
    explanation = Explanation(operation, "queryPlanner")
    return explanation.completed(await _aggregate(explanation), operation.body)


async def _become(operation: Operation, body: Document) -> str:
    """Give the operation the explained command's arguments and namespace, and return its name."""
    name = next(iter(body), "")
    inner = find_command(name, operation.node.profile.version)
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
        await operation.node.locks.acquire(operation, operation.namespace)
    operation.arguments = operation.arguments | inner.arguments(
        body, operation.node.profile.version
    )
    del operation.arguments["explain"]
    return inner.name


async def _find(explanation: Explanation) -> Document:
    operation = explanation.operation
    options = operation.arguments
    context = query_context(operation, operation.namespace, options.get("collation"))
    query = finding.compile_query(operation, context)
    projection = options.get("projection", {})
    if projection:
        compile_projection(projection, context, query.filter)
    if options.get("showRecordId"):
        projection = {**projection, "$recordId": {"$meta": "recordId"}}

    def finish(root: Step) -> Step:
        if options.get("returnKey"):
            return Outer("RETURN_KEY", on_keys(root, ()) or root)
        return projected(root, projection) if projection and root.stage != "EOF" else root

    if not is_id_query(query):
        explanation.shape = shape_of(query) + outline(options.get("filter"))
    explanation.express = is_simple(projection) and not options.get("returnKey")
    return await explanation.of_query(query, finish, included_paths(projection))


async def _count(explanation: Explanation) -> Document:
    query = count.compile_query(explanation.operation)
    if explanation.profile.count_has_query_shape:
        explanation.shape = f"count{shape_of(query)}{outline(query.filter.spec)}"
    table = explanation.operation.table(explanation.operation.namespace)
    if table is not None and not query.filter.spec and query.hint is None:
        skipped = min(table.count, query.skip)
        total = min(table.count - skipped, query.limit or table.count)
        counts = {"nCounted": total, "nSkipped": skipped}
        explanation.parsed = False
        return explanation.of_steps(query, [Outer("RECORD_STORE_FAST_COUNT", None, counts=counts)])

    def finish(root: Step) -> Step:
        source = unlimited(root)
        counts = {"nCounted": root.returned, "nSkipped": min(query.skip, source.returned)}
        step = Outer("COUNT", counted(source), counts=counts, returned=0)
        step.stops_early = type(source) is IdHack or 0 < query.limit == root.returned
        return step

    explanation.express, explanation.parsed = False, table is not None
    return await explanation.of_query(query, finish, ())


async def _distinct(explanation: Explanation) -> Document:
    key = explanation.operation.arguments["key"]

    def finish(root: Step) -> Step:
        if not on_keys(root, [key]):
            return root
        root = projected(root, {"_id": 0, key: 1})
        if not explanation.profile.distinct_shows_projection:
            root.details()["transformBy"] = {}
        return root

    query = count.compile_query(explanation.operation)
    query.distinct = key
    explanation.shape = shape_of(query) + key
    return await explanation.of_query(query, finish)


async def _aggregate(explanation: Explanation) -> Document:
    from mongoemu.execution.pipelines.aggregation import Aggregation

    options = explanation.operation.arguments
    if "writeConcern" in options:
        raise failed_to_parse("Aggregation explain does not support the'writeConcern' option")
    aggregation = Aggregation(explanation.operation, options["pipeline"], options.get("hint"))
    return await _pipeline(explanation, aggregation)


async def _view(explanation: Explanation) -> Document:
    from mongoemu.execution.reads.views import as_aggregation

    counts = [{"$count": "count"}] if "count" in explanation.operation.arguments else []
    return await _pipeline(explanation, as_aggregation(explanation.operation, *counts))


async def _pipeline(explanation: Explanation, aggregation: "Aggregation") -> Document:
    from mongoemu.commands.explain.pipelines import PipelineExplanation

    specs = [{stage.name: stage.spec} for stage in aggregation.pipeline.stages]
    explanation.shape = shape_of(aggregation.query) + outline(specs)
    return await PipelineExplanation(explanation, aggregation).reply()


_EXPLAINERS: dict[str, Callable[[Explanation], Awaitable[Document]]] = {
    "find": _find,
    "count": _count,
    "distinct": _distinct,
    "update": explain_batch,
    "delete": explain_batch,
    "findAndModify": explain_find_and_modify,
    "aggregate": _aggregate,
    "view": _view,
}
