"""How one index can serve a filter and a sort: its bounds, its direction, what is left to test."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod

from mongoemu.query.filters.arrays import ElemMatchObject
from mongoemu.query.filters.elements import Exists
from mongoemu.query.filters.nodes import ALWAYS_TRUE, Matcher, Not
from mongoemu.query.filters.normalization import all_of
from mongoemu.query.indexes.definitions import definition_of
from mongoemu.query.paths import Path
from mongoemu.query.planner.bounds import COLLATED_RANKS, Bounds, Field, bounds_of, passes_missing
from mongoemu.query.planner.bounds.implication import implies
from mongoemu.query.planner.bounds.intervals import (
    EVERYTHING,
    Intervals,
    bracket,
    intersection,
    intersection_of_all,
    is_everything,
)
from mongoemu.query.planner.bounds.predicates import ExprComparison, Predicate, predicates_of
from mongoemu.query.planner.queries import Query
from mongoemu.query.planner.steps import Step
from mongoemu.query.planner.steps.index_scans import IndexScan
from mongoemu.query.planner.steps.merges import PointMerge
from mongoemu_storage.indexes import Index

_MOST_MERGED_SCANS = 200
_MOST_RIVALS = 9


class Goal:
    """What to find: the records that meet all the conditions, if possible in the query's order.

    In a branch of `$or`, the `outer` conditions may narrow the bounds, but are tested elsewhere.
    """

    __slots__ = ("conditions", "outer", "predicates", "query")

    def __init__(
        self, query: Query, conditions: Sequence[Matcher], outer: Sequence[Matcher] = ()
    ) -> None:
        self.query = query
        self.conditions = conditions
        self.outer = outer
        self.predicates = predicates_of([*conditions, *outer] if outer else conditions)


class Candidate:
    """A candidate plan for a goal. `met` are the conditions that its bounds answer exactly."""

    __slots__ = ("bounded_by", "met", "ordered", "scans", "step")

    def __init__(
        self, step: Step, scans: Sequence[IndexScan], met: Sequence[Matcher], ordered: bool
    ) -> None:
        self.step = step
        self.scans = scans
        self.met = met
        self.ordered = ordered
        self.bounded_by: list[Matcher] = []  # the conditions that gave its bounds

    def estimate(self) -> float:
        """About how many index entries it reads."""
        return sum(scan.estimate() for scan in self.scans)

    def residue(self, conditions: Sequence[Matcher]) -> Matcher:
        met = set(self.met)
        if met.issuperset(conditions):
            return ALWAYS_TRUE
        return all_of([node for node in conditions if node not in met])


class Access:
    """The use of an ordinary index. Other kinds are subclasses, listed in `choice._KINDS`."""

    # The predicate to prefer when several on an array cannot be combined.
    lead: Predicate | None = None

    def __init__(self, index: Index, goal: Goal) -> None:
        self.index = index
        self.definition = definition_of(index)
        self.goal = goal
        self.same_collation = self.definition.has_collation(goal.query.context.collation)
        self.fields, self.paths = self.definition.fields, self.definition.paths
        self.sparse = self.definition.sparse
        self.bounds: list[Intervals] = []
        self.used: list[tuple[Path, Predicate]] = []
        self.met: list[Matcher] = []

    @classmethod
    def candidates(cls, index: Index, goal: Goal, hinted: bool) -> Iterator[Candidate]:
        access = cls(index, goal)
        whole = access.has_every_match()
        bounded = access.candidate() if whole and access.bind() else None
        if bounded is not None:
            yield bounded
            if access.definition.arrays and cls is Access:
                yield from access._rivals()
            if bounded.ordered or not access.definition.arrays:
                return
        if goal.query.sort or (hinted and bounded is None):
            # Without bounds, an index is still of use for its order.
            candidate = cls(index, goal).unbounded()
            if (candidate.ordered and whole and not access.sparse) or (hinted and bounded is None):
                yield candidate

    def _rivals(self) -> Iterator[Candidate]:
        """Other scans of a multikey index, each led by a predicate that this one left out."""
        used = [predicate for _, predicate in self.used]
        for predicate in self.goal.predicates[self.fields[0]][: _MOST_RIVALS + 1]:
            if predicate not in used:
                rival = Access(self.index, self.goal)
                rival.lead = predicate
                if rival.bind() and rival.used[0][1] is predicate:
                    used += [predicate for _, predicate in rival.used]
                    yield rival.candidate()

    def unbounded(self) -> Candidate:
        self.bounds = [[EVERYTHING] for _ in self.fields]
        return self.candidate()

    def has_every_match(self) -> bool:
        partial = self.definition.partial
        if partial is None:
            return True
        field = Field(self.definition.collator, self.same_collation, False)
        return implies(all_of([*self.goal.conditions, *self.goal.outer]), partial.root, field)

    def bind(self) -> bool:
        """Work out the bounds. False if the filter says nothing of the first field."""
        for place in range(len(self.fields)):
            self.bounds.append(self.bind_field(place))
            if not self.used:
                return False
        return True

    def bind_field(self, place: int) -> Intervals:
        found = []
        path = self.paths[place]
        arrays = self.definition.arrays_on(path)
        predicates = self.goal.predicates.get(self.fields[place], ())
        if arrays and len(predicates) > 1:
            predicates = sorted(predicates, key=self._precedence)
        for predicate in predicates:
            if arrays and not self._combines(predicate, arrays):
                continue
            if (bounds := self.bounds_of(predicate, place, arrays)) is None:
                continue
            found.append(bounds.intervals)
            self.used.append((path, predicate))
            if bounds.exact and predicate.node is predicate.source:
                self.met.append(predicate.source)
        return intersection_of_all(found)

    def _precedence(self, predicate: Predicate) -> tuple[bool, bool]:
        """A sort key for predicates. On a tie, mongod prefers an equality or an upper bound."""
        return predicate is not self.lead, predicate.node.operator not in ("$eq", "$lt", "$lte")

    def bounds_of(self, predicate: Predicate, place: int, arrays: list[Path]) -> Bounds | None:
        node, path = predicate.node, self.paths[place]
        if (
            type(node) is Not
            and predicate.scopes
            and type(predicate.scopes[-1][0]) is ElemMatchObject
        ):
            return None
        if self.sparse and (passes_missing(node) or type(node) is ExprComparison):
            return None
        field = Field(self.definition.collator, self.same_collation, bool(arrays))
        bounds = bounds_of(node, field)
        if bounds is None:
            return None
        if arrays and any(name.isdigit() for name in path[len(arrays[0]) :]):
            # Indexes and filters treat a path like "a.0" differently, so the bounds are inexact.
            if predicate.scopes or type(node) is Not or passes_missing(node):
                return None
            return Bounds(bounds.intervals, False)
        if type(node) is Exists and self.sparse and len(self.fields) == 1 and not arrays:
            return Bounds(bounds.intervals, True)
        return bounds

    def _combines(self, predicate: Predicate, arrays: list[Path]) -> bool:
        """Whether the predicate's bounds can be combined with those in use. On one array that takes
        an `$elemMatch`, as otherwise different elements may satisfy each."""
        return all(
            predicate.shares_element(other, array)
            for path, other in self.used
            for array in arrays
            if path[: len(array)] == array
        )

    def candidate(self) -> Candidate:
        sort = self.goal.query.sort
        direction = 0 if sort is None else self.sort_direction(self.bounds)
        candidate = None if sort is None or direction else self._merged()
        if candidate is None:
            scan = self._scan(self.bounds, direction)
            candidate = Candidate(scan, (scan,), self.met, bool(direction))
        candidate.bounded_by = [predicate.source for _, predicate in self.used]
        return candidate

    def orders_by(self, place: int, bounds: Sequence[Intervals]) -> bool:
        """Whether the order of the field's keys within the bounds is that of a sort on it."""
        if not self.same_collation and any(
            intersection(bounds[place], [bracket(rank, self.definition.collator)])
            for rank in COLLATED_RANKS
        ):
            return False
        # An array sorts by its least or greatest element, so the scan has to see all of them.
        return not self.definition.arrays or all(
            is_everything(intervals)
            for array in self.definition.arrays_on(self.paths[place])
            for path, intervals in zip(self.paths, bounds)
            if path[: len(array)] == array
        )

    def sort_direction(self, bounds: Sequence[Intervals]) -> int:
        """Which way to scan for the order of the sort; 0 if neither gives it."""
        assert self.goal.query.sort is not None
        fields, directions = self.fields, self.definition.directions
        varying = [
            place
            for place, intervals in enumerate(bounds)
            if len(intervals) != 1 or not intervals[0].is_point
        ]
        direction = 0
        for name, wanted in self.goal.query.sort.fields:
            if name not in fields or not self.orders_by(place := fields.index(name), bounds):
                return 0
            if place in varying:
                if varying.pop(0) != place or direction == -wanted * directions[place]:
                    return 0
                direction = wanted * directions[place]
        return direction or 1

    def _merged(self) -> Candidate | None:
        """A SORT_MERGE of one scan for each `$in` value, when those fields precede the sort's."""
        bounds = self.bounds
        for count in range(1, len(bounds)):
            if not bounds[count - 1] or not all(each.is_point for each in bounds[count - 1]):
                break
            if prod(map(len, bounds[:count])) > _MOST_MERGED_SCANS:
                break
            first = [each[:1] for each in bounds[:count]] + bounds[count:]
            if direction := self.sort_direction(first):
                ways = self.definition.directions
                leading = [each[:: direction * way] for each, way in zip(bounds[:count], ways)]
                scans = [
                    self._scan([[each] for each in points] + bounds[count:], direction)
                    for points in product(*leading)
                ]
                return Candidate(self._merge(scans, count), scans, self.met, True)
        return None

    def _merge(self, scans: list[IndexScan], count: int) -> PointMerge:
        query = self.goal.query
        assert query.sort is not None
        step = PointMerge(scans, dict(query.sort.fields), query.context)
        places = [self.fields.index(name) for name in step.pattern]
        if min(places) >= count:  # else the sort names a field that differs between the scans
            step.span = slice(2 * count, 2 * max(places) + 2)
        return step

    def _scan(self, bounds: Sequence[Intervals], direction: int) -> IndexScan:
        return IndexScan(self.index, self.fields, bounds, direction < 0, self.met)
