"""What has changed since a saved state, in a form that can be replayed on other data."""

from contextlib import suppress
from typing import NamedTuple

from mongoemu_storage.catalog import Catalog, new_uuid
from mongoemu_storage.collection import Collection, change_of
from mongoemu_storage.indexes import Index
from mongoemu_storage.log.entries import Source
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import Record
from mongoemu_storage.transactions.saved_states import SavedCollection, SavedState
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_VALIDATION = ("validator", "validationLevel", "validationAction")

StandIns = dict[Collection, Collection]
"""Maps a collection that is gone to the one that was created to take its documents and ids."""


class Blueprint(NamedTuple):
    """What it takes to make a collection again, empty and with no index but that on `_id`."""

    source: Source
    id_indexes: tuple[Index, ...]

    @classmethod
    def of(cls, collection: Collection) -> "Blueprint":
        indexes = tuple(index.empty_copy() for index in collection.indexes if index.on_id)
        return cls(collection.source._replace(search_indexes=()), indexes)

    def without_validator(self) -> "Blueprint":
        options = {k: v for k, v in self.source.options.items() if k not in _VALIDATION}
        return self._replace(source=self.source._replace(options=options))

    def create(self, catalog: Catalog) -> Collection:
        source = self.source._replace(uuid=self.source.uuid and new_uuid())
        indexes = tuple(index.empty_copy() for index in self.id_indexes)
        collection = Collection(source, indexes, catalog.log)
        _replace_collection(catalog, collection)
        return collection


def put_index(catalog: Catalog, collection: Collection, wanted: Index) -> None:
    """Add the index, replacing any of that name. It is skipped if the documents violate it."""
    namesake = next((index for index in collection.indexes if index.name == wanted.name), None)
    if collection.is_view or (namesake is not None and namesake.spec == wanted.spec):
        return
    index = wanted.empty_copy()
    with suppress(MongoError):
        index.add_records(collection.records.heap)
        if not index.unique or index.smallest_shared_key() is None:
            if namesake is not None:
                catalog.drop_index(collection, namesake)
            catalog.add_indexes(collection, [index])


def put_search_indexes(
    catalog: Catalog, collection: Collection, wanted: dict[str, Document | None]
) -> None:
    """Set search indexes by name. A value of None drops that index."""
    if not collection.is_view_in_mongod:
        indexes = _search_indexes(collection.source) | wanted
        catalog.set_search_indexes(collection, filter(None, indexes.values()))


def _search_indexes(source: Source) -> dict[str, Document | None]:
    return {index["name"]: index for index in source.search_indexes}


def put_options(catalog: Catalog, collection: Collection, options: Document) -> None:
    if collection.options != options:
        catalog.modify(collection, {}, options, collection.indexes)


def _replace_collection(catalog: Catalog, collection: Collection) -> None:
    if (present := catalog.get(collection.namespace)) is not None:
        catalog.drop(present)
    catalog.add(collection)


class _CollectionEdits:
    """One collection's edits since `saved`, or if that is None, a copy of the whole collection."""

    def __init__(self, collection: Collection, saved: SavedCollection | None) -> None:
        self._collection = collection
        self._blueprint = Blueprint.of(collection)
        self._is_whole = saved is None
        self._has_new_options = saved is None or collection.options != saved.source.options
        specs = {} if saved is None else {index.name: index.spec for index in saved.indexes}
        self._indexes = [i.empty_copy() for i in collection.indexes if specs.get(i.name) != i.spec]
        self._dropped_indexes = specs.keys() - {index.name for index in collection.indexes}
        old = {} if saved is None else _search_indexes(saved.source)
        new = _search_indexes(collection.source)
        self._searches = {n: new.get(n) for n in old | new if old.get(n) != new.get(n)}
        ids = [r.id for r in collection.records.heap] if saved is None else sorted(saved.images)
        self._records = {record_id: collection.get(record_id) for record_id in ids}

    def redo(self, catalog: Catalog, stand_ins: StandIns) -> None:
        has_new_indexes = self._indexes or self._dropped_indexes or self._searches
        if not (self._records or has_new_indexes or self._has_new_options):
            return
        blueprint, original = self._blueprint, self._collection
        target = None if self._is_whole else catalog.get(blueprint.source.namespace)
        if target is None or target.is_view != (blueprint.source.uuid is None):
            target = stand_ins[original] = blueprint.without_validator().create(catalog)
            target.next_id = original.next_id
        if self._has_new_options:
            put_options(catalog, target, blueprint.source.options)
        for index in target.indexes:
            if index.name in self._dropped_indexes:
                catalog.drop_index(target, index)
        shares_ids = target in (original, stand_ins.get(original))
        for record_id, record in self._records.items():
            if shares_ids:
                _put_record(target, record_id, record)
            elif record is not None:
                (copy,) = target.new_records([record.raw], [record.document])
                _put_record(target, copy.id, copy)
        for index in self._indexes:
            put_index(catalog, target, index)
        put_search_indexes(catalog, target, self._searches)


def _put_record(collection: Collection, record_id: int, record: Record | None) -> None:
    """Set a record, deleting any other document that has one of its unique keys."""
    with suppress(MongoError):  # an index cannot hold it
        if record is not None:
            for index, _, keys in collection.records.key_changes(None, record):
                for key in keys if index.unique else ():
                    for holder in collection.lookup(index, key):
                        if holder.id != record_id:
                            collection.delete(holder)
        if (old := collection.get(record_id)) is not record:
            collection.put(record_id, record)
            collection.log.append([change_of(collection.source, old, record, None)])


class Edits:
    """The edits from the last of some saved states, whose images are up to date, to the present."""

    def __init__(self, catalog: Catalog, states: list[SavedState]) -> None:
        state = states[-1]
        earlier = {
            saved.collection: saved
            for saved in state.collections
            if saved.source.namespace == saved.collection.namespace
        }
        to_be_restored = {saved.collection for each in states for saved in each.collections}
        self._dropped: list[Namespace] = [
            saved.source.namespace
            for saved in state.collections
            if catalog.get(saved.source.namespace) is not saved.collection
        ]
        # A restore only takes these out of the catalog, so they come back whole, uncopied.
        self._created = [each for each in catalog if each not in to_be_restored]
        self._changed = [
            _CollectionEdits(each, earlier.get(each)) for each in catalog if each in to_be_restored
        ]

    def redo(self, catalog: Catalog, stand_ins: StandIns) -> None:
        """Replay the edits, logging them. The caller has restored the states, last to first."""
        for namespace in self._dropped:
            if (collection := catalog.get(namespace)) is not None:
                catalog.drop(collection)
        for collection in self._created:
            _replace_collection(catalog, collection)
        for edits in self._changed:
            edits.redo(catalog, stand_ins)
