"""Makes new indexes. A build reads a snapshot while others write, then catches up."""

from contextlib import suppress

from mongoemu.execution.catalog.creation import id_index_spec
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.indexes import definition_of, duplicate_key_error, make_index
from mongoemu.query.indexes.specifications import (
    is_id_pattern,
    not_clustered,
)
from mongoemu.query.indexes.specifications.conflicts import exists_among
from mongoemu_storage.catalog import new_uuid
from mongoemu_storage.collection import Collection
from mongoemu_storage.conflicts import DuplicateKey
from mongoemu_storage.indexes import Index
from mongoemu_storage.records import Record, documents_of
from mongoemu_storage.tables import Table
from mongoemu_storage.transactions.snapshots import Snapshot, SnapshotTable
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document

_MOST_INDEXES = 64


def new_indexes(specs: list[Document], table: Table | None, context: Context) -> list[Index]:
    existing = [index.spec for index in table.collection.indexes] if table else [id_index_spec({})]
    if any("clustered" in spec for spec in specs) and all("clustered" not in s for s in existing):
        raise not_clustered()
    clustered = table and table.collection.options.get("clusteredIndex")
    for spec in specs:
        if clustered and spec["name"] == clustered["name"]:
            _require_clustered_key(spec, clustered)
    wanted = [spec for spec in specs if not exists_among(spec, existing, context)]
    was_full = len(existing) >= _MOST_INDEXES
    indexes = []
    for spec in wanted:
        try:
            if exists_among(spec, existing, context):
                raise _repeated(spec, table)
            if len(existing) >= _MOST_INDEXES:
                raise MongoError(
                    codes.CannotCreateIndex,
                    f"add index fails, too many indexes for {context.namespace} "
                    f"key:{render(spec['key'])}",
                )
            indexes.append(_started(spec, wanted, table, context))
        except MongoError as error:
            if table is None or (error.code == codes.CannotCreateIndex and was_full):
                raise
            if not table.count:
                error.within(f"index build on empty collection failed: {new_uuid().as_uuid()}")
            raise _failed(table.collection, error) from None
        existing.append(spec)
    return indexes


def _started(
    spec: Document, wanted: list[Document], table: Table | None, context: Context
) -> Index:
    try:
        return make_index(spec, context.namespace)
    except MongoError as error:
        if table is not None and table.count and (own := table.collection.source.uuid):
            error.within(
                f"Caught exception during index builder ({new_uuid().as_uuid()}) initialization "
                f"on namespace{context.namespace} ({own.as_uuid()}). {len(wanted)} index specs "
                f"provided. First index spec: {render(wanted[0])}"
            )
        raise


def _require_clustered_key(spec: Document, clustered: Document) -> None:
    if not is_id_pattern(spec["key"]):
        raise MongoError(
            6100906,
            "Cannot create an index where the name matches the clusteredIndex but the key does "
            f"not - indexSpec: {render(spec)}, clusteredIndex: {render(clustered)}",
        )


def _repeated(spec: Document, table: Table | None) -> MongoError:
    if table is not None and table.count:
        message = "Cannot build two identical indexes. Try again without duplicate indexes."
        return MongoError(codes.OperationFailed, message)
    return MongoError(codes.IndexAlreadyExists, f"Identical index already exists: {spec['name']}")


def _failed(collection: Collection, error: MongoError) -> MongoError:
    own = collection.source.uuid
    assert own is not None
    return error.within(
        f"Index build failed: {new_uuid().as_uuid()}: "
        f"Collection {collection.namespace} ( {own.as_uuid()} )"
    )


async def add_indexes(
    operation: Operation,
    collection: Collection,
    indexes: list[Index],
    context: Context,
    is_new: bool,
) -> None:
    """Build and add indexes. `is_new` says that this operation has just created the collection."""
    if operation.transaction is not None:
        _add_in_transaction(operation, collection, indexes)
    elif is_new:
        _add(operation, collection, indexes)
    elif not await _add_if_empty(operation, collection, indexes):
        operation.node.memory.claim_entries(collection.count * len(indexes))
        await _build(operation, collection, indexes, context)


def _add_in_transaction(operation: Operation, collection: Collection, indexes: list[Index]) -> None:
    transaction, table = operation.transaction, operation.table(collection.namespace)
    assert transaction is not None and table is not None
    if collection not in transaction.created or table.version:
        state = "non-empty" if collection in transaction.created else "existing"
        raise MongoError(
            codes.OperationNotSupportedInTransaction,
            f"Cannot create new indexes on {state} collection {collection.namespace} in a "
            "multi-document transaction.",
        )
    collection.records.indexes += tuple(indexes)  # the commit logs them with the collection


def _add(operation: Operation, collection: Collection, indexes: list[Index]) -> None:
    operation.node.catalog.add_indexes(collection, indexes)
    for index in indexes:
        definition_of(index).count_from(operation.node.clock.millis())


async def _add_if_empty(operation: Operation, collection: Collection, indexes: list[Index]) -> bool:
    """Add the indexes without a build if the collection is empty once it is locked."""
    if collection.count:
        return False
    node, before = operation.node, collection.indexes
    async with node.locks.exclusive(operation, operation.namespace):
        same = node.catalog.get(operation.namespace) is collection and collection.indexes == before
        if same and not collection.count:
            _add(operation, collection, indexes)
            return True
    return False


async def _build(
    operation: Operation, collection: Collection, indexes: list[Index], context: Context
) -> None:
    node = operation.node
    snapshot = Snapshot(node.catalog)
    try:
        table = SnapshotTable(snapshot, collection)
        count, last = 0, None
        for records in table.scan():
            for index in indexes:
                try:
                    kind_of(collection).check_indexable([index], documents_of(records))
                    index.add_records(records)
                except MongoError as error:
                    error.within(_stopped(index, records, count, last))
                    raise _failed(collection, error) from None
                await operation.checkpoint()
            count, last = count + len(records), records[-1] if records else last
        async with node.locks.exclusive(operation, operation.namespace):
            if node.catalog.get(operation.namespace) is not collection:
                message = collection.gone or "collection renamed"
                raise _failed(collection, MongoError(codes.IndexBuildAborted, message))
            # Another build may have ended meanwhile.
            existing = [index.spec for index in collection.indexes]
            indexes = [i for i in indexes if not exists_among(i.spec, existing, context)]
            await _catch_up(operation, table, indexes)
            for index in indexes:
                if index.spec.get("unique"):
                    _require_unique(collection, index)
            _add(operation, collection, indexes)
    finally:
        snapshot.close()


def _stopped(index: Index, records: list[Record], count: int, last: Record | None) -> str:
    """The part of mongod's message that says where a failed index build stopped."""
    with suppress(MongoError):
        for record in records:
            index.keys_of(record.document)
            count, last = count + 1, record
    position = "(None)" if last is None else f"RecordId({last.id})"
    return (
        f"collection scan stopped. totalRecords: {count}; durationMillis: 0ms; phase: collection "
        f"scan; collectionScanPosition: {position}; readSource: kMajorityCommitted"
    )


async def _catch_up(operation: Operation, table: SnapshotTable, indexes: list[Index]) -> None:
    """Bring the indexes from the snapshot to the present. Nobody else is writing."""
    table.catch_up()
    for record_id in table.changed:
        old, new = table.get(record_id), table.collection.get(record_id)
        for index in indexes:
            if old is not None:
                index.remove(index.keys_of(old.document), record_id)
            if new is not None:
                try:
                    index.add(index.keys_of(new.document), record_id)
                except MongoError as error:
                    raise _failed(table.collection, error) from None
        await operation.checkpoint()


def _require_unique(collection: Collection, index: Index) -> None:
    if (key := index.smallest_shared_key()) is not None:
        duplicate = DuplicateKey(index, key, collection.lookup(index, key)[1].document)
        raise _failed(collection, duplicate_key_error(collection, duplicate))
