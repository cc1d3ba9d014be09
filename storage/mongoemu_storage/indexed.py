"""Records together with their indexes, kept in step."""

from collections import deque
from collections.abc import Collection

from mongoemu_storage.indexes import Index, IndexKey
from mongoemu_storage.records import Heap, Record
from mongoemu_storage.values.types import Document

KeyChange = tuple[Index, Collection[IndexKey], Collection[IndexKey]]
"""An index, the keys that a write takes out of it, and those that it puts in."""


class IndexedRecords:
    """Writes here are neither checked nor logged. `indexes` is replaced, never changed."""

    __slots__ = ("heap", "index_filters", "indexes")

    def __init__(self, indexes: tuple[Index, ...]) -> None:
        self.heap = Heap()
        self.indexes = indexes
        # The indexes that the planner may use, by query shape. They are not stored on disk.
        self.index_filters: dict[str, Document] = {}

    def key_changes(self, old: Record | None, new: Record | None) -> list[KeyChange]:
        """What a write does to the indexes. Raises if an index cannot hold the new document."""
        if old is None:
            assert new is not None
            return [(index, (), index.keys_of(new.document)) for index in self.indexes]
        if new is None:
            return [(index, index.keys_of(old.document), ()) for index in self.indexes]
        changes: list[KeyChange] = []
        for index in self.indexes:
            if index.on_id or not index.may_differ(old.document, new.document):
                continue
            before, after = index.keys_of(old.document), index.keys_of(new.document)
            if before != after:
                changes.append((index, {*before}.difference(after), {*after}.difference(before)))
        return changes

    def apply(self, old: Record | None, new: Record | None, changes: list[KeyChange]) -> None:
        if new is None:
            assert old is not None
            record_id = old.id
            self.heap.remove(old)
        else:
            record_id = new.id
            if old is None:
                self.heap.add(new)
            else:
                self.heap.replace(old, new)
        for index, removed, added in changes:
            if removed:
                index.remove(removed, record_id)
            if added:
                index.add(added, record_id)

    def add_batch(self, records: list[Record]) -> bool:
        """Add new records. False, with nothing changed, if a unique key would be repeated."""
        additions = [(index, index.entries_of(records)) for index in self.indexes]
        for done, (index, entries) in enumerate(additions, 1):
            if not index.add_entries(entries) and index.unique:
                for changed, (keys, ids) in additions[:done]:
                    deque(map(changed.remove, zip(keys), ids), 0)
                return False
        self.heap.extend(records)
        return True

    def put(self, record_id: int, record: Record | None) -> None:
        """Make `record` the version with this id, whatever is there now. None removes it."""
        old = self.heap.get(record_id)
        if old is not record:
            self.apply(old, record, self.key_changes(old, record))
