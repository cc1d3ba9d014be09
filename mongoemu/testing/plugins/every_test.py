"""With `mongoemu_env` or `mongoemu_redirect`, each test is rolled back without naming a fixture."""

import pytest

from mongoemu.testing.plugins.early_server import EARLY_SERVER


@pytest.fixture(scope="session", autouse=True)
def _mongoemu_for_every_test(pytestconfig: pytest.Config, _mongoemu_version: None) -> None:
    pytestconfig.stash[EARLY_SERVER].check_variables()
