"""Changes top-level fields in documents' bytes, which costs less than encoding them again.

A field is found by searching for its type and name. That is sure only where they occur once.
"""

import struct
from itertools import repeat
from typing import Any

from bson import Decimal128, Int64, ObjectId
from bson.timestamp import Timestamp

from mongoemu_storage.values import codec
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.types import (
    BINARY_TYPES,
    DATE_TYPES,
    MISSING,
    TYPE_CODES,
    TYPE_NAMES,
    RepeatedName,
)

_pack_length = struct.Struct("<i").pack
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
_MARK = "\x7f~\x1f"
_MARKS = [RepeatedName(_MARK) for _ in range(1024)]


class NotFound(Exception):
    """A field could not be located with certainty in a document's bytes."""


def _start_of(kind: type, name: str) -> bytes:
    return b"%c%b\0" % (TYPE_CODES[TYPE_NAMES[kind]], name.encode(errors="surrogateescape"))


class _Layouts(dict[type, tuple[bytes, int, bool]]):
    """By value type: the field's leading bytes, its fixed size, and whether a length follows."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __missing__(self, kind: type) -> tuple[bytes, int, bool]:
        size = _FIXED_BYTES.get(kind, _UNCOUNTED_BYTES.get(kind))
        if size is None:
            raise NotFound
        start = _start_of(kind, self._name)
        self[kind] = start, len(start) + size, kind in _UNCOUNTED_BYTES
        return self[kind]


class Splice:
    """Encoded documents being edited, kept as columns of byte pieces that are joined at the end."""

    def __init__(self, raws: list[bytes]) -> None:
        self._columns = [raws]
        self._framed = True  # its one column still has each document's length and last byte

    def replace(self, name: str, old: list[Any], new: list[Any] | None) -> None:
        """Replace a field's `old` values with `new`, or remove the field if that is None."""
        whole = self._columns[0] if self._framed else list(map(b"".join, zip(*self._columns)))
        first, last = (4, -1) if self._framed else (0, None)
        layouts, heads, tails = _Layouts(name), [], []
        previous, is_id = None, name == "_id"
        for raw, value in zip(whole, old):
            if raw is previous:  # `$unwind` repeats the same document
                pass
            elif value is MISSING:
                previous, head, tail = raw, raw[first:last], b""
            else:
                start, size, counted = layouts[type(value)]
                if is_id and raw.startswith(start, first):
                    at = first
                # `rfind` is the quicker search, since `find` stops at each zero byte.
                elif (at := raw.rfind(start)) < first or raw.rfind(start, 0, at) >= 0:
                    raise NotFound
                if counted:
                    size += _read_length(raw, at + len(start))[0]
                previous, head, tail = raw, raw[first:at], raw[at + size : last]
            heads.append(head)
            tails.append(tail)
        self._columns = [heads, *(() if new is None else _field_columns(name, new)), tails]
        self._framed = False

    def append(self, name: str, values: list[Any]) -> None:
        if self._framed:
            self._columns, self._framed = [[raw[4:-1] for raw in self._columns[0]]], False
        self._columns += _field_columns(name, values)

    def documents(self) -> list[bytes]:
        if self._framed:
            return self._columns[0]
        bodies = map(b"".join, zip(*self._columns, repeat(b"\0")))
        return [_pack_length(len(body) + 4) + body for body in bodies]


def _field_columns(name: str, values: list[Any]) -> list[list[bytes]]:
    """The encoded field for each value. Values of one type are encoded in one call."""
    kinds = kinds_of(values)
    kind = type(values[0])
    if len(kinds) == 1 and (kind in _FIXED_BYTES or kind in _UNCOUNTED_BYTES):
        data = codec.encode_fields(dict(zip(_MARKS, values)))
        _, *payloads = data.split(_start_of(kind, _MARK))
        if len(payloads) == data.count(_MARK.encode()) == len(values) <= len(_MARKS):
            return [[_start_of(kind, name)] * len(values), payloads]
    return [[raw[4:-1] for raw in codec.encode_many([{name: value} for value in values])]]
