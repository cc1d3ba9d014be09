"""The fixtures' clients. Tests and fixtures of any scope share them, on whichever event loop."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pymongo import MongoClient


def mark_as_fixture(client: Any) -> None:
    """Name mongoemu in the client's handshake, so that a rollback drops the indexes that it makes.

    Call this before the client connects. The `driver` keyword would do, but motor overwrites it.
    """
    driver = client.options.pool_options.metadata["driver"]
    driver["name"] += "|mongoemu"
    driver["version"] += "|"  # pymongo pairs them up when a library such as Beanie adds its own


class _SharedClient(MongoClient[Any]):
    def close(self) -> None:
        """pymongo cannot reopen a client, and later tests need this one."""


@contextmanager
def shared_client(keywords: dict[str, Any]) -> Iterator[MongoClient[Any]]:
    client = _SharedClient(**{**keywords, "connect": False})
    mark_as_fixture(client)
    try:
        yield client
    finally:
        MongoClient.close(client)


@contextmanager
def motor_client(keywords: dict[str, Any]) -> Iterator[Any]:
    import asyncio

    from motor.motor_asyncio import AsyncIOMotorClient

    class SharedMotorClient(AsyncIOMotorClient):  # type: ignore[type-arg]
        """Works on any loop: motor runs on threads, and needs a loop only to return results."""

        @property
        def io_loop(self) -> asyncio.AbstractEventLoop:
            return asyncio.get_event_loop()

        def close(self) -> None:
            """Later tests need this client."""

    client = SharedMotorClient(**{**keywords, "connect": False})
    mark_as_fixture(client.delegate)
    try:
        yield client
    finally:
        client.delegate.close()
