"""The regions of the flat plane: `$box`, `$center` and `$polygon`."""

from collections.abc import Sequence
from itertools import pairwise
from math import sqrt

from mongoemu.query.geo.grids import Box

Pair = tuple[float, float]


def flat_distance(a: Pair, b: Pair) -> float:
    x, y = a[0] - b[0], a[1] - b[1]
    return sqrt(x * x + y * y) if x and y else abs(x or y)


class Rectangle:
    """The bounding rectangle of the points."""

    def __init__(self, points: Sequence[Pair]) -> None:
        xs, ys = zip(*points)
        self.box: Box = min(xs), min(ys), max(xs), max(ys)

    def holds(self, point: Pair) -> bool:
        left, bottom, right, top = self.box
        return left <= point[0] <= right and bottom <= point[1] <= top


class Disc(Rectangle):
    def __init__(self, centre: Pair, radius: float) -> None:
        reach = radius * (1 + 1e-9)
        super().__init__([(centre[0] + step, centre[1] + step) for step in (-reach, reach)])
        self.centre = centre
        self.radius = radius

    def holds(self, point: Pair) -> bool:
        return flat_distance(self.centre, point) <= self.radius


class FlatPolygon(Rectangle):
    def __init__(self, corners: Sequence[Pair]) -> None:
        super().__init__(corners)
        self.edges = list(pairwise([*corners, corners[0]]))

    def holds(self, point: Pair) -> bool:
        """Whether the point is inside: a ray from it to the right crosses an odd number of edges.

        Corners and axis-parallel edges count as inside; slanting edges only on the polygon's right.
        """
        if not super().holds(point):
            return False
        (x, y), inside = point, False
        for (ax, ay), (bx, by) in self.edges:
            if (ay <= y <= by or by <= y <= ay) and (x <= ax or x <= bx):
                if point == (ax, ay) or x == ax == bx or (ay == by and x >= min(ax, bx)):
                    return True
                if y > min(ay, by):
                    inside ^= ax == bx or x <= (y - ay) * (bx - ax) / (by - ay) + ax
        return inside
