"""A server on a thread of the caller's process."""

import socket
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import trio

from mongoemu.launch.startup import open_service
from mongoemu.node.settings import Settings
from mongoemu.testing.hosts import Control, NotRunning
from mongoemu.testing.hosts.reimports import prevent_second_copies
from mongoemu.testing.hosts.running import run_control


class ServerThread:
    def __init__(self, settings: Settings) -> None:
        prevent_second_copies()
        self._service = service = open_service(settings)
        self.node, self.uri, self.port = service.node, service.uri, service.port
        ready: Future[trio.lowlevel.TrioToken] = Future()
        self._is_serving = True

        async def serve_controls() -> None:
            async with trio.open_nursery() as self._calls:
                # Each call sends a byte here, to wake a connection that lingers for its client.
                self._wake_writer, self._wake_reader = socket.socketpair()
                service.lingering.watch(self._wake_reader)
                ready.set_result(trio.lowlevel.current_trio_token())
                try:
                    await trio.sleep_forever()
                finally:
                    self._is_serving = False

        def serve() -> None:
            try:
                service.run(serve_controls)
            except BaseException as error:
                if ready.done():
                    raise
                ready.set_exception(error)

        self._thread = threading.Thread(target=serve, name="mongoemu", daemon=True)
        self._thread.start()
        self._token = ready.result()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def call(self, control: Control, *arguments: object) -> Any:
        outcome: Future[Any] = Future()

        async def run() -> None:
            try:
                outcome.set_result(await run_control(self._service, control, arguments))
            except Exception as error:
                outcome.set_exception(error)
            finally:
                if not outcome.done():
                    outcome.set_exception(NotRunning())

        def begin() -> None:
            self._wake_reader.recv(1)
            if self._is_serving:
                self._calls.start_soon(run)
            else:
                outcome.set_exception(NotRunning())

        if not self.is_running:  # also in a fork, which has no copy of the thread
            raise NotRunning
        try:
            self._wake_writer.send(b".")
            self._token.run_sync_soon(begin)
        except (OSError, trio.RunFinishedError):
            raise NotRunning from None
        return outcome.result()

    begin = call

    def finish_begun(self) -> None:
        pass

    def take_output(self) -> str:
        return ""

    def stop(self) -> None:
        if self.is_running:
            with suppress(trio.RunFinishedError):  # a client has sent `shutdown`
                self._token.run_sync_soon(self.node.shutdown.set)
            self._thread.join()
        self._wake_writer.close()
        self._wake_reader.close()
