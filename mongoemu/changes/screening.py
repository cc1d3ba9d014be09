"""A leading `$match` tried on changes themselves, so that no event is made only to be dropped."""

from collections.abc import Callable
from typing import Any

from mongoemu.changes.descriptions import namespace_fields
from mongoemu.changes.events import document_key
from mongoemu.changes.options import Format
from mongoemu.changes.pipelines import EventPipeline
from mongoemu_storage import codec
from mongoemu_storage.catalog import Catalog
from mongoemu_storage.changelog import Change
from mongoemu_storage.values import MISSING, Document

Screen = Callable[[list[Change]], list[Change]]


def _full_document(change: Change, catalog: Catalog) -> Any:
    if change.after is None or change.kind == "update":
        return MISSING
    collection = catalog.get(change.source.namespace)
    record = None if collection is None else collection.get(change.record_id)
    if record is not None and record.raw is change.after:
        return record.document
    return codec.decode(change.after)


def _document_key(change: Change, _: Catalog) -> Any:
    raw = change.after or change.before
    return MISSING if raw is None else codec.decode(document_key(raw))


_FIELDS: dict[str, Callable[[Change, Catalog], Any]] = {
    "operationType": lambda change, _: change.kind,
    "ns": lambda change, _: namespace_fields(change.source.namespace),
    "documentKey": _document_key,
    "fullDocument": _full_document,
}


def compile_screen(pipeline: EventPipeline, form: Format, catalog: Catalog) -> Screen | None:
    known = set(_FIELDS) if form.full_document == "default" else set(_FIELDS) - {"fullDocument"}
    early = pipeline.early_filter(known)
    if early is None:
        return None
    conditions, names = early

    def screen(changes: list[Change]) -> list[Change]:
        outlines: list[Document] = [{} for _ in changes]
        for name in names:
            field_of = _FIELDS[name]
            for outline, change in zip(outlines, changes):
                if (value := field_of(change, catalog)) is not MISSING:
                    outline[name] = value
        return conditions.select(changes, outlines)

    return screen
