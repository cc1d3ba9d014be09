"""The rows of values that a document gives an ordinary index: one for each array element."""

from collections.abc import Sequence
from typing import Any

from mongoemu.query.paths import Path, array_index, reach
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import MISSING, UNDEFINED, Document

Row = list[Any]
"""A value for each field of the index; MISSING where the document has none."""

_Pending = list[tuple[int, int]]  # a field's number, and how much of its path has been followed


def follow(value: Any, path: Path, depth: int = 0) -> tuple[Any, int]:
    """Follow `path[depth:]` to its end or to the first array. Returns that value and its depth."""
    while depth < len(path):
        if type(value) is not dict:
            return (value, depth) if type(value) is list else (MISSING, len(path))
        value = value.get(path[depth], MISSING)
        depth += 1
    return value, depth


def _element(array: list[Any], name: str) -> Any:
    index = array_index(name)
    return MISSING if index is None or index >= len(array) else array[index]


def values_at(document: Document, path: Path) -> list[Any]:
    """The values at a path, through arrays on the way. An array at the end stays whole."""
    if len(path) == 1:
        return [document[path[0]]] if path[0] in document else []
    return [value for value, _ in reach(document, path, False) if value is not MISSING]


class Extraction:
    """One document's rows, and the prefixes of the paths at which it has arrays."""

    __slots__ = ("arrays", "paths", "rows")

    def __init__(self, paths: Sequence[Path], document: Document) -> None:
        self.paths = paths
        self.rows: list[Row] = []
        self.arrays: set[Path] = set()
        pending = [(number, 0) for number in range(len(paths))]
        self._descend(document, None, [MISSING] * len(paths), pending)

    def _descend(self, value: Any, within: list[Any] | None, row: Row, pending: _Pending) -> None:
        """Follow the pending paths from `value`: the document, or an element of `within`."""
        array: Any = None
        array_path: Path = ()
        crossing: _Pending = []
        expand = True
        for number, depth in pending:
            path = self.paths[number]
            start = value if type(value) is dict else MISSING
            if within is not None and (placed := _element(within, path[depth])) is not MISSING:
                if type(value) is dict and path[depth] in value:
                    raise _ambiguous(path[depth], within)
                start, depth = placed, depth + 1
                expand = expand and type(placed) is not list
            row[number], depth = follow(start, path, depth)
            if type(row[number]) is list:
                if crossing and path[:depth] != array_path:
                    message = f"cannot index parallel arrays [{path[depth - 1]}] [{array_path[-1]}]"
                    raise MongoError(codes.CannotIndexParallelArrays, message)
                array, array_path = row[number], path[:depth]
                crossing.append((number, depth))
        if crossing:
            self.arrays.add(array_path)
            self._expand(array, row, crossing, expand)
        else:
            self.rows.append(row)

    def _expand(self, array: list[Any], row: Row, crossing: _Pending, expand: bool) -> None:
        pending = [(number, depth) for number, depth in crossing if depth < len(self.paths[number])]
        ended = [number for number, depth in crossing if depth == len(self.paths[number])]
        for element in array or (UNDEFINED,):
            row = row.copy()
            for number in ended:
                row[number] = element if expand or not array else array
            if pending:
                self._descend(element, array, row.copy(), pending)
            else:
                self.rows.append(row)


def _ambiguous(name: str, array: list[Any]) -> MongoError:
    shown = render({str(place): element for place, element in enumerate(array)})
    return MongoError(
        16746,
        "Ambiguous field name found in array (do not use numeric field names in embedded elements "
        f"in an array), field: '{name}' for array: {shown}",
    )
