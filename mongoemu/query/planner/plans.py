"""A plan: the steps that lead to a query's records, sorted, skipped and limited."""

from collections.abc import Sequence, Set
from operator import attrgetter

from mongoemu.query.filters.nodes import ALWAYS_FALSE, ALWAYS_TRUE, Matcher
from mongoemu.query.indexes.definitions import definition_of
from mongoemu.query.indexes.duplicates import collated
from mongoemu.query.metadata import MetadataById
from mongoemu.query.planner.access import Candidate, Goal
from mongoemu.query.planner.access.distinct import distinct_scan
from mongoemu.query.planner.bounds.intervals import EVERYTHING
from mongoemu.query.planner.bounds.predicates import conditions_of
from mongoemu.query.planner.choice import ranked_candidates
from mongoemu.query.planner.hints import hinted_index, key_range, planning_error
from mongoemu.query.planner.queries import Query
from mongoemu.query.planner.searches import bind_text, branch_of, why_unplanned
from mongoemu.query.planner.shapes import index_filter, is_allowed
from mongoemu.query.planner.steps import (
    FEW,
    BlockingSort,
    CollectionScan,
    Fetch,
    Limit,
    Nothing,
    Records,
    Skip,
    Step,
    Unseen,
)
from mongoemu.query.planner.steps.index_scans import ClusteredScan, IndexScan
from mongoemu.query.planner.steps.lookups import Lookup, find_lookup
from mongoemu.query.turns import in_turns, may_be_slow
from mongoemu_storage.indexes import Index
from mongoemu_storage.records import Record
from mongoemu_storage.scans import Sizes, growing_sizes
from mongoemu_storage.tables import Table
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_DEFINITION = attrgetter("definition")


class Plan:
    __slots__ = ("_source", "blocking_sort", "query", "root", "scans", "table")

    def __init__(
        self,
        table: Table,
        query: Query,
        source: Step,
        ordered: bool,
        scans: Sequence[IndexScan] = (),
    ) -> None:
        self._source = source
        self.scans = scans
        self.table = table
        self.query = query
        self.blocking_sort = query.sort is not None and not ordered
        if query.sort is not None and not ordered:
            limit = query.limit and query.limit + query.skip
            source = BlockingSort(source, query.sort, limit, query.sort_meter)
        if query.skip:
            source = Skip(source, query.skip)
        if query.limit and not self.blocking_sort:
            source = Limit(source, query.limit)
        self.root = source

    def batches(self, sizes: Sizes | None = None) -> Records:
        """The records, each once. Writes may come between the batches, which may be empty."""
        if sizes is None:
            limit = 0 if self.blocking_sort else self.query.limit
            sizes = growing_sizes(limit + self.query.skip) if limit else growing_sizes()
        return self._results(self.root, sizes)

    def _results(self, step: Step, sizes: Sizes) -> Records:
        batches = in_turns(step.batches(self.table, sizes), self.query.context)
        metadata = self.query.filter.metadata
        return batches if metadata is None else map(metadata.detach, batches)

    def batches_past(self, record: Record, returned: int, seen: Set[int]) -> Records | None:
        """Resume after `record`, skipping the ids in `seen`; None if that is impossible."""
        if self.blocking_sort or not self._source.move_past(record):
            return None
        limit = self.query.limit
        rest = Unseen(self._source, seen) if seen else self._source
        rest = Limit(rest, limit - returned) if limit else rest
        return self._results(rest, growing_sizes())

    def take_skipped(self) -> list[Record]:
        """The records that its `skip` has passed over since the last call."""
        skipped: list[Record] = []
        for step in self.root.walk():
            if type(step) is Skip:
                skipped, step.skipped = step.skipped, []
        return skipped

    def at_once(self, most: int = FEW) -> list[Record] | None:
        """The whole result, if it is at most `most` records and cheap to read; else None."""
        if may_be_slow(self.query.context):
            return None
        try:
            records = self.root.at_once(self.table, FEW)
        except MongoError:  # `batches` raises it again, unless a limit ends the query first
            records = None
        if records is not None and len(records) < FEW and len(records) <= most:
            return records
        for step in self.root.walk():
            step.keys_examined = step.documents_examined = 0
        return None

    @property
    def summary(self) -> str:
        return ", ".join(dict.fromkeys(filter(None, (s.summary() for s in self.root.walk()))))

    @property
    def scans_collection(self) -> bool:
        if not self._source.inputs:
            return self._source.stage == "COLLSCAN"
        return any(step.stage == "COLLSCAN" for step in self._source.walk())

    @property
    def keys_examined(self) -> int:
        return sum(step.keys_examined for step in self.root.walk())

    @property
    def documents_examined(self) -> int:
        return sum(step.documents_examined for step in self.root.walk())

    def key_of(self, document: Document) -> Document:
        """What `returnKey` gives for one of the plan's documents: the index key that led to it."""
        for step in self.root.walk():
            if isinstance(step, Lookup | IndexScan) and (key := step.key_of(document)):
                definition = definition_of(step.index)
                values = definition.describe(document, key)
                return {name: collated(v, definition.collator) for name, v in values.items()}
        return {}


def plan_query(table: Table, query: Query) -> Plan:
    if lookup := find_lookup(table.collection, query):
        definition_of(lookup.index).accesses += 1
        return Plan(table, query, lookup, True)
    plan = ranked_plans(table, query, 1)[0]
    for definition in set(map(_DEFINITION, plan.scans)):
        definition.accesses += 1
    if not plan.scans and plan.scans_collection:
        table.collection.scans += 1
    return plan


def ranked_plans(table: Table, query: Query, most: int | None = None) -> list[Plan]:
    """The plans that could answer the query, the best first."""
    root = query.filter.root
    if root is ALWAYS_FALSE and query.is_unguided:
        return [Plan(table, query, Nothing(), True)]
    if query.search is not None and query.search.operator == "$text":
        bind_text(query.search, table.indexes)
    indexes = [index for index in table.indexes if not index.spec.get("hidden")]
    if allowed := index_filter(table.collection, query):
        indexes = [index for index in indexes if is_allowed(index, allowed)]
        query.hint = None  # an index filter overrides it
    conditions = conditions_of(root)
    plans = []
    for candidate in _candidates(indexes, Goal(query, conditions))[:most]:
        step, residue = candidate.step, candidate.residue(conditions)
        if isinstance(step, IndexScan) and step.index.spec.get("clustered"):
            step = ClusteredScan(step, residue)
        elif residue is not ALWAYS_TRUE or not step.fetches:
            step = Fetch(step, residue)
        plans.append(Plan(table, query, step, candidate.ordered, candidate.scans))
    return plans or [Plan(table, query, _collection_scan(table.indexes, query), False)]


def _candidates(indexes: Sequence[Index], goal: Goal) -> list[Candidate]:
    query = goal.query
    if query.search is not None:
        return _searching(indexes, goal, query.search)
    if query.min or query.max:
        return [key_range(indexes, goal)]
    if (
        query.distinct
        and query.is_unguided
        and (scan := distinct_scan(indexes, goal, query.distinct))
    ):
        return [scan]
    if query.hint is None:
        return [] if query.natural else ranked_candidates(indexes, goal, False)
    if found := ranked_candidates([hinted_index(indexes, query)], goal, True):
        return found
    raise planning_error(query, codes.NoQueryExecutionPlans, "No query solutions")


def _searching(indexes: Sequence[Index], goal: Goal, search: Matcher) -> list[Candidate]:
    query = goal.query
    if query.hint is not None:
        indexes = [hinted_index(indexes, query)]
    if found := ranked_candidates(indexes, goal, False):
        if query.context.found.carries_metadata and not query.in_pipeline:
            query.filter.metadata = MetadataById()
        return found
    branch = Goal(query, branch_of(search, query.filter.root))
    reason = why_unplanned(search, indexes, bool(ranked_candidates(indexes, branch, False)))
    raise planning_error(query, codes.NoQueryExecutionPlans, reason)


def _collection_scan(indexes: Sequence[Index], query: Query) -> Step:
    root, reverse = query.filter.root, query.natural < 0
    if indexes and indexes[0].spec.get("clustered"):
        scan = IndexScan(indexes[0], ("_id",), ([EVERYTHING],), reverse, ())
        return ClusteredScan(scan, root)
    return CollectionScan(root, reverse)
