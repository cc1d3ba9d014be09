"""The stages after `$changeStream`, which may drop or reshape an event but must keep its `_id`."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from mongoemu.changes.events import Event, FullDocuments
from mongoemu.query.context import Context
from mongoemu.query.filters import Filter, compile_filter
from mongoemu.query.pipeline import compile_pipeline
from mongoemu.query.pipeline.registry import STAGES
from mongoemu.query.pipeline.selection import Match, filter_paths
from mongoemu.query.stages.change_streams import SPLIT_STAGE, STREAM_STAGE
from mongoemu_storage.log.entries import Change
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import MISSING, Document

_LOGICAL = ("$and", "$or", "$nor")


def non_resumable(message: str) -> MongoError:
    return MongoError(codes.ChangeStreamFatalError, message)


class EventPipeline:
    def __init__(self, specs: list[Document], context: Context) -> None:
        context.in_change_stream = True
        if any(STREAM_STAGE in spec for spec in specs):
            shown_as = STAGES[STREAM_STAGE].shown_as
            raise MongoError(40602, f"{shown_as} is only valid as the first stage in a pipeline")
        self._pipeline = compile_pipeline(specs, context, "in_change_stream")
        if "$text" in context.found.filter_operators:
            raise MongoError(17313, "$match with $text is only allowed as the first pipeline stage")
        splits = [SPLIT_STAGE in spec for spec in specs]
        if any(splits[:-1]):
            raise MongoError(7182802, f"{SPLIT_STAGE} must be the last stage in the pipeline")
        self.splits = any(splits)
        self._is_all_conditions = all("$match" in spec or SPLIT_STAGE in spec for spec in specs)
        self._context = context
        self._before_image: dict[str | None, Filter] = {}  # by the name of the image
        self._conditions = [
            {name: condition}
            for spec in takewhile(lambda spec: "$match" in spec, specs)
            for name, condition in spec["$match"].items()
        ]

    def early_filter(self, known: set[str]) -> tuple[Filter, set[str]] | None:
        """A filter of the leading conditions that read only `known` fields, and those it reads."""
        conditions = [each for each in self._conditions if known.issuperset(_fields_read(each))]
        if not conditions:
            return None
        spec = {"$and": conditions}
        return compile_filter(spec, self._context), set(_fields_read(spec))

    def only_matches(self, known: set[str]) -> bool:
        """Whether the pipeline does nothing but apply `early_filter(known)`."""
        return self._is_all_conditions and all(
            known.issuperset(_fields_read(each)) for each in self._conditions
        )

    def apply(
        self, events: list[Event], changes: list[Change], full: FullDocuments, matched: bool
    ) -> list[Event | None]:
        """Each event after the pipeline, or None if dropped. `matched` events need no stages."""
        for event in events:
            if event.lacks:
                self._require_image(event)
        if matched:
            return list(events)
        documents = full.decode(events, changes)
        # Most stages pass on the very `_id` object, which pairs each output with its event.
        outputs = {id(output.get("_id")): output for output in self._run(documents)}
        results = [outputs.pop(id(document["_id"]), None) for document in documents]
        if outputs:
            results = list(map(self._run_alone, documents))
        return _reshaped(events, results)

    def _run(self, documents: list[Document]) -> list[Document]:
        return [output for batch in self._pipeline.run(iter([documents])) for output in batch]

    def _run_alone(self, document: Document) -> Document | None:
        for output in self._run([document]):
            _require_same_id(document["_id"], output.get("_id", MISSING))
            return output
        return None

    def _require_image(self, event: Event) -> None:
        """mongod fetches an image only after the leading conditions that do not read it."""
        if event.lacks not in self._before_image:
            conditions = [
                condition
                for stage in self._pipeline.stages[:1]
                if isinstance(stage, Match)
                for condition in _conjuncts(stage.spec)
                if (paths := filter_paths(condition, self._context)) is not None
                and all(path.partition(".")[0] != event.lacks for path in paths)
            ]
            spec = {"$and": conditions} if conditions else {}
            self._before_image[event.lacks] = compile_filter(spec, self._context)
        if self._before_image[event.lacks].matches(event.document):
            raise event.missing_image_error()


def _conjuncts(spec: Document) -> Iterator[Document]:
    for name, operand in spec.items():
        if name == "$and":
            for branch in operand:
                yield from _conjuncts(branch)
        else:
            yield {name: operand}


def _fields_read(condition: Document) -> Iterator[str]:
    """The top-level fields that a condition reads. For `$expr` and the like, the operator."""
    for name, operand in condition.items():
        if name in _LOGICAL:
            for branch in operand:
                yield from _fields_read(branch)
        else:
            yield name.partition(".")[0]


def _reshaped(events: list[Event], outputs: list[Document | None]) -> list[Event | None]:
    changed = [
        new for event, new in zip(events, outputs) if new is not None and new is not event.decoded
    ]
    raws = iter(codec.encode_many(changed))
    return [
        None if new is None else event if new is event.decoded else Event(next(raws), event.token)
        for event, new in zip(events, outputs)
    ]


def _require_same_id(token: Document, found: Any) -> None:
    if not codec.identical(found, token):
        raise non_resumable(
            "Encountered an event whose _id field, which contains the resume token, was modified "
            "by the pipeline. Modifying the _id field of an event makes it impossible to resume "
            "the stream from that point. Only transformations that retain the unmodified _id "
            f"field are allowed. Expected: {render({'_id': token})} "
            f"but found: {render({} if found is MISSING else {'_id': found})}"
        )
