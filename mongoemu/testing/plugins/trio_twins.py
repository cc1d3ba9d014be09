"""Deselects the `[trio]` runs that anyio adds to its tests only because mongoemu installs trio.

The runs are kept if there is any sign that the project itself uses trio.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

_NAMES_TRIO = re.compile(r"(?<![\w-])trio(?![\w-])", re.IGNORECASE)
_REQUIRES_TRIO = re.compile(r"trio(?![\w.-])|[\w.-]+\s*\[[^\]]*\btrio\b", re.IGNORECASE)
_PINNED_FOR_US = re.compile(r"^trio==[^#]*# via mongoemu$", re.MULTILINE)  # by pip-compile or uv
_PROJECT_FILES = (
    *("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "noxfile.py", "Pipfile"),
    *("*requirements*.txt", "*requirements*.in", "requirements/*.txt", "requirements/*.in"),
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    twins = dict.fromkeys(filter(_is_default_trio_run, items))
    if twins and not _has_chosen_trio(config):
        items[:] = [item for item in items if item not in twins]
        config.hook.pytest_deselected(items=list(twins))


def _is_default_trio_run(item: Any) -> bool:
    """Whether anyio's own `anyio_backend` made this run, in a module that does not import trio."""
    if not hasattr(item, "callspec") or item.callspec.params.get("anyio_backend") != "trio":
        return False
    parametrized = [mark.args[:1] or mark.kwargs for mark in item.iter_markers("parametrize")]
    imported = [each.__name__ for each in vars(item.module).values() if type(each) is ModuleType]
    fixture = item._fixtureinfo.name2fixturedefs["anyio_backend"][-1]
    return (
        fixture.func.__module__ == "anyio.pytest_plugin"
        and "anyio_backend" not in str(parametrized)
        and "trio" not in imported
    )


def _has_chosen_trio(config: pytest.Config) -> bool:
    selection = [config.getoption("keyword"), *(arg.partition("::")[2] for arg in config.args)]
    texts = [*selection, *_project_texts(config.rootpath)]
    return any(map(_NAMES_TRIO.search, texts)) or _is_installed_for_another_reason()


def _project_texts(root: Path) -> Iterator[str]:
    for pattern in _PROJECT_FILES:
        for path in filter(Path.is_file, root.glob(pattern)):
            yield _PINNED_FOR_US.sub("", path.read_text("utf-8", errors="replace"))


def _is_installed_for_another_reason() -> bool:
    from importlib.metadata import distributions

    for package in distributions():
        if package.name == "trio":
            # pip marks the packages that it was asked for by name. uv marks them all.
            by_pip = (package.read_text("INSTALLER") or "").strip() == "pip"
            if by_pip and package.read_text("REQUESTED") is not None:
                return True
        elif package.name != "mongoemu" and any(
            _REQUIRES_TRIO.match(requirement) and "extra" not in requirement.partition(";")[2]
            for requirement in package.requires or ()
        ):
            return True
    return False
