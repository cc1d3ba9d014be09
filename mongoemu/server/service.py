"""A running server. One nursery owns all its tasks, and shutdown is cancellation."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, closing
from os import PathLike

import trio

from mongoemu.commands.expiry import expire_documents
from mongoemu.commands.node import Node
from mongoemu.commands.topology import Topology
from mongoemu.server.lingering import Lingering
from mongoemu.server.listeners import accept_clients, is_loopback, listen
from mongoemu.settings import Settings
from mongoemu_storage.clock import Clock

_EXPIRY_INTERVAL_SECONDS = 1


class _RealTime(trio.abc.Clock):
    """trio's own clock would stand still in a test suite that freezes time."""

    def start_clock(self) -> None:
        pass

    def current_time(self) -> float:
        return Clock.monotonic()

    def deadline_to_sleep_time(self, deadline: float) -> float:
        return deadline - Clock.monotonic()


class Service:
    """Making one opens all that can fail, and raises `StartupError` if something does."""

    wait_for_disk: Callable[[], Awaitable[None]] | None = None

    def __init__(self, settings: Settings) -> None:
        with ExitStack() as resources:
            self._listeners = [resources.enter_context(opened) for opened in listen(settings)]
            host, self.port = self._listeners[0].getsockname()[:2]
            on_loopback = all(map(is_loopback, self._listeners))
            self.node = Node(settings, Topology(settings, self.port, on_loopback))
            self._lingering = resources.enter_context(closing(Lingering(self.node)))
            self._tasks: list[Callable[[], Awaitable[None]]] = [
                self._expire_regularly,
                self._monitor_ttl,
            ]
            if settings.dbpath is not None:
                self._open_disk(settings.dbpath, resources)
            if settings.verbose:
                from mongoemu.commands.reports import Reporter, print_report

                self.node.interceptors.insert(0, Reporter(print_report))
            if settings.auth:
                from mongoemu.commands.access.guard import Guard

                self.node.guard = Guard(self.node)
            self._resources = resources.pop_all()
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.uri = f"mongodb://{f'[{host}]' if ':' in host else host}:{self.port}"

    def run(self, until: Callable[[], Awaitable[object]]) -> None:
        """Serve on this thread. `until` starts when all is ready, and ends it by returning."""

        async def main() -> None:
            async with self._serving():
                await until()

        with self._resources:
            trio.run(main, clock=_RealTime())

    def _open_disk(self, path: str | PathLike[str], resources: ExitStack) -> None:
        from mongoemu.server.durability import Durability

        durability = Durability(self.node, path)
        resources.callback(durability.disk.close)
        self.node.disk = durability.disk
        self.node.interceptors.append(durability)
        self._tasks.append(durability.run)
        self.wait_for_disk = durability.wait_for_sync

    @asynccontextmanager
    async def _serving(self) -> AsyncIterator[None]:
        async with trio.open_nursery() as nursery:
            for listener in self._listeners:
                nursery.start_soon(accept_clients, self.node, listener, nursery, self._lingering)
            for task in self._tasks:
                nursery.start_soon(task)
            nursery.start_soon(self._cancel_at_shutdown, nursery.cancel_scope)
            yield
            nursery.cancel_scope.cancel()

    async def _cancel_at_shutdown(self, scope: trio.CancelScope) -> None:
        await self.node.shutdown.wait()
        scope.cancel()

    async def _expire_regularly(self) -> None:
        while True:
            await trio.sleep(_EXPIRY_INTERVAL_SECONDS)
            self.node.clock.follow_system()
            self.node.log.spent.clear()
            self.node.expire()

    async def _monitor_ttl(self) -> None:
        parameters, waited = self.node.parameters, 0
        while True:  # in short sleeps, so that a new `ttlMonitorSleepSecs` applies at once
            await trio.sleep(_EXPIRY_INTERVAL_SECONDS)
            waited += _EXPIRY_INTERVAL_SECONDS
            if waited >= parameters["ttlMonitorSleepSecs"] and parameters["ttlMonitorEnabled"]:
                waited = 0
                await expire_documents(self.node)
