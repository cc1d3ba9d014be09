"""SORT_MERGE: merges branches that are each already sorted. On a tie the earlier branch wins."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, tee
from operator import itemgetter

from mongoemu.query.context import Context
from mongoemu.query.indexes.definitions import Definition
from mongoemu.query.planner.steps import FEW, BranchRecords, Records, Step, Union
from mongoemu.query.planner.steps.index_scans import IndexScan
from mongoemu_storage.indexes import IndexKey, KeysOf
from mongoemu_storage.records import Record
from mongoemu_storage.scans import Sizes
from mongoemu_storage.tables import Table
from mongoemu_storage.values.types import Document

_Rows = list[tuple[IndexKey, Record]]

_KEY = itemgetter(0)
_SPARE = 2  # records that a branch reads beyond its share


class Merge(Union):
    stage = "SORT_MERGE"
    _start: IndexKey | None = None  # after resuming, records that sort before this are skipped

    def __init__(self, branches: Sequence[Step], pattern: Document, context: Context) -> None:
        super().__init__(branches)
        self.pattern = pattern
        self._context = context

    def at_once(self, table: Table, most: int) -> list[Record] | None:
        return None

    def _share(self, size: int) -> int:
        return min(size, size // len(self.inputs) + _SPARE)

    @cached_property
    def _keys_of(self) -> KeysOf:
        return Definition({"key": self.pattern}, self._context).key_maker()

    def move_past(self, record: Record) -> bool:
        self._start = min(self._keys_of(record.document))
        return super().move_past(record)

    def _all(self, table: Table, sizes: Sizes) -> Iterator[BranchRecords]:
        keys_of, start = self._keys_of, self._start
        waiting: dict[tuple[int, Records], list[tuple[IndexKey, Record, int]]] = {
            (branch, self.inputs[branch].batches(table, map(self._share, own))): []
            for branch, own in enumerate(tee(sizes, len(self.inputs)))
        }
        while True:
            for (branch, source), rows in list(waiting.items()):
                while not rows and (records := next(source, None)) is not None:
                    rows += [(min(keys_of(each.document)), each, branch) for each in records]
                    if start is not None:
                        del rows[: bisect_left(rows, start, key=_KEY)]
                    yield (), []
                if not rows:
                    del waiting[branch, source]
            if not waiting:
                return
            frontier, last = min((rows[-1][0], n) for n, rows in enumerate(waiting.values()))
            ready = []
            for place, rows in enumerate(waiting.values()):
                count = (bisect_right if place <= last else bisect_left)(rows, frontier, key=_KEY)
                ready += rows[:count]
                del rows[:count]
            ready.sort(key=_KEY)
            yield [row[2] for row in ready], [row[1] for row in ready]

    def details(self) -> Document:
        return {"sortPattern": self.pattern}


class PointMerge(Merge):
    """Merges an index scan for each `$in` value. `span` is the sort's slice of a key."""

    inputs: Sequence[IndexScan]
    span: slice | None = None

    def at_once(self, table: Table, most: int) -> list[Record] | None:
        """Read an equal share from each scan, then more from any scan whose share was all used."""
        scan, share = self.inputs[0], self._share(most)
        if self.span is None or scan.definition.multiple_keys:
            return None
        parts = [self._rows(each, table, share) for each in self.inputs]
        rows = self._first_rows(parts, most)
        if rows is None or len(rows) >= FEW:
            return None
        if share < most:
            taken = {record for _, record in rows}
            for place, part in enumerate(parts):
                if part and len(part) == share and part[-1][1] in taken:
                    parts[place] = self._rows(self.inputs[place], table, most)
            rows = self._first_rows(parts, most)
        return None if rows is None else [record for _, record in rows]

    def counts(self) -> Document:
        counts = super().counts()
        return counts if self.inputs[0].definition.multiple_keys else dict.fromkeys(counts, 0)

    def _rows(self, scan: IndexScan, table: Table, most: int) -> _Rows | None:
        entries = scan.entries_at_once(table, most)
        return entries and list(zip(map(itemgetter(self.span), entries[0]), entries[1]))

    def _first_rows(self, parts: list[_Rows | None], most: int) -> _Rows | None:
        if None in parts:
            return None
        rows = chain.from_iterable(filter(None, parts))
        return sorted(rows, key=_KEY, reverse=self.inputs[0].reverse)[:most]
