"""What the official MongoDB image takes from its environment, and so the command does too."""

import os
from pathlib import Path
from typing import Any

from mongoemu.node.settings import Settings, StartupError

INIT_FOLDER = "/docker-entrypoint-initdb.d"
_ADDRESS_FILE = "MONGOEMU_ADDRESS_FILE"
_ROOT = ("MONGO_INITDB_ROOT_USERNAME", "MONGO_INITDB_ROOT_PASSWORD")


def _secret(name: str) -> str | None:
    value, path = os.environ.get(name), os.environ.get(f"{name}_FILE")
    if value and path:
        raise StartupError(f"set only one of {name} and {name}_FILE")
    try:
        return (Path(path).read_text("utf-8").rstrip("\n") if path else value) or None
    except (OSError, UnicodeError) as error:
        raise StartupError(f"cannot read {name}_FILE: {error}") from None


def with_environment(options: dict[str, Any]) -> dict[str, Any]:
    """The command line's options, and those that the environment adds."""
    username, password = map(_secret, _ROOT)
    if (username is None) != (password is None):
        raise StartupError("set both {} and {}, or neither".format(*_ROOT))
    return {
        "root_username": username,
        "root_password": password,
        "load_database": os.environ.get("MONGO_INITDB_DATABASE") or None,
        **options,
        "load": [INIT_FOLDER] * os.path.isdir(INIT_FOLDER) + options.get("load", []),
    }


def publish_address(uri: str, settings: Settings) -> None:
    """Tell the health check, which is not given the server's options, where to find it."""
    if path := os.environ.get(_ADDRESS_FILE):
        unverified = "&tlsInsecure=true" if settings.tlsMode == "requireTLS" else ""
        try:
            Path(path).write_text(uri + unverified, "utf-8")
        except OSError as error:
            raise StartupError(f"cannot write {_ADDRESS_FILE}: {error}") from None


def published_address() -> str | None:
    try:
        return Path(os.environ[_ADDRESS_FILE]).read_text("utf-8")
    except (KeyError, OSError):
        return None
