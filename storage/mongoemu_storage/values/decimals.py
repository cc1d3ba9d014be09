"""Reads a decimal128 as a Python `Decimal`, several times as fast as bson does."""

import decimal
from decimal import Decimal

from bson import Decimal128

EXPONENT_BIAS = 6176

_COEFFICIENT_BITS = 113
_COEFFICIENT_MASK = (1 << _COEFFICIENT_BITS) - 1
_COEFFICIENT_LIMIT = 10**34
_scaled = decimal.Context(34, decimal.ROUND_HALF_EVEN, -9999, 9999, 1, 0, [], []).scaleb


def from_decimal128(value: Decimal128) -> Decimal:
    bits = int.from_bytes(value.bid, "little")
    coefficient = bits & _COEFFICIENT_MASK
    if bits >> 125 & 3 == 3 or coefficient >= _COEFFICIENT_LIMIT:
        number = value.to_decimal()  # not finite, or a non-canonical zero
        return Decimal("NaN") if number.is_nan() else number
    exponent = (bits >> _COEFFICIENT_BITS & 0x3FFF) - EXPONENT_BIAS
    number = _scaled(coefficient, exponent)
    return number.copy_negate() if bits >> 127 else number
