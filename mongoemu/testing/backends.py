"""The server that the fixtures use: mongoemu, or with `--mongoemu-real` a real MongoDB."""

import gc
import os
import sys
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from typing import Any, Protocol

from mongoemu.testing.hosts import NotRunning
from mongoemu.testing.server import Server


class Backend(Protocol):
    """Each change has an owner, and is undone with it: a test, a fixture, or None for never."""

    db_name: str
    listeners: Sequence[Any]  # pymongo event listeners for the fixtures' clients
    fixtures_uri: str

    @property
    def uri(self) -> str:
        """The address for the application's own clients."""

    @property
    def server(self) -> Server | None: ...

    def attribute_to(self, owner: Hashable) -> None:
        """Give this owner all changes from now on."""

    def undo(self, owners: Collection[Hashable], next_owner: Hashable) -> None: ...

    def prepare_for_test(self, owner: Hashable) -> None:
        """Called before each test, when pytest has released the last test's objects."""

    def report_sections(self) -> list[tuple[str, str]]:
        """Titles and texts to add to a failed test's report."""

    def close(self) -> None: ...


class _SharedServer(Server):
    """The fixtures' server. Later tests need it, so `stop` and `start` only make an outage."""

    @property
    def is_running(self) -> bool:
        return super().is_running and not self._call("outage.is_under_way")

    def start(self) -> None:
        if self.is_running:
            raise RuntimeError("the server is running already")
        self._call("outage.end")

    def stop(self) -> None:
        if self.is_running:
            self._call("outage.begin")


class Emulated:
    db_name = "test"
    listeners: Sequence[Any] = ()

    def __init__(self, options: dict[str, Any]) -> None:
        if options.get("dbpath") is not None and not options.get("allow_reset"):
            raise ValueError("the fixtures undo each test's writes, so dbpath needs allow_reset")
        self._server = _SharedServer(**{"process": True, **options})
        Server.start(self._server)
        self.fixtures_uri = self._server.uri
        self.host = self._server._running
        self.host.call("watching.reports.keep_latest")
        self.host.begin("warming.import_usual_commands")
        self._may_have_other_clients = False  # True once its address has been handed out
        self._owner: Hashable = None  # as the server has it
        if sys.platform != "win32":  # a forked test changes it there, and may die at any point
            os.register_at_fork(after_in_parent=lambda: setattr(self, "_owner", object()))

    @property
    def uri(self) -> str:
        self._may_have_other_clients = True
        return self.fixtures_uri

    @property
    def server(self) -> Server:
        self._may_have_other_clients = True
        return self._server

    def attribute_to(self, owner: Hashable) -> None:
        """From one test to the next, `undo` has set the owner already."""
        self.host.finish_begun()
        if owner != self._owner or not self.host.is_running:
            self.host.call("isolation.attribute_to", owner)
        self._owner = owner

    def undo(self, owners: Collection[Hashable], next_owner: Hashable) -> None:
        """Between tests this does not wait, so that the server undoes while pytest reports."""
        run = self.host.begin if next_owner in owners else self.host.call
        if self._server._settings.members > 1:  # the primary may move back
            run = self._server._call
        with suppress(NotRunning):  # the test's report shows the crash
            run("isolation.finish_and_undo", owners, next_owner)
        self._owner = next_owner

    def prepare_for_test(self, owner: Hashable) -> None:
        """This waits for the server, so that an outage is over before a client connects."""
        if self._may_have_other_clients:
            self._owner = owner
            with suppress(NotRunning):
                if self.host.call("isolation.prepare_for_test", owner):
                    gc.collect()  # disconnects leaked clients, whose indexes are kept until then

    def report_sections(self) -> list[tuple[str, str]]:
        try:
            commands = "\n".join(self.host.call("watching.reports.latest"))
        except NotRunning as error:
            return [("mongoemu's server", str(error))]
        sections = ("last MongoDB commands", commands), ("mongoemu's log", self.host.take_output())
        return [(title, text) for title, text in sections if text]

    def close(self) -> None:
        Server.stop(self._server)
