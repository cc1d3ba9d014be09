"""Predicates: the single-path tests that every match of a filter passes, which can give bounds."""

from collections.abc import Sequence
from typing import Any

from bson import MaxKey, MinKey, Regex

from mongoemu.query.expressions import UNREPEATABLE
from mongoemu.query.filters.arrays import ElemMatch
from mongoemu.query.filters.comparisons import Comparison
from mongoemu.query.filters.documents import ExprMatch
from mongoemu.query.filters.nodes import ALWAYS_TRUE, And, Matcher, Not, Or
from mongoemu.query.filters.traversal import PathNode
from mongoemu.query.paths import Path
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING, UNDEFINED

_UNPREDICTABLE = UNREPEATABLE | {"$function", "$meta"}
_FLIPPED = {"$eq": "$eq", "$lt": "$gt", "$lte": "$gte", "$gt": "$lt", "$gte": "$lte"}

Scopes = tuple[tuple[Matcher, int], ...]
"""The `$elemMatch` nodes around a test, each with the length of its array's path."""


class ExprComparison(Matcher):
    """An `$expr` comparison of a field with a constant. Unlike a filter's, it spans all types."""

    __slots__ = ("operator", "value")

    def __init__(self, operator: str, value: Any) -> None:
        self.operator = operator
        self.value = value


class Predicate:
    """A test of one path. `source` is the filter's top-level condition that contains it."""

    __slots__ = ("node", "scopes", "source")

    def __init__(self, node: Matcher, source: Matcher, scopes: Scopes = ()) -> None:
        self.node = node
        self.source = source
        self.scopes = scopes

    def shares_element(self, other: "Predicate", array: Path) -> bool:
        """Whether both predicates are in one `$elemMatch` on this array."""
        return any(scope[1] >= len(array) and scope in other.scopes for scope in self.scopes)


Predicates = dict[str, list[Predicate]]


def conditions_of(root: Matcher) -> Sequence[Matcher]:
    if type(root) is And:
        return root.children
    return () if root is ALWAYS_TRUE else (root,)


def seeks_null(node: Matcher) -> bool:
    """Whether the node matches a missing field. Null has the same key, so mongod must fetch."""
    if type(node) is Or:
        return any(map(seeks_null, node.children))
    if type(node) is Comparison and type(node.value) in (MinKey, MaxKey):
        return False
    return isinstance(node, PathNode) and node.matches({})


def tested_path(node: Matcher) -> str | None:
    """The one path whose values decide the node, if there is one."""
    if isinstance(node, PathNode):
        return None if isinstance(node, ElemMatch) else node.path
    if type(node) is Not:
        return tested_path(node.child)
    if type(node) is Or and len(paths := set(map(tested_path, node.children))) == 1:
        return paths.pop()
    return None


def predicates_of(conditions: Sequence[Matcher]) -> Predicates:
    found: Predicates = {}
    _collect(conditions, "", (), found)
    return found


def _collect(nodes: Sequence[Matcher], prefix: str, scopes: Scopes, found: Predicates) -> None:
    for node in nodes:
        if (path := tested_path(node)) is not None:
            predicate = Predicate(node, scopes[0][0] if scopes else node, scopes)
            found.setdefault(_joined(prefix, path), []).append(predicate)
        elif isinstance(node, ElemMatch):
            if node.path:  # otherwise it tests a nested array, which is indexed as one key
                path = _joined(prefix, node.path)
                inner = (*scopes, (node, path.count(".") + 1))
                _collect(conditions_of(node.child), path, inner, found)
        elif type(node) is ExprMatch:
            _collect_comparisons(node.expression, node, found)


def _joined(prefix: str, path: str) -> str:
    return f"{prefix}.{path}" if prefix and path else prefix or path


def _collect_comparisons(expression: Any, source: Matcher, found: Predicates) -> None:
    """Collect the predicates in an `$expr`. Variables are bound by now, so act as constants."""
    from mongoemu.query.expressions.tree import FieldPath

    if expression.name == "$and":
        for operand in expression.operands:
            _collect_comparisons(operand, source, found)
    elif expression.name in _FLIPPED:
        operator, (field, other) = expression.name, expression.operands
        if type(other) is FieldPath:
            operator, field, other = _FLIPPED[operator], other, field
        if type(field) is FieldPath and field.path and _is_fixed(other):
            try:
                value = other.evaluate({})
            except MongoError:  # the filter raises it, if any document gets that far
                return
            if type(value) not in (list, Regex) and value is not MISSING and value is not UNDEFINED:
                predicate = Predicate(ExprComparison(operator, value), source)
                found.setdefault(".".join(field.path), []).append(predicate)


def _is_fixed(expression: Any) -> bool:
    """Whether it is the same for each document, as `{$add: ["$$start", 60]}` is in a `$lookup`."""
    return not expression.paths() and _UNPREDICTABLE.isdisjoint(e.name for e in expression.walk())
