"""The use of a wildcard index: for each path in the filter, as a sparse index on that path."""

from collections.abc import Iterator, Sequence

from mongoemu.query.filters.comparisons import Comparison, In
from mongoemu.query.filters.nodes import Matcher
from mongoemu.query.indexes.definitions import definition_of
from mongoemu.query.indexes.kinds.wildcard import Wildcard
from mongoemu.query.paths import Path
from mongoemu.query.planner.access import Access, Candidate, Goal
from mongoemu.query.planner.bounds import Bounds, passes_missing
from mongoemu.query.planner.bounds.intervals import (
    EVERYTHING,
    Intervals,
    between,
    bracket,
    complement,
    intersection,
    point,
)
from mongoemu.query.planner.bounds.predicates import ExprComparison, Predicate
from mongoemu_storage.indexes import Index
from mongoemu_storage.values.order import OBJECT_RANK

_PATH = "$_path"
_NON_EMPTY_OBJECTS = intersection([bracket(OBJECT_RANK)], complement([point({})]))


class WildcardAccess(Access):
    """`name` is the path that the wildcard stands for, or `_PATH` to use the fields before it."""

    definition: Wildcard

    def __init__(self, index: Index, goal: Goal, name: str = _PATH) -> None:
        super().__init__(index, goal)
        place = self.definition.place
        self.name = name
        self.fields = [*self.fields[:place], _PATH, name, *self.fields[place + 1 :]]
        self.paths = [tuple(field.split(".")) for field in self.fields]
        self.below = False  # whether a match may have its keys below the path, not at it

    @classmethod
    def candidates(cls, index: Index, goal: Goal, hinted: bool) -> Iterator[Candidate]:
        definition = definition_of(index)
        assert isinstance(definition, Wildcard)
        names = [name for name in goal.predicates if definition.covers(tuple(name.split(".")))]
        for group in (names, [_PATH]):
            accesses = [cls(index, goal, name) for name in group]
            if usable := [each for each in accesses if each.has_every_match() and each.bind()]:
                yield from (access.candidate() for access in usable)
                return

    def bind(self) -> bool:
        place = self.definition.place
        self.bounds = [self.bind_field(each) for each in range(len(self.fields))]
        bound = dict(self.used)
        if place and self.paths[0] not in bound:
            return False
        if self.name == _PATH:  # a document with none of the index's fields has no key
            return any(not passes_missing(predicate.node) for predicate in bound.values())
        self.bounds[place] = [point(self.name)]
        if self.below:
            self.bounds[place].append(between(f"{self.name}.", f"{self.name}/", False))
            self.bounds[place + 1] = [EVERYTHING]
        return self.paths[place + 1] in bound

    def bounds_of(self, predicate: Predicate, place: int, arrays: list[Path]) -> Bounds | None:
        node, path = predicate.node, self.paths[place]
        if path == (_PATH,) or type(node) is ExprComparison:
            return None
        bounds = super().bounds_of(predicate, place, arrays)
        if bounds is None or place != self.definition.place + 1:
            return bounds
        if (
            _compares_array(node)
            or passes_missing(node)
            or (arrays and any(map(str.isdigit, path[len(arrays[0]) :])))
        ):
            return None
        if intersection(bounds.intervals, _NON_EMPTY_OBJECTS):
            tests = node.children or [node]
            if any(map(_compares, tests)) or not self.definition.covers_all_below(path):
                return None
            self.below = True
        # A field with a dot in its name has the keys of the path that it looks like.
        return Bounds(bounds.intervals, False)

    def orders_by(self, place: int, bounds: Sequence[Intervals]) -> bool:
        return self.fields[place] != _PATH and super().orders_by(place, bounds)


def _compares_array(node: Matcher) -> bool:
    """Whether the node compares with a non-empty array, which a wildcard index has no key for."""
    values = node.members.values() if type(node) is In else [getattr(node, "value", None)]
    return any(type(value) is list and value for value in values)


def _compares(node: Matcher) -> bool:
    """Whether it compares with a value other than null."""
    return type(node) is In or (type(node) is Comparison and node.value is not None)
