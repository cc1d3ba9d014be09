"""The operators on GeoJSON: `geoWithin`, `geoShape`, and `near` with a point."""

import math
from collections.abc import Callable

import numpy as np

from mongoemu.search.index.columns import Labels, starts_of_runs
from mongoemu.search.index.geometry import (
    Geometry,
    Point,
    covers,
    intersect,
    read_geometry,
    read_point,
)
from mongoemu.search.operators.registry import Operator, Place, operator
from mongoemu.search.queries.boolean import any_of
from mongoemu.search.queries.query import Query, Scored
from mongoemu.search.reader import Reader
from mongoemu.search.syntax import Fields, Spec, invalid

DISTANCE_SCORE = "Distance score, computed as pivot / (pivot + distance)"
_EARTH_RADIUS = 6_371_008.7714
_STEPS = 360 / 2**32, 180 / 2**32


def _on_grid(point: Point, rounding: Callable[[float], int] = math.floor) -> Point:
    """Round a point as Lucene does, which stores a coordinate in 32 bits: to about a centimetre."""
    x, y = (min(rounding(each / step), 2**31 - 1) * step for each, step in zip(point, _STEPS))
    return x, y


def _metres(first: Point, second: Point) -> float:
    (x1, y1), (x2, y2) = map(math.radians, first), map(math.radians, second)
    half = math.sin((y1 - y2) / 2) ** 2 + math.cos(y1) * math.cos(y2) * math.sin((x1 - x2) / 2) ** 2
    return 2 * _EARTH_RADIUS * math.asin(min(1, math.sqrt(half)))


def _points(reader: Reader, path: str, name: str) -> Labels:
    if not ((field := reader.field(path)) and "geo" in field.types):
        raise invalid(f"{name} requires path '{path}' to be indexed as 'geo'")
    return reader.labels(path, "point")


def near_point(reader: Reader, path: str, origin: Point, pivot: float) -> Query:
    points = _points(reader, path, "near with a geo point origin")
    slots, codes = points.entries()
    current = reader.current[slots]
    distances = np.array([_metres(origin, _on_grid(point)) for point in points.codes])
    starts = starts_of_runs(slots := slots[current])
    nearest = np.minimum.reduceat(distances[codes[current]], starts)
    scores = (pivot / (pivot + nearest)).astype(np.float32)
    return Scored(slots[starts], scores, DISTANCE_SCORE)


def _region(kind: str, spec: Spec) -> Callable[[Point], bool]:
    if kind == "geometry":
        polygons = read_geometry(spec)
        if spec.value["type"] not in ("Polygon", "MultiPolygon"):
            spec.fail("Geometry must be a Polygon")
        return lambda point: any(polygon.holds(point) for polygon in polygons)
    with spec.fields() as fields:
        if kind == "circle":
            centre, radius = read_point(fields["center"]), fields["radius"].nonnegative_number()
            return lambda point: _metres(centre, point) <= radius
        low, high = read_point(fields["bottomLeft"]), read_point(fields["topRight"])
        for name, first, second in zip(("longitude", "latitude"), low, high):
            if first >= second:
                spec.fail(f"bottomLeft.{name} must be smaller than topRight.{name}")
        (left, bottom), (right, top) = _on_grid(low, math.ceil), _on_grid(high)
        return lambda point: left <= point[0] <= right and bottom <= point[1] <= top


@operator("geoWithin")
def _geo_within(fields: Fields, place: Place) -> Operator:
    paths, kind = place.paths(fields), fields.exactly_one("circle", "box", "geometry")
    holds = _region(kind, fields[kind])

    def within(reader: Reader, path: str) -> Query:
        slots = _points(reader, path, "geoWithin").where(lambda point: holds(_on_grid(point)))
        return reader.matching(slots, f"$type:geoPoint/{path}")

    return lambda reader: any_of([within(reader, path) for path in paths])


@operator("geoShape")
def _geo_shape(fields: Fields, place: Place) -> Operator:
    paths, asked = place.paths(fields), read_geometry(fields["geometry"])
    relation = fields["relation"].choice("contains", "disjoint", "intersects", "within")
    if not asked:
        fields.fail("must be more than one geometry present")
    for shape in asked if relation == "within" else ():
        if shape.type != "Polygon":
            what = "points" if shape.type == "Point" else "lines"
            fields.fail(f"cannot use relation 'within' with {what}")

    def is_related(held: Geometry) -> bool:
        if relation in ("contains", "within"):
            return covers(held, asked) if relation == "contains" else covers(asked, held)
        return intersect(held, asked) == (relation == "intersects")

    def related(reader: Reader, path: str) -> Query:
        if not ((field := reader.field(path)) and field.has_shapes):
            raise invalid(
                f"geoShape requires path '{path}' to be indexed as 'geo' with indexShapes=true"
            )
        shapes = reader.labels(path, "shape")
        slots = shapes.where(is_related)
        if relation in ("disjoint", "within"):  # these must hold for each element of an array
            slots = np.setdiff1d(slots, shapes.where(lambda held: not is_related(held)))
        return reader.matching(slots, f"$type:geoShape/{path}")

    return lambda reader: any_of([related(reader, path) for path in paths])
