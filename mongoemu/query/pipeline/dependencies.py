"""Dependency analysis: the stored fields that a pipeline's stages read."""

from collections.abc import Iterable

from mongoemu.query.context import METADATA
from mongoemu.query.paths import Path
from mongoemu.query.pipeline.stage import WHOLE, Stage, Transform
from mongoemu.query.projections.transforms import Tree, inclusion


def fetched_paths(stages: list[Stage]) -> set[Path] | None:
    """The stored paths that the stages need; None if they need whole documents."""
    fetched: set[Path] = set()
    written: set[Path] = set()
    for stage in stages:
        needed = stage.needs()
        if WHOLE in needed:
            return None
        fetched.update(path for path in needed if not _within(path, written))
        if stage.replaces:
            return fetched
        written.update(stage.written)
    return None


def keeping(paths: Iterable[Path]) -> Transform:
    """A transform that keeps only these paths of each document."""
    tree: Tree = {}
    for path in outermost({*paths, (METADATA,)}):
        node = tree
        for name in path[:-1]:
            node = node.setdefault(name, {})
        node[path[-1]] = True
    return inclusion(tree)


def outermost(paths: set[Path]) -> list[Path]:
    return [path for path in paths if not _within(path[:-1], paths)]


def _within(path: Path, outer: set[Path]) -> bool:
    return any(path[:length] in outer for length in range(1, len(path) + 1))
