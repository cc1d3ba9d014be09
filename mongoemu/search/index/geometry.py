"""GeoJSON as Lucene treats it: edges are straight lines in the plane of longitude and latitude."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from mongoemu.search.syntax import Spec

Point = tuple[float, float]
Edge = tuple[Point, Point]
_TYPES = ("LineString", "Point", "Polygon")


class Shape(NamedTuple):
    type: str
    lines: tuple[tuple[Point, ...], ...]  # for a polygon: its outer ring, then its holes

    def edges(self) -> list[Edge]:
        if self.type == "Point":
            return [(self.lines[0][0], self.lines[0][0])]
        return [edge for line in self.lines for edge in pairwise(line)]

    def holds(self, point: Point) -> bool:
        edges = self.edges()
        if any(_touches(edge, point) for edge in edges):
            return True
        return self.type == "Polygon" and _encloses(edges, point)


Geometry = tuple[Shape, ...]


def read_geometry(spec: Spec, is_strict: bool = True) -> Geometry:
    """`is_strict` refuses fields other than GeoJSON's, as in a query. Documents may have them."""
    fields = spec.fields()
    kind = fields["type"].choice(
        *_TYPES, *(f"Multi{each}" for each in _TYPES), "GeometryCollection"
    )
    if kind == "GeometryCollection":
        parts = fields["geometries"].array(may_be_empty=True)
        shapes = tuple(shape for part in parts for shape in read_geometry(part, is_strict=False))
    elif kind.startswith("Multi"):
        parts = fields["coordinates"].array(may_be_empty=True)
        shapes = tuple(_shape(kind.removeprefix("Multi"), part) for part in parts)
    else:
        shapes = (_shape(kind, fields["coordinates"]),)
    if is_strict:
        fields.refuse_unknown()
    return shapes


def read_point(spec: Spec) -> Point:
    shapes = read_geometry(spec)
    if spec.value["type"] != "Point":
        spec.fail(f"Expected type to be Point, got {spec.value['type']}")
    return shapes[0].lines[0][0]


def _shape(kind: str, spec: Spec) -> Shape:
    if kind == "Point":
        return Shape(kind, ((_position(spec),),))
    if kind == "LineString":
        return Shape(kind, (_line(spec, 2),))
    rings = tuple(_line(ring, 4) for ring in spec.array())
    if any(ring[0] != ring[-1] for ring in rings):
        spec.fail("polygon rings must be closed (last position == first position)")
    return Shape(kind, rings)


def _line(spec: Spec, least: int) -> tuple[Point, ...]:
    points = tuple(map(_position, spec.array(may_be_empty=True)))
    if len(points) < least:
        spec.fail(f"at least {least} positions must be present (found {len(points)})")
    return points


def _position(spec: Spec) -> Point:
    numbers = [each.number() for each in spec.array(may_be_empty=True)]
    if len(numbers) < 2:
        spec.fail("at least 2 numbers must be present in a coordinate")
    for name, number, most in zip(("longitude", "latitude"), numbers, (180.0, 90.0)):
        if abs(number) > most:
            spec.fail(f"invalid {name} {number}; must be between {-most} and {most}")
    return numbers[0], numbers[1]


def _side(edge: Edge, point: Point) -> float:
    """Positive on the left of the edge's line, and zero on it."""
    (ax, ay), (bx, by) = edge
    return (bx - ax) * (point[1] - ay) - (by - ay) * (point[0] - ax)


def _touches(edge: Edge, point: Point) -> bool:
    (ax, ay), (bx, by) = edge
    x, y = point
    return (
        min(ax, bx) <= x <= max(ax, bx)
        and min(ay, by) <= y <= max(ay, by)
        and not _side(edge, point)
    )


def _encloses(edges: list[Edge], point: Point) -> bool:
    """Whether a ray from the point to the east crosses an odd number of edges."""
    crossed = [(a, b) for a, b in edges if (a[1] > point[1]) != (b[1] > point[1])]
    return sum((_side((a, b), point) > 0) == (b[1] > a[1]) for a, b in crossed) % 2 == 1


def _meetings(edge: Edge, others: list[Edge]) -> Iterator[Point]:
    """Where other edges cross or touch this one."""
    (ax, ay), (bx, by) = edge
    for other in others:
        yield from (end for end in other if _touches(edge, end))
        first, second = _side(other, edge[0]), _side(other, edge[1])
        if first * second < 0 and _side(edge, other[0]) * _side(edge, other[1]) < 0:
            part = first / (first - second)
            yield ax + part * (bx - ax), ay + part * (by - ay)


def _samples(shape: Shape, others: list[Edge]) -> Iterator[Point]:
    """Points that stand for a shape's outline: its corners, and the midpoints between crossings."""
    for edge in shape.edges():
        yield from edge
        for (ax, ay), (bx, by) in pairwise(sorted({*edge, *_meetings(edge, others)})):
            yield (ax + bx) / 2, (ay + by) / 2


def intersect(first: Geometry, second: Geometry) -> bool:
    return any(
        any(map(one.holds, other.lines[0]))
        or any(map(other.holds, one.lines[0]))
        or any(any(_meetings(edge, other.edges())) for edge in one.edges())
        for one in first
        for other in second
    )


def covers(outer: Geometry, inner: Geometry) -> bool:
    return bool(inner) and all(any(_covers(one, shape) for one in outer) for shape in inner)


def _covers(outer: Shape, inner: Shape) -> bool:
    if not all(map(outer.holds, _samples(inner, outer.edges()))):
        return False
    if inner.type != "Polygon":
        return True
    # The outline is inside, but it may still enclose one of the outer polygon's holes.
    edges = inner.edges()
    return outer.type == "Polygon" and not any(
        _encloses(edges, point) and not any(_touches(edge, point) for edge in edges)
        for hole in outer.lines[1:]
        for point in hole
    )
