"""`allowDiskUse: false`. Nothing spills here, but a query fails where mongod would have had to."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TypeVar

from mongoemu.query.metadata import own_fields
from mongoemu.query.sorting import Sort
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING, Document, is_true

Item = TypeVar("Item")

MEMORY = 100 * 1024 * 1024
_DOCUMENT_OVERHEAD = 100
_SAMPLE_STRIDE = 16
NO_ROOM = codes.QueryExceededMemoryLimitNoDiskUseAllowed
_SORT = f"Sort exceeded memory limit of {MEMORY} bytes, but did not opt in to external sorting."
_TOP_SORT = f"{_SORT} Aborting operation. Pass allowDiskUse:true to opt in."
_GROUP = (
    "Exceeded memory limit for $group, but didn't allow external sort. "
    "Pass allowDiskUse:true to opt in."
)


class Meter:
    """Estimates mongod's memory for up to `most` documents, with the fields that it `keeps`."""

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
                if size * min(count, self._most) > MEMORY * count:
                    raise MongoError(self._code, self._message.format(size))
            yield batch

    def _size(self, document: Document) -> int:
        fields = own_fields(document).items()
        kept = {name: value for name, value in fields if value is not MISSING and self._keeps(name)}
        return len(codec.encode(kept)) + _DOCUMENT_OVERHEAD


GROUP_METER = Meter(NO_ROOM, _GROUP, lambda _: True)


def sort_meter(keeps: Callable[[str], bool], limit: int) -> Meter:
    return Meter(NO_ROOM, _TOP_SORT, keeps, limit) if limit else Meter(NO_ROOM, _SORT, keeps)


def find_meter(projection: Document, sort: Sort, limit: int) -> Meter:
    """A `find`'s sort meter. With no limit, mongod projects first if the sort fields survive."""
    if limit or not projection:
        return sort_meter(lambda _: True, limit)
    named = {path.partition(".")[0]: is_true(value) for path, value in projection.items()}
    others = not any(named.values())
    sorted_by = [path.partition(".")[0] for path, _ in sort.fields]
    if not all(named.get(name, others or name == "_id") for name in sorted_by):
        named, others = {}, True
    return sort_meter(lambda name: named.get(name, others), 0)
