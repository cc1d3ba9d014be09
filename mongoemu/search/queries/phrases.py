"""Phrases: words in their places, or within a number of moves (`slop`) of them."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from mongoemu.search.index.columns import Slots, distinct
from mongoemu.search.index.postings import POSITION_MASK, POSITION_SHIFT, SLOT_SHIFT
from mongoemu.search.queries.query import ONE, Boost, Hits, Mark, Query
from mongoemu.search.queries.text_fields import Matches, TextField, per_document


class Word(NamedTuple):
    offset: int
    terms: tuple[str, ...]  # any of which may stand there


def positions_by_document(occurrences: Slots, slots: Slots) -> Iterator[list[int]]:
    positions = (occurrences >> POSITION_SHIFT & POSITION_MASK).tolist()
    starts = np.searchsorted(occurrences, slots << SLOT_SHIFT).tolist()
    stops = np.searchsorted(occurrences, slots + 1 << SLOT_SHIFT).tolist()
    return (positions[start:stop] for start, stop in zip(starts, stops))


def _shared(first: Slots, second: Slots) -> Slots:
    """Of two ordered arrays."""
    if not len(second):
        return second
    shared: Slots = first[second.take(np.searchsorted(second, first), mode="clip") == first]
    return shared


def phrase_ends(field: TextField, words: Sequence[Word]) -> Slots:
    """The occurrences of the last word that complete the exact phrase."""
    last = words[-1].offset
    moved = [field.occurrences(*terms) + (last - at << POSITION_SHIFT) for at, terms in words]
    return reduce(_shared, moved)


def weighed_terms(field: TextField, terms: Sequence[str]) -> list[tuple[str, int]]:
    return [(term, count) for term in terms if (count := field.document_frequency(term))]


class Phrase(Query):
    def __init__(self, field: TextField, words: Sequence[Word], slop: int) -> None:
        self._field = field
        self._words = words
        self._slop = slop

    def run(self, boost: Boost) -> Hits:
        field, terms = self._field, [term for word in self._words for term in word.terms]
        matches = self._sloppy() if self._slop else per_document(phrase_ends(field, self._words))
        said = f'"{" ".join(terms)}"' + f"~{self._slop}" * bool(self._slop)
        return field.score(matches, weighed_terms(field, terms), boost, said)

    def marks(self) -> Iterator[Mark]:
        words = self._words
        gaps = words[-1].offset - words[0].offset + 1 - len(words)
        yield Mark(tuple(frozenset(w.terms) for w in words), self._slop + gaps, not self._slop)

    def _sloppy(self) -> Matches:
        occurrences = [self._field.occurrences(*word.terms) for word in self._words]
        slots = reduce(_shared, [distinct(each >> SLOT_SHIFT) for each in occurrences])
        by_word = [positions_by_document(each, slots) for each in occurrences]
        frequencies = np.array(
            [_Moves(self._words, positions).frequency(self._slop) for positions in zip(*by_word)],
            np.float32,
        )
        first, found = per_document(occurrences[0]), frequencies > 0
        norms = first.norms[np.searchsorted(first.slots, slots[found])]
        return Matches(slots[found], frequencies[found], norms)


class _Moves:
    """Slides a phrase's words over one document, always moving on the one that lags most."""

    def __init__(self, words: Sequence[Word], positions: Sequence[list[int]]) -> None:
        self._ahead = [iter(each) for each in positions]
        self._offsets = [word.offset for word in words]
        self._starts = [0] * len(words)  # where the phrase would start, going by each word
        self._twins = [
            [at for at, other in enumerate(words) if not set(word.terms).isdisjoint(other.terms)]
            for word in words
        ]

    def frequency(self, slop: int) -> np.float32:
        """Each match counts for less the more moves it takes."""
        total = np.float32(0)
        for moves in self._matches():
            if moves <= slop:
                total += ONE / np.float32(1 + moves)
        return total

    def _matches(self) -> Iterator[int]:
        starts = self._starts
        if not all(map(self._advance, range(len(starts)))):
            return
        if not all(map(self._make_way, range(len(starts)))):
            return
        while True:
            lagging, second = sorted(range(len(starts)), key=starts.__getitem__)[:2]
            overtaken, moves = starts[second], max(starts) - starts[lagging]
            while (goes_on := self._advance(lagging) and self._make_way(lagging)) and (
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

    def _make_way(self, word: int) -> bool:
        """A word that the phrase repeats cannot use one position twice. The later one moves on."""
        while len(self._twins[word]) > 1:
            position = self._starts[word] + self._offsets[word]
            there = [
                at for at in self._twins[word] if self._starts[at] + self._offsets[at] == position
            ]
            if len(there) < 2:
                break
            word = there[1]
            if not self._advance(word):
                return False
        return True


class Wordings(Query):
    """Exact phrases that mean the same. They are scored as one, which has all their terms."""

    def __init__(self, field: TextField, wordings: Sequence[Sequence[str]]) -> None:
        self._field = field
        self._wordings = wordings
        self._terms = list(dict.fromkeys(term for wording in wordings for term in wording))

    def run(self, boost: Boost) -> Hits:
        field = self._field
        phrases = [[Word(at, (term,)) for at, term in enumerate(each)] for each in self._wordings]
        ends = np.unique(np.concatenate([phrase_ends(field, words) for words in phrases]))
        terms = weighed_terms(field, self._terms)
        return field.score(per_document(ends), terms, boost, " ".join(self._terms))

    def marks(self) -> Iterator[Mark]:
        yield Mark((frozenset(self._terms),))
