"""A transaction: a snapshot with private writes, and claims on what they touch."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from mongoemu_storage.catalog import Catalog, creation_changes
from mongoemu_storage.collection import Collection, change_of, claims_of
from mongoemu_storage.conflicts import DuplicateKey
from mongoemu_storage.indexed import KeyChange
from mongoemu_storage.log.entries import Origin
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import Record
from mongoemu_storage.transactions.snapshots import Snapshot, SnapshotTable, unavailable
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_Write = tuple[Collection, Record | None, Record | None, Document | None]


def _conflict(
    cause: str = "Write conflict during plan execution and yielding is disabled.",
) -> MongoError:
    return MongoError(
        codes.WriteConflict,
        f"Caused by :: {cause} :: Please retry your operation or multi-document transaction.",
    )


class Transaction(Snapshot):
    """The first writer of a record or unique key wins; a second gets `WriteConflict` at once."""

    def __init__(self, catalog: Catalog, origin: Origin, time: int | None = None) -> None:
        super().__init__(catalog, time)
        self.origin = origin
        self.open = True
        self.created: dict[Collection, int] = {}  # each with the number of writes before it
        self.writes: list[_Write] = []
        self.claimed: list[tuple[Collection, Hashable]] = []
        self.on_end: list[Callable[[], object]] = []

    def create(self, collection: Collection) -> None:
        """Add a collection that nobody else sees before the commit, which fails if it exists."""
        self._names[collection.namespace] = collection
        self.created[collection] = len(self.writes)

    def collection(self, namespace: Namespace) -> Collection | None:
        collection = super().collection(namespace)
        if collection is not None and collection.altered_at > self.time and collection.is_view:
            raise unavailable(f"mongoemu keeps no earlier definition of the view {namespace}")
        return collection

    def require_unaltered(self, namespace: Namespace) -> None:
        """Raise `WriteConflict` if the collection's catalog entry changed after the snapshot."""
        collection = self.collection(namespace)
        if collection is not None and (collection.gone or collection.altered_at > self.time):
            raise _conflict(
                f"Unable to write to collection '{namespace}' due to catalog changes; "
                "please retry the operation"
            )

    def commit(self) -> None:
        try:
            for collection in self.created:
                self._require_unused(collection.namespace)
            changes = []
            for collection in self.created:
                self.catalog.bind(collection.namespace, collection)
            for collection, old, new, diff in self.writes:
                change = change_of(collection.source, old, new, diff)
                collection.put(change.record_id, new)
                changes.append(change)
            for collection, place in reversed(self.created.items()):
                changes[place:place] = creation_changes(collection)
            if changes:
                self.log.append(changes, self.origin)
        finally:
            self.close()

    def close(self) -> None:
        """End the transaction; what is not committed is gone."""
        super().close()
        self.open = False
        for collection, claim in self.claimed:
            del collection.claims[claim]
        waiting, self.on_end = self.on_end, []
        self.claimed.clear()
        self.writes.clear()
        for wake in waiting:
            wake()

    def claim(self, collection: Collection, claim: Hashable) -> None:
        holder = collection.claims.get(claim)
        if holder is None:
            collection.claims[claim] = self
            self.claimed.append((collection, claim))
        elif holder is not self:
            raise _conflict() if type(claim) is int else _conflict("")

    def _open(self, namespace: Namespace, collection: Collection) -> SnapshotTable:
        return _TransactionTable(self, namespace, collection)

    def _require_unused(self, namespace: Namespace) -> None:
        if self.catalog.get(namespace) is not None:
            raise _conflict(f"Collection namespace '{namespace}' is already in use.")


class _TransactionTable(SnapshotTable):
    """A table in a transaction. A failed write need not be undone, as it aborts the transaction."""

    snapshot: Transaction

    def __init__(self, transaction: Transaction, name: Namespace, base: Collection) -> None:
        super().__init__(transaction, base)
        self.name = name  # the collection's name at the time of the snapshot

    def _write(self, old: Record | None, new: Record | None, diff: Document | None) -> None:
        transaction = self.snapshot
        if not transaction.open:
            raise MongoError(codes.NoSuchTransaction, "Transaction has been aborted.")
        self.catch_up()
        record = old or new
        assert record is not None
        transaction.require_unaltered(self.name)
        if record.id in self.changed:
            raise _conflict()
        changes = self.base.records.key_changes(old, new)
        if new is not None:
            self._check_unique(new, changes)
        for claim in claims_of(record.id, changes):
            transaction.claim(self.base, claim)
        self.shadow.put(record.id, new)
        self.hidden.add(record.id)
        self._version += 1
        transaction.writes.append((self.base, old, new, diff))

    def _check_unique(self, new: Record, changes: list[KeyChange]) -> None:
        for index, _, added in changes:
            for key in added if index.unique else ():
                if self.lookup(index, key):
                    raise DuplicateKey(index, key, new.document)
                if not self.changed.isdisjoint(index.holders(key)):
                    raise _conflict()
