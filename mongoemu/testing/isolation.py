"""Rolls back each test and each fixture when it ends.

These hooks are registered once a server is up. They tell the backend which owner is running, and
when to undo an owner's changes.
"""

import os
from collections.abc import Generator, Hashable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

import pytest

from mongoemu.testing.backends import Backend
from mongoemu.testing.hosts import NotRunning
from mongoemu.testing.plugins.marker import marked_options

_TEST = "test"  # all tests share it, so the next undo also covers a forked test that died


class Isolation:
    def __init__(self, backend: Backend, rolls_back: bool) -> None:
        self._backend = backend
        self._rolls_back = rolls_back  # if not, only the tests whose marker asks for it are undone
        self._running: list[Hashable] = []  # the owners in progress, innermost last
        self._numbers = count()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self) -> None:
        if self._rolls_back:
            self._backend.prepare_for_test(_TEST)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, request: Any) -> Generator[None, Any, None]:
        if request.scope == "function":
            self.begin_test(request.node)
        if request.scope == "function" or not self._rolls_back:
            yield
            return
        owner = self._new_owner()
        teardown: list[Hashable] = []
        self._enter(owner)
        request.addfinalizer(partial(self._end_fixture, owner, teardown))  # after its teardown
        yield
        request.addfinalizer(partial(self._begin_teardown, teardown))  # before its teardown
        self._running.remove(owner)
        if self._running:  # if not, it stays the owner: a thread that it started may still write
            self._backend.attribute_to(self._running[-1])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        self.begin_test(item)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        report: pytest.TestReport = (yield).get_result()
        if report.failed:
            report.sections += self._backend.report_sections()

    def begin_test(self, test: pytest.Item) -> None:
        if not {_TEST, None}.intersection(self._running):
            owner = _TEST if marked_options(test).rollback else None
            self._enter(owner)
            test.addfinalizer(partial(self._end, owner, [_TEST]))  # after its fixtures' teardown

    def _new_owner(self) -> tuple[int, int]:
        return os.getpid(), next(self._numbers)

    def _enter(self, owner: Hashable) -> None:
        self._backend.attribute_to(owner)
        self._running.append(owner)

    def _begin_teardown(self, teardown: list[Hashable]) -> None:
        teardown.append(self._new_owner())
        with suppress(NotRunning):
            self._enter(teardown[0])

    def _end_fixture(self, owner: tuple[int, int], teardown: list[Hashable]) -> None:
        """A forked test tears down its copies of all fixtures, but the originals live on."""
        is_own = owner[0] == os.getpid()
        self._end(next(iter(teardown), owner), [*teardown, owner] if is_own else teardown)

    def _end(self, running: Hashable, owners: list[Hashable]) -> None:
        if running in self._running:
            self._running.remove(running)
        between_tests = _TEST if self._rolls_back else None
        self._backend.undo(owners, self._running[-1] if self._running else between_tests)
