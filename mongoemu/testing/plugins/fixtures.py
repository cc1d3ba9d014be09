"""The fixtures, and the server that starts when the first test asks for one."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pytest

from mongoemu.testing.plugins.early_server import EARLY_SERVER
from mongoemu.testing.plugins.settings import configured_options, real_uri
from mongoemu.testing.plugins.slow_queries import BACKEND

if TYPE_CHECKING:
    from motor.motor_asyncio import AsyncIOMotorClient, AsyncIOMotorDatabase
    from pymongo import AsyncMongoClient, MongoClient
    from pymongo.asynchronous.database import AsyncDatabase
    from pymongo.database import Database

    from mongoemu.testing.backends import Backend
    from mongoemu.testing.server import Server

# The test that is running, if any. `getfixturevalue` may start the server in the middle of it.
_RUNNING_TEST = pytest.StashKey[pytest.Item | None]()
_PREPARED = pytest.StashKey[bool]()


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Start the child process during collection, as soon as one test is seen to need it."""
    config = metafunc.config
    if _PREPARED not in config.stash and "_mongoemu_backend" in metafunc.fixturenames:
        config.stash[_PREPARED] = True
        if not (real_uri(config) or EARLY_SERVER in config.stash or config.option.collectonly):
            from mongoemu.testing.hosts.process import kill_spare, prepare_child

            prepare_child()
            config.add_cleanup(kill_spare)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    item.config.stash[_RUNNING_TEST] = None


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(request: pytest.FixtureRequest) -> None:
    if request.scope == "function":
        request.config.stash[_RUNNING_TEST] = request.node


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    item.config.stash[_RUNNING_TEST] = item


@pytest.fixture(scope="session")
def mongoemu_options() -> dict[str, Any]:
    """Keywords for `mongoemu.Server`. Override this fixture in your top conftest.py."""
    return {}


@pytest.fixture(scope="session")
def mongoemu_client_options() -> dict[str, Any]:
    """Keywords for the fixtures' clients. Override this fixture in your top conftest.py."""
    return {}


@pytest.fixture(scope="session")
def _mongoemu_backend(
    request: pytest.FixtureRequest,
    mongoemu_options: dict[str, Any],
    mongoemu_client_options: dict[str, Any],
) -> Iterator[Backend]:
    from mongoemu.testing.backends import Emulated
    from mongoemu.testing.isolation import Isolation

    pytestconfig = request.config  # as an argument, pytest would look it up for every test
    if uri := real_uri(pytestconfig):
        from mongoemu.testing.real_mongodb import RealMongoDB

        backend: Backend = RealMongoDB(uri, mongoemu_client_options)
    else:
        import_module("pymongo")  # nearly every suite needs it, and the child is still starting
        options = configured_options(pytestconfig) | mongoemu_options
        early = pytestconfig.stash.get(EARLY_SERVER, None)
        backend = early.backend_with(options) if early else Emulated(options)
    pytestconfig.stash[BACKEND] = backend
    isolation = Isolation(backend, rolls_back=pytestconfig.getini("mongoemu_rollback"))
    if (test := pytestconfig.stash.get(_RUNNING_TEST, None)) is not None:
        isolation.begin_test(test)
    pytestconfig.pluginmanager.register(isolation)
    yield backend
    pytestconfig.pluginmanager.unregister(isolation)
    del pytestconfig.stash[BACKEND]
    if uri or not early:  # an early server also serves the hooks that end the session
        backend.close()


@pytest.fixture(scope="session")
def mongoemu_server(_mongoemu_backend: Backend, _mongoemu_version: None) -> Server:
    """The server, with its snapshots, clock, faults and holds."""
    if _mongoemu_backend.server is None:
        pytest.skip("needs mongoemu's own server, not the one of --mongoemu-real")
    return _mongoemu_backend.server


@pytest.fixture(scope="session")
def mongoemu_uri(_mongoemu_backend: Backend, _mongoemu_version: None) -> str:
    """The address, for an application that makes its own client."""
    return _mongoemu_backend.uri


@pytest.fixture(scope="session")
def _mongoemu_keywords(
    _mongoemu_backend: Backend, _mongoemu_version: None, mongoemu_client_options: dict[str, Any]
) -> dict[str, Any]:
    listeners = [*mongoemu_client_options.get("event_listeners", ()), *_mongoemu_backend.listeners]
    uri = _mongoemu_backend.fixtures_uri
    return {"host": uri, **mongoemu_client_options, "event_listeners": listeners}


@pytest.fixture(scope="session")
def mongoemu_client(_mongoemu_keywords: dict[str, Any]) -> Iterator[MongoClient[Any]]:
    """A pymongo client that all tests share. Closing it has no effect."""
    from mongoemu.testing.clients import shared_client

    with shared_client(_mongoemu_keywords) as client:
        yield client


@pytest.fixture(scope="session")
def mongoemu_db(_mongoemu_backend: Backend, mongoemu_client: MongoClient[Any]) -> Database[Any]:
    """A database. The writes of a test or a fixture are undone when it ends."""
    return mongoemu_client[_mongoemu_backend.db_name]


@pytest.fixture(scope="session")
def mongoemu_async_client(_mongoemu_keywords: dict[str, Any]) -> Iterator[AsyncMongoClient[Any]]:
    """pymongo's asyncio client, which works on any event loop. Closing it has no effect."""
    from mongoemu.testing.async_clients import async_client

    with async_client(_mongoemu_keywords) as client:
        yield client


@pytest.fixture(scope="session")
def mongoemu_async_db(
    _mongoemu_backend: Backend, mongoemu_async_client: AsyncMongoClient[Any]
) -> AsyncDatabase[Any]:
    """The database of `mongoemu_db`, through pymongo's asyncio client."""
    return mongoemu_async_client[_mongoemu_backend.db_name]


@pytest.fixture(scope="session")
def mongoemu_motor_client(_mongoemu_keywords: dict[str, Any]) -> Iterator[AsyncIOMotorClient[Any]]:
    """A motor client, which works on any event loop. Closing it has no effect."""
    from mongoemu.testing.clients import motor_client

    with motor_client(_mongoemu_keywords) as client:
        yield client


@pytest.fixture(scope="session")
def mongoemu_motor_db(
    _mongoemu_backend: Backend, mongoemu_motor_client: AsyncIOMotorClient[Any]
) -> AsyncIOMotorDatabase[Any]:
    """The database of `mongoemu_db`, through motor."""
    return mongoemu_motor_client[_mongoemu_backend.db_name]
