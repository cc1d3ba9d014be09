"""Encodes one field of many documents at once, as columns of byte pieces to be joined by row.

That needs no dict for each document, and its loops run in C.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import repeat
from operator import add
from typing import Any

from bson import Int64, ObjectId

from mongoemu_storage.values import codec
from mongoemu_storage.values.columns import kinds_of, repeats_strings
from mongoemu_storage.values.types import MISSING, TYPE_CODES, TYPE_NAMES, Missing, RepeatedName

Pieces = list[list[bytes]]
"""Columns of equal length, at least one."""

_pack_length = struct.Struct("<i").pack
_PACKERS: dict[type, Callable[[Any], bytes]] = {
    int: _pack_length,
    Int64: struct.Struct("<q").pack,
    float: struct.Struct("<d").pack,
    bool: struct.Struct("?").pack,
}
_MOST_KEPT_LENGTHS = 1024
_MARK = "\x7f~\x1f"
_MARKS = [RepeatedName(_MARK) for _ in range(1024)]


class _Lengths(dict[int, bytes]):
    """By a payload's size: `start`, then a length that counts `more` bytes besides."""

    def __init__(self, start: bytes, more: int) -> None:
        self._start, self._more = start, more

    def __missing__(self, size: int) -> bytes:
        packed = self._start + _pack_length(size + self._more)
        if size < _MOST_KEPT_LENGTHS:
            self[size] = packed
        return packed

    def of(self, payloads: list[bytes]) -> Iterator[bytes]:
        return map(self.__getitem__, map(len, payloads))


_lengths = lru_cache(32)(_Lengths)


def start_of(kind: type, name: str) -> bytes:
    """The type code and the name, with which a field starts."""
    code = TYPE_CODES[TYPE_NAMES[kind]] & 0xFF  # that of MinKey is -1
    return b"%c%b\0" % (code, name.encode(errors="surrogateescape"))


def joined(pieces: Pieces) -> list[bytes]:
    return pieces[0] if len(pieces) == 1 else list(map(b"".join, zip(*pieces)))


def enclosed(pieces: Pieces) -> list[bytes]:
    """A document of each row's fields."""
    return with_lengths(_bodies(pieces))


def with_lengths(bodies: list[bytes]) -> list[bytes]:
    """Documents, from all of their bytes but the length."""
    return list(map(add, _lengths(b"", 4).of(bodies), bodies))


def object_pieces(name: str, fields: Pieces) -> Pieces:
    """A field that holds an object of each row's `fields`."""
    bodies = _bodies(fields)
    return [list(_lengths(start_of(dict, name), 4).of(bodies)), bodies]


def where_present(values: list[Any], pieces_of: Callable[[list[Any]], Pieces]) -> Pieces:
    """`pieces_of` the values that are not `MISSING`, and no bytes for the others."""
    if Missing not in kinds_of(values):
        return pieces_of(values)
    present = [value for value in values if value is not MISSING]
    fields = iter(joined(pieces_of(present)) if present else ())
    return [[b"" if value is MISSING else next(fields) for value in values]]


def field_pieces(name: str, values: list[Any]) -> Pieces:
    """A field that holds each value."""
    if not repeats_strings(values):
        return _each_encoded(name, values)
    distinct = list(set(values))
    fields = dict(zip(distinct, joined(_each_encoded(name, distinct))))
    return [list(map(fields.__getitem__, values))]


def _each_encoded(name: str, values: list[Any]) -> Pieces:
    kinds, kind = kinds_of(values), type(values[0])
    try:
        if kinds == {str}:
            texts = list(map(str.encode, values))
            return [list(_lengths(start_of(str, name), 1).of(texts)), texts, [b"\0"] * len(texts)]
        if len(kinds) == 1 and (payloads := _payloads(kind, values)):
            return [[start_of(kind, name)] * len(values), payloads]
    except (UnicodeEncodeError, struct.error):  # invalid UTF-8, or an integer past 32 bits
        pass
    return [[raw[4:-1] for raw in codec.encode_many([{name: value} for value in values])]]


def _payloads(kind: type, values: list[Any]) -> list[bytes] | None:
    """The bytes of values of one type, without a type code or name."""
    if kind in _PACKERS:
        return list(map(_PACKERS[kind], values))
    if kind is ObjectId:
        return [value.binary for value in values]
    data = codec.encode_fields(dict(zip(_MARKS, values)))
    _, *payloads = data.split(start_of(kind, _MARK))
    is_sure = len(payloads) == data.count(_MARK.encode()) == len(values) <= len(_MARKS)
    return payloads if is_sure else None


def _bodies(fields: Iterable[list[bytes]]) -> list[bytes]:
    return list(map(b"".join, zip(*fields, repeat(b"\0"))))
