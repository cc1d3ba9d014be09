"""The listening sockets of a running server, which an outage closes and opens again."""

import os
import socket
import sys
from collections.abc import Awaitable, Callable
from typing import Any

import trio

from mongoemu.server.listening.addresses import BACKLOG
from mongoemu.server.transport.lingering import Lingering


class _Port:
    def __init__(self, listener: socket.socket) -> None:
        self.listener = listener
        self._kind, self._family = type(listener), listener.family
        self._address: Any = listener.getsockname()
        self._mode = os.stat(self._address).st_mode if isinstance(self._address, str) else None

    def close(self) -> None:
        self.listener.close()
        # A socket that is bound but does not listen keeps others from taking the port. On macOS
        # it would make clients hang where they should be refused.
        if sys.platform != "darwin":
            self._bind()

    def listen(self) -> None:
        if self.listener.fileno() == -1:
            self._bind()
        self.listener.listen(BACKLOG)

    def _bind(self) -> None:
        self.listener = listener = self._kind(self._family)
        listener.setblocking(False)
        if self._mode is not None:
            os.unlink(self._address)
        elif sys.platform != "win32":  # there it would mean sharing the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if self._family == socket.AF_INET6:
            listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        listener.bind(self._address)
        if self._mode is not None:
            os.chmod(self._address, self._mode)


class Ports:
    def __init__(
        self,
        listeners: list[socket.socket],
        lingering: Lingering,
        accept: Callable[[socket.socket], Awaitable[None]],
        nursery: trio.Nursery,
    ) -> None:
        self._ports = list(map(_Port, listeners))
        self._lingering = lingering
        self._accept = accept
        self._nursery = nursery
        self._is_open = False

    def open(self) -> None:
        if not self._is_open:
            self._is_open = True
            for port in self._ports:
                port.listen()
                self._lingering.watch(port.listener)
                self._nursery.start_soon(self._accept, port.listener)

    def refuse(self) -> None:
        if self._is_open:
            self._is_open = False
            for port in self._ports:
                self._lingering.unwatch(port.listener)
                trio.lowlevel.notify_closing(port.listener)
                port.close()

    def close(self) -> None:
        for port in self._ports:
            port.listener.close()
