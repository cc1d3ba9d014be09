"""Sort patterns, and the value by which a document sorts in each of a pattern's fields."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bson import ObjectId

from mongoemu.query.context import Context
from mongoemu.query.expressions import compile_expression
from mongoemu.query.indexes.extraction import Extraction, values_at
from mongoemu.query.metadata import require_metadata
from mongoemu.query.paths import Path, parse_field_path
from mongoemu_storage.values import codes
from mongoemu_storage.values.columns import field_of, kinds_of, missing_as_null
from mongoemu_storage.values.errors import MongoError, bad_value, failed_to_parse
from mongoemu_storage.values.order import NATIVE_NUMBERS, Collator, order_key
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import (
    EPOCH,
    MISSING,
    NUMBER_TYPES,
    UNDEFINED,
    Document,
    Missing,
    Symbol,
    clamped_long,
)

if TYPE_CHECKING:
    from mongoemu.query.collation import Collation

_Reader = Callable[[list[Document]], list[Any]]

_SORTABLE_METADATA = ("textScore", "randVal", "geoNearDistance")
_SEARCH_SCORES = ("searchScore", "vectorSearchScore")
_MAX_FIELDS = 32
_NATIVE_TYPES = frozenset({bool, type(EPOCH)})


class SortKeys:
    __slots__ = ("_collation", "_collator", "_paths", "_readers", "fields")

    def __init__(self, spec: Document, context: Context) -> None:
        self.fields: list[tuple[str, int]] = []
        self._collation = context.collation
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
            if type(name) is not str and not context.profile.sort_keys_may_repeat:
                raise MongoError(
                    7472500, f"$sort key must not contain duplicate keys (duplicate: '{name}')"
                )
        if len(spec) > _MAX_FIELDS:
            raise MongoError(13103, "too many compound keys")

    def columns(self, documents: list[Document]) -> list[list[Any]]:
        columns = [read(documents) for read in self._readers]
        if self._collation and any(kinds_of(column) & {dict, list} for column in columns):
            for document, *values in zip(documents, *columns):
                self._refuse_symbols(document, values, self._collation)
        crossing = [index for index in self._paths if list in kinds_of(columns[index])]
        if len(crossing) == 1 and len(self._paths[index := crossing[0]]) == 1:
            columns[index] = self._first_elements(columns[index], self.fields[index][1])
            return columns
        if crossing:
            columns = list(map(list, columns))
        for n in {n for index in crossing for n, v in enumerate(columns[index]) if type(v) is list}:
            for index, value in zip(self._paths, self._first_row(documents[n])):
                columns[index][n] = value
        return columns

    def _refuse_symbols(self, document: Document, values: list[Any], collation: Collation) -> None:
        """Refuse symbols under a collation. A bare one passes unless a path meets an array."""
        if list in map(type, values):
            paths = self._paths.values()
            found = [{path[-1]: value} for path in paths for value in values_at(document, path)]
            refuse_symbols(found, None)
        else:
            refuse_symbols([value for value in values if type(value) is dict], collation)

    def _first_elements(self, column: list[Any], direction: int) -> list[Any]:
        """Replace each array with its element that sorts first, or with undefined if empty."""
        first = min if direction > 0 else max
        elements = [element for value in column if type(value) is list for element in value]
        key = cheapest_key(elements, self._collator)
        return [first(v, key=key, default=UNDEFINED) if type(v) is list else v for v in column]

    def _first_row(self, document: Document) -> list[Any]:
        """Of the keys that an index on these paths would hold, the one that sorts first."""
        try:
            rows = Extraction(list(self._paths.values()), document).rows
        except MongoError as error:
            if error.code != codes.CannotIndexParallelArrays:
                raise
            raise parallel_arrays() from None
        rows = [[None if value is MISSING else value for value in row] for row in rows]
        for place, index in enumerate(self._paths):
            keys = [order_key(row[place], self._collator) for row in rows]
            first = min(keys) if self.fields[index][1] > 0 else max(keys)
            rows = [row for row, key in zip(rows, keys) if key == first]
        return rows[0]


def refuse_symbols(container: Any, collation: Collation | None) -> None:
    """Raise mongod's error for a BSON symbol under a collation, naming `collation` if given."""
    for name, value in container.items() if type(container) is dict else enumerate(container):
        if type(value) is dict or type(value) is list:
            refuse_symbols(value, collation)
        elif type(value) is Symbol:
            element = f"{name}: {render(value.text)}"
            fault = (
                f"Cannot index type Symbol with a collation. Failed to index element: {element}."
            )
            raise MongoError(
                codes.CannotBuildIndexKeys,
                f"{fault} Index collation: {render(collation.spec)}"
                if collation
                else f"KeyString format error: {fault}",
            )


def parallel_arrays() -> MongoError:
    return bad_value("cannot sort with keys that are parallel arrays")


def cheapest_key(values: list[Any], collator: Collator | None) -> Callable[[Any], Any] | None:
    """The cheapest sort key that orders these values as MongoDB does; None if they need no key."""
    kinds = kinds_of(values)
    if kinds <= NATIVE_NUMBERS:
        if float not in kinds or (total := sum(values)) == total:  # a NaN would spoil the sum
            return None
    elif len(kinds) == 1:
        if str in kinds:
            return collator
        if ObjectId in kinds:
            return operator.attrgetter("binary")
        if kinds <= _NATIVE_TYPES:
            return None
    return order_key if collator is None else lambda value: order_key(value, collator)


def _path_reader(path: Path) -> _Reader:
    """A reader of a path's values. Where the path meets an array, it gives that array."""
    first, rest = path[0], path[1:]

    def read(documents: list[Document]) -> list[Any]:
        column = field_of(documents, first)
        for name in rest:
            outer, column = column, field_of(column, name)
            if list in kinds_of(outer):
                column = [v if type(v) is list else field for v, field in zip(outer, column)]
        return _null_for_missing(column)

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
        raise failed_to_parse("Cannot have additional keys in a $meta sort specification")
    name = spec["$meta"]
    has_scores = context.profile.score_metadata
    if name in _SEARCH_SCORES and not has_scores:
        raise MongoError(
            codes.QueryFeatureNotAllowed,
            "sorting by searchScore, vectorSearchScore, or score is not allowed in the current"
            " feature compatibility version. See https://docs.mongodb.com/master/release-notes/"
            "7.0-compatibility/#feature-compatibility for more information.",
        )
    sortable = (*_SORTABLE_METADATA, *_SEARCH_SCORES, "score") if has_scores else _SORTABLE_METADATA
    if type(name) is not str or name not in sortable:
        raise MongoError(31138, f"Illegal $meta sort: $meta: {render(name)}")
    column = compile_expression(spec, context).column
    require_metadata(context)
    return lambda documents: _null_for_missing(column(documents))


def _null_for_missing(values: list[Any]) -> list[Any]:
    if Missing not in kinds_of(values):
        return values
    return missing_as_null(values)
