"""The inverted index of one text field: for each term, where it occurs.

An occurrence is one 64-bit number, made of the document's slot, the term's position, and the
field's length in one byte. So a term's occurrences are in order, and hold all that scoring needs.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from mongoemu.search.analysis.analyzer import MOST_TOKENS, too_many_tokens
from mongoemu.search.definitions.mappings import Text
from mongoemu.search.index.columns import Numbers, Slots

SLOT_SHIFT, POSITION_SHIFT = 32, 8
POSITION_MASK = (1 << SLOT_SHIFT - POSITION_SHIFT) - 1
NORM_MASK = (1 << POSITION_SHIFT) - 1
_EXACT_LENGTHS = 24
_TERM_BYTES = 200


def norm_of(length: int) -> int:
    """Lucene's one-byte norm of a field's length: exact if short, else its four leading bits."""
    rest = length - _EXACT_LENGTHS
    shift = rest.bit_length() - 4
    if rest < 0 or shift < 0:
        return length
    return _EXACT_LENGTHS + ((rest >> shift & 7) | (shift + 1) << 3)


def _length_of(norm: int) -> int:
    rest = norm - _EXACT_LENGTHS
    return norm if rest < 8 else _EXACT_LENGTHS + ((rest & 7 | 8) << (rest >> 3) - 1)


LENGTHS = np.array([_length_of(norm) for norm in range(256)], np.float32)


class Postings:
    def __init__(self, text: Text) -> None:
        self.text = text
        self.terms: dict[str, array[int]] = defaultdict(partial(array, "q"))
        self.sizes = Numbers("q")  # how many terms each document has

    def add(self, slot: int, values: list[str]) -> None:
        terms, positions = self._analyzed(values)
        if self.text.index_options == "docs":
            terms = list(dict.fromkeys(terms))
            positions = range(len(terms))
        if not terms:
            return
        # Terms at one position, such as the grams of a word, count once towards the length.
        length = len(positions if type(positions) is range else set(positions))
        base = slot << SLOT_SHIFT | (norm_of(length) if self.text.has_norms else 1)
        occurrences = self.terms
        for term, position in zip(terms, positions):
            occurrences[term].append(base | position << POSITION_SHIFT)
        self.sizes.add(slot, len(terms))

    def occurrences(self, terms: Iterable[str]) -> Slots:
        """The occurrences of each term in turn, so sorted only within a term."""
        return np.frombuffer(b"".join([self.terms.get(term, b"") for term in terms]), np.int64)

    def footprint(self) -> int:
        occurrences = int(self.sizes.entries()[1].sum())
        return _TERM_BYTES * len(self.terms) + 9 * occurrences + self.sizes.footprint()

    def renumber(self, new_slots: Slots) -> bool:
        for term in list(self.terms):
            old = self.occurrences([term])
            slots = new_slots[old >> SLOT_SHIFT]
            new = (slots << SLOT_SHIFT | old & (1 << SLOT_SHIFT) - 1)[slots >= 0]
            if len(new):
                self.terms[term] = array("q", new.tobytes())
            else:
                del self.terms[term]
        return self.sizes.renumber(new_slots)

    def _analyzed(self, values: list[str]) -> tuple[list[str], Sequence[int]]:
        """The strings of an array follow each other, with no gap between their positions."""
        terms, positions, end = self.text.analyzer.terms(values[0])
        if len(values) > 1:
            positions = list(positions)
            for value in values[1:]:
                more, places, length = self.text.analyzer.terms(value)
                terms += more
                positions += [end + place for place in places]
                end += length
        if max(end, len(terms)) > MOST_TOKENS:
            raise too_many_tokens()
        return terms, positions
