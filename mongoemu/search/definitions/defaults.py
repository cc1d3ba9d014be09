"""A definition as `$listSearchIndexes` shows it, with most defaults filled in."""

from typing import Any

from mongoemu.search.definitions.definition import VECTOR_SEARCH
from mongoemu_storage.values.types import Document

_NUMBER = {"representation": "double", "indexDoubles": True, "indexIntegers": True}
_DOCUMENT = {"dynamic": False, "fields": {}}
_SHOWN_DEFAULTS: dict[str, Document] = {
    "string": {"indexOptions": "offsets", "store": True, "norms": "include"},
    "autocomplete": {
        "minGrams": 2,
        "maxGrams": 15,
        "foldDiacritics": True,
        "tokenization": "edgeGram",
    },
    "number": _NUMBER,
    "numberFacet": _NUMBER,
    "geo": {"indexShapes": False},
    "document": _DOCUMENT,
    "embeddedDocuments": _DOCUMENT,
}
_HIDDEN_DEFAULTS = (("indexingMethod", "hnsw"), ("quantization", "none"))


def as_listed(kind: str, definition: Document) -> Document:
    if kind == VECTOR_SEARCH:
        return definition | {"fields": list(map(_field, definition["fields"]))}
    return definition | {"mappings": _filled(definition["mappings"], {"dynamic": False})}


def _field(field: Any) -> Any:
    if type(field) is list:
        return list(map(_field, field))
    return _filled(field, _SHOWN_DEFAULTS.get(field["type"], {}))


def _filled(given: Document, defaults: Document) -> Document:
    filled = {k: v for k, v in given.items() if v is not None and (k, v) not in _HIDDEN_DEFAULTS}
    filled |= {name: value for name, value in defaults.items() if name not in filled}
    for inner in filled.keys() & {"fields", "multi"}:
        filled[inner] = {name: _field(each) for name, each in filled[inner].items()}
    return filled
