"""A test's controls of its server. Each runs a function of `commands/controls` in the server."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar, Unpack
from weakref import WeakValueDictionary

from mongoemu.testing.handles import Commands, Fault, Handle, Hold, Target, as_seconds, check_target
from mongoemu.testing.hosts import Control, Host, NotRunning
from mongoemu.testing.predicates import Predicates

SomeHandle = TypeVar("SomeHandle", bound=Handle)
SomeFault = TypeVar("SomeFault", bound=Fault)

_OPERATION_FAILED = 96


class Controls:
    """Controls use no MongoDB client, so they work with any TLS and authentication settings."""

    def __init__(self) -> None:
        self._host: Host | None = None
        self._handles: WeakValueDictionary[int, Handle] = WeakValueDictionary()
        self._predicates = Predicates()

    def snapshot(self, name: str = "default") -> None:
        """Remember the data, indexes, options, parameters and clock, for `restore`."""
        self._call("rewinding.snapshot", name)

    def restore(self, name: str = "default") -> None:
        """Go back to a snapshot. Open cursors, change streams and transactions end."""
        self._call("rewinding.restore", name)

    def reset(self) -> None:
        """Drop all data but users, and clear faults, the profiler, parameters and the clock."""
        self._call("rewinding.reset")

    def advance_clock(self, seconds: float | timedelta) -> None:
        """Move the wall clock forward, and expire documents, cursors and transactions at once."""
        self._call("clock.advance", as_seconds(seconds))

    def set_clock(self, when: datetime) -> None:
        """Set the wall clock, which runs on from there. A naive time is in UTC, as in pymongo."""
        if not isinstance(when, datetime):
            raise TypeError(f"expected a datetime, not {when!r}")
        self._call("clock.set_to", (when if when.tzinfo else when.replace(tzinfo=UTC)).timestamp())

    def isolated(self) -> AbstractContextManager[None]:
        """Undo all that the block does, as the fixtures do after a test. Blocks may be nested."""
        return self._block("isolation.begin_block", "isolation.end_block_for_pymongo")

    def outage(self) -> AbstractContextManager[None]:
        """In the block, connections drop and the port refuses. The data and the port are kept."""
        return self._block("outage.begin", "outage.end")

    def hold_search(self) -> AbstractContextManager[None]:
        """In the block, searches see no later write, and new search indexes stay building."""
        return self._block("search_hold.begin", "search_hold.end")

    def step_down(self, seconds: float | timedelta = 0) -> None:
        """Interrupt writes and transactions, and be without a primary for that long."""
        self._call("faults.aimed.step_down", as_seconds(seconds))

    def fail(
        self,
        *commands: str,
        code: int = _OPERATION_FAILED,
        labels: list[str] | None = None,
        **target: Unpack[Target],
    ) -> Fault:
        """Answer the next such command with an error, in place of running it."""
        if type(code) is not int:
            raise TypeError(f"code must be the number of a MongoDB error, not {code!r}")
        if isinstance(labels, str):
            raise TypeError(f"labels must be a list, such as [{labels!r}]")
        return self._inject(Fault, "fail", commands, target, code, labels)

    def drop_reply(self, *commands: str, **target: Unpack[Target]) -> Fault:
        """Run the next such command, then close its connection with no reply."""
        return self._inject(Fault, "drop_reply", commands, target)

    def delay(self, *commands: str, seconds: float | timedelta, **target: Unpack[Target]) -> Fault:
        """Make the next such command wait before it runs."""
        return self._inject(Fault, "delay", commands, target, as_seconds(seconds))

    def hold(self, *commands: str, **target: Unpack[Target]) -> Hold:
        """Keep the next such command from running until the hold is released."""
        return self._inject(Hold, "hold", commands, target)

    @contextmanager
    def commands(self) -> Iterator[Commands]:
        """A list that receives each command that finishes during the block."""
        with self._handle(Commands, self._call("watching.reports.record")) as commands:
            yield commands

    @property
    def _running(self) -> Host:
        if self._host is None:
            raise NotRunning
        return self._host

    def _call(self, control: Control, *arguments: object) -> Any:
        return self._running.call(control, *arguments)

    @contextmanager
    def _block(self, begin: Control, end: Control) -> Iterator[None]:
        self._call(begin)
        try:
            yield
        finally:
            with suppress(NotRunning):
                self._call(end)

    def _inject(
        self,
        kind: type[SomeFault],
        effect: str,
        commands: tuple[str, ...],
        target: Target,
        *details: object,
    ) -> SomeFault:
        if not commands:
            raise TypeError("name at least one command, such as 'insert'")
        check_target(target)
        aim: dict[str, object] = {**target}
        if "where" in target:
            aim["where"] = self._predicates.register(self._running, target["where"])
        return self._handle(kind, self._call("faults.aimed.arm", effect, commands, aim, *details))

    def _handle(self, kind: type[SomeHandle], number: int) -> SomeHandle:
        handle = kind(self._running, number)
        self._handles[id(handle)] = handle
        return handle

    def _keep_last_values(self) -> None:
        """Fetch each handle's state, so that `hits` can be read after the server has stopped."""
        with suppress(NotRunning):
            for handle in list(self._handles.values()):
                handle.refresh()
        self._handles.clear()
