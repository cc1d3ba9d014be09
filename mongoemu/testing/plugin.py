"""The pytest plugin. pytest loads it in every run, so its parts import the server lazily."""

import pytest

if hasattr(pytest, "StashKey"):  # new in pytest 7.0
    _PARTS = "settings versions early_server marker slow_queries trio_twins fixtures"
else:
    _PARTS = "old_pytest"

pytest_plugins = [f"mongoemu.testing.plugins.{part}" for part in _PARTS.split()]
