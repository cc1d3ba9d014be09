"""A collection: its catalog entry, and the table of its current records."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

from mongoemu_storage.conflicts import Blocked, ClaimHolder, DuplicateKey
from mongoemu_storage.indexed import IndexedRecords, KeyChange
from mongoemu_storage.indexes import Entry, Index, IndexKey
from mongoemu_storage.log.changelog import ChangeLog
from mongoemu_storage.log.entries import Change, Run, Source, rewrite_change
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import PAGE_SIZE, Record
from mongoemu_storage.scans import RecordSource
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_FEWEST_IN_BULK = 4


def claims_of(record_id: int, changes: list[KeyChange]) -> Iterator[Hashable]:
    """What a write needs exclusively: its record, and the unique keys that it frees or takes."""
    yield record_id
    for index, removed, added in changes:
        if index.unique:
            yield from ((index.name, key) for key in (*removed, *added))


def change_of(
    source: Source, old: Record | None, new: Record | None, diff: Document | None
) -> Change:
    if new is None:
        assert old is not None
        return Change("delete", source, old.id, old.raw)
    if old is None:
        return Change("insert", source, new.id, None, new.raw)
    return rewrite_change(source, new.id, old.raw, new.raw, diff)


class Collection(RecordSource):
    """A catalog entry with its records. A view has `viewOn` in its options, and no records."""

    __slots__ = (
        "_version",
        "altered_at",
        "claims",
        "gone",
        "indexed_since",
        "log",
        "next_id",
        "records",
        "rules",
        "scans",
        "source",
        "tailable_scans",
    )

    def __init__(self, source: Source, indexes: tuple[Index, ...], log: ChangeLog) -> None:
        self.source = source
        self.records = IndexedRecords(indexes)
        self.log = log
        self.next_id = 1
        self.indexed_since = log.time  # its indexes have seen every version from this time on
        self.altered_at = 0  # when its name, options or indexes last changed
        self.claims: dict[Hashable, ClaimHolder] = {}
        self.gone: str | None = None  # why it left the catalog, such as a drop
        self.rules: object = None  # a cache for the layer that compiles the options
        self.scans = self.tailable_scans = 0  # counts of queries that used no index
        self._version = 0

    @property
    def collection(self) -> Collection:
        return self

    @property
    def namespace(self) -> Namespace:
        return self.source.namespace

    @property
    def options(self) -> Document:
        return self.source.options

    @property
    def is_view(self) -> bool:
        return "viewOn" in self.source.options

    @property
    def is_view_in_mongod(self) -> bool:
        """True also for a time-series collection, which in mongod is a view on its buckets."""
        return self.source.type != "collection"

    @property
    def indexes(self) -> tuple[Index, ...]:
        """The first is on `_id`, if there is such an index."""
        return self.records.indexes

    @property
    def count(self) -> int:
        return self.records.heap.count

    @property
    def size(self) -> int:
        return self.records.heap.size

    @property
    def version(self) -> int:
        return self._version

    def get(self, record_id: int) -> Record | None:
        return self.records.heap.get(record_id)

    def lookup(self, index: Index, key: IndexKey) -> list[Record]:
        held = index.postings.get(key)
        if type(held) is int and (record := self.records.heap.get(held)):
            return [record]
        return self.records.heap.fetch(index.holders(key))

    def new_records(self, raws: Sequence[bytes], documents: Sequence[Document]) -> list[Record]:
        first = self.next_id
        self.next_id += len(raws)
        return list(map(Record, range(first, self.next_id), raws, documents))

    def insert(self, raws: Sequence[bytes], documents: Sequence[Document]) -> list[Record]:
        records = self.add_unlogged(raws, documents)
        self.log_inserts(records)
        return records

    def add_unlogged(self, raws: Sequence[bytes], documents: Sequence[Document]) -> list[Record]:
        """Add all or none. The caller passes them to `log_inserts` before anything else runs."""
        records = self.new_records(raws, documents)
        in_bulk = len(records) >= _FEWEST_IN_BULK and not (self.claims or self.gone)
        if not (in_bulk and self.records.add_batch(records)):
            self._insert_each(records)
        return records

    def log_inserts(self, records: Sequence[Record]) -> None:
        source = self.source
        if len(records) >= _FEWEST_IN_BULK:
            self._log_run("insert", range(records[0].id, records[-1].id + 1), records)
        else:
            self.log.append([Change("insert", source, new.id, None, new.raw) for new in records])

    def _log_run(self, kind: str, ids: Sequence[int], records: Sequence[Record]) -> None:
        raws = [record.raw for record in records]
        self.log.append([Run(kind, self.source, ids, raws, self.log.end)], None, len(raws))

    def _insert_each(self, records: list[Record]) -> None:
        done = 0
        try:
            for record in records:
                self._write(None, record)
                done += 1
        except BaseException:
            for record in records[:done]:
                self.records.put(record.id, None)
            raise

    def replace(self, old: Record, raw: bytes, document: Document, diff: Document | None) -> Record:
        new = Record(old.id, raw, document)
        self._write(old, new)
        self.log.append([rewrite_change(self.source, old.id, old.raw, raw, diff)])
        return new

    def delete(self, old: Record) -> None:
        self._write(old, None)
        self.log.append([change_of(self.source, old, None, None)])

    def delete_together(self, records: list[Record]) -> None:
        """Delete current records in one commit. If one is `Blocked`, none is deleted."""
        if self.claims:
            for record in records:
                self._require_unclaimed(record, self.records.key_changes(record, None))
        for record in records:
            self._write(record, None)
        self._log_run("delete", [record.id for record in records], records)

    def put(self, record_id: int, record: Record | None) -> None:
        """Set a record without checks or logging: for commits, restores and loading."""
        self.records.put(record_id, record)
        self._version += 1

    def load(self, records: list[Record]) -> None:
        """Add stored records, in the order of their ids, without checks or logging."""
        self.records.heap.extend(records)
        for index in self.indexes:
            index.add_records(records)
        self.next_id = records[-1].id + 1

    def require_present(self) -> None:
        if self.gone:
            raise MongoError(codes.QueryPlanKilled, self.gone)

    def require_named(self, namespace: Namespace) -> None:
        self.require_present()
        if self.namespace != namespace and (uuid := self.source.uuid) is not None:
            raise MongoError(
                codes.QueryPlanKilled,
                f"collection renamed from '{namespace}' to '{self.namespace}'. "
                f"UUID {uuid.as_uuid()}",
            )

    def _write(self, old: Record | None, new: Record | None) -> None:
        if self.gone:
            self.require_present()
        changes = self.records.key_changes(old, new)
        if self.claims:
            self._require_unclaimed(old, changes)
        if new is not None:
            for index, _, added in changes:
                if index.unique:
                    for key in added:
                        if key in index.postings:
                            raise DuplicateKey(index, key, new.document)
        self.records.apply(old, new, changes)
        if old is not None:
            self._version += 1

    def _require_unclaimed(self, old: Record | None, changes: list[KeyChange]) -> None:
        for claim in claims_of(old.id if old else 0, changes):
            if claim in self.claims:
                raise Blocked(self.claims[claim])

    def _read(
        self, after: int | None, reverse: bool, count: int
    ) -> tuple[list[Record], int | None]:
        self.require_present()
        if count >= PAGE_SIZE and after is not None and not reverse:
            records = self.records.heap.read_page(after)
            return records, records[-1].id if records else None
        records = self.records.heap.read(after, reverse, count)
        return records, records[-1].id if len(records) == count else None

    def read_index(
        self,
        index: Index,
        low: IndexKey,
        high: IndexKey | None,
        reverse: bool,
        after: Entry | None,
        count: int,
    ) -> tuple[list[IndexKey], list[Record], Entry | None]:
        self.require_index(index)
        return self._fetched(*index.read(low, high, reverse, after, count), count)

    def read_firsts(
        self, index: Index, low: IndexKey, high: IndexKey, count: int
    ) -> tuple[list[IndexKey], list[Record], Entry | None]:
        self.require_index(index)
        return self._fetched(*index.read_firsts(low, high, count), count)

    def _fetched(
        self, keys: list[IndexKey], ids: list[int], count: int
    ) -> tuple[list[IndexKey], list[Record], Entry | None]:
        last = (keys[-1], ids[-1]) if len(ids) == count else None
        return keys, self.records.heap.fetch(ids), last

    def require_index(self, index: Index) -> None:
        self.require_present()
        if index not in self.records.indexes:
            raise MongoError(
                codes.QueryPlanKilled, f"query plan killed :: index '{index.name}' dropped"
            )
