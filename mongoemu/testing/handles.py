"""A test's handles on objects in the server: faults, holds and recordings of commands."""

import sys
from abc import ABC, abstractmethod
from collections import UserList
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any, Self, TypedDict

from mongoemu.node.monitoring.reports import CommandReport
from mongoemu.testing.hosts import Host, NotRunning

_WAIT_SECONDS = 10.0


def as_seconds(duration: float | timedelta) -> float:
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else float(duration)
    if not seconds >= 0:
        raise ValueError(f"expected a duration of 0 seconds or more, not {duration!r}")
    return seconds


class Target(TypedDict, total=False):
    """Which of the named commands a fault is for."""

    times: int | None  # 1 unless given; None is all of them
    skip: int  # let this many pass first
    namespace: str  # "db.collection", or "db"
    app_name: str
    where: Callable[[dict[str, Any]], object]  # is given the command's document


def check_target(target: Target) -> None:
    """A wrong value would otherwise make a fault that silently never fires, or never stops."""
    for name, value in target.items():
        if name in ("times", "skip"):
            is_valid = (type(value) is int and value >= 0) or (name, value) == ("times", None)
            expected = "a whole number, 0 or more"
        elif name in ("namespace", "app_name"):
            is_valid, expected = isinstance(value, str | None), "a string"
        elif name == "where":
            is_valid, expected = callable(value), "a function of the command"
        else:
            raise TypeError(f"unexpected keyword argument {name!r}")
        if not is_valid:
            raise TypeError(f"{name} must be {expected}, not {value!r}")


class Handle(ABC):
    def __init__(self, host: Host, number: int) -> None:
        self._host = host
        self._number = number

    @abstractmethod
    def refresh(self) -> None:
        """Fetch what has happened, if the server still runs."""

    def _call_if_running(self, control: str, *arguments: object) -> Any:
        with suppress(NotRunning):
            return self._host.call(control, self._number, *arguments)


class Fault(Handle):
    """An injected fault. It ends when it is used up, on `clear()`, or with its `with` block."""

    _hits = 0

    @property
    def hits(self) -> int:
        """How many commands the fault has been applied to."""
        self.refresh()
        return self._hits

    def refresh(self) -> None:
        self._hits = self._call_if_running("faults.aimed.hits") or self._hits

    def clear(self) -> None:
        self._call_if_running("faults.aimed.clear")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()


class Hold(Fault):
    def wait(self, timeout: float = _WAIT_SECONDS) -> None:
        """Block until `times` commands are held."""
        if problem := self._host.call("faults.aimed.wait_until_full", self._number, timeout):
            raise TimeoutError(problem)

    async def wait_async(self, timeout: float = _WAIT_SECONDS) -> None:
        """Like `wait`, but other asyncio or trio tasks run meanwhile."""
        import asyncio

        if (trio := sys.modules.get("trio")) and trio.lowlevel.in_trio_task():
            await trio.to_thread.run_sync(self.wait, timeout)
        else:
            await asyncio.to_thread(self.wait, timeout)

    def release(self) -> None:
        self.clear()


class Commands(Handle, UserList[CommandReport]):
    """A list of finished commands. Inside its block, each read first fetches the newest ones."""

    def __init__(self, host: Host, number: int) -> None:
        super().__init__(host, number)
        self._reports: list[CommandReport] = []
        self._is_recording = True

    @property
    def data(self) -> list[CommandReport]:  # type: ignore[override]
        self.refresh()
        return self._reports

    def refresh(self) -> None:
        if self._is_recording:
            self._reports += self._call_if_running("watching.reports.take") or ()

    def __getitem__(self, place: Any) -> Any:
        return self.data[place]

    def __iter__(self) -> Any:
        return iter(self.data)

    def __add__(self, other: Any) -> Any:
        return [*self, *other]

    def __radd__(self, other: Any) -> Any:
        return [*other, *self]

    def copy(self) -> Any:
        return self[:]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reports += self._call_if_running("watching.reports.finish") or ()
        self._is_recording = False
