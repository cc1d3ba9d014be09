"""A host runs a `Server`, on a thread or in a child process, and runs controls in it.

A control is a function of `commands/controls`, named as in "faults.arm". It takes the node and
plain arguments, and may be async. Arguments and results must pickle without the server's modules.
"""

from collections.abc import Callable
from typing import Any, Protocol

Control = str | Callable[..., object]


class NotRunning(RuntimeError):
    def __init__(
        self, message: str = "the server is not running: use it in a `with` block, or call start()"
    ) -> None:
        super().__init__(message)


class Host(Protocol):
    uri: str
    port: int

    @property
    def is_running(self) -> bool: ...

    def call(self, control: Control, *arguments: object) -> Any:
        """Run a control and return its result. Any number of threads may do so at once."""

    def begin(self, control: Control, *arguments: object) -> None:
        """Start a control without waiting for it. Clients' commands may overtake it."""

    def finish_begun(self) -> None:
        """Wait for the control of `begin`, as `call` and `begin` also do first."""

    def take_output(self) -> str:
        """The server's standard error since the last call of this method."""

    def stop(self) -> None: ...
