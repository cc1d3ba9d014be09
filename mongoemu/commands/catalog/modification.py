"""The `collMod` command: new options for a collection, a view or one index."""

from typing import Any

from bson import Int64

from mongoemu.commands.table import command
from mongoemu.execution.catalog.collection_options import (
    IMAGES,
    VALIDATION_FIELDS,
    VIEW_FIELDS,
    capped_max,
    capped_size,
    check_validator_allowed,
    lifetime,
    stored_options,
)
from mongoemu.execution.catalog.index_changes import changed_spec, named_index
from mongoemu.execution.kinds.choice import kind_for, kind_of
from mongoemu.execution.kinds.time_series.options import SERIES_CHANGES, check_not_mixed
from mongoemu.execution.names import check_uuid
from mongoemu.execution.rules import check_rules
from mongoemu.node.operation import Operation
from mongoemu.query import fields
from mongoemu.query.fields import OBJECT, STRING, Fields, Kind, flag
from mongoemu.query.indexes import definition_of
from mongoemu_storage.collection import Collection
from mongoemu_storage.namespaces import BUCKETS_PREFIX
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, invalid_options
from mongoemu_storage.values.types import NUMBER_TYPES, Document, clamped_long

_INDEX_FLAGS = ("hidden", "unique", "prepareUnique", "forceNonUnique")
_CAPPED_OPTIONS = {"cappedSize": "size", "cappedMax": "max"}
_ONLY_ON = {
    **dict.fromkeys(reversed(VIEW_FIELDS), "view"),
    **dict.fromkeys(SERIES_CHANGES, "time-series collection"),
}
_OF_PLAIN_COLLECTIONS: dict[str, Kind] = {
    **VALIDATION_FIELDS,
    "changeStreamPreAndPostImages": IMAGES,
}


@fields.sees_null
def _seconds_or_off(value: Any, path: str) -> Any:
    if type(value) is str:
        return value
    if type(value) not in NUMBER_TYPES:
        raise fields.wrong_type(value, path, "")
    return clamped_long(value)


_CHANGES: dict[str, Kind] = {
    "index": Fields(
        {
            "name": STRING,
            "keyPattern": OBJECT,
            "expireAfterSeconds": lambda value, path: Int64(fields.whole(value, path)),
            **dict.fromkeys(_INDEX_FLAGS, flag),
        }
    ),
    **_OF_PLAIN_COLLECTIONS,
    **VIEW_FIELDS,
    "expireAfterSeconds": _seconds_or_off,
    **SERIES_CHANGES,
    "cappedSize": capped_size,
    "cappedMax": capped_max,
}


@command(
    "collMod",
    {**_CHANGES, "dryRun": flag, "collectionUUID": fields.uuid},
    on_collection=True,
    writes=True,
    stable=True,
)
async def modify(operation: Operation) -> Document:
    node, given = operation.node, operation.arguments
    change = {name: given[name] for name in _CHANGES if name in given}
    if operation.namespace.name.startswith(BUCKETS_PREFIX):
        raise MongoError(
            codes.InvalidNamespace,
            "collMod on a time-series collection's underlying buckets collection is not supported.",
        )
    check_not_mixed(change, operation.profile)
    if given.get("dryRun"):
        _check_dry_run(change)
    async with node.locks.exclusive(operation, operation.namespace):
        check_uuid(operation)
        collection = node.catalog.get(operation.namespace)
        if collection is None:
            raise MongoError(codes.NamespaceNotFound, "ns does not exist")
        _check_applicable(collection, change)
        options = _changed_options(operation, collection, change)
        indexes = collection.indexes
        reply: Document = {}
        if "index" in change:
            index = named_index(collection, change["index"])
            spec, reply = changed_spec(collection, index, change["index"])
            indexes = tuple(each.successor(spec) if each is index else each for each in indexes)
        if given.get("dryRun"):
            return {}
        node.catalog.modify(collection, change, options, indexes)
        if reply:
            definition_of(index).count_from(node.clock.millis())
    return reply


def _check_dry_run(change: Document) -> None:
    if "index" not in change:
        raise invalid_options("dry run mode requires an valid index modification.")
    if "unique" not in change["index"]:
        raise invalid_options("dry run mode requires an index modification with unique: true.")


def _check_applicable(collection: Collection, change: Document) -> None:
    kind = kind_of(collection)
    refused = [*_OF_PLAIN_COLLECTIONS] if kind.is_view_in_mongod else []
    if collection.is_view:
        refused += ["index", "expireAfterSeconds", *_CAPPED_OPTIONS]
    for name in refused:
        if name in change:
            raise invalid_options(f"option not supported on a {kind.noun}: {name}")
    for name, noun in _ONLY_ON.items():
        if name in change and noun != kind.noun:
            raise invalid_options(f"option only supported on a {noun}: {name}")
    is_plain = not kind.is_view_in_mongod
    if is_plain and change.keys() & _CAPPED_OPTIONS and "capped" not in collection.options:
        raise invalid_options("Collection must be capped.")


def _changed_options(operation: Operation, collection: Collection, change: Document) -> Document:
    old = collection.options
    options = old | change
    if "capped" in old:
        options |= {_CAPPED_OPTIONS[name]: change[name] for name in change.keys() & _CAPPED_OPTIONS}
    if change.keys() & VALIDATION_FIELDS:
        options = {"validationLevel": "strict", "validationAction": "error", **options}
        check_validator_allowed(operation.namespace, options)
        try:
            check_rules(operation, options)
        except MongoError as error:
            raise error.within("Parsing of collection validator failed") from None
    if "expireAfterSeconds" in change:
        options["expireAfterSeconds"] = _lifetime(operation, old, change["expireAfterSeconds"])
    options |= kind_of(collection).changed_options(change)
    if collection.is_view:
        from mongoemu.execution.reads.views import validate_view

        validate_view(operation, collection.namespace, options)
    return stored_options(options)


def _lifetime(operation: Operation, options: Document, seconds: int | str) -> int | bool:
    """The new `expireAfterSeconds` of a whole collection, or False for "off"."""
    if "clusteredIndex" not in options and not kind_for(options).expires_by_option:
        raise invalid_options(
            "'expireAfterSeconds' option is only supported on collections clustered by _id"
        )
    if not isinstance(seconds, str):
        return lifetime(operation, seconds)
    if seconds != "off":
        raise invalid_options(
            "Invalid string value for the 'clusteredIndex::expireAfterSeconds' option. "
            f"Got: '{seconds}'. Accepted value is 'off'"
        )
    return False
