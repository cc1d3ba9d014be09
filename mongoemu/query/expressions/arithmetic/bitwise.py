"""Bit operations on ints and longs."""

from collections.abc import Callable, Iterable
from operator import and_, invert, or_, xor
from typing import Any, NoReturn

from bson import Decimal128, Int64

from mongoemu.query.expressions.arithmetic.numeric import by_type
from mongoemu.query.expressions.registry import variadic
from mongoemu_storage.values.errors import type_mismatch
from mongoemu_storage.values.types import is_nullish, type_name


def _register(name: str, combine: Callable[[int, int], int], identity: int) -> None:
    @variadic(name, commutative=True)
    def fold(values: Iterable[Any]) -> int | None:
        bits, kind = identity, int
        for value in values:
            if type(value) is Int64:
                kind = Int64
            elif is_nullish(value):
                return None
            elif type(value) is not int:
                raise type_mismatch(f"{name} only supports int and long operands.")
            bits = combine(bits, value)
        return kind(bits)


def _refuse(number: Any) -> NoReturn:
    raise type_mismatch(f"$bitNot only supports int and long, not: {type_name(number)}.")


_register("$bitAnd", and_, -1)
_register("$bitOr", or_, 0)
_register("$bitXor", xor, 0)
by_type("$bitNot", {int: invert, Int64: lambda n: Int64(~n), float: _refuse, Decimal128: _refuse})
