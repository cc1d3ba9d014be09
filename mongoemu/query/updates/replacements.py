"""Updates that make a whole new document: a given one, or the output of a pipeline."""

from bson.timestamp import Timestamp

from mongoemu.query.context import METADATA, Context
from mongoemu.query.filters import Filter
from mongoemu.query.pipeline import IN_UPDATE, compile_pipeline
from mongoemu.query.updates import rules
from mongoemu.query.updates.diffs import oplog_diff
from mongoemu.query.updates.tree import element
from mongoemu.query.updates.upserts import seed_document, seed_id
from mongoemu_storage import codes
from mongoemu_storage.codec import identical
from mongoemu_storage.errors import MongoError
from mongoemu_storage.order import compare
from mongoemu_storage.values import Document


class Replacement:
    __slots__ = ("_context", "_filter", "_replacement")

    is_replacement = True

    def __init__(self, replacement: Document, context: Context, filter: Filter) -> None:
        self._context = context
        self._replacement = replacement
        self._filter = filter

    def apply(self, document: Document) -> tuple[Document, Document | None]:
        rules.check_top_level_names(self._replacement)
        return _replace(document, self._stamped()), None

    def upsert(self) -> Document:
        seed = seed_id(self._filter)
        rules.check_top_level_names(self._replacement)
        return rules.checked_upsert(_replace(seed, self._stamped()))

    def _stamped(self) -> Document:
        """As in an insert, an empty timestamp at the top level becomes the current one."""
        replacement = self._replacement
        if Timestamp not in map(type, replacement.values()):
            return replacement
        return replacement | {
            name: self._context.environment.next_timestamp()
            for name, value in replacement.items()
            if name != "_id" and type(value) is Timestamp and not (value.time or value.inc)
        }


class PipelineUpdate:
    __slots__ = ("_context", "_filter", "_pipeline")

    is_replacement = False

    def __init__(self, stages: list[Document], context: Context, filter: Filter) -> None:
        self._pipeline = compile_pipeline(stages, context, IN_UPDATE)
        self._context = context
        self._filter = filter

    def apply(self, document: Document) -> tuple[Document, Document | None]:
        result = self._transform(document)
        return result, None if result is document else oplog_diff(document, result)

    def upsert(self) -> Document:
        return rules.checked_upsert(self._transform(seed_document(self._filter, self._context)))

    def _transform(self, document: Document) -> Document:
        (output,) = next(filter(None, self._pipeline.run(iter([[document]]))))
        if METADATA in output:
            output = {name: value for name, value in output.items() if name != METADATA}
        return _replace(document, output)


def _replace(document: Document, replacement: Document) -> Document:
    """The replacement with the document's `_id`; the document itself if they are the same."""
    if "_id" in replacement:
        rules.refuse_array_id(replacement)
        new_id = replacement["_id"]
        rules.check_id(new_id)
        if "_id" in document and compare(new_id, document["_id"]) != 0:
            raise MongoError(
                codes.ImmutableField,
                "After applying the update, the (immutable) field '_id' was found to have been"
                f" altered to {element('_id', new_id)}",
            )
    result = {"_id": document["_id"]} | replacement if "_id" in document else replacement
    return document if _same(result, document) else result


def _same(left: Document, right: Document) -> bool:
    return list(left) == list(right) and all(map(identical, left.values(), right.values()))
