"""The operators `$geoWithin` and `$geoIntersects`, and the regions that they take."""

from collections.abc import Callable
from typing import Any

from mongoemu.query.filters.nodes import Mask
from mongoemu.query.filters.traversal import PathNode
from mongoemu.query.geo.geojson import (
    is_on_earth,
    items_of,
    on_earth,
    parse_location,
    parse_pair,
    stored_location,
    usual_points,
)
from mongoemu.query.geo.plane import Disc, FlatPolygon, Pair, Rectangle
from mongoemu.query.geo.shapes import Cap, Geometry
from mongoemu.query.geo.sphere import unit_vector
from mongoemu.query.numbers import as_double
from mongoemu_storage.values.errors import bad_value
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import MISSING, NUMBER_TYPES, Document

Region = Rectangle | Cap | Geometry

_AREAS = ("Polygon", "MultiPolygon", "GeometryCollection")


class GeoMatch(PathNode):
    __slots__ = ("operator", "region", "spec")
    region: Region

    def __init__(self, path: str, operators: Document) -> None:
        self.path = path
        self.spec = operators
        (name, operand), *others = operators.items()
        if others:
            raise bad_value(f"can't parse extra field: {others[0][0]}: {render(others[0][1])}")
        self.operator = "$geoWithin" if name == "$within" else name
        region = _parse_operand(name, operand)
        if name == "$geoIntersects":
            if isinstance(region, tuple) and is_on_earth(region):
                region = Geometry([unit_vector(*region)])
            if not isinstance(region, Geometry | Cap):
                raise bad_value(_unsuitable("$geoIntersect", operators))
        elif isinstance(region, tuple) or (
            isinstance(region, Geometry) and operand["$geometry"]["type"] not in _AREAS
        ):
            raise bad_value(_unsuitable("$within", operators))
        self.region = region

    def condition(self) -> Document:
        return self.spec

    def mask_ends(self, values: list[Any]) -> Mask:
        """Which values match. Points outside the region's bounding box are ruled out first."""
        points, holds = usual_points(values), self._holds
        left, bottom, right, top = self.region.box
        mask = [
            p is not None and bottom <= p[1] <= top and left <= p[0] <= right and holds(p)
            for p in points
        ]
        if None in points:
            others = iter(super().mask_ends([v for v, p in zip(values, points) if p is None]))
            return [next(others) if p is None else passed for p, passed in zip(points, mask)]
        return mask

    def test(self, value: Any) -> bool:
        location, region = stored_location(value), self.region
        if isinstance(location, tuple):
            comparable = isinstance(region, Rectangle) or is_on_earth(location)
            return comparable and self._holds(location)
        if location is None or isinstance(region, Rectangle):
            return False
        if self.operator == "$geoWithin":
            return region.contains(location)
        return isinstance(region, Geometry) and region.intersects(location)

    def _holds(self, point: Pair) -> bool:
        region = self.region
        if isinstance(region, Rectangle):
            return region.holds(point)
        if self.operator == "$geoWithin":
            return region.covers(unit_vector(*point))
        return isinstance(region, Geometry) and region.touches(unit_vector(*point))


def _unsuitable(name: str, operators: Document) -> str:
    return f"{name} not supported with provided geometry: {render(operators)}"


def _parse_operand(operator: str, operand: Any) -> Region | Pair:
    if type(operand) is not dict:
        raise bad_value("geometry must be an object")
    region = None
    for name, value in operand.items():
        if region is not None and operator == "$geoWithin":
            shown = f"{operator}: {render(operand)}"
            raise bad_value(f"$geoWithin doesn't accept multiple shapes {shown}")
        if name == "$uniqueDocs":
            continue
        if name not in _SPECIFIERS or type(value) not in (list, dict):
            raise bad_value(f"unknown geo specifier: {name}: {render(value)}")
        region = _SPECIFIERS[name](value)
    if region is None:
        raise bad_value("geo query doesn't have any geometry")
    return region


def _box(value: Any) -> Rectangle:
    return Rectangle([parse_pair(corner) for corner in [*items_of(value), MISSING, MISSING][:2]])


def _circle(value: Any, check: Callable[[Pair], Pair] = lambda pair: pair) -> tuple[Pair, float]:
    items = items_of(value)
    centre, radius = [*items, MISSING, MISSING][:2]
    pair = check(parse_pair(centre))
    if type(radius) not in NUMBER_TYPES or not as_double(radius) >= 0:
        raise bad_value(f"Radius must be a non-negative number: {render(radius)}")
    if len(items) > 2:
        raise bad_value("Only 2 fields allowed for circular region, but more were provided")
    return pair, as_double(radius)


def _cap(value: Any) -> Cap:
    centre, radius = _circle(value, on_earth)
    return Cap(unit_vector(*centre), radius)


def _polygon(value: Any) -> FlatPolygon:
    corners = [parse_pair(corner) for corner in items_of(value)]
    if len(corners) < 3:
        raise bad_value(f"Polygon must have at least 3 points, instead got {len(corners)} vertices")
    return FlatPolygon(corners)


_SPECIFIERS: dict[str, Callable[[Any], Region | Pair]] = {
    "$box": _box,
    "$center": lambda value: Disc(*_circle(value)),
    "$centerSphere": _cap,
    "$geometry": lambda value: parse_location(value, stored=False),
    "$polygon": _polygon,
}
