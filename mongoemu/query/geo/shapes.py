"""Shapes on the sphere, and how they relate. A point stands for its whole leaf cell, about 1 cm."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from math import cos, pi

from mongoemu.query.geo.grids import SPHERE_GRID, Box, Cell
from mongoemu.query.geo.lines import (
    EVERYWHERE,
    Circle,
    Line,
    Loop,
    are_apart,
    box_around,
    circle_around,
)
from mongoemu.query.geo.sphere import (
    Vector,
    add,
    angle,
    cross,
    dot,
    normal,
    normalized,
    opposite,
    passes_over,
)

_LEAF_DIAGONAL = 3e-9  # radians, at most
_SHORTEST = 1e-16  # radians: a shorter piece of a line is only rounding
_NEGLIGIBLE = 1e-10  # radians of a line that may lie outside a polygon that contains it


def _leaf_of(point: Vector) -> Loop:
    return Loop(SPHERE_GRID.leaf_corners(point))


def _line_touches(line: Line, point: Vector) -> bool:
    if not line.passes_close_to(point):
        return False
    leaf = SPHERE_GRID.leaf(point)
    return leaf in map(SPHERE_GRID.leaf, line.vertices) or any(_leaf_of(point).meetings(line))


class Polygon:
    def __init__(self, shell: Loop, holes: Sequence[Loop] = ()) -> None:
        self.shell = shell
        self.holes = holes
        self.loops = [shell, *holes]

    def holds(self, point: Vector) -> bool:
        if not self.shell.holds(point):
            return False
        return not self.holes or not any(hole.holds(point) for hole in self.holes)

    def touches(self, point: Vector) -> bool:
        if self.holds(point):
            return True
        close = any(loop.passes_close_to(point) for loop in self.loops)
        return close and self._overlaps(Polygon(_leaf_of(point)))

    def distance(self, point: Vector) -> float:
        return 0.0 if self.holds(point) else min(loop.distance(point) for loop in self.loops)

    def contains(self, other: Line | Polygon) -> bool:
        if isinstance(other, Line):
            return all(inside or length < _NEGLIGIBLE for inside, length in self._pieces(other))
        return self.shell.contains(other.shell) and all(
            not hole.overlaps(other.shell) or any(own.contains(hole) for own in other.holes)
            for hole in self.holes
        )

    def intersects(self, other: Line | Polygon) -> bool:
        if isinstance(other, Line):
            return any(inside and length for inside, length in self._pieces(other))
        return not are_apart(self.shell.bound, other.shell.bound) and self._overlaps(other)

    def _overlaps(self, other: Polygon) -> bool:
        return self.shell.overlaps(other.shell) and not (
            any(hole.contains(other.shell) for hole in self.holes)
            or any(hole.contains(self.shell) for hole in other.holes)
        )

    def _pieces(self, line: Line) -> Iterator[tuple[bool, float]]:
        """The line, cut at the polygon's edges: whether each piece is inside, and its length."""
        inside = self.holds(line.vertices[0])
        for a, b in line.edges:
            cuts = sorted(
                _distance_to_crossing(a, b, *loop.edges[number])
                for loop in self.loops
                for number in loop.edges_beside(a, b)
                if passes_over(a, b, *loop.edges[number])
            )
            for start, end in pairwise([0, *cuts, angle(a, b)]):
                yield inside, end - start if end - start > _SHORTEST else 0
                inside = not inside
            inside = not inside


def _distance_to_crossing(a: Vector, b: Vector, c: Vector, d: Vector) -> float:
    if a in (c, d) or b in (c, d):
        return 0 if a in (c, d) else angle(a, b)
    point = normalized(cross(normal(a, b), normal(c, d)))
    if dot(point, add(add(a, b), add(c, d))) < 0:
        point = opposite(point)
    return min(angle(a, point), angle(a, b))


class Geometry:
    """Any GeoJSON geometry, as its parts."""

    def __init__(
        self,
        points: Sequence[Vector] = (),
        lines: Sequence[Line] = (),
        polygons: Sequence[Polygon] = (),
    ) -> None:
        self.points = points
        self.lines = lines
        self.polygons = polygons
        self.extents: list[Line | Polygon] = [*lines, *polygons]

    @property
    def is_big(self) -> bool:
        return any(type(polygon) is BigPolygon for polygon in self.polygons)

    @cached_property
    def _outline(self) -> list[Vector]:
        """The vertices that bound the geometry; empty if it covers over half of the sphere."""
        shells = [polygon.shell for polygon in self.polygons]
        if not all(shell.is_small for shell in shells):
            return []
        return [*self.points, *(each for line in (*self.lines, *shells) for each in line.vertices)]

    @cached_property
    def bound(self) -> Circle:
        return circle_around(self._outline) if self._outline else EVERYWHERE

    @cached_property
    def box(self) -> Box:
        return box_around(self.bound)

    def covering(self, finer: int = 0) -> list[Cell]:
        cells = SPHERE_GRID.covering_hull(self._outline, finer)
        return cells or list(SPHERE_GRID.covering(*self.bound, finer))

    @cached_property
    def _leaves(self) -> set[tuple[int, int, int]]:
        return set(map(SPHERE_GRID.leaf, self.points))

    def distance(self, point: Vector) -> float:
        distances = [angle(point, own) for own in self.points]
        return min(distances + [part.distance(point) for part in self.extents])

    def covers(self, point: Vector) -> bool:
        """Whether the point is in one of the geometry's polygons."""
        if dot(self.bound[0], point) >= self._least_cosine:
            for polygon in self.polygons:
                if polygon.touches(point):
                    return True
        return False

    @cached_property
    def _least_cosine(self) -> float:
        """The cosine of the bounding circle's radius, for a quick test by dot product."""
        return cos(min(self.bound[1] + _LEAF_DIAGONAL, pi)) - 1e-15

    def touches(self, point: Vector) -> bool:
        return (
            self.covers(point)
            or (bool(self.points) and SPHERE_GRID.leaf(point) in self._leaves)
            or any(_line_touches(line, point) for line in self.lines)
        )

    def contains(self, other: Geometry) -> bool:
        return all(map(self.covers, other.points)) and all(
            any(polygon.contains(part) for polygon in self.polygons) for part in other.extents
        )

    def intersects(self, other: Geometry) -> bool:
        return not are_apart(self.bound, other.bound) and (
            any(map(self.touches, other.points))
            or any(map(other.touches, self.points))
            or any(own.meets(line) for own in self.lines for line in other.lines)
            or any(own.intersects(part) for own in self.polygons for part in other.extents)
            or any(polygon.intersects(own) for own in self.lines for polygon in other.polygons)
        )


class BigPolygon(Polygon):
    """A strict-winding polygon, which may cover more than half of the sphere."""

    def contains(self, other: Line | Polygon) -> bool:
        if self.shell.is_small:
            return super().contains(other)
        return not Polygon(self.shell.smaller_side).intersects(other)

    def intersects(self, other: Line | Polygon) -> bool:
        if isinstance(other, Line):
            return self.shell.meets(other) or self.holds(other.vertices[0])
        if self.shell.is_small:
            return super().intersects(other)
        return not Polygon(self.shell.smaller_side).contains(other)


class Cap:
    """The region of `$centerSphere`."""

    def __init__(self, centre: Vector, radius: float) -> None:
        self.bound = centre, min(radius, pi)
        self.box = box_around(self.bound)

    def covering(self, finer: int) -> list[Cell]:
        return list(SPHERE_GRID.covering(*self.bound, finer))

    def covers(self, point: Vector) -> bool:
        centre, radius = self.bound
        beyond = angle(centre, point) - radius
        if not 0 < beyond < _LEAF_DIAGONAL:
            return beyond <= 0
        same_leaf = SPHERE_GRID.leaf(centre) == SPHERE_GRID.leaf(point)
        return same_leaf or _leaf_of(point).distance(centre) <= radius

    def contains(self, other: Geometry) -> bool:
        centre, radius = self.bound
        return all(map(self.covers, other.points)) and all(
            part.distance(opposite(centre)) >= pi - radius for part in other.extents
        )
