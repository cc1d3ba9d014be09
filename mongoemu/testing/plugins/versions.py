"""`mongoemu_versions`: each test that uses the server runs once for each version of MongoDB.

One server takes the versions in turn, so clients and data from the time of import stay valid.
"""

from __future__ import annotations

from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

from mongoemu.testing.plugins.settings import listed_versions

if TYPE_CHECKING:
    from collections.abc import Generator

    from pymongo import MongoClient

    from mongoemu.testing.backends import Emulated

_VERSION_IN_USE = pytest.StashKey[pytest.FixtureRequest]()
_METHOD_NAME = pytest.StashKey[str]()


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
            f"cannot parametrize them. Run again with -o mongoemu_versions={versions[1]}",
            yellow=True,
        )


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    """The mark is on the report, which reaches the summary from xdist's workers too."""
    report = (yield).get_result()
    fixtures = getattr(item, "_fixtureinfo", None)  # pytest 7's doctests lack `fixturenames`
    if fixtures and "_mongoemu_version" in fixtures.names_closure and not hasattr(item, "callspec"):
        report.mongoemu_ran_once = True


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "_mongoemu_version" in metafunc.fixturenames:
        versions = listed_versions(metafunc.config)
        if len(versions) > 1:
            metafunc.parametrize("_mongoemu_version", versions, indirect=True, scope="session")


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, None]:
    report = (yield).get_result()
    is_test_case = isinstance(collector, pytest.Class) and hasattr(collector, "nofuncargs")
    if is_test_case and report.passed:
        report.result = [each for test in report.result for each in _for_each_version(test)]


def _for_each_version(test: Any) -> list[pytest.Item]:
    """Parametrize a method of a `unittest.TestCase`, which pytest itself does not do."""
    metafunc = pytest.Metafunc(test, test._fixtureinfo, test.config, test.cls, _ispytest=True)
    pytest_generate_tests(metafunc)
    copies = []
    for callspec in metafunc._calls:
        copy = type(test).from_parent(
            test.parent,
            name=f"{test.name}[{callspec.id}]",
            originalname=test.name,
            callobj=getattr(test.cls(test.name), test.name),
            callspec=callspec,
        )
        copy.stash[_METHOD_NAME] = test.name
        copies.append(copy)
    return copies or [test]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    """Tests are selected by the name with the version, but a `TestCase` runs by its method's."""
    item.name = item.stash.get(_METHOD_NAME, item.name)


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(fixturedef: Any, request: pytest.FixtureRequest) -> None:
    """End a class's fixtures with the version, so that `setUpClass` runs again for the next."""
    version = request.config.stash.get(_VERSION_IN_USE, None)
    if version and request.scope == "class" and "_mongoemu_version" in request.fixturenames:
        version.addfinalizer(partial(fixturedef.finish, request))


@pytest.fixture(scope="session")
def _mongoemu_version(request: pytest.FixtureRequest, _mongoemu_backend: Emulated) -> None:
    """A test that cannot be parametrized, such as a doctest, gets the first."""
    if versions := listed_versions(request.config):
        version = getattr(request, "param", versions[0])
        request.config.stash[_VERSION_IN_USE] = request
        _mongoemu_backend.host.call("version_switch.answer_as", version)
    if len(versions) > 1 and not request.config.getini("mongoemu_rollback"):
        # The same tests run again on the next version, and must not find their own writes.
        stack = ExitStack()
        stack.enter_context(_mongoemu_backend.server.isolated())
        request.addfinalizer(stack.close)


@pytest.fixture(scope="session")
def mongoemu_version(mongoemu_client: MongoClient[Any]) -> str:
    """The version that the server answers as, such as "8.0"."""
    return ".".join(mongoemu_client.server_info()["version"].split(".")[:2])
