"""Tests of one value's presence, type, remainder or bits."""

from collections.abc import Callable
from itertools import repeat
from operator import is_not
from typing import Any

from bson import Code, Int64

from mongoemu.query.filters.nodes import Mask
from mongoemu.query.filters.operands import TypeSet, truncated_long
from mongoemu.query.filters.traversal import PathNode
from mongoemu.query.numbers import exact_long
from mongoemu_storage.values.types import (
    BINARY_TYPES,
    INTEGER_TYPES,
    MISSING,
    NUMBER_TYPES,
    binary_data,
)


class Exists(PathNode):
    __slots__ = ()
    operator = "$exists"

    def __init__(self, path: str) -> None:
        self.path = path

    def operand(self) -> Any:
        return True

    def test(self, value: Any) -> bool:
        return value is not MISSING

    def mask_ends(self, values: list[Any]) -> Mask:
        return list(map(is_not, values, repeat(MISSING)))


class TypeMatch(PathNode):
    __slots__ = ("types",)
    operator = "$type"

    def __init__(self, path: str, types: TypeSet) -> None:
        self.path = path
        self.types = types

    def operand(self) -> Any:
        return self.types.serialize()

    def may_pass_array(self) -> bool:
        return list in self.types.kinds

    def test(self, value: Any) -> bool:
        return self.types.has(value)

    def test_many(self, values: list[Any], kinds: set[type]) -> Mask:
        if Code in kinds:
            return list(map(self.types.has, values))
        return list(map(self.types.kinds.__contains__, map(type, values)))


class Mod(PathNode):
    __slots__ = ("divisor", "remainder")
    operator = "$mod"

    def __init__(self, path: str, divisor: int, remainder: int) -> None:
        self.path = path
        self.divisor = divisor
        self.remainder = remainder

    def operand(self) -> Any:
        return [Int64(self.divisor), Int64(self.remainder)]

    def may_pass_array(self) -> bool:
        return False

    def test(self, value: Any) -> bool:
        if type(value) not in NUMBER_TYPES or (dividend := truncated_long(value)) is None:
            return False
        remainder = abs(dividend) % abs(self.divisor)
        return (-remainder if dividend < 0 else remainder) == self.remainder

    def test_many(self, values: list[Any], kinds: set[type]) -> Mask:
        if not kinds <= INTEGER_TYPES:
            return list(map(self.test, values))
        divisor, remainder = abs(self.divisor), self.remainder
        return [(v % divisor if v >= 0 else -(-v % divisor)) == remainder for v in values]


# Each test takes `found` (the value's bits within the mask) and `wanted` (the mask).
BIT_TESTS: dict[str, Callable[[int, int], bool]] = {
    "$bitsAllSet": lambda found, wanted: found == wanted,
    "$bitsAllClear": lambda found, _: not found,
    "$bitsAnySet": lambda found, _: bool(found),
    "$bitsAnyClear": lambda found, wanted: found != wanted,
}


class BitTest(PathNode):
    __slots__ = ("_number_mask", "operator", "positions")

    def __init__(self, operator: str, path: str, positions: list[int]) -> None:
        self.operator = operator
        self.path = path
        self.positions = positions
        # A number's sign bit stands for all the bits above it.
        self._number_mask = sum({1 << min(position, 63) for position in positions})

    def operand(self) -> Any:
        return self.positions

    def may_pass_array(self) -> bool:
        return False

    def test(self, value: Any) -> bool:
        passes, kind = BIT_TESTS[self.operator], type(value)
        if kind in BINARY_TYPES:
            data = binary_data(value)
            size = len(data) * 8
            found = sum(data[p >> 3] >> (p & 7) & 1 for p in self.positions if p < size)
            return passes(found, len(self.positions))
        if (number := exact_long(value)) is None:
            return False
        return passes(number & self._number_mask, self._number_mask)

    def test_many(self, values: list[Any], kinds: set[type]) -> Mask:
        if not kinds <= INTEGER_TYPES:
            return list(map(self.test, values))
        passes, wanted = BIT_TESTS[self.operator], self._number_mask
        return [passes(value & wanted, wanted) for value in values]
