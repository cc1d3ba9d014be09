"""`mongoemu_versions`: each test that uses the server runs once for each version of MongoDB.

One server takes the versions in turn, so clients and data from the time of import stay valid.
"""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pymongo import MongoClient

    from mongoemu.testing.backends import Emulated

_RECHECK_SECONDS = 1.05  # pymongo looks whether a connection is closed once it has idled for 1 s


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("mongoemu_versions", "the versions of MongoDB to run each test on", type="args")


def listed_versions(config: pytest.Config) -> list[str]:
    words = " ".join(map(str, config.getini("mongoemu_versions"))).replace(",", " ").split()
    for version in words:
        from mongoemu.versions import profile_of

        try:
            profile_of(version)
        except ValueError as error:
            raise pytest.UsageError(f"mongoemu_versions: {error}") from None
    is_real = config.getoption("mongoemu_real", None) or config.getini("mongoemu_real")
    return [] if is_real else list(dict.fromkeys(words))


def pytest_configure(config: pytest.Config) -> None:
    listed_versions(config)  # a mistake in the setting ends the run at once


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "_mongoemu_version" in metafunc.fixturenames:
        versions = listed_versions(metafunc.config)
        if len(versions) > 1:
            metafunc.parametrize("_mongoemu_version", versions, indirect=True, scope="session")


@pytest.fixture(scope="session")
def _mongoemu_version(request: pytest.FixtureRequest, _mongoemu_backend: Emulated) -> None:
    """A test that cannot be parametrized, such as a `unittest.TestCase`'s, gets the first."""
    if versions := listed_versions(request.config):
        version = getattr(request, "param", versions[0])
        if _mongoemu_backend.host.call("version_switch.answer_as", version):
            time.sleep(_RECHECK_SECONDS)


@pytest.fixture(scope="session")
def mongoemu_version(mongoemu_client: MongoClient[Any]) -> str:
    """The version that the server answers as, such as "8.0"."""
    return ".".join(mongoemu_client.server_info()["version"].split(".")[:2])
