"""The caller's side of what lives on in the server: faults, holds and recordings of commands."""

import sys
from abc import ABC, abstractmethod
from collections import UserList
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any, Self, TypedDict

from mongoemu.node.monitoring.reports import CommandReport
from mongoemu.testing.hosts import Host, NotRunning

_PATIENCE_SECONDS = 10.0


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
    where: Callable[[dict[str, Any]], object]  # a test of the command as it was sent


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
    """It lasts until it is used up, or `clear`ed, or its `with` block ends."""

    _hits = 0

    @property
    def hits(self) -> int:
        """How many commands it has struck."""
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
    def wait(self, timeout: float = _PATIENCE_SECONDS) -> None:
        """Block until `times` commands are held."""
        if problem := self._host.call("faults.aimed.wait_until_full", self._number, timeout):
            raise TimeoutError(problem)

    async def wait_async(self, timeout: float = _PATIENCE_SECONDS) -> None:
        """The same under asyncio or trio, whose other tasks go on meanwhile."""
        import asyncio

        trio = sys.modules.get("trio")
        in_trio = trio is not None and trio.lowlevel.in_trio_task()
        await (trio.to_thread.run_sync if trio and in_trio else asyncio.to_thread)(
            self.wait, timeout
        )

    def release(self) -> None:
        self.clear()


class Commands(Handle, UserList[CommandReport]):
    """Until its block ends, each look at it first fetches the commands that have finished."""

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
