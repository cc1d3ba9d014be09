"""The commands that make, change, rename and drop collections."""

from mongoemu.commands.collection_options import (
    CREATE_FIELDS,
    IMAGES,
    VALIDATION_FIELDS,
    collection_options,
)
from mongoemu.commands.creation import check_database_case, create_collection
from mongoemu.commands.names import check_writable, collection_namespace
from mongoemu.commands.operation import Operation
from mongoemu.commands.rules import Rules
from mongoemu.commands.table import command
from mongoemu.query.fields import STRING, flag
from mongoemu_storage import codec, codes
from mongoemu_storage.collection import Collection
from mongoemu_storage.errors import MongoError
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.render import render
from mongoemu_storage.values import Document, is_true

_MODIFIABLE = {**VALIDATION_FIELDS, "changeStreamPreAndPostImages": IMAGES}


@command("create", CREATE_FIELDS, on_collection=True, writes=True, in_transaction=True, stable=True)
async def create(operation: Operation) -> Document:
    namespace = operation.namespace
    check_writable(namespace)
    options = collection_options(operation)
    existing = operation.collection(namespace)
    if existing is None:
        if "viewOn" in options:
            from mongoemu.commands.views import validate_view

            validate_view(operation, namespace, options)
        create_collection(operation, namespace, options)
    elif operation.transaction is not None:
        raise MongoError(codes.NamespaceExists, f"Collection {namespace} already exists.")
    elif not codec.identical(options, existing.options):
        message = f"namespace {namespace} already exists, but {_difference(existing, options)}"
        raise MongoError(codes.NamespaceExists, message)
    return {}


def _difference(existing: Collection, options: Document) -> str:
    db, old = existing.namespace.db, existing.options
    if not existing.is_view:
        return f"with different options: {render({'uuid': existing.source.uuid, **old})}"
    if old["viewOn"] != options.get("viewOn"):
        wanted = Namespace(db, options.get("viewOn", ""))
        return f"is a view on {Namespace(db, old['viewOn'])} rather than {wanted}"
    had, given = (dict(enumerate(each["pipeline"])) for each in (old, options))
    return f"with pipeline {render(had)} rather than {render(given)}"


@command("collMod", _MODIFIABLE, on_collection=True, writes=True, stable=True)
async def modify(operation: Operation) -> Document:
    node, namespace = operation.node, operation.namespace
    change = {name: value for name, value in operation.arguments.items() if name in _MODIFIABLE}
    async with node.gates.exclusive(operation, namespace):
        collection = node.catalog.get(namespace)
        if collection is None:
            raise MongoError(codes.NamespaceNotFound, "ns does not exist")
        options = collection.options | change
        Rules(operation, namespace, options)  # the validator's errors
        node.catalog.modify(collection, change, options, collection.indexes)
    return {}


@command(
    "renameCollection",
    {"renameCollection": STRING, "to": STRING, "dropTarget": flag, "stayTemp": flag},
    required=["to"],
    admin_only=True,
    writes=True,
)
async def rename(operation: Operation) -> Document:
    node, options = operation.node, operation.arguments
    source = collection_namespace(*Namespace.parse(options["renameCollection"]))
    target = collection_namespace(*Namespace.parse(options["to"]))
    check_writable(target)
    if source == target:
        raise MongoError(codes.IllegalOperation, "Can't rename a collection to itself")
    async with node.gates.exclusive(operation, source, target):
        collection = node.catalog.get(source)
        if collection is None:
            raise MongoError(codes.NamespaceNotFound, f"Source collection {source} does not exist")
        if collection.is_view:
            raise MongoError(codes.CommandNotSupportedOnView, f"cannot rename view: {source}")
        if operation.view(target) is not None:
            raise MongoError(
                codes.NamespaceExists, f"a view already exists with that name: {target}"
            )
        if node.catalog.get(target) is not None and not options.get("dropTarget"):
            raise MongoError(codes.NamespaceExists, "target namespace exists")
        check_database_case(operation, target.db)
        node.catalog.rename(collection, target)
    return {}


@command("drop", {}, on_collection=True, writes=True, stable=True)
async def drop(operation: Operation) -> Document:
    node, namespace = operation.node, operation.namespace
    async with node.gates.exclusive(operation, namespace):
        collection = node.catalog.get(namespace)
        if collection is None:
            return {}
        node.catalog.drop(collection)
    indexes = {} if collection.is_view else {"nIndexesWas": len(collection.indexes)}
    return {**indexes, "ns": str(namespace)}


@command("dropDatabase", {}, writes=True, stable=True)
async def drop_database(operation: Operation) -> Document:
    node, value = operation.node, operation.arguments["dropDatabase"]
    if value != 1 or not is_true(value):
        raise MongoError(5255100, "Have to pass 1 as 'drop' parameter")
    names = [collection.namespace for collection in node.catalog.collections_of(operation.db)]
    async with node.gates.exclusive(operation, *names):
        node.catalog.drop_database(operation.db)
    return {}
