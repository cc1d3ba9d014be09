"""For `distinct`, and `$group` with `$first`: a scan that skips from each value to the next."""

from collections.abc import Sequence
from typing import Any

from mongoemu.query.indexes.definitions import definition_of
from mongoemu.query.indexes.keys import AFTER
from mongoemu.query.planner.access import Access, Candidate, Goal
from mongoemu.query.planner.bounds.intervals import EVERYTHING
from mongoemu.query.planner.bounds.predicates import seeks_null
from mongoemu.query.planner.steps import Records
from mongoemu.query.planner.steps.index_scans import IndexScan
from mongoemu_storage.indexes import Entry, Index, IndexKey
from mongoemu_storage.records import Record
from mongoemu_storage.scans import Sizes
from mongoemu_storage.tables import Table
from mongoemu_storage.values.order import NULL_RANK
from mongoemu_storage.values.types import Document


class DistinctScan(IndexScan):
    """A DISTINCT_SCAN. As in mongod, values come from index keys, so a missing field gives null."""

    stage = "DISTINCT_SCAN"
    place: int  # the field's position in the index
    whole = False  # for `$group`: return each value's first document, not only the value
    _found = 0  # values in the last read

    def batches(self, table: Table, sizes: Sizes) -> Records:
        # Read few entries and seek while values repeat; read more at once while they are distinct.
        for records in self._entries(table, iter(lambda: min(max(self._found, 1), 1024), 0)):
            self.returned += len(records)
            yield records
        self.exhausted = True

    def _read(
        self, table: Table, low: IndexKey, high: IndexKey | None, after: Entry | None, count: int
    ) -> tuple[list[IndexKey], list[Record], Entry | None]:
        if high is None or self.reverse:
            return super()._read(table, low, high, after, count)
        return table.read_firsts(self.index, low, high, count)

    def _checked(
        self, keys: list[IndexKey], records: list[Record]
    ) -> tuple[list[IndexKey], list[Record]]:
        keys, records = super()._checked(keys, records)
        end = 2 * self.place + 2
        firsts = {key[:end]: (key, r) for key, r in zip(reversed(keys), reversed(records))}
        self._found = len(firsts) * (2 if self.returned > 16 and 2 * len(firsts) > len(keys) else 1)
        if self.whole:
            return list(firsts), [record for _, record in reversed(firsts.values())]
        arrays = self.definition.arrays
        return list(firsts), [
            self._stand_in(key, record) if arrays or abs(key[end - 2]) == NULL_RANK else record
            for key, record in reversed(firsts.values())
        ]

    def _stand_in(self, key: IndexKey, record: Record) -> Record:
        """A record whose document has just the key's value."""
        value: Any = self.definition.describe(record.document, key)[self.fields[self.place]]
        for name in reversed(self.definition.paths[self.place]):
            value = {name: value}
        return Record(record.id, b"", value)

    def _next_place(self, last: IndexKey) -> IndexKey | None:
        return self._seek(last) or last[: 2 * self.place + 2] + (() if self.reverse else AFTER)

    def counts(self) -> Document:
        return {"keysExamined": self.keys_examined}


def distinct_scan(indexes: Sequence[Index], goal: Goal, path: str) -> Candidate | None:
    """A DISTINCT_SCAN, if an index has the field and its bounds answer the whole filter."""
    whole, sort = goal.query.in_pipeline, goal.query.sort
    for index in sorted(indexes, key=lambda index: len(definition_of(index).fields)):
        definition = definition_of(index)
        if definition.kind or definition.collator or path not in definition.fields:
            continue
        if whole and (definition.arrays or definition.sparse or not definition.plain):
            continue
        access, place = Access(index, goal), definition.fields.index(path)
        has_arrays = bool(definition.arrays_on(definition.paths[place]))
        if not access.same_collation or not access.has_every_match():
            continue
        if not goal.conditions:
            usable = place == 0 and not goal.query.filter.spec
            access.bounds = [[EVERYTHING] for _ in access.fields]
        else:
            usable = not has_arrays and access.bind() and {*goal.conditions} <= {*access.met}
            usable = usable and not any(map(seeks_null, goal.conditions))
        if usable and (direction := 1 if sort is None else access.sort_direction(access.bounds)):
            scan = DistinctScan(index, access.fields, access.bounds, direction < 0, ())
            scan.place, scan.whole = place, whole
            return Candidate(scan, (scan,), access.met, sort is not None)
    return None
