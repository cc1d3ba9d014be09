"""The document from which an upsert starts: the fields that its filter sets equal to a value."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.filters import Filter
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document


def seed_document(filter: Filter, context: Context) -> Document:
    """An upsert's starting document: the filter's equalities, scrambled like a hash table."""
    equalities = sorted(_distinct_paths(filter.equalities()).items())
    if len(equalities) > 1:
        equalities = context.environment.chance.scrambled(equalities)
    seed: Document = {}
    for field, value in equalities:
        if not field:
            raise MongoError(codes.IllegalOperation, "Cannot call setValue on the root object")
        *parents, last = field.split(".")
        holder = seed
        for name in parents:
            holder = holder.setdefault(name, {})
        holder[last] = value
    return seed


def seed_id(filter: Filter) -> Document:
    """The start of a replacement upsert, which takes only an exact `_id` from the filter."""
    equalities = [pair for pair in filter.equalities() if pair[0].partition(".")[0] == "_id"]
    for field, _ in equalities:
        if field != "_id":
            message = f"field at '_id' must be exactly specified, field at sub-path '{field}'found"
            raise MongoError(codes.NotExactValueField, message)
    return _distinct_paths(equalities)


def _distinct_paths(equalities: list[tuple[str, Any]]) -> Document:
    values: Document = {}
    below: dict[str, str] = {}  # for each prefix of a path, a path that has it
    for field, value in equalities:
        path = field.split(".")
        prefixes = [".".join(path[:depth]) for depth in range(1, len(path))]
        if field in values:
            raise _not_single(f"path '{field}' is matched twice")
        if field in below:
            raise _not_single(f"both paths '{below[field]}' and '{field}' are matched")
        for prefix in prefixes:
            if prefix in values:
                raise _not_single(f"both paths '{field}' and '{prefix}' are matched")
            below.setdefault(prefix, field)
        values[field] = value
    return values


def _not_single(reason: str) -> MongoError:
    return MongoError(codes.NotSingleValueField, f"cannot infer query fields to set, {reason}")
