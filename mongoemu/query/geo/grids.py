"""The cells that geospatial indexes are keyed by: each has four children, down to the leaves.

A cell's id is its place along a space-filling curve, then a one, then zeros. So the ids of all
cells within one cell form a range, with its own in the middle. The curves are mongod's (S2's
Hilbert curve and the geohash), and so a scan meets points in the same order.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from math import sqrt
from typing import NamedTuple

from mongoemu.query.geo.sphere import Vector, angle, chord, normalized, unit_vector

Box = tuple[float, float, float, float]
"""(min x, min y, max x, max y)."""


class Cell(NamedTuple):
    """A grid cell. `i` and `j` are its column and row among the face's cells of that level."""

    face: int
    level: int
    i: int
    j: int

    def children(self) -> list["Cell"]:
        face, level, i, j = self
        return [Cell(face, level + 1, 2 * i + a, 2 * j + b) for a in (0, 1) for b in (0, 1)]


class Grid:
    faces: int
    depth: int

    def leaf_id(self, face: int, i: int, j: int) -> int:
        raise NotImplementedError

    def id_of(self, cell: Cell) -> int:
        shift = self.depth - cell.level
        return self.ancestor(self.leaf_id(cell.face, cell.i << shift, cell.j << shift), cell.level)

    def ancestor(self, cell_id: int, level: int) -> int:
        last_bit = 1 << 2 * (self.depth - level)
        return cell_id & -last_bit | last_bit

    def span(self, cell: Cell) -> tuple[int, int]:
        """The ids of the first and last leaf cells within the cell."""
        middle, reach = self.id_of(cell), (1 << 2 * (self.depth - cell.level)) - 1
        return middle - reach, middle + reach

    def _cells_over(self, face: int, box: tuple[int, int, int, int], finer: int) -> Iterator[Cell]:
        """Cells that cover a box of leaves: at most 2 by 2, doubling with each level `finer`."""
        i, j, last_i, last_j = box
        shift = max(0, max(last_i - i, last_j - j).bit_length() - finer)
        columns = range(i >> shift, (last_i >> shift) + 1)
        rows = range(j >> shift, (last_j >> shift) + 1)
        return (Cell(face, self.depth - shift, *place) for place in product(columns, rows))


# For each of the curve's four orientations, the place along it of each quarter, by `2 * i + j`;
# and how the orientation changes at each place.
_PLACES = ((0, 1, 3, 2), (0, 3, 1, 2), (2, 3, 1, 0), (2, 1, 3, 0))
_TWISTS = (1, 0, 0, 3)


def _hilbert_steps(levels: int) -> list[int]:
    """A table from bits of i and j and an orientation to curve position and next orientation."""
    steps = list(range(4))
    for level in range(levels):
        mask, coarser, steps = (1 << level + 1) - 1, steps, []
        for i, j, start in product(range(mask + 1), range(mask + 1), range(4)):
            step = coarser[((i >> 1 << level) + (j >> 1) << 2) + start]
            place = _PLACES[step & 3][2 * (i & 1) + (j & 1)]
            steps.append((step & ~3 | place) << 2 | (step & 3 ^ _TWISTS[place]))
    return steps


_STEPS = _hilbert_steps(5)
_LEAVES = 1 << 30  # leaf cells along a face's side
_LEAST_HEIGHT = 0.577  # 1 / sqrt(3): the least that a point on a face extends along its normal
_MARGIN = 1e-8  # radians: a point in the same leaf cell as a region's edge may match too
_WIDEST_CELL = 1.25  # radians from a cell's centre to a corner, at level 0; it halves with each


def _on_face(face: int, point: Vector) -> Vector:
    """The point in a cube face's coordinates: along its two axes, and along its normal."""
    x, y, z = point
    if face < 3:
        return (y, z, x) if face == 0 else (-x, z, y) if face == 1 else (-x, -y, z)
    return (-z, -y, -x) if face == 3 else (-z, x, -y) if face == 4 else (y, x, -z)


def _off_face(face: int, u: float, v: float) -> Vector:
    on_cube = ((1, u, v), (-u, 1, v), (-u, -v, 1), (-1, -v, -u), (v, -1, -u), (v, u, -1))
    return normalized(on_cube[face])


def _leaf_at(u: float) -> int:
    """The leaf column or row at face coordinate `u`, by S2's quadratic projection."""
    share = 0.5 * sqrt(1.0 + 3.0 * u) if u >= 0.0 else 1.0 - 0.5 * sqrt(1.0 - 3.0 * u)
    leaf = round(_LEAVES * share - 0.5)
    return 0 if leaf < 0 else leaf if leaf < _LEAVES else _LEAVES - 1


def _coordinate(share: float) -> float:
    if share >= 0.5:
        return (1 / 3) * (4 * share * share - 1)
    return (1 / 3) * (1 - 4 * (1 - share) * (1 - share))


class SphereGrid(Grid):
    """The six faces of a cube around the sphere."""

    faces = 6
    depth = 30

    def leaf(self, point: Vector) -> tuple[int, int, int]:
        x, y, z = abs(point[0]), abs(point[1]), abs(point[2])
        axis = (0 if x > z else 2) if x > y else (1 if y > z else 2)
        face = axis + 3 if point[axis] < 0 else axis
        u, v, height = _on_face(face, point)
        return face, _leaf_at(u / height), _leaf_at(v / height)

    def leaf_id(self, face: int, i: int, j: int) -> int:
        place = face if face < 4 else face - 8  # ids are signed 64-bit integers
        step = face & 1
        for shift in (25, 20, 15, 10, 5, 0):
            step = _STEPS[(i >> shift & 31) * 128 + (j >> shift & 31) * 4 + (step & 3)]
            place = place * 1024 + (step >> 2)
        return 2 * place + 1

    def id_at(self, point: tuple[float, float]) -> int:
        """The id of the leaf cell at a longitude and latitude."""
        face, i, j = self.leaf(unit_vector(point[0], point[1]))
        return self.leaf_id(face, i, j)

    def leaf_corners(self, point: Vector) -> list[Vector]:
        """The corners of the leaf cell that holds the point, anticlockwise."""
        face, i, j = self.leaf(point)
        return [
            _off_face(face, _coordinate((i + a) / _LEAVES), _coordinate((j + b) / _LEAVES))
            for a, b in ((0, 0), (1, 0), (1, 1), (0, 1))
        ]

    def circle_around(self, cell: Cell) -> tuple[Vector, float]:
        face, level, i, j = cell
        size = 0.5**level
        centre = _off_face(face, _coordinate((i + 0.5) * size), _coordinate((j + 0.5) * size))
        return centre, _WIDEST_CELL * size

    def covering(self, centre: Vector, radius: float, finer: int = 0) -> Iterator[Cell]:
        """Cells that together hold a circle."""
        reach = chord(radius) + _MARGIN
        for face in range(self.faces):
            u, v, height = _on_face(face, centre)
            low, high = max(height - reach, _LEAST_HEIGHT), min(height + reach, 1)
            if low <= high:
                least = [min((each - reach) / low, (each - reach) / high) for each in (u, v)]
                most = [max((each + reach) / low, (each + reach) / high) for each in (u, v)]
                if max(least) <= 1 and min(most) >= -1:
                    i, j, last_i, last_j = map(_leaf_at, least + most)
                    cells = self._cells_over(face, (i, j, last_i, last_j), finer)
                    yield from (cell for cell in cells if self._reaches(cell, centre, radius))

    def _reaches(self, cell: Cell, centre: Vector, radius: float) -> bool:
        own_centre, own_radius = self.circle_around(cell)
        return angle(centre, own_centre) <= radius + own_radius + _MARGIN

    def covering_hull(self, points: Sequence[Vector], finer: int) -> list[Cell]:
        """Cells that cover the points' convex hull; empty unless all lie on one cube face."""
        leaves = list(map(self.leaf, points))
        if len({face for face, _, _ in leaves}) != 1:
            return []
        faces, columns, rows = zip(*leaves)
        box = min(columns) - 2, min(rows) - 2, max(columns) + 2, max(rows) + 2
        inside = min(box) >= 0 and max(box) < _LEAVES
        return list(self._cells_over(faces[0], box, finer)) if inside else []


SPHERE_GRID = SphereGrid()

# Each byte with its bits spread: 0b11 is 0b0101.
_SPREAD = [int(f"{byte:b}", 4) for byte in range(256)]


def _spread(bits: int) -> int:
    low = _SPREAD[bits & 255] | _SPREAD[bits >> 8 & 255] << 16
    return low | _SPREAD[bits >> 16 & 255] << 32 | _SPREAD[bits >> 24] << 48


class FlatGrid(Grid):
    """The grid of a 2d index: a square from `low` to `high` on both axes."""

    faces = 1

    def __init__(self, low: float, high: float, depth: int) -> None:
        self.low = low
        self.high = high
        self.depth = depth
        self._scale = 2**depth / (high - low)

    def leaf_at(self, coordinate: float) -> int:
        if coordinate >= self.high:
            return (1 << self.depth) - 1
        leaf = int((coordinate - self.low) * self._scale) if coordinate > self.low else 0
        return leaf - (leaf >> self.depth)

    def leaf_id(self, face: int, i: int, j: int) -> int:
        return _spread(i) << 2 | _spread(j) << 1 | 1

    def circle_around(self, cell: Cell) -> tuple[tuple[float, float], float]:
        size = (self.high - self.low) * 0.5**cell.level
        return (self.low + (cell.i + 0.5) * size, self.low + (cell.j + 0.5) * size), 0.71 * size

    def covering(self, box: Box, finer: int) -> Iterator[Cell]:
        i, j, last_i, last_j = map(self.leaf_at, box)
        return self._cells_over(0, (i, j, last_i, last_j), finer)
