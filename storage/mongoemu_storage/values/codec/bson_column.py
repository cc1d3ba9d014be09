"""Reads BSONColumn, the compressed form of one field's values in a time-series bucket.

A column is a series of parts, each led by a control byte, and ends with a zero:

| control | what follows |
|---|---|
| a BSON type | one value, as an element with an empty name |
| 0x80 to 0xDF | 1 to 16 words of differences from the value before; the high half scales doubles |
| 0xF0 to 0xF2 | a model object or array, then a column for each of its leaves, interleaved |
"""

import math
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

from bson import Code, ObjectId

from mongoemu_storage.values import codes
from mongoemu_storage.values.codec import lossless
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import (
    MISSING,
    TYPE_CODES,
    binary_subtype,
    make_binary,
    type_name,
)

SUBTYPE = 7

_SCALES = {0x8: 0.0, 0x9: 1.0, 0xA: 10.0, 0xB: 100.0, 0xC: 1e4, 0xD: 1e8}  # 0: a double's own bits
_OBJECTS_ONLY, _OBJECT_MODEL, _ARRAY_MODEL = 0xF0, 0xF1, 0xF2
_FIXED_SIZE = ("double", "bool", "date", "int", "timestamp", "long", "decimal")
_TWICE_DIFFERENCED = ("objectId", "date", "timestamp")
_WIDEST = 16  # bytes
_OBJECT_ID_BYTES = (11, 3, 10, 2, 9, 1, 0)  # its counter and time, from the least significant

# A word is Simple-8b: four bits select the width of the slots that share the other sixty.
_WIDTHS = dict(enumerate((1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30, 60), 1))
_RUN, _RUN_UNIT = 15, 120
# After selectors 7 and 8, four more bits may give each slot a count of trailing zeros: here are the
# slot's width, the count's width and its unit.
_EXTENDED = {
    **{(7, n): (width, 4, 1) for n, width in enumerate((6, 7, 8, 9, 11, 14, 18, 28, 56), 1)},
    **{(8, n): (width, 4, 4) for n, width in enumerate((8, 9, 11, 14, 18, 28, 56), 1)},
    **{(8, n): (width, 5, 4) for n, width in enumerate((9, 11, 14, 18, 28, 56), 8)},
    (7, 0): (7, 0, 0),
    (8, 0): (8, 0, 0),
}


def _invalid() -> MongoError:
    return MongoError(codes.NonConformantBSON, "Invalid BSON column")


def _slots(word: int) -> Iterator[int | None]:
    """The numbers packed in a Simple-8b word. None stands for a missing value."""
    selector, rest, bits = word & 15, word >> 4, 60
    if (selector, rest & 15) in _EXTENDED:
        width, count_width, unit = _EXTENDED[selector, rest & 15]
        rest, bits = rest >> 4, 56
    elif selector in _WIDTHS and selector not in (7, 8):
        width, count_width, unit = _WIDTHS[selector], 0, 0
    else:
        raise _invalid()
    mask = (1 << width) - 1
    for shift in range(0, bits - width + 1, width):
        slot = rest >> shift & mask
        number, zeros = divmod(slot, 1 << count_width)
        yield None if slot == mask else number << zeros * unit


def _low_bytes(number: int, size: int) -> bytes:
    return (number % (1 << 8 * size)).to_bytes(size, "little")


def _to_number(value: Any, scale: float) -> int:
    kind = type_name(value)
    if scale:
        if kind != "double" or not math.isfinite(value * scale):
            raise _invalid()
        return round(float(value) * scale)
    if kind in ("string", "javascript"):
        data = value.encode(errors="surrogateescape")[::-1]
        data = b"" if data.endswith(b"\0") else data
    elif kind == "objectId":
        data = bytes(value.binary[place] for place in _OBJECT_ID_BYTES)
    elif kind in _FIXED_SIZE:
        data = lossless.encode_value(value)
    else:
        data = value if kind == "binData" else b""
    return int.from_bytes(data, "little") if len(data) <= _WIDEST else 0


def _from_number(number: int, like: Any, scale: float) -> Any:
    kind = type_name(like)
    if scale:
        return number / scale
    if kind in _FIXED_SIZE:
        data = _low_bytes(number, len(lossless.encode_value(like)))
        return lossless.Reader(data).value(TYPE_CODES[kind])
    if kind in ("string", "javascript"):
        text = _low_bytes(number, _WIDEST).rstrip(b"\0")[::-1].decode(errors="surrogateescape")
        return text if kind == "string" else Code(text)
    if kind == "objectId":
        changed = dict(zip(_OBJECT_ID_BYTES, _low_bytes(number, len(_OBJECT_ID_BYTES))))
        return ObjectId(bytes(changed.get(place, old) for place, old in enumerate(like.binary)))
    if kind == "binData" and len(like) <= _WIDEST:
        return make_binary(_low_bytes(number, len(like)), binary_subtype(like))
    raise _invalid()


class _Series:
    """A run of values, each stored as its difference from the one before."""

    def __init__(self, reader: lossless.Reader, first: Any = MISSING) -> None:
        self._reader = reader
        self.pending: Iterator[Any] = iter(())
        self._start(first)

    def _start(self, value: Any) -> None:
        self._value = value
        self._step = 0
        self._slot: int | None = 0

    def read_part(self, control: int) -> Iterator[Any]:
        if control >> 4 in _SCALES:
            words = [self._reader.int64() for _ in range((control & 15) + 1)]
            return self._differences(words, _SCALES[control >> 4])
        self._reader.cstring()
        self._start(self._reader.value(control))
        return iter([self._value])

    def _differences(self, words: list[int], scale: float) -> Iterator[Any]:
        is_known = self._value is not MISSING
        number = _to_number(self._value, scale) if is_known else 0
        is_twice = is_known and type_name(self._value) in _TWICE_DIFFERENCED
        for word in words:
            is_run = word & 15 == _RUN
            run = repeat(self._slot, ((word >> 4 & 15) + 1) * _RUN_UNIT)
            for slot in run if is_run else _slots(word):
                self._slot = slot
                if slot is not None and is_known:
                    difference = slot >> 1 ^ -(slot & 1)  # its sign is the lowest bit
                    self._step = self._step + difference if is_twice else difference
                    if self._step:
                        number += self._step
                        self._value = _from_number(number, self._value, scale)
                yield MISSING if slot is None else self._value

    def next_value(self) -> Any:
        """The next value. Raises `EOFError` at the end of the interleaved columns."""
        for value in self.pending:
            return value
        if not (control := self._reader.take(1)[0]):
            raise EOFError
        self.pending = self.read_part(control)
        return next(self.pending)


def _assembler(reader: lossless.Reader, model: Any, nested: tuple[type, ...]) -> Callable[[], Any]:
    """Each call of the result makes the next value in the model's shape."""
    if type(model) not in nested:
        return _Series(reader, model).next_value
    names = model if type(model) is dict else range(len(model))
    parts = {name: _assembler(reader, model[name], nested) for name in names}

    def assemble() -> Any:
        found = {name: value for name, part in parts.items() if (value := part()) is not MISSING}
        if parts and not found:
            return MISSING
        return found if type(model) is dict else list(found.values())

    return assemble


def _interleaved(reader: lossless.Reader, control: int) -> Iterator[Any]:
    model = reader.value(TYPE_CODES["array" if control == _ARRAY_MODEL else "object"])
    assemble = _assembler(reader, model, (dict,) if control == _OBJECTS_ONLY else (dict, list))
    start = reader.position
    try:
        while True:
            value = assemble()
            if reader.position == start:  # a model without leaves would never end
                raise _invalid()
            yield value
    except EOFError:
        return


def decompress(column: bytes) -> Iterator[Any]:
    """The values, with `MISSING` for each measurement that lacks the field."""
    reader = lossless.Reader(bytes(column))
    series = _Series(reader)
    while control := reader.take(1)[0]:
        if control in (_OBJECTS_ONLY, _OBJECT_MODEL, _ARRAY_MODEL):
            value = MISSING
            for value in _interleaved(reader, control):
                yield value
            series = _Series(reader, value)
        else:
            yield from series.read_part(control)
