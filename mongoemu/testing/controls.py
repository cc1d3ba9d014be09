"""What a test can do to its server. Each call runs on the server's thread, and waits for that."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar, Unpack

from mongoemu.commands.controls.reports import CommandReport, Reporter
from mongoemu.node.state import Node
from mongoemu.node.topology import REPLICA_SET
from mongoemu.testing.faults import Delay, DroppedReply, Failure, Fault, Hold, Target
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError

Result = TypeVar("Result")
SomeFault = TypeVar("SomeFault", bound=Fault)


def _seconds(duration: float | timedelta) -> float:
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else float(duration)
    if not seconds >= 0:
        raise ValueError(f"expected a duration of 0 seconds or more, not {duration!r}")
    return seconds


class Controls(ABC):
    """They need no connection, so they work whatever the settings for TLS and users."""

    @property
    @abstractmethod
    def is_running(self) -> bool: ...

    def snapshot(self, name: str = "default") -> None:
        """Remember the data, indexes, options, parameters and clock, for `restore`."""
        self._call(lambda node: node.rewinder.snapshot(name))

    def restore(self, name: str = "default") -> None:
        """Go back to a snapshot. Open cursors, change streams and transactions end."""
        self._call(lambda node: node.rewinder.restore(name))

    def reset(self) -> None:
        """Drop all data but users, and clear faults, the profiler, parameters and the clock."""
        self._call(lambda node: node.rewinder.reset())

    def advance_clock(self, duration: float | timedelta) -> None:
        """Documents, cursors and transactions whose time is up are gone when this returns."""
        from mongoemu.commands.controls.rewinding import advance_clock

        with _python_errors():
            self._call_async(lambda node: advance_clock(node, _seconds(duration)))

    def step_down(self, duration: float | timedelta = 0) -> None:
        """Interrupt writes and transactions, and be without a primary for that long."""
        from mongoemu.commands.admin.elections import step_down

        def action(node: Node) -> None:
            if node.topology.kind != REPLICA_SET:
                raise ValueError(f"only a replica set can step down, not a {node.topology.kind}")
            step_down(node, _seconds(duration))

        self._call(action)

    def fail(
        self,
        *commands: str,
        code: int = codes.OperationFailed,
        labels: list[str] | None = None,
        **target: Unpack[Target],
    ) -> Fault:
        """Answer the next such command with an error, in place of running it."""
        return self._inject(Failure(commands, target, code, labels))

    def drop_reply(self, *commands: str, **target: Unpack[Target]) -> Fault:
        """Run the next such command, then close its connection with no reply."""
        return self._inject(DroppedReply(commands, target))

    def delay(self, *commands: str, seconds: float | timedelta, **target: Unpack[Target]) -> Fault:
        """Make the next such command wait before it runs."""
        return self._inject(Delay(commands, target, _seconds(seconds)))

    def hold(self, *commands: str, **target: Unpack[Target]) -> Hold:
        """Keep the next such command from running until the hold is released."""
        return self._inject(Hold(commands, target))

    @contextmanager
    def commands(self) -> Iterator[list[CommandReport]]:
        """A list that receives each command that finishes during the block."""
        reports: list[CommandReport] = []
        reporter = Reporter(reports.append)
        self._call(lambda node: node.interceptors.insert(0, reporter))
        try:
            yield reports
        finally:
            self._call_if_running(lambda node: node.interceptors.remove(reporter))

    @abstractmethod
    def _call_async(self, action: Callable[[Node], Awaitable[Result]]) -> Result: ...

    def _call(self, action: Callable[[Node], Result]) -> Result:
        async def run(node: Node) -> Result:
            return action(node)

        with _python_errors():
            return self._call_async(run)

    def _call_if_running(self, action: Callable[[Node], object]) -> None:
        if self.is_running:
            self._call(action)

    def _inject(self, fault: SomeFault) -> SomeFault:
        self._call(lambda node: fault.arm(node, self._call_if_running))
        return fault


@contextmanager
def _python_errors() -> Iterator[None]:
    try:
        yield
    except MongoError as error:
        raise ValueError(error.message) from None
