"""Exclusive use of collections, for `$isolated` and for changes to the catalog.

An operation enters all the collections that it will use at once, so it never waits at one gate
while somebody waits for it at another. Whoever wants a gate first closes it to newcomers, then
waits for those inside. A transaction that is under way passes a gate until it is actually held,
because the gate may be waiting for that very transaction.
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


class _Gate:
    def __init__(self, owner: Operation) -> None:
        self.owner = owner
        self.held = False
        self.opened = trio.Event()
        self.somebody_left = trio.Event()

    def stops(self, operation: Operation) -> bool:
        under_way = operation.transaction is not None and bool(operation.transaction.tables)
        return operation is not self.owner and (self.held or not under_way)


class Gates:
    def __init__(self, node: Node) -> None:
        self._node = node
        self.closed: dict[Namespace, _Gate] = {}  # nearly always empty
        self.isolated_writes = 0

    async def enter(self, operation: Operation, *namespaces: Namespace) -> None:
        """Use these collections from now on, and no longer those entered before."""
        if self.closed:
            self.leave(operation)
            while gate := self._stopping(operation, namespaces):
                await operation.wait(gate.opened)
        operation.entered = namespaces

    def leave(self, operation: Operation) -> None:
        operation.entered = ()
        for gate in self.closed.values():
            gate.somebody_left.set()

    @asynccontextmanager
    async def exclusive(
        self, operation: Operation, *namespaces: Namespace, writers_only: bool = False
    ) -> AsyncIterator[None]:
        """Be the only user, once the transactions that have used (or written) them have ended."""
        if operation.transaction is not None:  # its writes are private anyway
            yield
            return
        await self.enter(operation, *namespaces)
        gate = _Gate(operation)
        mine = [name for name in dict.fromkeys(namespaces) if name not in self.closed]
        self.closed.update(dict.fromkeys(mine, gate))
        try:
            await self._drain(gate, set(namespaces), writers_only)
            gate.held = True
            yield
        finally:
            for namespace in mine:
                del self.closed[namespace]
            gate.opened.set()

    @asynccontextmanager
    async def isolated(self, operation: Operation, namespace: Namespace) -> AsyncIterator[None]:
        """What `$isolated` asks for. Within such a block, or a transaction, it adds nothing."""
        gate = self.closed.get(namespace)
        if operation.transaction is not None or (gate is not None and gate.owner is operation):
            yield
            return
        async with self.exclusive(operation, namespace, writers_only=True):
            self.isolated_writes += 1
            with self._node.catalog.isolations.of(namespace):
                yield

    def _stopping(self, operation: Operation, namespaces: Iterable[Namespace]) -> _Gate | None:
        gates = filter(None, map(self.closed.get, namespaces))
        return next((gate for gate in gates if gate.stops(operation)), None)

    async def _drain(self, gate: _Gate, namespaces: set[Namespace], writers_only: bool) -> None:
        while True:
            others = (other for other in self._node.operations.values() if other is not gate.owner)
            if any(not namespaces.isdisjoint(other.entered) for other in others):
                gate.somebody_left = trio.Event()
                await gate.owner.wait(gate.somebody_left)
            elif transaction := self._transaction_in(namespaces, writers_only):
                await gate.owner.wait_for_end(transaction)
            else:
                return

    def _transaction_in(self, namespaces: set[Namespace], writers_only: bool) -> Transaction | None:
        for transaction in self._node.sessions.transactions:
            for namespace in namespaces & transaction.tables.keys():
                if not writers_only or transaction.tables[namespace].version:
                    return transaction
        return None
