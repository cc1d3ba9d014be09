"""Computed documents as the bytes of a reply."""

from itertools import repeat

from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.codec.lossless import MAX_DEPTH
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document


def encode_results(documents: list[Document]) -> list[bytes]:
    raws = codec.encode_many(documents)
    if may_be_deep(raws) and any(map(codec.exceeds_depth, raws, documents, repeat(MAX_DEPTH - 1))):
        raise _too_deep()
    return raws


def may_be_deep(raws: list[bytes]) -> bool:
    return max(map(len, raws), default=0) > codec.SHALLOW_BYTES


def check_depth(documents: list[Document]) -> None:
    if codec.nests_beyond({"": documents}, MAX_DEPTH + 1):
        raise _too_deep()


def _too_deep() -> MongoError:
    return MongoError(
        codes.Overflow,
        f"cannot convert document to BSON because it exceeds the limit of {MAX_DEPTH} "
        "levels of nesting",
    )
