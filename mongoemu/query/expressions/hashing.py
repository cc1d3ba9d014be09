"""`$hash`, `$hexHash`, and `$toHashedIndexKey`: the key of a value in a hashed index."""

import hashlib
import struct
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from bson import Code, Int64

from mongoemu.query.context import Context
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.parser import parse
from mongoemu.query.expressions.registry import call, requiring, special
from mongoemu.query.expressions.strings.sizes import utf8
from mongoemu.query.expressions.tree import Expression
from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import order_key
from mongoemu_storage.values.types import (
    INT64_MIN,
    MISSING,
    NUMBER_TYPES,
    binary_data,
    clamped_long,
    is_nullish,
    type_name,
)

_SEED = _END = bytes(4)
_HASH = requiring("input", "algorithm")


@cache
def _digester(algorithm: str) -> Callable[[bytes], bytes]:
    if algorithm == "xxh64":
        from xxhash import xxh64_digest

        return xxh64_digest
    if algorithm not in ("md5", "sha256"):
        message = "Currently, the only supported algorithms for $hash are 'md5', 'sha256' and"
        raise MongoError(10754002, f"{message} 'xxh64', found: {algorithm}")
    start = getattr(hashlib, algorithm)
    return lambda data: start(data, usedforsecurity=False).digest()


def _unhashable(code: int, requirement: str, value: Any) -> MongoError:
    found = f"{type_name(value)} with value {render_value(value)}"
    return MongoError(code, f"$hash requires that {requirement}, found: {found}")


def digest_of(value: Any, algorithm: Any) -> bytes | None:
    if type(value) is str:
        data = utf8(value)
    elif isinstance(value, bytes):
        data = binary_data(value)
    elif is_nullish(value):
        return None
    else:
        raise _unhashable(10754000, "'input' be a valid UTF-8 string or binData", value)
    if type(algorithm) is not str:
        raise _unhashable(10754001, "'algorithm' be a string", algorithm)
    return _digester(algorithm)(data)


def hex_digest_of(value: Any, algorithm: Any) -> str | None:
    digest = digest_of(value, algorithm)
    return None if digest is None else digest.hex().upper()


def _parse_hash(op: str, function: Callable[..., Any], spec: Any, context: Context) -> Expression:
    return call(op, function, _HASH.parse(op, spec, context), fold=False)


special("$hash", since="8.3")(partial(_parse_hash, "$hash", digest_of))
special("$hexHash", since="8.3")(partial(_parse_hash, "$hexHash", hex_digest_of))


@special("$toHashedIndexKey", optimized=False)
def to_hashed_index_key(spec: Any, context: Context) -> Expression:
    return call("$toHashedIndexKey", hashed_key, [parse(spec, context)], fold=False)


def hashed_key(value: Any) -> Int64:
    digest = hashlib.md5(_SEED, usedforsecurity=False)
    for part in _parts(None if value is MISSING else value, b""):
        digest.update(part)
    return Int64(int.from_bytes(digest.digest()[:8], "little", signed=True))


def _parts(value: Any, name: bytes) -> Iterator[bytes]:
    """The bytes that mongod hashes: type rank, field name and value, with numbers cut to longs."""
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
