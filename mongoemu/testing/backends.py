"""What stands behind the fixtures: a server of their own, or a real MongoDB."""

import os
from collections.abc import Sequence
from itertools import count
from typing import Any, Protocol

from mongoemu.testing.server import Server


class Backend(Protocol):
    uri: str
    db_name: str
    server: Server | None
    listeners: Sequence[Any]  # for the fixtures' clients

    def save(self) -> Any:
        """A state, which is later given to `discard` or to `roll_back`."""

    def has_changed(self, state: Any) -> bool: ...

    def discard(self, state: Any) -> None: ...

    def roll_back(self, state: Any) -> None: ...

    def last_commands(self) -> list[str]:
        """Those since the last rollback."""

    def close(self) -> None: ...


class Emulated:
    db_name = "test"
    listeners: Sequence[Any] = ()

    def __init__(self, options: dict[str, Any]) -> None:
        if options.get("dbpath") is not None and not options.get("allow_reset"):
            raise ValueError("the fixtures undo each test's writes, so dbpath needs allow_reset")
        server = Server(**{"process": True, **options})
        server.start()
        self.server: Server | None = server
        self.uri = server.uri
        self.host = server._running
        self._server = server
        self._names = count()
        self.host.post("reports.keep_latest")

    def save(self) -> object:
        state = os.getpid(), next(self._names)
        self.host.post("isolation.save", state)
        return state

    def has_changed(self, state: object) -> bool:
        return bool(self.host.call("isolation.has_changed", state))

    def discard(self, state: object) -> None:
        self.host.post("isolation.discard", state)

    def roll_back(self, state: tuple[int, int]) -> None:
        if state[0] == os.getpid():
            self.host.post("isolation.roll_back", state)

    def close(self) -> None:
        self._server.stop()

    def last_commands(self) -> list[str]:
        return list(self.host.call("reports.latest"))
