"""States to go back to. Each is a copy of the catalog, plus before-images of what has changed.

The images are taken from the change log, late and in bulk, so that writes pay nothing for them.
"""

from bson import Binary

from mongoemu_storage.catalog import Catalog
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.records import Record
from mongoemu_storage.values import codec


class SavedCollection:
    """A collection in a saved state. It keeps the object, so undoing a drop copies nothing."""

    __slots__ = ("collection", "images", "index_filters", "indexes", "source")

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.source = collection.source
        self.indexes = [index.empty_copy() for index in collection.indexes]
        self.index_filters = dict(collection.records.index_filters)
        self.images: dict[int, bytes | None] = {}  # old bytes of the records changed since

    def note(self, record_id: int, before: bytes | None, after: bytes | None) -> None:
        if self.images.setdefault(record_id, before) == after:
            del self.images[record_id]

    def restore(self, others: list["SavedCollection"]) -> None:
        """Restore the collection. Its `others`, in other states, record this as a change."""
        collection, records = self.collection, self.collection.records
        surviving = {index.definition: index for index in collection.indexes}
        wanted = {saved.definition for saved in self.indexes}
        records.indexes = tuple(i for i in collection.indexes if i.definition in wanted)
        for record_id, raw in sorted(self.images.items()):
            current = collection.get(record_id)
            for other in others:
                other.note(record_id, current.raw if current else None, raw)
            record = None if raw is None else Record(record_id, raw, codec.decode(raw))
            collection.put(record_id, record)
        self.images = {}
        records.indexes = tuple(self._index(i, surviving.get(i.definition)) for i in self.indexes)
        records.index_filters = dict(self.index_filters)
        if collection.source is not self.source:
            collection.source, collection.rules = self.source, None
        collection.gone = None
        collection.altered_at = 0  # no transaction is open, and cluster time may go back

    def _index(self, saved: Index, survivor: Index | None) -> Index:
        if survivor is not None:
            return survivor if survivor.spec is saved.spec else survivor.successor(saved.spec)
        self.collection.indexed_since = self.collection.log.tick()
        rebuilt = saved.empty_copy()
        rebuilt.add_records(self.collection.records.heap)
        return rebuilt


class SavedState:
    def __init__(self, collections: list[Collection]) -> None:
        self.collections = [SavedCollection(collection) for collection in collections]


class SavedStates:
    """The saved states. A restore bypasses the log: end writes before it, and cut the log after."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._log = catalog.log
        self._position = 0  # the images are up to date with the log as far as this
        self._by_uuid: dict[Binary | None, list[SavedCollection]] = {}

    def save(self, collections: list[Collection] | None = None) -> SavedState:
        """Save these collections, or else the whole catalog."""
        self.follow_log()
        state = SavedState(list(self._catalog) if collections is None else collections)
        for saved in state.collections:
            self._by_uuid.setdefault(saved.source.uuid, []).append(saved)
        self._log.readers.add(self)
        return state

    def discard(self, state: SavedState) -> None:
        for saved in state.collections:
            self._by_uuid[saved.source.uuid].remove(saved)
            if not self._by_uuid[saved.source.uuid]:
                del self._by_uuid[saved.source.uuid]

    def restore(self, state: SavedState) -> None:
        self.follow_log()
        for saved in state.collections:
            namesakes = self._by_uuid.get(saved.source.uuid, ())
            saved.restore([other for other in namesakes if other is not saved])
        self._catalog.replace_all([saved.collection for saved in state.collections])

    def roll_back(self, state: SavedState, position: int) -> None:
        """Undo the log from a position on. `state` has the catalog of that time, and no images."""
        log, by_uuid = self._log, {saved.source.uuid: saved for saved in state.collections}
        for change in log.between(position, log.end):
            if change.record_id and (saved := by_uuid.get(change.source.uuid)) is not None:
                saved.note(change.record_id, change.before, change.after)
        self.restore(state)
        log.take_back(position)
        self.skip_log()

    def keep_only(self, collections: list[Collection]) -> None:
        """Make these the whole catalog."""
        self.follow_log()
        self._catalog.replace_all(collections)

    def skip_log(self) -> None:
        """Continue from the log's end, after it has been rewound."""
        self._position = self._log.end

    def keep_from(self, wanted: int) -> int:
        self.follow_log()
        return wanted

    def follow_log(self) -> None:
        log, by_uuid = self._log, self._by_uuid
        for change in log.between(self._position, log.end) if by_uuid else ():
            if change.record_id:
                for saved in by_uuid.get(change.source.uuid, ()):
                    saved.note(change.record_id, change.before, change.after)
        self._position = log.end
