"""The `$meta` values of a query: whether it makes those asked for, and how records carry them."""

from typing import Any

from mongoemu.query.context import METADATA, Context
from mongoemu_storage.records import Record
from mongoemu_storage.values.errors import MongoError, unsupported
from mongoemu_storage.values.order import Key, order_key
from mongoemu_storage.values.types import MISSING, Document

# The `$meta` field, the filter operator that provides it, and mongod's words for the value.
_SOURCES = (
    ("textScore", "$text", "text score"),
    ("geoNearDistance", "$near", "$geoNear distance"),
    ("geoNearPoint", "$near", "$geoNear point"),
)
# The fields that `Context.scores` tracks, and mongod's words for them.
SCORES = {
    "score": "score",
    "scoreDetails": "scoreDetails",
    "searchScore": "$search score",
    "vectorSearchScore": "$vectorSearch score",
    "searchRootDocumentId": "$search root document id",
}
_ALSO_READ_FROM = {
    "score": ("textScore", "searchScore", "vectorSearchScore"),
    "scoreDetails": ("searchScoreDetails",),
}
_OF_RECORDS = ("recordId", "sortKey")


def meta_value(name: str, document: Document) -> Any:
    if (metadata := document.get(METADATA)) is None:
        return MISSING
    if name in metadata:
        return metadata[name]
    for other in _ALSO_READ_FROM.get(name, ()):
        if other in metadata:
            return metadata[other]
    return MISSING


def provide(context: Context, *names: str) -> bool:
    """Whether the query asks for any of these `$meta` fields, so the caller must attach them."""
    wanted = context.optimizes and not context.found.meta_fields.isdisjoint(names)
    context.found.carries_metadata |= wanted
    return wanted


class Annotated(Record):
    """A stand-in for a record within a plan or pipeline, whose document has `$meta` values."""

    __slots__ = ("stored",)

    def __init__(self, stored: Record, metadata: Document) -> None:
        self.id = stored.id
        self.raw = stored.raw
        self.document = stored.document | {METADATA: metadata}
        self.stored = stored


class MetadataById(dict[Key, Document]):
    """Holds `$meta` values by `_id` for the projection, since a plan returns plain records."""

    def detach(self, records: list[Record]) -> list[Record]:
        for record in records:
            if type(record) is Annotated:
                self[order_key(record.document.get("_id"))] = record.document[METADATA]
        return [record.stored if type(record) is Annotated else record for record in records]

    def attach(self, documents: list[Document]) -> list[Document]:
        return [
            {**d, METADATA: self.get(order_key(d.get("_id")), {}) | d.get(METADATA, {})}
            for d in documents
        ]


def without_metadata(documents: list[Document], context: Context) -> list[Document]:
    """The documents with their `$meta` values stripped, for the reply."""
    if not context.found.carries_metadata:
        return documents
    return list(map(own_fields, documents))


def own_fields(document: Document) -> Document:
    if METADATA in document:
        document = document.copy()
        del document[METADATA]
    return document


def require_metadata(context: Context) -> None:
    """Refuse a `$meta` field that nothing in the query provides."""
    found = context.found
    if not found.meta_fields or not context.optimizes:
        return
    for name, source, words in _SOURCES[:1] if found.carries_metadata else _SOURCES:
        if name in found.meta_fields and source not in found.filter_operators:
            raise MongoError(40218, f"query requires {words} metadata, but it is not available")
    for name, words in SCORES.items() if found.missing_scores else ():
        if name in found.missing_scores and (
            name != "score" or "$text" not in found.filter_operators
        ):
            raise MongoError(40218, f"query requires {words} metadata, but it is not available")
    for name in () if context.has_records or found.carries_metadata else _OF_RECORDS:
        if name in found.meta_fields:
            raise unsupported(f"{{$meta: '{name}'}} outside a find or a pipeline on one collection")
