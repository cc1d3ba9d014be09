"""The work of `mapReduce`, as a stage: from documents to one `{_id, value}` for each key."""

from itertools import islice
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.javascript.narrowing import fields_read, narrowed
from mongoemu.query.javascript.sandbox import Sandbox
from mongoemu.query.javascript.stored import stored_globals
from mongoemu.query.metadata import without_metadata
from mongoemu.query.pipeline import compile_pipeline
from mongoemu.query.pipeline.stage import Batches, Stage
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.order import Key, order_key
from mongoemu_storage.values.types import Document

_KEYS_A_BATCH = 128


class MapReduce(Stage):
    """With `out: {reduce: ...}`, `earlier` is that collection, and its values are reduced in."""

    def __init__(self, options: Document, context: Context, earlier: Namespace | None) -> None:
        self._map, self._reduce = options["map"], options["reduce"]
        self._finalize: str | None = options.get("finalize")
        self._context = context
        self._earlier = earlier
        self._sandbox = Sandbox(context)
        self._sandbox.define(stored_globals(context) | options.get("scope", {}))

    def run(self, batches: Batches) -> Batches:
        groups: dict[Key, tuple[Any, list[Any]]] = {}
        collator, fields = self._context.collator, fields_read(self._map)
        for batch in batches:
            documents = narrowed(without_metadata(batch, self._context), fields)
            for key, value in self._sandbox.emissions(self._map, documents):
                groups.setdefault(order_key(key, collator), (key, []))[1].append(value)
            yield []
        scrambled = self._context.environment.chance.scrambled(list(groups.values()))
        # mongod hands over the latest value first.
        pending = ([key, values[::-1]] for key, values in scrambled)
        while some := list(islice(pending, _KEYS_A_BATCH)):
            yield list(map(self._with_earlier, self._reduced(some)))

    def _reduced(self, groups: list[Any]) -> list[Document]:
        keys = [key for key, _ in groups]
        values = self._sandbox.call_each(self._reduce, groups)
        if self._finalize is not None:
            values = self._sandbox.call_each(self._finalize, list(zip(keys, values)))
        return [{"_id": key, "value": value} for key, value in zip(keys, values)]

    def _with_earlier(self, result: Document) -> Document:
        for stored in self._stored(result["_id"]):
            [result] = self._reduced([[stored["_id"], [stored.get("value"), result["value"]]]])
        return result

    def _stored(self, key: Any) -> list[Document]:
        if self._earlier is None:
            return []
        context = self._context.scope({}, self._earlier)
        lookup = compile_pipeline([{"$match": {"_id": {"$eq": key}}}], context)
        return [document for batch in lookup.read() for document in batch]
