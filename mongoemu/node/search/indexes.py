"""Keeps the contents of search indexes. Writes do nothing here; the next search catches up."""

from collections import OrderedDict
from collections.abc import Iterator

from mongoemu.node.search.holds import Pages
from mongoemu.node.state import Node
from mongoemu.search.definitions.definition import read_definition
from mongoemu.search.index.contents import Contents
from mongoemu.search.queries.synonyms import Synonyms
from mongoemu.search.syntax import Spec, invalid
from mongoemu_storage.collection import Collection
from mongoemu_storage.log.clock import Clock
from mongoemu_storage.records import Record, documents_of
from mongoemu_storage.values.types import Document

_TURN_SECONDS = 0.005


class BuiltIndex:
    def __init__(self, node: Node, collection: Collection, index: Document) -> None:
        self.index = index
        self._collection = collection
        self.contents = Contents(read_definition(index["type"], Spec(index["definition"])))
        self._node = node
        self._pages: Pages = {}  # the records that are indexed, or pending
        self._pending: OrderedDict[int, Record | None] = OrderedDict()
        self._synonyms: dict[str, tuple[Pages, Synonyms]] = {}

    def follow(self, pages: Pages) -> Iterator[None]:
        """Index the changed records, yielding as it goes. Concurrent searches share the work."""
        self._note_changes(pages)
        pending, since = self._pending, Clock.monotonic()
        while pending:
            record_id, record = next(iter(pending.items()))
            if record is not None:
                self._node.memory.claim(len(record.raw))
            self.contents.put(record_id, record)
            del pending[record_id]
            if Clock.monotonic() - since > _TURN_SECONDS:
                yield
                since = Clock.monotonic()

    def _note_changes(self, pages: Pages) -> None:
        """Queue the records that differ. A page that has not been written to is the same object."""
        for number in sorted(pages.keys() | self._pages.keys()):
            old, new = self._pages.get(number, ()), pages.get(number, ())
            if old is not new:
                before = {record.id: record for record in old}
                self._pending.update({r.id: r for r in new if before.pop(r.id, None) is not r})
                self._pending.update(dict.fromkeys(before))
        self._pages = pages

    def synonyms(self, name: str) -> Synonyms:
        if (source := self.contents.definition.synonyms.get(name)) is None:
            raise invalid(f'unknown synonym mapping name "{name}"')
        holder = self._node.catalog.get(self._collection.namespace._replace(name=source.collection))
        pages = holder.records.heap.pages() if holder else {}
        if name not in self._synonyms or self._synonyms[name][0] != pages:
            documents = (each for number in sorted(pages) for each in documents_of(pages[number]))
            self._synonyms[name] = pages, Synonyms(source.analyzer, documents)
        return self._synonyms[name][1]


class BuiltIndexes:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._built: dict[tuple[Collection, str], BuiltIndex] = {}  # by the index's id
        node.memory.others.append(self._footprint)

    def of(self, collection: Collection, index: Document) -> BuiltIndex:
        self._forget_dropped()
        key = collection, index["id"]
        if key not in self._built or self._built[key].index != index:
            self._built[key] = BuiltIndex(self._node, collection, index)
        return self._built[key]

    def _forget_dropped(self) -> None:
        for collection, key in list(self._built):
            is_there = self._node.catalog.get(collection.namespace) is collection
            if not is_there or all(key != each["id"] for each in collection.source.search_indexes):
                del self._built[collection, key]

    def _footprint(self) -> int:
        self._forget_dropped()
        return sum(built.contents.footprint() for built in self._built.values())
