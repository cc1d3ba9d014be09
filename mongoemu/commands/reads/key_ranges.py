"""`dataSize` and `splitVector`, which measure and divide a range of an index."""

from collections.abc import Iterator
from itertools import islice

from bson import Int64, MinKey

from mongoemu.commands.table import command
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.execution.reads.reading import gathered
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.fields import OBJECT, STRING, Fields, flag, whole
from mongoemu.query.filters import compile_filter
from mongoemu.query.paths import nested_field
from mongoemu.query.planner import Query, plan_query
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import Record
from mongoemu_storage.tables import Table
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, invalid_options
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import MISSING, Document

_MB = 1024 * 1024
_MOST_CHUNK_MB = 1024
_RANGE = dict.fromkeys(("keyPattern", "min", "max"), OBJECT)
_SPLIT_LIMITS = ("maxChunkSize", "maxChunkSizeBytes", "maxChunkObjects", "maxSplitPoints")
_SPLIT_OPTIONS = Fields(
    {"splitVector": STRING, **_RANGE, "force": flag, **dict.fromkeys(_SPLIT_LIMITS, whole)},
    allow_unknown=True,
)


@command("dataSize", {"dataSize": STRING, **_RANGE, "estimate": flag})
async def data_size(operation: Operation) -> Document:
    options = operation.arguments
    namespace = Namespace.parse(options["dataSize"])
    if not namespace.db:
        raise MongoError(28539, "need a valid database name")
    if not namespace.name:
        message = f"Namespace {namespace} is not a valid collection name"
        raise MongoError(codes.InvalidNamespace, message)
    if "min" in options and "max" not in options:
        raise bad_value("Max must be set if min is set.")
    if "max" in options and "min" not in options:
        raise bad_value("Max must not be set if min is not set.")
    if bool(options.get("min")) != bool(options.get("max")):
        raise bad_value("Only one of min or max specified")
    table = await _locked_table(operation, namespace)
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


async def _locked_table(operation: Operation, namespace: Namespace) -> Table | None:
    await operation.node.locks.acquire(operation, namespace)
    kind_of(operation.collection(namespace)).check_use("lock", namespace)
    return operation.table(namespace)


async def _size_of_range(operation: Operation, table: Table) -> tuple[int, int]:
    options = operation.arguments
    fields = dict.fromkeys(options.get("keyPattern") or options["min"], 1)
    pattern = _index_starting_with(fields, table)
    if pattern is None:
        raise MongoError(codes.OperationFailed, "Couldn't find valid index containing key pattern")
    records = await gathered(operation, _records_in_range(operation, table, pattern))
    return sum(len(record.raw) for record in records), len(records)


@command("splitVector")
async def split_vector(operation: Operation) -> Document:
    """Keys that divide a collection into chunks of half the given size. Connectors read by them."""
    options = _SPLIT_OPTIONS(operation.arguments, "splitVector")
    namespace, fields = Namespace.parse(options.get("splitVector", "")), options.get("keyPattern")
    if not (namespace.db and namespace.name):
        raise MongoError(codes.InvalidNamespace, f"Invalid namespace specified '{namespace}'")
    if not fields:
        raise bad_value("no key pattern found in splitVector")
    if bool(options.get("min")) != bool(options.get("max")):
        raise bad_value("either provide both min and max or leave both empty")
    chunk_bytes = _chunk_bytes(options)
    if (table := await _locked_table(operation, namespace)) is None:
        raise MongoError(codes.NamespaceNotFound, "ns not found")
    if (pattern := _index_starting_with(fields, table)) is None:
        message = f"couldn't find index over splitting key {render(fields)}"
        raise MongoError(codes.IndexNotFound, message)
    size = table.collection.size
    if options.get("force"):
        chunk_bytes = size
    if not chunk_bytes:
        raise invalid_options("cannot use split with find or bounds option on an empty collection")
    if size < chunk_bytes:
        return {"splitKeys": []}
    records = await gathered(operation, _records_in_range(operation, table, pattern))
    if not records:
        message = "can't open a cursor to scan the range (desired range is possibly empty)"
        raise MongoError(codes.OperationFailed, message)
    step = chunk_bytes // (2 * (size // table.count))
    step = min(step, options.get("maxChunkObjects") or step)
    keys = _split_keys(records, fields, len(records) // 2 if options.get("force") else max(step, 0))
    return {"splitKeys": list(islice(keys, max(options.get("maxSplitPoints", 0), 0) or None))}


def _chunk_bytes(options: Document) -> int:
    allowed = f"must lie within the range [1MB, {_MOST_CHUNK_MB}MB]"
    if "maxChunkSize" in options:
        if not 1 <= options["maxChunkSize"] <= _MOST_CHUNK_MB:
            raise invalid_options(f"maxChunkSize {allowed}")
        return int(options["maxChunkSize"]) * _MB
    if not _MB <= options.get("maxChunkSizeBytes", _MB) <= _MOST_CHUNK_MB * _MB:
        raise invalid_options(f"The specified max chunk size {allowed}")
    return int(options.get("maxChunkSizeBytes", 0))


def _split_keys(records: list[Record], fields: Document, step: int) -> Iterator[Document]:
    """After every `step` records, the next key that differs from the last one given."""

    def key_of(record: Record) -> Document:
        values = (nested_field(record.document, tuple(name.split("."))) for name in fields)
        return {name: None if value is MISSING else value for name, value in zip(fields, values)}

    last, place = key_of(records[0]), step
    while place < len(records):
        if compare(key := key_of(records[place]), last):
            yield (last := key)
            place += step
        place += 1


def _records_in_range(
    operation: Operation, table: Table, pattern: Document
) -> Iterator[list[Record]]:
    """In the order of the index `pattern`, between the command's `min` and `max` if it has them."""
    options = operation.arguments
    context = Context(operation, table.collection.namespace)
    low = high = None
    if options.get("min"):
        low, high = (_whole_key(options[end], pattern) for end in ("min", "max"))
        if compare(low, high) >= 0:
            return
    query = Query(compile_filter({}, context), context, hint=pattern, min=low, max=high)
    yield from plan_query(table, query).batches()


def _index_starting_with(fields: Document, table: Table) -> Document | None:
    """The key pattern of an index that holds every document, and starts with these fields."""
    for index in table.collection.indexes:
        spec = index.spec
        if list(spec["key"].items())[: len(fields)] == list(fields.items()) and not (
            spec.get("sparse") or "partialFilterExpression" in spec
        ):
            return dict(spec["key"])
    return None


def _whole_key(bound: Document, pattern: Document) -> Document:
    if list(bound) != list(pattern)[: len(bound)]:
        shown = f"{render(bound)} do not match those of keyPattern {render(pattern)}"
        raise MongoError(16634, f"field names of bound {shown}")
    return dict.fromkeys(pattern, MinKey()) | bound
