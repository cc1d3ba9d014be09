"""Lets documents of one shape share their field names, of which the decoder gives each a copy.

That saves half of their memory, and a scan half its time: the name is in the processor's cache.
"""

from functools import lru_cache
from itertools import islice
from operator import countOf, or_
from typing import Any

from mongoemu_storage.values.types import Document

_FEWEST = 8
_MOST_LEVELS = 4
_MOST_SHARED_KEYS = 29  # CPython's limit


@lru_cache(256)
def _blank(names: tuple[str, ...]) -> Document:
    """A template dict. As an instance's `__dict__`, its copies share one table of keys."""
    kind = type("Shape", (), {})
    for _ in range(_MOST_SHARED_KEYS + 1):  # CPython reserves fewer spare keys for each instance
        attributes: Document = vars(kind())
        for name in names:
            attributes[name] = None
    return attributes.copy()


class _Shapes(dict[tuple[str, ...], Document]):
    def __missing__(self, names: tuple[str, ...]) -> Document:
        blank = self[names] = dict.fromkeys(names)
        return blank


def with_shared_names(
    documents: list[Document], guessing: bool = False, levels: int = _MOST_LEVELS
) -> list[Document]:
    """Equal copies that share field names. Nested fields are taken from the first document.

    With `guessing`, documents with the same fields as the first few also get their order, so the
    caller must verify the copies against their bytes.
    """
    if len(documents) < _FEWEST or not levels:
        return documents
    documents = _of_one_shape(documents, guessing) or _of_own_shapes(documents)
    for name, value in documents[0].items():
        if type(value) is dict:
            _share_in_objects(documents, name, guessing, levels - 1)
        elif type(value) is list and value and type(value[0]) is dict:
            _share_in_arrays(documents, name, guessing, levels - 1)
    return documents


def _of_one_shape(documents: list[Document], guessing: bool) -> list[Document] | None:
    names, compared = tuple(documents[0]), documents[:_FEWEST] if guessing else documents
    if countOf(map(tuple, compared), names) < len(compared):
        return None
    blank = _blank(names) if len(names) <= _MOST_SHARED_KEYS else dict.fromkeys(names)
    shared = [blank | document for document in documents]  # with the keys of the left side
    return shared if sum(map(len, shared)) == sum(map(len, documents)) else None


def _of_own_shapes(documents: list[Document]) -> list[Document]:
    return list(map(or_, map(_Shapes().__getitem__, map(tuple, documents)), documents))


def _share_in_objects(documents: list[Document], name: str, guessing: bool, levels: int) -> None:
    objects: list[Any] = [document.get(name) for document in documents]
    if set(map(type, objects)) != {dict}:
        documents = [d for d, value in zip(documents, objects) if type(value) is dict]
        objects = [document[name] for document in documents]
    for document, shared in zip(documents, with_shared_names(objects, guessing, levels)):
        document[name] = shared


def _share_in_arrays(documents: list[Document], name: str, guessing: bool, levels: int) -> None:
    holders = [document for document in documents if type(document.get(name)) is list]
    elements = [element for holder in holders for element in holder[name]]
    if set(map(type, elements)) == {dict}:
        shared = iter(with_shared_names(elements, guessing, levels))
        for holder in holders:
            holder[name] = [*islice(shared, len(holder[name]))]
