"""The lock that `fsync` takes on the whole server."""

import trio

from mongoemu.node.limits.interruption import Interruptible


class WriteLock:
    """The `fsync` lock. New writes wait, while running writes and transactions may finish."""

    def __init__(self) -> None:
        self.count = 0
        self.waiting: set[Interruptible] = set()
        self.released = trio.Event()

    async def wait(self, operation: Interruptible) -> None:
        self.waiting.add(operation)
        try:
            await operation.wait(self.released)
        finally:
            self.waiting.remove(operation)
