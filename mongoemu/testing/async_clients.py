"""The fixtures' `AsyncMongoClient`, which fixtures of any scope share with tests.

pymongo binds a client to one event loop, while a module's fixture and its tests may each have
their own. So this client keeps separate attributes, and with them separate connections, per loop.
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


class _OnOneLoop(CommandListener):
    """A client must close on its own loop, whichever plugin runs that, and for whatever scope.

    So its first command starts a task there, which closes it when the loop or the session ends.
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
    """Stands for the loop of synchronous code, which only names databases and collections."""


def _loops(client: "_AnyLoopClient") -> "WeakKeyDictionary[object, _OnOneLoop]":
    loops: WeakKeyDictionary[object, _OnOneLoop] = object.__getattribute__(client, "_by_loop")
    return loops


def _attributes(client: "_AnyLoopClient") -> dict[str, Any]:
    loop, loops = asyncio._get_running_loop() or _NoLoop, _loops(client)
    if (own := loops.get(loop)) is None:
        own = loops[loop] = _OnOneLoop(client)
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
