"""Circular and hyperbolic functions, their inverses, and units of angle."""

import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from bson import Decimal128

from mongoemu.query.expressions.arithmetic import decimal_functions
from mongoemu.query.expressions.arithmetic.numeric import (
    Rule,
    on_decimal128,
    overflowing,
    real_function,
    require_number,
)
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.registry import operator
from mongoemu.query.numbers import DECIMAL128, as_decimal, is_nan, to_decimal128, widest
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import is_nullish

_DOMAINS: dict[str, Callable[[Any], bool]] = {
    "[-1,1]": lambda number: -1 <= number <= 1,
    "[1,inf]": lambda number: number >= 1,
    "(-inf,inf)": lambda n: n.is_finite() if type(n) is Decimal else math.isfinite(n),
    "[-inf,inf]": lambda _: True,
}
_RADIANS_IN_DEGREE = Decimal("0.01745329251994329576923690768488613")
_DEGREES_IN_RADIAN = Decimal("57.29577951308232087679815481410517")


def _atanh(number: float) -> float:
    return math.copysign(math.inf, number) if abs(number) == 1 else math.atanh(number)


def _register(name: str, domain: str, native: Rule, exact: Callable[[Decimal], Decimal]) -> None:
    contains = _DOMAINS[domain]

    def outside(value: Any) -> Any:
        if is_nan(value):
            return value
        shown = render_value(value if type(value) is Decimal128 else float(value))
        raise MongoError(50989, f"cannot apply {name} to {shown}, value must be in {domain}")

    def on_decimal(value: Decimal128) -> Any:
        number = as_decimal(value)
        inside = not number.is_nan() and contains(number)
        return to_decimal128(exact(number)) if inside else outside(value)

    real_function(name, lambda n: native(n) if contains(n) else outside(n), on_decimal)


_register("$sin", "(-inf,inf)", math.sin, decimal_functions.sin)
_register("$cos", "(-inf,inf)", math.cos, decimal_functions.cos)
_register("$tan", "(-inf,inf)", math.tan, decimal_functions.tan)
_register("$asin", "[-1,1]", math.asin, decimal_functions.asin)
_register("$acos", "[-1,1]", math.acos, decimal_functions.acos)
_register("$atan", "[-inf,inf]", math.atan, decimal_functions.atan)
_register("$sinh", "[-inf,inf]", overflowing(math.sinh, odd=True), decimal_functions.sinh)
_register("$cosh", "[-inf,inf]", overflowing(math.cosh), decimal_functions.cosh)
_register("$tanh", "[-inf,inf]", math.tanh, decimal_functions.tanh)
_register("$asinh", "[-inf,inf]", math.asinh, decimal_functions.asinh)
_register("$acosh", "[1,inf]", math.acosh, decimal_functions.acosh)
_register("$atanh", "[-1,1]", _atanh, decimal_functions.atanh)

real_function(
    "$degreesToRadians",
    math.radians,
    on_decimal128(lambda degrees: DECIMAL128.multiply(degrees, _RADIANS_IN_DEGREE)),
)
real_function(
    "$radiansToDegrees",
    math.degrees,
    on_decimal128(lambda radians: DECIMAL128.multiply(radians, _DEGREES_IN_RADIAN)),
)


@operator("$atan2", 2, turns=(0, 1))
def angle(y: Any, x: Any) -> Any:
    for number, code in ((y, 51044), (x, 51045)):
        if is_nullish(number):
            return None
        require_number("$atan2", number, code)
    if widest(y, x) is Decimal128:
        return to_decimal128(decimal_functions.atan2(as_decimal(y), as_decimal(x)))
    return math.atan2(y, x)
