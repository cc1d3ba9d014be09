"""Phrase queries: words in sequence, or at most `slop` moves away from it."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from mongoemu.search.index.columns import Slots, distinct
from mongoemu.search.index.postings import POSITION_MASK, POSITION_SHIFT, SLOT_SHIFT
from mongoemu.search.queries.query import ONE, Boost, HighlightTerms, Hits, Query
from mongoemu.search.queries.text_fields import Matches, TextField, per_document


class Word(NamedTuple):
    offset: int
    terms: tuple[str, ...]  # alternatives, such as synonyms


def words_of(terms: Sequence[str]) -> list[Word]:
    return [Word(at, (term,)) for at, term in enumerate(terms)]


def positions_by_document(occurrences: Slots, slots: Slots) -> Iterator[list[int]]:
    positions = (occurrences >> POSITION_SHIFT & POSITION_MASK).tolist()
    starts = np.searchsorted(occurrences, slots << SLOT_SHIFT).tolist()
    stops = np.searchsorted(occurrences, slots + 1 << SLOT_SHIFT).tolist()
    return (positions[start:stop] for start, stop in zip(starts, stops))


def _intersection(first: Slots, second: Slots) -> Slots:
    """The intersection of two sorted arrays."""
    if not len(second):
        return second
    shared: Slots = first[second.take(np.searchsorted(second, first), mode="clip") == first]
    return shared


def phrase_ends(field: TextField, words: Sequence[Word]) -> Slots:
    """The occurrences of the last word that complete the exact phrase."""
    last = words[-1].offset
    moved = [field.occurrences(*terms) + (last - at << POSITION_SHIFT) for at, terms in words]
    return reduce(_intersection, moved)


def document_frequencies(field: TextField, terms: Sequence[str]) -> list[tuple[str, int]]:
    return [(term, count) for term in terms if (count := field.document_frequency(term))]


class Phrase(Query):
    def __init__(self, field: TextField, words: Sequence[Word], slop: int) -> None:
        self._field = field
        self._words = words
        self._slop = slop

    def run(self, boost: Boost) -> Hits:
        field, terms = self._field, [term for word in self._words for term in word.terms]
        matches = self._sloppy() if self._slop else per_document(phrase_ends(field, self._words))
        description = f'"{" ".join(terms)}"' + f"~{self._slop}" * bool(self._slop)
        return field.score(matches, document_frequencies(field, terms), boost, description)

    def highlight_terms(self) -> Iterator[HighlightTerms]:
        words = self._words
        gaps = words[-1].offset - words[0].offset + 1 - len(words)
        yield HighlightTerms(
            tuple(frozenset(w.terms) for w in words), self._slop + gaps, not self._slop
        )

    def _sloppy(self) -> Matches:
        occurrences = [self._field.occurrences(*word.terms) for word in self._words]
        slots = reduce(_intersection, [distinct(each >> SLOT_SHIFT) for each in occurrences])
        by_word = [positions_by_document(each, slots) for each in occurrences]
        frequencies = np.array(
            [
                _SloppyMatcher(self._words, positions).frequency(self._slop)
                for positions in zip(*by_word)
            ],
            np.float32,
        )
        first, found = per_document(occurrences[0]), frequencies > 0
        norms = first.norms[np.searchsorted(first.slots, slots[found])]
        return Matches(slots[found], frequencies[found], norms)


class _SloppyMatcher:
    """Lucene's SloppyPhraseMatcher for one document. It always advances the rearmost word."""

    def __init__(self, words: Sequence[Word], positions: Sequence[list[int]]) -> None:
        self._ahead = [iter(each) for each in positions]
        self._offsets = [word.offset for word in words]
        self._starts = [0] * len(words)  # each word's position, less its offset in the phrase
        self._repeats = [
            [at for at, other in enumerate(words) if not set(word.terms).isdisjoint(other.terms)]
            for word in words
        ]

    def frequency(self, slop: int) -> np.float32:
        """The phrase frequency, to which a match that takes `n` moves adds `1 / (1 + n)`."""
        total = np.float32(0)
        for moves in self._matches():
            if moves <= slop:
                total += ONE / np.float32(1 + moves)
        return total

    def _matches(self) -> Iterator[int]:
        starts = self._starts
        if not all(map(self._advance, range(len(starts)))):
            return
        if not all(map(self._separate, range(len(starts)))):
            return
        while True:
            lagging, second = sorted(range(len(starts)), key=starts.__getitem__)[:2]
            overtaken, moves = starts[second], max(starts) - starts[lagging]
            while (goes_on := self._advance(lagging) and self._separate(lagging)) and (
                starts[lagging] <= overtaken
            ):
                moves = min(moves, max(starts) - starts[lagging])
            yield moves
            if not goes_on:
                return

    def _advance(self, word: int) -> bool:
        position = next(self._ahead[word], None)
        if position is not None:
            self._starts[word] = position - self._offsets[word]
        return position is not None

    def _separate(self, word: int) -> bool:
        """Two repeats of a word cannot share a position, so advance the later one."""
        while len(self._repeats[word]) > 1:
            position = self._starts[word] + self._offsets[word]
            there = [
                at for at in self._repeats[word] if self._starts[at] + self._offsets[at] == position
            ]
            if len(there) < 2:
                break
            word = there[1]
            if not self._advance(word):
                return False
        return True


class Wordings(Query):
    """Exact phrases that are synonyms. They are scored as one phrase with all their terms."""

    def __init__(self, field: TextField, wordings: Sequence[Sequence[str]]) -> None:
        self._field = field
        self._wordings = wordings
        self._terms = list(dict.fromkeys(term for wording in wordings for term in wording))

    def run(self, boost: Boost) -> Hits:
        field = self._field
        ends = np.unique(np.concatenate([phrase_ends(field, words_of(w)) for w in self._wordings]))
        terms = document_frequencies(field, self._terms)
        return field.score(per_document(ends), terms, boost, " ".join(self._terms))

    def highlight_terms(self) -> Iterator[HighlightTerms]:
        yield HighlightTerms((frozenset(self._terms),))
