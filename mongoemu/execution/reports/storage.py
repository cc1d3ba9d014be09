"""The sizes of collections and indexes, and the `$collStats` stage."""

from typing import Any

from bson import Int64

from mongoemu.execution.catalog.creation import separate_indexes
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.execution.names import is_view_error
from mongoemu.execution.reports.source import operation_of
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.fields import OBJECT, Fields, bounded, flag, optional_bool
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Batches, Stage
from mongoemu_storage.indexes import Index
from mongoemu_storage.namespaces import OPLOG, Namespace
from mongoemu_storage.tables import Table
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, date_from_millis

_PAGE_BYTES = 4096
_INDEX_ENTRY_BYTES = 16
_READS = {"find", "getMore", "aggregate", "count", "distinct"}
_WRITES = {"insert", "update", "delete", "findAndModify", "bulkWrite"}
STORAGE_OPTIONS = {"scale": bounded(1), "verbose": flag, "waitForLock": flag, "numericOnly": flag}
_STAGE = Fields(
    {
        "latencyStats": Fields({"histograms": optional_bool}),
        "storageStats": Fields(STORAGE_OPTIONS, allow_unknown=True),
        "count": OBJECT,
        "queryExecStats": OBJECT,
    }
)


def in_pages(size: int) -> int:
    return (size // _PAGE_BYTES + 1) * _PAGE_BYTES


def index_size(index: Index) -> int:
    return in_pages(index.entries * _INDEX_ENTRY_BYTES)


def stored_table(operation: Operation, namespace: Namespace) -> Table | None:
    if operation.view(namespace) is not None:
        raise is_view_error(namespace)
    return operation.table(namespace)


def storage_statistics(operation: Operation, table: Table, scale: int) -> Document:
    collection, count = table.collection, table.count
    options, kind = collection.options, kind_of(collection)
    size = operation.node.log.bytes if collection.namespace == OPLOG else collection.size
    index_sizes = {index.name: index_size(index) for index in separate_indexes(collection)}
    limits = {}
    if options.get("capped"):
        limits = {"max": int(options.get("max", 0)), "maxSize": int(options["size"]) // scale}
    return {
        "size": size // scale,
        "count": count,
        **({"avgObjSize": size // count} if count else {}),
        "numOrphanDocs": 0,
        "storageSize": in_pages(size) // scale,
        "freeStorageSize": 0,
        "capped": bool(limits),
        **limits,
        **kind.statistics(table),
        "nindexes": len(collection.indexes if kind.has_id_index else index_sizes),
        "indexDetails": {name: {} for name in index_sizes},
        "indexBuilds": [],
        "totalIndexSize": sum(index_sizes.values()) // scale,
        "indexSizes": {name: size // scale for name, size in index_sizes.items()},
        "totalSize": (in_pages(size) + sum(index_sizes.values())) // scale,
        "scaleFactor": scale,
    }


@stage("$collStats", source=True, describes_view=True, in_transaction=False)
def _collection_statistics_stage(spec: Any, context: Context) -> Stage:
    if type(spec) is not dict:
        message = f"$collStats must take a nested object but found: $collStats: {render(spec)}"
        raise MongoError(5447000, message)
    options = _STAGE(spec, "$collStats")
    if given := options.get("count") or options.get("queryExecStats"):
        raise MongoError(31170, f"expected an empty object, but got {render(given)}")
    operation = operation_of(context)
    if operation.arguments.get("apiStrict") and options.keys() - {"count"}:
        message = "only the 'count' option to $collStats is supported in API Version 1"
        raise MongoError(codes.APIStrictError, message)

    def run(_: Batches) -> Batches:
        yield [collection_report(operation, context.namespace, options)]

    return Stage(run)


def collection_report(operation: Operation, namespace: Namespace, options: Document) -> Document:
    def table_for(section: str) -> Table:
        if (table := stored_table(operation, namespace)) is None:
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
        report["latencyStats"] = _latencies(operation, namespace, options["latencyStats"])
    if "storageStats" in options:
        scale = options["storageStats"].get("scale", 1)
        report["storageStats"] = storage_statistics(operation, table_for("storageStats"), scale)
    if "count" in options:
        table = table_for("count")
        report["count"] = kind_of(table.collection).stored_count(table)
    if "queryExecStats" in options:
        collection = table_for("queryExecStats").collection
        total = Int64(collection.scans + collection.tailable_scans)
        scans = {"total": total, "nonTailable": Int64(collection.scans)}
        report["queryExecStats"] = {"collectionScans": scans}
    return report


def _latencies(operation: Operation, namespace: Namespace, options: Document) -> Document:
    """mongod counts transactions only for the whole server, so here there are always none."""
    activity = operation.node.activity
    report: Document = {}
    others = activity.usage.get(namespace, {}).keys() - _READS - _WRITES
    groups = {"commands": others, "reads": _READS, "writes": _WRITES, "transactions": set()}
    for group, commands in groups.items():
        micros, count = map(Int64, activity.total(namespace, commands))
        report[group] = {"latency": micros, "ops": count}
        if options.get("histograms"):
            buckets = activity.histogram(namespace, commands).items()
            histogram = [{"micros": Int64(low), "count": Int64(n)} for low, n in buckets]
            report[group] = {"histogram": histogram, **report[group]}
    return report
