"""The one log of changes. Change streams, snapshot reads, the oplog view and the disk read it."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple, Protocol

from bson import Binary

from mongoemu_storage.log.clock import Clock
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.codec import decode, encode
from mongoemu_storage.values.types import Document

DEFAULT_LIMIT_BYTES = 64 * 1024 * 1024
UNREAD_LIMIT_BYTES = 8 * 1024 * 1024
READER_ALLOWANCE = 8  # the log grows to this many times its limit for a reader that is behind
ENTRY_BYTES = 200
_DIFF_BYTES = 80
_DETAIL_BYTES = 1000
_TRIM_TO = 0.95


class Source(NamedTuple):
    """A collection as it was when it changed. A view or a whole database has no UUID."""

    namespace: Namespace
    uuid: Binary | None
    options: Document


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
    | createIndexes, dropIndexes | | `indexes` |
    | modify | | `change` (collMod's fields), `options` and `indexes` now, `previousIndexes` |
    | rename | | `to`, and `dropTarget` (a UUID) if it replaced a collection |
    | drop, dropDatabase | | |

    It keeps documents and diffs as bytes: a decoded document takes ten times the memory.
    """

    __slots__ = (
        "_detail",
        "after",
        "before",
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
        self.before = before
        self.after = after
        self._detail = encode(detail) if detail is not None and kind == "update" else detail

    @property
    def detail(self) -> Document | None:
        return decode(self._detail) if isinstance(self._detail, bytes) else self._detail

    def size(self) -> int:
        """About the memory that it keeps alive; an update shares `before` with an earlier one."""
        size, detail = ENTRY_BYTES + len(self.after or self.before or b""), self._detail
        if detail is None:
            return size
        return size + (len(detail) + _DIFF_BYTES if type(detail) is bytes else _DETAIL_BYTES)


class Reader(Protocol):
    def keep_from(self, wanted: int) -> int:
        """The log wants to forget what lies before `wanted`: catch up, or name what you need."""


class ChangeLog:
    """A position counts changes since the first. The log holds those from `start` to `end`."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.changes: list[Change] = []
        self.spent: list[list[Change]] = []  # freeing them is slow, so it is left for later
        self.start = 0
        self.end = 0
        self.durable_end = 0  # change streams read up to here
        self.bytes = 0
        self.time = int(clock.seconds()) << 32 | 1  # the cluster time; it never goes back
        self.first_time = self.time
        self.floor = 0  # the time of the last change that is forgotten
        self.readers: set[Reader] = set()
        self.waiters: set[Callable[[], object]] = set()  # called when `durable_end` moves
        self.on_append: Callable[[], None] = self.publish  # a disk publishes after its sync
        self.set_limit(DEFAULT_LIMIT_BYTES)

    def set_limit(self, limit_bytes: int) -> None:
        self.limit_bytes = self._trim_at = limit_bytes
        self._data_bytes: Callable[[], int] | None = None

    def economize(self, data_bytes: Callable[[], int]) -> None:
        """Until `keep_in_full`, keep only `UNREAD_LIMIT_BYTES` more than the data's own size."""
        self._data_bytes, self._trim_at = data_bytes, UNREAD_LIMIT_BYTES

    def keep_in_full(self) -> None:
        """A client has read the log, and so may come back to resume."""
        self._data_bytes = None

    def append(self, changes: list[Change], origin: Origin | None = None) -> None:
        """Log one commit."""
        wall = self.clock.millis()
        second = wall // 1000 << 32
        self.time = time = (second if second > self.time else self.time) + 1
        for index, change in enumerate(changes):
            change.time = time
            change.index = index
            change.wall = wall
            change.origin = origin
            self.bytes += change.size()
        commit_start = self.end
        self.changes += changes
        self.end += len(changes)
        self.on_append()
        if self.bytes > self._trim_at:
            self._trim(min(commit_start, self.durable_end))

    def tick(self) -> int:
        """A cluster time that nothing else will have."""
        self.time = max(int(self.clock.seconds()) << 32, self.time) + 1
        return self.time

    def publish(self, end: int | None = None) -> None:
        self.durable_end = self.end if end is None else end
        if self.waiters:
            for wake in list(self.waiters):
                wake()

    def between(self, start: int, end: int) -> list[Change]:
        return self.changes[start - self.start : end - self.start]

    def position_of(self, time: int, index: int = 0) -> int:
        """The position of the first change at or after this point."""
        return self.start + bisect_left(
            self.changes, (time, index), key=lambda c: (c.time, c.index)
        )

    def forget(self, position: int) -> None:
        """Drop what lies before the position."""
        forgotten = self.changes[: position - self.start]
        if forgotten:
            del self.changes[: len(forgotten)]
            self.bytes -= sum(map(Change.size, forgotten))
            self.floor = forgotten[-1].time
            self.start = position

    def clear(self) -> None:
        """Forget all, so that no token or time from before can be resumed from."""
        self.spent.append(self.changes)
        self.changes, self.start, self.bytes = [], self.end, 0
        self.floor = self.tick()
        self.tick()
        self.on_append()

    def take_back(self) -> list[Change]:
        """Remove the changes that are not durable."""
        undone = self.between(self.durable_end, self.end)
        del self.changes[self.durable_end - self.start :]
        self.bytes -= sum(map(Change.size, undone))
        self.end = self.durable_end
        return undone

    def _trim(self, furthest: int) -> None:
        limit = self.limit_bytes
        if self._data_bytes is not None:
            limit = min(limit, UNREAD_LIMIT_BYTES + self._data_bytes())
        wanted = self._position_leaving(limit, furthest)
        needed = min([wanted, *(reader.keep_from(wanted) for reader in list(self.readers))])
        if needed < wanted:
            forced = self._position_leaving(self.limit_bytes * READER_ALLOWANCE, furthest)
            needed = max(forced, self._commit_start(max(needed, self.start)))
        self.forget(needed)
        self._trim_at = max(limit, int(self.bytes / _TRIM_TO))

    def _position_leaving(self, size: int, furthest: int) -> int:
        """The first start of a commit, up to `furthest`, from which the log is within `size`."""
        excess = self.bytes - size * _TRIM_TO
        for position, change in zip(range(self.start, furthest), self.changes):
            if excess <= 0 and change.index == 0:
                return position
            excess -= change.size()
        return max(furthest, self.start)

    def _commit_start(self, position: int) -> int:
        return position - self.changes[position - self.start].index
