"""Vectors, and exact search among them with the scores that Lucene gives."""

from typing import Any, NamedTuple

import numpy as np
from bson import Binary
from numpy.typing import NDArray

from mongoemu.search.definitions.mappings import Vector
from mongoemu.search.index.columns import Flags, Scores, Slots
from mongoemu.search.syntax import invalid
from mongoemu_storage.values.order import NATIVE_NUMBERS
from mongoemu_storage.values.types import type_name

FLOATS, BYTES, BITS = "float32", "int8", "packedBit"
_VECTOR_SUBTYPE = 9
_KINDS = {0x27: FLOATS, 0x03: BYTES, 0x10: BITS}
_ROUNDING = 2.0**-23
_RESCORED_AT_ONCE = 2**21  # vector components, to bound the memory of one step


class Embedding(NamedTuple):
    """A vector and its element type. Only vectors of the same `kind` are compared."""

    kind: str
    numbers: NDArray[np.float32]


def read_embedding(value: Any) -> Embedding:
    if type(value) is list:
        if not NATIVE_NUMBERS.issuperset(map(type, value)):
            odd = next(each for each in value if type(each) not in NATIVE_NUMBERS)
            raise invalid(f"Unsupported BsonValue type: {type_name(odd).upper()}")
        with np.errstate(over="ignore"):
            return Embedding(FLOATS, np.array(value, np.float32))
    if type(value) is not Binary or value.subtype != _VECTOR_SUBTYPE:
        raise invalid('"queryVector" Unexpected type found when parsing vector')
    if len(value) < 2 or value[0] not in _KINDS:
        raise invalid("Unsupported vector subtype found")
    if value[1] & 7:
        raise invalid("The padding of a BSON vector should be zero")
    kind, data = _KINDS[value[0]], bytes(value)[2:]
    if kind == FLOATS:
        return Embedding(kind, np.frombuffer(data, "<f4", len(data) // 4))
    if kind == BYTES:
        return Embedding(kind, np.frombuffer(data, np.int8).astype(np.float32))
    return Embedding(kind, np.unpackbits(np.frombuffer(data, np.uint8)).astype(np.float32))


class Vectors:
    """The vectors of one field, as rows of a matrix that has spare rows to grow into."""

    def __init__(self, field: Vector, kind: str) -> None:
        self._similarity = field.similarity
        self._kind = kind
        self._count = 0
        self._slots: Slots = np.zeros(0, np.int64)
        self._squares: NDArray[np.float64] = np.zeros(0)  # each row's squared length
        self._matrix: NDArray[np.float32] = np.zeros((0, field.dimensions), np.float32)

    def add(self, slot: int, numbers: NDArray[np.float32]) -> None:
        """As on Atlas, an unusable vector is skipped, and so are all but a document's first."""
        count = self._count
        if len(numbers) != self._matrix.shape[1] or (count and self._slots[count - 1] == slot):
            return
        wide = numbers.astype(np.float64)
        square = float(wide @ wide)
        if not np.isfinite(square) or (not square and self._similarity == "cosine"):
            return
        if count == len(self._slots):
            self._reallocate(slice(None), count + count // 2 + 16)
        self._slots[count], self._squares[count], self._matrix[count] = slot, square, numbers
        self._count += 1

    def footprint(self) -> int:
        return self._matrix.nbytes + self._slots.nbytes + self._squares.nbytes

    def renumber(self, new_slots: Slots) -> bool:
        self._slots = new_slots[self._slots[: self._count]]
        rows = np.flatnonzero(self._slots >= 0)
        self._count = len(rows)
        self._reallocate(rows, len(rows))
        return bool(self._count)

    def nearest(
        self, query: NDArray[np.float32], allowed: Flags, count: int | None
    ) -> tuple[Slots, Scores]:
        """The best `count` allowed documents, and perhaps a few more, in the order of slots."""
        rows = np.flatnonzero(allowed[self._slots[: self._count]])
        with np.errstate(all="ignore"):
            if count is not None and count < len(rows):
                rows = self._candidates(query, rows, count)
            step = max(1, _RESCORED_AT_ONCE // len(query))
            parts = [self._scores(query, rows[at : at + step]) for at in range(0, len(rows), step)]
        scores = np.concatenate([np.zeros(0, np.float32), *parts])
        return self._slots[rows], np.nan_to_num(scores)

    def _reallocate(self, rows: slice | Slots, room: int) -> None:
        def moved(old: NDArray[Any]) -> NDArray[Any]:
            new = np.empty((room, *old.shape[1:]), old.dtype)
            new[: self._count] = old[rows]
            return new

        self._slots, self._squares = moved(self._slots), moved(self._squares)
        self._matrix = moved(self._matrix)

    def _candidates(self, query: NDArray[np.float32], rows: Slots, count: int) -> Slots:
        """The rows that may be among the best, by a fast product with a margin for its rounding."""
        if len(rows) < self._count // 8:
            closeness = (self._matrix[rows] @ query).astype(np.float64)
        else:
            closeness = (self._matrix[: self._count] @ query)[rows].astype(np.float64)
        squares, square = self._squares[rows], float(np.square(query, dtype=np.float64).sum())
        if self._similarity == "cosine":
            closeness /= np.sqrt(squares * square)
            scale = 1.0
        else:
            scale = squares.max() + square + 1
            if self._similarity == "euclidean":
                closeness = 2 * closeness - squares
        if not np.isfinite(closeness).all():
            return rows
        worst = np.partition(closeness, -count)[-count]
        kept: Slots = rows[closeness >= worst - (len(query) + 4) * _ROUNDING * scale]
        return kept

    def _scores(self, query: NDArray[np.float32], rows: Slots) -> Scores:
        """Sums are taken in double precision and then rounded, so that any CPU gives the same."""
        one, two, size = np.float32(1), np.float32(2), np.float32(len(query))

        def total(products: NDArray[np.float32]) -> Any:
            return products.sum(axis=-1, dtype=np.float64).astype(np.float32)

        matrix = self._matrix[rows]
        scores: Any
        if self._similarity == "euclidean":
            distance = total(np.square(matrix - query))
            scores = (size - distance) / size if self._kind == BITS else one / (one + distance)
        elif self._similarity == "cosine":
            squares = total(np.square(matrix)).astype(np.float64) * float(total(np.square(query)))
            scores = (one + (total(matrix * query) / np.sqrt(squares)).astype(np.float32)) / two
        elif self._kind == BYTES:
            scores = one / two + total(matrix * query) / (size * np.float32(1 << 15))
        else:
            scores = (one + total(matrix * query)) / two
        return np.array(np.maximum(scores, 0), np.float32)
