"""The plugin under pytest before 7.0. It fails only the runs and tests that need mongoemu."""

from typing import Any

import pytest

_REFUSAL = f"mongoemu needs pytest 7.0 or later, and this is {pytest.__version__}"
_SETTINGS = ("mongoemu_env", "mongoemu_redirect")


def pytest_addoption(parser: Any) -> None:
    for name in _SETTINGS:
        parser.addini(name, _REFUSAL, type="linelist")


def pytest_load_initial_conftests(early_config: Any) -> None:
    """Ignoring these settings would send the tests to the application's real database."""
    if any(map(early_config.getini, _SETTINGS)):
        raise pytest.UsageError(_REFUSAL)


def pytest_runtest_setup(item: Any) -> None:
    if any(name.startswith("mongoemu_") for name in getattr(item, "fixturenames", ())):
        pytest.fail(_REFUSAL, pytrace=False)
