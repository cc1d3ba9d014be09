"""Reads a decimal128 as a Python `Decimal`, several times as fast as bson does."""

import decimal
import struct
from decimal import Decimal
from itertools import repeat

from bson import Decimal128

EXPONENT_BIAS = 6176

_COEFFICIENT_BITS = 113
_COEFFICIENT_MASK = (1 << _COEFFICIENT_BITS) - 1
_COEFFICIENT_LIMIT = 10**34
_EXPONENT_LIMIT = 3 << 12  # from here on, those bits mark a sign, an infinity or a NaN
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


def from_decimal128s(values: list[Decimal128]) -> list[Decimal]:
    """`from_decimal128` for a column. Fast if all are positive with one exponent, as prices are."""
    halves = struct.unpack(f"<{2 * len(values)}Q", b"".join([value.bid for value in values]))
    if len(highs := set(halves[1::2])) == 1:
        exponent, top_digits = divmod(highs.pop(), 1 << _COEFFICIENT_BITS - 64)
        if not top_digits and exponent < _EXPONENT_LIMIT:
            return list(map(_scaled, halves[::2], repeat(Decimal(exponent - EXPONENT_BIAS))))
    return list(map(from_decimal128, values))
