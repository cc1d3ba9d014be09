"""The `dbStats`, `collStats` and `dataSize` commands."""

from bson import Int64, MinKey

from mongoemu.commands.table import command
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.execution.reports.storage import (
    STORAGE_OPTIONS,
    in_pages,
    index_size,
    separate_indexes,
    storage_statistics,
    stored_table,
)
from mongoemu.node.command import LOCAL
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.fields import OBJECT, STRING, flag, whole
from mongoemu.query.filters import compile_filter
from mongoemu.query.planner import Query, plan_query
from mongoemu_storage.collection import Collection
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.tables import Table
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document

# There are no files to measure. Sizes in storage are estimates, in whole pages as mongod's are.


def stored_collections(operation: Operation) -> list[Collection]:
    """Those of its database, by name. Read as tables, since `system.views` is made on demand."""
    namespaces = sorted(
        each.namespace for each in operation.node.catalog.collections_of(operation.db)
    )
    return [table.collection for table in map(operation.table, namespaces) if table is not None]


@command(
    "dbStats", {"scale": whole, "freeStorage": flag}, aliases=("dbstats",), read_concerns=LOCAL
)
async def database_statistics(operation: Operation) -> Document:
    scale = operation.arguments.get("scale", 1)
    if scale < 1:
        raise MongoError(codes.BadValue, "Scale factor must be greater than zero")
    entries = operation.node.catalog.collections_of(operation.db)
    collections = stored_collections(operation)
    indexes = [index for each in collections for index in separate_indexes(each)]
    count, size = sum(c.count for c in collections), sum(c.size for c in collections)
    stored, indexed = sum(in_pages(c.size) for c in collections), sum(map(index_size, indexes))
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


@command("collStats", STORAGE_OPTIONS, aliases=("collstats",), on_collection=True)
async def collection_statistics(operation: Operation) -> Document:
    namespace, scale = operation.namespace, operation.arguments.get("scale", 1)
    table = stored_table(operation, namespace)
    if table is not None:
        return {"ns": str(namespace), **storage_statistics(operation, table, scale)}
    zeros = ("size", "count", "numOrphanDocs", "storageSize", "totalSize", "nindexes")
    return {
        "ns": str(namespace),
        **dict.fromkeys((*zeros, "totalIndexSize"), 0),
        "indexDetails": {},
        "indexSizes": {},
        "scaleFactor": scale,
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
