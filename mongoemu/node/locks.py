"""Exclusive use of collections, for `$isolated` and for changes to the catalog.

An operation enters all the collections that it will use at once, so it never waits at one lock
while somebody waits for it at another. Whoever wants a lock first closes it to newcomers, then
waits for those inside. A transaction that is under way passes a lock until it is actually held,
because the lock may be waiting for that very transaction.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import trio

if TYPE_CHECKING:
    from mongoemu.node.operation import Operation
    from mongoemu.node.state import Node
    from mongoemu_storage.namespaces import Namespace
    from mongoemu_storage.transactions.transaction import Transaction


class _Lock:
    def __init__(self, owner: Operation) -> None:
        self.owner = owner
        self.held = False
        self.opened = trio.Event()
        self.somebody_left = trio.Event()

    def stops(self, operation: Operation) -> bool:
        under_way = operation.transaction is not None and bool(operation.transaction.tables)
        return operation is not self.owner and (self.held or not under_way)


class Locks:
    def __init__(self, node: Node) -> None:
        self._node = node
        self.requested: dict[Namespace, _Lock] = {}  # nearly always empty
        self.isolated_writes = 0

    async def acquire(self, operation: Operation, *namespaces: Namespace) -> None:
        """Use these collections from now on, and no longer those acquired before."""
        if self.requested:
            self.release(operation)
            while lock := self._stopping(operation, namespaces):
                await operation.wait(lock.opened)
        operation.locked = namespaces

    def release(self, operation: Operation) -> None:
        operation.locked = ()
        for lock in self.requested.values():
            lock.somebody_left.set()

    @asynccontextmanager
    async def exclusive(
        self, operation: Operation, *namespaces: Namespace, writers_only: bool = False
    ) -> AsyncIterator[None]:
        """Be the only user, once the transactions that have used (or written) them have ended."""
        if operation.transaction is not None:  # its writes are private anyway
            yield
            return
        await self.acquire(operation, *namespaces)
        lock = _Lock(operation)
        mine = [name for name in dict.fromkeys(namespaces) if name not in self.requested]
        self.requested.update(dict.fromkeys(mine, lock))
        try:
            await self._drain(lock, set(namespaces), writers_only)
            lock.held = True
            yield
        finally:
            for namespace in mine:
                del self.requested[namespace]
            lock.opened.set()

    @asynccontextmanager
    async def isolated(self, operation: Operation, namespace: Namespace) -> AsyncIterator[None]:
        """What `$isolated` asks for. Within such a block, or a transaction, it adds nothing."""
        lock = self.requested.get(namespace)
        if operation.transaction is not None or (lock is not None and lock.owner is operation):
            yield
            return
        async with self.exclusive(operation, namespace, writers_only=True):
            self.isolated_writes += 1
            with self._node.catalog.isolations.of(namespace):
                yield

    def _stopping(self, operation: Operation, namespaces: Iterable[Namespace]) -> _Lock | None:
        locks = filter(None, map(self.requested.get, namespaces))
        return next((lock for lock in locks if lock.stops(operation)), None)

    async def _drain(self, lock: _Lock, namespaces: set[Namespace], writers_only: bool) -> None:
        while True:
            others = (other for other in self._node.operations.values() if other is not lock.owner)
            if any(not namespaces.isdisjoint(other.locked) for other in others):
                lock.somebody_left = trio.Event()
                await lock.owner.wait(lock.somebody_left)
            elif transaction := self._transaction_in(namespaces, writers_only):
                await lock.owner.wait_for_end(transaction)
            else:
                return

    def _transaction_in(self, namespaces: set[Namespace], writers_only: bool) -> Transaction | None:
        for transaction in self._node.sessions.transactions:
            for namespace in namespaces & transaction.tables.keys():
                if not writers_only or transaction.tables[namespace].version:
                    return transaction
        return None
