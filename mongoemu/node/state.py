"""The state of one server."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import trio

from mongoemu.node.client import Client
from mongoemu.node.cursors import Cursor, Cursors
from mongoemu.node.limits import machine
from mongoemu.node.limits.memory import Memory, log_bytes
from mongoemu.node.locks.namespaces import Locks
from mongoemu.node.monitoring.activity import Activity
from mongoemu.node.monitoring.server_log import ServerLog
from mongoemu.node.parameters import initial_parameters
from mongoemu.node.sessions import Sessions
from mongoemu.node.settings import Settings
from mongoemu.node.topology import Endpoint, Ports, Topology
from mongoemu.query.chance import Chance
from mongoemu_storage.catalog import Catalog
from mongoemu_storage.log.changelog import ChangeLog
from mongoemu_storage.log.clock import Clock
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.tables import Table
from mongoemu_storage.transactions.retries import RetryRecords
from mongoemu_storage.transactions.snapshot_reads import SnapshotReads
from mongoemu_storage.values import codes
from mongoemu_storage.values.codec.templates import Templates
from mongoemu_storage.values.types import Document

if TYPE_CHECKING:
    from socket import socket

    from mongoemu.changes.feed import Feed
    from mongoemu.node.command import Reply
    from mongoemu.node.locks.fsync import WriteLock
    from mongoemu.node.members.replica_set import ReplicaSet
    from mongoemu.node.operation import Handler, Operation
    from mongoemu.node.users.directory import Account, Directory
    from mongoemu_storage.disk import Disk

Part = TypeVar("Part")

_FILES_FOR_CLIENTS = 0.8  # the rest are for the disk and for imports
# As in mongod, a write goes on when its client has left.
_ENDED_WITH_CLIENT = frozenset(
    {"aggregate", "count", "distinct", "find", "getMore", "hello", "isMaster"}
)


class Interceptor(Protocol):
    def __call__(self, operation: Operation, proceed: Handler) -> Awaitable[Reply]:
        """Runs around every known command, before its arguments are checked."""


class Tables(Protocol):
    def __call__(self, operation: Operation, namespace: Namespace) -> Table | None:
        """The documents under a name as the operation sees them, whether stored or computed."""


class Guard(Protocol):
    """The checks of privileges that `--auth` turns on."""

    def admit(self, operation: Operation) -> None: ...

    def authorize(self, operation: Operation) -> None: ...

    def may_kill(self, operation: Operation, cursor: Cursor) -> bool: ...

    def lists(self, operation: Operation, entry: Namespace) -> bool: ...


class Routing(Protocol):
    def __call__(self, operation: Operation, read_concern: Document | None) -> Awaitable[Reply]:
        """Run a checked command as the addressed member would, in a replica set of several."""


class Node:
    ports: Ports  # set once it is serving
    tasks: trio.Nursery

    def __init__(self, settings: Settings, topology: Topology, tables: Tables) -> None:
        self.tables = tables
        self.settings = settings
        self.profile = settings.version_profile
        self.topology = topology
        self.endpoint: Endpoint = topology  # the member on its first port
        self.members: ReplicaSet | None = None  # if there are several
        self.routing: Routing | None = None
        # If set, takes over each new client.
        self.relay: Callable[[socket, str], Awaitable[None]] | None = None
        self.parameters: dict[str, Any] = initial_parameters(settings)
        self.clock = Clock()
        self.started = self.clock.monotonic()
        self.server_log = ServerLog(settings, self.clock)
        self.log = ChangeLog(self.clock)
        self.catalog = Catalog(self.log)
        self.log.set_limit(*log_bytes(settings))
        self.snapshot_reads = SnapshotReads(self.catalog)
        self.retries = RetryRecords()
        self.disk: Disk | None = None
        self.guard: Guard | None = None  # with `--auth`
        self.templates = Templates()  # of the commands and statements that clients repeat
        self.cursors = Cursors()
        self.operations: dict[int, Operation] = {}  # those under way
        self.sessions = Sessions(
            self.catalog, self.retries, self.parameters, self.operations, self.cursors.kill_of
        )
        self.locks = Locks(
            self.catalog, self.parameters, self.operations, self.cursors.freeze_joins
        )
        self.memory = Memory(settings, self.catalog, self.sessions.transactions)
        self.chance = Chance(settings.seed)
        self.clients: dict[int, Client] = {}
        self.most_clients = min(settings.maxConns, int(machine.open_files() * _FILES_FOR_CLIENTS))
        self.clients_seen = 0
        self.clients_rejected = 0
        self.hang_ups = 0  # how often a fault has cut connections
        self.last_hang_up = -math.inf  # on a client that may not have noticed; monotonic time
        self.operations_seen = 0
        self.yields = 0  # how often an operation has let others run
        self.command_counts: Counter[str] = Counter()
        self.activity = Activity(self.catalog)
        self.write_lock: WriteLock | None = None  # between `fsync` and `fsyncUnlock`
        self.shutdown = trio.Event()
        self.interceptors: list[Interceptor] = []  # the first is the outermost
        self.before_control: Callable[[], None] | None = None  # the interceptor for test controls
        self.parts: dict[object, Any] = {}  # by class; see `part`

    @cached_property
    def feed(self) -> Feed:
        from mongoemu.changes.feed import Feed

        return Feed(self.catalog)

    def part(self, kind: Callable[[Node], Part]) -> Part:
        """The server's one instance of a class such as the profiler, made on first use."""
        if kind not in self.parts:
            self.parts[kind] = kind(self)
        part: Part = self.parts[kind]
        return part

    @cached_property
    def directory(self) -> Directory:
        from mongoemu.node.users.directory import Directory

        return Directory(self.catalog)

    def account_of(self, client: Client) -> Account | None:
        """Who is logged in. A dropped user is logged out, even if the name has been used again."""
        if client.user is None:
            return None
        account = self.directory.account(client.user)
        if account is None or account.user_id != client.user_id:
            client.log_out()
            return None
        return account

    def connect(self, address: str, has_left: Callable[[], bool] = lambda: False) -> Client:
        self.clients_seen += 1
        client = self.clients[self.clients_seen] = Client(self.clients_seen, address, has_left)
        client.connected_at = self.clock.monotonic()
        return client

    def disconnect(self, client: Client) -> None:
        del self.clients[client.id]

    def hang_up_on(self, clients: Iterable[Client]) -> None:
        self.hang_ups += 1
        for client in list(clients):
            self.last_hang_up = self.clock.monotonic()
            client.hang_up()

    def end_abandoned_reads(self) -> None:
        for operation in self.operations.values():
            only_reads = (
                operation.command.name in _ENDED_WITH_CLIENT and not operation.has_output_stage
            )
            if only_reads and operation.client.has_left():
                operation.kill(codes.ClientDisconnect)

    def expire(self) -> None:
        """End the cursors, transactions and sessions whose time is up by the wall clock."""
        now = self.clock.seconds()
        self.cursors.expire(now - self.parameters["cursorTimeoutMillis"] / 1000)
        self.sessions.expire(now)
        if self.members is not None:
            self.members.settle()
        elif now >= self.topology.frozen_until:
            self.topology.elect()
