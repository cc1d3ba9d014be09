"""The keywords for types, strings and numbers."""

from collections.abc import Callable
from itertools import repeat
from operator import ge, le
from typing import Any

from mongoemu.query.filters.comparisons import Comparison
from mongoemu.query.filters.elements import TypeMatch
from mongoemu.query.filters.nodes import Mask
from mongoemu.query.numbers import DECIMAL128, as_decimal
from mongoemu.query.regexes import compile_searcher
from mongoemu.query.schemas.rules import (
    NEVER,
    Check,
    Rule,
    Schema,
    keyword,
    malformed,
    mistyped,
    parse_count,
    parse_types,
    violation,
)
from mongoemu_storage.values.errors import bad_value
from mongoemu_storage.values.order import order_key
from mongoemu_storage.values.types import NUMBER_TYPES, Document, Symbol, type_name


def _considering(name: str, operand: Any, reason: str) -> Check:
    return lambda value: violation(name, operand, reason, consideredValue=value)


def _rule(
    passes: Callable[[Any], bool], explain: Check, mask: Callable[[list[Any]], Mask] | None = None
) -> Rule:
    return Rule(lambda value: None if passes(value) else explain(value), mask)


@keyword("type", "bsonType")
def _type(name: str, operand: Any, schema: Schema) -> Rule:
    def explain(value: Any) -> Document:
        found = {"consideredValue": value, "consideredType": type_name(value)}
        return violation(name, operand, "type did not match", **found)

    node = TypeMatch("", parse_types(name, operand))
    return _rule(node.test, explain, node.test_column)


@keyword("enum")
def _enum(name: str, operand: Any, schema: Schema) -> Rule:
    if type(operand) is not list:
        raise mistyped(name, f"an array, but found an element of type {type_name(operand)}")
    if not operand:
        raise malformed(name, "cannot be an empty array")
    keys = set(map(unordered_key, operand))
    if len(keys) < len(operand):
        raise malformed(name, "array cannot contain duplicate values.")
    if schema.is_root and dict not in map(type, operand):
        return Rule(lambda _: violation(name, operand, NEVER))
    strings = {item for item in operand if type(item) is str}
    strings.update(item.text for item in operand if type(item) is Symbol)

    def is_listed(value: Any) -> bool:
        return value in strings if type(value) is str else unordered_key(value) in keys

    def mask(values: list[Any]) -> Mask:
        return list(map(strings.__contains__ if type(values[0]) is str else is_listed, values))

    return _rule(is_listed, _considering(name, operand, "value was not found in enum"), mask)


def unordered_key(value: Any) -> Any:
    """A key for JSON Schema's equality, which ignores the order of an object's fields."""
    if type(value) is dict:
        return frozenset((name, unordered_key(item)) for name, item in value.items())
    if type(value) is list:
        return list, *map(unordered_key, value)
    return order_key(value)


@keyword("pattern", applies_to=[str])
def _pattern(name: str, operand: Any, schema: Schema) -> Rule | None:
    if type(operand) is not str:
        raise mistyped(name, "a string")
    if schema.is_root:
        return None
    searcher = compile_searcher(operand, "")
    explain = _considering(name, operand, "regular expression did not match")
    return _rule(searcher.finds, explain, searcher.finds_each)


def length_rule(name: str, operand: Any, explain: Check) -> Rule:
    """The rule for `minLength`, `maxItems`, `minProperties` and the like."""
    limit, within = parse_count(name, operand), ge if name.startswith("min") else le
    return Rule(
        lambda value: None if within(len(value), limit) else explain(value),
        lambda values: list(map(within, map(len, values), repeat(limit))),
    )


@keyword("minLength", "maxLength", applies_to=[str])
def _length(name: str, operand: Any, schema: Schema) -> Rule:
    explain = _considering(name, operand, "specified string length was not satisfied")
    return length_rule(name, operand, explain)


@keyword("multipleOf", applies_to=NUMBER_TYPES)
def _multiple_of(name: str, operand: Any, schema: Schema) -> Rule | None:
    if type(operand) not in NUMBER_TYPES:
        raise mistyped(name, "a number")
    divisor = as_decimal(operand)
    if divisor.is_signed() or divisor.is_zero():
        raise malformed(name, "must have a positive value")
    if schema.is_root:
        return None
    if not divisor.is_finite():
        problem = "NaN" if divisor.is_nan() else "infinite"
        raise bad_value(f"divisor cannot be {problem}")
    exact = DECIMAL128.copy()
    exact.prec = exact.Emax - exact.Etiny() + 1  # the quotient of any two decimals fits

    def is_multiple(number: Any) -> bool:
        if type(number) is int is type(operand):
            return number % operand == 0
        return exact.remainder(as_decimal(number), divisor).is_zero()

    reason = "considered value is not a multiple of the specified value"
    return _rule(is_multiple, _considering(name, operand, reason))


@keyword("minimum", "maximum", applies_to=NUMBER_TYPES)
def _bound(name: str, operand: Any, schema: Schema) -> Rule:
    flag = f"exclusive{name.title()}"
    exclusive = schema.spec.get(flag, False)
    if type(exclusive) is not bool:
        raise mistyped(flag, "a boolean")
    if type(operand) not in NUMBER_TYPES:
        raise mistyped(name, "a number")
    operator = ("$gt" if name == "minimum" else "$lt") + ("" if exclusive else "e")
    specified = {"specifiedAs": {name: operand, flag: True}} if exclusive else {}

    def explain(value: Any) -> Document:
        return violation(name, operand, "comparison failed", consideredValue=value) | specified

    node = Comparison(operator, "", operand, None)
    return _rule(node.test, explain, node.test_column)


@keyword("exclusiveMinimum", "exclusiveMaximum")
def _exclusive(name: str, operand: Any, schema: Schema) -> None:
    bound = name.removeprefix("exclusive").lower()
    if bound not in schema.spec:
        raise malformed(bound, f"must be a present if {name} is present")
