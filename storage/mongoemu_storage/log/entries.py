"""The entries of the change log: what one write did, and to which collection."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from bson import Binary

from mongoemu_storage.log.patches import apply_patch, make_patch
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.codec import decode, enclose, encode, field_end
from mongoemu_storage.values.types import Document

SEARCH_INDEXES = "searchIndexes"
"""The `kind` of a change to search indexes, which change streams and the oplog do not show."""

_ENTRY_BYTES = 200
_DIFF_BYTES = 80
_DETAIL_BYTES = 1000
_PATCHED_ENTRY_BYTES = 200  # in addition to `_ENTRY_BYTES`
_SMALL_DOCUMENT_BYTES = 4096  # a patch would save too little to pay for the time that it takes


class Source(NamedTuple):
    """A collection as it was when it changed. A view or a whole database has no UUID."""

    namespace: Namespace
    uuid: Binary | None
    options: Document
    search_indexes: tuple[Document, ...] = ()  # each with its id, name, type, definition, version

    @property
    def time_series(self) -> Document | None:
        """A time series' `timeField`, `metaField` and bucketing; None for any other type."""
        return self.options.get("timeseries")

    @property
    def type(self) -> str:
        """Its type as `listCollections` and change events name it."""
        if "viewOn" in self.options:
            return "view"
        return "collection" if self.time_series is None else "timeseries"


class Origin(NamedTuple):
    """The transaction that a change was part of."""

    lsid: Document
    number: int


class Change:
    """One write. The changes of one commit share `time` and count `index` up from 0.

    | kind | before, after | detail |
    |---|---|---|
    | insert, replace, delete | the document's bytes | |
    | update | the document's bytes | mongod's `$v: 2` diff |
    | create | | `options`, `idIndex` |
    | startIndexBuild | | `indexes`, and `build`, a UUID that its createIndexes has too |
    | createIndexes, dropIndexes | | `indexes` |
    | modify | | `change` (collMod's fields), `options` and `indexes` now, `previousIndexes` |
    | rename | | `to`; if it replaced a collection, `dropTarget` (a UUID) and its `count` |
    | drop | | `count`, of its documents. Format 1 did not store counts |
    | dropDatabase, searchIndexes | | |

    It keeps documents and diffs as bytes: a decoded document takes ten times the memory.
    """

    __slots__ = (
        "_after",
        "_before",
        "_detail",
        "index",
        "kind",
        "origin",
        "record_id",
        "source",
        "time",
        "wall",
    )
    time: int  # a timestamp as one number: seconds << 32 | increment
    index: int
    wall: int  # milliseconds
    origin: Origin | None

    def __init__(
        self,
        kind: str,
        source: Source,
        record_id: int = 0,
        before: bytes | None = None,
        after: bytes | None = None,
        detail: Document | None = None,
    ) -> None:
        self.kind = kind
        self.source = source
        self.record_id = record_id
        self._before = before
        self._after = after
        self._detail = encode(detail) if detail is not None and kind == "update" else detail

    @property
    def before(self) -> bytes | None:
        return self._before

    @property
    def after(self) -> bytes | None:
        return self._after

    @property
    def key(self) -> bytes:
        """The BSON of the written document's `{_id: ...}`."""
        return _document_key(self._after or self._before or b"")

    @property
    def document_bytes(self) -> int:
        """The size of the document that was written or deleted."""
        return len(self._after or self._before or b"")

    @property
    def detail(self) -> Document | None:
        return decode(self._detail) if isinstance(self._detail, bytes) else self._detail

    @property
    def namespaces(self) -> tuple[Namespace, ...]:
        """The names that it affects: two for a rename, otherwise one."""
        if self.kind == "rename" and self.detail is not None:
            return self.source.namespace, Namespace.parse(self.detail["to"])
        return (self.source.namespace,)

    @property
    def dropped_uuid(self) -> Binary | None:
        """The collection that this change removed from the catalog, if any."""
        if self.kind == "rename":
            return (self.detail or {}).get("dropTarget")
        return self.source.uuid if self.kind == "drop" else None

    def size(self) -> int:
        """About the memory that it keeps alive. Successive changes share a version's bytes."""
        before, after, detail = self._before, self._after, self._detail
        size = _ENTRY_BYTES if after is None else _ENTRY_BYTES + len(after)
        if before is not None and size < _ENTRY_BYTES + len(before):
            size = _ENTRY_BYTES + len(before)
        if detail is None:
            return size
        return size + (len(detail) + _DIFF_BYTES if type(detail) is bytes else _DETAIL_BYTES)


class Run(Change):
    """Stands in the log for each of one commit's inserts or deletes, as most are never read."""

    __slots__ = ("_changes", "_ids", "_position", "_raws", "_size")

    def __init__(
        self, kind: str, source: Source, ids: Sequence[int], raws: list[bytes], position: int
    ) -> None:
        self.kind, self.source, self.record_id = kind, source, ids[0]
        self._ids, self._raws, self._position = ids, raws, position
        self._size = _ENTRY_BYTES + sum(map(len, raws)) // len(raws)
        self._changes: list[Change] = []

    def size(self) -> int:
        return self._size

    @property
    def end(self) -> int:
        return self._position + len(self._raws)

    def change_at(self, position: int) -> Change:
        if not self._changes:
            for index, (record_id, raw) in enumerate(zip(self._ids, self._raws)):
                before, after = (None, raw) if self.kind == "insert" else (raw, None)
                self._changes.append(
                    new := Change(self.kind, self.source, record_id, before, after)
                )
                new.time, new.index, new.wall, new.origin = self.time, index, self.wall, None
        return self._changes[position - self._position]


class PatchedChange(Change):
    """An update or replacement of a large document, which keeps only a patch to undo it.

    The changes of one document form a chain, in which `after` is the next change's `before`. The
    last in a chain holds a whole version. That costs nothing while it is the stored document or
    another entry holds it; otherwise the change is `pinned`, and counts those bytes as its own.
    """

    __slots__ = ("_key", "_length", "depth", "next", "patch", "pinned")

    def __init__(
        self,
        kind: str,
        source: Source,
        record_id: int,
        before: bytes | None,
        after: bytes | None,
        detail: Document | None,
        patch: bytes,
    ) -> None:
        """`before` is held only until it is logged. A row from the disk may lack both versions."""
        super().__init__(kind, source, record_id, before, None, detail)
        self.patch = patch
        self.next: PatchedChange | None = None
        self.depth = 0  # how many changes come before it in its chain
        self.pinned = False
        self._key = b""
        self._length = 0
        if after is not None:
            self.end_chain(after)

    def end_chain(self, after: bytes) -> None:
        self._after, self.next = after, None
        self._key, self._length = _document_key(after), len(after)

    def follow(self, last: PatchedChange | None) -> bool:
        """Continue the chain of `last`, unless the document has changed otherwise since then."""
        before, self._before = self._before, None
        if last is None or (before is not None and last._after not in (None, before)):
            return False
        last._after, last.next = None, self
        self.depth = last.depth + 1
        return True

    def holds_at_most(self, size: int) -> bool:
        """Whether it holds a whole version, of at most `size` bytes."""
        return self._after is not None and self._length <= size

    @property
    def before(self) -> bytes:
        return self._undo_from(self)

    @property
    def after(self) -> bytes:
        return (self._after or b"") if self.next is None else self._undo_from(self.next)

    @property
    def key(self) -> bytes:
        return self._key or self._last()._key

    @property
    def document_bytes(self) -> int:
        """After a restart, this is the size of a later version."""
        return self._length or self._last()._length

    def size(self) -> int:
        size = _ENTRY_BYTES + _PATCHED_ENTRY_BYTES + len(self.patch)
        if self._detail is not None:
            size += len(self._detail) + _DIFF_BYTES
        return size + self._length if self.pinned else size

    def _last(self) -> PatchedChange:
        change = self
        while change.next is not None:
            change = change.next
        return change

    @staticmethod
    def _undo_from(change: PatchedChange) -> bytes:
        patches = [change.patch]
        while change.next is not None:
            change = change.next
            patches.append(change.patch)
        document = bytearray(change.after)
        for patch in reversed(patches):
            apply_patch(document, patch)
        return bytes(document)


def rewrite_change(
    source: Source, record_id: int, before: bytes, after: bytes, diff: Document | None
) -> Change:
    """The entry for an update, or for a replacement if there is no `diff`."""
    kind = "replace" if diff is None else "update"
    if len(before) > _SMALL_DOCUMENT_BYTES:
        patch = make_patch(after, before)
        if len(patch) + _PATCHED_ENTRY_BYTES < len(before):
            return PatchedChange(kind, source, record_id, before, after, diff, patch)
    return Change(kind, source, record_id, before, after, diff)


def _document_key(raw: bytes) -> bytes:
    if raw.startswith(b"_id\0", 5) and (end := field_end(raw, 4)):
        return enclose(raw[4:end])
    return encode({name: value for name, value in decode(raw).items() if name == "_id"})
