"""The commands that make and drop collections and databases."""

from mongoemu.commands.table import command
from mongoemu.execution.catalog.collection_options import (
    CREATE_FIELDS,
    collection_options,
    id_index,
)
from mongoemu.execution.catalog.creation import create_collection, separate_indexes
from mongoemu.execution.catalog.head_start import let_streams_open
from mongoemu.execution.kinds.choice import kind_for, kind_of
from mongoemu.execution.kinds.time_series.options import series_of
from mongoemu.execution.names import check_uuid
from mongoemu.node.operation import Operation
from mongoemu.query import fields
from mongoemu_storage.collection import Collection
from mongoemu_storage.namespaces import PROFILE, SYSTEM_VIEWS, Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document

_DEPRECATION = {
    "note": "The autoIndexId option is deprecated and will be removed in a future release"
}
_DROPPABLE_SYSTEM = ("system.js", PROFILE, SYSTEM_VIEWS)


@command("create", CREATE_FIELDS, on_collection=True, writes=True, in_transaction=True, stable=True)
async def create(operation: Operation) -> Document:
    namespace = operation.namespace
    options = collection_options(operation)
    id_spec = id_index(operation, options)
    reply = _DEPRECATION if "autoIndexId" in operation.arguments else {}
    if operation.collection(namespace) is None:
        await let_streams_open(operation)
    existing = operation.collection(namespace)
    if operation.transaction is not None:
        _check_in_transaction(namespace, options, existing)
    if kind_for(options).is_view_in_mongod and (existing is None or namespace.name == SYSTEM_VIEWS):
        _check_view_name(namespace.name, "view" if "viewOn" in options else "timeseries collection")
    if existing is not None:
        if compare(options, existing.options):
            if not operation.profile.create_compares_kinds:
                kind_for(options).check_existing(existing)
            difference = _difference(operation, existing, options)
            message = f"namespace {namespace} already exists, but {difference}"
            raise MongoError(codes.NamespaceExists, message)
        return reply
    if "viewOn" in options:
        from mongoemu.execution.reads.views import validate_view

        validate_view(operation, namespace, options)
    create_collection(operation, namespace, options, [id_spec] if id_spec else None)
    return reply


def _check_in_transaction(
    namespace: Namespace, options: Document, existing: Collection | None
) -> None:
    if (kind := kind_for(options)).is_view_in_mongod:
        message = f"Cannot create a {kind.noun} in a multi-document transaction."
        raise MongoError(codes.OperationNotSupportedInTransaction, message)
    if existing is not None:
        raise MongoError(codes.NamespaceExists, f"Collection {namespace} already exists.")


def _check_view_name(name: str, what: str) -> None:
    if name == PROFILE:
        raise MongoError(codes.IllegalOperation, f"Cannot create {name} as a {what}")
    if name == SYSTEM_VIEWS:
        message = f"Cannot create a view called '{name}': this is a reserved system namespace"
        raise MongoError(codes.InvalidNamespace, message)
    if name.startswith("system."):
        message = "View name cannot start with 'system.', which is reserved for system namespaces"
        raise MongoError(codes.InvalidNamespace, message)


def _difference(operation: Operation, existing: Collection, options: Document) -> str:
    if not existing.is_view_in_mongod:
        if operation.profile.create_compares_kinds and kind_for(options).differs_from_plain:
            return kind_for(options).differs_from_plain
        shown = render({"uuid": existing.source.uuid, **existing.options})
        return f"with different options: {shown}"
    db, view = existing.namespace.db, kind_of(existing).view_definition(existing.namespace)
    options = kind_for(options).view_definition(existing.namespace)
    if view["viewOn"] != options.get("viewOn"):
        wanted = Namespace(db, options.get("viewOn", ""))
        return f"is a view on {Namespace(db, view['viewOn'])} rather than {wanted}"
    had, given = (render(dict(enumerate(each["pipeline"]))) for each in (view, options))
    if had != given:
        return f"with pipeline {had} rather than {given}"
    collation = operation.arguments.get("collation", {})
    return f"with collation: {render(view.get('collation', {}))} rather than {render(collation)}"


@command("drop", {"collectionUUID": fields.uuid}, on_collection=True, writes=True, stable=True)
async def drop(operation: Operation) -> Document:
    catalog, namespace = operation.node.catalog, operation.namespace
    if namespace.is_oplog:
        raise MongoError(5255000, "can't drop live oplog while replicating")
    if (series := catalog.get(series_of(namespace))) and kind_of(series).stored_as(
        series.namespace
    ) == namespace:
        namespace = series.namespace
    async with operation.node.locks.exclusive_if_present(operation, namespace):
        check_uuid(operation)
        collection = catalog.get(namespace)
        if collection is None:
            return {}
        if namespace.name.startswith("system.") and namespace.name not in _DROPPABLE_SYSTEM:
            raise MongoError(codes.IllegalOperation, f"cannot drop system collection {namespace}")
        if namespace.name == SYSTEM_VIEWS:
            _drop_views(operation)
        catalog.drop(collection)
    indexes = len(separate_indexes(collection))
    return {**({} if collection.is_view else {"nIndexesWas": indexes}), "ns": str(namespace)}


def _drop_views(operation: Operation) -> None:
    catalog = operation.node.catalog
    views = [entry for entry in catalog.collections_of(operation.db) if entry.is_view_in_mongod]
    if not all(entry.is_view for entry in views):
        raise MongoError(
            codes.CommandFailed,
            f"cannot drop collection {operation.namespace} when time-series collections are "
            "present",
        )
    for view in views:
        catalog.drop(view)


@command("dropDatabase", {"dropDatabase": fields.whole}, writes=True, stable=True)
async def drop_database(operation: Operation) -> Document:
    node, db = operation.node, operation.db
    if db == "admin":
        raise MongoError(codes.IllegalOperation, "Dropping the 'admin' database is prohibited.")
    if db == "local":
        message = "Cannot drop 'local' database while replication is active"
        raise MongoError(codes.IllegalOperation, message)
    if operation.arguments["dropDatabase"] != 1:
        raise MongoError(5255100, "Have to pass 1 as 'drop' parameter")
    async with node.locks.exclusive(operation, Namespace(db, "")):
        node.catalog.drop_database(db)
    return {}
