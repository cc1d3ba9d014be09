"""`@pytest.mark.mongoemu(...)`."""

from typing import NamedTuple

import pytest


class MarkedOptions(NamedTuple):
    rollback: bool = True
    max_commands: int | None = None
    no_scans: bool = False


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "mongoemu(rollback=True, max_commands=None, no_scans=False): keep the test's writes, "
        "or fail it if it sends more commands or scans a collection",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    most = marked_options(item).max_commands
    if most is not None and (type(most) is not int or most < 0):
        pytest.fail(f"max_commands must be a whole number, not {most!r}", pytrace=False)


def marked_options(item: pytest.Item) -> MarkedOptions:
    """The marker's keywords. Each one on a test overrides that on its class or module."""
    options = MarkedOptions(rollback=item.config.getini("mongoemu_rollback"))
    for marker in reversed(list(item.iter_markers("mongoemu"))):
        if marker.args or marker.kwargs.keys() - MarkedOptions._fields:
            names = ", ".join(MarkedOptions._fields)
            pytest.fail(f"the mongoemu marker takes only the keywords {names}", pytrace=False)
        options = options._replace(**marker.kwargs)
    return options
