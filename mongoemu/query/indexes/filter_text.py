"""A filter as mongod prints it in the errors of its planner and of partial indexes."""

from collections.abc import Callable, Iterator
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.filters.arrays import ElemMatchObject
from mongoemu.query.filters.comparisons import In
from mongoemu.query.filters.elements import BIT_TESTS
from mongoemu.query.filters.nodes import Always, Matcher
from mongoemu.query.filters.parser import PATH_OPERATORS, Parser, is_operator_object
from mongoemu.query.filters.traversal import PathNode
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document

_TESTS: dict[str, Callable[[Any], str]] = {
    "$regex": lambda node: f"regex /{node.pattern}/{node.options}",
    "$exists": lambda _: "exists",
    "$in": lambda node: f"$in [ {' '.join(map(render, node.operand()))}]",
    "$size": lambda node: f"$size : {node.size}",
    "$mod": lambda node: f"mod {node.divisor} % x == {node.remainder}",
    "$type": lambda node: f"$type: {render(dict(enumerate(node.operand())))}",
    **dict.fromkeys(BIT_TESTS, lambda node: f"{node.operator}: {node.positions}"),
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


class Written(Matcher):
    """A logical node that is only checked and printed, so it is neither simplified nor sorted."""

    def __init__(self, operator: str, children: list[Matcher]) -> None:
        self.operator = operator
        self.children = children


def as_written(spec: Document, context: Context) -> Matcher:
    """A valid filter's tree as the user wrote it, before mongod's optimiser would simplify it."""
    parser = Parser(context, frozenset())
    nodes: list[Matcher] = []
    for name, operand in spec.items():
        if name in ("$and", "$or", "$nor"):
            nodes.append(Written(name, [as_written(clause, context) for clause in operand]))
        elif name[:1] != "$" and is_operator_object(operand):
            nodes += _written_conditions(parser, name, operand)
        elif name != "$comment":
            nodes.append(parser.filter({name: operand}))
    return nodes[0] if len(nodes) == 1 else Written("$and", nodes)


def _written_conditions(parser: Parser, path: str, operators: Document) -> Iterator[Matcher]:
    for name, operand in operators.items():
        if name == "$not" and type(operand) is dict:
            yield Written(name, [Written("$and", [*_written_conditions(parser, path, operand)])])
        elif name in ("$in", "$nin"):
            node = In(path, operand, (), None)
            yield node if name == "$in" else Written("$not", [node])
        elif name != "$options":
            yield PATH_OPERATORS[str(name)](parser, path, name, operators)


def filter_text(node: Matcher, depth: int = 0) -> str:
    if node.operator in _SEARCHES:
        line = _SEARCHES[node.operator](node)
    elif type(node) is Always:
        line = f"{node.operator}: 1"
    elif not isinstance(node, PathNode):
        line = node.operator
    elif node.operator in _TESTS:
        line = f"{node.path} {_TESTS[node.operator](node)}"
    else:
        line = f"{node.path} {node.operator} {render(node.operand())}"
    children = (
        node.children if type(node) is Written else sorted(node.children, key=Matcher.sort_key)
    )
    return "    " * depth + f"{line}\n" + "".join(filter_text(each, depth + 1) for each in children)
