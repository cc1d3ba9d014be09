"""The documents of `system.views`, which are derived from the catalog when they are read."""

from mongoemu.execution.kinds.choice import kind_of
from mongoemu.node.operation import Operation
from mongoemu_storage.collection import Collection
from mongoemu_storage.values import codec
from mongoemu_storage.values.types import Document


def views_table(operation: Operation, stored: Collection) -> Collection:
    """Compute `system.views`. `stored` is its entry in the catalog, which stays empty."""
    documents = [
        {"_id": str(entry.namespace), **kind_of(entry).view_definition(entry.namespace)}
        for entry in (operation.past_catalog or operation.node.catalog).collections_of(
            stored.namespace.db
        )
        if entry.is_view_in_mongod
    ]
    indexes = tuple(index.empty_copy() for index in stored.indexes)
    return computed_table(Collection(stored.source, indexes, stored.log), documents)


def computed_table(table: Collection, documents: list[Document]) -> Collection:
    """Fill a collection that is in no catalog."""
    if documents:
        table.load(table.new_records(list(map(codec.encode, documents)), documents))
    return table
