"""The bytes of strings, and mongod's limit on them."""

from mongoemu_storage.values.codec import MAX_DOCUMENT_BYTES
from mongoemu_storage.values.errors import MongoError

SURELY_SHORT = MAX_DOCUMENT_BYTES // 4  # this many code points always fit in a document
_LARGEST_BUFFER = 125 * 1024 * 1024


def utf8(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def byte_length(text: str) -> int:
    return len(text) if text.isascii() else len(utf8(text))


def check_length(size: int) -> None:
    if size > _LARGEST_BUFFER:
        message = f"BufBuilder attempted to grow() to {size} bytes, past the 125MB limit."
        raise MongoError(13548, message)
    if size >= MAX_DOCUMENT_BYTES:
        message = f"RCString too large. Requires size={size} < limit={MAX_DOCUMENT_BYTES}"
        raise MongoError(16493, message)


def checked_text(text: str) -> str:
    if len(text) >= SURELY_SHORT:
        check_length(byte_length(text))
    return text
