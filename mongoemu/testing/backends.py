"""What stands behind the fixtures: a server of their own, or a real MongoDB."""

import gc
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from typing import Any, Protocol

from mongoemu.testing.hosts import NotRunning
from mongoemu.testing.server import Server


class Backend(Protocol):
    """All that happens has an owner: a test, a fixture, or None for what is to last."""

    db_name: str
    listeners: Sequence[Any]  # for the fixtures' clients
    fixtures_uri: str

    @property
    def uri(self) -> str:
        """For any other client."""

    @property
    def server(self) -> Server | None: ...

    def attribute_to(self, owner: Hashable) -> None:
        """Make this the owner of what happens from now on."""

    def undo(self, owners: Collection[Hashable], next_owner: Hashable) -> None: ...

    def prepare_for_test(self, owner: Hashable) -> None:
        """Called when all that the last test held has been let go."""

    def report_sections(self) -> list[tuple[str, str]]:
        """For a test that has failed."""

    def close(self) -> None: ...


class _SharedServer(Server):
    """Later tests need its port and its data, so to stop it is to begin an outage."""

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
        self.host.post("watching.reports.keep_latest")
        self.host.post("warming.import_usual_commands")
        self._is_public = False  # others than the fixtures' clients may be using it
        self._owner: Hashable = None

    @property
    def uri(self) -> str:
        self._is_public = True
        return self.fixtures_uri

    @property
    def server(self) -> Server:
        self._is_public = True
        return self._server

    def attribute_to(self, owner: Hashable) -> None:
        if owner != self._owner:
            self.host.call("unacknowledged.finish_writes")
        self.host.post("isolation.attribute_to", owner)
        self._owner = owner

    def undo(self, owners: Collection[Hashable], next_owner: Hashable) -> None:
        """Between tests the server undoes while pytest reports; `attribute_to` waits for it."""
        run = self.host.begin if next_owner in owners else self.host.call
        if self._server._settings.members > 1:  # the primary may move back
            run = self._server._call
        with suppress(NotRunning):  # the report of the test tells, and the next cannot begin
            run("isolation.finish_and_undo", owners, next_owner)
        self._owner = next_owner

    def prepare_for_test(self, owner: Hashable) -> None:
        """The round trip also makes sure that an outage is over before a client connects."""
        if self._is_public:
            self._owner = owner
            with suppress(NotRunning):
                if self.host.call("isolation.prepare_for_test", owner):
                    gc.collect()  # this closes the connections of a client that was left open

    def report_sections(self) -> list[tuple[str, str]]:
        try:
            commands = "\n".join(self.host.call("watching.reports.latest"))
        except NotRunning as error:
            return [("mongoemu's server", str(error))]
        sections = ("last MongoDB commands", commands), ("mongoemu's log", self.host.take_output())
        return [(title, text) for title, text in sections if text]

    def close(self) -> None:
        Server.stop(self._server)
