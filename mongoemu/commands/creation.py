"""Brings a collection into being, for `create` or for the first write to it."""

from mongoemu.commands.operation import Operation
from mongoemu.query.indexes import make_index
from mongoemu_storage import codes
from mongoemu_storage.catalog import new_uuid
from mongoemu_storage.changelog import Source
from mongoemu_storage.collection import Collection
from mongoemu_storage.errors import MongoError
from mongoemu_storage.namespaces import PROFILE, Namespace
from mongoemu_storage.values import Document


def id_index_spec(options: Document) -> Document:
    spec = {"v": 2, "key": {"_id": 1}, "name": "_id_"}
    if "clusteredIndex" in options:
        spec = {**options["clusteredIndex"], "clustered": True}
    if "collation" in options:
        spec["collation"] = options["collation"]
    return spec


def create_collection(operation: Operation, namespace: Namespace, options: Document) -> Collection:
    """The name is free, and the options are checked and normalised."""
    collection = new_collection(operation, namespace, options)
    if operation.transaction is None:
        operation.node.catalog.add(collection)
    else:
        operation.transaction.create(collection)
    return collection


def new_collection(operation: Operation, namespace: Namespace, options: Document) -> Collection:
    """One that is not in the catalog yet."""
    check_database_case(operation, namespace.db)
    log = operation.node.log
    if "viewOn" in options:
        return Collection(Source(namespace, None, options), (), log)
    indexes = () if namespace.name == PROFILE else (make_index(id_index_spec(options), namespace),)
    return Collection(Source(namespace, new_uuid(), options), indexes, log)


def check_database_case(operation: Operation, db: str) -> None:
    databases = operation.node.catalog.databases
    if db not in databases:
        folded = db.lower()
        for other in databases:
            if other.lower() == folded:
                raise MongoError(
                    codes.DatabaseDifferCase,
                    f"db already exists with different case already have: [{other}] "
                    f"trying to create [{db}]",
                )
