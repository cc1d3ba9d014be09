"""The `listCollections` and `listDatabases` commands."""

from bson import Int64

from mongoemu.commands.cursors import documents_cursor, first_reply
from mongoemu.commands.operation import Operation
from mongoemu.commands.oplog import oplog_of
from mongoemu.commands.table import LOCAL, Reply, command
from mongoemu.query.context import Context
from mongoemu.query.fields import NON_NEGATIVE, OBJECT, Fields, flag
from mongoemu.query.filters import compile_filter
from mongoemu_storage.collection import Collection
from mongoemu_storage.namespaces import OPLOG, Namespace
from mongoemu_storage.values import Document

_ALWAYS_LISTED = ("admin", "config", "local")


def _filtered(operation: Operation, rows: list[Document]) -> list[Document]:
    context = Context(operation, Namespace(operation.db, ""))
    return compile_filter(operation.arguments.get("filter", {}), context).select(rows, rows)


def _describe(collection: Collection, name_only: bool) -> Document:
    row: Document = {
        "name": collection.namespace.name,
        "type": "view" if collection.is_view else "collection",
    }
    if name_only:
        return row
    row["options"] = collection.options
    if collection.is_view:
        return {**row, "info": {"readOnly": True}}
    row["info"] = {"readOnly": False, "uuid": collection.source.uuid}
    if collection.indexes and "clusteredIndex" not in collection.options:
        row["idIndex"] = collection.indexes[0].spec
    return row


@command(
    "listCollections",
    {
        "filter": OBJECT,
        "nameOnly": flag,
        "authorizedCollections": flag,
        "cursor": Fields({"batchSize": NON_NEGATIVE}),
    },
    read_concerns=LOCAL,
    stable=True,
)
async def list_collections(operation: Operation) -> Reply:
    options = operation.arguments
    collections = operation.node.catalog.collections_of(operation.db)
    if operation.db == OPLOG.db:
        collections.append(oplog_of(operation).collection)
    if guard := operation.node.guard:
        collections = [each for each in collections if guard.lists(operation, each.namespace)]
    rows = _filtered(
        operation, [_describe(each, options.get("nameOnly", False)) for each in collections]
    )
    cursor = documents_cursor(operation, Namespace(operation.db, "$cmd.listCollections"), rows)
    return await first_reply(
        cursor, options.get("cursor", {}).get("batchSize", len(rows)), id_first=True
    )


@command(
    "listDatabases",
    {"filter": OBJECT, "nameOnly": flag, "authorizedDatabases": flag},
    admin_only=True,
    read_concerns=LOCAL,
    stable=True,
)
async def list_databases(operation: Operation) -> Reply:
    catalog = operation.node.catalog
    names = sorted({*catalog.databases, *_ALWAYS_LISTED})
    if guard := operation.node.guard:
        names = [name for name in names if guard.lists(operation, Namespace(name, ""))]
    if operation.arguments.get("nameOnly"):
        return {"databases": _filtered(operation, [{"name": name} for name in names])}
    sizes = {name: sum(each.size for each in catalog.collections_of(name)) for name in names}
    rows = [
        {"name": name, "sizeOnDisk": Int64(size), "empty": False} for name, size in sizes.items()
    ]
    rows = _filtered(operation, rows)
    total = sum(row["sizeOnDisk"] for row in rows)
    return {"databases": rows, "totalSize": Int64(total), "totalSizeMb": Int64(total >> 20)}
