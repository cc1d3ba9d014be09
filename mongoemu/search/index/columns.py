"""Columns of values by slot, like Lucene's doc values.

A column is only appended to. The values of deleted documents stay until `renumber` drops them.
"""

from array import array
from collections.abc import Callable, Hashable, Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

Slots = NDArray[np.int64]
Flags = NDArray[np.bool_]
Scores = NDArray[np.float32]
Doubles = NDArray[np.float64]

NO_SLOTS: Slots = np.zeros(0, np.int64)
_LABEL_BYTES = 100


def starts_of_runs(values: NDArray[Any]) -> Slots:
    """Where each run of equal values begins."""
    is_start = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return np.flatnonzero(is_start)


def distinct(slots: Slots) -> Slots:
    """Sorted slots without their repeats."""
    return slots[starts_of_runs(slots)]


class Numbers:
    """Doubles (`d`) or 64-bit integers (`q`). A document may have several."""

    def __init__(self, typecode: str) -> None:
        self._slots = array("q")
        self._values: array[Any] = array(typecode)

    def add(self, slot: int, value: Any) -> None:
        self._slots.append(slot)
        self._values.append(value)

    def entries(self) -> tuple[Slots, NDArray[Any]]:
        # Copies, because an array cannot grow while numpy has a view of it.
        return np.array(self._slots, np.int64), np.array(self._values, self._values.typecode)

    def values(self) -> list[Any]:
        return self._values.tolist()

    def footprint(self) -> int:
        return 16 * len(self._slots)

    def renumber(self, new_slots: Slots) -> bool:
        """Move each slot `n` to `new_slots[n]`, or drop it for -1. Returns whether any is left."""
        slots, values = self.entries()
        kept = new_slots[slots] >= 0
        self._slots = array("q", new_slots[slots][kept].tobytes())
        self._values = array(self._values.typecode, values[kept].tobytes())
        return bool(self._slots)


class Labels:
    """Values other than numbers. Each distinct value is stored once, and slots hold its code."""

    def __init__(self) -> None:
        self.codes: dict[Any, int] = {}
        self._entries = Numbers("q")
        self._order: tuple[list[Any], Slots] = [], NO_SLOTS

    def add(self, slot: int, value: Hashable) -> None:
        self._entries.add(slot, self.codes.setdefault(value, len(self.codes)))

    def entries(self) -> tuple[Slots, Slots]:
        return self._entries.entries()

    def values(self) -> list[Any]:
        return list(map(list(self.codes).__getitem__, self._entries.values()))

    def in_order(self) -> tuple[list[Any], Slots]:
        """The distinct values in order, and each code's rank among them."""
        if len(known := self._order[0]) < len(self.codes):
            values = sorted([*known, *islice(self.codes, len(known), None)])
            ranks = np.empty(len(values), np.int64)
            ranks[list(map(self.codes.__getitem__, values))] = np.arange(len(values))
            self._order = values, ranks
        return self._order

    def footprint(self) -> int:
        return _LABEL_BYTES * len(self.codes) + self._entries.footprint()

    def among(self, values: Iterable[Hashable]) -> Slots:
        chosen = np.zeros(len(self.codes), np.bool_)
        chosen[[self.codes[value] for value in values if value in self.codes]] = True
        slots, codes = self.entries()
        return distinct(slots[chosen[codes]])

    def where(self, test: Callable[[Any], bool]) -> Slots:
        return self.among(filter(test, self.codes))

    def renumber(self, new_slots: Slots) -> bool:
        slots, values = new_slots[self.entries()[0]].tolist(), self.values()
        self.codes, self._entries, self._order = {}, Numbers("q"), ([], NO_SLOTS)
        for slot, value in zip(slots, values):
            if slot >= 0:
                self.add(slot, value)
        return bool(self.codes)
