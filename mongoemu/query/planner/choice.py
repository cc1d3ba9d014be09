"""Finds the ways in which indexes can serve a query, and ranks them."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from math import inf

from mongoemu.query.filters.nodes import ALWAYS_TRUE, Node, Or
from mongoemu.query.planner.access import Access, Candidate, Goal, merge
from mongoemu.query.planner.predicates import conditions_of, tested_path
from mongoemu.query.planner.steps import Fetch, Step, Union
from mongoemu_storage.indexes import Index

# The module and `Access` class for each kind of index. They are imported on first use.
_KINDS = {"hashed": ("hashed", "HashedAccess"), "wildcard": ("wildcard", "WildcardAccess")}


def access_for(index: Index) -> type[Access]:
    if not index.definition.kind:
        return Access
    module, name = _KINDS[index.definition.kind]
    access: type[Access] = getattr(import_module(f"mongoemu.query.planner.{module}"), name)
    return access


def ranked_candidates(indexes: Sequence[Index], goal: Goal, hinted: bool) -> list[Candidate]:
    """The best first. If the index is hinted, that may be a scan of all of it."""
    found = [
        candidate
        for index in indexes
        if hinted or goal.query.sort or _may_bind(index, goal)
        for candidate in access_for(index).candidates(index, goal, hinted)
    ]
    found += _unions(indexes, goal)
    return _ranked(found, goal)


def _may_bind(index: Index, goal: Goal) -> bool:
    return bool(index.definition.kind) or index.definition.fields[0] in goal.predicates


def _ranked(candidates: list[Candidate], goal: Goal) -> list[Candidate]:
    """By the work until the query has all that it wants, as mongod's trial runs would find."""
    if len(candidates) < 2:
        return candidates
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
    for node in goal.conditions:
        if type(node) is not Or or len(branches := _branches(node)) == 1:
            continue
        others = [*(other for other in goal.conditions if other is not node), *goal.outer]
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


def _branches(node: Or) -> list[Node]:
    """The alternatives, with those that test the same path taken as one."""
    groups: dict[object, list[Node]] = {}
    for child in node.sorted_children():
        groups.setdefault(tested_path(child) or child, []).append(child)
    return [group[0] if len(group) == 1 else Or(group) for group in groups.values()]


def _narrows(candidate: Candidate, goal: Goal) -> bool:
    """Whether it makes use of the branch's own conditions."""
    return any(node in goal.conditions for node in candidate.bounded_by)


def _union(
    node: Or, goals: list[Goal], chosen: list[Candidate], indexes: Sequence[Index], ordered: bool
) -> Candidate:
    steps: list[Step] = []
    pairs = sorted(zip(goals, chosen), key=lambda pair: indexes.index(pair[1].scans[0].index))
    for goal, candidate in pairs:
        residue = candidate.residue(goal.conditions)
        steps.append(candidate.step if residue is ALWAYS_TRUE else Fetch(candidate.step, residue))
    met = [other for other in goals[0].outer if all(other in each.met for each in chosen)]
    step = merge(steps, goals[0].query) if ordered else Union(steps)
    union = Candidate(step, [scan for each in chosen for scan in each.scans], [node, *met], ordered)
    union.bounded_by = [node]
    return union
