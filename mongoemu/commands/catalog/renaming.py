"""The commands that rename a collection or copy it into a capped one."""

from secrets import token_hex
from typing import Any

from bson import Binary

from mongoemu.commands.table import command
from mongoemu.execution.catalog.collection_options import PETABYTE, stored_options
from mongoemu.execution.catalog.creation import check_database_case, temporary_collection
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.execution.names import (
    bare_buckets,
    check_uuid,
    check_writable,
    collection_namespace,
    parse_namespace,
    view_exists,
)
from mongoemu.execution.writes.capped import evict
from mongoemu.node.operation import Operation
from mongoemu.query import fields
from mongoemu.query.fields import STRING
from mongoemu_storage.collection import Collection
from mongoemu_storage.namespaces import BUCKETS_PREFIX, Namespace, check_collection_name
from mongoemu_storage.records import documents_of
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, invalid_options, type_mismatch
from mongoemu_storage.values.types import (
    NUMBER_TYPES,
    Document,
    binary_subtype,
    clamped_long,
    integer,
    type_name,
)


@fields.sees_null
def _flag_or_uuid(value: Any, path: str) -> Any:
    if type(value) is bool:
        return value
    if type_name(value) != "binData":
        raise fields.wrong_type(value, path, "")
    return fields.uuid(Binary(bytes(value) if binary_subtype(value) == 4 else b"", 4), path)


def _check_renamable(namespace: Namespace, role: str) -> None:
    try:
        collection_namespace(*namespace)
    except MongoError:
        raise MongoError(codes.InvalidNamespace, f"Invalid {role} namespace: {namespace}") from None
    if namespace.is_oplog:
        direction = "to " if role == "target" else ""
        raise _illegal(f"can't rename {direction}live oplog while replicating")
    try:
        check_writable(namespace)
    except MongoError as error:
        problem = f"Invalid namespace: {namespace}" if "$" in namespace.db else error.message
        raise _illegal(f"error with {role} namespace: {problem}") from None
    if (name := namespace.name) in ("system.js", "system.users"):
        raise _illegal(f"renaming {name} collection or renaming to {name} is not allowed")
    if namespace == ("admin", "system.version") and role == "source":
        raise _illegal(f"renaming the server configuration collection ({namespace}) is not allowed")


def _illegal(message: str) -> MongoError:
    return MongoError(codes.IllegalOperation, message)


@command(
    "renameCollection",
    {
        "renameCollection": STRING,
        "to": STRING,
        "dropTarget": _flag_or_uuid,
        "stayTemp": fields.BOOL,
        "collectionUUID": fields.uuid,
    },
    required=["to"],
    admin_only=True,
    writes=True,
)
async def rename(operation: Operation) -> Document:
    node, options = operation.node, operation.arguments
    source, target = parse_namespace(options["renameCollection"]), parse_namespace(options["to"])
    if source == target:
        raise _illegal("Can't rename a collection to itself")
    _check_renamable(source, "source")
    _check_renamable(target, "target")
    expects_uuid = "collectionUUID" in options or type(options.get("dropTarget", False)) is not bool
    if expects_uuid and source.db != target.db:
        message = "Cannot provide an expected collection UUID when renaming across databases"
        raise invalid_options(message)
    async with node.locks.exclusive(operation, source, target):
        collection = _renamed_collection(operation, source, target)
        check_database_case(operation, target.db)
        if source.db == target.db:
            node.catalog.rename(collection, target)
        else:
            specs = [index.spec for index in collection.indexes]
            await _copy_to(operation, collection, target, collection.options, specs)
            node.catalog.drop(collection)
    return {}


def _renamed_collection(operation: Operation, source: Namespace, target: Namespace) -> Collection:
    catalog, replace = operation.node.catalog, operation.arguments.get("dropTarget", False)
    check_uuid(operation, source)
    if type(replace) is not bool:
        check_uuid(operation, target, {"collectionUUID": replace})
    collection, replaced = catalog.get(source), catalog.get(target)
    if source.db == target.db and not catalog.is_open(source.db):
        message = f"Database {source.db} does not exist or is drop pending"
        raise MongoError(codes.NamespaceNotFound, message)
    if collection is None:
        what = f"Source collection {source}" if source.db == target.db else "source namespace"
        raise MongoError(codes.NamespaceNotFound, f"{what} does not exist")
    if collection.is_view_in_mongod:
        raise MongoError(codes.CommandNotSupportedOnView, f"cannot rename view: {source}")
    if replaced is not None and replaced.is_view_in_mongod:
        raise MongoError(codes.NamespaceExists, f"a view already exists with that name: {target}")
    if replaced is not None and not replace:
        raise MongoError(codes.NamespaceExists, "target namespace exists")
    return collection


async def _copy_to(
    operation: Operation,
    source: Collection,
    target: Namespace,
    options: Document,
    index_specs: list[Document],
) -> None:
    """Fill a temporary collection and rename it, so that the target appears whole."""
    catalog = operation.node.catalog
    name = Namespace(target.db, f"tmp{token_hex(3)[:5]}.{operation.command.name}")
    with temporary_collection(operation, name, options, index_specs) as copy:
        for records in source.scan():
            if records:
                copy.insert([record.raw for record in records], documents_of(records))
            if "capped" in options:
                evict(copy)
            await operation.checkpoint()
        copy.require_present()
        catalog.rename(copy, target)


async def _copy_as_capped(operation: Operation, source: Namespace, target: Namespace) -> Document:
    catalog, size = operation.node.catalog, operation.arguments.get("size")
    size = clamped_long(size) if type(size) in NUMBER_TYPES else 0
    if size == 0 or (size < 0 and operation.profile.checks_capped_size_first):
        raise invalid_options("Capped collection size must be greater than zero")
    async with operation.node.locks.exclusive(operation, source, target):
        collection = catalog.get(source)
        if not catalog.is_open(source.db):
            raise MongoError(codes.NamespaceNotFound, f"database {source.db} not found")
        if collection is None:
            raise MongoError(codes.NamespaceNotFound, f"source collection {source} does not exist")
        kind_of(collection).check_use("lock", collection.namespace)
        if target.name.startswith(BUCKETS_PREFIX):
            raise bare_buckets()
        check_writable(target)
        if size < 0:
            raise bad_value("size has to be >= 0")
        if size > PETABYTE:
            raise bad_value("size cannot exceed 1 PB")
        if operation.command.name == "cloneCollectionAsCapped":
            _require_unused(catalog.get(target), source)
        bounds = {"capped": True, "size": integer(size)}
        specs = [index.spec for index in collection.indexes if index.on_id]
        options = stored_options(collection.options | bounds)
        await _copy_to(operation, collection, target, options, specs)
    return {}


def _require_unused(target: Collection | None, source: Namespace) -> None:
    if target is None:
        return
    if target.is_view_in_mongod:
        raise view_exists(target)
    message = (
        f"cloneCollectionAsCapped failed - destination collection {target.namespace} already "
        f"exists. source collection: {source}"
    )
    raise MongoError(codes.NamespaceExists, message)


@command("convertToCapped", on_collection=True, writes=True)
async def convert_to_capped(operation: Operation) -> Document:
    return await _copy_as_capped(operation, operation.namespace, operation.namespace)


@command("cloneCollectionAsCapped", writes=True)
async def clone_as_capped(operation: Operation) -> Document:
    namespaces = []
    for field, role in (("cloneCollectionAsCapped", "source"), ("toCollection", "target")):
        name = operation.arguments.get(field)
        if type(name) is not str:
            raise type_mismatch(f"'{field}' must be of type String")
        if role == "source":
            check_collection_name(name)
        if name[:1] in ("", ".") or "$" in name or "\0" in name:
            raise MongoError(codes.InvalidNamespace, f"Invalid {role} collection name: {name}")
        namespaces.append(collection_namespace(operation.db, name))
    return await _copy_as_capped(operation, *namespaces)
