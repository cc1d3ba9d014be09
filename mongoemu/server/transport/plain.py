"""Bytes to and from one client."""

import socket
from contextlib import suppress

import trio

from mongoemu.server.transport.backlog import Backlog
from mongoemu.server.transport.lingering import Lingering

_RECEIVE_BYTES = 1 << 16


class Transport:
    """A plain non-blocking socket: trio's streams would cost a fifth of a short round trip."""

    def __init__(self, connected: socket.socket, lingering: Lingering, backlog: Backlog) -> None:
        connected.setblocking(False)
        if connected.family in (socket.AF_INET, socket.AF_INET6):
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = connected
        self._lingering = lingering
        self._backlog = backlog
        lingering.watch(connected)

    async def receive(self) -> bytes:
        """The next bytes; empty once the client has closed. Other ready tasks run first."""
        lingering = self._lingering
        if lingering.is_crowded:
            data = await lingering.receive_in_turn(self.socket, _RECEIVE_BYTES)
        else:
            if lingering.is_loop_due() and lingering.may_wait():
                await trio.lowlevel.checkpoint()  # while the client is busy with its reply
                lingering.loop_has_run()
            data = lingering.receive(self.socket, _RECEIVE_BYTES) if lingering.may_wait() else None
        while data is None:
            await trio.lowlevel.wait_readable(self.socket)
            lingering.loop_has_run()
            try:
                data = self.socket.recv(_RECEIVE_BYTES)
            except BlockingIOError:
                continue
        return data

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
            self._backlog.hold(self.socket, len(data))
            await trio.lowlevel.wait_writable(self.socket)
            self._backlog.release(self.socket)

    async def receive_rest(self, held: int) -> bytes:
        """Receive more of a message, of which `held` bytes are buffered already."""
        self._backlog.hold(self.socket, held)
        data = await self.receive()
        self._backlog.release(self.socket)
        return data

    def has_input(self) -> bool:
        try:
            return bool(self.socket.recv(1, socket.MSG_PEEK))
        except OSError:
            return False

    def has_left(self) -> bool:
        try:
            return not self.socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def hang_up(self) -> None:
        """Shut the socket down. Unlike `close`, this works even if a forked process has a copy."""
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._backlog.release(self.socket)
        self._lingering.unwatch(self.socket)
        trio.lowlevel.notify_closing(self.socket)
        self.socket.close()
