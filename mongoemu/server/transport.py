"""Bytes to and from one client."""

import socket

import trio

from mongoemu.server.lingering import Lingering

_RECEIVE_BYTES = 1 << 16


class Transport:
    """A plain non-blocking socket: trio's streams would cost a fifth of a short round trip."""

    def __init__(self, connected: socket.socket, lingering: Lingering) -> None:
        connected.setblocking(False)
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = connected
        self._lingering = lingering
        lingering.watch(connected)

    async def receive(self) -> bytes:
        """Empty once the client has closed. If others have work, they get their turn first."""
        while True:
            if not self._lingering.is_next(self.socket):
                await trio.lowlevel.wait_readable(self.socket)
                self._lingering.loop_has_run()
            try:
                return self.socket.recv(_RECEIVE_BYTES)
            except BlockingIOError:
                continue

    async def send(self, data: bytes) -> None:
        rest: bytes | memoryview = data
        while True:
            try:
                sent = self.socket.send(rest)
            except BlockingIOError:
                sent = 0
            if sent == len(rest):
                return
            rest = memoryview(rest)[sent:]
            await trio.lowlevel.wait_writable(self.socket)

    def close(self) -> None:
        self._lingering.unwatch(self.socket)
        trio.lowlevel.notify_closing(self.socket)
        self.socket.close()
