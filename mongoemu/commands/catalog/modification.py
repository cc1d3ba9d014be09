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
    check_not_negative,
    check_validator_allowed,
    invalid_options,
    lifetime,
    stored_options,
)
from mongoemu.execution.kinds.time_series import BUCKETING_FIELDS, buckets_of, rebucketed
from mongoemu.execution.names import check_uuid
from mongoemu.execution.rules import check_rules
from mongoemu.node.operation import Operation
from mongoemu.query import fields
from mongoemu.query.fields import OBJECT, STRING, Fields, Kind, flag
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.namespaces import BUCKETS_PREFIX
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import INT32_MAX, NUMBER_TYPES, Document, clamped_long

_INDEX_FLAGS = ("hidden", "unique", "prepareUnique", "forceNonUnique")
_MIXED_SCHEMA = "timeseriesBucketsMayHaveMixedSchemaData"
_CAPPED_OPTIONS = {"cappedSize": "size", "cappedMax": "max"}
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
    "timeseries": BUCKETING_FIELDS,
    "cappedSize": capped_size,
    "cappedMax": capped_max,
    _MIXED_SCHEMA: flag,  # mongorestore may set it; it means nothing without buckets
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
            index = _named_index(collection, change["index"])
            spec, reply = _changed_spec(collection, index, change["index"])
            indexes = tuple(each.successor(spec) if each is index else each for each in indexes)
        if given.get("dryRun"):
            return {}
        node.catalog.modify(collection, change, options, indexes)
        if reply:
            index.definition.count_from(node.clock.millis())
    return reply


def _check_dry_run(change: Document) -> None:
    if "index" not in change:
        raise invalid_options("dry run mode requires an valid index modification.")
    if "unique" not in change["index"]:
        raise invalid_options("dry run mode requires an index modification with unique: true.")


def _check_applicable(collection: Collection, change: Document) -> None:
    is_series = "timeseries" in collection.options
    what = "view" if collection.is_view else "time-series collection"
    refused = [*_OF_PLAIN_COLLECTIONS] if collection.is_view_in_mongod else []
    if collection.is_view:
        refused += ["index", "expireAfterSeconds", *_CAPPED_OPTIONS]
    for name in refused:
        if name in change:
            raise invalid_options(f"option not supported on a {what}: {name}")
    for name in reversed(VIEW_FIELDS):
        if name in change and not collection.is_view:
            raise invalid_options(f"option only supported on a view: {name}")
    for name in ("timeseries", _MIXED_SCHEMA):
        if name in change and not is_series:
            raise invalid_options(f"option only supported on a time-series collection: {name}")
    if change.keys() & _CAPPED_OPTIONS and not ("capped" in collection.options or is_series):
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
    if "timeseries" in change:
        options["timeseries"] = rebucketed(old["timeseries"], change["timeseries"])
    if collection.is_view:
        from mongoemu.execution.reads.views import validate_view

        validate_view(operation, collection.namespace, options)
    return stored_options(options)


def _lifetime(operation: Operation, options: Document, seconds: int | str) -> int | bool:
    """False for none."""
    if "clusteredIndex" not in options and "timeseries" not in options:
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


def _named_index(collection: Collection, change: Document) -> Index:
    if "name" in change and "keyPattern" in change:
        raise invalid_options("Cannot specify both key pattern and name.")
    if "name" not in change and "keyPattern" not in change:
        raise invalid_options("Must specify either index name or key pattern.")
    if len(change) == 1:
        raise invalid_options("no expireAfterSeconds, hidden, unique, or prepareUnique field")
    check_not_negative(change.get("expireAfterSeconds", 0))
    name, key = change.get("name"), change.get("keyPattern", {})
    found = [i for i in collection.indexes if i.name == name or not compare(i.spec["key"], key)]
    if found and "clustered" in found[0].spec:
        if "hidden" in change:
            raise MongoError(6011800, "The 'hidden' option is not supported for a clusteredIndex")
        found.clear()
    if not found:
        namespace = collection.namespace
        if "timeseries" in collection.options:
            namespace = buckets_of(namespace)
        message = f"cannot find index {name or render(key)} for ns {namespace}"
        raise MongoError(codes.IndexNotFound, message)
    if len(found) > 1:
        raise MongoError(
            codes.AmbiguousIndexKeyPattern,
            f"index keyPattern {render(key)} matches {len(found)} indexes, must use index name. "
            f"Conflicting indexes:{render(found[0].spec)}, {render(found[1].spec)}",
        )
    return found[0]


def _changed_spec(
    collection: Collection, index: Index, change: Document
) -> tuple[Document, Document]:
    """The index's new specification, and the reply's account of it."""
    _check_index_change(collection, index, change)
    spec = dict(index.spec)
    reply: Document = {}
    if "expireAfterSeconds" in change:
        if "expireAfterSeconds" in spec:
            reply["expireAfterSeconds_old"] = Int64(spec["expireAfterSeconds"])
        spec["expireAfterSeconds"] = min(int(change["expireAfterSeconds"]), INT32_MAX)
        reply["expireAfterSeconds_new"] = Int64(spec["expireAfterSeconds"])
    is_unique = bool(spec.get("unique")) or index.on_id
    for name in ("hidden",) if is_unique else ("hidden", "prepareUnique"):
        if change.get(name, name in spec) != (name in spec):
            reply |= {f"{name}_old": name in spec, f"{name}_new": change[name]}
            if not spec.pop(name, False):
                spec[name] = True
    if "unique" in change and not is_unique:
        _require_distinct_keys(collection, index)
        spec.pop("prepareUnique", None)
        spec["unique"] = reply["unique_new"] = True
    if "forceNonUnique" in change and spec.pop("unique", False):
        reply["forceNonUnique_new"] = True
    return spec, reply


def _check_index_change(collection: Collection, index: Index, change: Document) -> None:
    is_series = "timeseries" in collection.options
    if is_series and "prepareUnique" in change:
        raise invalid_options("cannot set 'prepareUnique' for indexes of a time-series collection.")
    if "expireAfterSeconds" in change:
        if is_series:
            raise invalid_options(
                "TTL indexes are not supported for time-series collections. Please refer to the "
                "documentation and use the top-level 'expireAfterSeconds' option instead"
            )
        if index.on_id:
            raise invalid_options("the _id field does not support TTL indexes")
        if len(index.spec["key"]) > 1:
            raise invalid_options(
                "TTL indexes are single-field indexes, compound indexes do not support TTL"
            )
    prepared = "prepareUnique" in index.spec
    prepares = change.get("prepareUnique", prepared) != prepared and "unique" not in index.spec
    if prepares and len(change) > 2:
        raise invalid_options("prepareUnique cannot be combined with any other modification.")
    if "hidden" in change and collection.namespace.name.startswith("system."):
        raise MongoError(codes.BadValue, "Can't hide index on system collection")
    if "hidden" in change and index.on_id:
        raise MongoError(codes.BadValue, "can't hide _id index")
    if change.get("unique") is False:
        raise MongoError(codes.BadValue, "Cannot make index non-unique")
    if change.get("forceNonUnique") is False:
        raise MongoError(codes.BadValue, "'forceNonUnique: false' is not supported")


def _require_distinct_keys(collection: Collection, index: Index) -> None:
    if not index.spec.get("prepareUnique"):
        raise invalid_options(
            "Cannot make index unique with 'prepareUnique=false'. Run collMod to set it first."
        )
    shared = sorted(key for key, held in index.postings.items() if type(held) is not int)
    if shared:
        raise MongoError(
            codes.CannotConvertIndexToUnique,
            "Cannot convert the index to unique. Please resolve conflicting documents before "
            "running collMod again.",
            violations=[
                {"ids": [record.document.get("_id") for record in collection.lookup(index, key)]}
                for key in shared
            ],
        )
