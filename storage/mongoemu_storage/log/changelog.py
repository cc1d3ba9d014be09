"""The one log of changes. Change streams, snapshot reads, the oplog view and the disk read it."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import NamedTuple, Protocol

from mongoemu_storage.log.chains import Chains
from mongoemu_storage.log.clock import Clock
from mongoemu_storage.log.entries import Change, Origin, PatchedChange, Run

DEFAULT_LIMIT_BYTES = 64 * 1024 * 1024
READER_ALLOWANCE = 8  # the log grows to this many times its limit for a reader that is behind
_TRIM_TO = 0.95
_time_of = attrgetter("time")


class Reader(Protocol):
    def keep_from(self, wanted: int) -> int:
        """Return the first position that the reader still needs.

        The log calls this before it forgets the changes before `wanted`, so a reader may catch up.
        """


class Mark(NamedTuple):
    """The end of the log at some point, to `rewind` to."""

    position: int
    time: int
    last_change: int  # the cluster time of the last change
    bytes: int


class Tail(NamedTuple):
    """The log's last changes at some point, which `rewind` can bring back if they are lost."""

    floor: int  # the cluster time of the change before them
    changes: list[Change]


class ChangeLog:
    """A position counts changes since the first. The log holds those from `start` to `end`.

    It keeps the latest `limit_bytes` of changes. For readers that are behind, and for snapshots
    that clients may come back to, it keeps more, but never more than `ceiling_bytes`.
    """

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.changes: list[Change] = []  # some may be a `Run`, so read them with `between`
        self.chains = Chains()
        self.spent: list[list[Change]] = []  # cleared changes, to be freed later as that is slow
        self.start = 0
        self.end = 0
        self.durable_end = 0  # change streams read up to here
        self.bytes = 0
        self.time = int(clock.seconds()) << 32 | 1  # the cluster time; only `rewind` lowers it
        self.first_time = self.time
        self.floor = 0  # the time of the last change that is forgotten
        self.undone_time = 0  # changes up to this time may be missing, because of `rewind`
        self.rewinds = 0  # how often changes were removed from the end
        self.readers: set[Reader] = set()
        self.waiters: set[Callable[[], object]] = set()  # called when `durable_end` moves
        self.on_append: Callable[[], None] = self.publish  # a disk publishes after its sync
        self._snapshot_time: float = math.inf  # the oldest time of any snapshot read
        self._snapshot_millis = 0
        self.set_limit(DEFAULT_LIMIT_BYTES)

    def set_limit(self, limit_bytes: int, ceiling_bytes: int | None = None) -> None:
        self.limit_bytes = self._trim_at = limit_bytes
        self.ceiling_bytes = max(limit_bytes, ceiling_bytes or limit_bytes * READER_ALLOWANCE)

    def keep_snapshot(self, time: int, millis: int) -> None:
        """Keep the changes after `time` until they are `millis` old, also beyond the limit."""
        self._snapshot_time, self._snapshot_millis = min(self._snapshot_time, time), millis

    def append(self, changes: list[Change], origin: Origin | None = None, places: int = 1) -> None:
        """Log one commit. A `Run` comes alone, and takes a place for each of its changes."""
        wall = self.clock.millis()
        second = wall // 1000 << 32
        self.time = time = (second if second > self.time else self.time) + 1
        size = 0
        for index, change in enumerate(changes):
            change.time = time
            change.index = index
            change.wall = wall
            change.origin = origin
            if type(change) is PatchedChange or not change.record_id:
                self._update_chains(change)
            size += change.size()
        if places > 1:
            changes, size = changes * places, size * places
        self.bytes += size
        commit_start = self.end
        self.changes += changes
        self.end += len(changes)
        self.on_append()
        if self.bytes > self._trim_at:
            self._trim(min(commit_start, self.durable_end))

    def load(self, change: Change) -> None:
        """Add a change that a disk has stored, with its times already set."""
        if self.bytes > self.ceiling_bytes and change.index == 0:
            self.forget(self._position_leaving(self.ceiling_bytes, self.end))
        self._update_chains(change)
        self.bytes += change.size()
        self.changes.append(change)
        self.end = self.durable_end = self.end + 1
        self.time = max(self.time, change.time)

    def tick(self) -> int:
        """Advance the cluster time without logging, and return the new, unique time."""
        self.time = max(int(self.clock.seconds()) << 32, self.time) + 1
        return self.time

    def publish(self, end: int | None = None) -> None:
        self.durable_end = self.end if end is None else end
        if self.waiters:
            for wake in list(self.waiters):
                wake()

    def between(self, start: int, end: int) -> list[Change]:
        changes = self.changes[start - self.start : end - self.start]
        if Run not in map(type, changes):
            return changes
        return [c.change_at(at) if type(c) is Run else c for at, c in enumerate(changes, start)]

    def position_of(self, time: int, index: int = 0) -> int:
        """The position of the first change at or after this point."""
        first = self.start + bisect_left(self.changes, time, key=_time_of)
        if not index:
            return first
        commit = self.between(first, self.start + bisect_right(self.changes, time, key=_time_of))
        return first + bisect_left(commit, index, key=attrgetter("index"))

    def forget(self, position: int) -> None:
        """Drop what lies before the position."""
        if position > self.start:
            for _, change, places in self._entries_before(position):
                self.bytes -= change.size() * places
                if type(change) is PatchedChange:
                    self.chains.remove(change)
            self.floor = self._time_before(position)
            del self.changes[: position - self.start]
            self.start = position

    def _entries_before(self, stop: int) -> Iterator[tuple[int, Change, int]]:
        """Each entry's position, the entry, and how many places it takes."""
        position = self.start
        while position < stop:
            change = self.changes[position - self.start]
            places = min(change.end, stop) - position if type(change) is Run else 1
            yield position, change, places
            position += places

    def give_up(self, position: int) -> None:
        """`forget`, after readers have had the chance to catch up, whether or not they did."""
        for reader in list(self.readers):
            reader.keep_from(position)
        self.forget(position)

    def clear(self) -> None:
        """Forget all, so that no token or time from before can be resumed from."""
        self.spent.append(self.changes)
        self.chains.rebuild([])
        self.changes, self.start, self.bytes = [], self.end, 0
        self._snapshot_time, self._trim_at = math.inf, self.limit_bytes
        self.rewinds += 1
        self.floor = self.tick()
        self.tick()
        self.on_append()

    def take_back(self, position: int) -> list[Change]:
        """Remove the changes from `position` on, and return them.

        The caller undoes them in the data, and ends the readers that have gone past the position.
        """
        undone = self.between(position, self.end)
        del self.changes[position - self.start :]
        self._recount()
        self.end, self.durable_end = position, min(self.durable_end, position)
        self.rewinds += 1
        return undone

    def _recount(self) -> None:
        self.chains.rebuild(self.changes)
        self.bytes = sum([change.size() for change in self.changes])

    def mark(self) -> Mark:
        return Mark(self.end, self.time, self._time_before(self.end), self.bytes)

    def tail(self, position: int) -> Tail:
        return Tail(self._time_before(position), self.between(position, self.end))

    def holds(self, mark: Mark) -> bool:
        """Whether the log reaches the mark: the change before it is not forgotten or undone."""
        if not self.start <= mark.position <= self.end:
            return False
        return self._time_before(mark.position) == mark.last_change

    def _time_before(self, position: int) -> int:
        return self.changes[position - self.start - 1].time if position > self.start else self.floor

    def rewind(self, mark: Mark, tail: Tail, is_stored: bool) -> None:
        """Remove the changes since the mark, as if they had never been. The data is restored.

        If the log no longer reaches the mark, it starts anew with `tail`, which ends there.
        Positions never go back on a disk, so a log that is stored forgets the earlier changes too.
        """
        if is_stored or not self.holds(mark):
            self.clear()
            if not is_stored:
                self.floor, self.changes = tail.floor, tail.changes.copy()
                self.end = self.durable_end = mark.position
                self.start = self.end - len(self.changes)
                self._recount()
        elif self._is_chained_since(mark):
            self.take_back(mark.position)
        else:
            del self.changes[mark.position - self.start :]
            self.end = self.durable_end = mark.position
            self.bytes = mark.bytes
            self.rewinds += 1
        if not self.changes:
            self.floor = mark.last_change
        self.undone_time = max(self.undone_time, self.time)
        now = int(self.clock.seconds()) << 32
        if self.time >> 32 > max(mark.time, now) >> 32:  # the clock was moved, and is back
            self.time = max(mark.time, now) + 1

    def _is_chained_since(self, mark: Mark) -> bool:
        """Whether the changes after the mark may have altered those before it."""
        later = self.changes[mark.position - self.start :]
        if PatchedChange in map(type, later):
            return True
        return self.bytes - sum([change.size() for change in later]) != mark.bytes

    def detach_from_data(self) -> None:
        """Documents have changed without the log, so patches can no longer start from them."""
        self.bytes += self.chains.pin_all()

    def _update_chains(self, change: Change) -> None:
        if type(change) is PatchedChange:
            self.bytes += self.chains.extend(change)
        elif (uuid := change.dropped_uuid) is not None:
            self.bytes += self.chains.pin_collection(uuid)

    def _trim(self, furthest: int) -> None:
        """Forget what is beyond the limit and not needed, but nothing from `furthest` on."""
        limit, ceiling = self.limit_bytes, self.ceiling_bytes
        wanted = self._position_leaving(limit, min(furthest, self._needed_by_snapshots()))
        if self.bytes > ceiling:
            wanted = max(wanted, self._position_leaving(ceiling, furthest))
        needed = min([wanted, *(reader.keep_from(wanted) for reader in list(self.readers))])
        if needed < wanted:
            forced = self._position_leaving(min(ceiling, limit * READER_ALLOWANCE), wanted)
            needed = max(forced, self._commit_start(max(needed, self.start)))
        self.forget(needed)
        self._trim_at = max(limit, int(self.bytes / _TRIM_TO))

    def _needed_by_snapshots(self) -> int:
        if self._snapshot_time >= self.time:
            return self.end
        oldest = self.clock.millis() - self._snapshot_millis
        recent = self.start + bisect_left(self.changes, oldest, key=lambda change: change.wall)
        return max(recent, self.position_of(int(self._snapshot_time) + 1))

    def _position_leaving(self, size: int, furthest: int) -> int:
        """The first start of a commit, up to `furthest`, from which the log is within `size`."""
        excess = self.bytes - size * _TRIM_TO
        for position, change, places in self._entries_before(furthest):
            if excess <= 0 and change.index == 0:
                return position
            excess -= change.size() * places
        return max(furthest, self.start)

    def _commit_start(self, position: int) -> int:
        return position - self.between(position, position + 1)[0].index
