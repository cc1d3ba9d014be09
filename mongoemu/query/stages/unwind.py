"""$unwind: a document for each element of an array."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any

from bson import Int64

from mongoemu.query.context import Context
from mongoemu.query.paths import (
    Path,
    parse_field_path,
    with_nested_field,
    with_nested_fields,
)
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.selection import Match
from mongoemu.query.pipeline.stage import BATCH_SIZE, WHOLE, Batches, Stage
from mongoemu_storage.values.columns import (
    Column,
    as_filled_arrays,
    elements_of,
    ends_of,
    field_of,
    kinds_of,
    only_arrays,
    with_known_fields,
)
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING, Document, Missing, is_nullish, type_name

_OPTIONS = {
    "path": (str, 28808, "a string as the path for"),
    "preserveNullAndEmptyArrays": (
        bool,
        28809,
        "a boolean for the preserveNullAndEmptyArrays option to",
    ),
    "includeArrayIndex": (str, 28810, "a non-empty string for the includeArrayIndex  option to"),
}
_MOST_AT_ONCE = 4 * BATCH_SIZE
_ARRAYS_OR_NOTHING = frozenset({list, Missing, type(None)})
_EMPTY = object()  # in the place of an element, for an empty array that is preserved


class Unwind(Stage):
    def __init__(self, path: Path, preserve: bool, index_path: Path | None) -> None:
        self.path = self.unwinds = path
        self.changed = path[:1] + (index_path or ())[:1]
        # `includeArrayIndex: "a.b"` may overwrite a scalar `a`, so it alters all of `a`.
        self.alters = [path, index_path[:1]] if index_path else [path]
        self._preserve = preserve
        self._index_path = index_path
        self._wanted: set[str] | None = None  # other fields that later stages read; None for all
        self.written = [index_path] if index_path else []
        self.removed = {path} if preserve else set()
        self._holds = index_path is not None and index_path[: len(path)] == path

    def needs(self) -> set[Path]:
        return {self.path}

    def settle(self, earlier: list[Stage], later: list[Stage]) -> None:
        """If it leads to a grouping stage, copy only the fields that are read from here on."""
        self._holds |= bool(self.held)
        for count, reader in enumerate(later, 1):
            if reader.replaces and not reader.one_to_one and len(self.path) == 1:
                needed = {path for each in later[:count] for path in each.needs()}
                if WHOLE not in needed:
                    self._wanted = {path[0] for path in needed} - {self.path[0]}
            if not reader.unwinds and type(reader) is not Match:
                break

    def run(self, batches: Batches) -> Batches:
        for batch in batches:
            yield from self._unwind(batch)

    def _unwind(self, batch: list[Document]) -> Batches:
        values: list[Any] = batch
        for name in self.path:
            values = field_of(values, name)
        if self._wanted is not None:
            batch = _with_only(self._wanted, batch)
        # A grouping stage takes a field that holds `MISSING` for one that is absent.
        fills = self._preserve and self._wanted is not None and self._index_path is None
        regular = kinds_of(values) == {list} and (not self._preserve or all(values))
        arrays = values if regular else as_filled_arrays(values) if fills else self._arrays(values)
        removes = self._preserve and not regular and not fills
        owners = chain.from_iterable(map(repeat, batch, map(len, arrays)))
        indexes = chain.from_iterable(map(_indexes, arrays))
        only_sets = not removes and self._index_path is None and len(self.path) == 1
        for some in _element_batches(arrays, self._wanted is not None):
            if only_sets and self._wanted == set():
                yield with_known_fields([{name: element} for element in some], {name: some})
                continue
            documents = list(islice(owners, len(some)))
            results = with_nested_fields(documents, self.path, some)
            if only_sets:
                results = with_known_fields(results, {name: some})
            if removes:
                results = list(map(self._preserved, documents, some, results))
            if self._index_path is not None:
                numbers = list(islice(indexes, len(some)))
                results = with_nested_fields(results, self._index_path, numbers)
            yield results
        yield []

    def _arrays(self, values: list[Any]) -> list[Any]:
        if not self._preserve and kinds_of(values) <= _ARRAYS_OR_NOTHING:
            return only_arrays(values)
        return list(map(self._as_array, values))

    def _as_array(self, value: Any) -> Sequence[Any]:
        """The elements to unwind. A non-array gives a tuple, so its array index is null."""
        if type(value) is list:
            return (_EMPTY,) if self._preserve and not value else value
        return (value,) if self._preserve or not is_nullish(value) else ()

    def _preserved(self, document: Document, element: Any, result: Document) -> Document:
        if element is _EMPTY and self._holds:
            return with_nested_fields([document], self.path, [MISSING])[0]
        if element is _EMPTY:
            return with_nested_field(document, self.path, MISSING)
        return document if element is MISSING else result


def _element_batches(arrays: list[Any], grouped: bool) -> Iterator[list[Any]]:
    """If they are `grouped` later, a page's elements stay together, as it keeps their columns."""
    if grouped and type(arrays) is Column and arrays and 0 < ends_of(arrays)[-1] <= _MOST_AT_ONCE:
        yield elements_of(arrays)
        return
    elements = chain(*arrays)
    while some := list(islice(elements, BATCH_SIZE)):
        yield some


def _indexes(array: Sequence[Any]) -> Iterable[Int64 | None]:
    return map(Int64, range(len(array))) if type(array) is list else [None] * len(array)


def _with_only(names: set[str], documents: list[Document]) -> list[Document]:
    if not names:
        return [{}] * len(documents)
    rows: list[Document] = [{} for _ in documents]
    for name in names:
        for row, value in zip(rows, field_of(documents, name)):
            if value is not MISSING:
                row[name] = value
    return rows


@stage("$unwind", reusable=True)
def _unwind(spec: Any, _: Context) -> Stage:
    if type(spec) is str:
        spec = {"path": spec}
    elif type(spec) is not dict:
        expected = "expected either a string or an object as specification for $unwind stage"
        raise MongoError(15981, f"{expected}, got {type_name(spec)}")
    for name, value in spec.items():
        _check_option(str(name), value)
    path, index = spec.get("path"), spec.get("includeArrayIndex")
    if not path:
        raise MongoError(28812, "no path specified to $unwind stage")
    if path[0] == "$" and "\0" in path:
        raise MongoError(16419, "field path must not contain embedded null characters")
    if path[0] != "$":
        message = f"path option to $unwind stage should be prefixed with a '$': {path}"
        raise MongoError(28818, message)
    preserve = spec.get("preserveNullAndEmptyArrays", False)
    return Unwind(parse_field_path(path[1:]), preserve, index and parse_field_path(index))


def _check_option(name: str, value: Any) -> None:
    if name not in _OPTIONS:
        raise MongoError(28811, f"unrecognized option to $unwind stage: {name}")
    kind, code, expected = _OPTIONS[name]
    is_index = name == "includeArrayIndex"
    if type(value) is not kind or (is_index and not value):
        raise MongoError(code, f"expected {expected} $unwind stage, got {type_name(value)}")
    if is_index and str(value).startswith("$"):
        message = f"{name} option to $unwind stage should not be prefixed with a '$': {value}"
        raise MongoError(28822, message)
