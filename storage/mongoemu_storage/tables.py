"""A collection's records as one operation sees them: live, or at a snapshot."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from mongoemu_storage.indexes import Entry, Index, IndexKey
from mongoemu_storage.records import Record
from mongoemu_storage.values import Document

if TYPE_CHECKING:
    from mongoemu_storage.collection import Collection
    from mongoemu_storage.transactions import Transaction

# Batches grow, so that a query that stops early reads little and a long one has little overhead.
_FIRST_BATCH = 32
_LARGEST_BATCH = 1024


class DuplicateKey(Exception):
    """A write would repeat a key of a unique index. The query layer words the client's error."""

    def __init__(self, index: Index, key: IndexKey, document: Document) -> None:
        self.index = index
        self.key = key
        self.document = document


class Blocked(Exception):
    """A transaction holds what a plain write needs. Wait for its end, then match again."""

    def __init__(self, holder: Transaction) -> None:
        self.holder = holder


class Table(ABC):
    """Scans resume by key, so writes may come between their batches. Batches may be empty.

    A write takes effect whole, or raises and changes nothing.
    """

    __slots__ = ()

    @property
    @abstractmethod
    def collection(self) -> Collection:
        """The catalog's entry: name, options and indexes."""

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

    @abstractmethod
    def _read_index(
        self,
        index: Index,
        low: IndexKey,
        high: IndexKey | None,
        reverse: bool,
        after: Entry | None,
        count: int,
    ) -> tuple[list[IndexKey], list[Record], Entry | None]: ...

    def scan(self, reverse: bool = False, after: int | None = None) -> Iterator[list[Record]]:
        """Records in natural order, past the record id `after`."""
        count = _FIRST_BATCH
        while True:
            records, after = self._read(after, reverse, count)
            yield records
            if after is None:
                return
            count = min(count * 4, _LARGEST_BATCH)

    def scan_index(
        self, index: Index, low: IndexKey, high: IndexKey | None, reverse: bool = False
    ) -> Iterator[tuple[list[IndexKey], list[Record]]]:
        """Keys and their records for `low <= key < high`; for the key `low` if `high` is None."""
        count = _FIRST_BATCH
        after = None
        while True:
            keys, records, after = self._read_index(index, low, high, reverse, after, count)
            yield keys, records
            if after is None:
                return
            count = min(count * 4, _LARGEST_BATCH)
