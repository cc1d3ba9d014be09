"""The commands that make, change, drop and list search indexes."""

from bson import ObjectId

from mongoemu.commands.table import command
from mongoemu.execution.search.stages import NO_SEARCH_INDEXES
from mongoemu.node.command import Reply
from mongoemu.node.cursors import only_reply
from mongoemu.node.operation import Operation
from mongoemu.node.search.holds import listing
from mongoemu.query.fields import OBJECT, STRING, Fields, array_of
from mongoemu_storage.collection import Collection
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError, invalid_options, unsupported
from mongoemu_storage.values.types import Document

_NEW_INDEX = Fields({"name": STRING, "type": STRING, "definition": OBJECT}, ["definition"])
_WHICH = {"id": STRING, "name": STRING}


def _collection(operation: Operation, changes: bool = True) -> Collection:
    if operation.strict:
        raise MongoError(codes.SearchNotEnabled, NO_SEARCH_INDEXES)
    if changes and not operation.node.topology.writable:
        raise MongoError(codes.NotWritablePrimary, "not primary")
    collection = operation.collection(operation.namespace)
    if collection is not None and collection.is_view and operation.profile.searches_views:
        raise unsupported("search indexes on views")
    if collection is None or collection.is_view_in_mongod:
        message = f"Collection '{operation.namespace}' does not exist."
        raise MongoError(codes.NamespaceNotFound, message)
    return collection


def _which(operation: Operation) -> Document:
    which = {name: operation.arguments[name] for name in _WHICH if name in operation.arguments}
    if len(which) > 1:
        raise invalid_options("Cannot set both 'name' and 'id'.")
    return which


def _named(operation: Operation) -> tuple[Collection, Document]:
    if not (which := _which(operation)):
        raise invalid_options("Must set either 'name' or 'id'.")
    collection = _collection(operation)
    for index in collection.source.search_indexes:
        if which.items() <= index.items():
            return collection, index
    ((field, value),) = which.items()
    message = f"No index with {field} {value} exists in namespace {operation.namespace}"
    raise MongoError(codes.IndexNotFound, message)


def _checked(kind: str, definition: Document) -> Document:
    from mongoemu.search.definitions.defaults import as_listed
    from mongoemu.search.definitions.definition import SEARCH, VECTOR_SEARCH, read_definition
    from mongoemu.search.syntax import Spec

    read_definition(Spec(kind, "type").choice(SEARCH, VECTOR_SEARCH), Spec(definition))
    return as_listed(kind, definition)


@command(
    "createSearchIndexes",
    {"indexes": array_of(_NEW_INDEX, numbered=False)},
    required=["indexes"],
    on_collection=True,
)
async def create(operation: Operation) -> Document:
    """`createSearchIndexes`. Repeating an index with the same definition changes nothing."""
    collection = _collection(operation)
    indexes = {index["name"]: index for index in collection.source.search_indexes}
    created = []
    for given in operation.arguments["indexes"]:
        name, kind = given.get("name", "default"), given.get("type", "search")
        new = {"name": name, "type": kind, "definition": _checked(kind, given["definition"])}
        index = indexes.setdefault(name, {"id": str(ObjectId()), **new, "version": 0})
        if index | new != index:
            raise MongoError(
                codes.IndexAlreadyExists,
                f"Index {name} already exists with a different definition. "
                "Drop it first if needed.",
            )
        created.append({"id": index["id"], "name": name})
    operation.node.catalog.set_search_indexes(collection, indexes.values())
    return {"indexesCreated": created}


@command(
    "updateSearchIndex",
    {**_WHICH, "definition": OBJECT},
    required=["definition"],
    on_collection=True,
)
async def update(operation: Operation) -> Document:
    collection, old = _named(operation)
    definition = _checked(old["type"], operation.arguments["definition"])
    new = old | {"definition": definition, "version": old["version"] + 1}
    indexes = [new if each is old else each for each in collection.source.search_indexes]
    operation.node.catalog.set_search_indexes(collection, indexes)
    return {}


@command("dropSearchIndex", _WHICH, on_collection=True)
async def drop(operation: Operation) -> Document:
    collection, old = _named(operation)
    indexes = [each for each in collection.source.search_indexes if each is not old]
    operation.node.catalog.set_search_indexes(collection, indexes)
    return {}


@command("listSearchIndexes", _WHICH, on_collection=True)
async def list_indexes(operation: Operation) -> Reply:
    which = _which(operation)
    rows = listing(operation.node, _collection(operation, changes=False), which)
    return only_reply(operation, codec.encode_many(rows))
