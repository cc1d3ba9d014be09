"""MongoDB's KeyString (version 1, ascending): values as bytes that sort as the values do."""

from collections.abc import Callable, Iterable
from typing import Any

from bson import Code, MaxKey, MinKey, ObjectId, Timestamp

from mongoemu.changes.keystring import numbers
from mongoemu.changes.keystring.buffers import Reader, Writer, malformed
from mongoemu_storage.values import codes
from mongoemu_storage.values.codec.lossless import MAX_DEPTH
from mongoemu_storage.values.types import (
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

_END = 4
_DISCRIMINATORS = (1, 254)  # they bound index scans, and mean nothing to a reader
_LONG_BINARY = 0xFF
_OLD_BINARY = 2  # BSON repeats its length inside the data, and so does the key

_MARKERS = {
    "minKey": 10,
    "undefined": 15,
    "null": 20,
    **dict.fromkeys(("int", "long", "double", "decimal"), numbers.NAN),
    **dict.fromkeys(("string", "symbol"), 60),
    "object": 70,
    "array": 80,
    "binData": 90,
    "objectId": 100,
    "bool": 110,
    "date": 120,
    "timestamp": 130,
    "regex": 140,
    "dbPointer": 150,
    "javascript": 160,
    "javascriptWithScope": 170,
    "maxKey": 240,
}


def encode(values: Iterable[Any]) -> tuple[bytes, bytes | None]:
    """The key, and its type bits if any is set."""
    writer = Writer()
    for value in values:
        _write_value(writer, value)
    writer.data.append(_END)
    return bytes(writer.data), writer.type_bits()


def encode_fields(document: Document) -> tuple[bytes, bool]:
    """A document without its frame, and whether it needs type bits."""
    writer = Writer()
    _write_fields(writer, document)
    return bytes(writer.data[:-1]), writer.type_bits() is not None


def decode(data: bytes, type_bits: bytes | None = None) -> list[Any]:
    reader = Reader(data, type_bits)
    values = []
    while reader.position < len(data):
        marker = reader.unsigned(1)
        if marker in _DISCRIMINATORS:
            marker = reader.unsigned(1)
        if marker == _END:
            break
        values.append(_read_value(reader, marker))
    return values


def _write_value(writer: Writer, value: Any) -> None:
    kind = type_name(value)
    if kind in _SELF_MARKING:
        _SELF_MARKING[kind](writer, value)
    else:
        writer.data.append(_MARKERS[kind])
        if kind in _NESTING:
            _NESTING[kind](writer, value)
        elif kind in _PAYLOADS:
            writer.data += _PAYLOADS[kind](value)


def _write_fields(writer: Writer, document: Document) -> None:
    """Fields sort by type, then name, then value."""
    for name, value in document.items():
        writer.data += b"%c%b\0" % (_MARKERS[type_name(value)], _utf8(name))
        _write_value(writer, value)
    writer.data.append(0)


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _text(text: str) -> bytes:
    return _utf8(text).replace(b"\0", b"\0\xff") + b"\0"


def _write_string(writer: Writer, value: str | Symbol) -> None:
    writer.bits.append("0" if isinstance(value, str) else "1")
    writer.data += _text(value if isinstance(value, str) else value.text)


def _write_array(writer: Writer, array: list[Any]) -> None:
    for item in array:
        _write_value(writer, item)
    writer.data.append(0)


def _write_scoped_code(writer: Writer, code: Any) -> None:
    writer.data += _text(code)
    _write_fields(writer, code.scope)


def _binary(value: bytes) -> bytes:
    subtype = binary_subtype(value)
    data = binary_data(value)
    size = len(data)
    prefix = bytes([size]) if size < _LONG_BINARY else bytes([_LONG_BINARY]) + size.to_bytes(4)
    return b"%b%c%b" % (prefix, subtype, data)


def _pointer(pointer: DBPointer) -> bytes:
    namespace = _utf8(pointer.namespace)
    return len(namespace).to_bytes(4) + namespace + pointer.id.binary


_SELF_MARKING: dict[str, Callable[[Writer, Any], None]] = {
    "int": numbers.write_integer,
    "long": numbers.write_integer,
    "double": numbers.write_double,
    "decimal": numbers.write_decimal,
    "bool": lambda writer, value: writer.data.append(_MARKERS["bool"] + value),
}
_NESTING: dict[str, Callable[[Writer, Any], None]] = {
    "string": _write_string,
    "symbol": _write_string,
    "object": _write_fields,
    "array": _write_array,
    "javascriptWithScope": _write_scoped_code,
}
_PAYLOADS: dict[str, Callable[[Any], bytes]] = {
    "binData": _binary,
    "objectId": lambda value: value.binary,
    "date": lambda date: (date_millis(date) + 2**63).to_bytes(8),
    "timestamp": lambda value: value.time.to_bytes(4) + value.inc.to_bytes(4),
    "regex": lambda regex: _text(regex.pattern) + _text(regex_options(regex)),
    "dbPointer": _pointer,
    "javascript": _text,
}


def _read_value(reader: Reader, marker: int) -> Any:
    if reader.depth > MAX_DEPTH:
        problem = "KeyString encoding exceeded maximum allowable BSON nesting depth"
        raise malformed(codes.Overflow, problem)
    if numbers.NAN <= marker <= numbers.LAST_MARKER:
        return numbers.read_number(reader, marker)
    if marker not in _READERS:
        raise malformed(50811, f"Unknown type: {marker}")
    reader.depth += 1
    value = _READERS[marker](reader)
    reader.depth -= 1
    return value


def _read_name(reader: Reader) -> str:
    return reader.cstring().decode(errors="surrogateescape")


def _read_text(reader: Reader) -> str:
    parts = [_read_name(reader)]
    while reader.data.startswith(b"\xff", reader.position):
        reader.take(1)
        parts.append(_read_name(reader))
    return "\0".join(parts)


def _read_fields(reader: Reader) -> Document:
    document: Document = {}
    while reader.unsigned(1):
        name = _read_name(reader)
        value = _read_value(reader, reader.unsigned(1))
        document[RepeatedName(name) if name in document else name] = value
    return document


def _read_array(reader: Reader) -> list[Any]:
    array = []
    while marker := reader.unsigned(1):
        array.append(_read_value(reader, marker))
    return array


def _read_binary(reader: Reader) -> bytes:
    size = reader.unsigned(1)
    if size == _LONG_BINARY:
        size = reader.unsigned(4)
    subtype = reader.unsigned(1)
    data = reader.take(size)
    return make_binary(data[4:] if subtype == _OLD_BINARY else data, subtype)


def _read_pointer(reader: Reader) -> DBPointer:
    namespace = reader.take(reader.unsigned(4)).decode(errors="surrogateescape")
    return DBPointer(namespace, ObjectId(reader.take(12)))


_READERS_BY_NAME: dict[str, Callable[[Reader], Any]] = {
    "minKey": lambda _: MinKey(),
    "undefined": lambda _: UNDEFINED,
    "null": lambda _: None,
    "string": lambda reader: (Symbol if reader.bits(1) == "1" else str)(_read_text(reader)),
    "object": _read_fields,
    "array": _read_array,
    "binData": _read_binary,
    "objectId": lambda reader: ObjectId(reader.take(12)),
    "bool": lambda _: False,
    "date": lambda reader: date_from_millis(reader.unsigned(8) - 2**63),
    "timestamp": lambda reader: Timestamp(*divmod(reader.unsigned(8), 2**32)),
    "regex": lambda reader: make_regex(_read_name(reader), _read_name(reader)),
    "dbPointer": _read_pointer,
    "javascript": lambda reader: Code(_read_text(reader)),
    "javascriptWithScope": lambda reader: Code(_read_text(reader), _read_fields(reader)),
    "maxKey": lambda _: MaxKey(),
}
_READERS = {_MARKERS[name]: read for name, read in _READERS_BY_NAME.items()}
_READERS[_MARKERS["bool"] + 1] = lambda _: True
