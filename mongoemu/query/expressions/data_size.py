"""`$binarySize` and `$bsonSize`, and the sizes that mongod holds against its memory limits."""

from typing import Any

from mongoemu.query.expressions.operands.messages import stored_binary
from mongoemu.query.expressions.registry import operator
from mongoemu.query.expressions.strings.sizes import byte_length
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError, too_large
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import BINARY_TYPES, type_name

MEMORY_LIMIT = 100 * 1024 * 1024
VALUE_BYTES = 16
_CONTAINER_BYTES = 40


def measure(value: Any) -> tuple[int, int]:
    """About how many bytes mongod holds a value in, and how deeply it nests.

    Parts that are shared count each time, so the count stops once it is past the limit.
    """
    size, depth, level = VALUE_BYTES, 0, [value]
    while level:
        children: list[Any] = []
        for item in level:
            kind = type(item)
            if kind is str or kind in BINARY_TYPES:
                size += len(item)
            elif kind is list or kind is dict:
                size += _CONTAINER_BYTES + VALUE_BYTES * len(item)
                if size > MEMORY_LIMIT:
                    return size, depth
                children += item if kind is list else item.values()
        level = children
        depth += bool(level)
    return size, depth


def too_big(op: str) -> MongoError:
    return MongoError(codes.ExceededMemoryLimit, f"{op} would use too much memory and cannot spill")


def checked_size(value: Any, op: str) -> int:
    size = measure(value)[0]
    if size > MEMORY_LIMIT:
        raise too_big(op)
    return size


@operator("$binarySize", null=True)
def binary_size(value: Any) -> int:
    if type(value) is str:
        return byte_length(value)
    if type(value) not in BINARY_TYPES:
        message = f"$binarySize requires a string or BinData argument, found: {type_name(value)}"
        raise MongoError(51276, message)
    return len(stored_binary(value))


@operator("$bsonSize", null=True)
def bson_size(value: Any) -> int:
    if type(value) is not dict:
        raise MongoError(31393, f"$bsonSize requires a document input, found: {type_name(value)}")
    size = len(codec.encode(value))
    if size > codec.MAX_INTERNAL_BYTES:
        name, first = next(iter(value.items()))
        error = too_large(size, codec.MAX_INTERNAL_BYTES)
        raise MongoError(error.code, f"{error.message} First element: {name}: {render(first)}")
    return size
