"""Runs a search on its index, and fetches the hits from the collection."""

from collections.abc import Callable, Generator

from bson import Int64

from mongoemu.node.operation import Operation
from mongoemu.node.search.holds import searchable
from mongoemu.node.search.indexes import BuiltIndexes
from mongoemu.query.context import METADATA, Variable
from mongoemu.query.pipeline.stage import Batches
from mongoemu.search.reader import Reader
from mongoemu.search.requests import Answer, SearchRequest, VectorRequest
from mongoemu.search.syntax import invalid
from mongoemu_storage.collection import Collection
from mongoemu_storage.values.errors import unsupported
from mongoemu_storage.values.types import Document

_NO_HITS = {"count": {"total": Int64(0)}}


class Searcher:
    def __init__(
        self, operation: Operation, collection: Collection, hint: Callable[[str], None]
    ) -> None:
        self._hint = hint
        self._operation = operation
        self._collection = collection

    def run(self, stage: str, spec: Document, wanted: frozenset[str], meta: Variable) -> Batches:
        """Run a search stage. `wanted` names the `$meta` values that the pipeline reads."""
        if stage == "$vectorSearch":
            nearest = VectorRequest(spec)
            if reader := (yield from self._reader(nearest.index)):
                yield from self._documents(nearest.answer(reader))
        elif stage == "$searchMeta":
            request = SearchRequest(spec, counts_only=True)
            reader = yield from self._reader(request.index)
            yield [request.meta(reader) if reader else _NO_HITS]
        else:
            request, meta.value = SearchRequest(spec), _NO_HITS
            if reader := (yield from self._reader(request.index)):
                answer = request.answer(reader, wanted)
                meta.value = answer.meta
                yield from self._documents(answer)

    def _reader(self, name: str) -> Generator[list[Document], None, Reader | None]:
        node, collection = self._operation.node, self._collection
        view = self._operation.snapshot
        if view is not None and view.is_shared and view.start < node.log.end:
            raise unsupported("a search on a member that is behind, or at an older commit point")
        indexes = collection.source.search_indexes
        if (index := next((each for each in indexes if each["name"] == name), None)) is None:
            names = ", ".join(f"'{each['name']}'" for each in indexes) or "none"
            self._hint(f"{collection.namespace} has no search index '{name}'; it has {names}")
            return None
        if (version := searchable(node, collection, index)) is None:
            kind = "search" if index["type"] == "search" else "vector"
            raise invalid(f"cannot query {kind} index {name} while in state INITIAL_SYNC")
        built = node.part(BuiltIndexes).of(collection, version.entry)
        for _ in built.follow(version.pages):
            yield []
        is_explained = "explain" in self._operation.body
        return Reader(name, built.contents, built.synonyms, self._hint, is_explained)

    def _documents(self, answer: Answer) -> Batches:
        """Each hit's document as it is now. One that has been deleted is left out."""
        for hits in answer.batches:
            self._collection.require_present()
            documents = []
            for record_id, stored, metadata in hits:
                if stored is not None:
                    documents.append({**stored, METADATA: metadata})
                elif record := self._collection.get(record_id):
                    documents.append({**record.document, METADATA: metadata})
            yield documents
