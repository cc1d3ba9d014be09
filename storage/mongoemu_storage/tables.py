"""A collection's records as one operation sees them: live, or at a snapshot."""

from abc import abstractmethod

from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.scans import RecordSource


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


Table = Collection | DerivedTable
