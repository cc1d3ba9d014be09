"""Where an operation lets others run, waits, and notices a kill or its `maxTimeMS`."""

from __future__ import annotations

import math
import threading
import time
from typing import TYPE_CHECKING, Protocol, Self

import trio

from mongoemu.node.limits.watchdog import Watchdog
from mongoemu.query.turns import give_way
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError

if TYPE_CHECKING:
    from collections.abc import Container

    from mongoemu.node.limits.memory import Memory
    from mongoemu_storage.disk import Disk
    from mongoemu_storage.log.clock import Clock

TIME_SLICE_SECONDS = 0.002
_REST_SECONDS = 0.005
_MOST_UNSYNCED_BYTES = 4 * 1024 * 1024
_GIL_HANDOVER_SECONDS = 0.00001


def time_limit_exceeded() -> MongoError:
    return MongoError(codes.MaxTimeMSExpired, "operation exceeded time limit")


class Server(Protocol):
    """What operations need of their `Node` to take turns on its thread."""

    clock: Clock
    memory: Memory
    disk: Disk | None
    operations_seen: int
    yields: int

    @property
    def operations(self) -> Container[int]: ...


class Interruptible:
    """The base of `Operation`: it yields the server's thread, and enforces kills and deadlines."""

    deadline = math.inf
    killed: MongoError | None = None
    get_more: Self | None = None  # the `getMore` that is running this operation's cursor
    _waiting: trio.CancelScope | None = None
    _watchdog: Watchdog | None = None
    _awaited: trio.Event | None = None

    def __init__(self, node: Server) -> None:
        self.node = node
        node.operations_seen = self.id = node.operations_seen + 1
        self.started = node.clock.monotonic()
        self._yield_at = self.started + TIME_SLICE_SECONDS

    @property
    def is_asleep(self) -> bool:
        return self._awaited is not None and not self._awaited.is_set() and self.killed is None

    def limit_time(self, millis: int | None) -> None:
        """Apply a `maxTimeMS`."""
        if millis:
            self.deadline = self.started + millis / 1000

    def seconds_left(self) -> float:
        return (self.get_more or self).deadline - self.node.clock.monotonic()

    def check_interrupt(self) -> None:
        give_way()
        self._require_wanted()
        (self.get_more or self)._watch(self.node.clock.monotonic())

    def rest(self) -> None:
        """Make the next checkpoint sleep briefly, as the query is waiting for another thread."""
        (self.get_more or self)._yield_at = -math.inf

    def _watch(self, now: float) -> None:
        node = self.node
        self._watchdog = self._watchdog or Watchdog(node.memory, now)
        self._watchdog.check(now, node.operations_seen + node.yields, self.id in node.operations)

    def _require_wanted(self) -> None:
        running = self.get_more or self
        if running.killed is not None:
            raise MongoError(running.killed.code, running.killed.message)
        if running.deadline != math.inf and self.node.clock.monotonic() >= running.deadline:
            raise time_limit_exceeded()

    def kill(
        self, code: int = codes.Interrupted, message: str = "operation was interrupted"
    ) -> None:
        self.killed = MongoError(code, message)
        if self._waiting is not None:
            self._waiting.cancel()

    async def checkpoint(self) -> None:
        """Let others run if this operation has used its time slice. Data may change meanwhile."""
        monotonic = self.node.clock.monotonic
        now = monotonic()
        if now >= self._yield_at or now >= self.deadline:
            if threading.active_count() > 1:
                # Otherwise this thread takes the GIL back before a client in this process wakes.
                time.sleep(_GIL_HANDOVER_SECONDS)
            await trio.sleep(_REST_SECONDS if self._yield_at == -math.inf else 0)
            await self._let_disk_catch_up()
            self.node.yields += 1
            self._yield_at = monotonic() + TIME_SLICE_SECONDS
            self._require_wanted()
            self._watch(now)

    async def _let_disk_catch_up(self) -> None:
        """The log cannot forget changes before they are synced, so long writes wait for that."""
        disk = self.node.disk
        while disk is not None and disk.backlog_bytes > _MOST_UNSYNCED_BYTES:
            await trio.sleep(TIME_SLICE_SECONDS)

    async def wait(self, event: trio.Event, seconds: float = math.inf) -> bool:
        """Whether the event comes within `seconds`. A kill or `maxTimeMS` raises."""
        self._require_wanted()
        left = min(seconds, self.deadline - self.node.clock.monotonic())
        self._awaited = event
        with trio.move_on_after(max(left, 0)) as self._waiting:
            await event.wait()
        self._waiting = self._awaited = self._watchdog = None
        self._yield_at = self.node.clock.monotonic() + TIME_SLICE_SECONDS
        self._require_wanted()
        return event.is_set()
