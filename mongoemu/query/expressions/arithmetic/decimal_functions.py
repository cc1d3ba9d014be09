"""Exponentials, logarithms and trigonometry on decimals, to decimal128's 34 digits.

mongod works these out in binary floating point of 113 bits, which is about as fine as 34 digits,
so its rounding shows in the last digit. `_binary` rounds at the same steps.
"""

from collections.abc import Callable
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, Context, Decimal, localcontext
from fractions import Fraction
from functools import cache, wraps

from mongoemu.query.numbers import DECIMAL128

Function = Callable[..., Decimal]

_WORKING = Context(70, ROUND_HALF_EVEN, -99999, 99999, 1, 0, [], [])
_BITS = 113
_ONE, _HALF, _NAN = Decimal(1), Decimal("0.5"), Decimal("NaN")
_TINY = Decimal("1E-20")  # below this, 1 + x * x rounds to 1


def _working(function: Function) -> Function:
    """Decorator: compute with extra digits and round to decimal128. NaN gives NaN."""

    @wraps(function)
    def precise(*numbers: Decimal) -> Decimal:
        if any(number.is_nan() for number in numbers):
            return _NAN
        with localcontext(_WORKING):
            return DECIMAL128.create_decimal(function(*numbers))

    return precise


def _binary(number: Decimal, cut: Callable[[Fraction], int] = round) -> Decimal:
    """The number rounded to 113-bit binary floating point, as mongod's intermediate values are."""
    if not number.is_finite() or not number or abs(number.adjusted()) > 7000:
        return number or Decimal(0).copy_sign(number)
    exact = Fraction(number)
    shift = _BITS - exact.numerator.bit_length() + exact.denominator.bit_length()
    scale = Fraction(2) ** shift
    if abs(exact * scale) >= 1 << _BITS:
        scale /= 2
    rounded = cut(exact * scale) / scale
    return Decimal(rounded.numerator) / rounded.denominator


def _padded(number: Decimal) -> Decimal:
    """The number padded with zeros to 34 digits, as mongod shows an inexact result."""
    number = DECIMAL128.create_decimal(number)
    if not number.is_finite():
        return number
    exponent = max(number.adjusted() - 33, -6176) if number else -6176
    return number.quantize(_ONE.scaleb(exponent))


def _series(term: Decimal, ratio: Callable[[int], Decimal]) -> Decimal:
    total, count = term, 1
    while (following := total + (term := term * ratio(count))) != total:
        total, count = following, count + 1
    return total


def _sin(x: Decimal) -> Decimal:
    return _series(x, lambda n: -x * x / (2 * n * (2 * n + 1)))


def _cos(x: Decimal) -> Decimal:
    return _series(_ONE, lambda n: -x * x / (2 * n * (2 * n - 1)))


def _atan(x: Decimal) -> Decimal:
    if x.is_infinite():
        return _right_angle().copy_sign(x)
    if abs(x) > _HALF / 4:
        return 2 * _atan(x / (1 + (1 + x * x).sqrt()))
    return _series(x, lambda n: -x * x * (2 * n - 1) / (2 * n + 1))


def _asin(x: Decimal) -> Decimal:
    return _atan(x / (1 - x * x).sqrt())


@cache
def _right_angle(digits: int = 70) -> Decimal:
    """Pi / 2, by the Gauss-Legendre iteration, which doubles the correct digits at each step."""
    with localcontext(_WORKING, prec=digits + 5):
        a, b, t = _ONE, _HALF.sqrt(), _HALF / 2
        for step in range(digits.bit_length() + 1):
            a, b, t = (a + b) / 2, (a * b).sqrt(), t - 2**step * ((a - b) / 2) ** 2
        return (a + b) ** 2 / (8 * t)


def _quadrant(x: Decimal) -> tuple[int, Decimal]:
    """The angle's quadrant (0 to 3), and the remainder in radians."""
    if abs(x) < _ONE / 10:
        return 0, _binary(x)
    digits = 140 if x.adjusted() < 40 else 6300
    with localcontext(_WORKING, prec=digits):
        turns = x / _right_angle(digits)
        whole = turns.to_integral_value()
        rest = turns - whole
    return int(whole) % 4, _binary(_binary(+rest, int) * _binary(_right_angle()))


def _sine(quadrant: int, rest: Decimal) -> Decimal:
    value = _cos(rest) if quadrant % 2 else _sin(rest)
    return -value if quadrant & 2 else value


def _finer_zero(zero: Decimal) -> Decimal:
    return zero.scaleb(-40)


def _odd(zero: Function = Decimal) -> Callable[[Function], Function]:
    """Decorator that extends a function of positive x by f(-x) = -f(x), and f(x) = x for tiny x.

    `zero` gives its value at 0, with the exponent that mongod gives.
    """

    def extend(function: Function) -> Function:
        @wraps(function)
        def signed(x: Decimal) -> Decimal:
            if not x:
                return zero(x)
            return _padded(x) if abs(x) < _TINY else function(abs(x)) * _ONE.copy_sign(x)

        return _working(signed)

    return extend


@_odd()
def sin(x: Decimal) -> Decimal:
    return _binary(_sine(*_quadrant(x)))


@_working
def cos(x: Decimal) -> Decimal:
    quadrant, rest = _quadrant(x)
    return _padded(_binary(_sine(quadrant + 1, rest)))


@_odd(_finer_zero)
def tan(x: Decimal) -> Decimal:
    quadrant, rest = _quadrant(x)
    slope = _binary(_sin(rest) / _cos(rest))
    return _binary(-1 / slope) if quadrant % 2 else slope


@_odd(_finer_zero)
def asin(x: Decimal) -> Decimal:
    if x <= Decimal("0.7"):
        return _binary(_asin(_binary(x)))
    return _binary(_right_angle() - _asin(_cosine_of(x)))


def _cosine_of(sine: Decimal) -> Decimal:
    return _binary(_binary(DECIMAL128.fma(sine, -sine, 1)).sqrt())


@_working
def acos(x: Decimal) -> Decimal:
    if abs(x) <= Decimal("0.7"):
        return _binary(_right_angle() - _asin(_binary(x)))
    angle = _binary(_asin(_cosine_of(x)))
    return _padded(angle if x > 0 else _binary(_binary(2 * _right_angle()) - angle))


@_odd()
def atan(x: Decimal) -> Decimal:
    return _binary(_atan(_binary(x)))


@_working
def atan2(y: Decimal, x: Decimal) -> Decimal:
    if y.is_infinite() and x.is_infinite():
        y, x = _ONE.copy_sign(y), _ONE.copy_sign(x)
    angle = _binary(_atan(_binary(DECIMAL128.divide(abs(y), abs(x))))) if y else y
    if x.is_signed() and (x or not y):
        angle = DECIMAL128.plus(2 * _right_angle()) - DECIMAL128.plus(angle)
    return _padded(angle).copy_sign(y)


@_odd(_finer_zero)
def sinh(x: Decimal) -> Decimal:
    if x > 1:
        return _half_sum(exp(x), -1)
    x = _binary(x)
    return _binary((x.exp() - (-x).exp()) / 2)


@_working
def cosh(x: Decimal) -> Decimal:
    if abs(x) > 1:
        return _half_sum(exp(abs(x)), 1)
    x = _binary(x)
    return _padded(_binary((x.exp() + (-x).exp()) / 2))


def _half_sum(growth: Decimal, sign: int) -> Decimal:
    return growth / 2 + DECIMAL128.divide(DECIMAL128.divide(sign, growth), 2)


@_odd()
def tanh(x: Decimal) -> Decimal:
    decay = (-2 * _binary(x)).exp()
    return _binary((1 - decay) / (1 + decay))


@_odd(_padded)
def asinh(x: Decimal) -> Decimal:
    x = _binary(x)
    return _binary((x + (x * x + 1).sqrt()).ln())


@_working
def acosh(x: Decimal) -> Decimal:
    x = _binary(x)
    return _binary((x + (x * x - 1).sqrt()).ln())


@_odd(_padded)
def atanh(x: Decimal) -> Decimal:
    ratio = DECIMAL128.divide(x, DECIMAL128.subtract(1, x))
    return _binary((1 + _binary(DECIMAL128.add(ratio, ratio))).ln() / 2)


def _exponential(rate: Decimal, x: Decimal) -> Decimal:
    near = _binary(x, int)
    result = _binary((rate * near).exp())
    if not (x.is_finite() and result.is_finite()):
        return result
    return _binary(result + _binary(result * rate * (x - near)))


@_working
def exp(x: Decimal) -> Decimal:
    result = _exponential(_ONE, x)
    return result if result or x.is_infinite() else Decimal(0).scaleb(DECIMAL128.Etiny())


def _ln(x: Decimal) -> Decimal:
    near = _binary(x)
    result = _binary(near.ln())
    if abs(near - 1) < _HALF:
        result = _binary(result - _binary((near - 1 - _binary(x - 1)) / near))
    return result


ln = _working(_ln)


@_working
def log10(x: Decimal) -> Decimal:
    return _binary(_ln(x) * _binary(1 / Decimal(10).ln()))


@_working
def log(x: Decimal, base: Decimal) -> Decimal:
    return DECIMAL128.divide(ln(x), ln(base))


@_working
def log_to_2_or_10(x: Decimal, base: Decimal) -> Decimal:
    return log10(x) if base == 10 else _binary(_binary(x).ln() / base.ln())


def power(base: Decimal, exponent: Decimal) -> Decimal:
    if exponent.is_zero() and not base.is_nan() and base == 10:
        return Decimal("0E-6176")  # mongod's own routine for powers of ten has this fault
    if exponent.is_zero() or (not base.is_nan() and base == 1):
        return _power(_ONE, _ONE)
    return _power(base, exponent)


@_working
def _power(base: Decimal, exponent: Decimal) -> Decimal:
    whole = exponent == exponent.to_integral_value()
    if base < 0 and base.is_finite() and not whole:
        return _NAN
    size = abs(base)
    if size == 1 or not size or not size.is_finite() or not exponent.is_finite():
        result = _ONE if size == 1 else size**exponent
    elif base == 2:
        result = _exponential(base.ln(), exponent)
    elif base == 10 and exponent.adjusted() < 5:
        tens = exponent.to_integral_value()
        result = _binary(base ** _binary(exponent - tens)).scaleb(int(tens))
    else:
        result = _exp_of_product(size, exponent)
    odd = whole and exponent.is_finite() and exponent.adjusted() < 34 and exponent % 2
    representable = base.is_infinite() or exponent == 1
    result = _padded(result)
    signed = odd and result and (result.is_finite() or representable)
    return result.copy_sign(base if signed else _ONE)


def _exp_of_product(base: Decimal, exponent: Decimal) -> Decimal:
    logarithm = base.ln()
    product = logarithm * exponent
    if abs(logarithm) > Decimal("4E-9"):
        logarithm = logarithm.quantize(Decimal("1E-28"), ROUND_DOWN)
    high = DECIMAL128.multiply(logarithm, exponent)
    result = exp(high)
    return result + result * (product - high) if result and result.is_finite() else result
