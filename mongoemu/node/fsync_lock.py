"""The lock that `fsync` takes on the whole server."""

from __future__ import annotations

from typing import TYPE_CHECKING

import trio

from mongoemu.node.locks import has_written, may_write

if TYPE_CHECKING:
    from mongoemu.node.operation import Operation

_DRAIN_INTERVAL_SECONDS = 0.002


class WriteLock:
    """Holds back new writes. Those under way go on to their end, and so do their transactions."""

    def __init__(self) -> None:
        self.count = 0
        self.waiting: set[Operation] = set()
        self.released = trio.Event()

    def stops(self, operation: Operation) -> bool:
        return may_write(operation) and not has_written(operation.transaction)

    async def wait(self, operation: Operation) -> None:
        self.waiting.add(operation)
        try:
            await operation.wait(self.released)
        finally:
            self.waiting.remove(operation)

    async def drain(self, operation: Operation) -> None:
        node = operation.node
        while not self.released.is_set() and (
            any(other.locked and may_write(other) for other in node.operations.values())
            or any(map(has_written, node.sessions.transactions))
        ):
            await operation.wait(self.released, _DRAIN_INTERVAL_SECONDS)
