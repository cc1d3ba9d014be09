"""BSON bytes to documents and back, with no loss: bson's C codec wherever it round-trips."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any

import bson
from bson.codec_options import CodecOptions, DatetimeConversion, TypeDecoder, TypeRegistry
from bson.errors import BSONError

from mongoemu_storage.values.codec import lossless
from mongoemu_storage.values.codec.sharing import with_shared_names
from mongoemu_storage.values.types import EPOCH, MISSING, TYPE_CODES, Document

MAX_DOCUMENT_BYTES = 16 * 1024 * 1024
MAX_INTERNAL_BYTES = MAX_DOCUMENT_BYTES + 16 * 1024  # a document with something around it

_OPTIONS: CodecOptions[Document] = CodecOptions(
    datetime_conversion=DatetimeConversion.DATETIME_AUTO
)
_REFUSALS = (BSONError, ValueError, TypeError, RecursionError)
_NESTED = frozenset({dict, list})
_TEXTS = frozenset({str, bytes})
_PLAINLY_EQUAL = frozenset({str, int, bool, bson.Int64, bson.ObjectId, type(EPOCH)})
_FIXED_SIZES = {1: 8, 7: 12, 8: 1, 9: 8, 10: 0, 16: 4, 17: 8, 18: 8, 19: 16}  # by type code
_UNCOUNTED_BYTES = {2: 4, 3: 0, 4: 0, 5: 5, 15: 0}  # of values that start with a length
_OTHER_BYTES = bytes({*range(256)} - {TYPE_CODES["object"], TYPE_CODES["array"]})
_FEW_FIELDS = 40
_MANY = 16  # from this many values on, first check in bulk whether any is nested
_WORTH_REUSING = 400  # average bytes per field, from which `encode_changed` reuses bytes
_TEXT_SPEEDUP = 8  # a long string encodes at least so many times as fast as other values
_WORTH_COUNTING = 8192  # above this size, walking the values is quicker than counting type codes
_ARRAY_START = 10  # in `{"": [...]}`: two lengths, a type and an empty name
BYTES_A_LEVEL = 7  # the least that one more level of nesting takes
SHALLOW_BYTES = lossless.MAX_DEPTH * BYTES_A_LEVEL  # a smaller document cannot nest too deeply
_pack_length = struct.Struct("<i").pack
_read_length = struct.Struct("<i").unpack_from
_element_headers = [b"\x030\0"]


class _References(TypeDecoder):
    """Undoes bson's turning of `{$ref, $id}` into an object, unless it has further fields."""

    bson_type = bson.DBRef

    def transform_bson(self, value: bson.DBRef) -> Document:
        reference = {"$ref": value.collection, "$id": value.id}
        return reference if value.database is None else reference | {"$db": value.database}


_REFERENCE_OPTIONS = _OPTIONS.with_options(type_registry=TypeRegistry([_References()]))


def _options_for(data: bytes) -> CodecOptions[Document]:
    # `rfind` is the quicker search, since `in` stops at each zero byte.
    return _REFERENCE_OPTIONS if data.rfind(b"$ref\0") >= 0 else _OPTIONS


def encode(document: Document) -> bytes:
    try:
        if "_id" in document and next(iter(document)) != "_id":
            return bson.encode({"": document})[6:-1]  # bson moves a top-level _id to the front
        return bson.encode(document)
    except _REFUSALS:
        return lossless.encode(document)


def encode_many(documents: list[Document]) -> list[bytes]:
    """Encoded as one array and cut apart, which costs less than a call of the codec for each."""
    if len(documents) == 1:
        return [encode(documents[0])]
    try:
        data = bson.encode({"": documents})
    except _REFUSALS:
        return list(map(encode, documents))
    raws: list[bytes] = []
    end = _ARRAY_START
    for digits in range(1, len(str(len(documents))) + 1):  # digits in the element's index
        header = digits + 2
        for _ in range(len(raws), min(len(documents), 10**digits)):
            start = end + header
            end = start + _read_length(data, start)[0]
            raws.append(data[start:end])
    return raws


def decode(data: bytes) -> Document:
    """Decode and validate a client's bytes."""
    try:
        document = bson.decode(data, _options_for(data))
    except _REFUSALS:
        return lossless.decode(data)
    if encode(document) == data and (
        len(data) < SHALLOW_BYTES or not exceeds_depth(data, document, lossless.MAX_DEPTH)
    ):
        return document
    return lossless.decode(data)


def decode_many(raws: Sequence[bytes], kept: bool = True) -> list[Document]:
    """`decode` for a batch, with one call into the C codec each way.

    Documents that are to be `kept` share their field names.
    """
    if len(raws) > 1:
        data = b"".join(raws)
        try:
            documents = bson.decode_all(data, _options_for(data))
            documents = with_shared_names(documents, guessing=True) if kept else documents
            exact = bson.encode({"": documents})[_ARRAY_START:-2] == array_elements(raws)
        except _REFUSALS:
            exact = False
        if exact and (
            max(map(len, raws)) < SHALLOW_BYTES
            or not any(exceeds_depth(*pair, lossless.MAX_DEPTH) for pair in zip(raws, documents))
        ):
            return documents
    return list(map(decode, raws))


def exceeds_depth(raw: bytes, document: Document, limit: int, or_empty: bool = True) -> bool:
    """Whether objects and arrays nest more than `limit` deep; empty ones count if `or_empty`."""
    if len(raw) < limit * BYTES_A_LEVEL:
        return False
    if len(document) < _FEW_FIELDS and len(raw) - _text_bytes(document) < limit * BYTES_A_LEVEL:
        return False
    if len(raw) < _WORTH_COUNTING and len(raw.translate(None, _OTHER_BYTES)) <= limit:
        return False
    return nests_beyond(document, limit, or_empty)


def _text_bytes(document: Document) -> int:
    """At least so many of its bytes are in top-level strings and binary data."""
    return sum([len(value) for value in document.values() if type(value) in _TEXTS])


def nests_beyond(document: Document, limit: int, or_empty: bool = True) -> bool:
    level: list[Any] = [document]
    for _ in range(limit + 1):
        level = [
            child
            for children in [each.values() if type(each) is dict else each for each in level]
            if len(children) < _MANY or not _NESTED.isdisjoint(map(type, children))
            for child in children
            if type(child) in _NESTED and (or_empty or child)
        ]
        if not level:
            return False
    return True


def encode_changed(document: Document, old: Document, old_raw: bytes) -> bytes:
    """Like `encode`, but reuses the bytes of top-level fields that have not changed."""
    worthwhile = _WORTH_REUSING * (len(old) + 4)
    if len(old_raw) < worthwhile:
        return encode(document)
    text = _text_bytes(old)
    if len(old_raw) - text + text // _TEXT_SPEEDUP < worthwhile:
        return encode(document)
    elements, start = {}, 4
    for name, value in old.items():
        end = field_end(old_raw, start) or start + len(encode_fields({name: value}))
        if document.get(name, MISSING) is value:
            elements[name] = old_raw[start:end]
        start = end
    fields = [elements.get(name) or encode_fields({name: v}) for name, v in document.items()]
    return enclose(b"".join(fields))


def field_end(raw: bytes, start: int) -> int | None:
    """Where the field at `start` ends. None for a rare type, such as a regular expression."""
    kind, value_at = raw[start], raw.index(0, start) + 1
    if kind in _FIXED_SIZES:
        return value_at + _FIXED_SIZES[kind]
    if kind in _UNCOUNTED_BYTES:
        return value_at + _UNCOUNTED_BYTES[kind] + int(_read_length(raw, value_at)[0])
    return None


def array_elements(raws: Sequence[bytes], first: int = 0) -> bytes:
    """Documents that are already encoded, as an array's elements from the index `first` on."""
    if len(raws) == 1:
        return b"\x03%d\0%b" % (first, raws[0])
    parts = [b""] * (2 * len(raws))
    parts[::2] = _headers(first, first + len(raws))
    parts[1::2] = raws
    return b"".join(parts)


def split_array(data: bytes, start: int, end: int) -> Iterator[bytes]:
    """Each element's unchecked bytes. `ValueError` unless an array of documents lies there."""
    position, last = start + 4, end - 1
    while position < last and data[position] == TYPE_CODES["object"]:
        if (start := data.index(0, position) + 1) + 5 > last:
            break
        position = start + _read_length(data, start)[0]
        if position < start + 5:
            raise ValueError("an element is too short")
        yield data[start:position]
    if position != last or data[last]:
        raise ValueError("not an array of documents")


def _headers(start: int, stop: int) -> list[bytes]:
    if stop > len(_element_headers):
        # One slice assignment, so that servers on two threads cannot interleave their additions.
        known = len(_element_headers)
        _element_headers[known:stop] = [b"\x03%d\0" % index for index in range(known, stop)]
    return _element_headers[start:stop]


def encode_fields(document: Document) -> bytes:
    """A document's elements without its frame, to be joined with others by `enclose`."""
    return encode(document)[4:-1]


def enclose(fields: bytes) -> bytes:
    return b"%b%b\0" % (_pack_length(len(fields) + 5), fields)


def identical(left: Any, right: Any) -> bool:
    """Whether two values have the same type and bytes, which Python's `==` does not tell."""
    kind = type(left)
    if kind is not type(right):
        return False
    if kind in _PLAINLY_EQUAL or (kind is float and left and left == left):
        return bool(left == right)
    return left is right or encode({"": left}) == encode({"": right})
