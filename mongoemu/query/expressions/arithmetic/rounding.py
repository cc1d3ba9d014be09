"""`$abs`, `$ceil`, `$floor`, `$round` and `$trunc`."""

import math
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from itertools import repeat
from typing import Any

from bson import Decimal128, Int64

from mongoemu.query.context import Context
from mongoemu.query.expressions.arithmetic.numeric import by_type, on_decimal128, require_number
from mongoemu.query.expressions.columns.numbers import DECIMALS, Calculation, Numbers
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.registry import call, parse_operands, special
from mongoemu.query.expressions.tree import Constant, Expression
from mongoemu.query.numbers import (
    as_exact_decimal,
    decimal_context,
    exact_int,
    to_decimal128,
    whole_as,
)
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import (
    INT32_MIN,
    INT64_MAX,
    INT64_MIN,
    NUMBER_TYPES,
    integer,
    is_nullish,
    type_name,
)

_PLACES = range(-20, 101)
_ONE = Decimal(1)


def _absolute_long(number: Int64) -> Int64:
    if number == INT64_MIN:
        raise MongoError(28680, "can't take $abs of long long min")
    return Int64(abs(number))


by_type(
    "$abs",
    {
        int: lambda number: number if number >= 0 else integer(-number),
        Int64: _absolute_long,
        float: abs,
        Decimal128: on_decimal128(Decimal.copy_abs),
    },
)


def _register_whole(name: str, to_int: Callable[[float], int], rounding: str) -> None:
    context = decimal_context(34, rounding)

    def on_double(number: float) -> float:
        return math.copysign(to_int(number), number) if math.isfinite(number) else number

    on_decimal = on_decimal128(lambda number: context.quantize(number, _ONE))
    by_type(name, {int: int, Int64: Int64, float: on_double, Decimal128: on_decimal})


_register_whole("$ceil", math.ceil, ROUND_CEILING)
_register_whole("$floor", math.floor, ROUND_FLOOR)


def _places(name: str, value: Any) -> int:
    if type(value) not in NUMBER_TYPES:
        raise MongoError(16004, f"can't convert from BSON type {type_name(value)} to long")
    if type(value) is float and not INT64_MIN <= value <= INT64_MAX:
        raise MongoError(31109, f"Can't coerce out of range value {render_value(value)} to long")
    places = exact_int(value)
    if places is None:
        raise MongoError(51082, f"precision argument to  {name} must be a integral value")
    if places not in _PLACES:
        message = f"cannot apply {name} with precision value {places} value must be in [-20, 100]"
        raise MongoError(51083, message)
    return places


def _rounder(name: str, rounding: str) -> Callable[[Any, Any], Any]:
    context = decimal_context(34, rounding)

    def to_places(number: Any, precision: Any) -> Any:
        if is_nullish(number):
            return None
        require_number(name, number, 51081)
        if is_nullish(precision):
            return None
        plain = type(precision) is int and precision in _PLACES
        places = precision if plain else _places(name, precision)
        kind = type(number)
        if places >= 0 and (kind is int or kind is Int64):
            return number
        exact = as_exact_decimal(number)
        if not exact.is_finite():
            return number
        exponent = max(-places, exact.adjusted() - 33) if exact else -places
        rounded = context.quantize(exact, context.scaleb(_ONE, exponent))
        if kind is Decimal128:
            return to_decimal128(rounded)
        if kind is int and rounded < INT32_MIN:
            return int(rounded) + 2**32  # mongod widens an int only when it grows too large
        result = float(rounded) if kind is float else whole_as(kind, int(rounded))
        if result is None:
            message = f"invalid conversion from Decimal128 result in {name} resulting from"
            raise MongoError(51080, f"{message} arguments: [{int(number)}, {places}]")
        return result

    return to_places


_round = _rounder("$round", ROUND_HALF_EVEN)
_trunc = _rounder("$trunc", ROUND_DOWN)


def round_number(number: Any, precision: Any = 0) -> Any:
    if type(number) is float and type(precision) is int and -20 <= precision <= 100:
        return round(number, precision)
    return _round(number, precision)


def truncate_number(number: Any, precision: Any = 0) -> Any:
    if type(number) is float and type(precision) is int and not precision:
        return math.modf(number)[1]
    return _trunc(number, precision)


def _register_rounding(name: str, rounding: str, to_places: Callable[[Any, Any], Any]) -> None:
    quantize = decimal_context(34, rounding).quantize

    def calculate(numbers: Numbers, precisions: Numbers) -> list[Any] | None:
        (values, kinds), places = numbers, precisions[0][0]
        are_plain = kinds == DECIMALS and precisions[1] == {int}
        if not are_plain or places not in _PLACES or len(set(precisions[0])) > 1:
            return None
        results = list(map(quantize, values, repeat(Decimal(f"1e{-places}"))))
        return results if all(map(Decimal.is_finite, results)) else None

    @special(name)
    def parser(spec: Any, context: Context) -> Expression:
        operands = parse_operands(name, spec, context, (1, 2))
        plain = call(name, to_places, operands, required=1)
        if type(plain) is Constant or plain.failure is not None:
            return plain
        return Calculation(name, [*operands, Constant(0)][:2], plain.evaluate, calculate, to_places)


_register_rounding("$round", ROUND_HALF_EVEN, round_number)
_register_rounding("$trunc", ROUND_DOWN, truncate_number)
