"""Queries made of other queries: clauses that must, should or must not match."""

from collections.abc import Iterator, Sequence

import numpy as np

from mongoemu.search.index.columns import Doubles, Slots
from mongoemu.search.queries.query import NOTHING, ONE, Boost, HighlightTerms, Hits, Query, detail
from mongoemu.search.syntax import invalid
from mongoemu_storage.values.types import Document

MOST_CLAUSES = 1024


def check_clauses(count: int) -> None:
    if count > MOST_CLAUSES:
        raise invalid(
            "query has expanded into too many sub-queries internally: "
            f"maxClauseCount is set to {MOST_CLAUSES}"
        )


def _totals(parts: list[Hits], size: int) -> tuple[Slots, Doubles]:
    """For each slot, how many of the parts it is in, and the sum of its scores."""
    counts, sums = np.zeros(size, np.int64), np.zeros(size)
    for hits in parts:
        counts[hits.slots] += 1
        sums[hits.slots] += hits.scores
    return counts, sums


def _slots_needed(parts: list[Hits]) -> int:
    return max((int(hits.slots[-1]) + 1 for hits in parts if len(hits.slots)), default=0)


def _details(parts: list[Hits], slot: int) -> list[Document]:
    return [each for hits in parts for each in hits.details_of(slot)]


class Boolean(Query):
    def __init__(
        self,
        must: Sequence[Query] = (),
        should: Sequence[Query] = (),
        filters: Sequence[Query] = (),
        must_not: Sequence[Query] = (),
        least: int = 0,  # of the `should` clauses
    ) -> None:
        self._must, self._filters, self._must_not, self._least = must, filters, must_not, least
        # Lucene flattens nested `should` clauses, so that their sum is rounded only once.
        self._should: list[Query] = []
        for clause in should:
            if least <= 1 and isinstance(clause, Boolean) and clause._is_any():
                self._should += clause._should
            else:
                self._should.append(clause)
        self.size = sum(clause.size for clause in (*must, *should, *filters, *must_not))
        check_clauses(self.size)

    def _is_any(self) -> bool:
        return not (self._must or self._filters or self._must_not) and self._least <= 1

    def run(self, boost: Boost) -> Hits:
        must = [clause.run(boost) for clause in self._must]
        should = [clause.run(boost) for clause in self._should]
        filters = [clause.run(np.float32(0)) for clause in self._filters]
        size = _slots_needed(must + should + filters)
        counts, sums = _totals(should, size)
        if must or filters:
            held, required = _totals(must, size)
            matches = (held == len(must)) & (counts >= self._least)
            matches &= _totals(filters, size)[0] == len(filters)
        else:
            matches, required = counts >= max(1, self._least), None
        for clause in self._must_not:
            excluded = clause.run(ONE).slots
            matches[excluded[excluded < size]] = False
        slots = np.flatnonzero(matches)
        scores = sums[slots].astype(np.float32)
        if required is not None:
            scores += required[slots].astype(np.float32)

        def describe(at: int) -> Document:
            slot, description = int(slots[at]), "match on required clause, product of:"
            required = [
                detail(0, description, detail(0, "# clause"), d) for d in _details(filters, slot)
            ]
            return detail(scores[at], "sum of:", *required, *_details(must + should, slot))

        return Hits(slots, scores, describe)

    def highlight_terms(self) -> Iterator[HighlightTerms]:
        for clause in (*self._must, *self._should, *self._filters):
            yield from clause.highlight_terms()


def any_of(queries: Sequence[Query]) -> Query:
    return queries[0] if len(queries) == 1 else Boolean(should=queries) if queries else NOTHING


def all_of(queries: Sequence[Query]) -> Query:
    return queries[0] if len(queries) == 1 else Boolean(must=queries) if queries else NOTHING


class DisjunctionMax(Query):
    """Scores the best clause's score, plus `tie_breaker` times the other clauses' scores."""

    def __init__(self, clauses: Sequence[Query], tie_breaker: float) -> None:
        self._clauses = clauses
        self._tie_breaker = float(np.float32(tie_breaker))
        self.size = sum(clause.size for clause in clauses)

    def run(self, boost: Boost) -> Hits:
        parts = [clause.run(boost) for clause in self._clauses]
        counts, sums = _totals(parts, size := _slots_needed(parts))
        best = np.zeros(size)
        for hits in parts:
            best[hits.slots] = np.maximum(best[hits.slots], hits.scores)
        slots = np.flatnonzero(counts)
        scores = (best + (sums - best) * self._tie_breaker)[slots].astype(np.float32)
        description = f"max plus {self._tie_breaker:g} times others of:"
        return Hits(
            slots, scores, lambda at: detail(scores[at], description, *_details(parts, slots[at]))
        )

    def highlight_terms(self) -> Iterator[HighlightTerms]:
        for clause in self._clauses:
            yield from clause.highlight_terms()
