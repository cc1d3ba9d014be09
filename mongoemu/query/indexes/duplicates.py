"""The duplicate-key error, in mongod's words."""

from typing import Any

from bson import Int64

from mongoemu.query.collation import as_in_mongod
from mongoemu.query.indexes.definitions import definition_of
from mongoemu_storage.collection import Collection
from mongoemu_storage.conflicts import DuplicateKey
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import Collator
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import INT32_MAX, INT32_MIN, Document


def duplicate_key_error(collection: Collection, duplicate: DuplicateKey) -> MongoError:
    index = duplicate.index
    definition = definition_of(index)
    values = shown = definition.describe(duplicate.document, duplicate.key)
    clustered = index.spec.get("clustered")
    if clustered:
        values = shown = {"_id": _without_type(values["_id"])}
    where = "" if clustered else f" index: {index.name}"
    details: Document = {}
    if (collator := definition.collator) is not None:
        texts = {
            name: as_in_mongod(collator(v)).hex() for name, v in values.items() if type(v) is str
        }
        values = collated(values, collator) | texts
        shown = values | {name: f"CollationKey(0x{text})" for name, text in texts.items()}
        if texts:
            details["hexEncoded"] = [name in texts for name in values]
        details["collation"] = index.spec["collation"]
        where += f" collation: {render(index.spec['collation'])}"
    message = f"{where} dup key: {render(shown)}"
    if clustered:
        message += " found value: {}"
        details["foundValue"] = {}
    return MongoError(
        codes.DuplicateKey,
        f"E11000 duplicate key error collection: {collection.namespace}{message}",
        keyPattern=definition.pattern,
        keyValue=values,
        **details,
    )


def _without_type(value: Any) -> Any:
    """A whole number as an int, since a clustered collection's record id does not keep its type."""
    fits = type(value) in (float, Int64) and INT32_MIN <= value <= INT32_MAX
    return int(value) if fits and value % 1 == 0 else value


def collated(value: Any, collator: Collator | None) -> Any:
    """A value as a collated index holds it: each string replaced by its collation key."""
    if type(value) is str and collator is not None:
        return as_in_mongod(collator(value)).decode(errors="surrogateescape")
    if type(value) is dict:
        return {name: collated(item, collator) for name, item in value.items()}
    if type(value) is list:
        return [collated(item, collator) for item in value]
    return value
