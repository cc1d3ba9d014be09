"""Stops an operation that holds up the server for too long, or is about to exhaust its memory."""

from threading import get_ident
from time import thread_time

from mongoemu.node.limits import machine
from mongoemu.node.limits.memory import Memory
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError

LONGEST_HOLD_SECONDS = 5  # of CPU time, so that a busy machine fails no command
_LOOK_SECONDS = 0.02
_LEAST_ALLOWANCE = 512 << 20
_HARMLESS_GROWTH = 64 << 20


class Watchdog:
    """Watches one operation. It is charged with all the memory that the process gains."""

    __slots__ = ("_first_resident", "_held_since", "_look_at", "_memory", "_turn")

    def __init__(self, memory: Memory, now: float) -> None:
        self._memory = memory
        self._look_at = now + _LOOK_SECONDS
        self._first_resident: int | None = None
        self._turn = (0, 0)
        self._held_since = 0.0

    def check(self, now: float, turns: int, under_way: bool) -> None:
        """Raise if the operation has run too long without yielding, or uses too much memory.

        `turns` rises whenever another operation may have run. A stored validator is not
        `under_way`, and must not be blamed for the memory that others take.
        """
        if now >= self._look_at:
            self._check_hold(turns)
            if under_way:
                self._check_memory()
            self._look_at = now + _LOOK_SECONDS

    def _check_hold(self, turns: int) -> None:
        now = thread_time()
        turn = turns, get_ident()
        if turn != self._turn:
            self._turn, self._held_since = turn, now
        elif now - self._held_since > LONGEST_HOLD_SECONDS:
            raise MongoError(
                codes.ExceededTimeLimit,
                f"mongoemu stops work that it cannot pause after {LONGEST_HOLD_SECONDS} seconds "
                "of CPU time",
            )

    def _check_memory(self) -> None:
        resident = machine.resident_bytes()
        if self._first_resident is None:
            self._first_resident = resident
        growth = resident - self._first_resident
        allowance = max(self._memory.limit, _LEAST_ALLOWANCE)
        if growth > allowance or (growth > _HARMLESS_GROWTH and machine.is_nearly_full()):
            raise MongoError(
                codes.ExceededMemoryLimit,
                f"mongoemu cannot spill to disk, and stopped the operation at {growth >> 20} MB",
            )
