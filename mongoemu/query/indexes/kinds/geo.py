"""Geospatial indexes: `2d` and `2dsphere`. A location's keys are the ids of cells that hold it."""

from collections.abc import Collection, Iterator
from itertools import product
from math import isfinite
from typing import Any

from bson import Binary, Int64

from mongoemu.query.context import Context
from mongoemu.query.geo.geojson import (
    is_on_earth,
    items_of,
    parse_location,
    starts_with_number,
    usual_point,
)
from mongoemu.query.geo.grids import SPHERE_GRID, FlatGrid, Grid
from mongoemu.query.geo.shapes import Geometry
from mongoemu.query.indexes.definitions import Definition
from mongoemu.query.indexes.extraction import Extraction, Row, values_at
from mongoemu.query.indexes.specifications.patterns import cannot_create
from mongoemu.query.numbers import as_double, exact_long
from mongoemu.query.paths import Path
from mongoemu.versions import Profile
from mongoemu_storage.indexes import IndexKey
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, unsupported
from mongoemu_storage.values.order import NUMBER_RANK
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import MISSING, NUMBER_TYPES, Document, clamped_long, is_nullish

_VERSION = "2dsphereIndexVersion"
_LEVELS = {"coarsestIndexedLevel": 2, "finestIndexedLevel": 16}


class Geospatial(Definition):
    """A `2d` or `2dsphere` index. It omits documents with no location in any of `geo_fields`."""

    grid: Grid

    def __init__(self, spec: Document, context: Context) -> None:
        super().__init__(spec, context)
        self.sparse = False
        kinds = enumerate(self.pattern.values())
        self.geo_fields = [place for place, kind in kinds if kind == self.kind]
        # The levels of all non-leaf cells that have ever been keys, for scans to look at.
        self.coarse_levels: set[int] = set()
        self._several = False

    @property
    def multiple_keys(self) -> bool:
        return self._several

    def cells(self, document: Document, path: Path) -> list[int]:
        raise NotImplementedError

    def rows(self, document: Document) -> list[Row]:
        cells = {place: self.cells(document, self.paths[place]) for place in self.geo_fields}
        if not any(cells.values()):
            return []
        columns = [
            cells[place] or [MISSING] if place in cells else self._values(document, path)
            for place, path in enumerate(self.paths)
        ]
        return list(map(list, product(*columns)))

    def _values(self, document: Document, path: Path) -> list[Any]:
        extraction = Extraction([path], document)
        self.arrays |= extraction.arrays
        return [value for (value,) in extraction.rows]

    def _keys(self, document: Document) -> Collection[IndexKey]:
        keys: Collection[IndexKey]
        if len(self.paths) == 1:
            keys = [(NUMBER_RANK, cell) for cell in self.cells(document, self.paths[0])]
        else:
            keys = list(map(self.key, self.rows(document)))
        if len(keys) > 1:
            self._several = True
            return sorted(set(keys))
        return keys


class Flat(Geospatial):
    kind = "2d"
    grid: FlatGrid

    def __init__(self, spec: Document, context: Context) -> None:
        super().__init__(spec, context)
        if self.geo_fields[0]:
            raise MongoError(16801, "2d has to be first in index")
        if len(self.geo_fields) > 1:
            raise MongoError(16800, "can't have 2 geo fields")
        bits = clamped_long(spec.get("bits", 26))
        if not 0 < bits <= 32:
            message = f"bits for hash must be > 0 and <= 32, but {bits} bits were specified"
            raise MongoError(codes.InvalidOptions, message)
        low, high = as_double(spec.get("min", -180)), as_double(spec.get("max", 180))
        if not (low < high and isfinite(high - low) and isfinite(2**32 / (high - low))):
            raise MongoError(
                codes.InvalidOptions,
                "region for hash must be valid and have positive area, "
                f"but [{low:g}, {high:g}] was specified",
            )
        self.grid = FlatGrid(low, high, bits)

    def cells(self, document: Document, path: Path) -> list[int]:
        pairs = (pair for value in values_at(document, path) for pair in _legacy_pairs(value))
        return [self._cell(pair, document) for pair in pairs]

    def describe(self, document: Document, key: IndexKey) -> Document:
        geohash = key[1] >> 1 << 64 - 2 * self.grid.depth
        return super().describe(document, key) | {self.fields[0]: Binary(geohash.to_bytes(8), 128)}

    def _cell(self, pair: list[Any], document: Document) -> int:
        grid = self.grid
        if len(pair) < 2:
            error = MongoError(13068, "geo field only has 1 element")
        elif type(pair[0]) not in NUMBER_TYPES or type(pair[1]) not in NUMBER_TYPES:
            error = MongoError(13026, "geo values must be 'legacy coordinate pairs' for 2d indexes")
        else:
            x, y = as_double(pair[0]), as_double(pair[1])
            if grid.low <= x <= grid.high and grid.low <= y <= grid.high:
                return grid.leaf_id(0, grid.leaf_at(x), grid.leaf_at(y))
            error = MongoError(13027, self.out_of_range)
        raise MongoError(error.code, render(document)).within(error.message)

    @property
    def out_of_range(self) -> str:
        return f"point not in interval of [ {self.grid.low:g}, {self.grid.high:g} ]"


def _legacy_pairs(value: Any) -> Iterator[list[Any]]:
    if type(value) not in (list, dict):
        return
    for item in [value] if starts_with_number(value) else items_of(value):
        if type(item) not in (list, dict):
            message = "location object expected, location array not in correct format"
            raise MongoError(16804, message)
        if item:
            yield items_of(item)


class Spherical(Geospatial):
    kind = "2dsphere"
    grid = SPHERE_GRID

    def __init__(self, spec: Document, context: Context) -> None:
        super().__init__(spec, context)
        self._version = _whole_option(spec, _VERSION, 3)
        coarsest, finest = (_whole_option(spec, *option) for option in _LEVELS.items())
        if coarsest < 0:
            raise MongoError(16747, "coarsestIndexedLevel must be >= 0")
        if finest > SPHERE_GRID.depth:
            raise MongoError(16748, "finestIndexedLevel must be <= 30")
        if finest < coarsest:
            raise MongoError(16749, "finestIndexedLevel must be >= coarsestIndexedLevel")
        self._unique = bool(spec.get("unique"))

    @classmethod
    def completed(cls, spec: Document, profile: Profile) -> Document:
        known = range(1, profile.sphere_index_version + 1)
        version = spec.get(_VERSION, known[-1])
        if clamped_long(version) not in known:
            raise cannot_create(
                f"unsupported geo index version {{ {_VERSION} : {_VERSION}: {render(version)} }}, "
                f"only versions: [{','.join(map(str, known))}] are supported"
            )
        return spec | {_VERSION: version}

    def describe(self, document: Document, key: IndexKey) -> Document:
        values = super().describe(document, key)
        names = (self.fields[place] for place in self.geo_fields)
        return values | {name: Int64(values[name]) for name in names if values[name] is not None}

    def _keys(self, document: Document) -> Collection[IndexKey]:
        if len(self.paths) == 1 == len(self.paths[0]):
            point = usual_point(document.get(self.fields[0]))
            if point is not None:
                return ((NUMBER_RANK, SPHERE_GRID.id_at(point)),)
        return super()._keys(document)

    def cells(self, document: Document, path: Path) -> list[int]:
        values = values_at(document, path)
        if (
            len(values) == 1
            and self._version > 1
            and (is_nullish(values[0]) or values[0] in ([], {}))
        ):
            return []
        try:
            return [cell for value in values for cell in self._cells_of(value, path[-1])]
        except MongoError as error:
            if error.code != codes.BadValue:
                raise
            message = f"Can't extract geo keys: {render(document)}  {error.message}"
            raise MongoError(16755, message) from None

    def _cells_of(self, value: Any, name: str) -> list[int]:
        if type(value) is not dict and type(value) is not list:
            raise bad_value(f"geo element must be an array or object: {name}: {render(value)}")
        location = parse_location(value)
        if isinstance(location, tuple):
            if not is_on_earth(location):
                raise bad_value(f"can't project geometry into spherical CRS: {render(value)}")
            return [SPHERE_GRID.id_at(location)]
        if location.is_big:
            raise bad_value("can't index geometry with strict winding order")
        if self._version == 1 and len(location.extents) + 2 * len(location.points) > 1:
            raise bad_value("given geometry can't be indexed in the old index format")
        return self._covering(location)

    def _covering(self, geometry: Geometry) -> list[int]:
        if self._unique:  # which shapes collide depends on the very cells that mongod would choose
            raise unsupported("shapes other than points in a unique 2dsphere index")
        cells = geometry.covering()
        self.coarse_levels.update(cell.level for cell in cells)
        return list(map(SPHERE_GRID.id_of, cells))


def _whole_option(spec: Document, name: str, default: int) -> int:
    number = exact_long(spec.get(name, default))
    if number is None:
        raise bad_value(
            f'Expected field "{name}" to have a value exactly representable as a 64-bit integer, '
            f"but found {name}: {render(spec[name])}"
        )
    return number
