"""Computed documents as the bytes of a reply."""

from mongoemu_storage import codec, codes
from mongoemu_storage.errors import MongoError
from mongoemu_storage.lossless import MAX_DEPTH
from mongoemu_storage.values import Document


def encode_results(documents: list[Document]) -> list[bytes]:
    raws = codec.encode_many(documents)
    check_depth(raws, documents)
    return raws


def check_depth(raws: list[bytes], documents: list[Document]) -> None:
    if max(map(len, raws), default=0) > codec.SHALLOW_BYTES and any(
        codec.exceeds_depth(*pair, MAX_DEPTH - 1) for pair in zip(raws, documents)
    ):
        raise MongoError(
            codes.Overflow,
            f"cannot convert document to BSON because it exceeds the limit of {MAX_DEPTH} "
            "levels of nesting",
        )
