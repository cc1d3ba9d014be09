"""Reads the file into an empty catalog, log and set of retry records."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator

from bson import Binary

from mongoemu_storage.catalog import Catalog
from mongoemu_storage.collection import Collection
from mongoemu_storage.disk import rows
from mongoemu_storage.indexes import Index
from mongoemu_storage.log.entries import Change, PatchedChange, Source
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import Record
from mongoemu_storage.transactions.retries import RetryRecord
from mongoemu_storage.values import codec
from mongoemu_storage.values.types import Document, cluster_time

MakeIndex = Callable[[Document, Namespace], Index]
Claim = Callable[[int], None]
"""Raises `MongoError` unless there is memory for so many more bytes of documents."""

_BYTES_AT_ONCE = 256 * 1024  # decoding takes several times as much for a moment
_RECORD_ID_MASK = (1 << rows.RECORD_ID_BITS) - 1


def load_catalog(
    file: sqlite3.Connection, catalog: Catalog, make_index: MakeIndex, claim: Claim
) -> dict[Collection, int]:
    """Each collection, with its number in the file."""
    numbers = {}
    for number, body in zip(*rows.checked(file.execute("SELECT * FROM collections"))):
        entry = codec.decode(body)
        source = rows.decode_source(entry)
        indexes = tuple(make_index(spec, source.namespace) for spec in entry["indexes"])
        collection = Collection(source, indexes, catalog.log)
        catalog.bind(source.namespace, collection)
        _load_documents(file, collection, number, claim)
        numbers[collection] = number
    return numbers


def _load_documents(
    file: sqlite3.Connection, collection: Collection, number: int, claim: Claim
) -> None:
    first = number << rows.RECORD_ID_BITS
    found = file.execute(
        "SELECT key & ?, body, crc FROM documents WHERE key BETWEEN ? AND ? ORDER BY key",
        (_RECORD_ID_MASK, first, first | _RECORD_ID_MASK),
    )
    for ids, raws in _batches(found):
        claim(sum(map(len, raws)))
        collection.load(list(map(Record, ids, raws, codec.decode_many(raws))))


def _batches(found: sqlite3.Cursor) -> Iterator[tuple[tuple[int, ...], tuple[bytes, ...]]]:
    """Checked keys and bodies, a limited number of bytes at a time."""
    batch, size = [], 0
    for row in found:
        batch.append(row)
        size += len(row[1]) if type(row[1]) is bytes else _BYTES_AT_ONCE
        if size >= _BYTES_AT_ONCE:
            yield rows.checked(batch)
            batch, size = [], 0
    if batch:
        yield rows.checked(batch)


def load_log(file: sqlite3.Connection, catalog: Catalog) -> None:
    """Call this after `load_catalog`: patches lead back from the stored documents."""
    log = catalog.log
    for state in map(codec.decode, rows.checked(file.execute("SELECT * FROM state"))[1]):
        log.start = log.end = log.durable_end = int(state["start"])
        log.first_time = cluster_time(state["first"])
        log.floor = cluster_time(state["floor"])
        log.time = max(log.time, cluster_time(state["time"]))
    positions, bodies = rows.checked(file.execute("SELECT * FROM sources"))
    sources = dict(zip(positions, map(rows.decode_source, map(codec.decode, bodies))))
    versions = _Versions(catalog)
    for change in rows.decode_changes(_change_bodies(file, log.start), sources, versions.share):
        if type(change) is Change and change.record_id and (last := log.chains.end_of(change)):
            log.chains.remove(last)
            if change.before is not None:
                last.end_chain(change.before)
        log.load(change)
    for last in log.chains:
        versions.end_at_stored(last)


def _change_bodies(file: sqlite3.Connection, start: int) -> Iterator[bytes]:
    found = file.execute("SELECT * FROM changes WHERE position >= ? ORDER BY position", (start,))
    for positions, bodies in _batches(found):
        if positions != tuple(range(start, start + len(positions))):
            raise sqlite3.DatabaseError("the change log has a gap")
        start += len(positions)
        yield from bodies


class _Versions:
    """Makes changes share equal documents with each other and the data, as they did when logged."""

    def __init__(self, catalog: Catalog) -> None:
        self._collections = {collection.source.uuid: collection for collection in catalog}
        # The latest version of each record, unless it is the stored one.
        self._latest: defaultdict[Binary | None, dict[int, bytes]] = defaultdict(dict)

    def share(
        self, source: Source, record_id: int, before: bytes | None, after: bytes | None
    ) -> tuple[bytes | None, bytes | None]:
        latest = self._latest[source.uuid]
        if (previous := latest.pop(record_id, None)) == before:
            before = previous
        if (stored := self._stored(source, record_id)) == after:
            return before, stored
        if after is not None:
            latest[record_id] = after
        return before, after

    def end_at_stored(self, change: PatchedChange) -> None:
        if (stored := self._stored(change.source, change.record_id)) is None:
            raise sqlite3.DatabaseError("the change log refers to a document that is missing")
        change.end_chain(stored)

    def _stored(self, source: Source, record_id: int) -> bytes | None:
        collection = self._collections.get(source.uuid)
        record = None if collection is None else collection.get(record_id)
        return None if record is None else record.raw


def load_retries(file: sqlite3.Connection) -> dict[bytes, RetryRecord]:
    found = file.execute("SELECT session, body, crc FROM retries ORDER BY session, part")
    return rows.decode_retries(*rows.checked(found))
