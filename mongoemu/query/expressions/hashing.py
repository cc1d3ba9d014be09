"""`$toHashedIndexKey`: the number under which a hashed index keeps a value."""

import hashlib
import struct
from collections.abc import Iterator
from typing import Any

from bson import Code, Int64

from mongoemu.query.context import Context
from mongoemu.query.expressions.parser import parse
from mongoemu.query.expressions.registry import call, special
from mongoemu.query.expressions.strings.sizes import utf8
from mongoemu.query.expressions.tree import Expression
from mongoemu_storage.values import codec
from mongoemu_storage.values.order import order_key
from mongoemu_storage.values.types import INT64_MIN, MISSING, NUMBER_TYPES, clamped_long

_SEED = _END = bytes(4)


@special("$toHashedIndexKey", optimized=False)
def to_hashed_index_key(spec: Any, context: Context) -> Expression:
    return call("$toHashedIndexKey", hashed_key, [parse(spec, context)], fold=False)


def hashed_key(value: Any) -> Int64:
    digest = hashlib.md5(_SEED, usedforsecurity=False)
    for part in _parts(None if value is MISSING else value, b""):
        digest.update(part)
    return Int64(int.from_bytes(digest.digest()[:8], "little", signed=True))


def _parts(value: Any, name: bytes) -> Iterator[bytes]:
    """A type's rank, the field's name and the value, with all numbers cut to longs."""
    kind = type(value)
    yield struct.pack("<i", order_key(kind() if kind in (dict, list) else value)[0]) + name
    if kind in NUMBER_TYPES:
        yield struct.pack(
            "<q", INT64_MIN if kind is float and value == 2**63 else clamped_long(value)
        )
        return
    if kind is Code and value.scope is not None:
        yield utf8(str(value)) + b"\0"
        kind, value = dict, value.scope
    if kind is dict or kind is list:
        for field, item in value.items() if kind is dict else enumerate(value):
            yield from _parts(item, utf8(str(field)) + b"\0")
        yield _END
    else:
        yield codec.encode({"": value})[6:-1]
