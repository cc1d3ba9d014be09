"""Whether a query's filter implies a partial index's filter, so that the index has every match."""

from mongoemu.query.filters.arrays import ElemMatch
from mongoemu.query.filters.comparisons import Comparison, In
from mongoemu.query.filters.elements import Exists, TypeMatch
from mongoemu.query.filters.nodes import ALWAYS_TRUE, And, Matcher, Not, Or
from mongoemu.query.filters.traversal import PathNode
from mongoemu.query.planner.bounds import Field, bounds_of, passes_missing
from mongoemu.query.planner.bounds.intervals import includes


def implies(known: Matcher, wanted: Matcher, field: Field) -> bool:
    """Whether every match of `known` also matches `wanted`; False if in doubt."""
    if wanted is ALWAYS_TRUE:
        return True
    if type(wanted) is And:
        return all(implies(known, child, field) for child in wanted.children)
    if type(known) is Or:
        return all(implies(child, wanted, field) for child in known.children)
    if type(wanted) is Or and any(implies(known, child, field) for child in wanted.children):
        return True
    if type(known) is And:
        return any(implies(child, wanted, field) for child in known.children)
    if type(known) is Not:
        # `{a: {$ne: null}}` implies that `a` exists, but only for a path without dots.
        return (
            type(wanted) is Exists
            and known.child.path == wanted.path
            and "." not in wanted.path
            and not passes_missing(known)
        )
    return (
        isinstance(known, PathNode) and known.path == wanted.path and _narrows(known, wanted, field)
    )


def _narrows(known: PathNode, wanted: Matcher, field: Field) -> bool:
    if type(wanted) is Exists:
        return isinstance(known, ElemMatch) or not passes_missing(known)
    if type(known) is TypeMatch and type(wanted) is TypeMatch:
        return known.types.kinds <= wanted.types.kinds and (
            known.types.names <= wanted.types.names or "number" in wanted.types.names
        )
    if type(known) not in (Comparison, In) or type(wanted) not in (Comparison, In):
        return False
    inner, outer = bounds_of(known, field), bounds_of(wanted, field._replace(same_collation=True))
    if inner is None or outer is None:
        return False
    if inner.exact and outer.exact:
        return includes(outer.intervals, inner.intervals)
    return repr(known.serialize()) == repr(wanted.serialize())
