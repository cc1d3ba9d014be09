"""Term queries, and fuzzy ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mongoemu.search.index.columns import distinct
from mongoemu.search.index.postings import SLOT_SHIFT
from mongoemu.search.queries.boolean import MOST_CLAUSES, any_of
from mongoemu.search.queries.query import ONE, Boost, Boosted, HighlightTerms, Hits, Matching, Query
from mongoemu.search.queries.text_fields import TextField, per_document


class Term(Query):
    """A TermQuery. Several terms make a SynonymQuery, which has the commonest one's frequency."""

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

    def highlight_terms(self) -> Iterator[HighlightTerms]:
        yield HighlightTerms((frozenset(self._terms),))


def any_term(
    field: TextField, terms: Sequence[str], description: str, highlighted: HighlightTerms
) -> Query:
    """Matches any of the terms, with a constant score."""
    slots = distinct(field.occurrences(*terms) >> SLOT_SHIFT)
    return Matching(slots, f"{field.name}:{description}", highlighted)


class Fuzziness(NamedTuple):
    """Changing, adding or removing a character is one edit, and so is swapping two neighbours."""

    edits: int
    prefix: int  # how many leading characters must match exactly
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

    def highlight_terms(self, term: str) -> HighlightTerms:
        return HighlightTerms(
            (frozenset([term]),), accepts=lambda other: bool(self.near(term, [other]))
        )


class Fuzzy(Query):
    """A FuzzyQuery: the nearest terms, boosted by similarity, all with one document frequency."""

    def __init__(self, field: TextField, term: str, fuzziness: Fuzziness) -> None:
        self._highlighted = fuzziness.highlight_terms(term)
        similarity = {}
        for other, edits in fuzziness.near(term, list(field.terms)):
            shortest = np.float32(min(len(other), len(term)))
            similarity[other] = ONE - np.float32(edits) / shortest if edits else ONE
        frequencies: dict[str, int] = {}
        for other in sorted(similarity, key=lambda other: (-similarity[other], other)):
            if frequency := field.document_frequency(other):
                frequencies[other] = frequency
                if len(frequencies) == min(fuzziness.expansions, MOST_CLAUSES):
                    break
        self.terms = list(frequencies)
        most = max(frequencies.values(), default=0)
        boosts = {other: max(0, float(similarity[other])) for other in self.terms}
        self._query = any_of([Boosted(Term(field, t, frequency=most), boosts[t]) for t in boosts])

    def run(self, boost: Boost) -> Hits:
        return self._query.run(boost)

    def highlight_terms(self) -> Iterator[HighlightTerms]:
        yield self._highlighted
