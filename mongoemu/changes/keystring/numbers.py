"""Numbers in a KeyString: equal values of any type get equal bytes, which sort as the values do.

A marker byte gives the sign and the size class. The magnitude follows, inverted if negative:

- from 1 to 2**63: the whole part, doubled, in as few bytes as it needs. If it is odd, a fraction
  follows that fills up eight bytes;
- below 1 and from 2**63: the bits of the double, shifted.

A decimal is written as the nearest double toward zero. The lowest bits say how it differs from
that double, and where they are not enough, eight more bytes (the continuation) hold the rest.
"""

import decimal
import math
import struct
import sys
from decimal import Decimal
from typing import Any

from bson import Decimal128, Int64

from mongoemu.changes.keystring.buffers import Reader, Writer, malformed
from mongoemu.query.numbers import DECIMAL128, decimal_context, to_decimal128
from mongoemu_storage.values.decimals import from_decimal128

NAN, _ZERO, LAST_MARKER = 30, 41, 51
_SMALL, _LARGE = 1, 10  # distances from _ZERO; between them, 1 + the bytes of the whole part

_INT, _LONG, _DOUBLE, _DECIMAL = "00", "01", "10", "11"
_NEGATIVE_ZERO = "11000"
_DECIMAL_ZEROS = 0b11010 << 12  # plus the sign and exponent, in 17 bits
_BIAS, _EXPONENTS = 6176, 12288
_STORED_EXPONENTS = 64  # type bits keep a decimal's exponent modulo this

# How a decimal stands to its double, and to that double rounded up to 15 digits.
_EXACT, _BELOW_15_DIGITS, _AT_15_DIGITS, _ABOVE_15_DIGITS = range(4)

_ALL_ONES = 2**64 - 1
_TINY = 2.0**-255  # below this, doubles are scaled up and have one spare bit, not two
_SCALE = 2.0**256
_UP = decimal_context(34, decimal.ROUND_UP)
_DOWN = decimal_context(34, decimal.ROUND_DOWN)
_UP_15 = decimal_context(15, decimal.ROUND_UP)
_SCALE_UP = _DOWN.create_decimal_from_float(_SCALE)
_SCALE_DOWN = _DOWN.create_decimal_from_float(1 / _SCALE)
_FINEST_ZERO = Decimal((0, (0,), -_BIAS))

_Magnitude = tuple[int, bytes]  # the size class, and the bytes of a positive number


def _bits_of(number: float) -> int:
    return int.from_bytes(struct.pack(">d", number))


def _double_of(bits: int) -> float:
    number: float = struct.unpack(">d", bits.to_bytes(8))[0]
    return number


def _exponent(number: Decimal) -> int:
    return int(number.as_tuple().exponent)


def _widened(number: Decimal) -> Decimal:
    """The same value with 34 digits."""
    return DECIMAL128.add(number, _FINEST_ZERO)


def encode_count(count: int) -> bytes:
    """Encode an int that is not negative, which needs no type bits."""
    size_class, data = _whole(count) if count else (0, b"")
    return b"%c%b" % (_ZERO + size_class, data)


def write_integer(writer: Writer, number: int) -> None:
    writer.bits.append(_LONG if type(number) is Int64 else _INT)
    _write(writer, number < 0, _whole(abs(number)))


def write_double(writer: Writer, number: float) -> None:
    negative = math.copysign(1, number) < 0
    writer.bits.append(_NEGATIVE_ZERO if negative and number == 0 else _DOUBLE)
    if math.isnan(number):
        writer.data.append(NAN)
    else:
        _write(writer, negative, _double(abs(number)))


def write_decimal(writer: Writer, value: Decimal128) -> None:
    number = from_decimal128(value)
    if number.is_zero():
        which = _exponent(number) + _BIAS + _EXPONENTS * number.is_signed()
        writer.bits.append(f"{_DECIMAL_ZEROS + which:b}")
    elif number.is_finite():
        writer.bits.append(f"{_DECIMAL}{(_exponent(number) + _BIAS) % _STORED_EXPONENTS:06b}")
    else:
        writer.bits.append(_DECIMAL)
    if number.is_nan():
        writer.data.append(NAN)
    else:
        _write(writer, number.is_signed(), _decimal(number.copy_abs()))


def _write(writer: Writer, negative: bool, magnitude: _Magnitude) -> None:
    size_class, data = magnitude
    writer.data.append(_ZERO - size_class if negative else _ZERO + size_class)
    writer.data += bytes(byte ^ 0xFF for byte in data) if negative else data


def _whole(number: int, fraction_follows: bool = False) -> _Magnitude:
    if not 0 < number < 2**63:
        return _double(float(number))
    size = number.bit_length() // 8 + 1
    return _SMALL + size, (number << 1 | fraction_follows).to_bytes(size)


def _double(number: float, relation: int = _EXACT) -> _Magnitude:
    inexact = relation != _EXACT
    if number == 0:
        return 0, b""
    if number < _TINY:
        return _tiny(number * _SCALE, inexact)
    if number < 1:
        return _SMALL, (_bits_of(number) << 2 | relation).to_bytes(8)
    if number >= 2**63:
        bits = _ALL_ONES if math.isinf(number) else _bits_of(number) << 1 & _ALL_ONES >> 1 | inexact
        return _LARGE, bits.to_bytes(8)
    if number.is_integer() and not inexact:
        return _whole(int(number))
    size_class, whole = _whole(int(number), fraction_follows=True)
    size = 8 - len(whole)
    return size_class, whole + (int(number % 1 * 256**size) | relation).to_bytes(size)


def _tiny(scaled: float, inexact: bool) -> _Magnitude:
    return _SMALL, ((_bits_of(scaled) << 1 | inexact) + (1 << 62)).to_bytes(8)


def _toward_zero(number: Decimal) -> float:
    double = float(number)
    return math.nextafter(double, 0) if Decimal.from_float(double) > number else double


def _decimal(number: Decimal) -> _Magnitude:
    double = _toward_zero(number)
    if Decimal.from_float(double) == number:
        return _double(double)
    if double in (0, sys.float_info.max):  # beyond doubles: the decimal's own bits
        bits = int.from_bytes(to_decimal128(_widened(number)).bid, "little")
        return (_LARGE, (bits | 1 << 127).to_bytes(16)) if double else (_SMALL, bits.to_bytes(16))
    if double < sys.float_info.min:
        scaled = max(_toward_zero(_DOWN.multiply(number, _SCALE_UP)), double * _SCALE)
        return _continued(_tiny(scaled, True), number, _unscaled(scaled))
    if 2**53 <= double < 2**63:  # the double would lose part of the whole number
        whole = int(number)
        if whole == number:
            return _whole(whole)
        size_class, data = _whole(whole, fraction_follows=True)
        padded = data.ljust(8, bytes([_ABOVE_15_DIGITS]))
        return _continued((size_class, padded), number, Decimal(whole))
    relation = _ABOVE_15_DIGITS
    if _TINY <= double < 2**53:
        relation = _AT_15_DIGITS + int(
            _UP.compare(number, _UP_15.create_decimal_from_float(double))
        )
    if relation == _AT_15_DIGITS:
        return _double(double, relation)
    return _continued(_double(double, relation), number, _UP.create_decimal_from_float(double))


def _unscaled(scaled: float) -> Decimal:
    """The base from which a decimal's remainder counts, if its double is subnormal."""
    return _DOWN.multiply(_DOWN.create_decimal_from_float(scaled), _SCALE_DOWN)


def _continued(start: _Magnitude, number: Decimal, base: Decimal) -> _Magnitude:
    rest = DECIMAL128.scaleb(DECIMAL128.subtract(number, base), -_exponent(_widened(base)))
    return start[0], start[1] + (int(rest) & _ALL_ONES).to_bytes(8)


def read_number(reader: Reader, marker: int) -> Any:
    kind = reader.bits(2)
    if marker == NAN:
        if kind not in (_DOUBLE, _DECIMAL):
            raise malformed(50819, "Invalid type bits for numeric NaN")
        return math.nan if kind == _DOUBLE else Decimal128("NaN")
    if marker == _ZERO:
        return _read_zero(reader, kind)
    negative, size_class = marker < _ZERO, abs(marker - _ZERO)
    magnitude = _MagnitudeReader(reader, kind, negative)
    if size_class == _SMALL:
        number = magnitude.small()
    elif size_class == _LARGE:
        number = magnitude.large()
    else:
        number = magnitude.medium(size_class - _SMALL)
    if kind == _DECIMAL:
        exact = _with_stored_exponent(reader, Decimal(number))
        return to_decimal128(exact.copy_negate() if negative else exact)
    number = -number if negative else number
    if kind == _INT:
        return (int(number) + 2**31) % 2**32 - 2**31
    return Int64(number) if kind == _LONG else float(number)


def _read_zero(reader: Reader, kind: str) -> Any:
    if kind != _DECIMAL:
        return {_INT: 0, _LONG: Int64(0), _DOUBLE: 0.0}[kind]
    kind += reader.bits(3)
    if kind == _NEGATIVE_ZERO:
        return -0.0
    which = int(kind + reader.bits(12), 2) - _DECIMAL_ZEROS
    if which < 0:
        raise malformed(50846, "Invalid numeric zero decimal.")
    sign, exponent = divmod(which, _EXPONENTS)
    return to_decimal128(Decimal((sign, (0,), exponent - _BIAS)))


def _with_stored_exponent(reader: Reader, number: Decimal) -> Decimal:
    """The decimal with this value whose exponent matches the stored type bits."""
    if not number.is_finite():
        return number
    if number.is_zero():
        raise malformed(50829, "Expected non-zero number for decimal.")
    lowest = _exponent(_widened(number))
    exponent = lowest + (int(reader.bits(6), 2) - lowest - _BIAS) % _STORED_EXPONENTS
    adjusted = DECIMAL128.quantize(number, Decimal((0, (1,), exponent)))
    if adjusted != number:
        raise malformed(50814, "Unexpected exponent values after adjusting Decimal.")
    return adjusted


class _MagnitudeReader:
    """Reads a positive number, and checks that its type can have that form."""

    def __init__(self, reader: Reader, kind: str, inverted: bool) -> None:
        self.reader = reader
        self.kind = kind
        self.inverted = inverted

    def medium(self, size: int) -> Any:
        whole, has_fraction = divmod(self._unsigned(size), 2)
        if not has_fraction:
            return whole
        fraction = self._unsigned(8 - size)
        double = whole + (fraction & ~3) / 256 ** (8 - size)
        if self.kind == _DOUBLE:
            return double
        self._require_decimal(50810, "Expected type Decimal.")
        if whole >= 2**53:
            return self._continued(Decimal(whole))
        return self._decimal(double, fraction & 3)

    def large(self) -> Any:
        bits = self._unsigned(8)
        if bits >> 63 and bits != _ALL_ONES:
            self._require_decimal(50818, "Invalid type bits for decimal number.")
            return self._whole_decimal(bits & _ALL_ONES >> 1)
        double = math.inf if bits == _ALL_ONES else _double_of(bits >> 1 | 1 << 62)
        if self.kind == _LONG and (double != 2**63 or not self.inverted):
            raise malformed(50821, "Unexpected value for large number.")
        if self.kind in (_DOUBLE, _LONG):
            return double
        self._require_decimal(50826, "Unexpected type of large number.")
        return self._decimal(double, _EXACT if bits == _ALL_ONES else bits & 1)

    def small(self) -> Any:
        bits = self._unsigned(8)
        if bits >> 62 == 0:
            self._require_decimal(50825, "Unexpected type for small number, expected decimal.")
            return self._whole_decimal(bits)
        if bits >> 62 != 3:
            return self._tiny(_double_of(bits - (1 << 62) >> 1), bool(bits & 1))
        if self.kind == _DOUBLE:
            if bits & 3:
                raise malformed(50824, "Decimal contuation mismatch.")
            return _double_of(bits >> 2)
        self._require_decimal(50825, "Unexpected type for small number, expected decimal.")
        return self._decimal(_double_of(bits >> 2), bits & 3)

    def _tiny(self, scaled: float, inexact: bool) -> Any:
        if self.kind == _DOUBLE:
            if inexact:
                raise malformed(50822, "Unexpected decimal continuation.")
            return scaled / _SCALE
        if self.kind != _DECIMAL or not inexact:
            raise malformed(50823, "Expected decimal continuation.")
        if scaled < sys.float_info.min * _SCALE:
            return self._continued(_unscaled(scaled))
        return self._decimal(scaled / _SCALE, _ABOVE_15_DIGITS)

    def _decimal(self, double: float, relation: int) -> Decimal:
        if relation == _AT_15_DIGITS:
            return _UP_15.create_decimal_from_float(double)
        base = _UP.create_decimal_from_float(double)
        return base if relation == _EXACT else self._continued(base)

    def _continued(self, base: Decimal) -> Decimal:
        rest = self._unsigned(8)
        if not base.is_finite():
            raise malformed(50850, "Invalid decimal continuation.")
        return DECIMAL128.add(base, DECIMAL128.scaleb(rest, _exponent(_widened(base))))

    def _whole_decimal(self, high: int) -> Decimal:
        low = self._unsigned(8)
        if (high & (1 << 49) - 1) << 64 | low >= 10**34 or high >> 61 == 3:
            raise malformed(50829, "Expected non-zero number for decimal.")
        return from_decimal128(Decimal128.from_bid((high << 64 | low).to_bytes(16, "little")))

    def _unsigned(self, size: int) -> int:
        return self.reader.unsigned(size, self.inverted)

    def _require_decimal(self, code: int, problem: str) -> None:
        if self.kind != _DECIMAL:
            raise malformed(code, problem)
