"""The `listIndexes`, `dropIndexes` and `reIndex` commands."""

from typing import Any

from mongoemu.commands.table import command
from mongoemu.execution.catalog.creation import separate_indexes
from mongoemu.execution.names import check_uuid, is_view_error
from mongoemu.node.arguments import CURSOR_OPTIONS
from mongoemu.node.command import LOCAL, Reply
from mongoemu.node.cursors import listing_reply
from mongoemu.node.operation import Operation
from mongoemu.query.fields import anything, flag, uuid
from mongoemu.query.indexes.specifications import listed
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, invalid_options, type_mismatch
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, type_name


def indexed_collection(operation: Operation) -> Collection | None:
    """The command's collection, which may not be a view."""
    past, namespace = operation.past_catalog, operation.namespace
    collection = operation.collection(namespace) if past is None else past.get(namespace)
    if collection is not None and collection.is_view:
        raise is_view_error(operation.namespace)
    return collection


@command(
    "listIndexes",
    {
        "cursor": CURSOR_OPTIONS,
        "includeBuildUUIDs": flag,
        "includeIndexBuildInfo": flag,
    },
    on_collection=True,
    read_concerns=LOCAL,
    stable=True,
)
async def list_indexes(operation: Operation) -> Reply:
    options = operation.arguments
    if options.get("includeBuildUUIDs") and options.get("includeIndexBuildInfo"):
        raise invalid_options(
            "The includeBuildUUIDs flag and includeBuildIndexInfo flag cannot both be set to true",
        )
    collection = indexed_collection(operation)
    if collection is None:
        raise MongoError(codes.NamespaceNotFound, f"ns does not exist: {operation.namespace}")
    rows = [listed(index.spec) for index in collection.indexes]
    if collection.options.keys() >= {"clusteredIndex", "expireAfterSeconds"}:
        rows[0]["expireAfterSeconds"] = int(collection.options["expireAfterSeconds"])
        rows[0] = listed(rows[0])
    if options.get("includeIndexBuildInfo"):
        rows = [{"spec": row} for row in rows]
    return await listing_reply(operation, operation.namespace, rows)


def _find_index(collection: Collection, which: str | Document, lenient: bool) -> list[Index]:
    """The one index with this name or key pattern. If `lenient`, there may be none."""
    if isinstance(which, str):
        found = [index for index in collection.indexes if index.name == which]
        missing = f"index not found with name [{which}]"
    else:
        found = [index for index in collection.indexes if not compare(index.spec["key"], which)]
        missing = f"can't find index with key: {render(which)}"
    if not found and not lenient:
        raise MongoError(codes.IndexNotFound, missing)
    if len(found) > 1:
        raise MongoError(
            codes.AmbiguousIndexKeyPattern,
            f"{len(found)} indexes found for key: {render(which)}, identify by name instead. "
            f"Conflicting indexes: {render(found[0].spec)}, {render(found[1].spec)}",
        )
    return found


def _named_indexes(value: Any) -> list[str | Document]:
    if type(value) in (str, dict):
        return [value]
    if type(value) is list and all(type(name) is str for name in value):
        return value
    raise type_mismatch(
        f"BSON field 'dropIndexes.index' is the wrong type '{type_name(value)}', "
        "expected types '[string']"
    )


@command(
    "dropIndexes",
    {"index": anything, "collectionUUID": uuid},
    required=["index"],
    aliases=("deleteIndexes",),
    on_collection=True,
    writes=True,
    stable=True,
)
async def drop_indexes(operation: Operation) -> Document:
    named = _named_indexes(operation.arguments["index"])
    async with operation.node.locks.exclusive_if_present(operation, operation.namespace):
        check_uuid(operation)
        collection = indexed_collection(operation)
        if collection is None:
            raise MongoError(codes.NamespaceNotFound, f"ns not found {operation.namespace}")
        reply: Document = {"nIndexesWas": len(separate_indexes(collection))}
        doomed = [index for index in collection.indexes if not index.on_id]
        if named == ["*"]:
            reply["msg"] = "non-_id indexes dropped for collection"
        else:
            lenient = operation.profile.drops_missing_indexes
            doomed = [index for which in named for index in _find_index(collection, which, lenient)]
        if any(index.on_id for index in doomed):
            if "clusteredIndex" in collection.options:
                raise MongoError(5979800, "It is illegal to drop the clusteredIndex")
            raise invalid_options("cannot drop _id index")
        if operation.profile.drops_missing_indexes:
            doomed = list(dict.fromkeys(doomed))
        for place, index in enumerate(doomed):
            if index in doomed[:place]:
                raise MongoError(codes.IndexNotFound, f"index not found with name [{index.name}]")
        for index in doomed:
            operation.node.catalog.drop_index(collection, index)
    return reply


@command("reIndex", on_collection=True)
async def re_index(operation: Operation) -> Document:
    raise MongoError(
        codes.IllegalOperation,
        "reIndex is only allowed on a standalone mongod instance. "
        f"Cannot reIndex '{operation.namespace}' while replication is active",
    )
