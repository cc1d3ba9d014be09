"""Reads the environment variables of MongoDB's container images."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from mongoemu.node.settings import Settings, StartupError, announce
from mongoemu.versions import DEFAULT

INIT_FOLDER = "/docker-entrypoint-initdb.d"
_ADDRESS_FILE = "MONGOEMU_ADDRESS_FILE"
_IN_IMAGE = "MONGOEMU_IMAGE"  # which of the image's two scripts has started the server
_SERVER_VERSION = "MONGOEMU_SERVER_VERSION"
_MOUNTS = Path("/proc/self/mounts")
_DATA_FOLDER = "/data/db"
_BITNAMI_FOLDERS = ("/bitnami/mongodb", "/bitnami")


def is_in_image() -> bool:
    return _IN_IMAGE in os.environ


def _secret(name: str) -> str | None:
    value, path = os.environ.get(name), os.environ.get(f"{name}_FILE")
    if value and path:
        raise StartupError(f"set only one of {name} and {name}_FILE")
    try:
        return (Path(path).read_text("utf-8").rstrip("\n") if path else value) or None
    except (OSError, UnicodeError) as error:
        raise StartupError(f"cannot read {name}_FILE: {error}") from None


def _initdb(name: str) -> str | None:
    """`MONGO_INITDB_<name>` (Docker's image) or `MONGODB_INITDB_<name>` (MongoDB's)."""
    names = (f"MONGO_INITDB_{name}", f"MONGODB_INITDB_{name}")
    values = set(map(_secret, names)) - {None}
    if len(values) > 1:
        raise StartupError("{} and {} differ; set only one".format(*names))
    return next(iter(values), None)


def server_version(options: dict[str, Any]) -> str:
    return str(options.get("server_version") or os.environ.get(_SERVER_VERSION) or DEFAULT.version)


def with_environment(options: dict[str, Any]) -> dict[str, Any]:
    """The command line's options, and those that the environment adds."""
    username, password = _initdb("ROOT_USERNAME"), _initdb("ROOT_PASSWORD")
    if (username is None) != (password is None):
        raise StartupError(
            "set both MONGO_INITDB_ROOT_USERNAME and MONGO_INITDB_ROOT_PASSWORD, or neither"
        )
    added: dict[str, Any] = {
        "root_username": username,
        "root_password": password,
        "load_database": _initdb("DATABASE"),
        "initdb": _init_folder(),
        "server_version": server_version(options),
    }
    if username is None and _is_meant_for_bitnami():
        from mongoemu.launch.bitnami import bitnami_options

        added |= bitnami_options(lambda name: _secret(f"MONGODB_{name}"))
    parameters = added.get("setParameter", {}) | options.get("setParameter", {})
    merged = {**added, **options, "setParameter": parameters}
    if os.environ.get(_IN_IMAGE) == "entrypoint":
        merged.setdefault("bind_ip", "*")
    if is_in_image() and "dbpath" not in merged:
        merged["dbpath"] = data_folder()
    return merged


def _init_folder() -> str | None:
    """The default init folder, or None if it is missing or empty, as it is in the image."""
    try:
        return INIT_FOLDER if os.listdir(INIT_FOLDER) else None
    except FileNotFoundError:
        return None
    except OSError:
        return INIT_FOLDER  # loading it will report the error


def _is_meant_for_bitnami() -> bool:
    """Whether to read Bitnami's variables. Applications also use names like MONGODB_PASSWORD."""
    if _secret("MONGODB_ROOT_PASSWORD"):
        return True
    return is_in_image() and not any("_INITDB_" in name for name in os.environ)


def data_folder() -> str | None:
    """The image's data directory, if data should outlast this process."""
    if not is_in_image():
        return None
    rows = map(str.split, _MOUNTS.read_text(errors="replace").splitlines())
    lasting = {row[1] for row in rows if row[2] != "tmpfs"}
    volume = next((path for path in (_DATA_FOLDER, *_BITNAMI_FOLDERS) if path in lasting), None)
    if volume is None and _is_one_of_several_starts():
        volume = _DATA_FOLDER
    if volume is not None and Path(volume, "WiredTiger").exists():
        announce(f"{volume} holds mongod's files, which are left alone; data stays in memory")
        return None
    return volume


def _is_one_of_several_starts() -> bool:
    """Scripts often start mongod, make users, stop it, and then start it with `--auth`."""
    is_in_script = os.environ[_IN_IMAGE] == "mongod" and os.getpid() != 1
    folder = Path(_DATA_FOLDER)
    return os.access(folder, os.W_OK) and (is_in_script or any(folder.glob("mongoemu.*")))


def publish_address(uri: str, settings: Settings) -> None:
    """Tell the health check, which is not given the server's options, where to find it."""
    if path := os.environ.get(_ADDRESS_FILE):
        unverified = "&tlsInsecure=true" if settings.tlsMode == "requireTLS" else ""
        try:
            Path(path).write_text(uri + unverified, "utf-8")
        except OSError as error:
            raise StartupError(f"cannot write {_ADDRESS_FILE}: {error}") from None


def withdraw_address() -> None:
    """The next server may run as another user, who could not replace the file."""
    with suppress(KeyError, OSError):
        os.unlink(os.environ[_ADDRESS_FILE])


def published_address() -> str | None:
    try:
        return Path(os.environ[_ADDRESS_FILE]).read_text("utf-8")
    except (KeyError, OSError):
        return None
