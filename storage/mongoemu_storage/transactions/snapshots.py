"""Reading at an older time: the current records, corrected with before-images from the log."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from itertools import filterfalse, groupby, takewhile
from operator import attrgetter, itemgetter
from typing import Any

from bson import Binary

from mongoemu_storage.catalog import Catalog
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexed import IndexedRecords
from mongoemu_storage.indexes import Entry, Index, IndexKey
from mongoemu_storage.log.entries import Change
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import Record
from mongoemu_storage.tables import DerivedTable
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import timestamp

_by_id = attrgetter("id")
_record_id = attrgetter("record_id")
_source = attrgetter("source")


def too_old(time: int) -> MongoError:
    when = render(timestamp(time))
    message = f"Read timestamp {when} is older than the oldest available timestamp."
    return MongoError(codes.SnapshotTooOld, message)


def unavailable(reason: str) -> MongoError:
    return MongoError(
        codes.SnapshotUnavailable,
        "Unable to read from a snapshot due to pending collection catalog changes; "
        f"please retry the operation. {reason}.",
    )


@contextmanager
def _older_documents() -> Iterator[None]:
    try:
        yield
    except MongoError as error:
        reason = f"A newer index cannot hold an older document: {error.message}"
        raise unavailable(reason) from None


class Snapshot:
    """All collections as they were at `time`. Close it after use.

    Opening one at the current time costs nothing. At an older time it costs one quick pass over the
    changes since, and an older version of a document is decoded only when a read needs it.
    """

    is_shared = False  # it is a replica set member's, and not one that a client has asked for

    def __init__(self, catalog: Catalog, time: int | None = None) -> None:
        self.catalog = catalog
        self.log = log = catalog.log
        self.tables: dict[Namespace, SnapshotTable] = {}
        # For each name changed since it was opened: the log position, and the former collection.
        self._rebindings: list[tuple[int, Namespace, Collection | None]] = []
        self._opened_at = log.end
        self._start_at(log.time if time is None else time)
        log.readers.add(self)
        catalog.watchers.add(self._remember_name)

    def _start_at(self, time: int) -> None:
        log = self.log
        if time < log.floor or time < log.first_time:
            raise too_old(time)
        self.time = time
        # `start` is the first change after `time`, and `position` the first not yet in `_firsts`.
        self.start = self.position = log.end if time >= log.time else log.position_of(time + 1)
        self._names: dict[Namespace, Collection | None] = {}  # changed names, as of `time`
        self._lost: set[Namespace] = set()
        self._isolated = self.catalog.isolations.around(time)
        # For each collection, the first change of each record that its table has not taken yet.
        self._firsts: dict[Binary | None, dict[int, Change]] = {}

    def close(self) -> None:
        self.log.readers.discard(self)
        self.catalog.watchers.discard(self._remember_name)
        self.tables.clear()

    def advance(self, time: int) -> None:
        """Move on to a later time, which must still be in the log. Its tables stay valid."""
        log, start = self.log, self.start
        self._start_at(time)
        self._rebindings = [each for each in self._rebindings if each[0] >= self.start]
        self._follow_log()
        for _, namespace, collection in self._rebindings:
            self._names.setdefault(namespace, collection)
        # If the log has forgotten where the snapshot was, any record may have changed since.
        passed = _first_changes(log.between(start, self.start)) if start >= log.start else None
        for namespace, table in list(self.tables.items()):
            table.reveal(None if passed is None else passed.get(table.base.source.uuid, {}))
            if namespace in self._lost or self.collection(namespace) is not table.base:
                del self.tables[namespace]

    def take_over(self, closed: Snapshot, tables: dict[Namespace, SnapshotTable]) -> None:
        """Go on from what an earlier snapshot at the same time had worked out, with its tables."""
        self.position, self._firsts = closed.position, closed._firsts
        self._names, self._lost = closed._names, closed._lost
        self._follow_log()
        for namespace, table in tables.items():
            if namespace not in self._lost:
                table.snapshot, self.tables[namespace] = self, table

    def collection(self, namespace: Namespace) -> Collection | None:
        if self.position < self._opened_at:
            self._follow_log()
        if namespace in self._lost:
            raise unavailable(f"mongoemu keeps no dropped or renamed {namespace}")
        return self._names[namespace] if namespace in self._names else self.catalog.get(namespace)

    def table(self, namespace: Namespace) -> SnapshotTable | None:
        if namespace not in self.tables:
            collection = self.collection(namespace)
            if collection is None:
                return None
            self.tables[namespace] = self._open(namespace, collection)
        table = self.tables[namespace]
        table.prepare_for_planning()
        return table

    def keep_from(self, wanted: int) -> int:
        self._follow_log()
        return wanted

    def take_changes(self, collection: Collection) -> dict[int, Change] | None:
        """The first change of each of the collection's records since the last call."""
        if self.position != self.log.end:
            self._follow_log()
        return self._firsts.pop(collection.source.uuid, None)

    def _open(self, namespace: Namespace, collection: Collection) -> SnapshotTable:
        return SnapshotTable(self, collection)

    def _follow_log(self) -> None:
        changes = self.log.between(self.position, self.log.end)
        if self.position < self._opened_at:
            for change in filterfalse(_record_id, changes[: self._opened_at - self.position]):
                self._note_earlier_rebinding(change)
        if self._isolated:
            changes = list(filterfalse(self._is_seen_as_isolated, changes))
        for uuid, firsts in _first_changes(changes).items():
            self._firsts[uuid] = _merged(self._firsts.get(uuid), firsts)
        self.position = self.log.end

    def _is_seen_as_isolated(self, change: Change) -> bool:
        """A snapshot from the middle of an `$isolated` write sees the whole of that write."""
        stretch = self._isolated.get(change.source.namespace)
        return stretch is not None and change.time <= stretch.end

    def _remember_name(self, namespace: Namespace) -> None:
        if self.position < self._opened_at:
            self._follow_log()
        self._rebindings.append((self.log.end, namespace, self.catalog.get(namespace)))
        self._names.setdefault(namespace, self.catalog.get(namespace))

    def _note_earlier_rebinding(self, change: Change) -> None:
        """Account for a change between `time` and the moment this snapshot was opened."""
        name = change.source.namespace
        if change.kind == "create":
            self._names.setdefault(name, None)
        elif change.kind in ("drop", "rename") and name not in self._names:
            self._lost.add(name)
        if change.kind == "rename":
            target = change.namespaces[1]
            if change.dropped_uuid is not None and target not in self._names:
                self._lost.add(target)
            self._names.setdefault(target, None)


def _first_changes(changes: list[Change]) -> dict[Binary | None, dict[int, Change]]:
    """By collection and record id. The loops run in C, as there may be very many changes."""
    found: dict[Binary | None, dict[int, Change]] = {}
    for source, group in groupby(reversed(changes), _source):
        run = list(group)
        firsts = found.setdefault(source.uuid, {})
        firsts.update(zip(map(_record_id, run), run))
        firsts.pop(0, None)  # a change to the catalog
    return found


def _merged(earlier: dict[int, Change] | None, later: dict[int, Change]) -> dict[int, Change]:
    if not earlier:
        return later
    for record_id, change in later.items():
        earlier.setdefault(record_id, change)
    return earlier


class SnapshotTable(DerivedTable):
    """The live records, less those in `hidden`, plus the versions in `shadow`.

    An update changes neither a record's `_id` nor its natural order, so reads in those orders
    correct only the records that they meet. A read through any other index corrects all.
    """

    def __init__(self, snapshot: Snapshot, base: Collection) -> None:
        self.snapshot = snapshot
        self.base = base
        self.hidden: set[int] = set()
        self.changed: set[int] = set()  # by others, since the snapshot
        self.shadow = IndexedRecords(())
        self._pending: dict[int, Change] = {}  # first changes that are not in `shadow` yet
        self._twins: dict[Index, Index] = {}  # the shadow's index for each of the collection's
        self._mirrored: tuple[Index, ...] = ()
        self._version = 0
        # For each place where a scan starts, the end of the run of hidden entries there. Without
        # it, a transaction that drains a queue would skip all that it has taken on every read.
        self._passed: dict[Hashable, Any] = {}

    @property
    def collection(self) -> Collection:
        return self.base

    @property
    def indexes(self) -> tuple[Index, ...]:
        time, indexes = self.snapshot.time, self.base.indexes
        if self.base.altered_at <= time:
            return indexes
        return tuple(index for index in indexes if index.built_at <= time)

    @property
    def count(self) -> int:
        self.catch_up()
        hidden = sum(self.base.get(record_id) is not None for record_id in self.hidden)
        return self.base.count - hidden + self.shadow.heap.count

    @property
    def version(self) -> int:
        return self._version

    def get(self, record_id: int) -> Record | None:
        self._take_changes()
        self._correct([record_id])
        return (self.shadow.heap if record_id in self.hidden else self.base).get(record_id)

    def lookup(self, index: Index, key: IndexKey) -> list[Record]:
        self._prepare_for(index)
        self._correct(index.holders(key))
        records = self.base.lookup(index, key)
        if self.hidden:
            records = [record for record in records if record.id not in self.hidden]
            records += self.shadow.heap.fetch(self._twins[index].holders(key))
            records.sort(key=_by_id)
        return records

    def prepare_for_planning(self) -> None:
        """Catch up if the indexes may not know which fields held arrays in the older versions."""
        if self.snapshot.time < self.base.indexed_since:
            self.catch_up()

    def catch_up(self) -> None:
        """Put the older version of every record that others have changed into `shadow`."""
        self._take_changes()
        if self._pending:
            self._correct(list(self._pending))

    def reveal(self, record_ids: Iterable[int] | None) -> None:
        """Forget the older versions of these records, or of all: the snapshot has moved on."""
        for record_id in list(self.hidden) if record_ids is None else record_ids:
            self.shadow.put(record_id, None)
            self.hidden.discard(record_id)
            self.changed.discard(record_id)
        self._pending = {}
        self._passed.clear()
        self._version += 1

    def _prepare_for(self, index: Index) -> None:
        if index.on_id:
            self._take_changes()
        else:
            self.catch_up()

    def _take_changes(self) -> None:
        """Take new changes from the log. Deletes are corrected now: no live index finds them."""
        if self._mirrored is not self.base.indexes:
            with _older_documents():
                self._mirror_indexes()
        if firsts := self.snapshot.take_changes(self.base):
            self._pending = _merged(self._pending, firsts)
            self._correct(self.base.records.heap.absent(firsts))

    def _correct(self, record_ids: Iterable[int]) -> None:
        if not self._pending:
            return
        with _older_documents():
            for record_id in record_ids:
                change = self._pending.get(record_id)
                if change is not None and record_id not in self.hidden:
                    if (raw := change.before) is not None:
                        self.shadow.put(record_id, Record(record_id, raw, codec.decode(raw)))
                    self.hidden.add(record_id)
                    self.changed.add(record_id)
                self._pending.pop(record_id, None)

    def _mirror_indexes(self) -> None:
        self._twins = {index: index.empty_copy() for index in self.base.indexes}
        for twin in self._twins.values():
            twin.add_records(self.shadow.heap)
        self.shadow.indexes = tuple(self._twins.values())
        self._mirrored = self.base.indexes

    def _leading_hidden(self, scan: Hashable, start: Any, ids: Iterable[int]) -> int:
        """How many hidden entries at the start of the scan can be skipped from now on."""
        if start != self._passed.get(scan):
            return 0
        return len(list(takewhile(self.hidden.__contains__, ids)))

    def _read(
        self, after: int | None, reverse: bool, count: int
    ) -> tuple[list[Record], int | None]:
        self._take_changes()
        start = self._passed.get(reverse) if after is None else after
        records = self.base.records.heap.read(start, reverse, count)
        last = records[-1].id if len(records) == count else None
        self._correct(map(_by_id, records))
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
        self._prepare_for(index)
        if index not in self._twins:
            self.base.require_index(index)
        scan, start = (index, reverse, high is None, high if reverse and high else low), after
        if after is None and (passed := self._passed.get(scan)):
            start = passed if high is None or low <= passed[0] < high else None
        keys, ids = index.read(low, high, reverse, start, count)
        last = (keys[-1], ids[-1]) if len(ids) == count else None
        records = self.base.records.heap.fetch(ids)
        self._correct(ids)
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
