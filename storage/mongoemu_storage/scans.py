"""The interface for scanning, looking up and writing records."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import chain, repeat

from mongoemu_storage.indexes import Entry, Index, IndexKey
from mongoemu_storage.records import Record
from mongoemu_storage.values.types import Document

Sizes = Iterator[int]
"""An endless series of batch sizes, one for each read."""

_LARGEST_READ = 1024
_LARGEST_READS = repeat(_LARGEST_READ)


def growing_sizes(first: int = 32) -> Sizes:
    """Batch sizes that start small for queries that stop early, and grow for long ones."""
    return chain((first, 128, 512), _LARGEST_READS) if first < _LARGEST_READ else _LARGEST_READS


class RecordSource(ABC):
    """Records to read and write.

    Scans resume by key, so writes may come between their batches. Batches may be empty.

    A write takes effect whole, or raises and changes nothing.
    """

    __slots__ = ()

    @property
    @abstractmethod
    def count(self) -> int: ...

    @property
    @abstractmethod
    def version(self) -> int:
        """Changes whenever a record that was read from this table may have become stale."""

    @abstractmethod
    def get(self, record_id: int) -> Record | None: ...

    @abstractmethod
    def lookup(self, index: Index, key: IndexKey) -> list[Record]:
        """All records with this key, in natural order."""

    @abstractmethod
    def insert(self, raws: Sequence[bytes], documents: Sequence[Document]) -> list[Record]:
        """Add documents, each with its `_id` first, under one cluster time."""

    @abstractmethod
    def replace(self, old: Record, raw: bytes, document: Document, diff: Document | None) -> Record:
        """Write a new version of a current record. `diff` is None for a replacement."""

    @abstractmethod
    def delete(self, old: Record) -> None: ...

    @abstractmethod
    def _read(
        self, after: int | None, reverse: bool, count: int
    ) -> tuple[list[Record], int | None]:
        """A batch, and where to go on; None at the end."""

    def read_index(
        self,
        index: Index,
        low: IndexKey,
        high: IndexKey | None,
        reverse: bool,
        after: Entry | None,
        count: int,
    ) -> tuple[list[IndexKey], list[Record], Entry | None]:
        """Keys and their records as `Index.read` finds them, and where to go on, if anywhere."""
        raise NotImplementedError  # a table without indexes is never asked

    def read_firsts(
        self, index: Index, low: IndexKey, high: IndexKey, count: int
    ) -> tuple[list[IndexKey], list[Record], Entry | None]:
        """`read_index`, which may leave out all but the first entry of each key."""
        return self.read_index(index, low, high, False, None, count)

    def scan(
        self, reverse: bool = False, after: int | None = None, sizes: Sizes | None = None
    ) -> Iterator[list[Record]]:
        """Records in natural order, past the record id `after`."""
        for count in sizes or growing_sizes():
            records, after = self._read(after, reverse, count)
            yield records
            if after is None:
                return
