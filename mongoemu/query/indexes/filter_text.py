"""A filter as mongod prints it in the errors of its planner and of partial indexes."""

from mongoemu.query.filters.nodes import ALWAYS_TRUE, Node
from mongoemu.query.filters.patterns import RegexMatch
from mongoemu.query.filters.traversal import PathNode
from mongoemu_storage.render import render


def filter_text(node: Node, depth: int = 0) -> str:
    line = "$and" if node is ALWAYS_TRUE else f"{node.path} {node.operator}".lstrip()
    if type(node) is RegexMatch:
        line = f"{node.path} regex /{node.pattern}/{node.options}"
    elif node.operator == "$exists":
        line = f"{node.path} exists"
    elif isinstance(node, PathNode) and node.operator == "$in":
        line += f" [ {' '.join(map(render, node.operand()))}]"
    elif isinstance(node, PathNode) and not node.children:
        line += f" {render(node.operand())}"
    children = sorted(node.children, key=Node.sort_key)
    return (
        "    " * depth + f"{line}\n" + "".join(filter_text(child, depth + 1) for child in children)
    )
