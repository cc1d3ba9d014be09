"""The `mapReduce` command: an aggregation whose main stage is JavaScript."""

from functools import partial
from typing import Any

from mongoemu.commands.table import command
from mongoemu.execution.pipelines.aggregation import EXECUTING, Aggregation
from mongoemu.execution.pipelines.output import write_output
from mongoemu.node.command import ALL_BUT_SNAPSHOT, Reply
from mongoemu.node.operation import Operation
from mongoemu.query.fields import BOOL, OBJECT, flag, sees_null, whole
from mongoemu.query.javascript.map_reduce import MapReduce
from mongoemu.query.javascript.sandbox import source_of
from mongoemu_storage.namespaces import INTERNAL_DATABASES, Namespace
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError, bad_value, invalid_options
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.types import Document

_MODES = ("replace", "merge", "reduce")
_SELECTION = {"query": "$match", "sort": "$sort", "limit": "$limit"}


def _function(value: Any, path: str) -> str:
    source = source_of(value)
    if source is None:
        raise bad_value(f"'{path.rpartition('.')[2]}' must be of string or code type")
    return source


def _scope(value: Any, _: str) -> Any:
    if type(value) is not dict:
        raise bad_value("'scope' must be an object")
    return value


def _out(value: Any, _: str) -> Any:
    if type(value) is str:
        return {"replace": value}
    if type(value) is not dict:
        raise bad_value("'out' must be either a string or an object")
    if "inline" in value:
        if len(value) != 1:
            raise invalid_options("'inline' must be specified alone")
        if compare(value["inline"], 1):
            raise bad_value("'inline' takes only numeric '1'")
    else:
        _check_collection_output(value)
    return value


def _mode(out: Document) -> str | None:
    return next((mode for mode in _MODES if mode in out), None)


def _check_collection_output(out: Document) -> None:
    for name in ("sharded", "nonAtomic"):
        if out.get(name, True) is not True:
            raise bad_value(f"{name} field value must be true")
    mode = _mode(out)
    if mode is None:
        raise bad_value("'out' requires 'replace', 'merge' or 'reduce'")
    if type(out[mode]) is not str:
        raise bad_value(f"'{mode}' supports only string consisting of output collection name")
    if type(out.get("db", "")) is not str:
        raise bad_value("db field value must be string")
    if out.keys() - {mode, "db", "sharded", "nonAtomic"}:
        raise bad_value(
            "'out' supports only output type with collection name, optional 'sharded' and "
            "optional 'db'"
        )


def output_of(out: Document, db: str) -> Namespace | None:
    mode = _mode(out)
    return None if mode is None else Namespace(out.get("db") or db, out[mode])


@command(
    "mapReduce",
    {
        **dict.fromkeys(("map", "reduce"), sees_null(partial(_function))),
        "finalize": _function,  # here alone, null counts as absent
        **dict.fromkeys(("query", "sort", "collation"), OBJECT),
        **dict.fromkeys(("jsMode", "verbose"), BOOL),  # mongod ignores both
        "out": _out,
        "scope": _scope,
        "limit": whole,
        "bypassDocumentValidation": flag,
    },
    required=["map", "reduce", "out"],
    aliases=("mapreduce",),
    on_collection=True,
    write_concern=True,
    read_concerns=ALL_BUT_SNAPSHOT,
)
async def map_reduce(operation: Operation) -> Reply:
    out = operation.arguments["out"]
    target = output_of(out, operation.db)
    _check_request(operation, target)
    try:
        if target is None:
            return await _inline(_aggregation(operation, [], None))
        stage = _output_stage(out, target)
        await write_output(_aggregation(operation, [stage], target if "reduce" in out else None))
    except MongoError as error:
        error.message = error.message.removeprefix(f"{EXECUTING} :: caused by :: ")
        raise error.within("MapReduce internal error") from None
    return {"result": {"db": target.db, "collection": target.name} if "db" in out else target.name}


def _check_request(operation: Operation, target: Namespace | None) -> None:
    options = operation.arguments
    if operation.reads_as_view():
        raise MongoError(codes.CommandNotSupportedOnView, "mapReduce on a view is not supported")
    if target is not None:
        _check_target(target)
    if options.get("sort") == {}:
        raise MongoError(15976, "The mapReduce sort option must have at least one sort key")
    if options.get("limit", 1) <= 0:
        raise MongoError(15958, "The limit specified to mapReduce must be positive")


def _check_target(target: Namespace) -> None:
    if not target.name:
        message = f"Invalid output namespace {target.db} for MapReduce"
        raise MongoError(codes.InvalidNamespace, message)
    if target.db in INTERNAL_DATABASES:
        raise MongoError(codes.CommandNotSupported, "cannot target internal database as output")
    if target.name.startswith("system."):
        message = f"Can't output mapReduce results to special collection {target.name}"
        raise MongoError(17385, message)


def _output_stage(out: Document, target: Namespace) -> Document:
    into = {"db": target.db, "coll": target.name}
    if "replace" not in out:
        return {"$merge": {"into": into, "whenMatched": "replace"}}
    if "sharded" in out:
        raise invalid_options(
            "Combination of 'out.sharded' and 'replace' output mode is not supported. Cannot "
            "replace an existing sharded collection or create a new sharded collection. Please "
            "create the sharded collection first and use a different output mode or consider "
            "using an unsharded collection.",
        )
    return {"$out": into}


def _aggregation(
    operation: Operation, output: list[Document], earlier: Namespace | None
) -> Aggregation:
    options = operation.arguments
    selection = [{stage: options[name]} for name, stage in _SELECTION.items() if name in options]
    aggregation = Aggregation(operation, selection + output)
    stages = aggregation.stages
    stages.insert(len(stages) - len(output), MapReduce(options, aggregation.context, earlier))
    return aggregation


async def _inline(aggregation: Aggregation) -> Document:
    results: list[Document] = []
    size = 0
    async for batch in aggregation.results():
        size += sum(len(codec.encode(document)) for document in batch)
        if size > codec.MAX_DOCUMENT_BYTES:
            raise MongoError(codes.BSONObjectTooLarge, "too much data for in memory map/reduce")
        results += batch
    return {"results": results}
