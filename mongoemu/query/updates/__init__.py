"""Updates in their three forms: operators, a replacement document, or a pipeline."""

from typing import Protocol

from mongoemu.query.context import Context
from mongoemu.query.filters import Filter
from mongoemu.query.updates.array_filters import parse_array_filters
from mongoemu.query.updates.modifications import OperatorUpdate
from mongoemu.query.updates.replacements import PipelineUpdate, Replacement
from mongoemu_storage.values.errors import failed_to_parse
from mongoemu_storage.values.types import Document

__all__ = ["Update", "compile_update"]


class Update(Protocol):
    is_replacement: bool

    def apply(self, document: Document) -> tuple[Document, Document | None]:
        """The new document, and the oplog's diff or None where mongod logs a replacement.

        If nothing changes, the new document is the very same object.
        """

    def upsert(self) -> Document:
        """The document to insert when nothing matches. It may lack an `_id`."""


def compile_update(
    spec: Document | list[Document],
    context: Context,
    filter: Filter,
    array_filters: list[Document] | None = None,
) -> Update:
    identifiers = parse_array_filters(array_filters, context) if array_filters else {}
    if isinstance(spec, list):
        if identifiers:
            raise failed_to_parse("arrayFilters may not be specified for pipeline-style updates")
        return PipelineUpdate(spec, context, filter)
    if next(iter(spec), "")[:1] == "$":
        return OperatorUpdate(spec, context, filter, identifiers)
    return Replacement(spec, context, filter)
