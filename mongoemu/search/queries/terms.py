"""Queries for single terms, and for all the terms that are near one or fit a pattern."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mongoemu.search.index.columns import distinct
from mongoemu.search.index.postings import SLOT_SHIFT
from mongoemu.search.queries.boolean import MOST_CLAUSES, any_of
from mongoemu.search.queries.query import ONE, Boost, Boosted, Hits, Mark, Matching, Query
from mongoemu.search.queries.text_fields import TextField, per_document


class Term(Query):
    """Several terms count as one, which is as common as the commonest of them."""

    def __init__(self, field: TextField, *terms: str, frequency: int | None = None) -> None:
        self._field = field
        self._terms = terms
        self._frequency = frequency

    def run(self, boost: Boost) -> Hits:
        field, terms = self._field, self._terms
        matches = per_document(field.occurrences(*terms))
        frequency = self._frequency or len(matches.slots)
        if len(terms) > 1:
            frequency = max(map(field.document_frequency, terms))
        return field.score(matches, [(terms[0], frequency)], boost, " ".join(terms))

    def marks(self) -> Iterator[Mark]:
        yield Mark((frozenset(self._terms),))


def any_term(field: TextField, terms: Sequence[str], said: str, mark: Mark) -> Query:
    """Every document with one of the terms gets the same score."""
    slots = distinct(field.occurrences(*terms) >> SLOT_SHIFT)
    return Matching(slots, f"{field.name}:{said}", mark)


def accepted_terms(field: TextField, accepts: Callable[[str], bool], said: str) -> Query:
    return any_term(field, list(filter(accepts, field.terms)), said, Mark(accepts=accepts))


class Fuzziness(NamedTuple):
    """Changing, adding or removing a character is one edit, and so is swapping two neighbours."""

    edits: int
    prefix: int  # how many characters must be right
    expansions: int

    def near(self, term: str, terms: Sequence[str]) -> list[tuple[str, int]]:
        """The terms that are near enough, each with its number of edits."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        found = process.extract(
            term, terms, scorer=OSA.distance, score_cutoff=self.edits, limit=None
        )
        return [
            (each, int(edits)) for each, edits, _ in found if each.startswith(term[: self.prefix])
        ]

    def mark(self, term: str) -> Mark:
        return Mark((frozenset([term]),), accepts=lambda other: bool(self.near(term, [other])))


class Fuzzy(Query):
    """The nearest terms, boosted by their likeness. All count as equally rare."""

    def __init__(self, field: TextField, term: str, fuzziness: Fuzziness) -> None:
        self._mark = fuzziness.mark(term)
        likeness = {
            other: ONE - np.float32(edits) / np.float32(min(len(other), len(term)))
            if edits
            else ONE
            for other, edits in fuzziness.near(term, list(field.terms))
        }
        frequencies: dict[str, int] = {}
        for other in sorted(likeness, key=lambda other: (-likeness[other], other)):
            if frequency := field.document_frequency(other):
                frequencies[other] = frequency
                if len(frequencies) == min(fuzziness.expansions, MOST_CLAUSES):
                    break
        self.terms = list(frequencies)
        most = max(frequencies.values(), default=0)
        self._query = any_of(
            [
                Boosted(Term(field, t, frequency=most), max(0, float(likeness[t])))
                for t in self.terms
            ]
        )

    def run(self, boost: Boost) -> Hits:
        return self._query.run(boost)

    def marks(self) -> Iterator[Mark]:
        yield self._mark
