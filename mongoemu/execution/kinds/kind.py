"""What differs between a plain collection, a view and a time series, behind one interface."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from mongoemu.execution.names import is_view_error
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.tables import Table
from mongoemu_storage.values.types import Document

Use = Literal["lock", "tail", "watch", "$merge", "$listCatalog", "$planCacheStats"]
"""An action that some kinds of collection refuse. "lock" is for commands such as `validate`."""


class Kind:
    """A plain collection. The other kinds override what they do differently."""

    noun = "collection"  # in messages
    differs_from_plain = ""  # how `create` words it, if a plain collection has the name
    is_view_in_mongod = False
    has_id_index = True
    expires_by_option = False  # it takes `expireAfterSeconds` without being clustered

    def __init__(self, options: Document) -> None:
        self.options = options

    def stored_as(self, namespace: Namespace) -> Namespace:
        """The collection in which mongod keeps the documents."""
        return namespace

    def view_definition(self, namespace: Namespace) -> Document:
        """Its entry in `system.views`, if mongod has it as a view."""
        return self.options

    def listing(self, collection: Collection) -> Iterator[Document]:
        """Its rows in `listCollections`."""
        info = {"readOnly": False, "uuid": collection.source.uuid}
        name, options = collection.namespace.name, collection.options
        row = {"name": name, "type": "collection", "options": options, "info": info}
        if collection.indexes and "clusteredIndex" not in options:
            row["idIndex"] = collection.indexes[0].spec
        yield row

    def stored_count(self, table: Table) -> int:
        """How many documents mongod has in the collection that `stored_as` names."""
        return table.count

    def statistics(self, table: Table) -> Document:
        """The fields that it adds to `collStats`."""
        return {}

    def default_indexes(self) -> list[Document]:
        """The indexes that it is created with, apart from the one on `_id`."""
        return []

    def expired(self, now_millis: int) -> Iterator[Document]:
        """Filters for the documents that have expired by its own option, not by a TTL index."""
        return iter(())

    def stored_form(self, documents: Sequence[Document]) -> list[Document] | None:
        """New documents as it stores them, or None if the usual rules for `_id` apply."""
        return None

    def check_use(self, use: Use, namespace: Namespace) -> None:
        pass

    def check_existing(self, existing: Collection) -> None:
        """Raise this kind's own error, if it has one, when `create` finds the name taken."""

    def check_raw_data(self) -> None:
        """Refuse `rawData` on any command in its database. On plain data that has no effect."""

    def check_index(self, given: Document, spec: Document) -> None:
        """Refuse an index that this kind cannot have. `spec` is the stored form of `given`."""

    def check_indexable(self, indexes: Sequence[Index], documents: Sequence[Document]) -> None:
        pass

    def check_statement(self, query: Document, update: Any, options: Document) -> None:
        """Refuse an update, or a delete if `update` is None, that this kind does not allow."""

    def check_transaction_write(self, command: str, namespace: Namespace) -> None:
        pass

    def changed_options(self, change: Document) -> Document:
        """The new values of the options that only this kind has, after a `collMod`."""
        return {}

    def check_index_change(self, change: Document) -> None:
        """Refuse a `collMod`'s `index` change that this kind does not allow."""


class View(Kind):
    noun = "view"
    differs_from_plain = "is a collection rather than a view"
    is_view_in_mongod = True
    has_id_index = False

    def listing(self, collection: Collection) -> Iterator[Document]:
        name, options = collection.namespace.name, collection.options
        yield {"name": name, "type": "view", "options": options, "info": {"readOnly": True}}

    def check_use(self, use: Use, namespace: Namespace) -> None:
        if use in ("lock", "watch"):
            raise is_view_error(namespace)
