"""The bodies of the file's rows, and their checksums."""

import sqlite3
import struct
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import Any
from zlib import crc32

from bson import Int64

from mongoemu_storage.collection import Collection
from mongoemu_storage.log.entries import Change, Origin, PatchedChange, Source, rewrite_change
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.transactions.retries import RetryRecord
from mongoemu_storage.values import codec
from mongoemu_storage.values.types import Document

RECORD_ID_BITS = 40  # a document's key is its collection's number, then its record id

# A change stores its kind as a place in this list, so new kinds go last.
_KINDS = (
    *("insert", "update", "replace", "delete", "create", "drop", "dropDatabase", "rename"),
    *("createIndexes", "dropIndexes", "modify", "searchIndexes"),
    "startIndexBuild",
)
_KIND_NUMBERS = {kind: number for number, kind in enumerate(_KINDS)}
# time, index, wall, kind, source, record id, and the lengths of before and after
_CHANGE = struct.Struct("<QIqBQQII")
_PATCHED = 0x80  # added to the kind: `before` is a patch, and `after` is there only if pinned

_Images = tuple[bytes | None, bytes | None]
ShareImages = Callable[[Source, int, bytes | None, bytes | None], _Images]
"""Given a record's `before` and `after`, returns equal bytes that may already be in memory."""


def row(key: Any, body: bytes) -> tuple[Any, bytes, int]:
    return key, body, crc32(body)


def checked(rows: Iterable[tuple[Any, bytes, int]]) -> tuple[tuple[Any, ...], tuple[bytes, ...]]:
    """The rows' keys and bodies. Raises if a body does not match its checksum."""
    keys, bodies, sums = tuple(zip(*rows)) or ((), (), ())
    if {*map(type, bodies)} - {bytes} or tuple(map(crc32, bodies)) != sums:
        raise sqlite3.DatabaseError("a row does not match its checksum")
    return keys, bodies


def encode_source(source: Source, **more: Any) -> bytes:
    db, name = source.namespace
    return codec.encode(
        {"db": db, "name": name, "uuid": source.uuid, "options": source.options, **more}
    )


def decode_source(body: Document) -> Source:
    namespace, searches = Namespace(body["db"], body["name"]), body.get("searchIndexes", ())
    return Source(namespace, body["uuid"], body["options"], tuple(searches))


def encode_collection(collection: Collection) -> bytes:
    source, specs = collection.source, [index.spec for index in collection.indexes]
    return encode_source(source, indexes=specs, searchIndexes=list(source.search_indexes))


def encode_change(change: Change, source: int) -> bytes:
    kind = _KIND_NUMBERS[change.kind]
    if type(change) is PatchedChange:
        kind, before, after = kind | _PATCHED, change.patch, change.after if change.pinned else b""
    else:
        before, after = change.before or b"", change.after or b""
    head = (change.time, change.index, change.wall, kind, source)
    rest: Document = {}
    if (detail := change.detail) is not None:
        rest["detail"] = detail
    if change.origin is not None and change.index == 0:
        rest |= {"lsid": change.origin.lsid, "txnNumber": Int64(change.origin.number)}
    parts = (before, after, codec.encode(rest) if rest else b"")
    return _CHANGE.pack(*head, change.record_id, len(before), len(after)) + b"".join(parts)


def source_key(body: bytes) -> int:
    """The key in `sources` that a stored change refers to."""
    return int(_CHANGE.unpack_from(body)[4])


def decode_changes(
    bodies: Iterable[bytes], sources: dict[int, Source], share: ShareImages
) -> Iterator[Change]:
    origin = None
    for body in bodies:
        time, index, wall, kind, source, record_id, before, after = _CHANGE.unpack_from(body)
        middle = _CHANGE.size + before
        end = middle + after
        images = body[_CHANGE.size : middle] or None, body[middle:end] or None
        rest = codec.decode(body[end:]) if end < len(body) else {}
        if record_id:
            images = share(sources[source], record_id, *images)
        change = _change(kind, sources[source], record_id, images, rest.get("detail"))
        if index == 0:
            origin = None
        if "lsid" in rest:
            origin = Origin(rest["lsid"], int(rest["txnNumber"]))
        change.time, change.index, change.wall, change.origin = time, index, wall, origin
        yield change


def _change(
    kind: int, source: Source, record_id: int, images: _Images, detail: Document | None
) -> Change:
    name, (before, after) = _KINDS[kind & ~_PATCHED], images
    if kind & _PATCHED:
        change = PatchedChange(name, source, record_id, None, after, detail, before or b"")
        change.pinned = after is not None
        return change
    if before is not None and after is not None:  # format 1 stored large documents whole too
        return rewrite_change(source, record_id, before, after, detail)
    return Change(name, source, record_id, before, after, detail)


def encode_retry_part(record: RetryRecord) -> bytes:
    """Encode the results added since the last save. A batch's inserts share one result."""
    unsaved = islice(record.results.items(), record.saved, None)
    results = []
    for _, run in groupby(unsaved, key=lambda item: id(item[1])):
        statements, same = zip(*run)
        results.append({"statements": list(statements), "result": same[0]})
    return codec.encode(
        {"txnNumber": Int64(record.number), "committed": record.committed, "results": results}
    )


def decode_retries(sessions: Iterable[bytes], bodies: Iterable[bytes]) -> dict[bytes, RetryRecord]:
    records: dict[bytes, RetryRecord] = {}
    for session, part in zip(sessions, map(codec.decode, bodies)):
        record = records.setdefault(session, RetryRecord(int(part["txnNumber"])))
        record.committed = part["committed"]
        for run in part["results"]:
            record.results.update(dict.fromkeys(run["statements"], run["result"]))
        record.saved = len(record.results)
    return records
