"""Hashed indexes: one field holds the hash of its value, and none may hold an array."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions.hashing import hashed_key
from mongoemu.query.indexes.definitions import Definition
from mongoemu.query.indexes.duplicates import collated
from mongoemu.query.indexes.extraction import Row, follow
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import MISSING, Document


class Hashed(Definition):
    kind = "hashed"

    def __init__(self, spec: Document, context: Context) -> None:
        super().__init__(spec, context)
        kinds = list(self.pattern.values())
        if (count := kinds.count("hashed")) > 1:
            raise MongoError(
                31303,
                f"A maximum of one index field is allowed to be hashed but found {count} for "
                f"'key' {render(self.pattern)}",
            )
        if spec.get("unique"):
            message = "Currently hashed indexes cannot guarantee uniqueness. Use a regular index."
            raise MongoError(16764, message)
        self.hashed_field = kinds.index("hashed")

    def hash(self, value: Any) -> Any:
        if value is MISSING:
            value = None
        return hashed_key(value if self.collator is None else collated(value, self.collator))

    def rows(self, document: Document) -> list[Row]:
        row = []
        for path in self.paths:
            value, depth = follow(document, path)
            if type(value) is list:
                raise MongoError(
                    16766,
                    "Error: hashed indexes do not currently support array values. "
                    f"Found array at path: {'.'.join(path[:depth])}",
                )
            row.append(value)
        if self.sparse and all(value is MISSING for value in row):
            return []
        row[self.hashed_field] = self.hash(row[self.hashed_field])
        return [row]
