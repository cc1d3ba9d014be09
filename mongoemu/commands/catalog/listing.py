"""The `listCollections` and `listDatabases` commands."""

from bson import Int64

from mongoemu.commands.table import command
from mongoemu.execution.reports.collections import collection_rows
from mongoemu.node.arguments import CURSOR_OPTIONS
from mongoemu.node.command import LOCAL, Reply
from mongoemu.node.cursors import listing_reply
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.fields import BOOL, OBJECT, flag
from mongoemu.query.filters import compile_filter
from mongoemu_storage.namespaces import (
    INTERNAL_DATABASES,
    Namespace,
)
from mongoemu_storage.values.types import Document

_FILTER_OPERATORS = frozenset({"$expr", "$jsonSchema"})


def _filtered(operation: Operation, rows: list[Document]) -> list[Document]:
    context = Context(operation, Namespace(operation.db, ""))
    context.optimizes = False
    spec = operation.arguments.get("filter", {})
    return compile_filter(spec, context, _FILTER_OPERATORS).select(rows, rows)


@command(
    "listCollections",
    {
        "filter": OBJECT,
        "nameOnly": BOOL,
        "authorizedCollections": BOOL,
        "includePendingDrops": flag,
        "cursor": CURSOR_OPTIONS,
    },
    read_concerns=LOCAL,
    stable=True,
)
async def list_collections(operation: Operation) -> Reply:
    options = operation.arguments
    rows = collection_rows(operation, operation.db, options.get("filter", {}).get("name"))
    if options.get("nameOnly"):
        rows = [{"name": row["name"], "type": row["type"]} for row in rows]
    namespace = Namespace(operation.db, "$cmd.listCollections")
    return await listing_reply(operation, namespace, _filtered(operation, rows))


@command(
    "listDatabases",
    {"filter": OBJECT, "nameOnly": flag, "authorizedDatabases": BOOL},
    admin_only=True,
    read_concerns=LOCAL,
    stable=True,
)
async def list_databases(operation: Operation) -> Reply:
    catalog = operation.node.catalog
    names = sorted({*(operation.past_catalog or catalog).databases, *INTERNAL_DATABASES})
    if guard := operation.node.guard:
        names = [name for name in names if guard.lists(operation, Namespace(name, ""))]
    if operation.arguments.get("nameOnly"):
        return {"databases": _filtered(operation, [{"name": name} for name in names])}
    sizes = {name: sum(each.size for each in catalog.collections_of(name)) for name in names}
    rows: list[Document] = [
        {"name": name, "sizeOnDisk": Int64(size), "empty": False} for name, size in sizes.items()
    ]
    rows = _filtered(operation, rows)
    total = sum(row["sizeOnDisk"] for row in rows)
    return {"databases": rows, "totalSize": Int64(total), "totalSizeMb": Int64(total >> 20)}
