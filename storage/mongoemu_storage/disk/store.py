"""Keeps the file in step with memory: `stage`, `sync`, then `confirm` or, on failure, `undo`."""

import sqlite3
from contextlib import ExitStack, closing, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from bson import Binary, Int64

from mongoemu_storage.catalog import Catalog
from mongoemu_storage.collection import Collection
from mongoemu_storage.disk import loading, rows
from mongoemu_storage.disk.folder import DiskError, Folder
from mongoemu_storage.indexes import Index
from mongoemu_storage.log.changelog import Change, Source
from mongoemu_storage.records import Record
from mongoemu_storage.transactions.retries import RetryRecords
from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import timestamp

# The last run may have shown cluster times that it did not live to store.
_RESTART_TICKS = 1_000_000
# A source is stored again for each block of this many changes, so that it can go with the block.
_SOURCE_BLOCK = 4096


class _Entry(NamedTuple):
    """A collection as the file has it."""

    number: int
    source: Source
    indexes: tuple[Index, ...]


class Disk:
    """Making one loads the folder's data. Only `sync` may run on another thread."""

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
        self._sources: dict[int, tuple[Source, int]] = {}  # by id(), which the tuple keeps valid
        self._source_block = 0
        self._rewrite = self._rewriting = False
        try:
            with ExitStack() as resources:
                folder = resources.enter_context(closing(Folder(path)))
                with folder.reading() as file:
                    numbers = loading.load_catalog(file, catalog, make_index, claim)
                    loading.load_log(file, log)
                    retries.by_session = loading.load_retries(file)
                self._file = resources.enter_context(closing(folder.writing()))
                self._resources = resources.pop_all()
        except (OSError, sqlite3.Error, MongoError) as error:
            raise DiskError(f"cannot use {path}: {error}") from None
        log.time += _RESTART_TICKS if numbers or log.end else 0
        retries.unsaved = set()
        self._stored = {c: _Entry(n, c.source, c.indexes) for c, n in numbers.items()}
        self._staged = self._stored
        self._collection_numbers = count(max(numbers.values(), default=0) + 1)
        self._numbers = self._numbers_by_uuid()
        self._stored_start: int | None = None
        self._staged_start = log.start
        self._staged_end = log.end
        self._staged_sessions: set[bytes] = set()

    @property
    def is_behind(self) -> bool:
        """Whether memory has something that is not staged."""
        return self._staged_end != self._log.end or bool(self._retries.unsaved) or self._rewrite

    def rewrite(self) -> None:
        """Memory has changed without the log, so the next `stage` stores all of it afresh."""
        self._rewrite = True

    def stage(self) -> None:
        """Open an SQLite transaction with all that is new. It ends on a whole commit."""
        log, file = self._log, self._file
        start, self._staged_end = max(log.durable_end, log.start), log.end
        changes = log.between(start, log.end)
        self._rewriting, self._rewrite = self._rewrite, False
        file.execute("BEGIN")
        self._stage_retries()
        if self._rewriting:
            self._stage_everything()
        else:
            self._stage_documents(changes)
        logged = list(map(self._change_row, count(start), changes))
        file.executemany("INSERT INTO changes VALUES (?, ?, ?)", logged)
        self._staged_start = log.start
        if log.start != self._stored_start:
            self._stage_log_start()

    def sync(self) -> None:
        self._file.execute("COMMIT")

    def confirm(self) -> None:
        self._stored, self._stored_start = self._staged, self._staged_start
        self._staged_sessions = set()
        self._log.publish(self._staged_end)

    def undo(self) -> set[bytes]:
        """Take memory back to what the file has. Gives the sessions whose records went back."""
        with suppress(sqlite3.Error):  # SQLite rolls back by itself after most errors
            self._file.execute("ROLLBACK")
        if self._rewriting or self._rewrite:  # the log cannot lead back, so go on trying forward
            self._rewrite = True
        else:
            self._undo_catalog_and_documents(self._log.take_back())
        self._staged, self._staged_end = self._stored, self._log.end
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

    def _numbers_by_uuid(self) -> dict[Binary | None, int]:
        return {entry.source.uuid: entry.number for entry in self._staged.values()}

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

    def _stage_documents(self, changes: list[Change]) -> None:
        latest: dict[int, bytes | None] = {}
        dropped = []
        catalog_changed = False
        for change in changes:
            if change.record_id:
                number = self._number(change.source.uuid)
                latest[number << rows.RECORD_ID_BITS | change.record_id] = change.after
                continue
            catalog_changed = True
            gone = (
                change.source.uuid
                if change.kind == "drop"
                else (change.detail or {}).get("dropTarget")
            )
            if gone is not None and gone in self._numbers:
                dropped.append(self._numbers.pop(gone))
        if written := [rows.row(key, raw) for key, raw in latest.items() if raw is not None]:
            self._file.executemany("REPLACE INTO documents VALUES (?, ?, ?)", written)
        if len(written) < len(latest):
            deleted = [(key,) for key, raw in latest.items() if raw is None]
            self._file.executemany("DELETE FROM documents WHERE key = ?", deleted)
        for number in dropped:
            keys = (number << rows.RECORD_ID_BITS, number + 1 << rows.RECORD_ID_BITS)
            self._file.execute("DELETE FROM documents WHERE key >= ? AND key < ?", keys)
        if catalog_changed:
            self._stage_catalog(self._stored)

    def _stage_catalog(self, stored: dict[Collection, _Entry]) -> None:
        self._staged = {}
        for collection in self._catalog:
            old = stored.get(collection)
            number = self._number(collection.source.uuid) if old is None else old.number
            self._staged[collection] = _Entry(number, collection.source, collection.indexes)
            if (
                old is None
                or old.source is not collection.source
                or old.indexes != collection.indexes
            ):
                entry = rows.row(number, rows.encode_collection(collection))
                self._file.execute("REPLACE INTO collections VALUES (?, ?, ?)", entry)
        for collection in stored.keys() - self._staged.keys():
            self._file.execute(
                "DELETE FROM collections WHERE number = ?", (stored[collection].number,)
            )

    def _stage_everything(self) -> None:
        self._file.execute("DELETE FROM collections")
        self._file.execute("DELETE FROM documents")
        self._numbers = {}
        self._stage_catalog({})
        for collection, entry in self._staged.items():
            first = entry.number << rows.RECORD_ID_BITS
            documents = (
                rows.row(first | record.id, record.raw) for record in collection.records.heap
            )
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
        file.execute("DELETE FROM changes WHERE position < ?", (log.start,))
        block_start = log.start - log.start % _SOURCE_BLOCK
        file.execute("DELETE FROM sources WHERE position < ?", (block_start,))

    def _undo_catalog_and_documents(self, changes: list[Change]) -> None:
        for collection in self._catalog:
            self._catalog.bind(collection.namespace, None)
            collection.gone = "collection dropped, because its creation could not be stored"
        by_uuid = {}
        for collection, entry in self._stored.items():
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
        for collection, entry in self._stored.items():
            if collection.indexes != entry.indexes:
                collection.records.indexes = tuple(index.empty_copy() for index in entry.indexes)
                for index in collection.indexes:
                    index.add_records(collection.records.heap)
                self._stored[collection] = entry._replace(indexes=collection.indexes)
