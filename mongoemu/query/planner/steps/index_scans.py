"""The steps that read an index."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain, compress, islice, product
from math import prod
from typing import Any

from mongoemu.query.collation import as_in_mongod
from mongoemu.query.filters.nodes import ALWAYS_TRUE, Matcher
from mongoemu.query.filters.normalization import all_of
from mongoemu.query.indexes.definitions import definition_of
from mongoemu.query.indexes.keys import AFTER
from mongoemu.query.planner.bounds.intervals import (
    Cut,
    Interval,
    Intervals,
    is_everything,
    mirrored,
)
from mongoemu.query.planner.steps import FEW, Deduplicating, Records, Step
from mongoemu_storage.indexes import Entry, Index, IndexKey
from mongoemu_storage.records import Record, documents_of
from mongoemu_storage.scans import Sizes
from mongoemu_storage.tables import Table
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import INT64_MAX, Document, RepeatedName

Range = tuple[IndexKey, IndexKey | None]
"""`low <= key < high`, or the one key `low` if `high` is None."""

_MOST_RANGES = 50_000  # for compound bounds; past this, later fields are checked key by key
_SAMPLED_RANGES = 16


class IndexScan(Deduplicating):
    """The records with a key within the bounds, each once, in the order of the index.

    `bounds` has the intervals of each of the key's `fields`, ascending. If the index becomes
    multikey during the scan, the bounds may no longer be exact, so the `met` conditions are tested
    too.
    """

    stage = "IXSCAN"
    seeks = 0
    exhausted = False
    limits: Range | None = None  # the one range to read, if not those of the bounds
    _edges: tuple[IndexKey, IndexKey] = ((), AFTER)  # there is nothing to seek outside these
    _start: Entry | None = None  # the entry after which a resumed scan starts

    def __init__(
        self,
        index: Index,
        fields: Sequence[str],
        bounds: Sequence[Intervals],
        reverse: bool,
        met: Sequence[Matcher],
    ) -> None:
        self.index = index
        self.definition = definition_of(index)
        self.fields = fields
        self.bounds = bounds
        self.reverse = reverse
        self.met = met
        self._arrays_known = len(self.definition.arrays)
        self._stored = bounds
        if -1 in (ways := self.definition.directions):
            self._stored = [each if way > 0 else mirrored(each) for each, way in zip(bounds, ways)]
        self._ranged = _count_leading_points(self._stored)
        self._checks = self._checks_from(self._ranged + 1) if self._ranged + 1 < len(bounds) else []

    def _checks_from(self, first: int) -> list[tuple[int, list[Cut]]]:
        """For each bounded field from `first` on: its offset in a key, and its boundaries."""
        return [
            (2 * place, [cut for each in self._stored[place] for cut in each[:2]])
            for place in range(first, len(self.bounds))
            if not is_everything(self.bounds[place])
        ]

    def read_key_by_key(self) -> None:
        """Seek onward from each out-of-bounds key, as mongod does, for `explain`'s counts."""
        if self.limits is None and all(self._stored):
            self._checks = self._checks_from(0)
            self._edges = low, high = self._edge(False), self._edge(True)
            self.limits = ((), high) if self.reverse else (low, AFTER)

    def _edge(self, upper: bool) -> IndexKey:
        """The place just below all keys within the bounds, or just above them."""
        edge: IndexKey = ()
        for intervals in self._stored:
            cut = intervals[-1].high if upper else intervals[0].low
            edge += cut[:2]
            if (len(cut) == 3) != upper:  # that value itself is out of bounds
                break
        return edge + cut[2:]

    @property
    def is_one_range(self) -> bool:
        return not self._checks and all(len(intervals) == 1 for intervals in self.bounds)

    def ranges(self) -> Iterator[Range]:
        if self.limits is not None:
            yield self.limits
            return
        fields = [each[::-1] for each in self._stored] if self.reverse else self._stored
        if not all(fields):
            return
        for points in product(*fields[: self._ranged]):
            prefix: IndexKey = ()
            for each in points:
                prefix += each.low
            if self._ranged == len(fields):
                yield prefix, None
            else:
                last = self._ranged == len(fields) - 1
                for each in fields[self._ranged]:
                    yield prefix + each.low, None if last and each.is_point else prefix + each.high

    def key_of(self, document: Document) -> IndexKey | None:
        """The first of a document's keys that the scan meets."""
        keys = [key for key in self.index.keys_of(document) if self._admits(key)]
        return (max if self.reverse else min)(keys, default=None)

    def _admits(self, key: IndexKey) -> bool:
        return self._seek(key) is None and any(_holds(*each, key) for each in self.ranges())

    def estimate(self) -> float:
        """About how many entries it reads."""
        if is_everything(self.bounds[0]):
            return self.index.entries
        sizes = [self.index.estimate(*each) for each in islice(self.ranges(), _SAMPLED_RANGES)]
        total = sum(sizes) * prod(map(len, self.bounds[: self._ranged + 1])) / (len(sizes) or 1)
        return total / (1 + len(self._checks))  # it passes over keys that fail a check

    def batches(self, table: Table, sizes: Sizes) -> Records:
        definition, version = self.definition, table.version
        # A record comes twice only if it has several keys, or a write moves it.
        earlier: list[list[Record]] = []
        seen: set[int] | None = None
        for records in self._entries(table, sizes):
            if seen is None and (definition.multiple_keys or table.version != version):
                seen = {record.id for record in chain.from_iterable(earlier)}
                earlier.clear()
            if seen is None:
                earlier.append(records.copy())
            else:
                records = self._unseen(records, seen)
            if len(definition.arrays) != self._arrays_known:
                records = all_of(self.met).select(records, documents_of(records))
            if self.condition is not ALWAYS_TRUE:
                records = self.condition.select(records, documents_of(records))
            self.returned += len(records)
            yield records
        self.exhausted = True

    def at_once(self, table: Table, most: int) -> list[Record] | None:
        entries = self.entries_at_once(table, most) if type(self) is IndexScan else None
        return entries and entries[1]

    def entries_at_once(
        self, table: Table, most: int
    ) -> tuple[list[IndexKey], list[Record]] | None:
        """The first keys and records, if they are cheap to read and the index is not multikey."""
        index = self.index
        keys: list[IndexKey] = []
        records: list[Record] = []
        after = None
        if prod(map(len, self.bounds)) > FEW:
            return None
        for low, high in self.ranges():
            if high is None and self._has_one_at_most(low):
                records += (found := table.lookup(index, low))
                keys += [low] * len(found)
            elif high is None or index.order_some():
                room = FEW if self._checks else most - len(keys)
                more, found, after = table.read_index(index, low, high, self.reverse, None, room)
                keys += more
                records += found
            else:
                return None
            if after is not None or len(keys) >= most:
                after = after or (low, 0)
                break
        self.keys_examined = len(keys)
        if self._checks:
            keys, records = self._checked(keys, records)
        if self.definition.multiple_keys:
            keys, records = [], self._unseen(records, set())
        return None if after and len(records) < most else (keys[:most], records[:most])

    def _has_one_at_most(self, key: IndexKey) -> bool:
        """Whether the key has at most one record, so that a plain lookup can replace the scan."""
        plain = type(self) is IndexScan and not self.reverse
        return plain and type(self.index.postings.get(key, 0)) is int

    def move_past(self, record: Record) -> bool:
        if (key := self.key_of(record.document)) is None:
            return False
        past_any = 0 if self.reverse else INT64_MAX  # a deleted `_id` may be reused by a new record
        self._start = key, past_any if self.index.on_id else record.id
        return True

    def _ranges_left(self) -> Iterator[tuple[Range, Entry | None]]:
        """The ranges still to read, each with the entry after which to resume, or None."""
        start = self._start
        for low, high in self.ranges():
            if start is None:
                yield (low, high), None
            elif _holds(low, high, start[0]):
                yield (low, high), start
                start = None

    def _entries(self, table: Table, sizes: Sizes) -> Records:
        """The record of each entry within the bounds. Short ranges share a batch."""
        index, reverse = self.index, self.reverse
        batch: list[Record] = []
        room = next(sizes)
        for (low, high), after in self._ranges_left():
            while high is not None and not index.order_some():
                yield batch
                batch = []
            self.seeks += 1
            if high is None and after is None and room > 0 and self._has_one_at_most(low):
                batch += (records := table.lookup(index, low))
                self.keys_examined += len(records)
                room -= 1
                continue
            while True:
                if room <= 0:
                    yield batch
                    batch, room = [], next(sizes)
                keys, records, after = self._read(table, low, high, after, room)
                self.keys_examined += len(keys)
                room -= room if after else len(keys) or 1
                batch += self._checked(keys, records)[1]
                if after is None:
                    break
                if (target := self._next_place(after[0])) is not None:
                    if high is None or self._is_past_end(target):
                        self.keys_past_end = 1
                        break
                    low, high, after = (low, target, None) if reverse else (target, high, None)
                    self.seeks += 1
        yield batch

    def _is_past_end(self, target: IndexKey) -> bool:
        return target <= self._edges[0] if self.reverse else target >= self._edges[1]

    def _read(
        self, table: Table, low: IndexKey, high: IndexKey | None, after: Entry | None, count: int
    ) -> tuple[list[IndexKey], list[Record], Entry | None]:
        return table.read_index(self.index, low, high, self.reverse, after, count)

    def _checked(
        self, keys: list[IndexKey], records: list[Record]
    ) -> tuple[list[IndexKey], list[Record]]:
        for at, cuts in self._checks:
            inside = [bisect_right(cuts, key[at : at + 2]) & 1 for key in keys]
            keys, records = list(compress(keys, inside)), list(compress(records, inside))
        return keys, records

    def _next_place(self, last: IndexKey) -> IndexKey | None:
        """The key to seek to after a read; None to go on with the next entry."""
        return self._seek(last)

    def _seek(self, key: IndexKey) -> IndexKey | None:
        """If the key is out of bounds, the next place at which one may be within them."""
        for at, cuts in self._checks:
            place = bisect_right(cuts, key[at : at + 2])
            if place & 1:
                continue
            if self.reverse:
                return key[:at] + (cuts[place - 1] if place else ())
            return key[:at] + (cuts[place] if place < len(cuts) else AFTER)
        return None

    def details(self) -> Document:
        spec, definition = self.index.spec, self.definition
        arrays = {
            name: [".".join(path) for path in definition.arrays_on(tuple(name.split(".")))]
            for name in self.fields
        }
        tracked = definition.kind != "hashed" and self.index.name != "_id_"
        return {
            "keyPattern": self._pattern(),
            "indexName": self.index.name,
            **({"collation": spec["collation"]} if "collation" in spec else {}),
            "isMultiKey": any(arrays.values()),
            **({"multiKeyPaths": arrays} if tracked else {}),
            "isUnique": bool(spec.get("unique")) or self.index.name == "_id_",
            "isSparse": definition.sparse,
            "isPartial": definition.partial is not None,
            "indexVersion": spec.get("v", 2),
            "direction": "backward" if self.reverse else "forward",
            "indexBounds": self._shown_bounds(),
        }

    def counts(self) -> Document:
        repeats = super().counts()
        if self.definition.kind == "wildcard" and not self.details()["isMultiKey"]:
            repeats = dict.fromkeys(repeats, 0)
        return {"keysExamined": self.keys_examined, "seeks": self.seeks or 1, **repeats}

    def summary(self) -> str:
        return f"IXSCAN {render(self._pattern())}"

    def _pattern(self) -> Document:
        if self.definition.kind != "wildcard":
            return self.definition.pattern
        return dict(zip(self.fields, self.definition.directions))

    def _shown_bounds(self) -> Document:
        shown: Document = {}
        for name, intervals, direction in zip(self.fields, self.bounds, self.definition.directions):
            backward = (direction < 0) != self.reverse
            texts = [self._shown(each, backward) for each in intervals]
            shown[RepeatedName(name) if name in shown else name] = texts[:: -1 if backward else 1]
        return shown

    def _shown(self, interval: Interval, backward: bool) -> str:
        ends = [
            (len(interval.low) == 2, _shown_end(interval.low, interval.low_value)),
            (len(interval.high) == 3, _shown_end(interval.high, interval.high_value)),
        ]
        (from_start, start), (to_end, end) = ends[:: -1 if backward else 1]
        return f"{'[' if from_start else '('}{start}, {end}{']' if to_end else ')'}"


class KeyRangeScan(IndexScan):
    """A scan between the whole keys that `min` and `max` give."""

    def _shown_bounds(self) -> Document:
        return {}


class ClusteredScan(Step):
    """A clustered collection's records, whose natural order is that of their `_id` index."""

    def __init__(self, scan: IndexScan, condition: Matcher) -> None:
        self.scan = scan
        self.condition = condition
        whole = is_everything(scan.bounds[0]) and type(scan) is IndexScan
        self.stage = "COLLSCAN" if whole else "CLUSTERED_IXSCAN"

    def batches(self, table: Table, sizes: Sizes) -> Records:
        return self._examine(self.scan.batches(table, sizes))

    def move_past(self, record: Record) -> bool:
        return self.scan.move_past(record)

    def details(self) -> Document:
        details = {"direction": "backward" if self.scan.reverse else "forward"}
        if not is_everything(intervals := self.scan.bounds[0]) and intervals:
            details |= {"minRecord": intervals[0].low_value, "maxRecord": intervals[-1].high_value}
        return details

    def counts(self) -> Document:
        return {"docsExamined": self.documents_examined}


def _holds(low: IndexKey, high: IndexKey | None, key: IndexKey) -> bool:
    return key == low if high is None else low <= key < high


def _count_leading_points(bounds: Sequence[Intervals]) -> int:
    combinations = 1
    for place, intervals in enumerate(bounds):
        combinations *= len(intervals)
        for each in intervals:
            if each.low + AFTER != each.high:
                return place
        if place and combinations > _MOST_RANGES:
            return place - 1
    return len(bounds)


def _shown_end(cut: Cut, value: Any) -> str:
    if type(value) is str and type(cut[1]) is bytes:
        return f"CollationKey(0x{as_in_mongod(cut[1]).hex()})"
    text = render(value)
    return f"{text}.0" if type(value) is float and text[-1] in "fn" else text
