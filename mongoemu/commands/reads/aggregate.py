"""The `aggregate` command."""

from typing import Any

from mongoemu.commands.checks.aggregate import check_aggregate
from mongoemu.commands.table import command
from mongoemu.execution import names
from mongoemu.execution.pipelines.aggregation import Aggregation
from mongoemu.execution.pipelines.replies import pipeline_reply
from mongoemu.node import arguments
from mongoemu.node.command import ALL_LEVELS, Reply
from mongoemu.node.operation import Operation
from mongoemu.query import fields
from mongoemu.query.fields import OBJECT, anything, flag


@fields.sees_null
def _write_concern(value: Any, path: str) -> Any:
    """Let a null `writeConcern` pass here: it is refused later, as in other commands."""
    return value if value is None else OBJECT(value, path)


@command(
    "aggregate",
    {
        **dict.fromkeys(("pipeline", "cursor", "explain", "allowDiskUse", "hint"), anything),
        **dict.fromkeys(("collation", "let"), OBJECT),
        "writeConcern": fields.Dated(fields.OBJECT, since="8.3", otherwise=_write_concern),
        "bypassDocumentValidation": flag,
        "collectionUUID": fields.uuid,
        "maxTimeMS": arguments.typed_max_time,
    },
    required=["pipeline"],
    write_concern=True,
    read_concerns=ALL_LEVELS,
    in_transaction=True,
    stable=True,
)
async def aggregate(operation: Operation) -> Reply:
    check_aggregate(operation)
    options = operation.arguments
    specs = options["pipeline"]
    if options.get("explain"):
        from mongoemu.commands.explain.command import explain_aggregate_option

        return await explain_aggregate_option(operation)
    if specs and "$changeStream" in specs[0]:
        from mongoemu.execution.pipelines.change_streams import open_change_stream

        return await open_change_stream(operation)
    names.check_uuid(operation)
    aggregation = Aggregation(operation, specs, options.get("hint"))
    return await pipeline_reply(aggregation, options.get("cursor", {}).get("batchSize"))
