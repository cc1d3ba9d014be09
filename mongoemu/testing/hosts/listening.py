"""The child process's port for its parent's calls, which `process.py` describes."""

import socket
from collections.abc import Callable
from contextlib import suppress
from hmac import compare_digest

import trio

from mongoemu.server.collector import collect_garbage
from mongoemu.server.service import Service
from mongoemu.testing.hosts.messages import Decoder, encode
from mongoemu.testing.hosts.running import run_control

_SECRET_SECONDS = 10


class CallListener:
    def __init__(self, service: Service, secret: bytes) -> None:
        self._service = service
        self._secret = secret
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]

    def stopper(self) -> Callable[[], None]:
        """Returns a function that another thread can call to stop the server."""
        token = trio.lowlevel.current_trio_token()

        def stop() -> None:
            with suppress(trio.RunFinishedError):  # a client has sent `shutdown`
                token.run_sync_soon(self._service.node.shutdown.set)

        return stop

    async def serve(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(collect_garbage, self._service.node)
            listener = trio.SocketListener(trio.socket.from_stdlib_socket(self._listener))
            await trio.serve_listeners(self._answer_calls, [listener])

    async def _answer_calls(self, stream: trio.SocketStream) -> None:
        with self._service.lingering.watching(stream.socket), suppress(trio.BrokenResourceError):
            if not await self._knows_secret(stream):  # before anything is unpickled
                return
            decoder = Decoder()
            async for data in stream:
                for control, arguments in decoder.feed(data):
                    try:
                        reply = encode((await run_control(self._service, control, arguments), None))
                    except Exception as error:
                        reply = encode((None, error))
                    await stream.send_all(reply)

    async def _knows_secret(self, stream: trio.SocketStream) -> bool:
        given = b""
        with trio.move_on_after(_SECRET_SECONDS):
            while (missing := len(self._secret) - len(given)) and (
                data := await stream.receive_some(missing)
            ):
                given += data
        return compare_digest(given, self._secret)
