"""The `dbStats` and `collStats` commands."""

from bson import Int64

from mongoemu.commands.table import command
from mongoemu.execution.catalog.creation import separate_indexes
from mongoemu.execution.reports.storage import (
    STORAGE_OPTIONS,
    in_pages,
    index_size,
    storage_statistics,
    stored_table,
)
from mongoemu.node.command import LOCAL
from mongoemu.node.operation import Operation
from mongoemu.query.fields import flag, whole
from mongoemu_storage.collection import Collection
from mongoemu_storage.values.errors import bad_value
from mongoemu_storage.values.types import Document

# There are no files to measure. Sizes in storage are estimates, in whole pages as mongod's are.


def stored_collections(operation: Operation) -> list[Collection]:
    """The collections of the command's database, sorted by name, with `system.views` computed."""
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
        raise bad_value("Scale factor must be greater than zero")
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
        return statistics if entries else operation.profile.laid_out("empty dbStats", statistics)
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
