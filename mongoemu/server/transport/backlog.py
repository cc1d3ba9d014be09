"""A bound on the bytes held for messages that are half received, and replies that are half sent."""

import socket
from contextlib import suppress

from mongoemu.node.limits.memory import Memory
from mongoemu_wire import MAX_MESSAGE_BYTES

_LEAST_BYTES = 2 * MAX_MESSAGE_BYTES
_SHARE_OF_MAX_MEMORY = 4


class Backlog:
    """Counts buffered bytes. Past the bound, the clients that have stalled longest are cut off."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._held: dict[socket.socket, int] = {}  # the latest to make progress is last
        self.bytes = 0

    def hold(self, client: socket.socket, size: int) -> None:
        self.release(client)
        self._held[client] = size
        self.bytes += size
        while self.bytes > max(_LEAST_BYTES, self._memory.limit // _SHARE_OF_MAX_MEMORY):
            stalest = next(iter(self._held))
            self.release(stalest)
            with suppress(OSError):
                stalest.shutdown(socket.SHUT_RDWR)  # its own task wakes, and closes it

    def release(self, client: socket.socket) -> None:
        self.bytes -= self._held.pop(client, 0)
