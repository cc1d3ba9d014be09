"""Points and edges on the unit sphere.

The arithmetic is done in the order in which mongod does it, so that distances have the same last
digit, and points that lie on an edge fall to the same side.
"""

from math import atan2, cos, degrees, pi, sin, sqrt

Vector = tuple[float, float, float]

EARTH_RADIUS = 6378100.0  # metres
RADIANS_PER_DEGREE = pi / 180

_ROUNDING = 0.8e-15  # the most that rounding can add to a determinant of unit vectors


def unit_vector(longitude: float, latitude: float) -> Vector:
    theta, phi = longitude * RADIANS_PER_DEGREE, latitude * RADIANS_PER_DEGREE
    across = cos(phi)
    return cos(theta) * across, sin(theta) * across, sin(phi)


def degrees_of(point: Vector) -> tuple[float, float]:
    """Longitude and latitude."""
    x, y, z = point
    return degrees(atan2(y, x)), degrees(atan2(z, sqrt(x * x + y * y)))


def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def add(a: Vector, b: Vector, times: float = 1.0) -> Vector:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


def opposite(a: Vector) -> Vector:
    return -a[0], -a[1], -a[2]


def normalized(a: Vector) -> Vector:
    length = sqrt(dot(a, a))
    scale = length and 1 / length
    return a[0] * scale, a[1] * scale, a[2] * scale


def angle(a: Vector, b: Vector) -> float:
    """The distance between two points, in radians."""
    (ax, ay, az), (bx, by, bz) = a, b
    x, y, z = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
    return atan2(sqrt(x * x + y * y + z * z), ax * bx + ay * by + az * bz)


def perpendicular(a: Vector) -> Vector:
    sizes = [abs(each) for each in a]
    skew = [0.012, 0.0053, 0.00457]
    skew[sizes.index(max(sizes)) - 1] = 1
    return normalized(cross(a, (skew[0], skew[1], skew[2])))


def normal(a: Vector, b: Vector) -> Vector:
    """A vector to the left of the edge, which stays accurate if the edge is very short."""
    product = cross(add(b, a), add(b, a, -1))
    return product if any(product) else perpendicular(a)


def turn(a: Vector, b: Vector, c: Vector) -> int:
    """1 if the points go anticlockwise, -1 if clockwise. It is 0 only if two of them are equal."""
    determinant = dot(cross(a, b), c)
    if abs(determinant) > _ROUNDING:
        return 1 if determinant > 0 else -1
    if a == b or b == c or c == a:
        return 0
    return _turn_of_nearly_collinear(a, b, c) or _turn_of_collinear(a, b, c)


def _sign(number: float) -> int:
    return (number > 0) - (number < 0)


def _side(a: Vector, b: Vector) -> tuple[Vector, int]:
    """The shorter of `a - b` and `a + b`, and the sign that `b` has in it."""
    sign = -1 if dot(a, b) > 0 else 1
    return add(a, b, sign), sign


def _turn_of_nearly_collinear(a: Vector, b: Vector, c: Vector) -> int:
    """`turn` with less rounding error, computed from the triangle's two shortest sides."""

    def from_corner(a: Vector, b: Vector, c: Vector) -> tuple[float, Vector, float]:
        (ab, sign), (bc, _), (ca, _) = _side(a, b), _side(b, c), _side(c, a)
        return dot(bc, bc), a, dot(cross(ab, ca), a) * sign

    corners = [from_corner(a, b, c), from_corner(b, c, a), from_corner(c, a, b)]
    return _sign(min(corners, key=lambda corner: (-corner[0], corner[1]))[2])


def _turn_of_collinear(a: Vector, b: Vector, c: Vector) -> int:
    """`turn` for collinear points: break the tie by moving the sphere's centre very slightly."""
    for axis in range(3):
        u, v = (axis + 1) % 3, (axis + 2) % 3
        if total := sum(_sign(p[u] * q[v] - p[v] * q[u]) for p, q in ((a, b), (b, c), (c, a))):
            return _sign(total)
    return 0


def in_turn(a: Vector, b: Vector, c: Vector, centre: Vector) -> bool:
    """Whether a sweep anticlockwise round the centre meets `a`, `b` and `c` in this order."""
    turns = turn(b, centre, a) >= 0, turn(c, centre, b) >= 0, turn(a, centre, c) > 0
    return sum(turns) >= 2


def crossing(a: Vector, b: Vector, c: Vector, d: Vector) -> int:
    """1 if the edges ab and cd cross, 0 if they share a vertex, else -1."""
    if a in (c, d) or b in (c, d):
        return 0
    side = turn(a, b, d)
    return 1 if side == -turn(a, b, c) == -turn(c, d, b) == turn(c, d, a) != 0 else -1


def passes_over(a: Vector, b: Vector, c: Vector, d: Vector) -> bool:
    """Whether edges ab and cd cross, counting shared vertices so that point-in-loop tests agree."""
    if crossed := crossing(a, b, c, d):
        return crossed > 0
    if a == b or c == d:
        return False
    shared, own = (a, b) if a in (c, d) else (b, a)
    return in_turn(perpendicular(shared), c if shared == d else d, own, shared)


def closest_on_edge(point: Vector, a: Vector, b: Vector) -> Vector:
    left = normal(a, b)
    projected = add(point, left, -(dot(point, left) / dot(left, left)))
    if dot(cross(projected, left), a) > 0 and dot(cross(left, projected), b) > 0:
        return normalized(projected)
    to_a, to_b = add(point, a, -1), add(point, b, -1)
    return a if dot(to_a, to_a) <= dot(to_b, to_b) else b


def chord(radians: float) -> float:
    return 2 * sin(min(radians, pi) / 2)
