"""A collection's records as one operation sees them: live, or at a snapshot."""

from abc import abstractmethod
from collections.abc import Sequence

from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.records import Record
from mongoemu_storage.scans import RecordSource
from mongoemu_storage.values.errors import invalid_options
from mongoemu_storage.values.types import Document


class DerivedTable(RecordSource):
    """Records that are worked out from others, such as a snapshot's or the oplog's."""

    __slots__ = ()

    @property
    @abstractmethod
    def collection(self) -> Collection:
        """The catalog's entry: name, options and indexes."""

    @property
    def indexes(self) -> tuple[Index, ...]:
        """Those that a query may use."""
        return self.collection.indexes

    def insert(self, raws: Sequence[bytes], documents: Sequence[Document]) -> list[Record]:
        records = self.collection.new_records(raws, documents)
        for record in records:
            self._write(None, record, None)
        return records

    def replace(self, old: Record, raw: bytes, document: Document, diff: Document | None) -> Record:
        new = Record(old.id, raw, document)
        self._write(old, new, diff)
        return new

    def delete(self, old: Record) -> None:
        self._write(old, None, None)

    def _write(self, old: Record | None, new: Record | None, diff: Document | None) -> None:
        """Only a transaction's table overrides this."""
        raise invalid_options("A snapshot read outside a transaction cannot write")


Table = Collection | DerivedTable
