"""The operators `$near` and `$nearSphere`: a point, the distances allowed, and their measure."""

import sys
from contextlib import suppress
from math import inf
from typing import Any

from mongoemu.query.filters.nodes import Matcher
from mongoemu.query.geo.geojson import (
    as_object,
    geojson_type,
    is_on_earth,
    items_of,
    parse_pair,
    parse_point,
    starts_with_number,
    stored_location,
    usual_points,
)
from mongoemu.query.geo.plane import Pair, flat_distance
from mongoemu.query.geo.sphere import EARTH_RADIUS, angle, unit_vector
from mongoemu.query.indexes.extraction import values_at
from mongoemu.query.numbers import as_double
from mongoemu.query.paths import Path
from mongoemu.versions import Profile
from mongoemu_storage.values.columns import field_of
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import NUMBER_TYPES, Document

_SPELLINGS = ("$near", "$nearSphere", "$geoNear")
# The codes for a limit beside the operator that is not a number, and that is negative.
_LIMITS = {"$minDistance": (16893, 16894), "$maxDistance": (16895, 16896)}


class Near(Matcher):
    """`$near`. Only an index scan applies it, and every document that the scan finds matches.

    Distances are in metres from a GeoJSON point, in radians from a legacy pair on the sphere, and
    otherwise in the units of the plane. `measure_each` gives metres on the sphere in both cases.
    """

    operator = "$near"
    centre: Pair
    is_geojson = False
    near_sphere = False

    def __init__(self, path: str, operators: Document, profile: Profile) -> None:
        self.path = path
        self.spec = operators
        name, operand = next(iter(operators.items()))
        if name not in _SPELLINGS or type(operand) not in (list, dict):
            raise bad_value(f"near must be first in: {render(operators)}")
        self._limits: dict[str, float] = {}
        if not self._parse_with_limits_beside(operators):
            if profile.near_shows_bad_point and "$geometry" not in as_object(operand):
                shown = render(as_object(operand))
                raise bad_value(f"invalid point provided to geo near query: {shown}")
            self._parse_with_limits_inside(operators)
        if self.near_sphere and not is_on_earth(self.centre):
            raise bad_value("Legacy point is out of bounds for spherical query")
        self.nearest = self._limits.get("$minDistance", 0.0)
        self.farthest = self._limits.get("$maxDistance", sys.float_info.max)
        self.spherical = self.is_geojson or self.near_sphere
        self.unit = EARTH_RADIUS if self.spherical and not self.is_geojson else 1.0
        self.vector = unit_vector(*self.centre if self.spherical else (0, 0))
        self._parts: Path = tuple(path.split("."))

    def _parse_with_limits_beside(self, operators: Document) -> bool:
        found = False
        for name, value in operators.items():
            if name in _SPELLINGS:
                if type(value) not in (list, dict):
                    return False
                if self._take_legacy_point(value):
                    found, self.near_sphere = True, name == "$nearSphere"
            elif name in _LIMITS:
                self._take_limit(name, value, _LIMITS[name])
            elif name != "$uniqueDocs":
                raise MongoError(34413, f"invalid argument in geo near query: {name}")
        return found

    def _take_legacy_point(self, value: Any) -> bool:
        """Parse `[x, y]` or `[x, y, maxDistance]`; False if the value is neither."""
        with suppress(MongoError):
            self._take_point(value)
            return True
        items = items_of(value)
        if len(items) != 3 or not all(type(item) in NUMBER_TYPES for item in items):
            return False
        x, y, farthest = map(as_double, items)
        if not farthest >= 0:
            raise MongoError(18522, "max distance must be non-negative")
        self.centre, self._limits["$maxDistance"] = (x, y), farthest
        return True

    def _parse_with_limits_inside(self, operators: Document) -> None:
        (_, operand), *others = operators.items()
        if others:
            raise bad_value(
                "geo near accepts just one argument when querying for a GeoJSON point. "
                f"Extra field found: {others[0][0]}: {render(others[0][1])}"
            )
        for name, value in as_object(operand).items():
            if name in _LIMITS:
                self._take_limit(name, value, None)
            elif name != "$geometry":
                raise bad_value(f"invalid argument in geo near query: {name}")
            elif type(value) in (list, dict):
                self._take_geometry(value)
        if not self.is_geojson:
            raise bad_value("$geometry is required for geo near query")

    def _take_geometry(self, value: Any) -> None:
        try:
            self._take_point(value)
        except MongoError as error:
            complaint = "invalid point in geo near query $geometry argument"
            raise bad_value(f"{complaint}: {render(as_object(value))}  {error.message}") from None
        if not self.is_geojson:
            raise bad_value(f"$near requires geojson point, given {render(as_object(value))}")

    def _take_point(self, value: Any) -> None:
        if type(value) is list or starts_with_number(value):
            self.centre = parse_pair(value)
            return
        kind = (geojson_type(value) or "unknown") if "type" in value else "Point"
        if kind != "Point":
            raise bad_value(f"Expected geojson geometry with type Point, but got type {kind}")
        self.centre, self.is_geojson = parse_point(value), True

    def _take_limit(self, name: str, value: Any, codes: tuple[int, int] | None) -> None:
        not_a_number, negative = codes or (2, 2)
        if type(value) not in NUMBER_TYPES:
            raise MongoError(not_a_number, f"{name} must be a number")
        limit = self._limits[name] = as_double(value)
        if not limit >= 0 or (limit == inf and codes is None):
            raise MongoError(negative, f"{name} must be non-negative")

    def matches(self, document: Document) -> bool:
        return True

    def serialize(self) -> Document:
        return {self.path: self.spec}

    def measure_each(self, documents: list[Document]) -> list[tuple[float, Any]]:
        values = documents
        for name in self._parts:
            values = field_of(values, name)
        return [
            self._measure(document) if point is None else (self._distance_to(point), value)
            for document, value, point in zip(documents, values, usual_points(values))
        ]

    def _measure(self, document: Document) -> tuple[float, Any]:
        """The distance to the document's nearest location, and that location as it is stored."""
        least, nearest = inf, None
        for value in values_at(document, self._parts):
            distance = self._distance(value)
            if distance is None and type(value) in (list, dict):
                for item in items_of(value):
                    if (distance := self._distance(item)) is not None and distance < least:
                        least, nearest = distance, item
            elif distance is not None and distance < least:
                least, nearest = distance, value
        return least, nearest

    def _distance(self, value: Any) -> float | None:
        location = stored_location(value)
        if isinstance(location, tuple):
            if not self.spherical or is_on_earth(location):
                return self._distance_to(location)
        elif location is not None and self.spherical:
            return location.distance(self.vector) * EARTH_RADIUS
        return None

    def _distance_to(self, point: Pair) -> float:
        if self.spherical:
            return angle(self.vector, unit_vector(point[0], point[1])) * EARTH_RADIUS
        return flat_distance(self.centre, point)
