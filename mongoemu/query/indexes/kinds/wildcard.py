"""Wildcard indexes: a key for each leaf of the document, made of its path and its value."""

from collections.abc import Iterator
from typing import Any

from bson import MinKey

from mongoemu.query.context import Context
from mongoemu.query.indexes.definitions import Definition
from mongoemu.query.indexes.extraction import Row, follow
from mongoemu.query.paths import Path
from mongoemu_storage.indexes import IndexKey
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import order_key
from mongoemu_storage.values.types import MISSING, UNDEFINED, Document, is_true


def projected_paths(projection: Document, prefix: Path = ()) -> Iterator[tuple[Path, bool]]:
    """The paths of a `wildcardProjection`, and whether each is included."""
    for name, value in projection.items():
        path = (*prefix, *name.split("."))
        if type(value) is dict:
            yield from projected_paths(value, path)
        else:
            yield path, is_true(value)


class Wildcard(Definition):
    """A wildcard index. In a key, the wildcard is a path (at `place`) and then its value."""

    kind = "wildcard"

    def __init__(self, spec: Document, context: Context) -> None:
        super().__init__(spec, context)
        self.place = place = [path[-1] for path in self.paths].index("$**")
        self.directions.insert(place, 1)
        root = self.paths[place][:-1]
        chosen = {root: True} if root else dict(projected_paths(spec.get("wildcardProjection", {})))
        others = [included for path, included in chosen.items() if path != ("_id",)]
        self._included = {path for path, included in chosen.items() if included}
        self._excluded = {path for path, included in chosen.items() if not included}
        if not any(others or self._included):
            self._included = {()}
        if not any(path[0] == "_id" for path in chosen):
            self._excluded.add(("_id",))

    @property
    def multiple_keys(self) -> bool:
        return True

    def roots(self) -> set[str]:
        return set()

    def covers(self, path: Path) -> bool:
        """Whether a leaf at this path is indexed."""
        prefixes = [path[:depth] for depth in range(len(path) + 1)]
        return self._excluded.isdisjoint(prefixes) and not self._included.isdisjoint(prefixes)

    def covers_all_below(self, path: Path) -> bool:
        return self.covers(path) and all(other[: len(path)] != path for other in self._excluded)

    def rows(self, document: Document) -> list[Row]:
        place = self.place
        fixed = [_plain_value(document, path) for path in self.paths if path[-1] != "$**"]
        leaves = [
            (".".join(path), value)
            for name, field in document.items()
            for path, value in self._leaves(field, tuple(name.split(".")))
            if self.covers(path)
        ]
        if not leaves and any(value is not MISSING for value in fixed):
            return [[*fixed[:place], MinKey(), MinKey(), *fixed[place:]]]
        return [[*fixed[:place], *leaf, *fixed[place:]] for leaf in leaves]

    def key(self, row: Row) -> IndexKey:
        key = super().key(row)
        if self.collator is None:
            return key
        at = 2 * self.place  # no collation applies to the path
        return key[:at] + order_key(row[self.place]) + key[at + 2 :]

    def names(self, row: Row) -> list[str]:
        place = self.place
        path = row[place] if type(row[place]) is str else "$_path"
        return [*self.fields[:place], "$_path", path, *self.fields[place + 1 :]]

    def _leaves(self, value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
        """Yield the paths and values to index. A nested array or an empty object is one value."""
        if type(value) is list:
            self.arrays.add(path)
        for element in (value or (UNDEFINED,)) if type(value) is list else (value,):
            if type(element) is dict and element:
                for name, field in element.items():
                    yield from self._leaves(field, (*path, *name.split(".")))
            else:
                yield path, element


def _plain_value(document: Document, path: Path) -> Any:
    value = follow(document, path)[0]
    if type(value) is list:
        raise MongoError(
            7246301, f"field {'.'.join(path)} cannot be indexed as an array (multikey)"
        )
    return value
