"""The four operations and the remainder, on numbers and on dates."""

import decimal
import math
from collections.abc import Callable, Iterable
from itertools import repeat
from operator import add, mod, mul, sub, truediv
from typing import Any

from bson import Decimal128, Int64

from mongoemu.query import numbers
from mongoemu.query.calendar.gregorian import DATETIME_TYPES, MILLISECOND
from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import Columnwise
from mongoemu.query.expressions.columns.numbers import DECIMALS, Calculation, Numbers, as_decimals
from mongoemu.query.expressions.registry import parse_operands, special
from mongoemu.query.expressions.tree import Call, Constant, Expression
from mongoemu.query.numbers import DECIMAL128, as_decimal, to_decimal128
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, type_mismatch
from mongoemu_storage.values.order import NATIVE_NUMBERS
from mongoemu_storage.values.types import (
    DATE_TYPES,
    INT32_MAX,
    INT32_MIN,
    INT64_MAX,
    INT64_MIN,
    NUMBER_TYPES,
    Document,
    date_from_millis,
    date_millis,
    integer,
    is_nullish,
    type_name,
)

Column = list[Any]
Fold = Callable[[Iterable[Any]], Any]
Pairwise = Callable[[Any, Any], Any]

_INT, _DOUBLE, _NATIVE = {int}, {float}, {int, float}
_OPERAND_TYPES = NUMBER_TYPES | DATE_TYPES
# Has enough digits to hold the whole part of any quotient of two decimal128s.
_EXACT_DECIMAL = decimal.Context(13000, Emin=-99999, Emax=99999, clamp=0, traps=[])


def _sum(values: Iterable[Any]) -> Any:
    total: Any = 0
    ints_only, dated = True, False
    for value in values:
        kind = type(value)
        ints_only = ints_only and kind is int
        if kind in NUMBER_TYPES:
            total = _in_date_range(total + _millis(value)) if dated else numbers.add(total, value)
        elif kind in DATE_TYPES:
            if dated:
                raise MongoError(16612, "only one date allowed in an $add expression")
            total, dated = _in_date_range(_millis(total) + date_millis(value)), True
        elif is_nullish(value):
            return None
        else:
            raise type_mismatch(f"$add only supports numeric or date types, not {type_name(value)}")
    return date_from_millis(total) if dated else integer(total) if ints_only else total


def _product(values: Iterable[Any]) -> Any:
    product: Any = 1
    approximate = 1.0  # the product as a double, used after a double operand or an overflow
    ints_only = True
    for value in values:
        kind = type(value)
        if kind not in NUMBER_TYPES:
            if is_nullish(value):
                return None
            raise type_mismatch(f"$multiply only supports numeric types, not {type_name(value)}")
        ints_only = ints_only and kind is int
        product = numbers.multiply(product, value)
        if type(product) is not Decimal128:
            approximate *= value
            product = approximate if type(product) is float else product
    return integer(product) if ints_only and type(product) is Int64 else product


def _add(left: Any, right: Any) -> Any:
    if type(left) in _NATIVE and type(right) in _NATIVE:
        total = left + right
        if type(total) is float or INT32_MIN <= total <= INT32_MAX:
            return total + 0  # a sum starts from 0, so it is never -0.0
    elif type(left) is Int64 and type(right) in NUMBER_TYPES:
        return numbers.add(left, right)
    elif type(left) is Decimal128 and type(right) in NUMBER_TYPES:
        return to_decimal128(DECIMAL128.add(DECIMAL128.add(0, as_decimal(left)), as_decimal(right)))
    elif type(left) in DATETIME_TYPES and type(right) is int and 1 < left.year < 9999:
        return left + MILLISECOND * right
    return _sum((left, right))


def _multiply(left: Any, right: Any) -> Any:
    if type(left) in _NATIVE and type(right) in _NATIVE:
        product = left * right
        if type(product) is float or INT32_MIN <= product <= INT32_MAX:
            return product
    elif type(left) is Decimal128 and type(right) in NUMBER_TYPES:
        return numbers.multiply(left, right)
    return _product((left, right))


def subtract_values(left: Any, right: Any) -> Any:
    if type(left) in NUMBER_TYPES and type(right) in NUMBER_TYPES:
        return numbers.subtract(left, right)
    if type(left) in DATETIME_TYPES and type(right) in DATETIME_TYPES:
        return Int64((left - right) // MILLISECOND)
    if type(left) in DATETIME_TYPES and type(right) is int and 1 < left.year < 9999:
        return left - MILLISECOND * right
    if is_nullish(left) or is_nullish(right):
        return None
    if type(left) not in DATE_TYPES:
        raise type_mismatch(f"can't $subtract {type_name(right)} from {type_name(left)}")
    if type(right) in DATE_TYPES:
        return Int64(numbers.wrapped_long(date_millis(left) - date_millis(right)))
    if type(right) not in NUMBER_TYPES:
        raise type_mismatch(f"can't $subtract {type_name(right)} from Date")
    return date_from_millis(_in_date_range(date_millis(left) - _millis(right)))


def divide_values(left: Any, right: Any) -> Any:
    if type(left) in _NATIVE and type(right) in _NATIVE and right:
        return left / right
    if not _both_numbers("$divide", codes.TypeMismatch, left, right):
        return None
    if numbers.widest(left, right) is Decimal128:
        if divisor := as_decimal(right):
            return to_decimal128(DECIMAL128.divide(as_decimal(left), divisor))
    elif right:
        return float(left) / float(right)
    raise bad_value("can't $divide by zero")


def _remainder(left: Any, right: Any) -> Any:
    if type(left) is int and type(right) is int and left >= 0 and right > 0:
        return left % right
    if not _both_numbers("$mod", 16611, left, right):
        return None
    kind = numbers.widest(left, right)
    if kind is Decimal128:
        if not (divisor := as_decimal(right)):
            raise MongoError(5733415, "can't $mod by zero")
        return to_decimal128(_EXACT_DECIMAL.remainder(as_decimal(left), divisor))
    if not right:
        raise MongoError(16610, "can't $mod by zero")
    if kind is float:
        return math.nan if math.isinf(left) else math.fmod(left, right)
    size = abs(left) % abs(right)
    return kind(-size if left < 0 else size)


def _integer_remainder(left: Any, right: Any) -> Any:
    whole = numbers.exact_int(right) if type(right) is float else None
    return _remainder(left, right if whole is None else whole)


def _both_numbers(name: str, code: int, left: Any, right: Any) -> bool:
    """True for two numbers, False if either is null or missing. Other types are an error."""
    if type(left) in NUMBER_TYPES and type(right) in NUMBER_TYPES:
        return True
    if is_nullish(left) or is_nullish(right):
        return False
    kinds = f"{type_name(left)} and {type_name(right)}"
    raise MongoError(code, f"{name} only supports numeric types, not {kinds}")


def _millis(number: Any) -> int:
    """A number as whole milliseconds. Doubles round half away from zero, decimals half to even."""
    if type(number) is float:
        fraction, whole = math.modf(_in_date_range(number))
        return int(whole) + int(2 * fraction)
    if type(number) is Decimal128:
        rounded = DECIMAL128.to_integral_value(as_decimal(number))
        number = _in_date_range(rounded if rounded.is_finite() else math.nan)
    return int(number)


def _in_date_range(millis: Any) -> Any:
    if not INT64_MIN <= millis <= INT64_MAX:
        raise MongoError(codes.Overflow, "date overflow")
    return millis


def _in_decimal(operation: Pairwise, left: Numbers, right: Numbers) -> Column | None:
    if DECIMALS not in (left[1], right[1]):
        return None
    lefts, rights = as_decimals(*left), as_decimals(*right)
    return lefts and rights and list(map(operation, lefts, rights))


def _unless_overflow(native: Pairwise, on_decimals: Pairwise) -> Columnwise:
    def combine(left: Numbers, right: Numbers, *others: Numbers) -> Column | None:
        (lefts, left_kinds), (rights, right_kinds) = left, right
        results: Column | None
        if left_kinds == right_kinds == _INT:
            results = list(map(native, lefts, rights))
            if min(results) < INT32_MIN or max(results) > INT32_MAX:
                return None
        elif _DOUBLE in (left_kinds, right_kinds) and left_kinds | right_kinds <= _NATIVE:
            results = list(map(native, lefts, rights))
        else:
            results = _in_decimal(on_decimals, left, right)
        return combine((results, {type(results[0])}), *others) if results and others else results

    return combine


_totals = _unless_overflow(add, DECIMAL128.add)


def _sums(first: Numbers, *others: Numbers) -> Column | None:
    """`$add` over columns. mongod starts from 0, which affects -0.0 and a decimal's exponent."""
    values, kinds = first
    if kinds == DECIMALS:
        values = list(map(DECIMAL128.add, repeat(decimal.Decimal(0)), values))
    elif float in kinds and kinds <= NATIVE_NUMBERS and not all(values):
        values = [value + 0 if type(value) is float else value for value in values]
    return _totals((values, kinds), *others)


def _quotients(left: Numbers, right: Numbers) -> Column | None:
    if not all(right[0]):
        return None
    if left[1] | right[1] <= _NATIVE:
        return list(map(truediv, left[0], right[0]))
    return _in_decimal(DECIMAL128.divide, left, right)


def _remainders(left: Numbers, right: Numbers) -> Column | None:
    natural = left[1] == right[1] == _INT and min(left[0]) >= 0 and min(right[0]) > 0
    return list(map(mod, left[0], right[0])) if natural else None


def _pair(
    name: str, operands: list[Expression], pairwise: Pairwise, columnwise: Columnwise, lazy: bool
) -> Expression:
    """A two-operand expression. If `lazy`, a null or invalid first operand skips the second."""
    read_left, read_right = operands[0].evaluate, operands[1].evaluate

    def evaluate(document: Document) -> Any:
        first = read_left(document)
        decided = lazy and type(first) not in _OPERAND_TYPES
        return pairwise(first, None if decided else read_right(document))

    def right_first(document: Document) -> Any:
        second = read_right(document)
        return pairwise(read_left(document), second)

    one = right_first if name in ("$subtract", "$divide") else evaluate
    return Calculation(name, operands, one, columnwise, pairwise).folded()


def _chain(
    name: str, operands: list[Expression], general: Fold, columnwise: Columnwise
) -> Expression:
    readers = [operand.evaluate for operand in operands]

    def evaluate(document: Document) -> Any:
        return general(read(document) for read in readers)

    if len(operands) < 2:
        return Call(name, operands, evaluate).folded()
    return Calculation(name, operands, evaluate, columnwise, lambda *row: general(row)).folded()


def _register_pair(name: str, pairwise: Pairwise, columnwise: Columnwise) -> None:
    @special(name)
    def parser(spec: Any, context: Context) -> Expression:
        return _pair(name, parse_operands(name, spec, context, 2), pairwise, columnwise, lazy=False)


def _register_chain(name: str, general: Fold, pairwise: Pairwise, columnwise: Columnwise) -> None:
    def build(operands: list[Expression]) -> Expression:
        if len(operands) == 2:
            return _pair(name, operands, pairwise, columnwise, lazy=True)
        return _chain(name, operands, general, columnwise)

    @special(name)
    def parser(spec: Any, context: Context) -> Expression:
        operands = parse_operands(name, spec, context)
        # Like mongod, fold the constants at the front, and no others.
        count = next((n for n, item in enumerate(operands) if type(item) is not Constant), 0)
        if count > 1:
            operands[:count] = [build(operands[:count])]
        return build(operands)


_register_chain("$add", _sum, _add, _sums)
_register_chain("$multiply", _product, _multiply, _unless_overflow(mul, DECIMAL128.multiply))
_register_pair("$subtract", subtract_values, _unless_overflow(sub, DECIMAL128.subtract))
_register_pair("$divide", divide_values, _quotients)


@special("$mod")
def parse_mod(spec: Any, context: Context) -> Expression:
    remainder = _integer_remainder if context.profile.whole_divisor_is_int else _remainder
    operands = parse_operands("$mod", spec, context, 2)
    return _pair("$mod", operands, remainder, _remainders, lazy=False)
