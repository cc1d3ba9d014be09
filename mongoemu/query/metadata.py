"""The `$meta` values of a query: whether it makes those asked for, and how records carry them."""

from mongoemu.query.context import METADATA, UNOPTIMIZED, Context
from mongoemu_storage.records import Record
from mongoemu_storage.values.errors import MongoError, unsupported
from mongoemu_storage.values.order import Key, order_key
from mongoemu_storage.values.types import Document

# The feature that asks, the feature that provides, and mongod's words for the value.
_SOURCES = (
    ("$meta:textScore", "$text", "text score"),
    ("$meta:geoNearDistance", "$near", "$geoNear distance"),
    ("$meta:geoNearPoint", "$near", "$geoNear point"),
)
_OF_RECORDS = ("recordId", "sortKey")
_ASKING = frozenset([*(each[0] for each in _SOURCES), *(f"$meta:{name}" for name in _OF_RECORDS)])

OF_RECORDS = "records"
"""The feature of a `find` or pipeline, which can tell each result's record id and sort key."""


def provide(context: Context, *names: str) -> bool:
    """Whether any of these values is asked for. If so, the caller has to annotate its records."""
    features = context.features
    wanted = UNOPTIMIZED not in features and any(f"$meta:{name}" in features for name in names)
    if wanted:
        features.add(METADATA)
    return wanted


class Annotated(Record):
    """A stand-in for a record within a plan or pipeline, whose document has `$meta` values."""

    __slots__ = ("stored",)

    def __init__(self, stored: Record, metadata: Document) -> None:
        self.id = stored.id
        self.raw = stored.raw
        self.document = {**stored.document, METADATA: metadata}
        self.stored = stored


class MetadataById(dict[Key, Document]):
    """Where the values wait between a plan, which hands out stored records, and a projection."""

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
    """Documents as they leave a query."""
    if METADATA not in context.features:
        return documents
    return list(map(own_fields, documents))


def own_fields(document: Document) -> Document:
    if METADATA in document:
        document = document.copy()
        del document[METADATA]
    return document


def require_metadata(context: Context) -> None:
    features = context.features
    if features.isdisjoint(_ASKING) or METADATA in features or UNOPTIMIZED in features:
        return
    for wanted, source, words in _SOURCES:
        if wanted in features and source not in features:
            raise MongoError(40218, f"query requires {words} metadata, but it is not available")
    for name in () if OF_RECORDS in features else _OF_RECORDS:
        if f"$meta:{name}" in features:
            raise unsupported(f"{{$meta: '{name}'}} outside a find or a pipeline on one collection")
