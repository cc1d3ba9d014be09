"""Brings a collection into being, for `create` or for the first write to it."""

from collections.abc import Iterator
from contextlib import contextmanager

from mongoemu.execution.kinds.choice import kind_for
from mongoemu.node.operation import Operation
from mongoemu.query.indexes import make_index
from mongoemu_storage.catalog import TEMPORARY, new_uuid
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.log.entries import Source
from mongoemu_storage.namespaces import PROFILE, SYSTEM_VIEWS, Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document


def id_index_spec(options: Document) -> Document:
    spec = {"v": 2, "key": {"_id": 1}, "name": "_id_"}
    if "clusteredIndex" in options:
        spec = {**options["clusteredIndex"], "clustered": True}
    return _with_collation(spec, options)


def separate_indexes(collection: Collection) -> list[Index]:
    """The indexes that mongod counts. A clustered index is the collection itself."""
    return [index for index in collection.indexes if "clustered" not in index.spec]


def _with_collation(spec: Document, options: Document) -> Document:
    return {**spec, "collation": options["collation"]} if "collation" in options else spec


def _first_indexes(namespace: Namespace, options: Document) -> list[Document]:
    kind = kind_for(options)
    if kind.has_id_index and namespace.name != PROFILE:
        return [id_index_spec(options)]
    return [_with_collation(spec, options) for spec in kind.default_indexes()]


def create_collection(
    operation: Operation,
    namespace: Namespace,
    options: Document,
    index_specs: list[Document] | None = None,
) -> Collection:
    """Create a collection. The caller has checked its name, options and index specifications."""
    node = operation.node
    collection = new_collection(operation, namespace, options, index_specs)
    definitions = Namespace(namespace.db, SYSTEM_VIEWS)
    if collection.is_view_in_mongod and node.catalog.get(definitions) is None:
        create_collection(operation, definitions, {})
    if operation.transaction is None:
        node.catalog.add(collection)
    else:
        operation.transaction.create(collection)
    return collection


@contextmanager
def temporary_collection(
    operation: Operation, name: Namespace, options: Document, index_specs: list[Document] | None
) -> Iterator[Collection]:
    """A collection that is dropped after the block, or at the next start, unless it is renamed."""
    catalog = operation.node.catalog
    collection = create_collection(operation, name, {TEMPORARY: True, **options}, index_specs)
    try:
        yield collection
    finally:
        if catalog.get(name) is collection:
            catalog.drop(collection)


def new_collection(
    operation: Operation,
    namespace: Namespace,
    options: Document,
    index_specs: list[Document] | None = None,
) -> Collection:
    """Make a collection without adding it to the catalog."""
    check_database_case(operation, namespace.db)
    if index_specs is None:
        index_specs = _first_indexes(namespace, options)
    indexes = tuple(make_index(spec, namespace) for spec in index_specs)
    uuid = None if "viewOn" in options else operation.replayed_uuids.get(namespace) or new_uuid()
    return Collection(Source(namespace, uuid, options), indexes, operation.node.log)


def check_database_case(operation: Operation, db: str) -> None:
    if (other := operation.node.catalog.spelling_of(db)) != db:
        raise MongoError(
            codes.DatabaseDifferCase,
            f"db already exists with different case already have: [{other}] "
            f"trying to create [{db}]",
        )
