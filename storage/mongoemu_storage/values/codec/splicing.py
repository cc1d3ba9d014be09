"""Changes top-level fields in documents' bytes, which costs less than encoding them again.

A field is found by searching for its type and name. That is sure only where they occur once.
"""

import struct
from itertools import repeat
from typing import Any

from bson import Decimal128, Int64, ObjectId
from bson.timestamp import Timestamp

from mongoemu_storage.values.codec.column_encoding import enclosed, field_pieces, joined, start_of
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.types import BINARY_TYPES, DATE_TYPES, MISSING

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


class _Layouts(dict[type, tuple[bytes, int, bool]]):
    """By value type: the field's leading bytes, its fixed size, and whether a length follows."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __missing__(self, kind: type) -> tuple[bytes, int, bool]:
        size = _FIXED_BYTES.get(kind, _UNCOUNTED_BYTES.get(kind))
        if size is None:
            raise NotFound
        self[kind] = start_of(kind, self._name), size, kind in _UNCOUNTED_BYTES
        return self[kind]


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
        if name == "_id" and (tails := _after_first_field(whole, name, old, first, last)):
            self._columns = [*changed, tails]
        else:
            heads, tails = around_field(whole, name, old, first, last)
            self._columns = [heads, *changed, tails]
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
    layouts, heads, tails = _Layouts(name), [], []
    previous, is_id = None, name == "_id"
    for raw, value in zip(raws, values):
        if raw is previous:  # `$unwind` repeats the same document
            pass
        elif value is MISSING:
            previous, head, tail = raw, raw[first:last], b""
        else:
            start, size, counted = layouts[type(value)]
            if is_id and raw.startswith(start, first):
                head, tail = b"", raw[first + len(start) :]
            else:
                try:  # `rsplit` is the quicker search, since `split` stops at each zero byte
                    head, tail = raw.rsplit(start)
                except ValueError:
                    raise NotFound from None
                if len(head) < first:
                    raise NotFound
            if counted:
                size += _read_length(tail)[0]
            previous, head, tail = raw, head[first:], tail[size:last]
        heads.append(head)
        tails.append(tail)
    return heads, tails


def _after_first_field(
    raws: list[bytes], name: str, values: list[Any], first: int, last: int | None
) -> list[bytes] | None:
    """The bytes after the field, if it comes first and has the same size in all documents."""
    if len(kinds := kinds_of(values)) != 1 or (kind := next(iter(kinds))) not in _FIXED_BYTES:
        return None
    start = start_of(kind, name)
    if not all(map(bytes.startswith, raws, repeat(start), repeat(first))):
        return None
    end = first + len(start) + _FIXED_BYTES[kind]
    return [raw[end:last] for raw in raws]
