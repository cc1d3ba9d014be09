"""MongoDB's four numeric types: widening, overflow, and exact conversions between them.

Two numbers combine in the wider of their types, in the order int, long, double, decimal.
"""

import decimal
import math
import operator
from collections.abc import Callable
from decimal import Decimal
from itertools import repeat
from typing import Any, Final

from bson import Decimal128, Int64

from mongoemu_storage.values.decimals import EXPONENT_BIAS, from_decimal128
from mongoemu_storage.values.types import INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN


def decimal_context(digits: int, rounding: str = decimal.ROUND_HALF_EVEN) -> decimal.Context:
    """A context with decimal128's exponents that never raises and ignores the thread's."""
    return decimal.Context(digits, rounding, -6143, 6144, capitals=1, clamp=1, flags=[], traps=[])


DECIMAL128: Final = decimal_context(34)
"""IEEE decimal128. Use its methods: operators on `Decimal` would use the thread's context."""

WIDTHS: Final[dict[type, int]] = {int: 0, Int64: 1, float: 2, Decimal128: 3}

_DOUBLE_DIGITS = 15
_ZERO = Decimal(0)
_LOW_MASK, _EXPONENT_SHIFT = (1 << 64) - 1, 49
_SIGN, _INFINITY, _NAN = 1 << 63, 0x78 << 56, 0x7C << 56

# Given the two 64-bit halves, the constructor does no work. Its annotation leaves that form out.
_from_halves: Callable[[Any], Decimal128] = Decimal128


def to_decimal128(number: Decimal) -> Decimal128:
    """The number as a Decimal128, rounded to 34 digits if it has more."""
    number = DECIMAL128.create_decimal(number)
    sign = _SIGN if number.is_signed() else 0
    if not number.is_finite():
        return _from_halves((_NAN if number.is_nan() else sign | _INFINITY, 0))
    exponent = _exponent(number)
    coefficient = abs(int(DECIMAL128.scaleb(number, -exponent)))
    high = sign | (exponent + EXPONENT_BIAS) << _EXPONENT_SHIFT | coefficient >> 64
    return _from_halves((high, coefficient & _LOW_MASK))


def to_decimal128s(numbers: list[Decimal]) -> list[Decimal128]:
    """`to_decimal128` for a column. Fast if all are positive with one exponent, as prices are."""
    first = numbers[0]
    if (
        first.is_finite()
        and all(map(first.same_quantum, numbers))
        and not any(map(Decimal.is_signed, numbers))
    ):
        exponent = _exponent(first)
        lows = list(map(int, map(DECIMAL128.scaleb, numbers, repeat(Decimal(-exponent)))))
        if max(lows) <= _LOW_MASK:
            high = (exponent + EXPONENT_BIAS) << _EXPONENT_SHIFT
            return list(map(_from_halves, zip(repeat(high), lows)))
    return list(map(to_decimal128, numbers))


def _exponent(number: Decimal) -> int:
    return DECIMAL128.multiply(number, _ZERO).adjusted()  # `as_tuple` would list every digit


def as_decimal(number: Any) -> Decimal:
    """Any number as a decimal. A double gets exactly 15 digits: 0.5 is 0.500000000000000."""
    kind = type(number)
    if kind is Decimal128:
        return from_decimal128(number)
    if kind is float and number and math.isfinite(number):
        return Decimal(f"{number:.{_DOUBLE_DIGITS - 1}e}")
    return as_exact_decimal(number)


def as_exact_decimal(number: Any) -> Decimal:
    """Any number as a decimal, with up to 34 digits of a double."""
    kind = type(number)
    if kind is float:
        return DECIMAL128.create_decimal_from_float(number)
    return from_decimal128(number) if kind is Decimal128 else Decimal(number)


def as_double(number: Any) -> float:
    return float(from_decimal128(number) if type(number) is Decimal128 else number)


def is_nan(value: Any) -> bool:
    kind = type(value)
    return value != value if kind is float else kind is Decimal128 and as_decimal(value).is_nan()


def exact_long(value: Any) -> int | None:
    """The value as a Python int if it is a number, whole, and in a long's range."""
    kind = type(value)
    if kind is int or kind is Int64:
        return int(value)
    if kind is float:
        return int(value) if value.is_integer() and INT64_MIN <= value <= INT64_MAX else None
    if kind is Decimal128:
        number = from_decimal128(value)
        if number.is_finite() and INT64_MIN <= number <= INT64_MAX and int(number) == number:
            return int(number)
    return None


def exact_int(value: Any) -> int | None:
    """The value as a Python int if it is a number, whole, and in an int32's range."""
    whole = value if type(value) is int else exact_long(value)
    return whole if whole is not None and INT32_MIN <= whole <= INT32_MAX else None


def wrapped_long(number: int) -> int:
    """What 64-bit arithmetic leaves of a result where mongod does not check for overflow."""
    return (number - INT64_MIN) % 2**64 + INT64_MIN


def widest(*numbers: Any) -> type:
    """The type in which these numbers combine."""
    return max(map(type, numbers), key=WIDTHS.__getitem__)


def whole_as(kind: type, number: int) -> Any:
    """A whole result as an int or a long, at least as wide as `kind`; None past a long's range."""
    if kind is int and INT32_MIN <= number <= INT32_MAX:
        return number
    return Int64(number) if INT64_MIN <= number <= INT64_MAX else None


def _widening(
    native: Callable[[Any, Any], Any], on_decimals: Callable[[Decimal, Decimal], Decimal]
) -> Callable[[Any, Any], Any]:
    def combine(left: Any, right: Any) -> Any:
        left_kind, right_kind = type(left), type(right)
        if left_kind is Decimal128 or right_kind is Decimal128:
            return to_decimal128(on_decimals(as_decimal(left), as_decimal(right)))
        result = native(left, right)
        if type(result) is float:
            return result
        if left_kind is int and right_kind is int and INT32_MIN <= result <= INT32_MAX:
            return result
        if INT64_MIN <= result <= INT64_MAX:
            return Int64(result)
        return native(float(left), float(right))

    return combine


# Each takes two numbers. An int overflows into a long, and a long into a double.
add: Final = _widening(operator.add, DECIMAL128.add)
subtract: Final = _widening(operator.sub, DECIMAL128.subtract)
multiply: Final = _widening(operator.mul, DECIMAL128.multiply)


def overflowed(left: Any, right: Any, result: Any) -> bool:
    """Whether two integers overflowed into a double, which `$inc` and `$mul` refuse."""
    return type(result) is float and type(left) is not float and type(right) is not float


def double_to_string(number: float) -> str:
    """As `$toString` gives it: the fewest digits that read back as the same double."""
    text = repr(number)
    return _NOT_FINITE.get(text) or text.removesuffix(".0")


_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def decimal_to_string(value: Decimal128) -> str:
    return DECIMAL128.to_sci_string(from_decimal128(value))
