"""Which names of databases and collections MongoDB accepts."""

import re
from typing import Any

from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError, unsupported
from mongoemu_storage.namespaces import OPLOG, Namespace
from mongoemu_storage.values import type_name

_LONGEST_DATABASE = 63
_LONGEST_NAMESPACE = 255
_has_illegal_character = re.compile(r'[/\\. "\0]').search
_WRITABLE_SYSTEM = re.compile(r"system\.(js|users|views|profile|buckets\..+)")
_WRITABLE_IN_ADMIN = {"system.roles", "system.version", "system.new_users", "system.backup_users"}
_NAME_ERROR_CODES = dict.fromkeys(("count", "distinct"), codes.InvalidNamespace)


def _invalid(message: str) -> MongoError:
    return MongoError(codes.InvalidNamespace, message)


def check_database(db: str, name: str = "") -> None:
    if db and len(db) < 16 and not _has_illegal_character(db):
        return
    if "." in db:
        raise _invalid(f"'.' is an invalid character in a db name: {db}")
    if "\0" in db:
        raise _invalid("database names cannot have embedded null characters")
    if (size := len(db.encode(errors="surrogateescape"))) > _LONGEST_DATABASE:
        raise _invalid(f"db name must be at most {_LONGEST_DATABASE} characters, found: {size}")
    if not db or _has_illegal_character(db):
        if name:
            raise _invalid(f"Invalid namespace specified: {db}.{name}")
        raise _invalid(f"Invalid database name: '{db}'")


def collection_namespace(db: str, name: Any, command: str = "") -> Namespace:
    """The namespace that a command's value names."""
    if type(name) is not str:
        code = _NAME_ERROR_CODES.get(command, codes.TypeMismatch)
        raise MongoError(code, f"collection name has invalid type {type_name(name)}")
    check_database(db, name)
    if not name:
        raise _invalid(f"Invalid namespace specified: {db}")
    if "\0" in name:
        raise _invalid("namespaces cannot have embedded null characters")
    if name[0] == ".":
        raise _invalid(f"Collection names cannot start with '.': {name}")
    return Namespace(db, name)


def check_writable(namespace: Namespace) -> None:
    """A collection that a client writes to or creates has stricter rules than one it reads."""
    db, name = namespace
    if namespace == OPLOG:
        raise unsupported(f"writes to {OPLOG}")
    if "$" in name:
        raise _invalid(f"Invalid collection name: {name}")
    if "$" in db:
        raise _invalid(f"Invalid namespace specified: {namespace}")
    if len(name) > 40 and len(str(namespace).encode(errors="surrogateescape")) > _LONGEST_NAMESPACE:
        raise _invalid(
            f"Fully qualified namespace is too long. Namespace: {namespace} "
            f"Max: {_LONGEST_NAMESPACE}"
        )
    if name.startswith("system.") and not (
        _WRITABLE_SYSTEM.fullmatch(name) or (db == "admin" and name in _WRITABLE_IN_ADMIN)
    ):
        raise _invalid(f"Invalid system namespace: {namespace}")
