"""Decodes documents that come again and again with other values, as a client's commands do.

A template is one such document, with holes where values have been seen to vary. Bytes that equal
its own around the holes have the same names, types and lengths. So they need no validating, and are
decoded by putting their values into a copy of the template.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from operator import call
from struct import Struct, calcsize
from typing import Any, NamedTuple

from bson import Int64, ObjectId, Timestamp

from mongoemu_storage.values.codec import decode, field_end
from mongoemu_storage.values.types import (
    EPOCH,
    Document,
    RepeatedName,
    date_from_millis,
    make_binary,
    timestamp,
)

_LARGEST_DOCUMENT = 1024  # bytes
_MOST_KINDS = 512
_MOST_OF_A_KIND = 4
_FIRST_NAME = slice(4, 14)  # or its start
# Making a template costs as much as several decodings, so only these of every 256 misses do.
_LEARNING_MISSES = frozenset({4, 8, 16, 32, 64, 128})
_OLD_BINARY = 2  # the subtype whose data starts with a second length
_OF_FIXED_SIZE: dict[type, tuple[str, Callable[[Any], Any]]] = {
    int: ("i", int),
    Int64: ("q", Int64),
    float: ("d", float),
    ObjectId: ("12s", ObjectId),
    type(EPOCH): ("q", date_from_millis),
    Timestamp: ("Q", timestamp),
}


class _Hole(NamedTuple):
    path: tuple[Any, ...]  # names and array indexes
    start: int
    format: str  # for `struct`
    convert: Callable[[Any], Any]


class Template:
    """`varying` names the top-level fields that have holes. The others are shared by all copies."""

    checked: Any = None  # a cache for the layer that validates these documents

    def __init__(self, raw: bytes, document: Document, holes: list[_Hole]) -> None:
        self.raw, self.holes = raw, holes
        self.varying = {hole.path[0] for hole in holes}
        self.cut = _cutter(holes, len(raw))
        self.constants = self.cut(raw)[::2]
        self._converters = [hole.convert for hole in holes]
        # The objects and arrays on the way to a hole, which each filling copies; the root is first.
        parents: dict[tuple[Any, ...], Any] = {(): document.copy()}
        for path in (hole.path[:depth] for hole in holes for depth in range(1, len(hole.path))):
            parents[path] = parents[path[:-1]][path[-1]]
        self._copiers = [parent.copy for parent in parents.values()]
        paths = [*parents, *(hole.path for hole in holes)]
        self._links = [(paths.index(p[:-1]), p[-1], n) for n, p in enumerate(paths) if p]

    def filled(self, values: tuple[Any, ...]) -> Document:
        parts = [*map(call, self._copiers), *map(call, self._converters, values)]
        for parent, key, part in self._links:
            parts[parent][key] = parts[part]
        return parts[0]  # type: ignore[no-any-return]


class _Kind(list[Template]):
    """The templates of documents that have one size and start alike, the newest first."""

    misses = 0
    last_missed = b""


class Templates:
    def __init__(self) -> None:
        self._kinds: dict[Hashable, _Kind] = {}

    def decode(self, raw: bytes, label: Hashable = None) -> tuple[Document, Template | None]:
        """`decode`, with the template that fitted. Those of different labels share none."""
        key = len(raw), raw[_FIRST_NAME], label
        if (kind := self._kinds.get(key)) is None:
            if len(raw) > _LARGEST_DOCUMENT:
                return decode(raw), None
            if len(self._kinds) == _MOST_KINDS:
                self._kinds.clear()
            kind = self._kinds[key] = _Kind()
        for template in kind:
            if (pieces := template.cut(raw))[::2] == template.constants:
                try:
                    return template.filled(pieces[1::2]), template
                except UnicodeDecodeError:
                    return decode(raw), None
        document = decode(raw)
        kind.misses += 1
        if kind.misses % 256 in _LEARNING_MISSES:
            with suppress(ValueError):
                _learn(kind, raw, document)
        kind.last_missed = raw
        return document, None


def _learn(kind: _Kind, raw: bytes, document: Document) -> None:
    """Add a template, with holes where documents of its shape differ. It replaces theirs."""
    possible = list(_possible_holes(raw, 0, document, ()))
    cut = _cutter(possible, len(raw))
    seen = {each: cut(each) for each in (raw, kind.last_missed, *(other.raw for other in kind))}
    alike = {each: pieces[1::2] for each, pieces in seen.items() if pieces[::2] == seen[raw][::2]}
    known = {hole.start for other in kind if other.raw in alike for hole in other.holes}
    columns = zip(possible, *alike.values())
    holes = [hole for hole, *values in columns if hole.start in known or len(set(values)) > 1]
    others = [other for other in kind if other.raw not in alike]
    kind[:] = [Template(raw, document, holes), *others[: _MOST_OF_A_KIND - 1]]


def _possible_holes(raw: bytes, at: int, parent: Any, path: tuple[Any, ...]) -> Iterator[_Hole]:
    """In the object or array that starts `at`. `ValueError` for a rare type or repeated name."""
    at += 4
    for key, value in parent.items() if type(parent) is dict else enumerate(parent):
        start, own_path = raw.index(0, at) + 1, (*path, key)
        if (end := field_end(raw, at)) is None or type(key) is RepeatedName:
            raise ValueError
        if type(value) in (dict, list):
            yield from _possible_holes(raw, start, value, own_path)
        elif type(value) in _OF_FIXED_SIZE:
            yield _Hole(own_path, start, *_OF_FIXED_SIZE[type(value)])
        elif type(value) is str:
            yield _Hole(own_path, start + 4, f"{end - start - 5}s", bytes.decode)
        elif isinstance(value, bytes) and (subtype := raw[start + 4]) != _OLD_BINARY:
            convert = partial(make_binary, subtype=subtype)
            yield _Hole(own_path, start + 5, f"{end - start - 5}s", convert)
        at = end


def _cutter(holes: list[_Hole], size: int) -> Callable[[bytes], tuple[Any, ...]]:
    """A function that gives the bytes before the first hole, that hole's value, and so on."""
    ends = [0, *(hole.start + calcsize(hole.format) for hole in holes)]
    formats = [f"{hole.start - end}s{hole.format}" for end, hole in zip(ends, holes)]
    return Struct(f"<{''.join(formats)}{size - ends[-1]}s").unpack
