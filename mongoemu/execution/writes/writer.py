"""The one path by which documents are written: storage rules, validators, then the table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bson import ObjectId, Regex
from bson.timestamp import Timestamp

from mongoemu.execution.catalog.creation import create_collection
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.execution.names import check_uuid, check_writable, is_view_error
from mongoemu.execution.rules import validator_of
from mongoemu.execution.writes.capped import insert_capped
from mongoemu.execution.writes.in_transactions import check_uncapped, check_write_in_transaction
from mongoemu.node.operation import Operation
from mongoemu.query.indexes import duplicate_key_error
from mongoemu_storage.collection import Collection
from mongoemu_storage.conflicts import DuplicateKey
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import Record
from mongoemu_storage.tables import Table
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import (
    DBREF_FIELDS,
    UNDEFINED,
    Document,
    RepeatedName,
    timestamp,
    type_name,
)

if TYPE_CHECKING:
    from mongoemu.query.validation import Validator

MAX_STORED_DEPTH = 180

_EMPTY_TIMESTAMP = Timestamp(0, 0)
_EMPTY_TIMESTAMP_BYTES = bytes(9)  # eight zero bytes, after the NUL that ends its name
_TIMESTAMP_TYPE = 0x11
_OBJECT_ID_START = b"\x07_id\0"
_OBJECT_ID_FIELD_BYTES = 17
# How the bytes of a document start if a scalar `_id` is its first field.
_PLAIN_STARTS = frozenset(bytes([kind]) + b"_id\0" for kind in (1, 2, 5, 7, 8, 9, 16, 18, 19))
_PLAIN_SIZE = MAX_STORED_DEPTH * codec.BYTES_A_LEVEL  # too few bytes to nest too deeply


class Writer:
    """Writes to one collection. Any write may raise `Blocked`, and then has changed nothing."""

    __slots__ = ("namespace", "operation")

    def __init__(self, operation: Operation, namespace: Namespace) -> None:
        if operation.transaction is not None:
            check_write_in_transaction(operation, namespace)
        check_writable(namespace)
        self.operation = operation
        self.namespace = namespace

    def table(self) -> Table | None:
        operation = self.operation
        if "collectionUUID" in operation.arguments and operation.command.on_collection:
            check_uuid(operation)
        table = operation.table(self.namespace)
        if table is None and operation.view(self.namespace) is not None:
            raise is_view_error(self.namespace)
        if operation.transaction is not None and table is not None:
            check_uncapped(operation.command, table.collection)
        return table

    def created_table(self) -> Table:
        table = self.table()
        if table is None:
            create_collection(self.operation, self.namespace, {})
            return self.created_table()
        return table

    def insert(
        self,
        documents: Sequence[Document],
        raws: Sequence[bytes] | None = None,
        upserting: bool = False,
    ) -> list[Record]:
        """Insert all or none, under one cluster time. `raws` are the documents' bytes, if known."""
        table = self.table()
        if table is not None and table.collection.source.options:
            kind = kind_of(table.collection)
            if (stored := kind.stored_form(documents)) is not None:
                kind.check_indexable(table.collection.indexes, stored)
                return self._insert_as_they_are(table, stored)
        if raws is None:
            raws = [codec.encode(document) for document in documents]
        if unusual := _unusual_places(raws, documents):
            raws, documents = list(raws), list(documents)
            for place in unusual:
                raws[place], documents[place] = self._prepare(
                    raws[place], documents[place], upserting
                )
        if table is None:
            table = self.created_table()
        if table.collection.options and (validator := self._validator(table)):
            validator.check(documents)
        if self.operation.before_commit:
            self.operation.before_commit(self.operation)
        self.operation.node.memory.claim(sum(map(len, raws)))
        try:
            if "capped" in table.collection.options:
                return insert_capped(table.collection, raws, documents)
            return table.insert(raws, documents)
        except DuplicateKey as duplicate:
            raise duplicate_key_error(table.collection, duplicate) from None

    def replace(
        self, table: Table, old: Record, document: Document, diff: Document | None
    ) -> Record:
        if len(old.raw) > _PLAIN_SIZE:
            raw = codec.encode_changed(document, old.document, old.raw)
        else:
            raw = codec.encode(document)
        if len(raw) > _PLAIN_SIZE:
            _check_updated(raw, document, diff)
        options = table.collection.options
        if options and (validator := self._validator(table)):
            lenient = options.get("validationLevel") == "moderate"
            if not lenient or validator.accepts(old.document):
                validator.check([document])
        if self.operation.before_commit:
            self.operation.before_commit(self.operation)
        if len(raw) > len(old.raw) or self.operation.transaction is not None:
            self._claim_growth(old, raw)
        try:
            return table.replace(old, raw, document, diff)
        except DuplicateKey as duplicate:
            raise duplicate_key_error(table.collection, duplicate) from None

    def delete(self, table: Table, old: Record) -> None:
        if self.operation.before_commit:
            self.operation.before_commit(self.operation)
        table.delete(old)

    def delete_together(self, collection: Collection, records: list[Record]) -> None:
        if self.operation.before_commit:
            self.operation.before_commit(self.operation)
        collection.delete_together(records)

    def _claim_growth(self, old: Record, raw: bytes) -> None:
        # A transaction keeps both.
        freed = len(old.raw) if self.operation.transaction is None else 0
        self.operation.node.memory.claim(len(raw) - freed)

    def _insert_as_they_are(self, table: Table, documents: list[Document]) -> list[Record]:
        raws = codec.encode_many(documents)
        for raw, document in zip(raws, documents):
            if len(raw) > _PLAIN_SIZE:
                _check_new(raw, document)
        self.operation.node.memory.claim(sum(map(len, raws)))
        return table.insert(raws, documents)

    def _validator(self, table: Table) -> "Validator | None":
        options = table.collection.options
        if (
            options.get("validationLevel") == "off"
            or options.get("validationAction") == "warn"
            or self.operation.arguments.get("bypassDocumentValidation")
        ):
            return None
        return validator_of(self.operation, table.collection)

    def _prepare(self, raw: bytes, document: Document, upserting: bool) -> tuple[bytes, Document]:
        """Give a new document its `_id` first and its timestamps, and check it for storage."""
        (_check_updated if upserting else _check_new)(raw, document)
        checks_id = not upserting or self.operation.profile.checks_whole_id
        raw, document = _with_id_first(raw, document, checks_id)
        if not upserting and _TIMESTAMP_TYPE in raw and _may_have_empty_timestamp(raw, document):
            document = self._with_timestamps(document)
            raw = codec.encode(document)
        return raw, document

    def _with_timestamps(self, document: Document) -> Document:
        if self.operation.arguments.get("bypassEmptyTsReplacement"):
            return document
        log = self.operation.node.log
        return {
            name: timestamp(log.tick()) if name != "_id" and value == _EMPTY_TIMESTAMP else value
            for name, value in document.items()
        }


def _unusual_places(raws: Sequence[bytes], documents: Sequence[Document]) -> list[int]:
    """The indexes of the new documents that need more than a quick check before storing."""
    return [
        place
        for place, raw in enumerate(raws)
        if raw[4:9] not in _PLAIN_STARTS
        or len(raw) > _PLAIN_SIZE
        or (_TIMESTAMP_TYPE in raw and _may_have_empty_timestamp(raw, documents[place]))
    ]


def _may_have_empty_timestamp(raw: bytes, document: Document) -> bool:
    return raw.rfind(_EMPTY_TIMESTAMP_BYTES) >= 0 and Timestamp in map(type, document.values())


def _with_id_first(raw: bytes, document: Document, checks_id: bool) -> tuple[bytes, Document]:
    """Put `_id` first, adding one if needed. An ObjectId is moved without encoding again."""
    if "_id" not in document:
        key, others = ObjectId(), raw[4:-1]
    elif type(key := document["_id"]) is ObjectId and next(reversed(document)) == "_id":
        others = raw[4 : -_OBJECT_ID_FIELD_BYTES - 1]
    else:
        if checks_id:
            _check_id(document)
        if next(iter(document)) == "_id":
            return raw, document
        around = raw[4:-1].rsplit(_OBJECT_ID_START + key.binary) if type(key) is ObjectId else []
        if len(around) != 2:  # it is of another type, or a sub-document has the same one
            document = {"_id": key, **document}
            return codec.encode(document), document
        others = b"".join(around)
    return codec.enclose(_OBJECT_ID_START + key.binary + others), {"_id": key, **document}


def _check_new(raw: bytes, document: Document) -> None:
    if len(raw) > codec.MAX_DOCUMENT_BYTES:
        raise MongoError(
            codes.BSONObjectTooLarge,
            f"object to insert too large. size in bytes: {len(raw)}, "
            f"max size: {codec.MAX_DOCUMENT_BYTES}",
        )
    if codec.exceeds_depth(raw, document, MAX_STORED_DEPTH - 1, or_empty=False):
        message = f"cannot insert document because it exceeds {MAX_STORED_DEPTH} levels of nesting"
        raise MongoError(codes.Overflow, message)


def _check_updated(raw: bytes, document: Document, diff: Document | None = None) -> None:
    if len(raw) > codec.MAX_DOCUMENT_BYTES:
        message = f"Resulting document after update is larger than {codec.MAX_DOCUMENT_BYTES}"
        raise MongoError(17419, message)
    if diff is not None and not codec.nests_beyond(diff, MAX_STORED_DEPTH - 1):
        return  # a diff is at least as deep as what it changes
    if codec.exceeds_depth(raw, document, MAX_STORED_DEPTH - 1, or_empty=False):
        message = f"Document exceeds maximum nesting depth of {MAX_STORED_DEPTH}"
        raise MongoError(codes.Overflow, message)


def _check_id(document: Document) -> None:
    value = document["_id"]
    if type(value) is list or type(value) is Regex or value is UNDEFINED:
        raise MongoError(
            codes.InvalidIdField, f"The '_id' value cannot be of type {type_name(value)}"
        )
    if RepeatedName in map(type, document) and list(map(str, document)).count("_id") > 1:
        raise bad_value("can't have multiple _id fields in one document")
    nested = [value] if type(value) is dict else []
    while nested:
        part = nested.pop()
        for name in part if type(part) is dict else ():
            if name.startswith("$") and not (
                name in DBREF_FIELDS and "$ref" in part and "$id" in part
            ):
                raise MongoError(
                    codes.DollarPrefixedFieldName,
                    f"_id fields may not contain '$'-prefixed fields: {name} is not valid for "
                    "storage.",
                )
        items = part.values() if type(part) is dict else part
        nested += [item for item in items if type(item) in (dict, list)]
