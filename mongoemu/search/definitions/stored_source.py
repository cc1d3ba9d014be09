"""`storedSource`: the part of each document that an index can return by itself."""

from typing import Any

from mongoemu.search.syntax import Spec
from mongoemu_storage.values.types import Document

_Tree = dict[str, Any]  # by field name: a further tree, or None where a path ends


class StoredSource:
    def __init__(self, paths: _Tree, includes: bool) -> None:
        self._paths = paths
        self._includes = includes

    def of(self, document: Document) -> Document:
        return self._pruned(document, self._paths)

    def _pruned(self, document: Document, paths: _Tree) -> Document:
        kept = {}
        for name, value in document.items():
            if paths.get(name) is None:
                if (name in paths) == self._includes:
                    kept[name] = value
            elif type(value) in (dict, list) or not self._includes:
                kept[name] = self._within(value, paths[name])
        return kept

    def _within(self, value: Any, paths: _Tree) -> Any:
        if type(value) is dict:
            return self._pruned(value, paths)
        if type(value) is not list:
            return value
        kept = [each for each in value if type(each) in (dict, list) or not self._includes]
        return [self._within(each, paths) for each in kept]


def stored_source(spec: Spec) -> StoredSource | None:
    if type(spec.value) is bool:
        return StoredSource({}, includes=False) if spec.value else None
    if type(spec.value) is not dict:
        spec.expected("boolean or document")
    with spec.fields() as fields:
        mode = fields.exactly_one("include", "exclude")
        tree: _Tree = {}
        for path in fields[mode].array():
            *parents, last = path.nonblank_string().split(".")
            node = tree
            for name in parents:
                if (node := node.setdefault(name, {})) is None:
                    spec.fail("path collision is not allowed")
            if node.setdefault(last, None) is not None:
                spec.fail("path collision is not allowed")
        if mode == "include":
            tree.setdefault("_id", None)
        return StoredSource(tree, mode == "include")
