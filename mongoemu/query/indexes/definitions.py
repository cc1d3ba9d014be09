"""An index's specification, compiled. Each kind of index is a subclass, listed in `_KINDS`."""

from collections.abc import Collection
from importlib import import_module
from operator import add
from typing import Any

from mongoemu.query.collation import Collation
from mongoemu.query.context import Context
from mongoemu.query.indexes.extraction import Extraction, Row, follow
from mongoemu.query.indexes.keys import descending
from mongoemu.query.paths import Path
from mongoemu.versions import Profile
from mongoemu_storage.indexes import Index, IndexKey, KeysOf
from mongoemu_storage.values.columns import field_of, kinds_of
from mongoemu_storage.values.errors import unsupported
from mongoemu_storage.values.order import NULL_KEY, Collator, compare, order_key, order_keys
from mongoemu_storage.values.types import MISSING, Document, Missing, is_true

_LONG_ARRAY = 16


class Definition:
    """An ordinary index: the values at its paths, each field ascending or descending."""

    kind = ""

    def __init__(self, spec: Document, context: Context) -> None:
        self.pattern: Document = spec["key"]
        self.fields = list(self.pattern)
        self.paths: list[Path] = [tuple(name.split(".")) for name in self.fields]
        self.directions = [-1 if compare(kind, 0) < 0 else 1 for kind in self.pattern.values()]
        self.sparse = is_true(spec.get("sparse"))
        self.collation = context.collation
        self.collator = context.collator
        self.partial = None
        if "partialFilterExpression" in spec:
            from mongoemu.query.filters import compile_filter

            self.partial = compile_filter(spec["partialFilterExpression"], context)
        # The multikey paths: prefixes at which the index has met an array. As in mongod, none is
        # ever removed.
        self.arrays: set[Path] = set()
        self.accesses = 0
        self.since: int | None = None  # when it was built, if after its collection was made
        positional = any(name.isdigit() for path in self.paths for name in path[1:])
        # Whether an equality on every field can be answered by looking up one key.
        self.plain = not (self.kind or self.partial or positional)

    @classmethod
    def completed(cls, spec: Document, profile: Profile) -> Document:
        """The specification as it is stored, with the defaults of its kind."""
        return spec

    @property
    def multiple_keys(self) -> bool:
        """Whether a document may have more than one key."""
        return bool(self.arrays)

    def count_from(self, millis: int) -> None:
        """Start anew the count of accesses that `$indexStats` shows."""
        self.accesses, self.since = 0, millis

    def roots(self) -> set[str]:
        """The top-level fields that its keys depend on; empty if they may depend on any."""
        return {path[0] for path in self.paths}

    def arrays_on(self, path: Path) -> list[Path]:
        """The path's multikey prefixes, the shortest first."""
        if not self.arrays:
            return []
        return [path[:depth] for depth in range(1, len(path) + 1) if path[:depth] in self.arrays]

    def has_collation(self, collation: Collation | None) -> bool:
        own = self.collation
        return own is collation or (
            own is not None and collation is not None and own.spec == collation.spec
        )

    def rows(self, document: Document) -> list[Row]:
        """The values that the document's keys are made of."""
        extraction = Extraction(self.paths, document)
        self.arrays |= extraction.arrays
        if self.sparse:
            return [row for row in extraction.rows if any(v is not MISSING for v in row)]
        return extraction.rows

    def key(self, row: Row) -> IndexKey:
        if self.directions == [1] and row[0] is not MISSING:
            return order_key(row[0], self.collator)
        joined: IndexKey = ()
        for value, direction in zip(row, self.directions):
            key = NULL_KEY if value is MISSING else order_key(value, self.collator)
            joined += key if direction > 0 else descending(key)
        return joined

    def describe(self, document: Document, key: IndexKey) -> Document:
        """One of a document's keys, as values by field name."""
        row = next(row for row in self.rows(document) if self.key(row) == key)
        return {name: None if v is MISSING else v for name, v in zip(self.names(row), row)}

    def names(self, row: Row) -> list[str]:
        return self.fields

    def key_maker(self) -> KeysOf:
        keys_of = self._keys if self.kind else self._quick_keys()
        if self.partial is None:
            return keys_of
        matches = self.partial.matches
        return lambda document: keys_of(document) if matches(document) else ()

    def one_key_each(self, documents: list[Document]) -> list[IndexKey] | None:
        """A fast way to a batch's keys; None if any indexed field is missing or an array."""
        if not self.plain:
            return None
        joined: list[IndexKey] = []
        for path, direction in zip(self.paths, self.directions):
            values: list[Any] = documents
            for name in path:
                values = field_of(values, name)
                if not (kinds := kinds_of(values)).isdisjoint((list, Missing)):
                    return None
            keys = order_keys(values, kinds, self.collator)
            if direction < 0:
                keys = list(map(descending, keys))
            joined = list(map(add, joined, keys)) if joined else keys
        return joined

    def _keys(self, document: Document) -> Collection[IndexKey]:
        return sorted(set(map(self.key, self.rows(document))))

    def _quick_keys(self) -> KeysOf:
        """`_keys`, with a fast path for when no indexed field is missing or an array."""
        paths, collator, general = self.paths, self.collator, self._keys
        if len(paths) == 1 and len(paths[0]) == 1 and self.directions == [1]:
            name, absent = self.fields[0], () if self.sparse else (NULL_KEY,)

            def one_field(document: Document) -> Collection[IndexKey]:
                value = document.get(name, MISSING)
                if type(value) is list:
                    if value and self.arrays:
                        return _element_keys(value, collator)
                elif value is not MISSING:
                    return (order_key(value, collator),)
                return absent if value is MISSING else general(document)

            return one_field

        fields = [(path[0], path, way < 0) for path, way in zip(paths, self.directions)]

        def any_fields(document: Document) -> Collection[IndexKey]:
            joined: IndexKey = ()
            for first, path, turned in fields:
                value = document.get(first, MISSING)
                if len(path) > 1:
                    value = follow(value, path, 1)[0]
                if type(value) is list or (value is MISSING and self.sparse):
                    return general(document)
                key = NULL_KEY if value is MISSING else order_key(value, collator)
                joined += descending(key) if turned else key
            return (joined,)

        return any_fields


def _element_keys(array: list[Any], collator: Collator | None) -> list[IndexKey]:
    if len(array) > _LONG_ARRAY and collator is None and kinds_of(array) in ({int}, {str}):
        return order_keys(sorted(set(array)), {type(array[0])}, None)
    return sorted({order_key(element, collator) for element in array})


# The module and class of each kind, by mongod's name for it. They are imported on first use.
_KINDS = {
    "2d": ("geo", "Flat"),
    "2dsphere": ("geo", "Spherical"),
    "text": ("text", "Text"),
    "hashed": ("hashed", "Hashed"),
    "wildcard": ("wildcard", "Wildcard"),
}


def kind_name(pattern: Document) -> str:
    """mongod's name for the kind of index: "hashed", "wildcard", ..., or "" for an ordinary one."""
    for name, kind in pattern.items():
        if type(kind) is str and kind:
            return kind
        if name == "$**" or name.endswith(".$**"):
            return "wildcard"
    return ""


def kind_of(pattern: Document) -> type[Definition]:
    name = kind_name(pattern)
    if not name:
        return Definition
    if name not in _KINDS:
        raise unsupported(f"'{name}' indexes")
    module, attribute = _KINDS[name]
    kind: Any = getattr(import_module(f"mongoemu.query.indexes.kinds.{module}"), attribute)
    return kind  # type: ignore[no-any-return]


def definition_of(index: Index) -> Definition:
    """The index's `Definition`, which storage holds without knowing its type."""
    definition = index.definition
    assert isinstance(definition, Definition)
    return definition
