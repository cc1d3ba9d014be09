"""A text field as one query sees it, and the scores of its terms: BM25 and its two alternatives."""

import math
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mongoemu.search.definitions.mappings import Text
from mongoemu.search.index.columns import NO_SLOTS, Flags, Scores, Slots, starts_of_runs
from mongoemu.search.index.postings import LENGTHS, NORM_MASK, SLOT_SHIFT, Postings
from mongoemu.search.queries.query import ONE, Boost, Hits, detail, plain_hits
from mongoemu_storage.values.types import Document

_K1, _B = np.float32(1.2), np.float32(0.75)
_TFL_DECAY, _TFL_FACTOR = float(np.float32(0.917)), float(np.float32(0.00781))


class Matches(NamedTuple):
    slots: Slots
    frequencies: Scores
    norms: Slots


def per_document(occurrences: Slots) -> Matches:
    starts = starts_of_runs(slots := occurrences >> SLOT_SHIFT)
    frequencies = np.diff(starts, append=len(occurrences)).astype(np.float32)
    return Matches(slots[starts], frequencies, occurrences[starts] & NORM_MASK)


class TextField:
    """A text field. Its statistics omit deleted documents, as Lucene's do after a merge."""

    def __init__(self, name: str, text: Text, postings: Postings | None, current: Flags) -> None:
        self.name = name  # in score details
        self.text = text
        self._postings = postings
        self._current = current

    @property
    def terms(self) -> Collection[str]:
        """All its terms, which may include some of deleted documents."""
        return self._postings.terms.keys() if self._postings else ()

    def occurrences(self, *terms: str) -> Slots:
        """The sorted occurrences of these terms in documents that are not deleted."""
        if self._postings is None or not terms:
            return NO_SLOTS
        found = self._postings.occurrences(terms)
        kept: Slots = found[self._current[found >> SLOT_SHIFT]]
        return np.sort(kept) if len(terms) > 1 else kept

    def document_frequency(self, term: str) -> int:
        return len(starts_of_runs(self.occurrences(term) >> SLOT_SHIFT))

    @cached_property
    def _statistics(self) -> tuple[int, np.float32]:
        """How many documents have the field, and its average length."""
        assert self._postings
        slots, sizes = self._postings.sizes.entries()
        sizes = sizes[self._current[slots]]
        return len(sizes), np.float32(int(sizes.sum()) / len(sizes))

    def score(
        self, matches: Matches, terms: Sequence[tuple[str, int]], boost: Boost, description: str
    ) -> Hits:
        """Score the matches. `terms` has each scoring term with its document frequency."""
        slots, frequencies, norms = matches
        description = f"{self.name}:{description}"
        if not len(slots) or self.text.similarity == "boolean":
            return plain_hits(
                slots, np.full(len(slots), boost), f"{description} [BooleanSimilarity]"
            )
        if self.text.similarity == "stableTfl":
            weights = boost * np.sum([_rarity(term) for term, _ in terms], axis=0)[norms]
            scores = weights - weights / (ONE + frequencies / _K1)
            return plain_hits(slots, scores, f"{description} [StableTflSimilarity]")
        count, average = self._statistics
        idfs = [np.float32(math.log(1 + (count - n + 0.5) / (n + 0.5))) for _, n in terms]
        idf = np.float32(sum(map(float, idfs)))
        inverses = ONE / (_K1 * ((ONE - _B) + _B * LENGTHS / average))
        weight = boost * idf
        scores = weight - weight / (ONE + frequencies * inverses[norms])

        def describe(at: int) -> Document:
            frequency, norm = frequencies[at], norms[at]
            rarities = [_idf_detail(each, n, count) for each, (_, n) in zip(idfs, terms)]
            factors = [
                *([] if boost == 1 else [detail(boost, "boost")]),
                rarities[0] if len(terms) == 1 else detail(idf, "idf, sum of:", *rarities),
                _tf_detail(frequency, LENGTHS[norm], average, inverses[norm]),
            ]
            formula = f"score(freq={frequency}), computed as boost * idf * tf from:"
            result = detail(scores[at], formula, *factors)
            return detail(scores[at], f"{description} [BM25Similarity], result of:", result)

        return Hits(slots, scores, describe)


def _rarity(term: str) -> Scores:
    """`stableTfl`'s substitute for idf, for each field length. Longer terms count as rarer."""
    chance = 1 - (1 - _TFL_FACTOR * 2 ** (-_TFL_DECAY * len(term))) ** LENGTHS.astype(np.float64)
    rarity: Scores = np.log(1 + (1 - chance + 0.05) / (chance + 0.05)).astype(np.float32)
    return rarity


def _idf_detail(idf: np.float32, holding: int, count: int) -> Document:
    return detail(
        idf,
        "idf, computed as log(1 + (N - n + 0.5) / (n + 0.5)) from:",
        detail(holding, "n, number of documents containing term"),
        detail(count, "N, total number of documents with field"),
    )


def _tf_detail(frequency: Any, length: Any, average: Any, inverse: Any) -> Document:
    return detail(
        ONE - ONE / (ONE + frequency * inverse),
        "tf, computed as freq / (freq + k1 * (1 - b + b * dl / avgdl)) from:",
        detail(frequency, "freq, occurrences of term within document"),
        detail(_K1, "k1, term saturation parameter"),
        detail(_B, "b, length normalization parameter"),
        detail(length, "dl, length of field" + " (approximate)" * bool(length > 39)),
        detail(average, "avgdl, average length of field"),
    )
