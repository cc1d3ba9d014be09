"""Lets a client's next command skip the event loop, whose turn costs as much as a short command.

After a reply, a connection waits here if nothing else in the server can run. It returns to the loop
as soon as another socket is ready, and at least once a time slice for timers and signals.

Sleeping and waking is just as costly, so it spins: always briefly, and for the whole wait if the
machine has an idle core.

When many clients keep the server busy, each one's next command is there by the time that the others
have had their turns. Then a connection only yields and reads, which costs less than having the loop
watch its socket.
"""

import math
import os
import selectors
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import trio

from mongoemu.node.limits.interruption import TIME_SLICE_SECONDS
from mongoemu.node.state import Node
from mongoemu.server.transport.cores import Cores

_WAIT_SECONDS = 0.001
_SPIN_SECONDS = 0.00005  # about what it would cost to sleep and be woken
_CROWDED_SECONDS = 0.25  # pause spinning this long after losing the core to another process
_CROWD = 3  # so many clients have sent a command at the same time
_MOST_WAITING_OPERATIONS = 32  # past this, looking at each costs more than the loop


class Lingering:
    def __init__(self, node: Node) -> None:
        self._operations = node.operations
        self._monotonic = node.clock.monotonic
        self._selector = selectors.DefaultSelector()
        self._cores = Cores()
        self._until = 0.0
        self._turns = 0
        self.is_crowded = False
        self._spin_from = 0.0 if hasattr(os, "sched_yield") else math.inf

    def watch(self, watched: socket.socket) -> None:
        self._selector.register(watched, selectors.EVENT_READ)

    def unwatch(self, watched: socket.socket) -> None:
        self._selector.unregister(watched)

    @contextmanager
    def watching(self, watched: socket.socket | trio.socket.SocketType) -> Iterator[None]:
        self._selector.register(watched, selectors.EVENT_READ)
        try:
            yield
        finally:
            self._selector.unregister(watched)

    def close(self) -> None:
        self._selector.close()
        self._cores.close()

    def loop_has_run(self) -> None:
        self._until = self._monotonic() + TIME_SLICE_SECONDS

    def may_wait(self) -> bool:
        """Whether a connection may block here: every operation in the server is asleep."""
        operations = self._operations
        return not operations or (
            len(operations) <= _MOST_WAITING_OPERATIONS
            and all(operation.is_asleep for operation in operations.values())
        )

    def is_loop_due(self) -> bool:
        return self._monotonic() > self._until

    async def receive_in_turn(self, own: socket.socket, most: int) -> bytes | None:
        """The bytes that are on this socket once all other tasks have run, or else None."""
        self._turns = turn = self._turns + 1
        await trio.lowlevel.checkpoint()
        if turn == self._turns:  # no other connection has answered a command meanwhile
            self.is_crowded = False
        try:
            return own.recv(most)
        except BlockingIOError:
            return None

    def receive(self, own: socket.socket, most: int) -> bytes | None:
        """The next bytes on this socket; None if they are slow, or another is ready first."""
        monotonic, select = self._monotonic, self._selector.select
        now, ready = monotonic(), select(0)
        end = now + _WAIT_SECONDS
        spins = now > self._spin_from and threading.active_count() == 1
        while spins and not ready:
            began = now
            while (now := monotonic()) < began + _SPIN_SECONDS:
                try:
                    return own.recv(most)
                except BlockingIOError:
                    os.sched_yield()  # the client may be waiting for this very core
            if now > began + _WAIT_SECONDS:  # another process took the core
                self._spin_from = now + _CROWDED_SECONDS
            if spins := now < end and self._cores.are_enough():
                ready = select(0)
        ready = ready or select(max(end - now, 0))
        self.is_crowded = len(ready) >= _CROWD
        try:
            return own.recv(most) if len(ready) == 1 and ready[0][0].fileobj is own else None
        except BlockingIOError:
            return None
