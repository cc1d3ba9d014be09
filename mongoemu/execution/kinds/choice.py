"""Tells a collection's kind from its options."""

from mongoemu.execution.kinds.kind import Kind, View
from mongoemu_storage.collection import Collection
from mongoemu_storage.values.types import Document

_PLAIN = Kind({})


def kind_for(options: Document) -> Kind:
    if "timeseries" in options:
        from mongoemu.execution.kinds.time_series.kind import TimeSeries

        return TimeSeries(options)
    return View(options) if "viewOn" in options else _PLAIN


def kind_of(collection: Collection | None) -> Kind:
    """The collection's kind. One that does not exist yet counts as plain."""
    if collection is None or not collection.source.options:
        return _PLAIN
    return kind_for(collection.source.options)
