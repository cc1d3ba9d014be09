"""Dotted field paths: their syntax, and the values that they lead to in a document."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from mongoemu_storage.values import codes
from mongoemu_storage.values.columns import field_of
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING, Document

Path = tuple[str, ...]
Reached = Iterator[tuple[Any, int | None]]
"""Values, each with the index of the outermost array element that led to it, or None."""

_MAX_PARTS = 200
_DOLLAR_NAMES = frozenset({"$id", "$ref", "$db", "$sortKey", "$recordId", "$searchScore"})


def parse_field_path(text: str) -> Path:
    """Split a path, and check it by the rules of aggregation."""
    if not text:
        raise MongoError(40352, "FieldPath cannot be constructed with empty string")
    if text[-1] == ".":
        raise MongoError(40353, "FieldPath must not end with a '.'.")
    path = tuple(text.split("."))
    if len(path) > _MAX_PARTS:
        raise MongoError(codes.Overflow, "FieldPath is too long")
    if "$" in text or "\0" in text or "" in path:
        for name in path:
            check_field_name(name)
    return path


def check_field_name(name: str) -> None:
    if not name:
        raise _bad_name(15998, "be empty strings")
    if name[0] == "$" and name not in _DOLLAR_NAMES:
        raise _bad_name(16410, f"start with '$', given '{name}'")
    if "\0" in name:
        raise _bad_name(16411, f"contain '{name}'")
    if "." in name:
        raise _bad_name(16412, f"contain '.', given '{name}'")


def _bad_name(code: int, fault: str) -> MongoError:
    error = MongoError(code, f"FieldPath field names may not {fault}.")
    return error.within("Consider using $getField or $setField for a field path with '.' or '$'.")


def nested_field(value: Any, path: Path) -> Any:
    """The value at a path through objects only; `MISSING` if an array is in the way."""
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


def reach(value: Any, parts: Path, expand: bool, whole: bool = True) -> Reached:
    """What a filter tests. A final array gives its elements if `expand`, itself if `whole`."""
    for depth, part in enumerate(parts):
        if type(value) is list:
            if parts[depth:] == ("",):
                break  # mongod overlooks a trailing dot after an array
            yield from _reach_in_array(value, parts[depth:], expand, whole)
            return
        value = value.get(part, MISSING) if type(value) is dict else MISSING
    if expand and type(value) is list:
        yield from zip(value, range(len(value)))
    if whole or type(value) is not list:
        yield value, None


def _reach_in_array(array: list[Any], parts: Path, expand: bool, whole: bool) -> Reached:
    """`reach` in an array. In "a.0", the 0 is both an index and a field of each element."""
    named, rest = array_index(parts[0]), parts[1:]
    for index, element in enumerate(array):
        if type(element) is dict:
            for value, _ in reach(element, parts, expand, whole):
                yield value, index
        if index != named:
            continue
        if not rest:
            yield element, None
        elif type(element) is dict or type(element) is list:
            yield from reach(element, rest, expand, whole)


def array_index(part: str) -> int | None:
    """The element that a path component names: digits with no leading zero."""
    if part.isdigit() and part.isascii() and len(part) < 19 and (part[0] != "0" or part == "0"):
        return int(part)
    return None


def has_position(path: str) -> bool:
    """Whether a part of a dotted path could be a position in an array."""
    return "." in path and any(map(str.isdigit, path.split(".")))


def before_position(path: str) -> Path:
    """A dotted path's parts, up to any that could be a position in an array."""
    first, *rest = path.split(".")
    return first, *takewhile(lambda part: not part.isdigit(), rest)


def overlap(path: str, other: str) -> bool:
    """Whether two dotted paths are the same, or one lies inside the other."""
    return f"{path}.".startswith(f"{other}.") or other.startswith(f"{path}.")
