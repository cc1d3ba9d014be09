"""The specification of `$set`, in which every value is an expression: numbers and `{}` too."""

from collections.abc import Iterator
from typing import Any

from mongoemu.query.paths import Path, parse_field_path
from mongoemu.query.projections.parser import Parser
from mongoemu.query.projections.transforms import Tree
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document


class AddFieldsParser(Parser):
    def parse(self, spec: Document) -> None:
        leaves = []
        taken: Tree = {}
        for name, outer in spec.items():
            for path, value in _leaves(parse_field_path(name), outer, spec):
                if type(value) is not dict or value:  # an empty object conflicts with nothing
                    _take(taken, path, spec)
                leaves.append((path, value))
        for path, value in leaves:
            self._place(path, self.expression(value))

    def _place(self, path: Path, leaf: Any) -> None:
        """Add a leaf. If paths overlap, as in `{a: {}, "a.b": 1}`, the longer one wins."""
        parent = self.tree
        for name in path[:-1]:
            if type(parent.get(name)) is not dict:
                parent[name] = {}
            parent = parent[name]
        if type(parent.get(path[-1])) is not dict:
            parent[path[-1]] = leaf


def _take(taken: Tree, path: Path, spec: Document) -> None:
    """Record the path in `taken`, or raise mongod's error if it conflicts with an earlier one."""
    node = taken
    for name in path[:-1]:
        node = node.setdefault(name, {})
        if type(node) is not dict:
            break
    else:
        node = node.setdefault(path[-1], path)
    if node is path:
        return
    while type(node) is dict:
        node = node[min(node)]
    raise MongoError(
        40176,
        "specification contains two conflicting paths. Cannot specify both"
        f" '{'.'.join(path)}' and '{'.'.join(node)}': {render(spec)}",
    )


def _leaves(path: Path, value: Any, spec: Document) -> Iterator[tuple[Path, Any]]:
    if type(value) is not dict or not value:
        yield path, value
        return
    for name, inner in value.items():
        if name[:1] == "$":
            if len(value) > 1:
                raise MongoError(
                    40181,
                    "an expression specification must contain exactly one field, the name of the"
                    f" expression. Found {len(value)} fields in {render(value)}, while parsing"
                    f" object {render(spec)}",
                )
            yield path, value
        elif "." in name:
            message = f"cannot use dotted field name '{name}' in a sub object: {render(spec)}"
            raise MongoError(40183, message)
        else:
            yield from _leaves(parse_field_path(".".join((*path, name))), inner, spec)
