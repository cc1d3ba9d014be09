"""`hold_search`: searches see the indexes as they were when it began."""

from typing import NamedTuple

from mongoemu.node.monitoring.instruments import Instrument
from mongoemu.node.state import Node
from mongoemu_storage.collection import Collection
from mongoemu_storage.records import Record
from mongoemu_storage.values.types import Document

Pages = dict[int, list[Record]]


class Version(NamedTuple):
    """One version of a search index: its definition, and the records to index."""

    entry: Document  # its entry in the catalog
    pages: Pages


class SearchHold(Instrument):
    """Freezes the search indexes until a reset, or until its test or fixture ends."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.versions = {
            (collection, index["id"]): Version(index, collection.records.heap.pages())
            for collection in node.catalog
            for index in collection.source.search_indexes
        }


def searchable(node: Node, collection: Collection, index: Document) -> Version | None:
    """The version of the index that searches see; None during its first build."""
    for hold in SearchHold.installed(node):
        return hold.versions.get((collection, index["id"]))
    return Version(index, collection.records.heap.pages())


def listing(node: Node, collection: Collection, wanted: Document) -> list[Document]:
    """The indexes that have the `name` or `id` in `wanted`, as a local deployment lists them."""
    rows = []
    for index in collection.source.search_indexes:
        if wanted.items() <= index.items():
            version = searchable(node, collection, index)
            is_ready = version is not None and version.entry == index
            rows.append(
                {
                    **{name: index[name] for name in ("id", "name", "type")},
                    "status": "READY" if is_ready else "BUILDING",
                    "queryable": version is not None,
                    "latestVersion": index["version"],
                    "latestDefinition": index["definition"],
                }
            )
    return rows
