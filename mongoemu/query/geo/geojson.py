"""Parses GeoJSON and legacy coordinate pairs, with mongod's errors for invalid ones."""

from collections.abc import Callable, Sequence
from itertools import groupby, permutations
from math import isfinite
from typing import Any

from mongoemu.query.geo.lines import Edge, Line, Loop, are_apart
from mongoemu.query.geo.plane import Pair
from mongoemu.query.geo.shapes import BigPolygon, Geometry, Polygon
from mongoemu.query.geo.sphere import Vector, degrees_of, unit_vector
from mongoemu.query.numbers import as_double
from mongoemu_storage.values.columns import kept_by_columns
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import MISSING, NUMBER_TYPES, Document, type_name

Location = Pair | Geometry
"""A single point stays a pair of coordinates, since it has a place on the plane too."""

_USUAL_CRS = ("urn:ogc:def:crs:OGC:1.3:CRS84", "EPSG:4326")
_STRICT_CRS = "urn:x-mongodb:crs:strictwinding:EPSG:4326"
_PLAIN_NUMBERS = (float, int)


def items_of(value: list[Any] | Document) -> list[Any]:
    return value if isinstance(value, list) else list(value.values())


def as_object(value: list[Any] | Document) -> Document:
    """An array as an object with the fields "0", "1", ...; an object as it is."""
    return value if isinstance(value, dict) else {str(n): item for n, item in enumerate(value)}


def is_on_earth(pair: Pair) -> bool:
    return -180 <= pair[0] <= 180 and -90 <= pair[1] <= 90


def starts_with_number(value: list[Any] | Document) -> bool:
    return type(next(iter(items_of(value)), None)) in NUMBER_TYPES


def _wrong_type(complaint: str, value: Any) -> MongoError:
    return bad_value(f"{complaint}, instead got type {type_name(value)}")


def _array(value: Any, complaint: str) -> list[Any]:
    if type(value) is not list:
        raise _wrong_type(complaint, value)
    return value


def parse_pair(value: Any, allow_more: bool = False) -> Pair:
    if type(value) not in (list, dict):
        raise _wrong_type("Point must be an array or object", value)
    items = items_of(value)
    for item in [*items[:2], MISSING, MISSING][:2]:
        if type(item) not in NUMBER_TYPES:
            raise _wrong_type("Point must only contain numeric elements", item)
    if len(items) > 2 and not allow_more:
        raise bad_value("Point must only contain two numeric elements")
    x, y = as_double(items[0]), as_double(items[1])
    if not (isfinite(x) and isfinite(y)):
        raise bad_value("Point coordinates must be finite numbers")
    return x, y


def on_earth(pair: Pair) -> Pair:
    if not is_on_earth(pair):
        raise bad_value(f"Longitude/latitude is out of bounds, lng: {pair[0]:g} lat: {pair[1]:g}")
    return pair


def usual_point(value: Any) -> Pair | None:
    """A fast parse of a valid `[lng, lat]` or GeoJSON Point; None for anything else."""
    if type(value) is dict and len(value) == 2 and value.get("type") == "Point":
        value = value.get("coordinates")
    if type(value) is list and len(value) == 2:
        x, y = value
        plain = type(x) in _PLAIN_NUMBERS and type(y) in _PLAIN_NUMBERS
        if plain and -180.0 <= x <= 180.0 and -90.0 <= y <= 90.0:
            return x + 0.0, y + 0.0
    return None


@kept_by_columns
def usual_points(values: list[Any]) -> list[Pair | None]:
    return list(map(usual_point, values))


def parse_location(value: list[Any] | Document, stored: bool = True) -> Location:
    """Parse GeoJSON or a legacy pair. In a `stored` pair, extra values may follow x and y."""
    if (pair := usual_point(value)) is not None:
        return pair
    if isinstance(value, list) or starts_with_number(value):
        return parse_pair(value, stored)
    kind = geojson_type(value)
    if kind is None:
        raise bad_value(f"unknown GeoJSON type: {render(value)}")
    return parse_point(value) if kind == "Point" else _PARSERS[kind](value)


def geojson_type(value: Document) -> str | None:
    kind = value.get("type")
    return kind if type(kind) is str and kind in _PARSERS else None


def parse_point(value: Document) -> Pair:
    _is_strict(value)
    return on_earth(parse_pair(value.get("coordinates", MISSING), True))


def _is_strict(value: Document, allowed: bool = False) -> bool:
    """Whether the `crs` is strict winding, where vertex order decides which side is inside."""
    if "crs" not in value:
        return False
    crs = value["crs"]
    if type(crs) is not dict:
        raise _wrong_type("GeoJSON CRS must be an object", crs)
    if crs.get("type") != "name":
        raise bad_value('GeoJSON CRS must have field "type": "name"')
    if type(properties := crs.get("properties", MISSING)) is not dict:
        raise _wrong_type('CRS must have field "properties" which is an object', properties)
    if type(name := properties.get("name", MISSING)) is not str:
        raise _wrong_type('In CRS, "properties.name" must be a string', name)
    if name not in (*_USUAL_CRS, _STRICT_CRS):
        raise bad_value(f"Unknown CRS name: {name}")
    if name == _STRICT_CRS and not allowed:
        raise bad_value("Strict winding order CRS is only supported by polygon")
    return name == _STRICT_CRS


def _vertices(value: Any) -> list[Vector]:
    return [
        unit_vector(
            *on_earth(parse_pair(_array(item, "GeoJSON coordinates must be an array"), True))
        )
        for item in _array(value, "GeoJSON coordinates must be an array of coordinates")
    ]


def _without_repeats(vertices: list[Vector]) -> list[Vector]:
    return [vertex for vertex, _ in groupby(vertices)]


def _line(value: Any) -> Line:
    vertices = _without_repeats(_vertices(value))
    if len(vertices) < 2:
        raise bad_value(
            "GeoJSON LineString must have at least 2 vertices, instead got "
            f"{len(vertices)} vertices: {render(value)}"
        )
    return Line(vertices)


def _loop(value: Any, shown: Any) -> Loop:
    vertices = _vertices(value)
    if not vertices:
        raise bad_value(f"Loop has no vertices: {render(value)}")
    if vertices[0] != vertices[-1]:
        complaint = "Loop is not closed, first vertex does not equal last vertex"
        raise bad_value(f"{complaint}: {render(value)}")
    corners = _without_repeats(vertices)[:-1]
    if len(corners) < 3:
        raise bad_value(
            f"Loop must have at least 3 different vertices, {len(corners)} unique vertices were "
            f"provided: {render(shown)}"
        )
    loop = Loop(corners)
    if flaw := loop.flaw():
        raise bad_value(f"Loop is not valid: {render(shown)} {_flaw_text(loop, *flaw)}")
    return loop


def _flaw_text(loop: Loop, one: int, other: int, crossing: bool) -> str:
    if not crossing:
        return f"Duplicate vertices: {one} and {other}"
    places = " and ".join(_edge_text(loop.edges[number]) for number in (one, other))
    return f"Edges {one} and {other} cross. Edge locations in degrees: {places}"


def _edge_text(edge: Edge) -> str:
    return "-".join(f"[{lat:.7f}, {lng:.7f}]" for lng, lat in map(degrees_of, edge))


def _polygon(value: Any) -> Polygon:
    loops: list[Loop] = []
    for ring in _array(value, "Polygon coordinates must be an array"):
        loops.append(_loop(ring, ring).smaller_side)
        if len(loops) > 1 and not loops[0].contains(loops[-1]):
            raise bad_value(
                "Secondary loops not contained by first exterior loop - secondary loops must be "
                f"holes: {render(ring)} first loop: {render(value[0])}"
            )
    if not loops:
        raise bad_value("Polygon has no loops.")
    if len(loops) > 1:
        _check_holes(loops, value)
    return Polygon(loops[0], loops[1:])


def _check_holes(loops: list[Loop], value: Any) -> None:
    owners: dict[frozenset[Vector], str] = {}
    for number, loop in enumerate(loops):
        for place, edge in enumerate(loop.edges):
            name = f"loop {number}, edge {place}"
            if (owner := owners.setdefault(frozenset(edge), name)) != name:
                complaint = f"Duplicate edge: {name} and {owner}"
                raise bad_value(f"Polygon isn't valid: {complaint} {render(value)}")
    pairs = [
        pair
        for pair in permutations(range(1, len(loops)), 2)
        if not are_apart(loops[pair[0]].bound, loops[pair[1]].bound)
    ]
    for one, other in pairs:
        if loops[one].crosses(loops[other]):
            raise bad_value(f"Polygon isn't valid: Loop {one} crosses loop {other} {render(value)}")
    if any(loops[one].contains(loops[other]) for one, other in pairs):
        raise bad_value(f"Polygon interior loops cannot be nested: {render(value)}")


def _any_polygon(value: Document) -> Geometry:
    rings = value.get("coordinates", MISSING)
    if not _is_strict(value, allowed=True):
        return Geometry(polygons=[_polygon(rings)])
    if len(_array(rings, "Coordinates of polygon must be an array")) != 1:
        raise bad_value(
            "Only one simple loop is allowed in a big polygon, instead provided "
            f"{len(rings)} loops: {render(rings)}"
        )
    return Geometry(polygons=[BigPolygon(_loop(rings[0], rings))])


def _coordinates(value: Document) -> Any:
    _is_strict(value)
    return value.get("coordinates", MISSING)


def _several(value: Document, parse: Callable[[Any], Any] | None = None) -> Sequence[Any]:
    coordinates, name = _coordinates(value), f"{value['type']} coordinates"
    if parse is None:
        parts = _vertices(coordinates)
    else:
        parts = list(map(parse, _array(coordinates, f"{name} must be an array")))
    if not parts:
        raise bad_value(f"{name} must have at least 1 element")
    return parts


def _collection(value: Document) -> Geometry:
    name = "GeometryCollection geometries"
    members = _array(value.get("geometries", MISSING), f"{name} must be an array")
    if not members:
        raise bad_value(f"{name} must have at least 1 element")
    parts = [_member(number, member) for number, member in enumerate(members)]
    return Geometry(
        [point for part in parts for point in part.points],
        [line for part in parts for line in part.lines],
        [polygon for part in parts for polygon in part.polygons],
    )


def _member(number: int, member: Any) -> Geometry:
    if type(member) is not dict:
        raise bad_value(
            f'Element {number} of "geometries" must be an object, instead got type '
            f"{type_name(member)}: {render(member)}"
        )
    kind = geojson_type(member)
    if kind is None:
        raise bad_value(f"Unknown GeoJSON type: {render(member)}")
    if kind == "GeometryCollection":
        raise bad_value(f"GeometryCollections cannot be nested: {render(member)}")
    return _PARSERS[kind](member)


_PARSERS: dict[str, Callable[[Document], Geometry]] = {
    "Point": lambda value: Geometry([unit_vector(*parse_point(value))]),
    "LineString": lambda value: Geometry(lines=[_line(_coordinates(value))]),
    "Polygon": _any_polygon,
    "MultiPoint": lambda value: Geometry(_several(value)),
    "MultiLineString": lambda value: Geometry(lines=_several(value, _line)),
    "MultiPolygon": lambda value: Geometry(polygons=_several(value, _polygon)),
    "GeometryCollection": _collection,
}


def stored_location(value: Any) -> Location | None:
    """The location in a document's value; None if no geospatial query can match that value."""
    if type(value) is not dict and type(value) is not list:
        return None
    try:
        location = parse_location(value)
    except MongoError:
        return None
    return None if isinstance(location, Geometry) and location.is_big else location
