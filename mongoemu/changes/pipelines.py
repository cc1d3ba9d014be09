"""The stages after `$changeStream`, which may drop or reshape an event but must keep its `_id`."""

from typing import Any

from mongoemu.changes.events import Event
from mongoemu.query.context import Context
from mongoemu.query.pipeline import IN_CHANGE_STREAM, Pipeline, compile_pipeline
from mongoemu.query.stages.change_streams import SPLIT_STAGE, STREAM_STAGE
from mongoemu.query.stages.registry import STAGES
from mongoemu_storage import codec, codes
from mongoemu_storage.errors import MongoError
from mongoemu_storage.render import render
from mongoemu_storage.values import MISSING, Document


def non_resumable(message: str) -> MongoError:
    return MongoError(codes.ChangeStreamFatalError, message)


class EventPipeline:
    def __init__(self, specs: list[Document], context: Context) -> None:
        context.features.add(STREAM_STAGE)
        if any(STREAM_STAGE in spec for spec in specs):
            shown_as = STAGES[STREAM_STAGE].shown_as
            raise MongoError(40602, f"{shown_as} is only valid as the first stage in a pipeline")
        self._pipeline = compile_pipeline(specs, context, IN_CHANGE_STREAM)
        if "$text" in context.features:
            raise MongoError(17313, "$match with $text is only allowed as the first pipeline stage")
        self._specs = specs
        self._context = context
        splits = [SPLIT_STAGE in spec for spec in specs]
        if any(splits[:-1]):
            raise MongoError(7182802, f"{SPLIT_STAGE} must be the last stage in the pipeline")
        self.splits = any(splits)
        self._is_empty = all(splits)

    def apply(self, event: Event) -> Event | None:
        if event.lacks and _output(self._filters_ahead_of(event.lacks), event) is not None:
            raise event.missing_image_error()
        if self._is_empty:
            return event
        document = _output(self._pipeline, event)
        if document is None:
            return None
        if document is event.document:
            return event
        _require_same_id(event.document["_id"], document.get("_id", MISSING))
        return Event(codec.encode(document), event.token)

    def _filters_ahead_of(self, image: str) -> Pipeline:
        """mongod fetches an image only after the leading conditions that do not read it."""
        clauses = []
        for spec in self._specs:
            if "$match" not in spec:
                break
            clauses += [{name: condition} for name, condition in spec["$match"].items()]
        specs = [{"$match": clause} for clause in clauses if not _mentions(clause, image)]
        return compile_pipeline(specs, self._context, IN_CHANGE_STREAM)


def _output(pipeline: Pipeline, event: Event) -> Document | None:
    for batch in pipeline.run(iter([[event.document]])):
        if batch:
            return batch[0]
    return None


def _mentions(value: Any, field: str) -> bool:
    if type(value) is dict:
        return any(_mentions(part, field) for item in value.items() for part in item)
    if type(value) is list:
        return any(_mentions(item, field) for item in value)
    return type(value) is str and value.lstrip("$").partition(".")[0] in (field, "ROOT", "CURRENT")


def _require_same_id(token: Document, found: Any) -> None:
    if found is not token and not codec.identical(found, token):
        raise non_resumable(
            "Encountered an event whose _id field, which contains the resume token, was modified "
            "by the pipeline. Modifying the _id field of an event makes it impossible to resume "
            "the stream from that point. Only transformations that retain the unmodified _id "
            f"field are allowed. Expected: {render({'_id': token})} "
            f"but found: {render({} if found is MISSING else {'_id': found})}"
        )
