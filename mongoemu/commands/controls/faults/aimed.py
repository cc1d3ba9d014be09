"""Faults that a test aims at commands. Unlike fail points, any number can be set at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import trio

from mongoemu.commands.admin.replica_set import elections
from mongoemu.commands.controls.faults.questions import ask
from mongoemu.commands.table import find_command
from mongoemu.node.command import Command, Reply
from mongoemu.node.monitoring.instruments import Instrument, app_name_of, namespace_of
from mongoemu.node.operation import CloseConnection, Handler, Operation
from mongoemu.node.state import Node
from mongoemu.node.topology import REPLICA_SET
from mongoemu_storage.values.errors import MongoError


def _command(name: str) -> Command:
    command = find_command(name)
    if command is None:
        raise ValueError(f"no such command: {name!r}; use MongoDB's name, such as 'findAndModify'")
    return command


class _Fault(Instrument, ABC):
    """`details` are the arguments of its effect, such as the seconds of a delay."""

    def __init__(
        self, node: Node, commands: tuple[str, ...], target: dict[str, Any], *details: Any
    ) -> None:
        super().__init__(node)
        self.hits = 0
        self._used = 0  # like `hits`, but a rollback restores it
        self._commands = set(map(_command, commands))
        self._target = target
        self._details = details
        self._times: int | None = target.get("times", 1)
        self._to_skip = target.get("skip", 0)

    async def __call__(self, operation: Operation, proceed: Handler) -> Reply:
        if not await self._matches(operation):
            return await proceed(operation)
        if self._to_skip > 0:
            self._to_skip -= 1
            return await proceed(operation)
        self.hits += 1
        self._used += 1
        if self._used == self._times:
            self._retire()
        return await self._strike(operation, proceed)

    def save(self) -> Callable[[], None]:
        put_back = super().save()

        def put_back_but_hits() -> None:
            hits = self.hits
            put_back()
            self.hits = hits

        return put_back_but_hits

    def _retire(self) -> None:
        self.remove()

    @abstractmethod
    async def _strike(self, operation: Operation, proceed: Handler) -> Reply: ...

    @property
    def _is_armed(self) -> bool:
        return self._used != self._times and self in self.node.interceptors

    async def _matches(self, operation: Operation) -> bool:
        target = self._target
        return (
            operation.command in self._commands
            and self._is_armed
            and target.get("namespace") in (None, operation.db, str(namespace_of(operation)))
            and target.get("app_name") in (None, app_name_of(operation))
            and ("where" not in target or await ask(operation, *target["where"]))
            and self._is_armed  # it may have been disarmed while `where` was asked
        )


class _Failure(_Fault):
    async def _strike(self, operation: Operation, proceed: Handler) -> Reply:
        code, operation.response.error_labels = self._details
        raise MongoError(code, f"Failing {operation.command.name} as the test asked")


class _DroppedReply(_Fault):
    async def _strike(self, operation: Operation, proceed: Handler) -> Reply:
        with suppress(MongoError):
            await proceed(operation)
        raise CloseConnection


class _Delay(_Fault):
    async def _strike(self, operation: Operation, proceed: Handler) -> Reply:
        """A delay stands for slow work, so it counts towards `maxTimeMS`."""
        arguments = operation.command.fields(operation.body, operation.command.path)
        if operation.command.name != "getMore":
            operation.limit_time(arguments.get("maxTimeMS"))
        await operation.wait(trio.Event(), *self._details)
        return await proceed(operation)


class _Hold(_Fault):
    def __init__(self, node: Node, commands: tuple[str, ...], target: dict[str, Any]) -> None:
        super().__init__(node, commands, target)
        self.wanted = self._times or 1
        self.full = trio.Event()
        self._released = trio.Event()

    def _retire(self) -> None:
        """A hold stays installed after its last hit, until the test releases it."""

    def install(self) -> None:
        """Install the hold, or restore a fixture's after a test has filled or released it."""
        if self._released.is_set():
            self._released = trio.Event()
        if self.full.is_set() and self._used < self.wanted:
            self.full = trio.Event()
        super().install()

    def remove(self) -> None:
        self._released.set()
        super().remove()

    async def _strike(self, operation: Operation, proceed: Handler) -> Reply:
        if self._used == self.wanted:
            self.full.set()
        await operation.wait(self._released)
        return await proceed(operation)


_EFFECTS: dict[str, type[_Fault]] = {
    "fail": _Failure,
    "drop_reply": _DroppedReply,
    "delay": _Delay,
    "hold": _Hold,
}


def _faults(node: Node) -> list[_Fault]:
    """Every fault that was ever armed on this server. Tests refer to them by index."""
    return []


def arm(node: Node, effect: str, *arguments: Any) -> int:
    fault, faults = _EFFECTS[effect](node, *arguments), node.part(_faults)
    fault.install()
    faults.append(fault)
    return len(faults) - 1


def hits(node: Node, number: int) -> int:
    return node.part(_faults)[number].hits


def clear(node: Node, number: int) -> None:
    node.part(_faults)[number].remove()


async def wait_until_full(node: Node, number: int, seconds: float) -> str | None:
    """Wait for a hold to catch its commands. Returns None, or a message if time ran out."""
    hold = node.part(_faults)[number]
    assert isinstance(hold, _Hold)
    with trio.move_on_after(max(seconds, 0)):
        await hold.full.wait()
    if hold.full.is_set():
        return None
    return f"{hold.hits} of {hold.wanted} commands arrived in {seconds} seconds"


def step_down(node: Node, seconds: float) -> None:
    if node.topology.kind != REPLICA_SET:
        raise ValueError(f"only a replica set can step down, not a {node.topology.kind}")
    elections.step_down(node, seconds)
