"""The steps of a plan, named as mongod's stages are. Each passes on batches of records."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from itertools import chain, repeat
from typing import TYPE_CHECKING

from mongoemu.query.filters.nodes import ALWAYS_TRUE, Matcher
from mongoemu_storage.collection import Collection
from mongoemu_storage.records import Record, column_of, documents_of
from mongoemu_storage.scans import Sizes
from mongoemu_storage.tables import Table
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

if TYPE_CHECKING:
    from mongoemu.query.sorting import Sort
    from mongoemu.query.spilling import Meter

Records = Iterator[list[Record]]
BranchRecords = tuple[Iterable[int], list[Record]]  # with the number of the branch that gave each

FEW = 101
"""The most records that a step reads at once. It is also the size of a first batch."""

_READ_FOR_A_MATCH = 16  # records that `at_once` reads for each match wanted, under a filter
_COSTLY_BATCH = 6
_SORT_MEMORY = 100 * 2**20


class Step:
    stage: str
    inputs: Sequence[Step] = ()
    condition: Matcher = ALWAYS_TRUE
    fetches = False  # whether mongod needs no FETCH above it
    returned = 0
    keys_examined = 0
    documents_examined = 0
    keys_past_end = 0  # 1 if the scan examined a key beyond its bounds to find its end
    stops_early = False  # whether it had enough before its input ended

    def batches(self, table: Table, sizes: Sizes) -> Records:
        raise NotImplementedError

    def at_once(self, table: Table, most: int) -> list[Record] | None:
        """Up to `most` first results as a list, if they are cheap to read; otherwise None."""
        return None

    def move_past(self, record: Record) -> bool:
        """Make `batches` resume just after this record. Returns whether that is possible."""
        return False

    def details(self) -> Document:
        """What explain shows of the step, beside its name and filter."""
        return {}

    def counts(self) -> Document:
        """What explain adds once the step has run."""
        return {}

    def summary(self) -> str | None:
        """What the step adds to the `planSummary`, if it reads the table."""
        return None if self.inputs else self.stage

    def walk(self) -> Iterator[Step]:
        yield self
        for step in self.inputs:
            yield from step.walk()

    def _examine(self, batches: Records) -> Records:
        """The records that pass the step's condition."""
        condition = self.condition
        for records in _a_few_at_a_time(batches) if condition.is_costly() else batches:
            self.documents_examined += len(records)
            try:
                passed = _passing(condition, records)
            except MongoError:  # retry one by one: the reader may stop before the failing record
                yield from (_passing(condition, [record]) for record in records)
            else:
                self.returned += len(passed)
                yield passed

    def _examine_at_once(
        self, read: Callable[[Table, int], list[Record] | None], table: Table, most: int
    ) -> list[Record] | None:
        condition = self.condition
        count = most if condition is ALWAYS_TRUE else min(most * _READ_FOR_A_MATCH, FEW)
        if (records := read(table, count)) is None:
            return None
        self.documents_examined = len(records)
        if condition is ALWAYS_TRUE:
            return records
        if len(records) > _COSTLY_BATCH and condition.is_costly():
            return None
        every = most >= len(records)
        passed = _passing(condition, records) if every else self._until(most, records)
        return passed if len(passed) == most or len(records) < count else None

    def _until(self, most: int, records: list[Record]) -> list[Record]:
        """The first `most` records that match. Later ones are not counted as examined."""
        passed, matches = [], self.condition.matches
        for count, record in enumerate(records, 1):
            if matches(record.document):
                passed.append(record)
                if len(passed) == most:
                    reader = self.inputs[0] if self.inputs else self
                    reader.keys_examined = min(reader.keys_examined, count)
                    self.documents_examined = count
                    break
        return passed


def _a_few_at_a_time(batches: Records) -> Records:
    for records in batches:
        for start in range(0, len(records) or 1, _COSTLY_BATCH):
            yield records[start : start + _COSTLY_BATCH]


def _passing(condition: Matcher, records: list[Record]) -> list[Record]:
    if condition is ALWAYS_TRUE:
        return records
    if len(records) < 6:
        return [record for record in records if condition.matches(record.document)]
    return condition.select(records, column_of(records))


class Nothing(Step):
    stage = "EOF"

    def batches(self, table: Table, sizes: Sizes) -> Records:
        return iter(())


class CollectionScan(Step):
    stage = "COLLSCAN"

    def __init__(self, condition: Matcher, reverse: bool) -> None:
        self.condition = condition
        self.reverse = reverse
        self._after: int | None = None

    def batches(self, table: Table, sizes: Sizes) -> Records:
        return self._examine(table.scan(self.reverse, self._after, sizes))

    def at_once(self, table: Table, most: int) -> list[Record] | None:
        if type(table) is not Collection or table.count >= most >= FEW:
            return None
        return self._examine_at_once(self._first, table, most)

    def _first(self, table: Table, count: int) -> list[Record]:
        return next(table.scan(self.reverse, None, repeat(count)))

    def move_past(self, record: Record) -> bool:
        self._after = record.id
        return True

    def details(self) -> Document:
        return {"direction": "backward" if self.reverse else "forward"}

    def counts(self) -> Document:
        return {"docsExamined": self.documents_examined}


class Fetch(Step):
    """Applies the conditions that the index bounds did not answer."""

    stage = "FETCH"

    def __init__(self, source: Step, condition: Matcher) -> None:
        self.inputs = (source,)
        self.condition = condition

    def batches(self, table: Table, sizes: Sizes) -> Records:
        return self._examine(self.inputs[0].batches(table, sizes))

    def at_once(self, table: Table, most: int) -> list[Record] | None:
        return self._examine_at_once(self.inputs[0].at_once, table, most)

    def move_past(self, record: Record) -> bool:
        return self.inputs[0].move_past(record)

    def counts(self) -> Document:
        fetched = sum(each.returned for each in self.inputs[0].inputs if type(each) is Fetch)
        had = min(fetched, self.documents_examined)
        return {"docsExamined": self.documents_examined, "alreadyHasObj": had}


class Deduplicating(Step):
    """A step that may meet a record more than once."""

    tested = 0

    def _unseen(self, records: list[Record], seen: set[int]) -> list[Record]:
        fresh = {record.id: record for record in records if record.id not in seen}
        seen.update(fresh)
        self.tested += len(records)
        return list(fresh.values())

    def counts(self) -> Document:
        return {"dupsTested": self.tested, "dupsDropped": max(0, self.tested - self.returned)}


class Unseen(Step):
    """Drops the records that a resumed cursor has already returned."""

    def __init__(self, source: Step, seen: Set[int]) -> None:
        self.inputs = (source,)
        self.seen = seen

    def batches(self, table: Table, sizes: Sizes) -> Records:
        for records in self.inputs[0].batches(table, sizes):
            yield [record for record in records if record.id not in self.seen]


class Union(Deduplicating):
    stage = "OR"

    def __init__(self, branches: Sequence[Step]) -> None:
        self.inputs = branches
        self._read: list[BranchRecords] = []  # since `batches` last started
        self._passed: set[int] = set()  # ids of the records before the resume point
        self._first_branch = 0

    def batches(self, table: Table, sizes: Sizes) -> Records:
        seen: set[int] = set()
        self._read = read = []
        for branches, records in self._all(table, sizes):
            read.append((branches, records))
            records = self._unseen(records, seen)
            if self._passed:
                records = [record for record in records if record.id not in self._passed]
            self.returned += len(records)
            yield records

    def move_past(self, record: Record) -> bool:
        """Resume each branch after the last record that it gave, up to and including this one."""
        passed, last_of = [], {}
        for branch, each in chain.from_iterable(zip(*batch) for batch in self._read):
            passed.append(each.id)
            last_of[branch] = each
            if each.id == record.id and each.id not in self._passed:
                self._passed.update(passed)
                self._first_branch = branch
                return all(self.inputs[n].move_past(last) for n, last in last_of.items())
        return False

    def at_once(self, table: Table, most: int) -> list[Record] | None:
        found: dict[int, Record] = {}
        for branch in self.inputs:
            if len(self.inputs) > FEW or (records := branch.at_once(table, most)) is None:
                return None
            for record in records:
                found[record.id] = record
            if len(found) >= most:
                break
        return list(found.values())[:most]

    def _all(self, table: Table, sizes: Sizes) -> Iterator[BranchRecords]:
        for branch in range(self._first_branch, len(self.inputs)):
            for records in self.inputs[branch].batches(table, sizes):
                yield repeat(branch), records


class BlockingSort(Step):
    stage = "SORT"
    bytes_sorted = 0
    sorts_documents = True  # whether mongod would sort documents, not index keys

    def __init__(self, source: Step, sort: Sort, limit: int, meter: Meter | None) -> None:
        self._meter = meter
        self.inputs = (source,)
        self.sort = sort
        self.limit = limit

    def batches(self, table: Table, sizes: Sizes) -> Records:
        unsorted = self.inputs[0].batches(table, sizes)
        if self._meter is not None:
            unsorted = self._meter.watch(unsorted, documents_of)
        for records in self.sort.batches(unsorted, column_of, self.limit):
            self.returned += len(records)
            self.bytes_sorted += sum([len(record.raw) for record in records])
            yield records

    def at_once(self, table: Table, most: int) -> list[Record] | None:
        records = None if self._meter else self.inputs[0].at_once(table, FEW)
        if records is None or len(records) == FEW:
            return None
        return list(chain.from_iterable(self.sort.batches([records], column_of, self.limit)))[:most]

    def details(self) -> Document:
        limit = {"limitAmount": self.limit} if self.limit else {}
        pattern = dict(
            (f"$computed{place}", {"$meta": path[1:]}) if path[:1] == "$" else (path, direction)
            for place, (path, direction) in enumerate(self.sort.fields)
        )
        kind = "simple" if self.sorts_documents and pattern == dict(self.sort.fields) else "default"
        return {"sortPattern": pattern, "memLimit": _SORT_MEMORY, **limit, "type": kind}

    def counts(self) -> Document:
        return {
            "totalDataSizeSorted": self.bytes_sorted,
            "usedDisk": False,
            "spills": 0,
            "spilledDataStorageSize": 0,
        }


class Skip(Step):
    stage = "SKIP"

    def __init__(self, source: Step, amount: int) -> None:
        self.inputs = (source,)
        self.amount = amount
        self.skipped: list[Record] = []

    def batches(self, table: Table, sizes: Sizes) -> Records:
        left = self.amount
        for records in self.inputs[0].batches(table, sizes):
            if left:
                self.skipped += records[:left]
                records, left = records[left:], max(0, left - len(records))
            self.returned += len(records)
            yield records

    def at_once(self, table: Table, most: int) -> list[Record] | None:
        records = None if self.amount > FEW else self.inputs[0].at_once(table, most + self.amount)
        return records and records[self.amount :]

    def details(self) -> Document:
        return {"skipAmount": self.amount}


class Limit(Step):
    stage = "LIMIT"

    def __init__(self, source: Step, amount: int) -> None:
        self.inputs = (source,)
        self.amount = amount

    def batches(self, table: Table, sizes: Sizes) -> Records:
        left = self.amount
        for records in self.inputs[0].batches(table, sizes):
            records = records[:left]
            left -= len(records)
            self.returned += len(records)
            yield records
            if not left:
                return

    def at_once(self, table: Table, most: int) -> list[Record] | None:
        return self.inputs[0].at_once(table, min(most, self.amount))

    def details(self) -> Document:
        return {"limitAmount": self.amount}
