"""`mongoemu.Server`: a server inside the caller's process, on a thread of its own."""

import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self, TypeVar
from urllib.parse import quote

import trio

from mongoemu.launch.startup import open_service
from mongoemu.node.settings import Settings
from mongoemu.node.state import Node
from mongoemu.server.service import Service
from mongoemu.testing.controls import Controls

Result = TypeVar("Result")


class Server(Controls):
    """Keywords are the command line's options. Unlike there, the default port is any free one."""

    def __init__(self, **options: Any) -> None:
        self._settings = Settings.of({"port": 0, **options})
        self._service: Service | None = None

    @property
    def uri(self) -> str:
        """With the root user's login, if the server was given one."""
        uri, settings = self._running.uri, self._settings
        if settings.root_username is None or settings.root_password is None:
            return uri
        login = f"{quote(settings.root_username, '')}:{quote(settings.root_password, '')}"
        return uri.replace("//", f"//{login}@", 1)

    @property
    def port(self) -> int:
        port: int = self._running.port
        return port

    @property
    def _running(self) -> Service:
        if self._service is None:
            raise RuntimeError(
                "the server is not running: use it in a `with` block, or call start()"
            )
        return self._service

    def start(self) -> None:
        if self._service is not None:
            raise RuntimeError("the server is running already")
        service = open_service(self._settings)
        ready: Future[trio.lowlevel.TrioToken] = Future()
        self._stop = stop = trio.Event()

        async def until_stopped() -> None:
            async with trio.open_nursery() as self._calls:
                ready.set_result(trio.lowlevel.current_trio_token())
                await stop.wait()
                self._calls.cancel_scope.cancel()

        def serve() -> None:
            try:
                service.run(until_stopped)
            except BaseException as error:
                if ready.done():
                    raise
                ready.set_exception(error)

        self._thread = threading.Thread(target=serve, name="mongoemu", daemon=True)
        self._thread.start()
        self._token = ready.result()
        self._service = service

    def stop(self) -> None:
        if self._service is not None:
            self._service = None
            with suppress(trio.RunFinishedError):  # a client has sent `shutdown`
                self._token.run_sync_soon(self._stop.set)
            self._thread.join()

    @property
    def is_running(self) -> bool:
        return self._service is not None and self._thread.is_alive()

    def _call_async(self, action: Callable[[Node], Awaitable[Result]]) -> Result:
        service = self._running
        outcome: Future[Result] = Future()

        async def run() -> None:
            try:
                result = await action(service.node)
                if service.wait_for_disk is not None:
                    await service.wait_for_disk()
                outcome.set_result(result)
            except Exception as error:
                outcome.set_exception(error)
            finally:
                outcome.cancel()  # has an effect only if the server is stopping

        self._token.run_sync_soon(self._calls.start_soon, run)
        return outcome.result()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    # Both take about a millisecond, so they need no help from the caller's event loop.
    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        self.stop()
