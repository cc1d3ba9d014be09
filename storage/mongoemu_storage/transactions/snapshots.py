"""Reading at an older time: the current records, corrected with before-images from the log."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from itertools import takewhile
from operator import attrgetter, itemgetter
from typing import Any

from bson import Binary

from mongoemu_storage.catalog import Catalog
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexed import IndexedRecords
from mongoemu_storage.indexes import Entry, Index, IndexKey
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import Record
from mongoemu_storage.tables import Table
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, timestamp

_by_id = attrgetter("id")


def _unavailable(reason: str) -> MongoError:
    return MongoError(
        codes.SnapshotUnavailable,
        "Unable to read from a snapshot due to pending collection catalog changes; "
        f"please retry the operation. {reason}.",
    )


class Snapshot:
    """All collections as they were at `time`. Opening one now costs nothing; close it after use."""

    def __init__(self, catalog: Catalog, time: int | None = None) -> None:
        self.catalog = catalog
        self.log = log = catalog.log
        self.time = log.time if time is None else time
        if self.time < log.floor or self.time < log.first_time:
            when = render(timestamp(self.time))
            message = f"Read timestamp {when} is older than the oldest available timestamp."
            raise MongoError(codes.SnapshotTooOld, message)
        self.position = log.end if time is None else log.position_of(time + 1)
        self.tables: dict[Namespace, SnapshotTable] = {}
        self._names: dict[Namespace, Collection | None] = {}  # what they meant at `time`
        self._lost: set[Namespace] = set()
        self._isolated = catalog.isolations.around(self.time)
        # For each collection, the first before-images that its table has not taken yet.
        self._images: dict[Binary | None, dict[int, bytes | None]] = {}
        for change in log.between(self.position, log.end):
            if not change.record_id:
                self._note_earlier_rebinding(change.kind, change.source.namespace, change.detail)
        log.readers.add(self)
        catalog.watchers.add(self._remember_name)

    def close(self) -> None:
        self.log.readers.discard(self)
        self.catalog.watchers.discard(self._remember_name)
        self.tables.clear()

    def collection(self, namespace: Namespace) -> Collection | None:
        if namespace in self._lost:
            raise _unavailable(f"mongoemu keeps no dropped or renamed {namespace}")
        return self._names[namespace] if namespace in self._names else self.catalog.get(namespace)

    def table(self, namespace: Namespace) -> SnapshotTable | None:
        if namespace not in self.tables:
            collection = self.collection(namespace)
            if collection is None:
                return None
            self.tables[namespace] = self._open(namespace, collection)
        table = self.tables[namespace]
        table.catch_up()  # a plan has to know of the arrays in older versions
        return table

    def keep_from(self, wanted: int) -> int:
        self._follow_log()
        return wanted

    def take_images(self, collection: Collection) -> dict[int, bytes | None] | None:
        if self.position != self.log.end:
            self._follow_log()
        return self._images.pop(collection.source.uuid, None)

    def _open(self, namespace: Namespace, collection: Collection) -> SnapshotTable:
        return SnapshotTable(self, collection)

    def _follow_log(self) -> None:
        for change in self.log.between(self.position, self.log.end):
            stretch = self._isolated.get(change.source.namespace)
            if change.record_id and (stretch is None or change.time > stretch.end):
                images = self._images.setdefault(change.source.uuid, {})
                images.setdefault(change.record_id, change.before)
        self.position = self.log.end

    def _remember_name(self, namespace: Namespace) -> None:
        self._names.setdefault(namespace, self.catalog.get(namespace))

    def _note_earlier_rebinding(self, kind: str, name: Namespace, detail: Document | None) -> None:
        """Account for a change between `time` and the moment this snapshot was opened."""
        if kind == "create":
            self._names.setdefault(name, None)
        elif kind in ("drop", "rename") and name not in self._names:
            self._lost.add(name)
        if kind == "rename" and detail is not None:
            target = Namespace.parse(detail["to"])
            if "dropTarget" in detail and target not in self._names:
                self._lost.add(target)
            self._names.setdefault(target, None)


class SnapshotTable(Table):
    """The live records, less those in `hidden`, plus the versions in `shadow`."""

    def __init__(self, snapshot: Snapshot, base: Collection) -> None:
        self.snapshot = snapshot
        self.base = base
        self.hidden: set[int] = set()
        self.changed: set[int] = set()  # by others, since the snapshot
        self.shadow = IndexedRecords(())
        self._twins: dict[Index, Index] = {}  # the shadow's index for each of the collection's
        self._mirrored: tuple[Index, ...] = ()
        self._version = 0
        # By the start of a scan, the last of the live entries there that are all hidden. Draining
        # a queue would otherwise pass over everything that it has taken, each time.
        self._passed: dict[Hashable, Any] = {}

    @property
    def collection(self) -> Collection:
        return self.base

    @property
    def count(self) -> int:
        self.catch_up()
        hidden = sum(self.base.get(record_id) is not None for record_id in self.hidden)
        return self.base.count - hidden + self.shadow.heap.count

    @property
    def version(self) -> int:
        return self._version

    def get(self, record_id: int) -> Record | None:
        self.catch_up()
        return (self.shadow.heap if record_id in self.hidden else self.base).get(record_id)

    def lookup(self, index: Index, key: IndexKey) -> list[Record]:
        self.catch_up()
        records = self.base.lookup(index, key)
        if self.hidden:
            records = [record for record in records if record.id not in self.hidden]
            records += self.shadow.heap.fetch(self._twins[index].holders(key))
            records.sort(key=_by_id)
        return records

    def insert(self, raws: Sequence[bytes], documents: Sequence[Document]) -> list[Record]:
        records = self.base.new_records(raws, documents)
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
        raise MongoError(codes.InvalidOptions, "A snapshot read outside a transaction cannot write")

    def catch_up(self) -> None:
        """Take note of what others have changed."""
        try:
            if self._mirrored is not self.base.indexes:
                self._mirror_indexes()
            if images := self.snapshot.take_images(self.base):
                self._hide_changed(images)
        except MongoError as error:
            reason = f"A newer index cannot hold an older document: {error.message}"
            raise _unavailable(reason) from None

    def _hide_changed(self, images: dict[int, bytes | None]) -> None:
        for record_id, raw in images.items():
            if record_id not in self.hidden:
                if raw is not None:
                    self.shadow.put(record_id, Record(record_id, raw, codec.decode(raw)))
                self.hidden.add(record_id)
                self.changed.add(record_id)

    def _mirror_indexes(self) -> None:
        self._twins = {index: index.empty_copy() for index in self.base.indexes}
        for twin in self._twins.values():
            twin.add_records(self.shadow.heap)
        self.shadow.indexes = tuple(self._twins.values())
        self._mirrored = self.base.indexes

    def _leading_hidden(self, scan: Hashable, start: Any, ids: Iterable[int]) -> int:
        """How many more entries the scan can pass over from now on."""
        if start != self._passed.get(scan):
            return 0
        return len(list(takewhile(self.hidden.__contains__, ids)))

    def _read(
        self, after: int | None, reverse: bool, count: int
    ) -> tuple[list[Record], int | None]:
        self.catch_up()
        start = self._passed.get(reverse) if after is None else after
        records = self.base.records.heap.read(start, reverse, count)
        last = records[-1].id if len(records) == count else None
        if not self.hidden:
            return records, last
        if hidden := self._leading_hidden(reverse, start, map(_by_id, records)):
            self._passed[reverse] = records[hidden - 1].id
        older = self.shadow.heap.read(after, reverse, count)
        merged = sorted(records + older, key=_by_id, reverse=reverse)
        if len(merged) < count:
            last = None
        else:  # beyond this, one of the two reads may have stopped short
            last = merged[count - 1].id
            merged = [r for r in merged if (r.id >= last if reverse else r.id <= last)]
        kept = set(older)
        return [record for record in merged if record.id not in self.hidden or record in kept], last

    def read_index(
        self,
        index: Index,
        low: IndexKey,
        high: IndexKey | None,
        reverse: bool,
        after: Entry | None,
        count: int,
    ) -> tuple[list[IndexKey], list[Record], Entry | None]:
        self.catch_up()
        if index not in self._twins:
            self.base.require_index(index)
        scan, start = (index, reverse, high is None, high if reverse and high else low), after
        if after is None and (passed := self._passed.get(scan)):
            start = passed if high is None or low <= passed[0] < high else None
        keys, ids = index.read(low, high, reverse, start, count)
        last = (keys[-1], ids[-1]) if len(ids) == count else None
        records = self.base.records.heap.fetch(ids)
        if not self.hidden:
            return keys, records, last
        if hidden := self._leading_hidden(scan, start, ids):
            self._passed[scan] = keys[hidden - 1], ids[hidden - 1]
        rows = [(entry, r) for entry, r in zip(zip(keys, ids), records) if r.id not in self.hidden]
        keys, ids = self._twins[index].read(low, high, reverse, after, count)
        rows += zip(zip(keys, ids), self.shadow.heap.fetch(ids))
        rows.sort(key=itemgetter(0), reverse=reverse)
        if len(ids) == count:
            shadow_last = (keys[-1], ids[-1])
            last = (max if reverse else min)(last or shadow_last, shadow_last)
        if last is not None:  # beyond this, one of the two reads may have stopped short
            rows = [row for row in rows if (row[0] >= last if reverse else row[0] <= last)]
        return [entry[0] for entry, _ in rows], [record for _, record in rows], last
