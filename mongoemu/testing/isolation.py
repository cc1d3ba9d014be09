"""What a test or a fixture writes lasts as long as it does. These hooks run once a server is up.

Each opens a layer, and its end rolls the data back to where the layer began. That also undoes
the layers opened since: a wider fixture that ran late is ended with it, and runs again on demand.
"""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import pytest

from mongoemu.testing.backends import Backend


class _Layer:
    def __init__(self, state: object, end_fixture: Callable[[], None] | None) -> None:
        self.state = state
        self.end_fixture = end_fixture  # None in the layer of a test


class Isolation:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._layers: list[_Layer] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: Any
    ) -> Generator[None, object, object]:
        if request.scope == "function":
            self.begin_test(request.node)
            return (yield)
        layer = self._open(request, partial(fixturedef.finish, request))
        try:
            return (yield)
        finally:
            if not self._backend.has_changed(layer.state):  # most fixtures write nothing
                self._layers.remove(layer)
                self._backend.discard(layer.state)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        self.begin_test(item)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.failed and (lines := self._backend.last_commands()):
            report.sections.append(("last MongoDB commands", "\n".join(lines)))
        return report

    def begin_test(self, test: pytest.Item) -> None:
        if all(layer.end_fixture for layer in self._layers):
            self._open(test, None)

    def _open(
        self, owner: pytest.Item | pytest.FixtureRequest, end_fixture: Callable[[], None] | None
    ) -> _Layer:
        layer = _Layer(self._backend.save(), end_fixture)
        self._layers.append(layer)
        owner.addfinalizer(partial(self._close, layer))  # it runs after the owner's own teardown
        return layer

    def _close(self, layer: _Layer) -> None:
        if layer not in self._layers:
            return
        try:
            for later in reversed(self._layers[self._layers.index(layer) + 1 :]):
                if later.end_fixture is not None:
                    later.end_fixture()
        finally:
            self._layers.remove(layer)
            self._backend.roll_back(layer.state)
