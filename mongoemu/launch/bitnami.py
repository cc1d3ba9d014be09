"""The variables of Bitnami's MongoDB image, as options."""

import re
import shlex
import socket
from collections.abc import Callable
from typing import Any

from mongoemu.launch.flags import parse_flags
from mongoemu.node.settings import StartupError, User

Read = Callable[[str], str | None]
"""The value of the variable `MONGODB_<name>`."""

_REFUSED = ("METRICS_USERNAME", "METRICS_PASSWORD", "INITIAL_PRIMARY_ROOT_PASSWORD")
_TRUE = ("1", "yes", "true")


def bitnami_options(read: Read) -> dict[str, Any]:
    refused = [name for name in _REFUSED if read(name)]
    refused += ["DISABLE_JAVASCRIPT"] * ((read("DISABLE_JAVASCRIPT") or "").lower() in _TRUE)
    if refused:
        raise StartupError(f"MONGODB_{refused[0]} is not supported; unset it")
    options: dict[str, Any] = {}
    if password := read("ROOT_PASSWORD"):
        options |= {"root_username": read("ROOT_USER") or "root", "root_password": password}
    if users := _users(read):
        options["users"] = users
    if port := read("PORT_NUMBER"):
        options |= parse_flags(["--port", port])
    return options | _replica_set(read, port or "27017") | _extra_flags(read)


def _users(read: Read) -> list[User]:
    users: list[User] = []
    for prefix, plural in (("", ""), ("EXTRA_", "S")):
        names = [f"{prefix}{part}{plural}" for part in ("USERNAME", "PASSWORD", "DATABASE")]
        texts = [read(name) or "" for name in names]
        if not any(texts[:2]):
            continue
        columns = [re.split("[,;]", text) if plural else [text] for text in texts]
        if not all(texts) or len(set(map(len, columns))) > 1:
            message = "each user needs an entry in MONGODB_{}, MONGODB_{} and MONGODB_{}"
            raise StartupError(message.format(*names))
        users += map(User, *columns)
    return users


def _replica_set(read: Read, port: str) -> dict[str, Any]:
    if (mode := read("REPLICA_SET_MODE")) is None:
        return {}
    if mode != "primary":
        raise StartupError(f"MONGODB_REPLICA_SET_MODE={mode} is not supported; use primary")
    options: dict[str, Any] = {"replSet": read("REPLICA_SET_NAME") or "replicaset"}
    if read("REPLICA_SET_KEY"):
        options["auth"] = True
    # That image initiates the set itself, by default under the machine's name.
    host = read("ADVERTISED_HOSTNAME") or socket.gethostname()
    return options | {"advertise": f"{host}:{read('ADVERTISED_PORT_NUMBER') or port}"}


def _extra_flags(read: Read) -> dict[str, Any]:
    try:
        return parse_flags(shlex.split(read("EXTRA_FLAGS") or ""))
    except (ValueError, StartupError) as error:
        raise StartupError(f"in MONGODB_EXTRA_FLAGS: {error}") from None
