"""Chains of edges on the sphere: lines, and the loops that enclose an area."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import pairwise
from math import atan2, cos, degrees, floor, pi, radians, tau

from mongoemu.query.geo.grids import Box
from mongoemu.query.geo.sphere import (
    Vector,
    add,
    angle,
    closest_on_edge,
    cross,
    crossing,
    degrees_of,
    dot,
    in_turn,
    normal,
    normalized,
    passes_over,
    perpendicular,
    turn,
)

Circle = tuple[Vector, float]
"""A centre, and a radius in radians."""

Edge = tuple[Vector, Vector]

# Longitudes are measured around an arbitrary pole, so that real edges never run along a meridian.
_POLE = normalized((0.00457, 1, 0.0321))
_FIRST_AXIS = perpendicular(_POLE)
_SECOND_AXIS = cross(_POLE, _FIRST_AXIS)
EVERYWHERE: Circle = (_POLE, pi)
_SLACK = 1e-8  # radians: a few leaf cells
_CLEAR = 1e-15
_FEW_EDGES = 8


def circle_around(vertices: Sequence[Vector]) -> Circle:
    """A bounding circle of the vertices and the edges between them."""
    centre = normalized(reduce(add, vertices))
    radius = max([angle(centre, vertex) for vertex in vertices])
    return (centre, radius) if any(centre) and radius < 1.5 else EVERYWHERE


def box_around(circle: Circle) -> Box:
    """The circle's bounding box in degrees; all longitudes near a pole or the antimeridian."""
    longitude, latitude = degrees_of(circle[0])
    height = degrees(circle[1]) + 1e-5
    width = height / cos(radians(min(abs(latitude) + height, 90)))
    if abs(longitude) + width >= 180:
        longitude, width = 0.0, 180.0
    return longitude - width, latitude - height, longitude + width, latitude + height


def are_apart(one: Circle, other: Circle) -> bool:
    return angle(one[0], other[0]) > one[1] + other[1] + _SLACK


def _longitudes(a: Vector, b: Vector) -> tuple[float, float]:
    """An edge's west and east longitudes, as fractions of a turn. Near a pole it spans them all."""
    west, east = sorted(
        [atan2(dot(end, _SECOND_AXIS), dot(end, _FIRST_AXIS)) / tau for end in (a, b)]
    )
    if max(abs(dot(a, _POLE)), abs(dot(b, _POLE))) > 0.999999 or abs(east - west - 0.5) < 1e-3:
        return 0, 1
    if east - west > 0.5:
        west, east = east, west + 1
    return west - 1e-6, east + 1e-6


class Line:
    """A chain of edges, indexed by strips of longitude so that a test looks at only a few."""

    def __init__(self, vertices: Sequence[Vector]) -> None:
        self.vertices = vertices
        self.edges: list[Edge] = list(pairwise(vertices))

    @cached_property
    def bound(self) -> Circle:
        return circle_around(self.vertices)

    @cached_property
    def _strips(self) -> tuple[int, dict[int, list[int]]]:
        """How many strips go round the sphere, and the numbers of the edges in each."""
        spans = [_longitudes(*edge) for edge in self.edges]
        count = max(1, int(len(spans) / sum(east - west for west, east in spans)))
        strips: dict[int, list[int]] = {}
        for number, (west, east) in enumerate(spans):
            for strip in range(floor(west * count), floor(east * count) + 1)[:count]:
                strips.setdefault(strip % count, []).append(number)
        return count, strips

    def edges_beside(self, a: Vector, b: Vector) -> Sequence[int]:
        """The numbers of the edges that may share a longitude with the edge ab, in order."""
        if len(self.edges) > _FEW_EDGES:
            count, strips = self._strips
            west, east = _longitudes(a, b)
            met = range(floor(west * count), floor(east * count) + 1)
            if len(met) < min(len(self.edges), count):
                return sorted({number for strip in met for number in strips.get(strip % count, ())})
        return range(len(self.edges))

    def meetings(self, other: "Line") -> Iterator[tuple[int, int, bool]]:
        """Yield (own edge, other's edge, whether they cross) for edges that meet."""
        for theirs, (a, b) in enumerate(other.edges):
            for own in self.edges_beside(a, b):
                if (crossed := crossing(a, b, *self.edges[own])) >= 0:
                    yield own, theirs, crossed > 0

    def meets(self, other: "Line") -> bool:
        return not are_apart(self.bound, other.bound) and any(self.meetings(other))

    def distance(self, point: Vector) -> float:
        return min([angle(point, closest_on_edge(point, *edge)) for edge in self.edges])

    def passes_close_to(self, point: Vector) -> bool:
        """A quick test that is true at least if an edge goes through the point's leaf cell."""
        x, y, z = point
        for number in self.edges_beside(point, point):
            left = self._normals[number]
            if -_SLACK < left[0] * x + left[1] * y + left[2] * z < _SLACK:
                return True
        return False

    @cached_property
    def _normals(self) -> list[Vector]:
        return [normalized(normal(*edge)) for edge in self.edges]


class Loop(Line):
    """The area to the left of a closed line. `corners` does not repeat the first at the end."""

    def __init__(self, corners: Sequence[Vector]) -> None:
        super().__init__([*corners, corners[0]])
        self.corners = corners

    def _wedges(self) -> Iterator[tuple[Vector, Vector, Vector]]:
        return zip([self.corners[-1], *self.corners], self.corners, self.vertices[1:])

    @cached_property
    def _is_plainly_convex(self) -> bool:
        """A quick convexity test. Past four corners, left turns may go round twice."""
        return len(self.corners) <= 4 and all(turn(a, b, c) > 0 for a, b, c in self._wedges())

    @cached_property
    def is_small(self) -> bool:
        """Whether it holds at most half of the sphere: on the whole, it turns left."""
        bends = (turn(a, b, c) * angle(normal(a, b), normal(b, c)) for a, b, c in self._wedges())
        return self._is_plainly_convex or sum(bends) >= -1e-14

    @cached_property
    def smaller_side(self) -> "Loop":
        if self.is_small:
            return self
        inverse = Loop(self.corners[::-1])
        inverse.is_small = True
        return inverse

    @cached_property
    def bound(self) -> Circle:
        return circle_around(self.corners) if self.is_small else EVERYWHERE

    def flaw(self) -> tuple[int, int, bool] | None:
        """Why it is invalid: (i, j, False) for equal corners, (i, j, True) for crossing edges."""
        first: dict[Vector, int] = {}
        for number, corner in enumerate(self.corners):
            if first.setdefault(corner, number) != number:
                return first[corner], number, False
        crossings = ((one, other, True) for other, one, crossed in self.meetings(self) if crossed)
        return None if self._is_plainly_convex else next(crossings, None)

    @cached_property
    def _holds_pole(self) -> bool:
        a, b, c = self.corners[:3]
        return in_turn(perpendicular(b), a, c, b) != self._separates_from_pole(b)

    def _separates_from_pole(self, point: Vector) -> bool:
        """Whether the arc from the pole to the point crosses an odd number of edges."""
        (x, y, z), (px, py, pz) = cross(_POLE, point), point
        separated = False
        for number in self.edges_beside(point, point):
            a, b = self.edges[number]
            side = x * b[0] + y * b[1] + z * b[2]
            apart = side * (x * a[0] + y * a[1] + z * a[2])
            if apart < _CLEAR:
                left = self._normals[number]
                own, poles = left[0] * px + left[1] * py + left[2] * pz, dot(left, _POLE)
                if apart < -_CLEAR and abs(own * poles) > _SLACK:
                    separated ^= own * side < 0 < poles * side
                else:
                    separated ^= passes_over(_POLE, point, a, b)
        return separated

    def holds(self, point: Vector) -> bool:
        if len(self.edges) <= _FEW_EDGES:
            (px, py, pz), depth = point, 1.0  # how far it is to the left of every edge
            for x, y, z in self._normals:
                if (left := x * px + y * py + z * pz) < depth:
                    depth = left
            if depth > _SLACK or (depth < -_SLACK and self._is_plainly_convex):
                return depth > 0
        return self._holds_pole != self._separates_from_pole(point)

    def _holds_start_of(self, other: "Loop") -> bool | None:
        """Whether the other loop's first corner is inside; None if it is a corner of both."""
        return None if other.corners[0] in self.corners else self.holds(other.corners[0])

    def _shared_corners(self, other: "Loop") -> Iterator[tuple[Vector, ...]]:
        """Yield each shared corner, its two neighbours in this loop, and its two in the other."""
        theirs = {corner: (before, after) for before, corner, after in other._wedges()}
        return ((b, a, c, *theirs[b]) for a, b, c in self._wedges() if b in theirs)

    def crosses(self, other: Line) -> bool:
        return any(crossed for _, _, crossed in self.meetings(other))

    def contains(self, other: "Loop") -> bool:
        if self._holds_start_of(other) is False or self.crosses(other):
            return False
        return not other._holds_start_of(self) and all(
            in_turn(after, their_after, their_before, corner)
            and in_turn(their_before, before, after, corner)
            for corner, before, after, their_before, their_after in self._shared_corners(other)
        )

    def overlaps(self, other: "Loop") -> bool:
        """Whether the two areas have more in common than corners and whole edges."""
        if self._holds_start_of(other) or other._holds_start_of(self) or self.crosses(other):
            return True
        return not all(
            in_turn(before, their_after, their_before, corner)
            and in_turn(their_before, after, before, corner)
            for corner, before, after, their_before, their_after in self._shared_corners(other)
        )
