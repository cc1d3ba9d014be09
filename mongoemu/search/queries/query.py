"""What all queries share. Scores are 32-bit floats, rounded at the same steps as in Lucene."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mongoemu.search.index.columns import NO_SLOTS, Doubles, Scores, Slots
from mongoemu_storage.values.types import Document

Boost = np.float32
ONE = np.float32(1)


def detail(value: float | np.number, description: str, *details: Document) -> Document:
    """A part of `scoreDetails`."""
    return {"value": float(value), "description": description, "details": list(details)}


@dataclass
class Hits:
    slots: Slots  # in order
    scores: Scores
    describe: Callable[[int], Document]  # the score details of the hit at this index

    def details_of(self, slot: int) -> list[Document]:
        """The slot's score details in a list, which is empty if the slot is no hit."""
        at = int(np.searchsorted(self.slots, slot))
        return [self.describe(at)] if at < len(self.slots) and self.slots[at] == slot else []


def plain_hits(slots: Slots, scores: Scores, description: str) -> Hits:
    return Hits(slots, scores, lambda at: detail(scores[at], description))


class HighlightTerms(NamedTuple):
    """Tells the highlighter which terms a query looks for."""

    terms: tuple[frozenset[str], ...] = ()  # several, for the words of a phrase
    width: int = 0  # how many other words may lie within the phrase
    in_order: bool = True
    accepts: Callable[[str], bool] | None = None  # the test of a term, for patterns and fuzzy terms


class Query:
    size = 1  # its number of clauses at any depth, for `maxClauseCount`

    def run(self, boost: Boost) -> Hits:
        raise NotImplementedError

    def highlight_terms(self) -> Iterator[HighlightTerms]:
        return iter(())


class Matching(Query):
    """Documents that have been found already, all with the same score."""

    def __init__(self, slots: Slots, description: str, terms: HighlightTerms | None = None) -> None:
        self._slots = slots
        self._description = description
        self._terms = terms

    def run(self, boost: Boost) -> Hits:
        return plain_hits(self._slots, np.full(len(self._slots), boost), self._description)

    def highlight_terms(self) -> Iterator[HighlightTerms]:
        return iter([self._terms] if self._terms else [])


@dataclass
class Scored(Query):
    """Documents that have been found and scored already."""

    slots: Slots
    scores: Scores
    description: str

    def run(self, boost: Boost) -> Hits:
        return plain_hits(self.slots, self.scores * boost, self.description)


NOTHING = Matching(NO_SLOTS, "MatchNoDocsQuery")


class Wrapper(Query):
    def __init__(self, inner: Query) -> None:
        self.inner = inner
        self.size = inner.size

    def highlight_terms(self) -> Iterator[HighlightTerms]:
        return self.inner.highlight_terms()


class Boosted(Wrapper):
    def __init__(self, inner: Query, factor: float) -> None:
        super().__init__(inner)
        self._factor = np.float32(factor)

    def run(self, boost: Boost) -> Hits:
        return self.inner.run(boost * self._factor)


class Constant(Wrapper):
    def run(self, boost: Boost) -> Hits:
        return Matching(self.inner.run(ONE).slots, "ConstantScore").run(boost)


class Rescored(Wrapper):
    """`formula` gives new scores from the slots and the old scores, in double precision."""

    def __init__(self, inner: Query, formula: Callable[[Slots, Doubles], Doubles]) -> None:
        super().__init__(inner)
        self._formula = formula

    def run(self, boost: Boost) -> Hits:
        hits = self.inner.run(ONE)
        values = self._formula(hits.slots, hits.scores.astype(np.float64))
        scores = (np.where(values >= 0, values, 0) * float(boost)).astype(np.float32)
        description = "FunctionScoreQuery, result of:"
        return Hits(
            hits.slots, scores, lambda at: detail(scores[at], description, hits.describe(at))
        )
