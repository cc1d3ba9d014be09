"""Lucene's span queries, which match by the positions of terms in a field."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mongoemu.search.queries.phrases import document_frequencies, positions_by_document
from mongoemu.search.queries.query import Boost, HighlightTerms, Hits, Query
from mongoemu.search.queries.text_fields import Matches, TextField, per_document
from mongoemu.search.syntax import invalid


class Span(NamedTuple):
    start: int
    end: int
    width: int = 0  # a wider match counts for less


Positions = dict[str, list[int]]
"""Each term's positions in one document."""


@dataclass
class Spans(Query):
    field: TextField
    terms: list[str]  # those whose positions `find` needs
    scoring: list[str]  # those that count towards the score
    find: Callable[[Positions], list[Span]]  # in order

    def run(self, boost: Boost) -> Hits:
        field = self.field
        candidates = per_document(field.occurrences(*self.terms))
        by_term = [
            positions_by_document(field.occurrences(t), candidates.slots) for t in self.terms
        ]
        frequencies = np.zeros(len(candidates.slots), np.float32)
        for at, positions in enumerate(zip(*by_term)):
            for span in self.find(dict(zip(self.terms, positions))):
                frequencies[at] = float(frequencies[at]) + 1 / (1 + span.width)
        found = frequencies > 0
        matches = Matches(candidates.slots[found], frequencies[found], candidates.norms[found])
        terms = document_frequencies(field, list(dict.fromkeys(self.scoring)))
        return field.score(matches, terms, boost, f"span({' '.join(self.scoring)})")

    def highlight_terms(self) -> Iterator[HighlightTerms]:
        yield HighlightTerms((frozenset(self.scoring),))


def _of(parts: list[Spans], find: Callable[[Positions], list[Span]]) -> Spans:
    if any(part.field.name != parts[0].field.name for part in parts):
        raise invalid("Clauses must have same field.")
    terms = list(dict.fromkeys(term for part in parts for term in part.terms))
    return Spans(parts[0].field, terms, [term for part in parts for term in part.scoring], find)


def of_terms(field: TextField, terms: list[str]) -> Spans:
    def find(positions: Positions) -> list[Span]:
        return sorted(Span(at, at + 1) for term in terms for at in positions[term])

    return Spans(field, terms, terms, find)


def either(parts: list[Spans]) -> Spans:
    return _of(parts, lambda positions: sorted(s for part in parts for s in part.find(positions)))


def first(part: Spans, end: int) -> Spans:
    return _of([part], lambda positions: [s for s in part.find(positions) if s.end <= end])


def subtract(include: Spans, exclude: Spans) -> Spans:
    def find(positions: Positions) -> list[Span]:
        taken = {at for span in exclude.find(positions) for at in range(span.start, span.end)}
        return [s for s in include.find(positions) if taken.isdisjoint(range(s.start, s.end))]

    spans = _of([include, exclude], find)
    spans.scoring = include.scoring
    return spans


def containing(big: Spans, little: Spans, gives_big: bool) -> Spans:
    def find(positions: Positions) -> list[Span]:
        outer, inner = big.find(positions), little.find(positions)
        pairs = [(o, i) for o in outer for i in inner if o.start <= i.start and i.end <= o.end]
        return sorted({pair[0 if gives_big else 1] for pair in pairs})

    return _of([big, little], find)


def near(parts: list[Spans], slop: int, in_order: bool) -> Spans:
    def find(positions: Positions) -> list[Span]:
        spans = []
        for chosen in choices_near([part.find(positions) for part in parts], slop, in_order):
            start, end = min(span.start for span in chosen), max(span.end for span in chosen)
            gaps = end - start - sum(span.end - span.start for span in chosen)
            spans.append(Span(start, end, gaps if in_order else end - start))
        return spans

    return _of(parts, find)


def choices_near(lists: list[list[Span]], slop: int, in_order: bool) -> Iterator[list[Span]]:
    """Each match of one span from every list within `slop`. As in Lucene, it never backtracks."""
    ahead = [iter(spans) for spans in lists]
    if not all(lists):
        return
    chosen = [next(spans) for spans in ahead]
    while True:
        try:
            for at in range(1, len(chosen)) if in_order else ():
                while chosen[at].start < chosen[at - 1].end:
                    chosen[at] = next(ahead[at])
            reach = max(span.end for span in chosen) - min(span.start for span in chosen)
            if reach - sum(span.end - span.start for span in chosen) <= slop:
                yield list(chosen)
            lagging = chosen.index(min(chosen))
            chosen[lagging] = next(ahead[lagging])
        except StopIteration:
            return
