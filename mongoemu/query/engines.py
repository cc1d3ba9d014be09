"""Which grouping stages mongod runs in its slot-based engine, whose errors and ties differ."""

from collections.abc import Sequence

from mongoemu.query.stages.group import GroupStage
from mongoemu.query.stages.registry import Stage
from mongoemu_storage.values import Document

_PART_OF_THE_QUERY = frozenset({"$match", "$sort", "$skip", "$limit", "$project", "$lookup"})
_CLASSIC_ONLY = frozenset({"$median", "$percentile", "$accumulator"})


def push_down(specs: Sequence[Document], stages: Sequence[Stage]) -> None:
    """Mark the groups that only the query, or other such groups, precede."""
    for spec, stage in zip(specs, stages):
        if isinstance(stage, GroupStage):
            if any(output.name in _CLASSIC_ONLY for output in stage.outputs.values()):
                return
            stage.push_down()
        elif next(iter(spec)) not in _PART_OF_THE_QUERY:
            return
