"""Which names of databases and collections MongoDB accepts."""

import re
from functools import lru_cache
from typing import Any

from mongoemu.node.operation import Operation
from mongoemu_storage.collection import Collection
from mongoemu_storage.namespaces import (
    BUCKETS_PREFIX,
    OPLOG,
    PROFILE,
    SYSTEM_VIEWS,
    Namespace,
    check_collection_name,
)
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, unsupported
from mongoemu_storage.values.types import Document, binary_subtype, type_name

_LONGEST_DATABASE = 63
_LONGEST_NAMESPACE = 255
_has_illegal_character = re.compile(r'[/\\. "\0]').search
_WRITABLE_SYSTEM = re.compile(r"system\.(js|users|views|profile)")
_WRITABLE_IN_ADMIN = {"system.roles", "system.version", "system.new_users", "system.backup_users"}
# Commands that report an invalid collection name with another code or message.
_WORDED_APART = (
    *("count", "distinct", "convertToCapped", "validate", "compact", "reIndex"),
    *("planCacheClear", "planCacheClearFilters", "planCacheListFilters", "planCacheSetFilter"),
)


def _invalid(message: str) -> MongoError:
    return MongoError(codes.InvalidNamespace, message)


def _check_length(db: str) -> None:
    if (size := len(db.encode(errors="surrogateescape"))) > _LONGEST_DATABASE:
        raise _invalid(f"db name must be at most {_LONGEST_DATABASE} characters, found: {size}")


def check_database(db: str, name: str = "") -> None:
    if db and len(db) < 16 and not _has_illegal_character(db):
        return
    if "." in db:
        raise _invalid(f"'.' is an invalid character in a db name: {db}")
    if "\0" in db:
        raise _invalid("database names cannot have embedded null characters")
    _check_length(db)
    if not db or _has_illegal_character(db):
        if name:
            raise _invalid(f"Invalid namespace specified: {db}.{name}")
        raise _invalid(f"Invalid database name: '{db}'")


def parse_namespace(text: str) -> Namespace:
    """Parse "db.name", with only the checks that every name must pass."""
    namespace = Namespace.parse(text)
    if "\0" in namespace.db:
        raise _invalid("namespace cannot have embedded null characters")
    _check_length(namespace.db)
    check_collection_name(namespace.name)
    return namespace


def collection_namespace(db: str, name: Any, command: str = "") -> Namespace:
    """The namespace that a command's value names."""
    if type(name) is not str:
        is_uuid = type_name(name) == "binData" and binary_subtype(name) == 4
        usual = codes.BadValue if is_uuid else codes.TypeMismatch
        code = codes.InvalidNamespace if command in _WORDED_APART else usual
        if is_uuid:
            message = "Collection name must be provided. UUID is not valid in this context"
            raise MongoError(code, message)
        raise MongoError(code, f"collection name has invalid type {type_name(name)}")
    check_database(db, "" if command in _WORDED_APART else name)
    if not name:
        shown = f" '{db}'" if command in _WORDED_APART else f": {db}"
        raise _invalid(f"Invalid namespace specified{shown}")
    if "$" in name and command in ("find", "count", "distinct"):
        raise _invalid(f"Invalid collection name specified '{db}.{name}'")
    check_collection_name(name)
    return Namespace(db, name)


@lru_cache(256)
def check_writable(namespace: Namespace) -> None:
    if namespace.name in (SYSTEM_VIEWS, PROFILE):
        raise _invalid(f"cannot write to {namespace}")
    check_creatable(namespace)


def check_creatable(namespace: Namespace) -> None:
    """Check a name that is written to or created. The rules are stricter than for reads."""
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
        if name.startswith(BUCKETS_PREFIX):
            raise no_buckets(namespace)
        raise _invalid(f"Invalid system namespace: {namespace}")


def bare_buckets() -> MongoError:
    message = "Creation of a timeseries bucket collection without timeseries options is not allowed"
    return MongoError(codes.IllegalOperation, message)


def no_buckets(namespace: Namespace) -> MongoError:
    return unsupported(f"this use of {namespace}: buckets can only be read and inserted")


def view_exists(entry: Collection) -> MongoError:
    what = "view" if entry.is_view else "timeseries collection"
    return MongoError(codes.NamespaceExists, f"A {what} already exists. NS: {entry.namespace}")


def is_view_error(namespace: Namespace) -> MongoError:
    message = f"Namespace {namespace} is a view, not a collection"
    return MongoError(codes.CommandNotSupportedOnView, message)


def check_uuid(
    operation: Operation, namespace: Namespace | None = None, given: Document | None = None
) -> None:
    """Check that `collectionUUID`, if there is one, is the UUID of the named collection."""
    uuid = (given or operation.arguments).get("collectionUUID")
    if uuid is None:
        return
    db, name = namespace = namespace or operation.namespace
    actual = operation.node.catalog.with_uuid(uuid)
    if actual is None or actual.namespace != namespace:
        raise MongoError(
            codes.CollectionUUIDMismatch,
            "Collection UUID does not match that specified",
            db=db,
            collectionUUID=uuid,
            expectedCollection=name,
            actualCollection=actual.namespace.name
            if actual and actual.namespace.db == db
            else None,
        )
