"""What operators of one number share: null gives null, and other types are refused."""

import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from bson import Decimal128, Int64

from mongoemu.query.expressions.registry import operator
from mongoemu.query.numbers import to_decimal128
from mongoemu_storage.values.decimals import from_decimal128
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import NUMBER_TYPES, is_nullish, type_name

Rule = Callable[[Any], Any]


def require_number(name: str, value: Any, code: int = 28765) -> None:
    if type(value) not in NUMBER_TYPES:
        raise MongoError(code, f"{name} only supports numeric types, not {type_name(value)}")


def by_type(name: str, rules: Mapping[type, Rule]) -> None:
    """Register a one-operand operator, with a function for each of the four numeric types."""

    def not_a_number(value: Any) -> None:
        if not is_nullish(value):
            require_number(name, value)

    rule_for = rules.get
    operator(name)(lambda value: rule_for(type(value), not_a_number)(value))


def on_decimal128(function: Callable[[Decimal], Decimal]) -> Rule:
    return lambda value: to_decimal128(function(from_decimal128(value)))


def real_function(name: str, on_double: Rule, on_decimal: Rule) -> None:
    """Register an operator that gives a decimal for a decimal, and otherwise a double."""
    by_type(name, {int: on_double, Int64: on_double, float: on_double, Decimal128: on_decimal})


def overflowing(function: Rule, odd: bool = False) -> Rule:
    """The function, returning infinity as C does where Python raises OverflowError."""

    def rule(number: Any) -> Any:
        try:
            return function(number)
        except OverflowError:
            return math.copysign(math.inf, number) if odd else math.inf

    return rule
