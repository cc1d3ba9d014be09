"""Reads the file into an empty catalog, log and set of retry records."""

import sqlite3
from collections.abc import Callable

from mongoemu_storage.catalog import Catalog
from mongoemu_storage.collection import Collection
from mongoemu_storage.disk import rows
from mongoemu_storage.indexes import Index
from mongoemu_storage.log.changelog import Change, ChangeLog
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import Record
from mongoemu_storage.transactions.retries import RetryRecord
from mongoemu_storage.values import codec
from mongoemu_storage.values.types import Document, cluster_time

MakeIndex = Callable[[Document, Namespace], Index]
Claim = Callable[[int], None]
"""Raises `MongoError` unless there is memory for so many more bytes of documents."""

_ROWS_AT_ONCE = 1000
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
    while batch := found.fetchmany(_ROWS_AT_ONCE):
        ids, raws = rows.checked(batch)
        claim(sum(map(len, raws)))
        collection.load(list(map(Record, ids, raws, codec.decode_many(raws))))


def load_log(file: sqlite3.Connection, log: ChangeLog) -> None:
    positions, bodies = rows.checked(file.execute("SELECT * FROM sources"))
    sources = dict(zip(positions, map(rows.decode_source, map(codec.decode, bodies))))
    for state in map(codec.decode, rows.checked(file.execute("SELECT * FROM state"))[1]):
        log.start = int(state["start"])
        log.first_time = cluster_time(state["first"])
        log.floor = cluster_time(state["floor"])
        log.time = max(log.time, cluster_time(state["time"]))
    found = file.execute("SELECT * FROM changes ORDER BY position")
    if batch := found.fetchall():
        positions, bodies = rows.checked(batch)
        if positions != tuple(range(log.start, log.start + len(positions))):
            raise sqlite3.DatabaseError("the change log has a gap")
        log.changes += rows.decode_changes(bodies, sources)
        log.time = max(log.time, log.changes[-1].time)
    log.end = log.durable_end = log.start + len(log.changes)
    log.bytes = sum(map(Change.size, log.changes))


def load_retries(file: sqlite3.Connection) -> dict[bytes, RetryRecord]:
    found = file.execute("SELECT session, body, crc FROM retries ORDER BY session, part")
    return rows.decode_retries(*rows.checked(found))
