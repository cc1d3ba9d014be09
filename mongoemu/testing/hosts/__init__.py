"""Where a `Server` runs, on a thread or in a child process, and how a control reaches it there.

A control is a function of `commands/controls`, named as in "clock.advance". It takes the node and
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
        """Wait for the control's result. Any number of threads may do so at once."""

    def begin(self, control: Control, *arguments: object) -> None:
        """A call whose end only the next call or post waits for. Commands may overtake it."""

    def post(self, control: Control, *arguments: object) -> None:
        """For a control that neither waits nor fails. It runs before all that is sent later."""

    def take_output(self) -> str:
        """What the server has written since the last time, if that has not been shown yet."""

    def stop(self) -> None: ...
