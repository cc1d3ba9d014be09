"""What indexes mean: their specifications, and the keys that each kind makes of a document."""

from mongoemu.query.collation import parse_collation
from mongoemu.query.context import NO_OPERATION, Context
from mongoemu.query.indexes.definitions import Definition, definition_of, kind_of
from mongoemu.query.indexes.duplicates import duplicate_key_error
from mongoemu_storage.indexes import Index
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.types import Document

__all__ = ["Definition", "definition_of", "duplicate_key_error", "make_index"]


def make_index(spec: Document, namespace: Namespace) -> Index:
    """An empty index from a specification that has been checked and normalised."""
    collation = parse_collation(spec["collation"]) if "collation" in spec else None
    definition = kind_of(spec["key"])(spec, Context(NO_OPERATION, namespace, collation))
    roots = () if definition.partial else definition.roots()
    return Index(spec, definition.key_maker(), definition, roots, definition.one_key_each)
