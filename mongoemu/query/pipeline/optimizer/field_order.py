"""Reproduces two effects that mongod's pipelines have on the order of fields.

mongod fetches only the fields that a pipeline needs, so one that is overwritten without being read
moves to the end. And a removed field that is set again returns to its old position.
"""

from itertools import dropwhile

from mongoemu.query.context import Context
from mongoemu.query.paths import Path, has_position
from mongoemu.query.pipeline.dependencies import fetched_paths, keeping
from mongoemu.query.pipeline.projection import Projection
from mongoemu.query.pipeline.selection import Match, Sort, after_query
from mongoemu.query.pipeline.stage import Stage, Transform
from mongoemu_storage.values.types import Document


def settle_field_order(stages: list[Stage], context: Context) -> None:
    rest = after_query(stages)
    changing = list(dropwhile(lambda stage: stage.keeps_bytes, rest))
    for after, stage in enumerate(changing[:-1], 1):
        if held := {path for path in stage.removed if _is_set_again(path, changing[after:])}:
            stage.held = held
    if context.optimizes:
        _drop_unfetched(rest)


def _is_set_again(path: Path, stages: list[Stage]) -> bool:
    """Whether a stage sets the path again before any stage could see its placeholder."""
    setters = (n for n, s in enumerate(stages, 1) if any(p[: len(path)] == path for p in s.written))
    on_the_way = stages[: next(setters, 0)]
    return bool(on_the_way) and not any(_notices(stage, path) for stage in on_the_way)


def _notices(stage: Stage, path: Path) -> bool:
    """Whether the stage could see a placeholder: by filtering on it, or reading its parent."""
    if isinstance(stage, Projection):
        read = {each for expression in stage.expressions() for each in expression.paths()}
    elif len(path) == 1 or stage.joins or stage.unwinds:
        read = stage.needs()
    else:
        return True
    if stage.replaces or (type(stage) is Match and any(each[:1] == path[:1] for each in read)):
        return True
    return any(path[:length] in read for length in range(len(path)))


def _drop_unfetched(stages: list[Stage]) -> None:
    last = next((n for n, stage in enumerate(stages) if stage.replaces), 0)
    sorted_by = [p for s in stages[:last] if type(s) is Sort for p, _ in s.order.fields]
    if any(map(has_position, sorted_by)) and (fetched := fetched_paths(stages)) is not None:
        # The projection reads the 0 of "a.0" as a field name.
        stages[0].intake = (keeping(fetched),)
        return
    if not last or not isinstance(stages[last], Projection):
        return
    names = {path[0] for stage in stages[:last] for path in stage.written}
    if not names:
        return
    trim: Transform | None = None

    def fetch(documents: list[Document]) -> list[Document]:
        nonlocal trim
        if all(map(names.isdisjoint, documents)):  # nearly always, the fields that it sets are new
            return documents
        trim = trim or _trimming(names, stages[: last + 1])
        return trim(documents)

    stages[0].intake = (fetch,)


def _trimming(names: set[str], stages: list[Stage]) -> Transform:
    """Drops the stored fields among `names` that the stages overwrite without reading them."""
    fetched, shown = fetched_paths(stages), {path[:1] for path in stages[-1].needs()}
    if fetched is None or all((name,) in fetched or (name,) not in shown for name in names):
        return list
    return keeping(fetched)
