"""A filter as mongod prints it in the errors of its planner and of partial indexes."""

from collections.abc import Callable
from typing import Any

from mongoemu.query.filters.arrays import ElemMatchObject
from mongoemu.query.filters.nodes import ALWAYS_TRUE, Node
from mongoemu.query.filters.traversal import PathNode
from mongoemu_storage.render import render

_TESTS: dict[str, Callable[[Any], str]] = {
    "$regex": lambda node: f"regex /{node.pattern}/{node.options}",
    "$exists": lambda _: "exists",
    "$in": lambda node: f"$in [ {' '.join(map(render, node.operand()))}]",
    "$size": lambda node: f"$size : {node.size}",
    "$mod": lambda node: f"mod {node.divisor} % x == {node.remainder}",
    "$type": lambda node: f"$type: {render(dict(enumerate(node.operand())))}",
    "$elemMatch": lambda node: (
        f"$elemMatch ({'obj' if type(node) is ElemMatchObject else 'value'})"
    ),
}


_SEARCHES: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(
        ("$geoWithin", "$geoIntersects"), lambda node: f"GEO raw = {render(node.serialize())}"
    ),
    "$text": lambda node: (
        f"TEXT : query={node.text}, language={node.language}, caseSensitive={node.case:d}, "
        f"diacriticSensitive={node.diacritics:d}"
    ),
    "$near": lambda node: (
        f"GEONEAR  field={node.path} maxdist={node.farthest:g} isNearSphere={node.near_sphere:d}"
    ),
}


def filter_text(node: Node, depth: int = 0) -> str:
    if node.operator in _SEARCHES:
        line = _SEARCHES[node.operator](node)
    elif not isinstance(node, PathNode):
        line = "$and" if node is ALWAYS_TRUE else node.operator
    elif node.operator in _TESTS:
        line = f"{node.path} {_TESTS[node.operator](node)}"
    else:
        line = f"{node.path} {node.operator} {render(node.operand())}"
    children = sorted(node.children, key=Node.sort_key)
    return "    " * depth + f"{line}\n" + "".join(filter_text(each, depth + 1) for each in children)
