"""A MongoDB emulator for tests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mongoemu.node.settings import StartupError
    from mongoemu.testing.redirection.patching import patch
    from mongoemu.testing.server import Server

__all__ = ["Server", "StartupError", "patch"]

# Imported on first use, because pytest loads this package in every run.
_HOMES = {
    "Server": "mongoemu.testing.server",
    "StartupError": "mongoemu.node.settings",
    "patch": "mongoemu.testing.redirection.patching",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mongoemu' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
