"""The fixtures' `AsyncMongoClient`, which fixtures of any scope share with tests.

pymongo binds a client to one event loop, but a module's fixture and its tests may each run on a
different loop. So this client keeps its attributes, and hence its connections, per loop.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from pymongo import AsyncMongoClient
from pymongo.monitoring import CommandListener

from mongoemu.testing.clients import mark_as_fixture


class _LoopState(CommandListener):
    """The client's state on one event loop.

    A client must be closed on its own loop, and any plugin may own that loop. So the first command
    starts a task there, which closes the client when the loop or the pytest session ends.
    """

    _task: asyncio.Task[None] | None = None

    def __init__(self, client: "_AnyLoopClient") -> None:
        self._client = client
        self.attributes: dict[str, Any] = {}

    def started(self, event: object) -> None:
        if self._task is None:
            self._task = asyncio.create_task(self._close_when_cancelled())
            loop = self._task.get_loop()
            loop.close = partial(self._close_before, loop.close)  # type: ignore[method-assign]

    def succeeded(self, event: object) -> None:
        pass

    failed = succeeded

    def close(self) -> None:
        task = self._task
        if task is not None and not task.done() and not (loop := task.get_loop()).is_closed():
            loop.call_soon_threadsafe(task.cancel)
            if not loop.is_running():
                loop.run_until_complete(asyncio.wait([task]))

    def _close_before(self, close_loop: Callable[[], None]) -> None:
        """Older versions of pytest-asyncio close a loop without cancelling its tasks."""
        self.close()
        close_loop()

    async def _close_when_cancelled(self) -> None:
        try:
            await asyncio.Future()
        finally:
            await AsyncMongoClient.close(self._client)
            del _loops(self._client)[asyncio.get_running_loop()]


class _NoLoop:
    """The key in place of a loop for synchronous code, such as `client.db.collection`."""


def _loops(client: "_AnyLoopClient") -> "WeakKeyDictionary[object, _LoopState]":
    loops: WeakKeyDictionary[object, _LoopState] = object.__getattribute__(client, "_by_loop")
    return loops


def _attributes(client: "_AnyLoopClient") -> dict[str, Any]:
    loop, loops = asyncio._get_running_loop() or _NoLoop, _loops(client)
    if (own := loops.get(loop)) is None:
        own = loops[loop] = _LoopState(client)
        keywords = object.__getattribute__(client, "_keywords")
        listeners = [*keywords["event_listeners"], own]
        AsyncMongoClient.__init__(client, **{**keywords, "event_listeners": listeners})
        mark_as_fixture(client)
    return own.attributes


class _AnyLoopClient(AsyncMongoClient[Any]):
    def __init__(self, keywords: dict[str, Any]) -> None:
        object.__setattr__(self, "_keywords", keywords)
        object.__setattr__(self, "_by_loop", WeakKeyDictionary())

    def __getattribute__(self, name: str) -> Any:
        attributes = _attributes(self)
        return attributes[name] if name in attributes else object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name.startswith("_"):
            _attributes(self)[name] = value
        else:  # a test's patch, which must hold on every loop
            object.__setattr__(self, name, value)

    def __del__(self) -> None:
        pass

    async def close(self) -> None:
        """pymongo cannot reopen a client, and later tests need this one."""

    aclose = close


@contextmanager
def async_client(keywords: dict[str, Any]) -> Iterator[AsyncMongoClient[Any]]:
    client = _AnyLoopClient(keywords)
    try:
        yield client
    finally:
        for own in list(_loops(client).values()):
            own.close()
