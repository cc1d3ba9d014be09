"""`mongoemu_env` and `mongoemu_redirect`: a server that is up before the first conftest loads."""

from __future__ import annotations

import os
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, NoReturn

import pytest

from mongoemu.testing.plugins.settings import configured_options, real_uri

if TYPE_CHECKING:
    from mongoemu.testing.backends import Emulated
    from mongoemu.testing.redirection.uris import Destination
    from mongoemu.testing.server import Server

EARLY_SERVER: pytest.StashKey[EarlyServer] = pytest.StashKey()


@pytest.hookimpl(tryfirst=True)  # before pytest-django reads the settings
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    pytest_configure(early_config)


def pytest_configure(config: pytest.Config) -> None:
    """Start the server, unless the hook above has. It does not run if a conftest loads us."""
    wanted = config.getini("mongoemu_env") or config.getini("mongoemu_redirect")
    if wanted and EARLY_SERVER not in config.stash:
        from mongoemu.node.settings import StartupError

        try:
            config.stash[EARLY_SERVER] = EarlyServer(config)
        except (StartupError, ValueError) as error:
            raise pytest.UsageError(f"mongoemu: {error}") from None
        config.pluginmanager.import_plugin("mongoemu.testing.plugins.every_test")


class EarlyServer:
    def __init__(self, config: pytest.Config) -> None:
        from mongoemu.testing.redirection.drivers import redirect

        self._config = config
        self._real = real_uri(config)
        self._options = configured_options(config)
        self._backend: Emulated | None = None
        self._environment = pytest.MonkeyPatch()
        self._variables: dict[str, str] = {}
        self._own_route = ExitStack()
        cleanup = ExitStack()
        config.add_cleanup(cleanup.close)
        cleanup.callback(self._environment.undo)
        cleanup.callback(self._stop)
        if addresses := " ".join(config.getini("mongoemu_redirect")).split():
            cleanup.enter_context(redirect(addresses, self._destination))
        self._start(self._options)

    def check_variables(self) -> None:
        """End the run if a variable was overwritten, since it may now name a real database."""
        port = str(self._backend.server.port) if self._backend else self._real
        for name, value in self._variables.items():
            if port in value and port not in os.environ.get(name, ""):
                self._end_run(
                    f"mongoemu_env has set {name}, but a plugin or a module has replaced it. "
                    "Remove that, or give its address to mongoemu_redirect instead"
                )

    def backend_with(self, options: dict[str, Any]) -> Emulated:
        """The server, restarted if the `mongoemu_options` fixture has changed its options."""
        assert self._backend is not None
        if options != self._options:
            server = self._backend.server
            if server._call("contents.has_data"):
                self._end_run(
                    "the mongoemu_options fixture comes too late for a server that already has "
                    "data; put the options in the pytest setting mongoemu_options"
                )
            port, self._options = server.port, options
            self._stop()
            self._start({"port": port, **options})
        return self._backend

    def _end_run(self, message: str) -> NoReturn:
        """Called from a fixture. xdist would not show the message of `pytest.exit`."""
        session: Any = self._config.pluginmanager.get_plugin("session")
        session.shouldfail = message
        pytest.fail(message, pytrace=False)

    def _start(self, options: dict[str, Any]) -> None:
        from mongoemu.testing.backends import Emulated
        from mongoemu.testing.redirection.uris import fill_template

        if not self._real:
            self._backend = Emulated(options)
            self._forgive_production_options(self._backend.server)
        uri = self._backend.uri if self._backend else self._real
        for line in self._config.getini("mongoemu_env"):
            name, equals, template = map(str.strip, line.partition("="))
            if len(name.split()) != 1:
                raise ValueError(f"mongoemu_env takes one NAME or NAME=TEMPLATE a line: {line!r}")
            self._variables[name] = fill_template(template, uri) if equals else uri
            self._environment.setenv(name, self._variables[name])

    def _forgive_production_options(self, server: Server) -> None:
        """An application may add its own login, TLS files or replica set to a variable's address.

        Redirecting the server to itself drops those, unless it was set up to check them.
        """
        from mongoemu.testing.redirection.drivers import redirect

        is_open = not server._settings.auth and server._settings.tlsMode == "disabled"
        if is_open and self._config.getini("mongoemu_env"):
            self._own_route.enter_context(redirect([f"localhost:{server.port}"], self._destination))

    def _destination(self) -> Destination:
        from mongoemu.testing.redirection.uris import Destination

        server = self._backend and self._backend.server
        return Destination.of(server) if server else Destination(self._real, lambda: False)

    def _stop(self) -> None:
        self._own_route.close()
        if self._backend is not None:
            self._backend.close()
