"""The preferred number series of `$bucketAuto`'s `granularity`."""

import math
import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from bson import Decimal128

from mongoemu.query.numbers import DECIMAL128, as_decimal, as_double, to_decimal128, whole_as
from mongoemu_storage.values.errors import MongoError


def _e_series(steps: int) -> list[int]:
    """An E series of IEC 60063: equal ratios rounded to three digits, except that 919 is 920."""
    series = [round(100 * 10 ** (step / steps)) for step in range(steps)]
    return [920 if number == 919 else number for number in series]


def _numbers(text: str) -> list[int]:
    return list(map(int, text.split()))


_R20 = _numbers("100 112 125 140 160 180 200 224 250 280 315 355 400 450 500 560 630 710 800 900")
_E24 = _numbers("10 11 12 13 15 16 18 20 22 24 27 30 33 36 39 43 47 51 56 62 68 75 82 91")
# mongod's R40 lacks ISO 3's 335, and its R80 has only the numbers that R40 does not.
_R40_ONLY = _numbers("106 118 132 150 170 190 212 236 265 300 375 425 475 530 600 670 750 850 950")
_R80_ONLY = _numbers(
    "103 109 115 122 128 136 145 155 165 175 185 195 206 218 230 243 258 272 290 307 "
    "325 345 365 387 412 437 462 487 515 545 575 615 650 690 730 775 825 875 925 975"
)
_SERIES = {
    "R5": [10, 16, 25, 40, 63],
    "R10": _R20[::2],
    "R20": _R20,
    "R40": sorted(_R20 + _R40_ONLY),
    "R80": _R80_ONLY,
    "1-2-5": [10, 20, 50],
    "E6": _E24[::4],
    "E12": _E24[::2],
    "E24": _E24,
    **{f"E{steps}": _e_series(steps) for steps in (48, 96, 192)},
}

Rounder = Callable[[Any, bool], Any]
"""`(number, up)`: the nearest round number strictly above a positive number, or below it."""


def parse_granularity(name: str) -> Rounder:
    if name != "POWERSOF2" and name not in _SERIES:
        raise MongoError(40257, f"Unknown rounding granularity '{name}'")

    def round_number(number: Any, up: bool) -> Any:
        if as_double(number) in (0, math.inf):
            return number
        if name == "POWERSOF2":
            return _power_of_two(number, up)
        if type(number) is Decimal128:
            series = [as_decimal(float(step)) for step in _SERIES[name]]
            arithmetic = (Decimal(1), DECIMAL128.multiply, DECIMAL128.divide)
            return to_decimal128(_preferred(as_decimal(number), up, series, *arithmetic))
        return _preferred(float(number), up, _SERIES[name], 1.0, operator.mul, operator.truediv)

    return round_number


def _preferred(
    number: Any,
    up: bool,
    series: list[Any],
    scale: Any,
    multiply: Callable[[Any, Any], Any],
    divide: Callable[[Any, Any], Any],
) -> Any:
    """Round to a preferred number. Scaling by ten at a time gives mongod's last digit."""
    beyond = operator.gt if up else operator.lt
    onward, back = (multiply, divide) if up else (divide, multiply)
    steps = series if up else series[::-1]
    while not beyond(multiply(steps[-1], scale), number):
        scale = onward(scale, 10)
    while scale and beyond(multiply(steps[-1], back(scale, 10)), number):
        scale = back(scale, 10)
    return next(bound for step in steps if beyond(bound := multiply(step, scale), number))


def _power_of_two(number: Any, up: bool) -> Any:
    if isinstance(number, int):
        exponent = number.bit_length() if up else (number - 1).bit_length() - 1
    else:
        logarithm = math.log2(as_double(number))
        exponent = math.floor(logarithm) + 1 if up else math.ceil(logarithm) - 1
    if type(number) is Decimal128:
        power = DECIMAL128.power(2, exponent)
        return to_decimal128(DECIMAL128.quantize(power, Decimal(f"1e{power.adjusted() - 33}")))
    if 0 <= exponent < 63:
        return whole_as(int, 2**exponent)
    return 2.0**exponent if exponent < 1024 else math.inf
