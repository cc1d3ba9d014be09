"""A slow BSON codec that keeps everything, for the rare documents that bson's would change."""

import struct
from collections.abc import Callable
from typing import Any

from bson import Code, Decimal128, Int64, MaxKey, MinKey, ObjectId
from bson.timestamp import Timestamp

from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import (
    TYPE_CODES,
    UNDEFINED,
    DBPointer,
    Document,
    RepeatedName,
    Symbol,
    binary_data,
    binary_subtype,
    date_from_millis,
    date_millis,
    make_binary,
    make_regex,
    regex_options,
    type_name,
)

MAX_DEPTH = 200

_INT32 = struct.Struct("<i")
_INT64 = struct.Struct("<q")
_DOUBLE = struct.Struct("<d")
_TIMESTAMP = struct.Struct("<II")
_OLD_BINARY = 2  # repeats its length inside the data


def _invalid(problem: str) -> MongoError:
    return MongoError(codes.InvalidBSON, problem)


class Reader:
    """A position in BSON bytes; `end` is where the innermost open document ends."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 0
        self.end = len(data)
        self.path: list[str] = []
        self.root: Document = {}

    def take(self, count: int) -> bytes:
        start = self.position
        self.position += count
        if count < 0 or self.position > self.end:
            raise _invalid("BSON size is larger than buffer size")
        return self.data[start : self.position]

    def int32(self) -> int:
        return int.from_bytes(self.take(4), "little", signed=True)

    def int64(self) -> int:
        return int.from_bytes(self.take(8), "little", signed=True)

    def cstring(self) -> str:
        stop = self.data.find(0, self.position, self.end)
        if stop < 0:
            raise _invalid("Not null terminated string")
        return self.take(stop + 1 - self.position)[:-1].decode(errors="surrogateescape")

    def string(self) -> str:
        data = self.take(self.int32())
        if not data.endswith(b"\0"):
            raise _invalid("Not null terminated string")
        return data[:-1].decode(errors="surrogateescape")

    def boolean(self) -> bool:
        byte = self.take(1)[0]
        if byte > 1:
            raise _invalid("BSON bool is neither false nor true")
        return bool(byte)

    def binary(self) -> bytes:
        size = self.int32()
        subtype = self.take(1)[0]
        data = self.take(size)
        if subtype == _OLD_BINARY:
            if data[:4] != _INT32.pack(size - 4):
                raise _invalid("Invalid length in binary data of subtype 2")
            data = data[4:]
        return make_binary(data, subtype)

    def timestamp(self) -> Timestamp:
        increment, seconds = _TIMESTAMP.unpack(self.take(8))
        return Timestamp(seconds, increment)

    def code_with_scope(self) -> Code:
        end = self.position + self.int32()
        code = Code(self.string(), self.document())
        if self.position != end:
            raise _invalid("incorrect BSON length")
        return code

    def document(self) -> Document:
        outer_end = self.end
        self.end = self.position + self.int32()
        if self.end > outer_end:
            raise _invalid("Nested BSON object is larger than its parent")
        if len(self.path) > MAX_DEPTH:
            raise self._too_deep()
        document: Document = {} if self.path else self.root
        while kind := self.take(1)[0]:
            name = self.cstring()
            document[RepeatedName(name) if name in document else name] = self.value(kind, name)
        if self.position != self.end:
            raise _invalid("incorrect BSON length")
        self.end = outer_end
        return document

    def value(self, kind: int, name: str = "") -> Any:
        if kind not in _READERS:
            raise _invalid(f"Unrecognized BSON type {kind} in element with field name '{name}'")
        self.path.append(name)
        value = _READERS[kind](self)
        self.path.pop()
        return value

    def _too_deep(self) -> MongoError:
        which = f"_id: {render(self.root['_id'])}" if "_id" in self.root else "unknown _id"
        return MongoError(
            codes.Overflow,
            "BSONObj exceeds maximum nested object depth in element with field name "
            f"'{'.'.join(self.path)}' in object with {which}",
        )


_READERS: dict[int, Callable[[Reader], Any]] = {
    1: lambda reader: _DOUBLE.unpack(reader.take(8))[0],
    2: Reader.string,
    3: Reader.document,
    4: lambda reader: list(reader.document().values()),
    5: Reader.binary,
    6: lambda _: UNDEFINED,
    7: lambda reader: ObjectId(reader.take(12)),
    8: Reader.boolean,
    9: lambda reader: date_from_millis(reader.int64()),
    10: lambda _: None,
    11: lambda reader: make_regex(reader.cstring(), reader.cstring()),
    12: lambda reader: DBPointer(reader.string(), ObjectId(reader.take(12))),
    13: lambda reader: Code(reader.string()),
    14: lambda reader: Symbol(reader.string()),
    15: Reader.code_with_scope,
    16: Reader.int32,
    17: Reader.timestamp,
    18: lambda reader: Int64(reader.int64()),
    19: lambda reader: Decimal128.from_bid(reader.take(16)),
    127: lambda _: MaxKey(),
    255: lambda _: MinKey(),
}


def decode(data: bytes) -> Document:
    reader = Reader(data)
    document = reader.document()
    if reader.position != len(data):
        raise _invalid("incorrect BSON length")
    return document


def _cstring(text: str) -> bytes:
    if "\0" in text:
        raise MongoError(9527900, "illegal embedded NUL byte")
    return text.encode(errors="surrogateescape") + b"\0"


def _string(text: str) -> bytes:
    data = text.encode(errors="surrogateescape") + b"\0"
    return _INT32.pack(len(data)) + data


def _with_length(data: bytes) -> bytes:
    return _INT32.pack(len(data) + 4) + data


def _binary(value: bytes) -> bytes:
    subtype = binary_subtype(value)
    data = binary_data(value)
    return _INT32.pack(len(data)) + bytes([subtype]) + data


def encode(document: Document) -> bytes:
    parts: list[bytes] = []
    for name, value in document.items():
        kind = type_name(value)
        parts += (bytes([TYPE_CODES[kind] & 0xFF]), _cstring(name), _WRITERS[kind](value))
    return _with_length(b"".join(parts) + b"\0")


def encode_value(value: Any) -> bytes:
    return _WRITERS[type_name(value)](value)


_WRITERS: dict[str, Callable[[Any], bytes]] = {
    "double": _DOUBLE.pack,
    "string": _string,
    "object": encode,
    "array": lambda array: encode({str(index): item for index, item in enumerate(array)}),
    "binData": _binary,
    "objectId": lambda value: value.binary,
    "bool": lambda value: bytes([value]),
    "date": lambda date: _INT64.pack(date_millis(date)),
    "regex": lambda regex: _cstring(regex.pattern) + _cstring(regex_options(regex)),
    "dbPointer": lambda pointer: _string(pointer.namespace) + pointer.id.binary,
    "javascript": _string,
    "symbol": lambda symbol: _string(symbol.text),
    "javascriptWithScope": lambda code: _with_length(_string(code) + encode(code.scope)),
    "int": _INT32.pack,
    "timestamp": lambda value: _TIMESTAMP.pack(value.inc, value.time),
    "long": _INT64.pack,
    "decimal": lambda value: value.bid,
    **dict.fromkeys(("undefined", "null", "minKey", "maxKey"), lambda _: b""),
}
