"""Computed documents as the bytes of a reply."""

import struct

from mongoemu_storage import codec, codes
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import Document

_MAX_DEPTH = 200
_SHALLOW_BYTES = _MAX_DEPTH * 7  # too few to nest too deeply
_ARRAY_START = 10  # in `{"": [...]}`: two lengths, a type and an empty name
_unpack_length = struct.Struct("<i").unpack_from


def encode_results(documents: list[Document]) -> list[bytes]:
    """Encoded as one array and cut apart, which costs less than a call of the codec for each."""
    data = codec.encode({"": documents})
    raws: list[bytes] = []
    end = _ARRAY_START
    for digits in range(1, len(str(len(documents))) + 1):  # of an element's name
        header = digits + 2
        for _ in range(len(raws), min(len(documents), 10**digits)):
            start = end + header
            end = start + _unpack_length(data, start)[0]
            raws.append(data[start:end])
    if len(data) > _SHALLOW_BYTES and max(map(len, raws)) > _SHALLOW_BYTES:
        _check_depth(raws, documents)
    return raws


def _check_depth(raws: list[bytes], documents: list[Document]) -> None:
    if any(codec.exceeds_depth(*pair, _MAX_DEPTH - 1) for pair in zip(raws, documents)):
        raise MongoError(
            codes.Overflow,
            f"cannot convert document to BSON because it exceeds the limit of {_MAX_DEPTH} "
            "levels of nesting",
        )
