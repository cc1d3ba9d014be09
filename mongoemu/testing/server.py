"""`mongoemu.Server`: a server on a thread of the caller's process, or in a child process."""

import sys
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Self

from mongoemu.launch.configuration import embedded_settings
from mongoemu.node.settings import Settings, StartupError
from mongoemu.testing.controls import Controls
from mongoemu.testing.hosts import Control, Host

if TYPE_CHECKING:
    from mongoemu.testing.members import Member


class Server(Controls):
    """A MongoDB server. Keywords are the command line's options; the default port is any free one.

    It runs on a thread. With `process=True` it runs in a child process, where the caller's mocks,
    coverage and forks do not affect it.
    """

    def __init__(self, *, process: bool = False, **options: Any) -> None:
        super().__init__()
        self._settings = embedded_settings(options)
        self._in_child = process

    @property
    def uri(self) -> str:
        """The connection string, with the root user's login if the server was given one."""
        return self._settings.with_login(self._running.uri)

    @property
    def port(self) -> int:
        return self._running.port

    @property
    def is_running(self) -> bool:
        return self._host is not None and self._host.is_running

    @property
    def members(self) -> list["Member"]:
        """The members of its replica set, in the order of their ports."""
        from mongoemu.testing.members import members_of

        return members_of(self.uri, self._call)

    @property
    def primary(self) -> "Member | None":
        return next((member for member in self.members if member.state == "PRIMARY"), None)

    @property
    def secondaries(self) -> list["Member"]:
        return [member for member in self.members if member.state == "SECONDARY"]

    def failover(self, to: "Member | int | None" = None) -> "Member":
        """Elect this member, or the best secondary. Writes that it lacks are rolled back."""
        place: int = self._call("members.fail_over", getattr(to, "place", to))
        return self.members[place]

    def start(self) -> None:
        if self._host is not None and self._host.is_running:
            raise RuntimeError("the server is running already")
        Server.stop(self)  # cleans up after a crash, or after a client's `shutdown`
        self._host = (_start_child if self._in_child else _start_thread)(self._settings)

    def stop(self) -> None:
        if (host := self._host) is not None:
            try:
                self._keep_last_values()
            finally:
                self._host = None
                host.stop()

    def step_down(self, seconds: float | timedelta = 0) -> None:
        super().step_down(seconds)
        self._wait_for_monitors()

    def _call(self, control: Control, *arguments: object) -> Any:
        result = super()._call(control, *arguments)
        if self._settings.members > 1 and control != "members.describe":  # many cause elections
            self._wait_for_monitors()
        return result

    def _wait_for_monitors(self) -> None:
        from mongoemu.testing.monitors import wait_for_monitors

        wait_for_monitors(self._running.call)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    # Starting and stopping are quick, so these simply block the caller's event loop.
    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        self.stop()


def _start_child(settings: Settings) -> Host:
    from mongoemu.testing.hosts.process import take_child

    child = take_child()
    child.start(settings)
    return child


def _start_thread(settings: Settings) -> Host:
    gevent, eventlet = sys.modules.get("gevent.monkey"), sys.modules.get("eventlet.patcher")
    if (gevent and gevent.is_anything_patched()) or (eventlet and eventlet.already_patched):
        raise StartupError(
            "the server cannot run on a thread of a process that gevent or eventlet has patched; "
            "use Server(process=True)"
        )
    from mongoemu.testing.hosts.thread import ServerThread

    return ServerThread(settings)
