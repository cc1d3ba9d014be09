"""The sizes of databases and collections: `dbStats`, `collStats`, `$collStats` and `dataSize`."""

from typing import Any, cast

from bson import Int64, MinKey

from mongoemu.commands.table import COMMANDS, command
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.node.command import LOCAL
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.fields import OBJECT, STRING, Fields, bounded, flag, optional_bool, whole
from mongoemu.query.filters import compile_filter
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Batches, Stage
from mongoemu.query.planner import Query, plan_query
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.namespaces import OPLOG, Namespace
from mongoemu_storage.tables import Table
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, unsupported
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, date_from_millis

# There are no files to measure. Sizes in storage are estimates, in whole pages as mongod's are.
_PAGE_BYTES = 4096
_INDEX_ENTRY_BYTES = 16
_READS = {"find", "getMore", "aggregate", "count", "distinct"}
_STORAGE_OPTIONS = {"scale": bounded(1), "verbose": flag, "waitForLock": flag, "numericOnly": flag}
_STAGE = Fields(
    {
        "latencyStats": Fields({"histograms": optional_bool}),
        "storageStats": Fields(_STORAGE_OPTIONS, allow_unknown=True),
        "count": OBJECT,
        "queryExecStats": OBJECT,
    }
)


def _in_pages(size: int) -> int:
    return (size // _PAGE_BYTES + 1) * _PAGE_BYTES


def _index_size(index: Index) -> int:
    return _in_pages(index.entries * _INDEX_ENTRY_BYTES)


def _separate_indexes(collection: Collection) -> tuple[Index, ...]:
    return collection.indexes[1:] if "clusteredIndex" in collection.options else collection.indexes


def stored_collections(operation: Operation) -> list[Collection]:
    """Those of its database, by name. Read as tables, since `system.views` is made on demand."""
    namespaces = sorted(
        each.namespace for each in operation.node.catalog.collections_of(operation.db)
    )
    return [table.collection for table in map(operation.table, namespaces) if table is not None]


def _stored_table(operation: Operation, namespace: Namespace) -> Table | None:
    if operation.view(namespace) is not None:
        message = f"Namespace {namespace} is a view, not a collection"
        raise MongoError(codes.CommandNotSupportedOnView, message)
    return operation.table(namespace)


@command(
    "dbStats", {"scale": whole, "freeStorage": flag}, aliases=("dbstats",), read_concerns=LOCAL
)
async def database_statistics(operation: Operation) -> Document:
    scale = operation.arguments.get("scale", 1)
    if scale < 1:
        raise MongoError(codes.BadValue, "Scale factor must be greater than zero")
    entries = operation.node.catalog.collections_of(operation.db)
    collections = stored_collections(operation)
    indexes = [index for each in collections for index in _separate_indexes(each)]
    count, size = sum(c.count for c in collections), sum(c.size for c in collections)
    stored, indexed = sum(_in_pages(c.size) for c in collections), sum(map(_index_size, indexes))
    statistics = {
        "db": operation.db,
        "collections": Int64(len(collections)),
        "views": Int64(sum(entry.is_view_in_mongod for entry in entries)),
        "objects": Int64(count),
        "avgObjSize": size / max(count, 1),
        "dataSize": size / scale,
        "storageSize": stored / scale,
        "freeStorageSize": 0.0,
        "indexes": Int64(len(indexes)),
        "indexSize": indexed / scale,
        "indexFreeStorageSize": 0.0,
        "totalSize": (stored + indexed) / scale,
        "totalFreeStorageSize": 0.0,
        "scaleFactor": Int64(scale),
        "fsUsedSize": 0.0,
        "fsTotalSize": 0.0,
    }
    if operation.arguments.get("freeStorage"):
        return statistics
    return {name: value for name, value in statistics.items() if "freestorage" not in name.lower()}


@command("collStats", _STORAGE_OPTIONS, aliases=("collstats",), on_collection=True)
async def collection_statistics(operation: Operation) -> Document:
    namespace, scale = operation.namespace, operation.arguments.get("scale", 1)
    table = _stored_table(operation, namespace)
    if table is not None:
        return {"ns": str(namespace), **_storage(operation, table, scale)}
    zeros = ("size", "count", "numOrphanDocs", "storageSize", "totalSize", "nindexes")
    return {
        "ns": str(namespace),
        **dict.fromkeys((*zeros, "totalIndexSize"), 0),
        "indexDetails": {},
        "indexSizes": {},
        "scaleFactor": scale,
    }


def _storage(operation: Operation, table: Table, scale: int) -> Document:
    collection, count = table.collection, table.count
    options, kind = collection.options, kind_of(collection)
    size = operation.node.log.bytes if collection.namespace == OPLOG else collection.size
    index_sizes = {index.name: _index_size(index) for index in _separate_indexes(collection)}
    limits = {}
    if options.get("capped"):
        limits = {"max": int(options.get("max", 0)), "maxSize": int(options["size"]) // scale}
    return {
        "size": size // scale,
        "count": count,
        **({"avgObjSize": size // count} if count else {}),
        "numOrphanDocs": 0,
        "storageSize": _in_pages(size) // scale,
        "freeStorageSize": 0,
        "capped": bool(limits),
        **limits,
        **kind.statistics(table),
        "nindexes": len(collection.indexes if kind.has_id_index else index_sizes),
        "indexDetails": {name: {} for name in index_sizes},
        "indexBuilds": [],
        "totalIndexSize": sum(index_sizes.values()) // scale,
        "indexSizes": {name: size // scale for name, size in index_sizes.items()},
        "totalSize": (_in_pages(size) + sum(index_sizes.values())) // scale,
        "scaleFactor": scale,
    }


@stage("$collStats", source=True, in_transaction=False)
def _collection_statistics_stage(spec: Any, context: Context) -> Stage:
    if type(spec) is not dict:
        message = f"$collStats must take a nested object but found: $collStats: {render(spec)}"
        raise MongoError(5447000, message)
    options = _STAGE(spec, "$collStats")
    if given := options.get("count") or options.get("queryExecStats"):
        raise MongoError(31170, f"expected an empty object, but got {render(given)}")
    if options.get("latencyStats", {}).get("histograms"):
        raise unsupported("latency histograms in $collStats")
    operation = cast(Operation, context.environment)
    if operation.arguments.get("apiStrict") and options.keys() - {"count"}:
        message = "only the 'count' option to $collStats is supported in API Version 1"
        raise MongoError(codes.APIStrictError, message)

    def run(_: Batches) -> Batches:
        yield [_report(operation, context.namespace, options)]

    return Stage(run)


def _report(operation: Operation, namespace: Namespace, options: Document) -> Document:
    def table_for(section: str) -> Table:
        if (table := _stored_table(operation, namespace)) is None:
            error = MongoError(codes.NamespaceNotFound, f"Collection [{namespace}] not found.")
            raise error.within(f"Unable to retrieve {section} in $collStats stage")
        return table

    node, entry = operation.node, operation.collection(namespace)
    report = {
        "ns": str(namespace if entry is None else kind_of(entry).stored_as(entry.namespace)),
        "host": node.topology.host,
        "localTime": date_from_millis(node.clock.millis()),
    }
    if "latencyStats" in options:
        report["latencyStats"] = _latencies(operation, namespace)
    if "storageStats" in options:
        scale = options["storageStats"].get("scale", 1)
        report["storageStats"] = _storage(operation, table_for("storageStats"), scale)
    if "count" in options:
        report["count"] = table_for("count").count
    if "queryExecStats" in options:
        collection = table_for("queryExecStats").collection
        total = Int64(collection.scans + collection.tailable_scans)
        scans = {"total": total, "nonTailable": Int64(collection.scans)}
        report["queryExecStats"] = {"collectionScans": scans}
    return report


def _latencies(operation: Operation, namespace: Namespace) -> Document:
    writes = {name for name, entry in COMMANDS.items() if entry.retryable}
    groups = {"commands": COMMANDS.keys() - _READS - writes, "reads": _READS, "writes": writes}
    total = operation.node.activity.total
    return {
        group: dict(zip(("latency", "ops"), map(Int64, total(namespace, commands))))
        for group, commands in groups.items()
    }


@command(
    "dataSize",
    {"dataSize": STRING, **dict.fromkeys(("keyPattern", "min", "max"), OBJECT), "estimate": flag},
    required=["dataSize"],
)
async def data_size(operation: Operation) -> Document:
    options = operation.arguments
    namespace = Namespace.parse(options["dataSize"])
    if not namespace.db:
        raise MongoError(28539, "need a valid database name")
    if not namespace.name:
        message = f"Namespace {namespace} is not a valid collection name"
        raise MongoError(codes.InvalidNamespace, message)
    if "min" in options and "max" not in options:
        raise MongoError(codes.BadValue, "Max must be set if min is set.")
    if "max" in options and "min" not in options:
        raise MongoError(codes.BadValue, "Max must not be set if min is not set.")
    if bool(options.get("min")) != bool(options.get("max")):
        raise MongoError(codes.BadValue, "Only one of min or max specified")
    await operation.node.locks.acquire(operation, namespace)
    if (entry := operation.collection(namespace)) is not None:
        kind_of(entry).check_use("lock", entry.namespace)
    table = operation.table(namespace)
    if table is None or not table.count:
        return {"size": Int64(0), "numObjects": Int64(0), "millis": Int64(0)}
    size, count = table.collection.size, table.count
    if options.get("min"):
        size, count = await _size_of_range(operation, table)
    return {
        "size": Int64(size),
        "numObjects": Int64(count),
        "millis": Int64((operation.node.clock.monotonic() - operation.started) * 1000),
        "estimate": options.get("estimate", False),
    }


async def _size_of_range(operation: Operation, table: Table) -> tuple[int, int]:
    options = operation.arguments
    pattern = _index_starting_with(options.get("keyPattern") or options["min"], table)
    low, high = (_whole_key(options[end], pattern) for end in ("min", "max"))
    if compare(low, high) >= 0:
        return 0, 0
    context = Context(operation, table.collection.namespace)
    query = Query(compile_filter({}, context), context, hint=pattern, min=low, max=high)
    size = count = 0
    for records in plan_query(table, query).batches():
        size += sum(len(record.raw) for record in records)
        count += len(records)
        await operation.checkpoint()
    return size, count


def _index_starting_with(fields: Document, table: Table) -> Document:
    for index in table.collection.indexes:
        if list(index.spec["key"].items())[: len(fields)] == [(name, 1) for name in fields]:
            return dict(index.spec["key"])
    raise MongoError(codes.OperationFailed, "Couldn't find valid index containing key pattern")


def _whole_key(bound: Document, pattern: Document) -> Document:
    if list(bound) != list(pattern)[: len(bound)]:
        shown = f"{render(bound)} do not match those of keyPattern {render(pattern)}"
        raise MongoError(16634, f"field names of bound {shown}")
    return dict.fromkeys(pattern, MinKey()) | bound
