"""Keeps the server responsive while one document takes long, as with JavaScript or nested loops.

Such a query runs on its own thread, which takes turns with the server's: the two never run Python
at once, so nothing needs a lock. A turn that ends in mid-document yields an empty batch.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from threading import Condition, Thread, current_thread
from typing import Any, TypeVar

from mongoemu.query.context import Context
from mongoemu_storage.log.clock import Clock

Item = TypeVar("Item")

_TURN_SECONDS = 0.002
_SLOW_BATCH_SECONDS = 0.02


class _Abandoned(BaseException):
    """Raised in a worker to end it, when its batch is no longer wanted."""


class _Worker(Thread):
    """The thread that computes a query's next non-empty batch."""

    def __init__(self, batches: Iterator[list[Any]]) -> None:
        super().__init__(name="mongoemu query", daemon=True)
        self._batches = batches
        self._changed = Condition()
        self._running = self.has_turn = True  # it starts with the turn
        self._abandoned = self.done = False
        self.aside_since: float | None = None
        self.batch: list[Any] | None = None
        self.errors: list[Exception] = []  # popped when raised, to avoid a reference cycle

    def run(self) -> None:
        try:
            while (batch := next(self._batches, None)) == []:
                give_way()
            self.batch = batch
        except _Abandoned:
            return
        except Exception as error:
            self.errors += [] if self._abandoned else [error]
        with self._changed:
            self.done, self._running = True, False
            self._changed.notify()

    def pause(self) -> None:
        with self._changed:
            self._running = False
            if not self.has_turn:
                self._changed.notify()

    def resume(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.has_turn or self._abandoned)
            if self._abandoned:
                raise _Abandoned
            self._running = True

    def give_turn(self) -> None:
        """Let the worker run for one turn, blocking the server's thread meanwhile."""
        with self._changed:
            self.has_turn = True
            self._changed.notify()
            if not self.done:
                self._changed.wait(_TURN_SECONDS)
            self.has_turn = False
            self._changed.wait_for(lambda: not self._running)

    def abandon(self) -> None:
        with self._changed:
            self._abandoned = True
            self._changed.notify()


def may_be_slow(context: Context) -> bool:
    return context.found.lengthy or context.found.loops


def in_turns(batches: Iterator[list[Item]], context: Context) -> Iterator[list[Item]]:
    return _paced(batches, context) if may_be_slow(context) else batches


def _paced(batches: Iterator[list[Item]], context: Context) -> Iterator[list[Item]]:
    """Yield the batches, on a worker thread if the query is `lengthy` or a batch was slow."""
    while True:
        if context.found.lengthy and not takes_turns():
            batch = yield from _next_in_turns(batches, context)
        else:
            started = Clock.monotonic()
            batch = next(batches, None)
            if Clock.monotonic() - started > _SLOW_BATCH_SECONDS:
                context.found.lengthy = True
        if batch is None:
            return
        yield batch


def _next_in_turns(
    batches: Iterator[list[Item]], context: Context
) -> Generator[list[Item], None, list[Item] | None]:
    worker = _Worker(batches)
    worker.start()
    try:
        worker.give_turn()
        while not worker.done:
            yield []
            since = worker.aside_since
            if since is not None and Clock.monotonic() - since > _TURN_SECONDS:
                context.environment.rest()
            else:
                worker.give_turn()
    finally:
        worker.abandon()
    if worker.errors:
        raise worker.errors.pop()
    return worker.batch


def takes_turns() -> bool:
    """Whether the caller is on a query's own thread."""
    return type(current_thread()) is _Worker


def give_way() -> None:
    """Pause here if the turn is over."""
    worker = current_thread()
    if type(worker) is _Worker and not worker.has_turn:
        worker.pause()
        worker.resume()


@contextmanager
def aside() -> Iterator[None]:
    """Let the server run during the block, which must share no state with it."""
    worker = current_thread()
    if type(worker) is not _Worker:
        yield
        return
    worker.aside_since = Clock.monotonic()
    worker.pause()
    try:
        yield
    finally:
        worker.aside_since = None
        worker.resume()
