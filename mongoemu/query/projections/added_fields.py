"""The specification of `$set`, in which every value is an expression: numbers and `{}` too."""

from collections.abc import Iterator
from typing import Any

from mongoemu.query.expressions.tree import Path
from mongoemu.query.field_paths import parse_field_path
from mongoemu.query.projections.parser import Parser
from mongoemu.query.projections.transforms import Tree
from mongoemu_storage.errors import MongoError
from mongoemu_storage.render import render
from mongoemu_storage.values import Document


class AddFieldsParser(Parser):
    def parse(self, spec: Document) -> None:
        places = [
            (self._reserve(path, spec), path[-1], value)
            for name, outer in spec.items()
            for path, value in _leaves(parse_field_path(name), outer, spec)
        ]
        for parent, name, value in places:
            parent[name] = self.expression(value)

    def _reserve(self, path: Path, spec: Document) -> Tree:
        """Hold the path's place in the tree, for now with the path itself."""
        parent = node = self.tree
        for name in path[:-1]:
            parent = node = parent.setdefault(name, {})
            if type(node) is not dict:
                break
        else:
            node = parent.setdefault(path[-1], path)
        if node is path:
            return parent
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
