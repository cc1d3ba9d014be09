"""Finds the ways in which indexes can serve a query, and ranks them."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from math import inf

from mongoemu.query.filters.nodes import ALWAYS_TRUE, Matcher, Or
from mongoemu.query.indexes.definitions import definition_of
from mongoemu.query.planner.access import Access, Candidate, Goal
from mongoemu.query.planner.bounds.predicates import conditions_of, tested_path
from mongoemu.query.planner.searches import searches_in
from mongoemu.query.planner.steps import Fetch, Step, Union
from mongoemu.query.planner.steps.merges import Merge
from mongoemu_storage.indexes import Index

_Branch = tuple[Goal, Candidate]
_MOST_UNIONS = 10
_MOST_OUTER = 32  # conditions beside an `$or` that may narrow each of its branches

# The module and `Access` class for each kind of index. They are imported on first use.
_KINDS = {
    "2d": ("geo", "GeoAccess"),
    "2dsphere": ("geo", "GeoAccess"),
    "text": ("text", "TextAccess"),
    "hashed": ("hashed", "HashedAccess"),
    "wildcard": ("wildcard", "WildcardAccess"),
}


def access_for(index: Index) -> type[Access]:
    if not definition_of(index).kind:
        return Access
    module, name = _KINDS[definition_of(index).kind]
    access: type[Access] = getattr(import_module(f"mongoemu.query.planner.access.{module}"), name)
    return access


def ranked_candidates(indexes: Sequence[Index], goal: Goal, hinted: bool) -> list[Candidate]:
    """The candidate plans, best first. A hinted index may be scanned whole."""
    found: list[Candidate] = []
    for index in indexes:
        definition = definition_of(index)
        if hinted or definition.kind or definition.fields[0] in goal.predicates:
            found += access_for(index).candidates(index, goal, hinted)
    if Or in map(type, goal.conditions):
        found += _unions(indexes, goal)
    if (sort := goal.query.sort) is not None and not hinted:
        found = _with_scans_for_order(found, indexes, goal, sort.fields[0][0])
    if goal.query.search is not None:
        needed = {node for node in goal.conditions if any(searches_in(node))}
        found = [candidate for candidate in found if needed.issubset(candidate.met)]
    return _ranked(found, goal) if len(found) > 1 else found


def _with_scans_for_order(
    found: list[Candidate], indexes: Sequence[Index], goal: Goal, path: str
) -> list[Candidate]:
    """Add whole-index scans that give the sort order, unless a bounded scan gives it."""
    for candidate in found:
        if candidate.ordered and candidate.bounded_by and goal.query.search is None:
            return found if len(found) == 1 else [each for each in found if each.bounded_by]
    for index in indexes if path not in goal.predicates else ():
        if definition_of(index).fields[0] == path and not definition_of(index).kind:
            found += Access.candidates(index, goal, False)
    return found


def _ranked(candidates: list[Candidate], goal: Goal) -> list[Candidate]:
    """The candidates by estimated work, which approximates the outcome of mongod's trial runs."""
    query = goal.query
    sizes = {candidate: candidate.estimate() for candidate in candidates}
    matches = max(min(sizes.values()), 1)
    wanted = min(query.limit + query.skip if query.limit else inf, matches)

    def cost(candidate: Candidate) -> tuple[float, ...]:
        blocking = query.sort is not None and not candidate.ordered
        work = sizes[candidate] + wanted if blocking else sizes[candidate] * wanted / matches
        return work, blocking, -len(candidate.met), sum(len(s.fields) for s in candidate.scans)

    return sorted(candidates, key=cost)


def _unions(indexes: Sequence[Index], goal: Goal) -> Iterator[Candidate]:
    """For each `$or` whose every branch can use an index, the union of those branches."""
    for node in [node for node in goal.conditions if type(node) is Or][:_MOST_UNIONS]:
        if len(branches := _branches(node)) == 1:
            continue
        others = [*(other for other in goal.conditions if other is not node), *goal.outer]
        del others[_MOST_OUTER:]
        goals = [Goal(goal.query, conditions_of(branch), others) for branch in branches]
        options = []
        for each in goals:
            useful = [c for c in ranked_candidates(indexes, each, False) if _narrows(c, each)]
            if not useful:
                break
            options.append(useful)
        else:
            yield _union(node, goals, [useful[0] for useful in options], indexes, False)
            ordered = [next((c for c in useful if c.ordered), None) for useful in options]
            if None not in ordered:
                yield _union(node, goals, list(filter(None, ordered)), indexes, True)


def _branches(node: Or) -> list[Matcher]:
    """The branches of an `$or`, with those on the same path merged into one."""
    groups: dict[object, list[Matcher]] = {}
    for child in node.sorted_children():
        groups.setdefault(tested_path(child) or child, []).append(child)
    return [group[0] if len(group) == 1 else Or(group) for group in groups.values()]


def _narrows(candidate: Candidate, goal: Goal) -> bool:
    """Whether the candidate's bounds use a condition of the `$or` branch itself."""
    return not set(candidate.bounded_by).isdisjoint(goal.conditions)


def _union(
    node: Or, goals: list[Goal], chosen: list[Candidate], indexes: Sequence[Index], ordered: bool
) -> Candidate:
    steps: list[Step] = []
    for goal, candidate in _in_mongod_order(list(zip(goals, chosen)), indexes):
        residue = candidate.residue(goal.conditions)
        steps.append(candidate.step if residue is ALWAYS_TRUE else Fetch(candidate.step, residue))
    met = [other for other in goals[0].outer if all(other in each.met for each in chosen)]
    query = goals[0].query
    step = (
        Merge(steps, dict(query.sort.fields), query.context)
        if ordered and query.sort
        else Union(steps)
    )
    union = Candidate(step, [scan for each in chosen for scan in each.scans], [node, *met], ordered)
    union.bounded_by = [node]
    return union


def _in_mongod_order(branches: list[_Branch], indexes: Sequence[Index]) -> Iterator[_Branch]:
    """`$or` branches in mongod's order: by index, with a single-test branch after the compound
    branches that follow it."""

    def is_simple(branch: _Branch) -> bool:
        conditions = branch[0].conditions
        return len(conditions) == 1 and tested_path(conditions[0]) is not None

    waiting: list[_Branch] = []
    for branch in sorted(
        branches, key=lambda b: (indexes.index(b[1].scans[0].index), is_simple(b))
    ):
        if is_simple(branch):
            yield from waiting
            waiting = [branch]
        else:
            yield branch
    yield from waiting
