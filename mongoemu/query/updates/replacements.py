"""Updates that make a whole new document: a given one, or the output of a pipeline."""

from bson.timestamp import Timestamp

from mongoemu.query.context import Context
from mongoemu.query.filters import Filter
from mongoemu.query.metadata import own_fields
from mongoemu.query.updates import rules
from mongoemu.query.updates.diffs import oplog_diff
from mongoemu.query.updates.upserts import seed_document, seed_id
from mongoemu_storage.values.codec import identical
from mongoemu_storage.values.types import Document


class Replacement:
    __slots__ = ("_context", "_filter", "_replacement")

    is_replacement = True

    def __init__(self, replacement: Document, context: Context, filter: Filter) -> None:
        self._context = context
        self._replacement = replacement
        self._filter = filter

    def apply(self, document: Document) -> tuple[Document, Document | None]:
        replacement = self._stamped()
        if _same(replacement, document):
            return document, None
        rules.check_id(replacement, self._context.profile)
        rules.check_top_level_names(replacement)
        return _replace(document, replacement), None

    def upsert(self) -> Document:
        return rules.checked_upsert(
            _replace(seed_id(self._filter), self._stamped()), self._context.profile
        )

    def _stamped(self) -> Document:
        """The replacement with each top-level `Timestamp(0, 0)` set to now, as in an insert."""
        replacement = self._replacement
        if Timestamp not in map(type, replacement.values()):
            return replacement
        return replacement | {
            name: self._context.environment.next_timestamp()
            for name, value in replacement.items()
            if name != "_id" and type(value) is Timestamp and not (value.time or value.inc)
        }


class PipelineUpdate:
    __slots__ = ("_filter", "_pipeline")

    is_replacement = False

    def __init__(self, stages: list[Document], context: Context, filter: Filter) -> None:
        from mongoemu.query.pipeline import compile_pipeline

        context.optimizes = False
        self._pipeline = compile_pipeline(stages, context, "in_update")
        self._filter = filter

    def apply(self, document: Document) -> tuple[Document, Document | None]:
        output = self._transform(document)
        if _same(output, document):
            return document, None
        rules.check_id(output, self._pipeline.context.profile)
        return _replace(document, output), oplog_diff(document, output)

    def upsert(self) -> Document:
        context = self._pipeline.context
        seed = seed_document(self._filter, context)
        rules.check_id(seed, context.profile)
        return rules.checked_upsert(_replace(seed, self._transform(seed)), context.profile)

    def _transform(self, document: Document) -> Document:
        (output,) = next(filter(None, self._pipeline.run(iter([[document]]))))
        return own_fields(output)


def _replace(document: Document, replacement: Document) -> Document:
    rules.check_same_id(document, replacement)
    if "_id" not in document or next(iter(replacement), None) == "_id":
        return replacement
    return {"_id": document["_id"]} | replacement


def _same(replacement: Document, document: Document) -> bool:
    """Whether the replacement is a no-op. As in mongod, omitting `_id` counts as a change."""
    if list(replacement) != list(document):
        return not replacement and len(document) == 1
    pairs = zip(replacement.values(), document.values())
    return all(new is old or identical(new, old) for new, old in pairs)
