"""Index bounds: the intervals of one index field that hold a key of every matching document."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from bson import MaxKey, MinKey

from mongoemu.query.filters.comparisons import Comparison, In
from mongoemu.query.filters.elements import Exists, Mod, TypeMatch
from mongoemu.query.filters.nodes import Matcher, Not, Or
from mongoemu.query.filters.patterns import RegexMatch
from mongoemu.query.indexes.keys import AFTER
from mongoemu.query.planner.bounds.intervals import (
    EVERYTHING,
    NULL,
    NUMBERS,
    Interval,
    Intervals,
    between,
    bracket,
    complement,
    point,
    union,
)
from mongoemu.query.planner.bounds.predicates import ExprComparison
from mongoemu_storage.values import order
from mongoemu_storage.values.order import Collator, order_key
from mongoemu_storage.values.types import MISSING, UNDEFINED, make_regex

COLLATED_RANKS = frozenset({order.STRING_RANK, order.OBJECT_RANK, order.ARRAY_RANK})

_TYPES_BY_RANK = {
    order.MIN_KEY_RANK: {"minKey"},
    order.UNDEFINED_RANK: {"undefined"},
    order.NULL_RANK: {"null"},
    order.NUMBER_RANK: {"number", "int", "long", "double", "decimal"},
    order.STRING_RANK: {"string", "symbol"},
    order.OBJECT_RANK: {"object"},
    order.BINARY_RANK: {"binData"},
    order.OBJECT_ID_RANK: {"objectId"},
    order.BOOL_RANK: {"bool"},
    order.DATE_RANK: {"date"},
    order.TIMESTAMP_RANK: {"timestamp"},
    order.REGEX_RANK: {"regex"},
    order.DB_POINTER_RANK: {"dbPointer"},
    order.CODE_RANK: {"javascript"},
    order.CODE_WITH_SCOPE_RANK: {"javascriptWithScope"},
    order.MAX_KEY_RANK: {"maxKey"},
}
# An anchor, then characters that stand for themselves and that no quantifier makes optional.
_LITERAL_START = re.compile(r"(?:\^|\\A)((?:(?:[^\\^$.\[\]()*+?{}|]|\\[^\w])(?![*?{]))*)")


class Field(NamedTuple):
    """What affects an index field's bounds. `same_collation`: query and index have the same."""

    collator: Collator | None
    same_collation: bool
    multikey: bool


class Bounds(NamedTuple):
    """Index bounds. If they are `exact`, every document with a key in them matches."""

    intervals: Intervals
    exact: bool


def bounds_of(node: Matcher, field: Field) -> Bounds | None:
    """None if the index cannot narrow this test down."""
    translate = _TRANSLATIONS.get(type(node))
    return None if translate is None else translate(node, field)


def passes_missing(node: Matcher) -> bool:
    if type(node) is ExprComparison:
        return node.operator in ("$lt", "$lte") or type(node.value) is MinKey
    if type(node) is Or:
        return any(map(passes_missing, node.children))
    return node.test(MISSING)


def _usable(value: Any, field: Field) -> bool:
    return field.same_collation or order_key(value)[0] not in COLLATED_RANKS


def _side(operator: str, value: Any, within: Interval, collator: Collator | None) -> Intervals:
    """The part of `within` that satisfies `{operator: value}`, such as `{$gt: 5}`."""
    key = order_key(value, collator)
    cut = key + AFTER if operator in ("$gt", "$lte") else key
    if operator in ("$gt", "$gte"):
        side = Interval(cut, within.high, value, within.high_value)
    else:
        side = Interval(within.low, cut, within.low_value, value)
    return [side] if side.low < side.high else []


def _equal(value: Any, collator: Collator | None) -> Intervals:
    """The bounds for an equality. `[1, 2]` is looked up both as 1 and as a nested array."""
    if type(value) is not list:
        return [point(value, collator)]
    return union([point(value[0] if value else UNDEFINED, collator), point(value, collator)])


def _comparison(node: Comparison, field: Field) -> Bounds | None:
    operator, value, collator = node.operator, node.value, field.collator
    if not _usable(value, field):
        return None
    # In a multikey index, null is also the key of an element that lacks the rest of the path.
    exact = type(value) is not list and not (value is None and field.multikey)
    if node.or_undefined and node.test(None):
        return Bounds([point(UNDEFINED), NULL], exact)
    if operator == "$eq":
        return Bounds(_equal(value, collator), exact)
    if type(value) is list:
        ends = _equal(value, collator)
        above = operator in ("$gt", "$gte")
        end = ends[0 if above else -1].low_value
        return Bounds(_side("$gte" if above else "$lte", end, EVERYTHING, collator), False)
    key = order_key(value)
    if key is order.NAN_KEY:
        return Bounds([point(value)] if operator.endswith("e") else [], True)
    if type(value) in (MinKey, MaxKey):
        intervals = _side(operator, value, EVERYTHING, None)
        if field.multikey and node.test([]):
            return Bounds([EVERYTHING], False)
        return Bounds(intervals, True)
    within = NUMBERS if key[0] == order.NUMBER_RANK else bracket(key[0], collator)
    return Bounds(_side(operator, value, within, collator), exact)


def _expr_comparison(node: ExprComparison, field: Field) -> Bounds | None:
    if field.multikey or not _usable(node.value, field):
        return None
    if node.operator == "$eq":
        return Bounds([point(node.value, field.collator)], False)
    intervals = _side(node.operator, node.value, EVERYTHING, field.collator)
    return Bounds(union([*intervals, NULL]) if passes_missing(node) else intervals, False)


def _in(node: In, field: Field) -> Bounds | None:
    members = node.members
    ranks = {key[0] for key in members}
    if not field.same_collation and not ranks.isdisjoint(COLLATED_RANKS):
        return None
    if order.ARRAY_RANK in ranks:
        intervals = union(i for value in members.values() for i in _equal(value, field.collator))
        found = Bounds(intervals, False)
    else:
        intervals = [
            Interval(key, key + AFTER, members[key], members[key]) for key in sorted(members)
        ]
        found = Bounds(intervals, not (field.multikey and order.NULL_RANK in ranks))
    if node.or_undefined:
        found = Bounds(union([point(UNDEFINED), *found.intervals]), found.exact)
    return _either([found, *(_regex(regex, field) for regex in node.regexes)])


def _either(alternatives: list[Bounds | None]) -> Bounds | None:
    known = [bounds for bounds in alternatives if bounds is not None]
    if len(known) < len(alternatives):
        return None
    if len(known) == 1:
        return known[0]
    intervals = union(interval for bounds in known for interval in bounds.intervals)
    return Bounds(intervals, all(bounds.exact for bounds in known))


def _regex(node: RegexMatch, field: Field) -> Bounds | None:
    if field.collator is not None:
        return None
    pattern, options = node.pattern, set(node.options)
    itself = point(make_regex(pattern, node.options))
    plain = options <= ({"s", "u", "m"} if pattern.startswith("\\A") else {"s", "u"})
    start = _LITERAL_START.match(pattern) if plain and "|" not in pattern else None
    prefix = re.sub(r"(?s)\\(.)", r"\1", start[1]) if start else ""
    if not start or not prefix or prefix[-1] == "\U0010ffff":
        return Bounds([bracket(order.STRING_RANK), itself], False)
    texts = between(prefix, prefix[:-1] + chr(ord(prefix[-1]) + 1), False)
    return Bounds([texts, itself], start.end() == len(pattern))


def _type(node: TypeMatch, field: Field) -> Bounds:
    names = node.types.names
    if "array" in names:
        return Bounds([EVERYTHING], False)
    ranks = [rank for rank, types in _TYPES_BY_RANK.items() if not names.isdisjoint(types)]
    return Bounds(union(bracket(rank, field.collator) for rank in ranks), names == {"number"})


def _negation(node: Not, field: Field) -> Bounds | None:
    child = node.child
    if type(child) is Exists:
        return Bounds([NULL], False)
    if type(child) is not Comparison and (type(child) is not In or child.regexes):
        return None
    bounds = bounds_of(child, field)
    if bounds is None or not bounds.exact:
        return None
    return Bounds(complement(bounds.intervals), not field.multikey)


_TRANSLATIONS: dict[type, Callable[[Any, Field], Bounds | None]] = {
    Comparison: _comparison,
    ExprComparison: _expr_comparison,
    In: _in,
    RegexMatch: _regex,
    TypeMatch: _type,
    Not: _negation,
    Exists: lambda _, __: Bounds([EVERYTHING], False),
    Mod: lambda _, __: Bounds([bracket(order.NUMBER_RANK)], False),
    Or: lambda node, field: _either([bounds_of(child, field) for child in node.children]),
}
