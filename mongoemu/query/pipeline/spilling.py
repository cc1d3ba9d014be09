"""`allowDiskUse: false`. Nothing spills here, but a query fails where mongod would have had to."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, TypeVar

from mongoemu.query.context import Context
from mongoemu.query.metadata import own_fields
from mongoemu.query.pipeline.dependencies import fetched_paths
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING, Document, is_true

if TYPE_CHECKING:
    from mongoemu.query.pipeline.stage import Batches, Stage
    from mongoemu.query.planner import Query

Item = TypeVar("Item")

_MEMORY = 100 * 1024 * 1024
_DOCUMENT_OVERHEAD = 100
_SAMPLE_STRIDE = 16
_SORTING = ("$sort", "$sample", "$bucketAuto")
_NO_ROOM = codes.QueryExceededMemoryLimitNoDiskUseAllowed
_SORT = f"Sort exceeded memory limit of {_MEMORY} bytes, but did not opt in to external sorting."
_TOP_SORT = f"{_SORT} Aborting operation. Pass allowDiskUse:true to opt in."
_GROUP = "Exceeded memory limit for $group, but didn't allow external "
_SLOT_GROUP = f"{_GROUP}spilling; pass allowDiskUse:true to opt in"
_CLASSIC_GROUP = f"{_GROUP}sort. Pass allowDiskUse:true to opt in."
_WINDOW = (
    f"Exceeded max memory. Current memory: {{}} bytes. Max allowed memory: {_MEMORY} bytes. "
    "Set 'allowDiskUse: true' to spill to disk"
)


class Meter:
    """Estimates what mongod would hold: at `most` so many documents, with the fields it `keeps`."""

    def __init__(
        self, code: int, message: str, keeps: Callable[[str], bool], most: float = math.inf
    ) -> None:
        self._code = code
        self._message = message
        self._keeps = keeps
        self._most = most

    def watch(
        self, batches: Iterator[list[Item]], documents_of: Callable[[list[Item]], list[Document]]
    ) -> Iterator[list[Item]]:
        size = count = 0
        for batch in batches:
            if sample := documents_of(batch[::_SAMPLE_STRIDE]):
                size += sum(map(self._size, sample)) * len(batch) // len(sample)
                count += len(batch)
                if size * min(count, self._most) > _MEMORY * count:
                    raise MongoError(self._code, self._message.format(size))
            yield batch

    def _size(self, document: Document) -> int:
        fields = own_fields(document).items()
        kept = {name: value for name, value in fields if value is not MISSING and self._keeps(name)}
        return len(codec.encode(kept)) + _DOCUMENT_OVERHEAD

    def run(self, stage: Stage, batches: Batches) -> Batches:
        return stage.run(self.watch(batches, list))


class _GroupMeter(Meter):
    """Groups are about as large as their results, so none goes on until all are measured."""

    def run(self, stage: Stage, batches: Batches) -> Batches:
        if stage.slot_based:
            self._message = _SLOT_GROUP
        results = []
        for batch in self.watch(stage.run(batches), list):
            results += [batch] if batch else []
            yield []
        yield from results


def _sort_meter(keeps: Callable[[str], bool], limit: int) -> Meter:
    return Meter(_NO_ROOM, _TOP_SORT, keeps, limit) if limit else Meter(_NO_ROOM, _SORT, keeps)


def find_meter(query: Query) -> Meter:
    """Without a limit, mongod projects before it sorts, if that keeps what it sorts by."""
    if query.limit or not query.projection:
        return _sort_meter(lambda _: True, query.limit and query.limit + query.skip)
    named = {path.partition(".")[0]: is_true(value) for path, value in query.projection.items()}
    others = not any(named.values())
    sorted_by = [path.partition(".")[0] for path, _ in query.sort.fields] if query.sort else []
    if not all(named.get(name, others or name == "_id") for name in sorted_by):
        named, others = {}, True
    return _sort_meter(lambda name: named.get(name, others), 0)


def set_meters(stages: list[Stage], context: Context) -> None:
    for position, stage in enumerate(stages):
        if stage.name in ("$group", "$bucket"):
            stage.meter = _GroupMeter(_NO_ROOM, _CLASSIC_GROUP, lambda _: True)
        elif stage.name == "$setWindowFields" and not stage.sorts:
            stage.meter = Meter(5643011, _WINDOW, _needed(stages[position:]))
        elif stage.name in _SORTING or (stage.sorts and not _has_index_for(stage, context)):
            stage.meter = _sort_meter(_needed(stages[position:]), getattr(stage, "limit", 0))


def _has_index_for(stage: Stage, context: Context) -> bool:
    table = context.environment.table(context.namespace)
    indexes = () if table is None or not stage.sorts_by else table.collection.indexes
    return any(next(iter(index.spec["key"])) == stage.sorts_by[0][0] for index in indexes)


def _needed(stages: list[Stage]) -> Callable[[str], bool]:
    """mongod drops a field that is unset next, or that no stage reads before all are replaced."""
    if (fetched := fetched_paths(stages)) is not None:
        return {path[0] for path in fetched}.__contains__
    exclusions = takewhile(lambda stage: getattr(stage, "excludes", False), stages[1:])
    unset = {path[0] for stage in exclusions for path in stage.removed if len(path) == 1}
    return lambda name: name not in unset
