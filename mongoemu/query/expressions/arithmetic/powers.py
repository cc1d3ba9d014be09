"""Powers, roots and logarithms."""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from bson import Decimal128

from mongoemu.query.context import Context
from mongoemu.query.expressions.arithmetic import decimal_functions
from mongoemu.query.expressions.arithmetic.basic import divide_values
from mongoemu.query.expressions.arithmetic.numeric import on_decimal128, overflowing, real_function
from mongoemu.query.expressions.parser import parse
from mongoemu.query.expressions.registry import call, operator, parse_operands, special
from mongoemu.query.expressions.tree import Expression
from mongoemu.query.numbers import (
    DECIMAL128,
    add,
    as_decimal,
    as_double,
    is_nan,
    multiply,
    to_decimal128,
    whole_as,
    widest,
)
from mongoemu_storage.values.errors import MongoError, type_mismatch
from mongoemu_storage.values.types import NUMBER_TYPES, type_name

_exp, _decimal_exp = overflowing(math.exp), on_decimal128(decimal_functions.exp)


def _square_root(number: Any) -> Any:
    decimal = type(number) is Decimal128
    if not is_nan(number) and (as_decimal(number) if decimal else number) < 0:
        raise MongoError(28714, "$sqrt's argument must be greater than or equal to 0")
    return to_decimal128(DECIMAL128.sqrt(as_decimal(number))) if decimal else math.sqrt(number)


real_function("$sqrt", _square_root, _square_root)
real_function("$exp", _exp, _decimal_exp)


def sigmoid(number: Any) -> Any:
    if type(number) is float or type(number) is int:
        return 1 / (1 + _exp(-number))
    if type(number) not in NUMBER_TYPES:
        raise type_mismatch(f"$multiply only supports numeric types, not {type_name(number)}")
    exponent = multiply(-1, number)
    exp = _decimal_exp if type(exponent) is Decimal128 else _exp
    return divide_values(1, add(1, exp(exponent)))


@special("$sigmoid", since="8.3")
def parse_sigmoid(spec: Any, context: Context) -> Expression:
    if type(spec) in (str, list) and spec[:1] != "$":
        raise type_mismatch(f"$sigmoid only supports numeric types, not {type_name(spec)}")
    return call("$sigmoid", sigmoid, [parse(spec, context)], null=True)


def _is_positive(number: Decimal) -> bool:
    return not number.is_nan() and number > 0


def _positive(number: Any, code: int, what: str) -> float:
    double = as_double(number)
    if double <= 0:
        raise MongoError(code, f"{what} must be a positive number, but is {double:g}")
    return double


def _register_logarithm(
    name: str, code: int, native: Callable[[float], float], exact: Callable[[Decimal], Decimal]
) -> None:
    what = f"{name}'s argument"

    def on_double(number: Any) -> float:
        return native(_positive(number, code, what))

    def on_decimal(value: Decimal128) -> Any:
        number = as_decimal(value)
        return to_decimal128(exact(number)) if _is_positive(number) else on_double(value)

    real_function(name, on_double, on_decimal)


_register_logarithm("$ln", 28766, math.log, decimal_functions.ln)
_register_logarithm("$log10", 28761, math.log10, decimal_functions.log10)


def _require_number(value: Any, code: int, what: str) -> None:
    if type(value) not in NUMBER_TYPES:
        raise MongoError(code, f"{what} must be numeric, not {type_name(value)}")


@special("$log")
def logarithm(spec: Any, context: Context) -> Expression:
    function = partial(_logarithm, context.profile.exact_logarithm_bases)
    return call("$log", function, parse_operands("$log", spec, context, 2), null=True)


def _logarithm(exact_bases: tuple[int, ...], number: Any, base: Any) -> Any:
    _require_number(number, 28756, "$log's argument")
    _require_number(base, 28757, "$log's base")
    if widest(number, base) is Decimal128:
        exact, exact_base = as_decimal(number), as_decimal(base)
        if _is_positive(exact) and _is_positive(exact_base) and exact_base != 1:
            if exact_base in exact_bases:
                return to_decimal128(decimal_functions.log_to_2_or_10(exact, exact_base))
            return to_decimal128(decimal_functions.log(exact, exact_base))
    number, base = _positive(number, 28758, "$log's argument"), as_double(base)
    if base <= 0 or base == 1:
        message = f"$log's base must be a positive number not equal to 1, but is {base:g}"
        raise MongoError(28759, message)
    return math.log(number) / math.log(base)


@operator("$pow", 2, null=True)
def power(base: Any, exponent: Any) -> Any:
    if type(base) is float and base and (type(exponent) is int or type(exponent) is float):
        return _double_power(base, exponent)
    _require_number(base, 28762, "$pow's base")
    _require_number(exponent, 28763, "$pow's exponent")
    if _divides_by_zero(base, exponent):
        raise MongoError(28764, "$pow cannot take a base of 0 and a negative exponent")
    kind = widest(base, exponent)
    if kind is Decimal128:
        return to_decimal128(decimal_functions.power(as_decimal(base), as_decimal(exponent)))
    if kind is not float and (abs(base) <= 1 or 0 <= exponent < 64):
        whole = whole_as(kind, base ** abs(exponent))
        if whole is not None:
            return whole
    return _double_power(float(base), float(exponent))


def _divides_by_zero(base: Any, exponent: Any) -> bool:
    if type(base) is Decimal128 or type(exponent) is Decimal128:
        return as_decimal(base).is_zero() and as_decimal(exponent).is_signed()
    return bool(base == 0 and exponent < 0)


def _double_power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return -math.inf if base < 0 and exponent % 2 == 1 else math.inf
    except ValueError:
        return math.nan
