"""The child process's end of the channels for calls and posts that `process.py` describes."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from hmac import compare_digest
from traceback import print_exc

import trio

from mongoemu.server.collector import collect_garbage
from mongoemu.server.service import Service
from mongoemu.testing.hosts.messages import RECEIVE_BYTES, Decoder, encode
from mongoemu.testing.hosts.running import function_of, run_control

_SECRET_SECONDS = 10


class Channels:
    def __init__(self, service: Service, secret: bytes, posts: int | None) -> None:
        self._service = service
        self._secret = secret
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self._posts = None if posts is None else socket.socket(fileno=posts)
        self._posted = Decoder()
        if self._posts is not None:
            self._posts.setblocking(False)
            service.node.before_command = self._run_posts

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
            if self._posts is not None:
                nursery.start_soon(self._follow_posts, self._posts)
            listener = trio.SocketListener(trio.socket.from_stdlib_socket(self._listener))
            await trio.serve_listeners(self._answer_calls, [listener])

    async def _follow_posts(self, posts: socket.socket) -> None:
        """Run posts as they arrive, rather than only when the next command does."""
        self._service.lingering.watch(posts)
        while True:
            await trio.lowlevel.wait_readable(posts)
            self._run_posts()

    def _run_posts(self) -> None:
        while self._posts is not None:
            try:
                data = self._posts.recv(RECEIVE_BYTES)
            except BlockingIOError:
                return
            if not data:  # the parent has died
                os._exit(0)
            try:
                for control, arguments in self._posted.feed(data):
                    function_of(control)(self._service.node, *arguments)
            except Exception:  # later tests must not run on half a rollback
                print_exc()
                os._exit(1)

    async def _answer_calls(self, stream: trio.SocketStream) -> None:
        with self._service.lingering.watching(stream.socket), suppress(trio.BrokenResourceError):
            if not await self._knows_secret(stream):  # before anything is unpickled
                return
            decoder = Decoder()
            async for data in stream:
                for control, arguments in decoder.feed(data):
                    self._run_posts()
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
