"""The lock that `fsync` takes on the whole server."""

from __future__ import annotations

from typing import TYPE_CHECKING

import trio

from mongoemu.node.locks.namespaces import has_written

if TYPE_CHECKING:
    from mongoemu.node.operation import Operation

_DRAIN_INTERVAL_SECONDS = 0.002


def writes_data(operation: Operation) -> bool:
    arguments, name = operation.arguments, operation.command.name
    if name == "aggregate" and type(stages := arguments["pipeline"]) is list:
        return any(type(spec) is dict and ("$out" in spec or "$merge" in spec) for spec in stages)
    if name == "mapReduce":
        return type(out := arguments.get("out")) is not dict or "inline" not in out
    return operation.command.writes


class WriteLock:
    """The `fsync` lock. New writes wait, while running writes and transactions may finish."""

    def __init__(self) -> None:
        self.count = 0
        self.waiting: set[Operation] = set()
        self.released = trio.Event()

    def stops(self, operation: Operation) -> bool:
        return writes_data(operation) and not has_written(operation.transaction)

    async def wait(self, operation: Operation) -> None:
        self.waiting.add(operation)
        try:
            await operation.wait(self.released)
        finally:
            self.waiting.remove(operation)

    async def drain(self, operation: Operation) -> None:
        node = operation.node
        while not self.released.is_set() and (
            any(other.locked and writes_data(other) for other in node.operations.values())
            or any(map(has_written, node.sessions.transactions))
        ):
            await operation.wait(self.released, _DRAIN_INTERVAL_SECONDS)
