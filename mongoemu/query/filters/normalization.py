"""Builds logical nodes in the simplest form, as mongod's optimizer leaves them for its planner."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from bson import Regex

from mongoemu.query.filters.comparisons import Comparison, In
from mongoemu.query.filters.nodes import ALWAYS_FALSE, ALWAYS_TRUE, And, Matcher, Nor, Not, Or
from mongoemu.query.filters.patterns import RegexMatch
from mongoemu_storage.values.order import Collator

# These run last, as in mongod, so they cannot fail on a document that other clauses decide.
_RUN_LAST = frozenset({"$expr", "$where"})
_OPERATOR = attrgetter("operator")


def _flatten(nodes: Sequence[Matcher], kind: type[Matcher], neutral: Matcher) -> list[Matcher]:
    children: list[Matcher] = []
    for node in nodes:
        if type(node) is kind:
            children += node.children
        elif node is not neutral:
            children.append(node)
    if not _RUN_LAST.isdisjoint(map(_OPERATOR, children)):
        children.sort(key=lambda child: child.operator in _RUN_LAST)
    return children


def all_of(nodes: Sequence[Matcher]) -> Matcher:
    if len(nodes) == 1:
        return nodes[0]
    children = _flatten(nodes, And, ALWAYS_TRUE)
    if ALWAYS_FALSE in children:
        return ALWAYS_FALSE
    return And(children) if len(children) > 1 else children[0] if children else ALWAYS_TRUE


def any_of(nodes: Sequence[Matcher], collator: Collator | None) -> Matcher:
    children = _flatten(nodes, Or, ALWAYS_FALSE)
    if ALWAYS_TRUE in children:
        return ALWAYS_TRUE
    children = _merge_equalities(children, collator)
    return Or(children) if len(children) > 1 else children[0] if children else ALWAYS_FALSE


def none_of(nodes: Sequence[Matcher]) -> Matcher:
    children = [node for node in nodes if node is not ALWAYS_FALSE]
    if ALWAYS_TRUE in children:
        return ALWAYS_FALSE
    return Nor(children) if len(children) > 1 else negate(children[0]) if children else ALWAYS_TRUE


def negate(node: Matcher) -> Matcher:
    if node is ALWAYS_TRUE:
        return ALWAYS_FALSE
    return ALWAYS_TRUE if node is ALWAYS_FALSE else Not(node)


def one_of(
    path: str,
    values: list[Any],
    regexes: list[RegexMatch],
    collator: Collator | None,
    or_undefined: bool,
) -> Matcher:
    node = In(path, values, regexes, collator, or_undefined)
    if len(node.members) + len(regexes) > 1:
        return node
    if regexes:
        return regexes[0]
    return Comparison("$eq", path, values[0], collator, or_undefined) if values else ALWAYS_FALSE


def _merge_equalities(children: list[Matcher], collator: Collator | None) -> list[Matcher]:
    """Rewrite `$or: [{a: 1}, {a: 2}]` as `{a: {$in: [1, 2]}}`. Regular expressions merge too."""
    by_path: dict[str, list[Any]] = {}
    others = []
    for child in children:
        if type(child) is RegexMatch or (
            type(child) is Comparison and child.operator == "$eq" and type(child.value) is not Regex
        ):
            by_path.setdefault(child.path, []).append(child)
        else:
            others.append(child)
    if len(by_path) + len(others) == len(children):
        return children
    merged = [
        one_of(
            path,
            [node.value for node in nodes if type(node) is Comparison],
            [node for node in nodes if type(node) is RegexMatch],
            collator,
            any(node.or_undefined for node in nodes if type(node) is Comparison),
        )
        for path, nodes in by_path.items()
    ]
    return merged + others
