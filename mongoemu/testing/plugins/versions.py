"""`mongoemu_versions`: each test that uses the server runs once for each version of MongoDB.

One server takes the versions in turn, so clients and data from the time of import stay valid.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from collections.abc import Generator

    from pymongo import MongoClient

    from mongoemu.testing.backends import Emulated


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


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """Say which tests missed the other versions, since a green run would suggest that none did."""
    versions = listed_versions(terminalreporter.config)
    if len(versions) < 2:
        return
    once = {
        report.nodeid
        for reports in terminalreporter.stats.values()
        for report in reports
        if getattr(report, "mongoemu_ran_once", False)
    }
    if once:
        terminalreporter.write_line(
            f"mongoemu: {len(once)} of the tests ran on MongoDB {versions[0]} only, as pytest "
            f"cannot repeat a unittest.TestCase. Run again with -o mongoemu_versions={versions[1]}",
            yellow=True,
        )


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    """The mark is on the report, which reaches the summary from xdist's workers too."""
    report = (yield).get_result()
    if "_mongoemu_version" in getattr(item, "fixturenames", ()) and not hasattr(item, "callspec"):
        report.mongoemu_ran_once = True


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
        _mongoemu_backend.host.call("version_switch.answer_as", version)


@pytest.fixture(scope="session")
def mongoemu_version(mongoemu_client: MongoClient[Any]) -> str:
    """The version that the server answers as, such as "8.0"."""
    return ".".join(mongoemu_client.server_info()["version"].split(".")[:2])
