"""The stage behind `$project`, `$set` and `$unset`: a tree of fields to keep, drop or compute."""

from collections.abc import Iterator, Set
from typing import Any

from mongoemu.query.expressions import Expression, FieldPath
from mongoemu.query.paths import Path
from mongoemu.query.pipeline.selection import after_query
from mongoemu.query.pipeline.stage import WHOLE, Batches, Stage, transformed
from mongoemu.query.projections import transform_of
from mongoemu.query.projections.parser import Parser
from mongoemu.query.projections.transforms import Held, Tree

_READ_AHEAD = 32  # documents that the query projects before the next stage is given one


class Projection(Stage):
    one_to_one = True

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._transform = transform_of(parser)
        self.replaces = self.includes = bool(parser.includes)
        self.tree = tree = parser.tree
        self._leaves = list(_leaves(tree))
        self.written = [path for path, node in self._leaves if isinstance(node, Expression)]
        self.excludes = parser.includes is False and not self.written
        self.projects = parser.includes is not None  # it is `$project` or `$unset`, not `$set`
        self.changed = None if self.includes else list(tree)
        self.copies_values = bool(self.written)
        self.keeps_bytes = not self.written
        self.kept = [path for path, node in self._leaves if node is True and self.includes]
        if not self.includes:
            self.alters = [path for path, node in self._leaves if node is not True]
        self.renames = [
            (path, node.path[0])
            for path, node in self._leaves
            if type(node) is FieldPath and len(node.path) == 1
            if len(path) == 1 or parser.context.profile.match_passes_dotted_copies
        ]
        self._ahead = 0
        self.removed = set(_removable(tree, self.includes))

    def run(self, batches: Batches) -> Batches:
        return transformed(self._transform, batches, self._ahead)

    def settle(self, earlier: list[Stage], later: list[Stage]) -> None:
        if self.includes and later and not after_query(earlier):
            self._ahead = _READ_AHEAD
        if self.held:
            self._use(_holding(self.tree, self.held))

    def needs(self) -> set[Path]:
        entered = [path[:1] for path in self.written if len(path) > 1]
        return {*self.kept, *entered}.union(*(each.paths() for each in self.expressions()))

    def expressions(self) -> list[Expression]:
        return [node for _, node in self._leaves if isinstance(node, Expression)]

    def narrow(self, needed: set[Path]) -> None:
        """Make an inclusion skip computing the top-level fields that are not `needed`."""
        if WHOLE in needed:
            return
        if unread := {path[0] for path in self.written} - {path[0] for path in needed}:
            self._use({name: node for name, node in self.tree.items() if name not in unread})

    def _use(self, tree: Tree) -> None:
        self._parser.tree = tree
        self._transform = transform_of(self._parser)


def _leaves(tree: Tree, prefix: Path = ()) -> Iterator[tuple[Path, Any]]:
    for name, node in tree.items():
        if type(node) is dict:
            yield from _leaves(node, (*prefix, name))
        else:
            yield (*prefix, name), node


def _removable(tree: Tree, includes: bool, prefix: Path = ()) -> Iterator[Path]:
    """The paths that may end up missing. `{"a.b": 1}` removes `a` if that is a scalar."""
    for name, node in tree.items():
        if type(node) is not dict:
            if isinstance(node, Expression) or not (node or includes):
                yield *prefix, name
        elif includes and all(leaf is True for _, leaf in _leaves(node)):
            yield *prefix, name
        else:
            yield from _removable(node, includes, (*prefix, name))


def _holding(node: Any, paths: Set[Path], path: Path = ()) -> Any:
    if path in paths:
        return Held(node)
    if type(node) is not dict:
        return node
    return {name: _holding(inner, paths, (*path, name)) for name, inner in node.items()}
