"""The use of a geospatial index: ranges of cells for a region, or a search outward for `$near`."""

from collections.abc import Iterator, Sequence

from mongoemu.query.geo.grids import Cell
from mongoemu.query.geo.near import Near
from mongoemu.query.geo.plane import Rectangle
from mongoemu.query.geo.regions import GeoMatch, Region
from mongoemu.query.geo.shapes import Cap
from mongoemu.query.indexes.kinds.geo import Flat, Geospatial
from mongoemu.query.metadata import provide
from mongoemu.query.planner.access import Access, Candidate, Goal
from mongoemu.query.planner.bounds.intervals import EVERYTHING, Intervals, between, union
from mongoemu.query.planner.steps.nearest import NearScan
from mongoemu.versions import Profile
from mongoemu_storage.indexes import Index
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import clamped_long

_COARSE, _FINE = 1, 3  # levels: about 5 cells cover a region, or about 40
_FEW = 80


def _check_version(index: Index, profile: Profile) -> None:
    version = clamped_long(index.spec.get("2dsphereIndexVersion", 1))
    if version > profile.sphere_index_version:
        message = f"its 2dsphereIndexVersion is {version}; drop it and create it again"
        error = MongoError(codes.CannotCreateIndex, message)
        raise error.within(profile.cannot_use(f"index {index.name}"))


class GeoAccess(Access):
    definition: Geospatial
    near: Near | None = None

    @classmethod
    def candidates(cls, index: Index, goal: Goal, hinted: bool) -> Iterator[Candidate]:
        access = cls(index, goal)
        access.near = next(
            (n for n in goal.conditions if type(n) is Near and access.serves(n)), None
        )
        if access.has_every_match() and access.bind():
            _check_version(index, goal.query.context.profile)
            yield access.candidate() if access.near is None else access.searching(access.near)
        elif hinted:
            yield cls(index, goal).unbounded()

    def serves(self, node: Near) -> bool:
        """Whether it serves this `$near`: 2d takes no GeoJSON, 2dsphere no flat distance."""
        if self.definition.pattern.get(node.path) != self.definition.kind:
            return False
        return not node.is_geojson if type(self.definition) is Flat else node.spherical

    def bind(self) -> bool:
        """Work out the bounds. The index is sparse, so the filter must require a location."""
        self.bounds = [self.bind_field(0)]
        if not (self.used or self._is_located(0) or (self.near and self.goal.query.hint)):
            return False
        self.bounds += map(self.bind_field, range(1, len(self.fields)))
        self.met = []  # a key's fields may come from different elements of one array
        return any(map(self._is_located, self.definition.geo_fields))

    def _is_located(self, place: int) -> bool:
        if self.near is not None and self.near.path == self.fields[place]:
            return True
        return place in self.definition.geo_fields and self.bounds[place] != [EVERYTHING]

    def bind_field(self, place: int) -> Intervals:
        if place not in self.definition.geo_fields:
            return super().bind_field(place)
        if self.near is None or self.near.path != self.fields[place]:
            for predicate in self.goal.predicates.get(self.fields[place], ()):
                node = predicate.node
                if type(node) is GeoMatch and (cells := self._covering(node.region, _COARSE)):
                    self.used.append((self.paths[place], predicate))
                    if not place and self._has_few(intervals := self._intervals(cells)):
                        return intervals
                    return self._intervals(self._covering(node.region, _FINE))
        return [EVERYTHING]

    def _has_few(self, intervals: Intervals) -> bool:
        """Whether the intervals hold so few entries that a finer covering would not pay."""
        return sum([self.index.estimate(each.low, each.high) for each in intervals]) < _FEW

    def _covering(self, region: Region, finer: int) -> list[Cell]:
        """The cells that cover the region; empty if this kind of index cannot serve it."""
        if not isinstance(self.definition, Flat):
            return [] if isinstance(region, Rectangle) else region.covering(finer)
        if isinstance(region, Rectangle | Cap):
            return list(self.definition.grid.covering(region.box, finer))
        return []

    def _intervals(self, cells: list[Cell]) -> Intervals:
        """All keys within the cells, and those of the larger cells that hold them."""
        grid, levels = self.definition.grid, self.definition.coarse_levels
        spans = {grid.span(cell): cell.level for cell in cells}
        above = {
            grid.ancestor(first, coarser)
            for (first, _), level in spans.items()
            for coarser in levels
            if coarser < level
        }
        # Extending each range by one id lets adjacent cells merge into one range.
        ranges = [(first, last + 2) for first, last in spans] + [(id, id + 1) for id in above]
        return union(between(low, high, False) for low, high in ranges)

    def orders_by(self, place: int, bounds: Sequence[Intervals]) -> bool:
        return False

    def searching(self, near: Near) -> Candidate:
        annotates = provide(self.goal.query.context, "geoNearDistance", "geoNearPoint")
        scan = NearScan(self.index, self.bounds, near, annotates)
        return Candidate(scan, (scan,), [near], False)
