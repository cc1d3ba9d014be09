"""The use of a text index: a scan for each term of the search, best scores first."""

from collections.abc import Iterator, Sequence
from typing import Any

from mongoemu.query.filters.comparisons import Comparison
from mongoemu.query.filters.nodes import ALWAYS_TRUE
from mongoemu.query.indexes.definitions import definition_of
from mongoemu.query.indexes.kinds.text import Text
from mongoemu.query.metadata import Annotated, provide
from mongoemu.query.planner.access import Access, Candidate, Goal
from mongoemu.query.planner.bounds import COLLATED_RANKS
from mongoemu.query.planner.bounds.intervals import EVERYTHING, Intervals, point
from mongoemu.query.planner.steps import Fetch, Records, Step, Union
from mongoemu.query.planner.steps.index_scans import IndexScan
from mongoemu.query.text.search import TextSearch
from mongoemu_storage.indexes import Index
from mongoemu_storage.records import Record
from mongoemu_storage.scans import Sizes, growing_sizes
from mongoemu_storage.tables import Table
from mongoemu_storage.values.order import order_key
from mongoemu_storage.values.types import Document

_BATCH_SIZE = 1000


class TextAccess(Access):
    definition: Text

    @classmethod
    def candidates(cls, index: Index, goal: Goal, hinted: bool) -> Iterator[Candidate]:
        access = cls(index, goal)
        search = next((node for node in goal.conditions if type(node) is TextSearch), None)
        if search is None:
            if hinted:
                yield access.unbounded()
        elif access.has_every_match() and (prefix := access.prefix()) is not None:
            yield access.searching(search, prefix)

    def orders_by(self, place: int, bounds: Sequence[Intervals]) -> bool:
        return False

    def prefix(self) -> Document | None:
        """The value of each field before the text fields; None unless the filter gives them all."""
        values = {}
        for name in self.fields[: self.definition.term_field]:
            nodes = (predicate.node for predicate in self.goal.predicates.get(name, ()))
            equality = next(
                (node for node in nodes if node.operator == "$eq" and type(node) is Comparison),
                None,
            )
            if equality is None:
                return None
            values[name] = equality.value
            if self.same_collation and equality in self.goal.conditions:
                self.met.append(equality)
            elif not self.same_collation and order_key(equality.value)[0] in COLLATED_RANKS:
                return None
        return values

    def searching(self, search: TextSearch, prefix: Document) -> Candidate:
        before = [[point(value)] for value in prefix.values()]
        after = [[EVERYTHING]] * (len(self.fields) - len(prefix) - 1)
        scans = [
            TermScan(self.index, self.fields, [*before, term, *after], True, ())
            for term in [[point(term)] for term in search.index_terms] or [[]]
        ]
        source: Step
        if provide(self.goal.query.context, "textScore", "score"):
            source = ScoredUnion(scans)
        else:
            source = Fetch(Union(scans) if len(scans) > 1 else scans[0], ALWAYS_TRUE)
        step = TextMatch(source, search, self.index, prefix)
        candidate = Candidate(step, scans, [search, *self.met], False)
        candidate.bounded_by = [search]
        return candidate


class TermScan(IndexScan):
    definition: Text

    def key_of(self, document: Document) -> None:
        return None

    def scored(self, table: Table) -> Iterator[tuple[list[float], list[Record]]]:
        """The records with the term, and its score in each."""
        at = 2 * self.definition.term_field + 3
        for low, high in self.ranges():
            while not self.index.order_some():
                yield [], []
            self.seeks += 1
            after = None
            for size in growing_sizes(_BATCH_SIZE):
                keys, records, after = table.read_index(self.index, low, high, True, after, size)
                self.keys_examined = self.returned = self.returned + len(keys)
                yield [key[at] for key in keys], records
                if after is None:
                    break

    def details(self) -> Document:
        details: dict[str, Any] = super().details() | {"isMultiKey": True, "indexBounds": {}}
        details.pop("multiKeyPaths", None)
        return details


class ScoredUnion(Step):
    """The records that have any of the terms, each with the sum of its terms' scores."""

    stage = "TEXT_OR"

    def __init__(self, scans: Sequence[TermScan]) -> None:
        self.inputs = self.scans = scans

    def batches(self, table: Table, sizes: Sizes) -> Records:
        totals: dict[int, float] = {}
        found: dict[int, Record] = {}
        for scan in self.scans:
            # A write between batches can move a record, which then comes twice.
            scores: dict[int, float] = {}
            for own_scores, records in scan.scored(table):
                ids = [record.id for record in records]
                scores.update(zip(ids, own_scores))
                found.update(zip(ids, records))
                yield []
            sums = {number: totals[number] + scores[number] for number in scores.keys() & totals}
            totals |= scores | sums
        records = list(found.values())
        for start in range(0, len(records), _BATCH_SIZE):
            batch = records[start : start + _BATCH_SIZE]
            self.documents_examined = self.returned = self.returned + len(batch)
            yield [Annotated(record, {"textScore": totals[record.id]}) for record in batch]

    def counts(self) -> Document:
        return {"docsExamined": self.documents_examined}


class TextMatch(Step):
    """Tests what the index cannot: phrases, negations, case and diacritics."""

    stage = "TEXT_MATCH"
    fetches = True

    def __init__(self, source: Step, search: TextSearch, index: Index, prefix: Document) -> None:
        self.inputs = (source,)
        self.search = search
        self.index = index
        self.prefix = prefix

    def batches(self, table: Table, sizes: Sizes) -> Records:
        for records in self.inputs[0].batches(table, sizes):
            if not self.search.is_answered_by_index:
                records = [record for record in records if self.search.confirms(record.document)]
            self.returned += len(records)
            yield records

    def details(self) -> Document:
        definition = definition_of(self.index)
        assert isinstance(definition, Text)
        return {
            "indexPrefix": self.prefix,
            "indexName": self.index.name,
            "parsedTextQuery": self.search.parsed(),
            "textIndexVersion": definition.text.version,
        }

    def counts(self) -> Document:
        return {"docsRejected": self.inputs[0].returned - self.returned}
