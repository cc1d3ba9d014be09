"""A leading `$match` tried on changes themselves, so that no event is made only to be dropped."""

from collections.abc import Callable
from typing import Any

from mongoemu.changes.descriptions import namespace_fields
from mongoemu.changes.events import FullDocuments
from mongoemu.changes.options import Format
from mongoemu.changes.pipelines import EventPipeline
from mongoemu_storage.log.entries import Change
from mongoemu_storage.values import codec
from mongoemu_storage.values.types import MISSING, Document

Screen = Callable[[list[Change], FullDocuments], list[Change]]


def _document_key(change: Change) -> Any:
    return codec.decode(change.key) if change.record_id else MISSING


_FIELDS: dict[str, Callable[[Change], Any]] = {
    "operationType": lambda change: change.kind,
    "ns": lambda change: namespace_fields(change.source.namespace),
    "documentKey": _document_key,
}


def screened_fields(form: Format) -> set[str]:
    return {*_FIELDS, "fullDocument"} if form.full_document == "default" else set(_FIELDS)


def compile_screen(pipeline: EventPipeline, known: set[str]) -> Screen | None:
    early = pipeline.early_filter(known)
    if early is None:
        return None
    conditions, names = early

    def screen(changes: list[Change], full_documents: FullDocuments) -> list[Change]:
        outlines: list[Document] = [{} for _ in changes]
        for name in names:
            values = map(_FIELDS[name], changes) if name in _FIELDS else full_documents.of(changes)
            for outline, value in zip(outlines, values):
                if value is not MISSING:
                    outline[name] = value
        return conditions.select(changes, outlines)

    return screen
