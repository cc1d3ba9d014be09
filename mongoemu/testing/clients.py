"""The fixtures' pymongo clients, and how each comes to be closed."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pymongo import AsyncMongoClient, MongoClient
from pymongo.monitoring import CommandListener


class _SharedClient(MongoClient[Any]):
    def close(self) -> None:
        """pymongo cannot reopen a client, and later tests need this one."""


@contextmanager
def shared_client(keywords: dict[str, Any]) -> Iterator[MongoClient[Any]]:
    client = _SharedClient(**keywords)
    try:
        yield client
    finally:
        MongoClient.close(client)


class _Closer(CommandListener):
    """An async client must close on its own loop, which is known only once it is in use.

    So its first command starts a task there, which closes it when the loop or the fixture ends.
    That works whichever plugin runs the loop, and for whatever scope.
    """

    client: AsyncMongoClient[Any]
    _task: asyncio.Task[None] | None = None

    def started(self, event: object) -> None:
        if self._task is None:
            self._task = asyncio.create_task(self._close_when_cancelled())

    def succeeded(self, event: object) -> None:
        pass

    failed = succeeded

    def close(self) -> None:
        task = self._task
        if task is not None and not task.done() and not (loop := task.get_loop()).is_closed():
            loop.call_soon_threadsafe(task.cancel)
            if not loop.is_running():
                loop.run_until_complete(asyncio.wait([task]))

    async def _close_when_cancelled(self) -> None:
        try:
            await asyncio.Future()
        finally:
            await self.client.close()


@contextmanager
def async_client(keywords: dict[str, Any]) -> Iterator[AsyncMongoClient[Any]]:
    closer = _Closer()
    listeners = [*keywords["event_listeners"], closer]
    closer.client = AsyncMongoClient(**{**keywords, "event_listeners": listeners})
    try:
        yield closer.client
    finally:
        closer.close()
