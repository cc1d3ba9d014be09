"""Fields inside objects, as stages read and set them: a path never goes through an array."""

from typing import Any

from mongoemu_storage.values.columns import field_of
from mongoemu_storage.values.types import MISSING, Document

Path = tuple[str, ...]


def nested_field(value: Any, path: Path) -> Any:
    for name in path:
        if type(value) is not dict:
            return MISSING
        value = value.get(name, MISSING)
    return value


def with_nested_field(document: Document, path: Path, value: Any) -> Document:
    """A copy with the path set, or removed for `MISSING`. Non-objects on the way are replaced."""
    name = path[0]
    if len(path) > 1:
        inner = document.get(name)
        value = with_nested_field(inner if type(inner) is dict else {}, path[1:], value)
    copy = document.copy()
    if value is MISSING:
        copy.pop(name, None)
    else:
        copy[name] = value
    return copy


def with_nested_fields(documents: list[Document], path: Path, values: list[Any]) -> list[Document]:
    """`with_nested_field` for a batch. `MISSING` is stored, to keep the field's position."""
    name = path[0]
    if len(path) > 1:
        inner = [v if type(v) is dict else {} for v in field_of(documents[: len(values)], name)]
        values = with_nested_fields(inner, path[1:], values)
    copies = list(map(dict.copy, documents[: len(values)]))
    for copy, value in zip(copies, values):
        copy[name] = value
    return copies
