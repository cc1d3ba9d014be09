"""The work of `mapReduce`, as a stage: from documents to one `{_id, value}` for each key."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.javascript.sandbox import Sandbox
from mongoemu.query.javascript.stored import stored_globals
from mongoemu.query.metadata import without_metadata
from mongoemu.query.pipeline import compile_pipeline
from mongoemu.query.stages.registry import Batches, Stage
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.order import Key, order_key
from mongoemu_storage.values import Document


class MapReduce(Stage):
    """If there is an `earlier` collection, each result is reduced again with its value there."""

    def __init__(self, options: Document, context: Context, earlier: Namespace | None) -> None:
        self._map, self._reduce = options["map"], options["reduce"]
        self._finalize: str | None = options.get("finalize")
        self._context = context
        self._earlier = earlier
        self._sandbox = Sandbox(context)
        self._sandbox.define(stored_globals(context) | options.get("scope", {}))

    def run(self, batches: Batches) -> Batches:
        groups: dict[Key, tuple[Any, list[Any]]] = {}
        collator = self._context.collator
        for batch in batches:
            documents = without_metadata(batch, self._context)
            for key, value in self._sandbox.emissions(self._map, documents):
                groups.setdefault(order_key(key, collator), (key, []))[1].append(value)
            yield []
        for key, values in groups.values():
            value = self._reduced(key, values[::-1])  # mongod hands over the latest first
            for stored in self._stored(key):
                key, value = stored["_id"], self._reduced(key, [stored.get("value"), value])
            yield [{"_id": key, "value": value}]

    def _reduced(self, key: Any, values: list[Any]) -> Any:
        value = self._sandbox.call(self._reduce, key, values)
        return value if self._finalize is None else self._sandbox.call(self._finalize, key, value)

    def _stored(self, key: Any) -> list[Document]:
        if self._earlier is None:
            return []
        context = self._context.scope({}, self._earlier)
        lookup = compile_pipeline([{"$match": {"_id": {"$eq": key}}}], context)
        return [document for batch in lookup.read() for document in batch]
