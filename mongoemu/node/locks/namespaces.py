"""Locks on collections and databases, with mongod's waits.

- A command shares the locks of its collections while it runs, and a transaction until it ends.
- A change to the catalog, or an `$isolated` write, needs them exclusively. While it waits, later
  requests queue behind it.
- If it waits for a transaction, which can take any time, plain reads go past it, as mongod's take
  no locks. Transactions in the queue then fail with `LockTimeout`, which breaks every deadlock.

A command asks for all its locks at once, and holds none while it waits.
"""

import math
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from typing import Any, Protocol

import trio

from mongoemu.node.client import Client
from mongoemu.node.command import Command
from mongoemu_storage.catalog import Catalog
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.transactions.transaction import Transaction
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError

_SHORTEST_WAIT_SECONDS = 0.001


def has_written(transaction: Transaction | None) -> bool:
    return transaction is not None and bool(transaction.writes)


class Owner(Protocol):
    """What locks need of an `Operation`."""

    id: int
    client: Client
    command: Command
    transaction: Transaction | None
    locked: tuple[Namespace, ...]

    @property
    def is_asleep(self) -> bool: ...

    async def wait(self, event: trio.Event, seconds: float) -> bool: ...


class _Request:
    """A request for locks. A namespace with no collection name stands for its whole database."""

    def __init__(
        self,
        owner: Owner,
        namespaces: tuple[Namespace, ...],
        exclusive: bool = False,
        writers_only: bool = False,
    ) -> None:
        self.owner = owner
        self.namespaces = namespaces
        self.written: Collection[Namespace] = namespaces  # the others are plain reads
        self.exclusive = exclusive
        self.writers_only = writers_only
        self.granted = trio.Event()

    def overlaps(self, others: Collection[Namespace]) -> bool:
        return any(
            own == other or (own.db == other.db and not (own.name and other.name))
            for own in self.namespaces
            for other in others
        )


class Locks:
    def __init__(
        self,
        catalog: Catalog,
        parameters: Mapping[str, Any],
        operations: Mapping[int, Owner],
        before_isolated_write: Callable[[Namespace], None],
    ) -> None:
        self._catalog = catalog
        self._parameters = parameters
        self._operations = operations
        self._before_isolated_write = before_isolated_write
        # Exclusive requests and those that wait, in order of arrival. Nearly always empty.
        self.requested: list[_Request] = []
        self._of_transactions: dict[Transaction, set[Namespace]] = {}
        self.isolated_writes = 0

    async def acquire(
        self, operation: Owner, *namespaces: Namespace, written: Collection[Namespace] = ()
    ) -> None:
        """Take shared locks on these namespaces, releasing those that the command had.

        `written` names the targets of a command that otherwise reads, such as `$merge`'s.
        """
        if not self.requested:
            self._give(operation, namespaces)
            return
        request = _Request(operation, namespaces)
        if operation.transaction is None and not operation.command.writes:
            request.written = written
        try:
            await self._queue(request)
        finally:
            self.requested.remove(request)

    def release(self, operation: Owner) -> None:
        operation.locked = ()
        self._grant()

    @asynccontextmanager
    async def exclusive(
        self, operation: Owner, *namespaces: Namespace, writers_only: bool = False
    ) -> AsyncIterator[None]:
        """Lock collections exclusively, after waiting for the transactions that hold them."""
        if operation.transaction is not None:  # its writes are private anyway
            yield
            return
        request = _Request(operation, namespaces, True, writers_only)
        try:
            await self._queue(request)
            yield
        finally:
            self.requested.remove(request)
            self._grant()

    def exclusive_if_present(
        self, operation: Owner, namespace: Namespace
    ) -> AbstractAsyncContextManager[None]:
        """Lock the collection exclusively if it exists; a missing one needs no wait."""
        is_present = self._catalog.get(namespace) is not None
        return self.exclusive(operation, *[namespace] * is_present)

    @asynccontextmanager
    async def isolated(self, operation: Owner, namespace: Namespace) -> AsyncIterator[None]:
        """Lock a collection for `$isolated`, unless a transaction or a lock isolates it already."""
        held = self._held_exclusively(operation)
        if operation.transaction is not None or any(own.overlaps([namespace]) for own in held):
            yield
            return
        async with self.exclusive(operation, namespace, writers_only=True):
            self.isolated_writes += 1
            self._before_isolated_write(namespace)
            with self._catalog.isolations.of(namespace):
                yield

    def is_waiting(self, operation: Owner) -> bool:
        return any(each.owner is operation and not each.granted.is_set() for each in self.requested)

    def is_stalled(self, namespace: Namespace) -> bool:
        """Whether a write would have to wait until some transaction ends."""
        exclusive = (each for each in self.requested if each.exclusive)
        return any(each.overlaps([namespace]) and self._is_stalled(each) for each in exclusive)

    async def _queue(self, request: _Request) -> None:
        operation = request.owner
        self.requested.append(request)
        self.release(operation)
        millis = self._parameters["maxTransactionLockRequestTimeoutMillis"]
        is_limited = operation.transaction is not None and millis >= 0
        seconds = max(millis / 1000, _SHORTEST_WAIT_SECONDS) if is_limited else math.inf
        while not (request.granted.is_set() or await operation.wait(request.granted, seconds)):
            # Time out only behind a stalled request. Timing out behind a running command would make
            # transactions fail on a busy machine.
            if any(map(self._is_stalled, self._ahead_of(request))):
                raise MongoError(
                    codes.LockTimeout,
                    f"Unable to acquire IX lock on '{request.namespaces[0]}' within {millis}ms. "
                    f"opId: {operation.id}, op: conn{operation.client.id}, "
                    f"connId: {operation.client.id}.",
                )

    def _grant(self) -> None:
        for request in self.requested:
            if not request.granted.is_set() and self._is_due(request):
                self._give(request.owner, request.namespaces or request.owner.locked)
                request.granted.set()

    def _give(self, operation: Owner, namespaces: tuple[Namespace, ...]) -> None:
        operation.locked = namespaces
        self.keep_for_transaction(operation)

    def keep_for_transaction(self, operation: Owner) -> None:
        """If the command is part of a transaction, its locks stay until that ends."""
        transaction = operation.transaction
        if transaction is not None and transaction.open:
            if transaction not in self._of_transactions:
                self._of_transactions[transaction] = set()
                transaction.on_end.append(partial(self._release_transaction, transaction))
            self._of_transactions[transaction].update(operation.locked)

    def _release_transaction(self, transaction: Transaction) -> None:
        del self._of_transactions[transaction]
        self._grant()

    def _is_due(self, request: _Request) -> bool:
        ahead = self._ahead_of(request)
        if request.exclusive:
            return not (ahead or self._commands_in(request) or self._has_transactions_in(request))
        return all(self._is_stalled(each) and not each.overlaps(request.written) for each in ahead)

    def _ahead_of(self, request: _Request) -> list[_Request]:
        """The exclusive requests that this request has to wait for."""
        owner, place = request.owner, self.requested.index(request)
        # Skip requests that may be waiting for this owner's locks, or both would deadlock.
        had = self._of_transactions.get(owner.transaction, ()) if owner.transaction else ()
        earlier = [] if self._held_exclusively(owner) else self.requested[:place]
        return [
            other
            for other in self.requested
            if other.exclusive
            and other.owner is not owner
            and other.overlaps(request.namespaces)
            and (other.granted.is_set() or (other in earlier and not other.overlaps(had)))
        ]

    def _is_stalled(self, request: _Request) -> bool:
        """Whether an exclusive request waits on a client, such as for a transaction to commit."""
        return not request.granted.is_set() and (
            self._has_transactions_in(request)
            or any(operation.is_asleep for operation in self._commands_in(request))
            or any(map(self._is_stalled, self._ahead_of(request)))
        )

    def _held_exclusively(self, operation: Owner) -> list[_Request]:
        own = (each for each in self.requested if each.owner is operation)
        return [each for each in own if each.exclusive and each.granted.is_set()]

    def _commands_in(self, request: _Request) -> list[Owner]:
        others = (each for each in self._operations.values() if each is not request.owner)
        return [other for other in others if request.overlaps(other.locked)]

    def _has_transactions_in(self, request: _Request) -> bool:
        return any(
            request.overlaps(_written(transaction) if request.writers_only else namespaces)
            for transaction, namespaces in self._of_transactions.items()
        )


def _written(transaction: Transaction) -> list[Namespace]:
    return [namespace for namespace, table in transaction.tables.items() if table.version]
