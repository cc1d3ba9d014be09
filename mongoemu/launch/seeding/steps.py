"""The steps that every seed file becomes: commands, each with its origin for error messages."""

import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from mongoemu.node.settings import Settings, StartupError
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.types import Document

_DOCUMENTS_PER_INSERT = 1000


class Step(NamedTuple):
    place: str  # the file and line, for error messages
    db: str
    command: Document
    documents: tuple[tuple[str, bytes], ...] = ()  # of an `insert`: each one's place and bytes


def load_error(place: object, problem: object) -> StartupError:
    return StartupError(f"cannot load {place}: {problem}")


def script_environment(settings: Settings) -> dict[str, str]:
    """The environment with the official image's variables, even if they came from a `_FILE`."""
    exported = {
        "MONGO_INITDB_ROOT_USERNAME": settings.root_username or "",
        "MONGO_INITDB_ROOT_PASSWORD": settings.root_password or "",
        "MONGO_INITDB_DATABASE": settings.load_database or "test",
    }
    read = {"MONGO_INITDB_ROOT_USERNAME_FILE", "MONGO_INITDB_ROOT_PASSWORD_FILE"}
    return {name: value for name, value in os.environ.items() if name not in read} | exported


def inserts(
    path: Path, namespace: Namespace, documents: Iterable[tuple[str, bytes]], **options: Any
) -> Iterator[Step]:
    rest = iter(documents)
    while batch := tuple(islice(rest, _DOCUMENTS_PER_INSERT)):
        yield Step(str(path), namespace.db, {"insert": namespace.name, **options}, batch)


def read_bytes(path: Path) -> bytes:
    try:
        return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise load_error(path, getattr(error, "strerror", None) or error) from None


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise load_error(f"{path}, line {line}", "it is not UTF-8; save it as that") from None
