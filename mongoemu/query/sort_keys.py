"""Sort patterns, and the value by which a document sorts in each of a pattern's fields."""

from collections.abc import Callable
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions import compile_expression
from mongoemu.query.field_paths import parse_field_path
from mongoemu.query.numbers import clamped_long
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError
from mongoemu_storage.order import order_key
from mongoemu_storage.render import render
from mongoemu_storage.values import MISSING, NUMBER_TYPES, UNDEFINED, Document

Path = tuple[str, ...]
_Reader = Callable[[list[Document]], list[Any]]
_Cursors = dict[int, tuple[Any, Path]]
"""By the index of a sort field: the value reached, and the path that remains from there."""

_SORTABLE_METADATA = ("textScore", "randVal", "geoNearDistance", "searchScore", "vectorSearchScore")
_MAX_FIELDS = 32


class SortKeys:
    __slots__ = ("_collator", "_paths", "_readers", "fields")

    def __init__(self, spec: Document, context: Context) -> None:
        self.fields: list[tuple[str, int]] = []
        self._collator = context.collator
        self._paths: dict[int, Path] = {}
        self._readers: list[_Reader] = []
        for name, direction in spec.items():
            if type(direction) is dict:
                self._readers.append(_metadata_reader(direction, context))
                self.fields.append((f"${direction['$meta']}", -1))
                continue
            self.fields.append((str(name), _direction(name, direction)))
            path = self._paths[len(self._readers)] = parse_field_path(name)
            self._readers.append(_path_reader(path))
            if type(name) is not str:
                raise MongoError(
                    7472500, f"$sort key must not contain duplicates, duplicate: '{name}'"
                )
        if len(spec) > _MAX_FIELDS:
            raise MongoError(13103, "too many compound keys")

    def columns(self, documents: list[Document]) -> list[list[Any]]:
        columns = [read(documents) for read in self._readers]
        with_arrays = [column for column in columns if list in set(map(type, column))]
        for row in {n for column in with_arrays for n, v in enumerate(column) if type(v) is list}:
            start = {index: (documents[row], path) for index, path in self._paths.items()}
            for index, value in self._first_key(start).items():
                columns[index][row] = value
        return columns

    def _first_key(self, cursors: _Cursors) -> dict[int, Any]:
        """Of the keys that an index on these fields would hold, the one that sorts first."""
        key: dict[int, Any] = {}
        arrays: _Cursors = {}
        for index, cursor in cursors.items():
            value, rest = _descend(*cursor)
            if type(value) is list:
                arrays[index] = value, rest
            else:
                key[index] = value
        if not arrays:
            return key
        array = next(iter(arrays.values()))[0]
        if any(other is not array for other, _ in arrays.values()):
            raise MongoError(codes.BadValue, "cannot sort with keys that are parallel arrays")
        best = None
        for element in array or [UNDEFINED]:
            candidate = self._key_of_element(element, arrays)
            if best is None or self._precedes(candidate, best):
                best = candidate
        return key | (best or {})

    def _key_of_element(self, element: Any, arrays: _Cursors) -> dict[int, Any]:
        key = {}
        deeper: _Cursors = {}
        for index, (array, rest) in arrays.items():
            if not rest:
                key[index] = element
            elif (named := _element_named(array, rest[0])) is not MISSING:
                if type(element) is dict and rest[0] in element:
                    raise _ambiguous(rest[0], array)
                if len(rest) == 1 and type(named) is list:
                    key[index] = named
                else:
                    deeper[index] = named, rest[1:]
            else:
                deeper[index] = element if type(element) is dict else None, rest
        return key | self._first_key(deeper) if deeper else key

    def _precedes(self, left: dict[int, Any], right: dict[int, Any]) -> bool:
        for index in sorted(left):
            ours = order_key(left[index], self._collator)
            theirs = order_key(right[index], self._collator)
            if ours != theirs:
                return (ours < theirs) == (self.fields[index][1] > 0)
        return False


def _element_named(array: list[Any], name: str) -> Any:
    if name.isdecimal() and len(name) < 10 and str(int(name)) == name and int(name) < len(array):
        return array[int(name)]
    return MISSING


def _ambiguous(name: str, array: list[Any]) -> MongoError:
    as_object = {str(position): element for position, element in enumerate(array)}
    return MongoError(
        16746,
        "Ambiguous field name found in array (do not use numeric field names in embedded elements"
        f" in an array), field: '{name}' for array: {render(as_object)}",
    )


def _descend(value: Any, path: Path) -> tuple[Any, Path]:
    """The value at the path, null if there is none, or the first array on the way and the rest."""
    for depth, name in enumerate(path):
        if type(value) is list:
            return value, path[depth:]
        if type(value) is not dict:
            return None, ()
        value = value.get(name)
    return value, ()


def _path_reader(path: Path) -> _Reader:
    """Reads a column in which any array marks a document that needs the full treatment."""
    first, rest = path[0], path[1:]

    def read(documents: list[Document]) -> list[Any]:
        column = [document.get(first) for document in documents]
        for name in rest:
            column = [
                value.get(name) if type(value) is dict else value if type(value) is list else None
                for value in column
            ]
        return column

    return read


def _direction(name: str, direction: Any) -> int:
    if type(direction) not in NUMBER_TYPES:
        raise MongoError(15974, f"Illegal key in $sort specification: {name}: {render(direction)}")
    whole = direction if type(direction) is int else clamped_long(direction)
    if whole not in (1, -1):
        message = "$sort key ordering must be 1 (for ascending) or -1 (for descending)"
        raise MongoError(15975, message)
    return whole


def _metadata_reader(spec: Document, context: Context) -> _Reader:
    if next(iter(spec), None) != "$meta":
        raise MongoError(17312, "$meta is the only expression supported by $sort right now")
    if len(spec) != 1:
        message = "Cannot have additional keys in a $meta sort specification"
        raise MongoError(codes.FailedToParse, message)
    name = spec["$meta"]
    if type(name) is not str or name not in _SORTABLE_METADATA:
        raise MongoError(31138, f"Illegal $meta sort: $meta: {render(name)}")
    column = compile_expression(spec, context).column
    return lambda documents: [None if value is MISSING else value for value in column(documents)]
