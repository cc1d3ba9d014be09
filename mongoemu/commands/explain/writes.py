"""`explain` of an update or delete. It finds the matches, and writes nothing."""

from functools import partial

from mongoemu.commands.explain.sections import Explanation
from mongoemu.commands.writes import find_and_modify, update
from mongoemu.execution.writes.statements import Statement
from mongoemu.execution.writes.writer import Writer
from mongoemu.query.planner.explain.arrangement import unlimited
from mongoemu.query.planner.explain.description import Express, IdHack, Outer
from mongoemu.query.planner.explain.express import is_id_query
from mongoemu.query.planner.steps import BlockingSort, Step
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_EXPRESS_COUNTS = ("nWouldModify", "nWouldUpsert", "nWouldDelete")


async def explain_batch(explanation: Explanation) -> Document:
    operation = explanation.operation
    entries = operation.arguments["updates" if "updates" in operation.arguments else "deletes"]
    if len(entries) != 1:
        raise MongoError(codes.InvalidLength, "explained write batches must be of size 1")
    statement = update.compile_statement(Writer(operation, operation.namespace), entries[0])
    return await _explain(explanation, statement, False)


async def explain_find_and_modify(explanation: Explanation) -> Document:
    statement = find_and_modify.compile_statement(explanation.operation)
    return await _explain(explanation, statement, True)


async def _explain(explanation: Explanation, statement: Statement, returns: bool) -> Document:
    query = statement.query()
    if statement.writer.table() is None:  # `table()` raises for a view
        explanation.parsed = False
        return await explanation.of_query(query, lambda nothing: nothing)
    by_id, projects = is_id_query(query), bool(statement.options.get("fields"))
    explanation.express = by_id and not projects and not statement.upsert
    explanation.parsed = not by_id or projects
    return await explanation.of_query(query, partial(_with_write, statement, returns))


def _with_write(statement: Statement, returns: bool, root: Step) -> Step:
    matched, options = root.returned, statement.options
    upserts = int(statement.upsert and not matched)
    returned = matched + (upserts if options.get("new") else 0) if returns else 0
    stage, counts = "DELETE", {"nWouldDelete": matched}
    if statement.update is not None:
        stage = "UPDATE"
        counts = {"nMatched": matched, "nWouldModify": matched, "nWouldUpsert": upserts}
    if type(root) is Express:
        root.stage, root.returned = f"EXPRESS_{stage}", returned
        root.written = {name: counts.get(name, 0) for name in _EXPRESS_COUNTS}
        return root
    if stage == "DELETE" and statement.multi and type(root) is not IdHack:
        stage = "BATCHED_DELETE"
    for step in root.walk():
        if type(step) is BlockingSort:
            step.sorts_documents = False
    source = root if options.get("sort") else unlimited(root)
    root = Outer(stage, source, counts=counts, returned=returned)
    root.stops_early = bool(matched) and not statement.multi
    fields = options.get("fields")
    return Outer("PROJECTION_DEFAULT", root, {"transformBy": fields}) if fields else root
