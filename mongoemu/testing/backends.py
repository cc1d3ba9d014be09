"""What stands behind the fixtures: a server in this process, or a real MongoDB."""

from collections import deque
from collections.abc import Sequence
from typing import Any, Protocol

from mongoemu.commands.controls.reports import CommandReport, Reporter, one_line
from mongoemu.node.monitoring.instruments import clear_instruments
from mongoemu.node.state import Node
from mongoemu.testing.server import Server
from mongoemu_storage.values.render import render

_COMMANDS_SHOWN = 10
_LONGEST_COMMAND = 300
_NOT_SHOWN = frozenset({"lsid", "$db", "$clusterTime", "$readPreference"})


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


class _State:
    """It is the name of a snapshot too, so no test can take that name."""

    def __init__(self, node: Node) -> None:
        node.rewinder.snapshot(self)
        self.version = _version(node)


def _version(node: Node) -> object:
    return node.log.time, node.clock.offset, dict(node.parameters)


class Emulated:
    db_name = "test"
    listeners: Sequence[Any] = ()

    def __init__(self, options: dict[str, Any]) -> None:
        if options.get("dbpath") is not None and not options.get("allow_reset"):
            raise ValueError("the fixtures undo each test's writes, so dbpath needs allow_reset")
        server = Server(**options)
        server.start()
        self.server: Server | None = server
        self.uri = server.uri
        self._server = server
        self._reports: deque[CommandReport] = deque(maxlen=_COMMANDS_SHOWN)
        server._call(lambda node: node.interceptors.insert(0, Reporter(self._reports.append)))

    def save(self) -> _State:
        return self._server._call(_State)

    def has_changed(self, state: _State) -> bool:
        return self._server._call(_version) != state.version

    def discard(self, state: _State) -> None:
        self._server._call(lambda node: node.rewinder.discard(state))

    def roll_back(self, state: _State) -> None:
        def action(node: Node) -> None:
            node.rewinder.restore(state)
            node.rewinder.discard(state)
            clear_instruments(node)
            self._reports.clear()

        self._server._call_if_running(action)

    def close(self) -> None:
        self._server.stop()

    def last_commands(self) -> list[str]:
        return [f"{report}\n    {_shown(report)}" for report in self._reports.copy()]


def _shown(report: CommandReport) -> str:
    text = render({name: v for name, v in report.command.items() if name not in _NOT_SHOWN})
    return one_line(text if len(text) <= _LONGEST_COMMAND else f"{text[:_LONGEST_COMMAND]}...")
