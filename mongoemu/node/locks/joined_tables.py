"""Keeps an `$isolated` write out of the joins of a cursor that is already open.

A join reads ahead and remembers what it has found, so it would mix documents from before and after
the write. Instead, such a cursor goes on with the collection as it was just before.
"""

from collections.abc import Iterable

from mongoemu_storage.catalog import Catalog
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Entry, Index, IndexKey
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import Record
from mongoemu_storage.tables import DerivedTable, Table
from mongoemu_storage.transactions.snapshots import Snapshot


class JoinedTables:
    """The collections that one pipeline's stages read. Close it with the cursor."""

    def __init__(self, catalog: Catalog, tables: Iterable[Table | None]) -> None:
        self._catalog = catalog
        self._snapshots: list[Snapshot] = []
        self.by_namespace = {
            table.namespace: _Switchable(table) for table in tables if type(table) is Collection
        }

    def freeze(self, namespace: Namespace) -> None:
        """Show no further writes to this collection."""
        table = self.by_namespace.get(namespace)
        if table is not None and table.source is self._catalog.get(namespace):
            self._snapshots.append(snapshot := Snapshot(self._catalog))
            table.source = snapshot.table(namespace) or table.source

    def close(self) -> None:
        for snapshot in self._snapshots:
            snapshot.close()


class _Switchable(DerivedTable):
    """A table whose source can be swapped between batches, which is safe as scans resume by key."""

    def __init__(self, source: Table) -> None:
        self.source = source

    @property
    def collection(self) -> Collection:
        return self.source.collection

    @property
    def count(self) -> int:
        return self.source.count

    @property
    def version(self) -> int:
        return self.source.version

    def get(self, record_id: int) -> Record | None:
        return self.source.get(record_id)

    def lookup(self, index: Index, key: IndexKey) -> list[Record]:
        return self.source.lookup(index, key)

    def _read(
        self, after: int | None, reverse: bool, count: int
    ) -> tuple[list[Record], int | None]:
        return self.source._read(after, reverse, count)

    def read_index(
        self,
        index: Index,
        low: IndexKey,
        high: IndexKey | None,
        reverse: bool,
        after: Entry | None,
        count: int,
    ) -> tuple[list[IndexKey], list[Record], Entry | None]:
        return self.source.read_index(index, low, high, reverse, after, count)
