"""The collections of a database: the rows of `listCollections`, and the `$listCatalog` stage."""

from operator import attrgetter
from typing import Any

from bson import Int64

from mongoemu.execution.catalog.creation import separate_indexes
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.execution.kinds.oplog import oplog_of
from mongoemu.execution.reports.source import operation_of
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.indexes import definition_of
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Batches, Stage
from mongoemu.versions import Profile
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.namespaces import (
    BUCKETS_PREFIX,
    OPLOG,
    Namespace,
    check_collection_name,
)
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document


def collection_rows(operation: Operation, db: str, name: Any = None) -> list[Document]:
    """The rows of `listCollections`. If `name` is given, other collections may be left out."""
    catalog = operation.past_catalog or operation.node.catalog
    if type(name) is str and not name.startswith(BUCKETS_PREFIX):
        check_collection_name(name)
        collections = [entry] if (entry := catalog.get(Namespace(db, name))) else []
    else:
        collections = operation.chance.scrambled(catalog.collections_of(db))
    if db == OPLOG.db:
        collections.append(oplog_of(operation).collection)
    if guard := operation.node.guard:
        collections = [each for each in collections if guard.lists(operation, each.namespace)]
    collections.sort(key=attrgetter("is_view"))
    return [row for collection in collections for row in kind_of(collection).listing(collection)]


@stage("$listCatalog", source=True, stable=False, in_transaction=False)
def _list_catalog(spec: Any, context: Context) -> Stage:
    if spec != {}:
        raise MongoError(6200600, "The $listCatalog stage specification must be an empty object")
    operation = operation_of(context)

    def run(_: Batches) -> Batches:
        if (collection := operation.collection(context.namespace)) is not None:
            yield [_entry(collection, operation.profile)]

    return Stage(run)


def _entry(collection: Collection, profile: Profile) -> Document:
    kind_of(collection).check_use("$listCatalog", collection.namespace)
    namespace = collection.namespace
    indexes = [
        profile.laid_out("$listCatalog.indexes", _index(index))
        for index in separate_indexes(collection)
    ]
    options = {"uuid": collection.source.uuid, **collection.options}
    return {
        "db": namespace.db,
        "name": namespace.name,
        "type": "collection",
        "md": {"ns": str(namespace), "options": options, "indexes": indexes},
        "ns": str(namespace),
    }


def _index(index: Index) -> Document:
    definition = definition_of(index)
    arrays = {
        name: bytes(path[:end] in definition.arrays_on(path) for end in range(1, len(path) + 1))
        for name, path in zip(definition.fields, definition.paths)
    }
    return {
        "spec": index.spec,
        "ready": True,
        "multikey": bool(definition.arrays),
        **({"multikeyPaths": arrays} if definition.kind in ("", None, "2dsphere") else {}),
        "head": Int64(0),
        "backgroundSecondary": False,
    }
