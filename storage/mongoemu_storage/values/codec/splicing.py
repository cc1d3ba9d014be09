"""Changes top-level fields in documents' bytes, which costs less than encoding them again.

A field is found by searching for its type and name. That is sure only where they occur once.
"""

import struct
from itertools import accumulate, compress, repeat
from operator import is_, is_not
from typing import Any

from bson import Decimal128, Int64, ObjectId
from bson.timestamp import Timestamp

from mongoemu_storage.values.codec.column_encoding import enclosed, field_pieces, joined, start_of
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.types import BINARY_TYPES, DATE_TYPES, Missing

_read_length = struct.Struct("<i").unpack_from

_FIXED_BYTES: dict[type, int] = {
    **dict.fromkeys((float, Int64, Timestamp, *DATE_TYPES), 8),
    type(None): 0,
    bool: 1,
    int: 4,
    ObjectId: 12,
    Decimal128: 16,
}
# Values of these types start with a length, which does not count this many of their bytes.
_UNCOUNTED_BYTES: dict[type, int] = {dict: 0, list: 0, str: 4, **dict.fromkeys(BINARY_TYPES, 5)}


class NotFound(Exception):
    """A field could not be located with certainty in a document's bytes."""


class Splice:
    """Encoded documents being edited, kept as columns of byte pieces that are joined at the end."""

    def __init__(self, raws: list[bytes]) -> None:
        self._columns = [raws]
        self._framed = True  # its one column still has each document's length and last byte

    def replace(self, name: str, old: list[Any], new: list[Any] | None) -> None:
        """Replace a field's `old` values with `new`, or remove the field if that is None."""
        whole = joined(self._columns)
        first, last = (4, -1) if self._framed else (0, None)
        changed = [] if new is None else field_pieces(name, new)
        heads, tails = around_field(whole, name, old, first, last)
        self._columns = [heads, *changed, tails] if any(heads) else [*changed, tails]
        self._framed = False

    def append(self, name: str, values: list[Any]) -> None:
        if self._framed:
            self._columns, self._framed = [[raw[4:-1] for raw in self._columns[0]]], False
        self._columns += field_pieces(name, values)

    def documents(self) -> list[bytes]:
        return self._columns[0] if self._framed else enclosed(self._columns)


def around_field(
    raws: list[bytes], name: str, values: list[Any], first: int, last: int | None
) -> tuple[list[bytes], list[bytes]]:
    """The bytes of each `raw[first:last]` before and after the field, which holds these values."""
    if any(map(is_, raws, raws[1:])):  # `$unwind` repeats a document, which is cut only once
        is_new = list(map(is_not, raws, [None, *raws]))
        distinct = list(compress(raws, is_new)), name, list(compress(values, is_new))
        heads, tails = around_field(*distinct, first, last)
        places = list(accumulate(is_new[1:], initial=0))
        return [heads[place] for place in places], [tails[place] for place in places]
    if len(kinds := kinds_of(values)) == 1:
        return _around_one_type(raws, name, type(values[0]), first, last)
    cuts = {}
    for kind in kinds:
        alike = [raw for raw, value in zip(raws, values) if type(value) is kind]
        cuts[kind] = zip(*_around_one_type(alike, name, kind, first, last))
    pairs = [next(cuts[type(value)]) for value in values]
    return [head for head, _ in pairs], [tail for _, tail in pairs]


def _around_one_type(
    raws: list[bytes], name: str, kind: type, first: int, last: int | None
) -> tuple[list[bytes], list[bytes]]:
    if kind is Missing:
        return [raw[first:last] for raw in raws], [b""] * len(raws)
    if kind not in _FIXED_BYTES and kind not in _UNCOUNTED_BYTES:
        raise NotFound
    start = start_of(kind, name)
    if name == "_id" and all(map(bytes.startswith, raws, repeat(start), repeat(first))):
        heads, rests, at = [b""] * len(raws), raws, first + len(start)
    else:
        # `rsplit` is the quicker search, since `split` stops at each zero byte.
        halves = start.join(raws).rsplit(start)
        if len(halves) != 2 * len(raws):
            raise NotFound
        heads, rests, at = [head[first:] for head in halves[::2]], halves[1::2], 0
    if kind in _FIXED_BYTES:
        end = at + _FIXED_BYTES[kind]
        return heads, [rest[end:last] for rest in rests]
    end = at + _UNCOUNTED_BYTES[kind]
    return heads, [rest[end + _read_length(rest, at)[0] : last] for rest in rests]
