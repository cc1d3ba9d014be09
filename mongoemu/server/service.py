"""A running server. One nursery owns all its tasks, and shutdown is cancellation."""

import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import trio

from mongoemu.execution.kinds.tables import table_of
from mongoemu.node.settings import FilePath, Settings
from mongoemu.node.state import Node
from mongoemu.node.topology import Topology
from mongoemu.node.unexpected import contained
from mongoemu.server.listening.accepting import accept_clients, transport_maker
from mongoemu.server.listening.addresses import Addresses
from mongoemu.server.listening.ports import Ports
from mongoemu.server.milestones import log_elections, log_start
from mongoemu.server.transport.backlog import Backlog
from mongoemu.server.transport.lingering import Lingering
from mongoemu.server.transport.plain import Transport
from mongoemu_storage.log.clock import Clock

if TYPE_CHECKING:
    from mongoemu.node.members.member import Member

Seed = Callable[["Service"], Awaitable[None]]

_EXPIRY_INTERVAL_SECONDS = 1


class _RealTime(trio.abc.Clock):
    """A real-time clock for trio, whose own would stand still in a test suite that freezes time."""

    def start_clock(self) -> None:
        pass

    def current_time(self) -> float:
        return Clock.monotonic()

    def deadline_to_sleep_time(self, deadline: float) -> float:
        return deadline - Clock.monotonic()


class Service:
    """A server's sockets and state. The constructor opens them, or raises `StartupError`."""

    wait_for_disk: Callable[[], Awaitable[None]] | None = None
    _store_now: Callable[[], None] | None = None

    def __init__(self, settings: Settings, seed: Seed | None = None) -> None:
        self._seed = seed
        with ExitStack() as resources:
            if settings.members == 1:
                self._row = [Addresses(settings, resources)]
            else:
                from mongoemu.server.listening.member_ports import listen_in_a_row

                self._row = listen_in_a_row(settings, resources)
            addresses = self._row[0]
            self.listeners, self.port = addresses.sockets, addresses.port
            topology = Topology(settings, self.port, addresses.on_loopback)
            topology.member["host"] = settings.advertise or addresses.for_replica_set
            self.node = Node(settings, topology, table_of)
            self.lingering = resources.enter_context(closing(Lingering(self.node)))
            self._backlog = Backlog(self.node.memory)
            self._make_transport = transport_maker(settings, self.lingering, self._backlog)
            self._tasks: list[Callable[[], Awaitable[None]]] = [
                self._expire_regularly,
                self._monitor_ttl,
                partial(log_elections, self.node),
            ]
            if settings.dbpath is not None:
                self._open_disk(settings.dbpath, resources)
            resources.enter_context(closing(self.node.server_log)).open()
            if settings.profile:
                from mongoemu.commands.controls.watching.profiler import profile_always

                self.node.interceptors.append(profile_always)
            if settings.verbose:
                from mongoemu.commands.controls.watching.reports import print_report, report_to

                report_to(self.node, self._log_report if settings.logpath else print_report)
            self._resources = resources.pop_all()
        self.uri = "mongodb://" + ",".join(each.for_uri for each in self._row)
        if settings.tlsMode == "requireTLS":
            self.uri += "/?tls=true"

    def run(
        self, until: Callable[[], Awaitable[object]], on_ready: Callable[[], None] = lambda: None
    ) -> None:
        """Serve on this thread. `until` starts when all is ready, and ends it by returning.

        `on_ready` is called just before, and before the log says so.
        A seed that cannot be loaded raises `StartupError`.
        """

        async def main() -> None:
            if (folder := self.node.settings.timeZoneInfo) is not None:
                from mongoemu.query.calendar.zones import RULES_FOLDER

                RULES_FOLDER.set(os.path.abspath(folder))
            await self._prepare()
            async with self._serving():
                on_ready()
                log_start(self.node, [name for each in self._row for name in each.names])
                await until()
            self.node.server_log.write("CONTROL", 23138, "Shutting down", exitCode=0)

        with self._resources:
            trio.run(main, clock=_RealTime())

    async def _prepare(self) -> None:
        """Load the seed, before serving begins, so that it is stored either whole or not at all."""
        node, settings = self.node, self.node.settings
        if self._seed is not None:
            from mongoemu.node.monitoring.instruments import clear_instruments

            interceptors, node.interceptors = node.interceptors, []
            await self._seed(self)
            clear_instruments(node)  # the official image restarts the server here
            node.interceptors = interceptors
            if self._store_now is not None:
                self._store_now()
        if settings.auth:
            from mongoemu.commands.access.guard import Guard

            node.guard = Guard(node)

    def _log_report(self, report: object) -> None:
        self.node.server_log.write("COMMAND", 51803, "Slow query", summary=repr(report))

    def _open_disk(self, path: FilePath, resources: ExitStack) -> None:
        from mongoemu.execution.kinds.server_documents import resume_configuration
        from mongoemu.server.durability import Durability

        durability = Durability(self.node, path)
        resources.callback(durability.disk.close)
        self.node.disk = durability.disk
        resume_configuration(self.node)
        self.node.interceptors.append(durability)
        self._tasks.append(durability.run)
        self.wait_for_disk = durability.wait_for_sync
        self._store_now = durability.store_now

    @asynccontextmanager
    async def serving_scripts(
        self, listener: socket.socket, admits: Callable[[socket.socket], bool]
    ) -> AsyncIterator[None]:
        """While the seed runs, serve the clients that it admits, also without TLS. Drop others."""
        node, settings = self.node, self.node.settings
        if settings.tlsMode == "requireTLS":
            settings = replace(settings, tlsMode="allowTLS")
        make_transport = transport_maker(settings, self.lingering, self._backlog)

        def if_admitted(connected: socket.socket) -> Transport:
            with ExitStack() as refused:
                refused.enter_context(connected)
                if not admits(connected):
                    raise ConnectionRefusedError
                refused.pop_all()
            return make_transport(connected)

        node.topology.serves_init_scripts = True
        async with trio.open_nursery() as nursery:
            for each in {*self.listeners, listener}:
                nursery.start_soon(accept_clients, node, each, nursery, if_admitted)
            yield
            nursery.cancel_scope.cancel()
        node.topology.serves_init_scripts = False

    @asynccontextmanager
    async def _serving(self) -> AsyncIterator[None]:
        async with trio.open_nursery() as nursery:
            self.node.tasks = nursery
            self.node.ports = self._ports_for(self._row[0], None)
            self.node.ports.open()
            self._start_members()
            for task in self._tasks:
                nursery.start_soon(task)
            nursery.start_soon(self._cancel_at_shutdown, nursery.cancel_scope)
            yield
            nursery.cancel_scope.cancel()

    def _ports_for(self, addresses: Addresses, member: "Member | None") -> Ports:
        async def accept(listener: socket.socket) -> None:
            await accept_clients(self.node, listener, self.node.tasks, self._make_transport, member)

        ports = Ports(addresses.sockets, self.lingering, accept, self.node.tasks)
        return self._resources.enter_context(closing(ports))

    def _start_members(self) -> None:
        node = self.node
        if node.settings.members > 1:
            from mongoemu.server.listening.member_ports import start_members

            start_members(node, self._row, self._ports_for)
        elif node.disk is not None and node.settings.replSet:
            from mongoemu.execution.kinds.server_documents import SET_ROLE, kept_document

            if role := kept_document(node, SET_ROLE):
                from mongoemu.commands.members.configuration import resume

                resume(node, role)

    async def _cancel_at_shutdown(self, scope: trio.CancelScope) -> None:
        await self.node.shutdown.wait()
        scope.cancel()

    async def _expire_regularly(self) -> None:
        while True:
            await trio.sleep(_EXPIRY_INTERVAL_SECONDS)
            with contained("expiry"):
                self.node.memory.shed_history()
                self.node.clock.follow_system()
                self.node.log.spent.clear()
                self.node.end_abandoned_reads()
                self.node.expire()

    async def _monitor_ttl(self) -> None:
        parameters, waited = self.node.parameters, 0
        while True:  # in short sleeps, so that a new `ttlMonitorSleepSecs` applies at once
            await trio.sleep(_EXPIRY_INTERVAL_SECONDS)
            waited += _EXPIRY_INTERVAL_SECONDS
            if waited >= parameters["ttlMonitorSleepSecs"] and parameters["ttlMonitorEnabled"]:
                waited = 0
                with contained("the TTL monitor"):
                    from mongoemu.execution.writes.expiry import expire_documents

                    await expire_documents(self.node)
