"""The databases and their collections. Every change to them is logged."""

from collections.abc import Callable, Iterable, Iterator
from os import urandom

from bson import Binary

from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.log.changelog import ChangeLog
from mongoemu_storage.log.entries import SEARCH_INDEXES, Change, Source
from mongoemu_storage.log.isolation import Isolations
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.types import Document

TEMPORARY = "temp"  # the option of a collection that is to be renamed once it is filled


def new_uuid() -> Binary:
    data = bytearray(urandom(16))
    data[6] = data[6] & 0x0F | 0x40  # version 4
    data[8] = data[8] & 0x3F | 0x80
    return Binary(bytes(data), 4)


def creation_changes(collection: Collection) -> list[Change]:
    specs = [index.spec for index in collection.indexes if not index.on_id]
    id_spec = next((index.spec for index in collection.indexes if index.on_id), None)
    source = collection.source
    detail = {"options": source.options, "idIndex": id_spec}
    return [
        Change("create", source, detail=detail),
        *(Change("createIndexes", source, detail={"indexes": [spec]}) for spec in specs),
    ]


class Catalog:
    """All collections. Callers check names and options. A database exists while it has one."""

    def __init__(self, log: ChangeLog) -> None:
        self.log = log
        self.isolations = Isolations(log)
        self.databases: dict[str, dict[str, Collection]] = {}
        self._spellings: dict[str, str] = {}  # database names by their lower-case form
        self._undropped: set[str] = set()  # mongod logs the drop of an emptied database too
        # Called just before a name is given to another collection, or freed.
        self.watchers: set[Callable[[Namespace], object]] = set()

    def __iter__(self) -> Iterator[Collection]:
        return iter([entry for db in self.databases.values() for entry in db.values()])

    def get(self, namespace: Namespace) -> Collection | None:
        db = self.databases.get(namespace.db)
        return None if db is None else db.get(namespace.name)

    def is_open(self, db: str) -> bool:
        """Whether the database has had a collection since it was last dropped."""
        return db in self._undropped

    def collections_of(self, db: str) -> list[Collection]:
        return list(self.databases.get(db, {}).values())

    def with_uuid(self, uuid: Binary) -> Collection | None:
        return next((entry for entry in self if entry.source.uuid == uuid), None)

    def spelling_of(self, db: str) -> str:
        """The name of the database that differs from `db` only in case, or else `db` itself."""
        return db if db in self.databases else self._spellings.get(db.lower(), db)

    def bind(self, namespace: Namespace, collection: Collection | None) -> None:
        """Give a name to a collection, or free the name, without logging."""
        for watcher in self.watchers:
            watcher(namespace)
        if collection is not None:
            self._undropped.add(namespace.db)
            self._spellings[namespace.db.lower()] = namespace.db
            self.databases.setdefault(namespace.db, {})[namespace.name] = collection
        else:
            del self.databases[namespace.db][namespace.name]
            if not self.databases[namespace.db]:
                del self.databases[namespace.db]
                self._spellings.pop(namespace.db.lower(), None)

    def replace_all(self, collections: list[Collection]) -> None:
        """Set the whole catalog, without logging. Nobody may be reading it."""
        self.databases.clear()
        for collection in collections:
            db, name = collection.namespace
            self.databases.setdefault(db, {})[name] = collection
        self._spellings = {db.lower(): db for db in self.databases}

    def add(self, collection: Collection) -> None:
        self.bind(collection.namespace, collection)
        for change in creation_changes(collection):
            self.log.append([change])

    def drop(self, collection: Collection) -> None:
        self._remove(collection)
        self.log.append([Change("drop", collection.source, detail={"count": collection.count})])

    def drop_temporary(self) -> None:
        for collection in self:
            if TEMPORARY in collection.options:
                self.drop(collection)

    def drop_database(self, db: str) -> None:
        if db in self._undropped:
            self._undropped.remove(db)
            for collection in self.collections_of(db):
                self.drop(collection)
            self.log.append([Change("dropDatabase", Source(Namespace(db, ""), None, {}))])

    def rename(self, collection: Collection, to: Namespace) -> None:
        """Replaces any collection that has the new name."""
        detail: Document = {"to": str(to)}
        if (target := self.get(to)) is not None:
            detail |= {"dropTarget": target.source.uuid, "count": target.count}
            self._remove(target)
        source = collection.source
        self.bind(to, collection)
        self.bind(source.namespace, None)
        lasting = {name: value for name, value in source.options.items() if name != TEMPORARY}
        collection.source = source._replace(namespace=to, options=lasting)
        self.log.append([Change("rename", source, detail=detail)])
        collection.altered_at = self.log.time

    def add_indexes(self, collection: Collection, indexes: list[Index]) -> None:
        """Add indexes that have already been built on the collection's records."""
        collection.records.indexes += tuple(indexes)
        specs = [index.spec for index in indexes]
        source = collection.source
        if collection.count and specs:
            build = {"indexes": specs, "build": new_uuid()}
            for kind in ("startIndexBuild", "createIndexes"):
                self.log.append([Change(kind, source, detail=build)])
        else:  # with nothing to build, mongod logs each index by itself
            for spec in specs:
                self.log.append([Change("createIndexes", source, detail={"indexes": [spec]})])
        for index in indexes:
            index.built_at = self.log.time
        collection.altered_at = collection.indexed_since = self.log.time

    def drop_index(self, collection: Collection, index: Index) -> None:
        collection.records.indexes = tuple(i for i in collection.indexes if i is not index)
        self.log.append(
            [Change("dropIndexes", collection.source, detail={"indexes": [index.spec]})]
        )
        collection.altered_at = self.log.time

    def set_search_indexes(self, collection: Collection, indexes: Iterable[Document]) -> None:
        source = collection.source._replace(search_indexes=tuple(indexes))
        if source != collection.source:
            collection.source = source
            self.log.append([Change(SEARCH_INDEXES, source)])

    def modify(
        self,
        collection: Collection,
        change: Document,
        options: Document,
        indexes: tuple[Index, ...],
    ) -> None:
        """Apply a `collMod`, whose fields are `change`. The log shows the options from before."""
        source = collection.source
        previous = [index.spec for index in collection.indexes]
        collection.source = source._replace(options=options)
        collection.records.indexes = indexes
        collection.rules = None
        specs = [index.spec for index in indexes]
        detail = {
            "change": change,
            "options": options,
            "indexes": specs,
            "previousIndexes": previous,
        }
        self.log.append([Change("modify", source, detail=detail)])
        collection.altered_at = collection.indexed_since = self.log.time

    def _remove(self, collection: Collection) -> None:
        self.bind(collection.namespace, None)
        uuid = collection.source.uuid
        collection.gone = f"collection dropped. UUID {None if uuid is None else uuid.as_uuid()}"
