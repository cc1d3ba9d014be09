"""The two ways in which stages together put a field elsewhere than each alone would.

mongod fetches only the fields that a pipeline needs, so one that is overwritten unread comes last.
And it remembers the place of a field that is removed, so one that is set again goes back there.
"""

from itertools import dropwhile

from mongoemu.query.context import UNOPTIMIZED, Context
from mongoemu.query.stages.registry import Stage
from mongoemu.query.stages.reshaping import Projection
from mongoemu.query.stages.selection import Match, Slice, Sort


def settle_field_order(stages: list[Stage], context: Context) -> None:
    # The stages that become the query read the stored documents.
    rest = list(dropwhile(lambda stage: type(stage) in (Match, Sort, Slice), stages))
    # Exclusions at the start work on the stored bytes, which have no places to keep.
    changing = list(dropwhile(lambda s: isinstance(s, Projection) and s.excludes, rest))
    for after, stage in enumerate(changing[:-1], 1):
        if held := {name for name in stage.removed if _is_set_again(name, changing[after:])}:
            stage.hold(held)
    if UNOPTIMIZED not in context.features:
        _mark_unfetched(rest)


def _is_set_again(name: str, stages: list[Stage]) -> bool:
    """Whether one sets it before any could notice that its place is held."""
    if not any(_sets(stage, name) for stage in stages):
        return False
    for stage in stages:
        if isinstance(stage, Projection) and stage.includes:
            return False
        needed = stage.needs()
        if needed is None or (not isinstance(stage, Projection) and name in needed):
            return False
        if _sets(stage, name):
            return True
    return False


def _sets(stage: Stage, name: str) -> bool:
    return name in stage.assigned or name in stage.entered


def _mark_unfetched(stages: list[Stage]) -> None:
    inclusions = (n for n, s in enumerate(stages) if isinstance(s, Projection) and s.includes)
    earlier = stages[: next(inclusions, 0)]
    if not any(stage.assigned for stage in earlier):
        return
    fetched: set[str] = set()
    first_writers: dict[str, Stage] = {}
    for stage in stages[: len(earlier) + 1]:
        needed = stage.needs()
        if needed is None:
            return
        fetched |= needed - first_writers.keys()
        first_writers = dict.fromkeys(stage.assigned, stage) | first_writers
    for name in (needed or set()) - fetched:
        first_writers[name].unfetched += (name,)
