"""Faults that a test aims at commands. Unlike fail points, any number can be set at once."""

import threading
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Self, TypedDict

import trio

from mongoemu.commands.table import find_command
from mongoemu.node.command import Command, Handler, Reply
from mongoemu.node.monitoring.instruments import Instrument, app_name_of, namespace_of
from mongoemu.node.operation import CloseConnection, Operation
from mongoemu.node.state import Node
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_PATIENCE_SECONDS = 10.0


class Target(TypedDict, total=False):
    """Which of the named commands a fault is for."""

    times: int | None  # 1 unless given; None is all of them
    skip: int  # let this many pass first
    namespace: str  # "db.collection", or "db"
    app_name: str
    where: Callable[[Document], object]  # a test of the command as it was sent


def _command(name: str) -> Command:
    command = find_command(name)
    if command is None:
        raise ValueError(f"no such command: {name!r}; use MongoDB's name, such as 'findAndModify'")
    return command


class Fault(Instrument):
    """It lasts until it is used up, or `clear`ed, or its `with` block ends. `hits` counts uses."""

    def __init__(self, commands: tuple[str, ...], target: Target) -> None:
        if not commands:
            raise TypeError("name at least one command, such as 'insert'")
        for option in target.keys() - Target.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {option!r}")
        self.hits = 0
        self._commands = set(map(_command, commands))
        self._target = target
        self._times = target.get("times", 1)
        self._to_skip = target.get("skip", 0)

    def arm(self, node: Node, call: Callable[[Callable[[Node], object]], None]) -> None:
        self.node, self._call = node, call
        self.install()

    def clear(self) -> None:
        self._call(lambda _: self.remove())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    async def __call__(self, operation: Operation, proceed: Handler) -> Reply:
        if self.hits == self._times or not self._matches(operation):
            return await proceed(operation)
        if self._to_skip > 0:
            self._to_skip -= 1
            return await proceed(operation)
        self.hits += 1
        if self.hits == self._times:
            self._retire()
        return await self._strike(operation, proceed)

    def _retire(self) -> None:
        self.remove()

    @abstractmethod
    async def _strike(self, operation: Operation, proceed: Handler) -> Reply: ...

    def _matches(self, operation: Operation) -> bool:
        target = self._target
        return (
            operation.command in self._commands
            and target.get("namespace") in (None, operation.db, str(namespace_of(operation)))
            and target.get("app_name") in (None, app_name_of(operation))
            and bool(target.get("where", bool)(operation.body))
        )


class Failure(Fault):
    def __init__(
        self, commands: tuple[str, ...], target: Target, code: int, labels: list[str] | None
    ) -> None:
        super().__init__(commands, target)
        if type(code) is not int:
            raise TypeError(f"code must be the number of a MongoDB error, not {code!r}")
        self._code, self._labels = code, labels

    async def _strike(self, operation: Operation, proceed: Handler) -> Reply:
        operation.error_labels = self._labels
        raise MongoError(self._code, f"Failing {operation.command.name} as the test asked")


class DroppedReply(Fault):
    async def _strike(self, operation: Operation, proceed: Handler) -> Reply:
        with suppress(MongoError):
            await proceed(operation)
        raise CloseConnection


class Delay(Fault):
    def __init__(self, commands: tuple[str, ...], target: Target, seconds: float) -> None:
        super().__init__(commands, target)
        self._seconds = seconds

    async def _strike(self, operation: Operation, proceed: Handler) -> Reply:
        """It stands for slow work, so it counts towards `maxTimeMS`."""
        arguments = operation.command.fields(operation.body, operation.command.path)
        if operation.command.name != "getMore":
            operation.limit_time(arguments.get("maxTimeMS"))
        await operation.wait(trio.Event(), self._seconds)
        return await proceed(operation)


class Hold(Fault):
    def __init__(self, commands: tuple[str, ...], target: Target) -> None:
        super().__init__(commands, target)
        self._full = threading.Event()
        self._released = trio.Event()

    def wait(self, timeout: float = _PATIENCE_SECONDS) -> None:
        """Block until `times` commands are held."""
        if not self._full.wait(timeout):
            wanted = self._times or 1
            raise TimeoutError(f"{self.hits} of {wanted} commands arrived in {timeout} seconds")

    async def wait_async(self, timeout: float = _PATIENCE_SECONDS) -> None:
        """The same under asyncio or trio, whose other tasks go on meanwhile."""
        import asyncio

        in_thread = trio.to_thread.run_sync if trio.lowlevel.in_trio_task() else asyncio.to_thread
        await in_thread(self.wait, timeout)

    def release(self) -> None:
        self.clear()

    def _retire(self) -> None:
        """It stays until it is released."""

    def remove(self) -> None:
        self._released.set()
        super().remove()

    async def _strike(self, operation: Operation, proceed: Handler) -> Reply:
        if self.hits == (self._times or 1):
            self._full.set()
        await operation.wait(self._released)
        return await proceed(operation)
