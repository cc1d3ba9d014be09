"""The changes that `collMod` makes to one index."""

from bson import Int64

from mongoemu.execution.catalog.collection_options import (
    check_not_negative,
)
from mongoemu.execution.kinds.choice import kind_of
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, invalid_options
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import INT32_MAX, Document


def named_index(collection: Collection, change: Document) -> Index:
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
        namespace = kind_of(collection).stored_as(collection.namespace)
        message = f"cannot find index {name or render(key)} for ns {namespace}"
        raise MongoError(codes.IndexNotFound, message)
    if len(found) > 1:
        raise MongoError(
            codes.AmbiguousIndexKeyPattern,
            f"index keyPattern {render(key)} matches {len(found)} indexes, must use index name. "
            f"Conflicting indexes:{render(found[0].spec)}, {render(found[1].spec)}",
        )
    return found[0]


def changed_spec(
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
    kind_of(collection).check_index_change(change)
    if "expireAfterSeconds" in change:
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
        raise bad_value("Can't hide index on system collection")
    if "hidden" in change and index.on_id:
        raise bad_value("can't hide _id index")
    if change.get("unique") is False:
        raise bad_value("Cannot make index non-unique")
    if change.get("forceNonUnique") is False:
        raise bad_value("'forceNonUnique: false' is not supported")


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
