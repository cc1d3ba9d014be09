"""The marker's `max_commands` and `no_scans`, and `--mongoemu-report`."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pytest

from mongoemu.testing.plugins.marker import marked_options

if TYPE_CHECKING:
    from mongoemu.node.monitoring.findings import Observations
    from mongoemu.testing.backends import Backend
    from mongoemu.testing.server import Server

BACKEND: pytest.StashKey[Backend] = pytest.StashKey()  # while the fixtures' server runs
_WATCHED: pytest.StashKey[Server] = pytest.StashKey()
_FINDINGS: pytest.StashKey[list[Any]] = pytest.StashKey()


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_Limits())
    if config.getoption("mongoemu_report"):
        config.pluginmanager.register(_Summary())


def _finish_watching(item: pytest.Item) -> Observations | None:
    if (server := item.stash.get(_WATCHED, None)) is None:
        return None
    del item.stash[_WATCHED]
    seen: Observations = server._call("watching.slow_queries.finish")
    item.stash[_FINDINGS] = [list(finding) for finding in seen.findings]
    return seen


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    backend = item.config.stash.get(BACKEND, None)
    wanted = item.config.getoption("mongoemu_report") or item.get_closest_marker("mongoemu")
    if wanted and backend and backend.server:
        with suppress(RuntimeError):
            backend.server._call("watching.slow_queries.begin")
            item.stash[_WATCHED] = backend.server
    yield
    with suppress(RuntimeError):  # the server has crashed; the test's report shows that
        _finish_watching(item)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: Any) -> Generator[None, Any, None]:
    """Put the findings on the report, which pytest brings back from xdist workers and forks."""
    outcome = yield
    if call.when == "call" and (findings := item.stash.get(_FINDINGS, None)):
        outcome.get_result().mongoemu_findings = findings


class _Limits:
    @pytest.hookimpl(trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        """Check the marker's limits. This runs after the test's body, and only if that passed."""
        _, most, no_scans = marked_options(item)
        if most is None and not no_scans:
            return
        if "_mongoemu_backend" not in getattr(item, "fixturenames", ()):
            needs = "a mongoemu fixture as an argument, or mongoemu_env or mongoemu_redirect"
            pytest.fail(f"max_commands and no_scans need {needs}", pytrace=False)
        if (seen := _finish_watching(item)) is None:  # under --mongoemu-real
            return
        lines = []
        if most is not None and seen.total > most:
            lines += [f"max_commands={most}, but the test sent {seen.total}:", *seen.commands]
            lines += ["..."] * (seen.total > len(seen.commands))
        if no_scans and seen.scans:
            lines += ["no_scans=True, but these scanned a collection:", *seen.scans]
            lines += [
                f"index {each.remedy} serves {each.shape}" for each in seen.findings if each.remedy
            ]
        if lines:
            pytest.fail("\n".join(lines), pytrace=False)


class _Summary:
    def __init__(self) -> None:
        # By problem and query shape: each test, how often it sent the query, and a suggested index.
        self._found: dict[tuple[str, str], list[tuple[str, int, str]]] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for problem, shape, times, index in getattr(report, "mongoemu_findings", ()):
            self._found.setdefault((problem, shape), []).append((report.nodeid, times, index))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("mongoemu report")
        write = terminalreporter.write_line
        for (problem, shape), uses in sorted(self._found.items()):
            test, times, index = min(uses, key=lambda use: (-use[1], use[0]))
            others = f" and {len(uses) - 1} more" if len(uses) > 1 else ""
            if problem == "repeated":
                write(f"repeated {times} times in one test (N+1): {shape}")
            else:
                write(f"{problem}: {shape}")
                write(f"    index: {index or 'none found that would serve it'}")
            write(f"    sent by {test}{others}")
        if not self._found:
            write("no collection scans, sorts in memory or repeated queries were seen")
