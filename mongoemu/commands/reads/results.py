"""Computed documents as the bytes of a reply."""

from mongoemu_storage import codec, codes
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import Document

_MAX_DEPTH = 200
_SHALLOW_BYTES = _MAX_DEPTH * 7  # too few to nest too deeply


def encode_results(documents: list[Document]) -> list[bytes]:
    raws = codec.encode_many(documents)
    if max(map(len, raws), default=0) > _SHALLOW_BYTES:
        _check_depth(raws, documents)
    return raws


def _check_depth(raws: list[bytes], documents: list[Document]) -> None:
    if any(codec.exceeds_depth(*pair, _MAX_DEPTH - 1) for pair in zip(raws, documents)):
        raise MongoError(
            codes.Overflow,
            f"cannot convert document to BSON because it exceeds the limit of {_MAX_DEPTH} "
            "levels of nesting",
        )
