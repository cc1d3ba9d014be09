"""Inserts into a capped collection, which push its oldest documents out."""

from collections.abc import Sequence
from itertools import chain
from math import inf

from mongoemu_storage.collection import Collection
from mongoemu_storage.conflicts import DuplicateKey
from mongoemu_storage.records import Record
from mongoemu_storage.scans import growing_sizes
from mongoemu_storage.values.types import Document

_USUALLY_EVICTED = 3  # records to read at first


def insert_capped(
    collection: Collection, raws: Sequence[bytes], documents: Sequence[Document]
) -> list[Record]:
    """Insert all or none. As in mongod, each is logged alone, before the deletes it causes."""
    capacity, first_id = _Capacity(collection), collection.next_id
    try:
        records = collection.add_unlogged(raws, documents)
    except DuplicateKey:
        if len(raws) > 1:  # they are tried again singly, and get the same ids
            collection.next_id = first_id
        raise
    for record in records:
        collection.log_inserts((record,))
        capacity.count += 1
        capacity.size += len(record.raw)
        capacity.evict()
    return records


def evict(collection: Collection) -> None:
    """Bring a capped collection back within its bounds."""
    _Capacity(collection).evict()


class _Capacity:
    """A capped collection's bounds, and the `count` and `size` of its logged documents."""

    def __init__(self, collection: Collection) -> None:
        self.count, self.size = collection.count, collection.size
        self._collection = collection
        # A clustered collection is bounded by age alone.
        bounds = {} if "clusteredIndex" in collection.options else collection.options
        self._most, self._room = bounds.get("max") or inf, bounds.get("size", inf)
        self._oldest = chain.from_iterable(collection.scan(sizes=growing_sizes(_USUALLY_EVICTED)))

    def evict(self) -> None:
        """The newest document always stays."""
        while self.count > self._most or (self.size > self._room and self.count > 1):
            self._collection.delete(record := next(self._oldest))
            self.count -= 1
            self.size -= len(record.raw)
