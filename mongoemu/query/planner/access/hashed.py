"""The use of a hashed index, whose hashed field answers only equalities."""

from collections.abc import Sequence

from mongoemu.query.indexes.kinds.hashed import Hashed
from mongoemu.query.paths import Path
from mongoemu.query.planner.access import Access
from mongoemu.query.planner.bounds import Bounds
from mongoemu.query.planner.bounds.intervals import Intervals, is_everything, point, union
from mongoemu.query.planner.bounds.predicates import Predicate


class HashedAccess(Access):
    definition: Hashed

    def bounds_of(self, predicate: Predicate, place: int, arrays: list[Path]) -> Bounds | None:
        bounds = super().bounds_of(predicate, place, arrays)
        if bounds is None or place != self.definition.hashed_field:
            return bounds
        if is_everything(bounds.intervals):
            return bounds
        if not all(each.is_point for each in bounds.intervals):
            return None
        hashes = (self.definition.hash(each.low_value) for each in bounds.intervals)
        return Bounds(union(map(point, hashes)), False)

    def orders_by(self, place: int, bounds: Sequence[Intervals]) -> bool:
        return place != self.definition.hashed_field and super().orders_by(place, bounds)
