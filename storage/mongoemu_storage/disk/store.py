"""Keeps the file in step with memory: `stage`, `sync`, then `confirm` or, on failure, `undo`."""

import sqlite3
from contextlib import ExitStack, closing, suppress
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

from bson import Binary, Int64

from mongoemu_storage.catalog import Catalog
from mongoemu_storage.collection import Collection
from mongoemu_storage.disk import loading, rows
from mongoemu_storage.disk.folder import FORMAT_VERSION, DiskError, Folder
from mongoemu_storage.disk.room import Room
from mongoemu_storage.indexes import Index
from mongoemu_storage.log.entries import Change, Source
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import Record
from mongoemu_storage.transactions.retries import RetryRecords
from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import timestamp

# A restart skips this many cluster times: clients may have seen some that were never stored.
_RESTART_TICKS = 1_000_000
# Sources are stored again in each block of this many changes, so old blocks can be deleted whole.
_SOURCE_BLOCK = 4096
_FREEING_KINDS = frozenset({"delete", "drop", "dropDatabase", "dropIndexes"})


class _Entry(NamedTuple):
    """A collection's state in the file."""

    collection: Collection
    number: int
    source: Source
    indexes: tuple[Index, ...]


def _documents_of(first: int, end: int) -> tuple[str, int, int]:
    """The table and range of keys of the collections numbered from `first` up to `end`."""
    return "documents", first << rows.RECORD_ID_BITS, end << rows.RECORD_ID_BITS


class Disk:
    """The constructor loads the folder's data. Only `sync` may run on another thread."""

    def __init__(
        self,
        path: Path,
        catalog: Catalog,
        retries: RetryRecords,
        make_index: loading.MakeIndex,
        claim: loading.Claim,
    ) -> None:
        self._catalog = catalog
        self._log = log = catalog.log
        self._retries = retries
        self._sources: dict[int, tuple[Source, int]] = {}  # by the source's id()
        self._source_block = 0
        self._rewrite = self._rewriting = False
        try:
            with ExitStack() as resources:
                folder = resources.enter_context(closing(Folder(path)))
                with folder.reading() as file:
                    numbers = loading.load_catalog(file, catalog, make_index, claim)
                    loading.load_log(file, catalog)
                    retries.by_session = loading.load_retries(file)
                self._file = resources.enter_context(closing(folder.writing()))
                self._room = Room(folder.file, self._file)
                resources.callback(self._room.close)
                # Close SQLite's file before `Room`'s: closing any descriptor drops SQLite's locks.
                resources.callback(self._file.close)
                self._collection_numbers = count(self._discard_dropped(numbers) + 1)
                self._resources = resources.pop_all()
        except (OSError, sqlite3.Error, MongoError) as error:
            raise DiskError(f"cannot use {path}: {error}") from None
        except MemoryError:
            raise DiskError(f"cannot use {path}: its data does not fit in memory") from None
        log.time += _RESTART_TICKS if numbers or log.end else 0
        for collection in numbers:
            collection.indexed_since = log.time
        retries.unsaved = set()
        log.chains.unsaved = []
        self._stored = {c.namespace: _Entry(c, n, c.source, c.indexes) for c, n in numbers.items()}
        self._staged: dict[Namespace, _Entry | None] = {}  # what differs from `_stored`
        self._staged_pins = 0
        self._garbage: list[tuple[str, int, int]] = []  # rows that are unused once it is synced
        self._numbers = self._numbers_by_uuid()
        self._stored_start: int | None = None
        self._staged_start = log.start
        self._staged_end = log.end
        self._staged_sessions: set[bytes] = set()

    @property
    def is_behind(self) -> bool:
        """Whether memory holds changes that are not yet staged for the disk."""
        return self._staged_end != self._log.end or bool(self._retries.unsaved) or self._rewrite

    @property
    def backlog_bytes(self) -> int:
        """About how much has been logged since the sync that is under way began; 0 without one."""
        log = self._log
        if self._staged_end <= log.durable_end:
            return 0
        return sum([change.size() for change in log.between(self._staged_end, log.end)])

    def rewrite(self) -> None:
        """Memory has changed without the log, so the next `stage` stores all of it afresh."""
        self._rewrite = True
        self._log.detach_from_data()

    def rewrite_from(self, position: int) -> None:
        """`rewrite`, after the log has lost its changes from there on. A sync may be under way."""
        self._staged_end, self._staged_pins = min(self._staged_end, position), 0
        self.rewrite()
        self._log.on_append()

    def stage(self) -> None:
        """Write all new changes into an open SQLite transaction, which `sync` commits."""
        log, file = self._log, self._file
        start, self._staged_end = max(log.durable_end, log.start), log.end
        changes = log.between(start, log.end)
        self._rewriting, self._rewrite = self._rewrite, False
        only_frees = all(change.kind in _FREEING_KINDS for change in changes)
        if changes and self._room.release_if_full(only_frees) and log.chains.unsaved:
            log.give_up(start)  # there is no room to keep the dropped documents for their history
        file.execute("BEGIN")
        self._stage_retries()
        if self._rewriting:
            self._stage_everything()
            for table in ("changes", "sources"):  # the log may have lost its tail
                file.execute(f"DELETE FROM {table} WHERE rowid >= ?", (start,))
            self._sources.clear()
        else:
            self._stage_documents(changes)
        logged = map(self._change_row, count(start), changes)
        file.executemany("INSERT INTO changes VALUES (?, ?, ?)", logged)
        self._stage_pins(start)
        self._staged_start = log.start
        if log.start != self._stored_start:
            self._stage_log_start()
        self._room.grow(only_frees and not self._rewriting)

    def sync(self) -> None:
        self._file.execute("COMMIT")
        while self._garbage:
            self._room.discard(*self._garbage.pop())
        self._room.sweep()
        self._room.restore_reserve()

    def confirm(self) -> None:
        for namespace, entry in self._staged.items():
            if entry is None:
                self._stored.pop(namespace, None)
            else:
                self._stored[namespace] = entry
        del (self._log.chains.unsaved or [])[: self._staged_pins]
        self._staged, self._stored_start = {}, self._staged_start
        self._staged_sessions = set()
        self._log.publish(self._staged_end)

    def undo(self) -> set[bytes]:
        """Undo in memory what the file lacks. Returns the sessions whose retry records changed."""
        with suppress(sqlite3.Error):  # SQLite rolls back by itself after most errors
            self._file.execute("ROLLBACK")
        self._room.shrink_log()
        self._garbage.clear()
        if self._rewriting or self._rewrite:  # a rewrite cannot be undone, so try it again
            self._rewrite = True
        else:
            self._undo_catalog_and_documents(self._log.take_back(self._log.durable_end))
        self._staged, self._staged_end = {}, self._log.end
        self._numbers = self._numbers_by_uuid()
        self._sources.clear()
        sessions = self._staged_sessions | (self._retries.unsaved or set())
        self._staged_sessions, self._retries.unsaved = set(), set()
        stored = loading.load_retries(self._file)
        for session in sessions:
            self._retries.by_session.pop(session, None)
            if session in stored:
                self._retries.by_session[session] = stored[session]
        return sessions

    def close(self) -> None:
        self._resources.close()

    def _discard_dropped(self, numbers: dict[Collection, int]) -> int:
        """Discard dropped collections' leftover documents. Returns the highest number in use."""
        (last_key,) = self._file.execute("SELECT max(key) FROM documents").fetchone()
        highest = max([(last_key or 0) >> rows.RECORD_ID_BITS, *numbers.values()])
        for below, above in pairwise([0, *sorted(numbers.values()), highest + 1]):
            self._room.discard(*_documents_of(below + 1, above))
        return highest

    def _numbers_by_uuid(self) -> dict[Binary | None, int]:
        return {entry.source.uuid: entry.number for entry in self._stored.values()}

    def _number(self, uuid: Binary | None) -> int:
        if uuid is None or uuid not in self._numbers:
            self._numbers[uuid] = next(self._collection_numbers)
        return self._numbers[uuid]

    def _change_row(self, position: int, change: Change) -> tuple[int, bytes, int]:
        source = change.source
        if position // _SOURCE_BLOCK != self._source_block:
            self._source_block = position // _SOURCE_BLOCK
            self._sources.clear()
        if id(source) not in self._sources:
            entry = rows.row(position, rows.encode_source(source))
            self._file.execute("INSERT INTO sources VALUES (?, ?, ?)", entry)
            self._sources[id(source)] = source, position
        return rows.row(position, rows.encode_change(change, self._sources[id(source)][1]))

    def _stage_pins(self, end: int) -> None:
        """Add the whole document to the rows before `end` whose changes have been pinned since."""
        log, pinned = self._log, self._log.chains.unsaved or []
        self._staged_pins = len(pinned)
        for change in pinned:
            position = log.position_of(change.time, change.index)
            if change.time > log.floor and position < end:
                found = self._file.execute("SELECT body FROM changes WHERE rowid = ?", (position,))
                body = rows.encode_change(change, rows.source_key(found.fetchone()[0]))
                self._file.execute(
                    "REPLACE INTO changes VALUES (?, ?, ?)", rows.row(position, body)
                )

    def _stage_documents(self, changes: list[Change]) -> None:
        latest: dict[int, Change] = {}
        namespaces: dict[Namespace, None] = {}
        for change in changes:
            if change.record_id:
                number = self._number(change.source.uuid)
                latest[number << rows.RECORD_ID_BITS | change.record_id] = change
                continue
            namespaces.update(dict.fromkeys(change.namespaces))
            if (gone := change.dropped_uuid) is not None and gone in self._numbers:
                number = self._numbers.pop(gone)
                self._garbage.append(_documents_of(number, number + 1))
        if written := [rows.row(key, raw) for key, last in latest.items() if (raw := last.after)]:
            self._file.executemany("REPLACE INTO documents VALUES (?, ?, ?)", written)
        if len(written) < len(latest):
            deleted = [(key,) for key, last in latest.items() if last.kind == "delete"]
            self._file.executemany("DELETE FROM documents WHERE key = ?", deleted)
        if namespaces:
            self._stage_catalog(list(namespaces))

    def _stage_catalog(self, namespaces: list[Namespace]) -> None:
        """Store the collections that now have these names, and remove the former ones."""
        outdated = [(self._stored[name].number,) for name in namespaces if name in self._stored]
        self._file.executemany("DELETE FROM collections WHERE number = ?", outdated)
        for namespace in namespaces:
            self._staged[namespace] = None
            if (collection := self._catalog.get(namespace)) is not None:
                source, number = collection.source, self._number(collection.source.uuid)
                self._staged[namespace] = _Entry(collection, number, source, collection.indexes)
                entry = rows.row(number, rows.encode_collection(collection))
                self._file.execute("INSERT INTO collections VALUES (?, ?, ?)", entry)

    def _stage_everything(self) -> None:
        self._file.execute("DELETE FROM documents")
        self._numbers = {}
        self._stage_catalog(list({c.namespace: None for c in self._catalog} | self._stored))
        for entry in filter(None, self._staged.values()):
            first, records = entry.number << rows.RECORD_ID_BITS, entry.collection.records.heap
            documents = (rows.row(first | record.id, record.raw) for record in records)
            self._file.executemany("INSERT INTO documents VALUES (?, ?, ?)", documents)
        self._stored_start = None

    def _stage_retries(self) -> None:
        self._staged_sessions, self._retries.unsaved = self._retries.unsaved or set(), set()
        for session in self._staged_sessions:
            record = self._retries.by_session.get(session)
            if record is None or not record.saved:
                self._file.execute("DELETE FROM retries WHERE session = ?", (session,))
            if record is not None:
                part = rows.row(record.saved, rows.encode_retry_part(record))
                self._file.execute("REPLACE INTO retries VALUES (?, ?, ?, ?)", (session, *part))
                record.saved = len(record.results)

    def _stage_log_start(self) -> None:
        log, file = self._log, self._file
        times = {"first": log.first_time, "floor": log.floor, "time": log.time}
        state = {"start": Int64(log.start), **{name: timestamp(t) for name, t in times.items()}}
        file.execute("REPLACE INTO state VALUES (?, ?, ?)", rows.row(1, codec.encode(state)))
        if self._stored_start is None:
            file.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        block_start = log.start - log.start % _SOURCE_BLOCK
        self._garbage += [("changes", 0, log.start), ("sources", 0, block_start)]

    def _undo_catalog_and_documents(self, changes: list[Change]) -> None:
        for collection in self._catalog:
            self._catalog.bind(collection.namespace, None)
            collection.gone = "collection dropped, because its creation could not be stored"
        by_uuid = {}
        for entry in self._stored.values():
            collection = entry.collection
            collection.source, collection.gone, collection.rules = entry.source, None, None
            self._catalog.bind(entry.source.namespace, collection)
            if collection.indexes != entry.indexes:
                collection.records.indexes = collection.indexes[:1]
            by_uuid[entry.source.uuid] = collection
        for change in reversed(changes):
            if change.record_id and change.source.uuid in by_uuid:
                raw = change.before
                record = None if raw is None else Record(change.record_id, raw, codec.decode(raw))
                by_uuid[change.source.uuid].put(change.record_id, record)
        for namespace, entry in self._stored.items():
            collection = entry.collection
            if collection.indexes != entry.indexes:
                collection.records.indexes = tuple(index.empty_copy() for index in entry.indexes)
                for index in collection.indexes:
                    index.add_records(collection.records.heap)
                self._stored[namespace] = entry._replace(indexes=collection.indexes)
