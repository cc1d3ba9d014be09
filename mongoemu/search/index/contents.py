"""The columns of an index, and how a document's values are added to them."""

from __future__ import annotations

from array import array
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from bson import Binary, Int64, ObjectId

from mongoemu.search.definitions.definition import ROOT, Definition
from mongoemu.search.definitions.mappings import Field, Mapping, Number, Text
from mongoemu.search.index.columns import Flags, Labels, Numbers, Slots
from mongoemu.search.index.geometry import read_geometry
from mongoemu.search.index.postings import Postings
from mongoemu.search.index.vectors import Vectors, read_embedding
from mongoemu.search.syntax import Spec
from mongoemu_storage.records import Record
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import DATE_TYPES, Document, clamped_long, date_millis

Key = tuple[str, str, str]
"""Names a column: the scope, the path, and the type that the path is indexed as."""
Column = Labels | Numbers | Postings | Vectors
Kind = TypeVar("Kind", Labels, Numbers, Postings, Vectors)

IN_ARRAY = "[]"  # the type's suffix for numbers and dates in arrays, which `near` ignores
MULTI = "multi:"  # the prefix of the type of a string's `multi` variant
PRESENT = "exists"  # the type of the column that lists each document's paths
LONGEST_TOKEN = 8181
_UUID_SUBTYPE = 4
_FEWEST_COMPACTED = 1000
_SLOT_BYTES = 200


def is_uuid(value: Any) -> bool:
    return type(value) is Binary and value.subtype == _UUID_SUBTYPE and len(value) == 16


def indexed_number(number: Number, value: Any) -> Any:
    return clamped_long(value) if number.as_integer else float(value)


class Contents:
    """Each document has a slot. Its embedded documents have the slots that follow.

    An update gives a document new slots. The old ones are marked as deleted, and compacted away
    once there are many.
    """

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.columns: dict[Key, Column] = {}
        self.documents: list[Document] = []  # by slot, as are the next three
        self._scope_codes = bytearray()  # 0 where the document has been deleted
        self._record_ids = array("q")
        self._parents = array("q")
        self._codes = {scope: code for code, scope in enumerate(definition.scopes, 1)}
        self._slots: dict[int, range] = {}  # by record id
        self._deleted = 0

    def __len__(self) -> int:
        return len(self.documents)

    def column(self, kind: type[Kind], key: Key) -> Kind | None:
        column = self.columns.get(key)
        return column if isinstance(column, kind) else None

    def in_scope(self, scope: str) -> Flags:
        """For each slot, whether it holds a current document of this scope."""
        flags: Flags = np.frombuffer(self._scope_codes, np.uint8) == self._codes[scope]
        return flags

    def record_ids(self, slots: Slots) -> Slots:
        return np.frombuffer(self._record_ids, np.int64)[slots]

    def offsets(self, slots: Slots) -> list[int]:
        """Each embedded document's offset within its record. Compaction does not change it."""
        ids = self.record_ids(slots).tolist()
        return [slot - self._slots[each].start for slot, each in zip(slots.tolist(), ids)]

    def ancestors(self, slots: Slots, scope: str) -> Slots:
        """The slot of each embedded document's ancestor in `scope`, or -1 if it has none."""
        parents, is_wanted = np.array(self._parents, np.int64), self.in_scope(scope)
        found = parents[slots]
        while (further := (found >= 0) & ~is_wanted[found]).any():
            found[further] = parents[found[further]]
        return found

    def footprint(self) -> int:
        """The approximate size in bytes, without the documents, which the collection owns."""
        return _SLOT_BYTES * len(self) + sum(each.footprint() for each in self.columns.values())

    def put(self, record_id: int, record: Record | None) -> None:
        """Adds, replaces or removes a document."""
        for slot in self._slots.pop(record_id, ()):
            self._scope_codes[slot], self.documents[slot] = 0, {}
            self._deleted += 1
        if record is not None:
            first = len(self.documents)
            try:
                self._add(record.document, record_id, ROOT, -1)
            finally:
                self._slots[record_id] = range(first, len(self.documents))
        if self._deleted > max(_FEWEST_COMPACTED, len(self.documents) // 2):
            self._compact()

    def _add(self, document: Document, record_id: int, scope: str, parent: int) -> None:
        slot = len(self.documents)
        self.documents.append(document)
        self._scope_codes.append(self._codes[scope])
        self._record_ids.append(record_id)
        self._parents.append(parent)
        entry = _Entry(self.columns, scope, slot)
        entry.add_fields(document, self.definition.scopes[scope], scope and scope + ".", False)
        entry.finish()
        for path, embedded in entry.embedded:
            self._add(embedded, record_id, path, slot)

    def _compact(self) -> None:
        kept = np.flatnonzero(np.frombuffer(self._scope_codes, np.uint8))
        new_slots = np.full(len(self) + 1, -1, np.int64)  # the last is for "no parent"
        new_slots[kept] = np.arange(len(kept))
        self.columns = {key: each for key, each in self.columns.items() if each.renumber(new_slots)}
        self.documents = [self.documents[slot] for slot in kept.tolist()]
        self._scope_codes = self._scope_codes.replace(b"\0", b"")
        self._record_ids = array("q", self.record_ids(kept).tobytes())
        self._parents = array("q", new_slots[np.array(self._parents, np.int64)[kept]].tobytes())
        for record_id, old in self._slots.items():
            first = int(new_slots[old.start])
            self._slots[record_id] = range(first, first + len(old))
        self._deleted = 0


class _Entry:
    """Puts the values of one document into the columns of its scope."""

    def __init__(self, columns: dict[Key, Any], scope: str, slot: int) -> None:
        self.embedded: list[tuple[str, Document]] = []
        self._columns = columns
        self._scope = scope
        self._slot = slot
        self._texts: dict[Key, list[str]] = {}  # an array's strings are indexed together

    def add_fields(self, document: Document, mapping: Mapping, prefix: str, in_array: bool) -> None:
        fields, dynamic = mapping.fields, mapping.dynamic
        for name, value in document.items():
            if field := fields.get(name, dynamic):
                self._label("", PRESENT, prefix + name)
                self._add(value, field, prefix + name, in_array)

    def finish(self) -> None:
        for key, values in self._texts.items():
            self._columns[key].add(self._slot, values)

    def _add(self, value: Any, field: Field, path: str, in_array: bool) -> None:
        kind = type(value)
        if kind is str:
            self._add_string(value, field, path)
        elif kind is int or kind is float or kind is Int64:
            self._add_number(value, field.number, path, "number" + IN_ARRAY * in_array)
            if field.number_facet and not in_array:
                self._add_number(value, field.number_facet, path, "numberFacet")
        elif kind is dict:
            self._add_document(value, field, path, in_array)
        elif kind is list:
            if field.vector:
                self._add_vector(value, field, path)
            if len(field.types) != 1 or not field.vector:
                for each in value:
                    self._add(each, field, path, True)
        elif kind in DATE_TYPES:
            if "date" in field.types or ("dateFacet" in field.types and not in_array):
                name = "date" + IN_ARRAY * in_array if "date" in field.types else "dateFacet"
                self._number(path, name, "q", date_millis(value))
        elif value is None:
            self._label(path, "null", None)
        elif kind is bool and "boolean" in field.types:
            self._label(path, "boolean", value)
        elif kind is ObjectId and "objectId" in field.types:
            self._label(path, "objectId", value.binary)
        elif is_uuid(value) and "uuid" in field.types:
            self._label(path, "uuid", bytes(value))
        elif kind is Binary and field.vector:
            self._add_vector(value, field, path)

    def _add_string(self, value: str, field: Field, path: str) -> None:
        if field.string:
            self._text(path, "string", field.string, value)
            for name, text in field.string.multi.items():
                self._text(path, MULTI + name, text, value)
        if field.autocomplete:
            self._text(path, "autocomplete", field.autocomplete.text, value)
        if field.token:
            self._label(path, "token", field.token(value[:LONGEST_TOKEN]))
        if value and "stringFacet" in field.types:
            self._label(path, "stringFacet", value[:LONGEST_TOKEN])

    def _add_number(self, value: Any, number: Number | None, path: str, name: str) -> None:
        if number and (number.takes_doubles if type(value) is float else number.takes_integers):
            typecode = "q" if number.as_integer else "d"
            self._number(path, name, typecode, indexed_number(number, value))

    def _add_document(self, value: Document, field: Field, path: str, in_array: bool) -> None:
        if field.document:
            self.add_fields(value, field.document, path + ".", in_array)
        if field.embedded:
            self.embedded.append((path, value))
        if "geo" in field.types:
            with suppress(MongoError):  # Atlas skips a value that is not GeoJSON
                geometry = read_geometry(Spec(value), is_strict=False)
                for shape in geometry:
                    if shape.type == "Point":
                        self._label(path, "point", shape.lines[0][0])
                if geometry and field.has_shapes:
                    self._label(path, "shape", geometry)

    def _add_vector(self, value: Any, field: Field, path: str) -> None:
        assert field.vector
        with suppress(MongoError):
            kind, numbers = read_embedding(value)
            if (key := (self._scope, path, kind)) not in self._columns:
                self._columns[key] = Vectors(field.vector, kind)
            self._columns[key].add(self._slot, numbers)

    def _text(self, path: str, name: str, text: Text, value: str) -> None:
        if text.longest is None or len(value) <= text.longest:
            if (key := (self._scope, path, name)) not in self._columns:
                self._columns[key] = Postings(text)
            self._texts.setdefault(key, []).append(value)

    def _label(self, path: str, name: str, value: Any) -> None:
        if (key := (self._scope, path, name)) not in self._columns:
            self._columns[key] = Labels()
        self._columns[key].add(self._slot, value)

    def _number(self, path: str, name: str, typecode: str, value: Any) -> None:
        if (key := (self._scope, path, name)) not in self._columns:
            self._columns[key] = Numbers(typecode)
        self._columns[key].add(self._slot, value)
