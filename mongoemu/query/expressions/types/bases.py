"""Whole numbers as text in the `base` of a `$convert`, from 8.3 on."""

from typing import Any

from bson import Int64

from mongoemu.query.expressions.types.casts import CASTS, Cast, failure, integer_parser
from mongoemu.query.numbers import exact_int
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import INT64_MAX, INT64_MIN

_FORMATS = {2: "b", 8: "o", 10: "d", 16: "X"}


def checked_base(value: Any) -> int:
    base = exact_int(value)
    if base is None:
        raise MongoError(3501300, "In $convert, 'base' argument is not an integer")
    if base not in _FORMATS:
        raise MongoError(3501301, "In $convert, 'base' argument is not a valid base")
    return base


def reader_in_base(base: int, target: str) -> Cast:
    parse, cast = integer_parser(Int64, INT64_MIN, INT64_MAX, base), CASTS[target]["long"]
    return lambda text: cast(parse(text))


def write_in_base(base: int, number: Any) -> str:
    whole = int(number) if type(number) is Int64 else exact_int(number)
    if whole is None:
        raise failure("Base conversion is not supported for non-integers", "")
    return format(whole, _FORMATS[base])
