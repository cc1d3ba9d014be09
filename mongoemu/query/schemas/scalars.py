"""The keywords for types, strings and numbers."""

from collections.abc import Callable
from operator import ge, le
from typing import Any

from mongoemu.query.filters.comparisons import Comparison
from mongoemu.query.numbers import DECIMAL128, as_decimal
from mongoemu.query.regexes import compile_searcher
from mongoemu.query.schemas.rules import (
    Rule,
    keyword,
    malformed,
    mistyped,
    parse_count,
    parse_types,
    violation,
)
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError, unsupported
from mongoemu_storage.order import order_key
from mongoemu_storage.values import NUMBER_TYPES, Document, type_name


def _rule(name: str, operand: Any, passes: Callable[[Any], bool], reason: str) -> Rule:
    return lambda value: (
        None if passes(value) else violation(name, operand, reason, consideredValue=value)
    )


@keyword("type", "bsonType")
def _type(name: str, operand: Any, schema: Document) -> Rule:
    has = parse_types(name, operand).has

    def check(value: Any) -> Document | None:
        if has(value):
            return None
        found = {"consideredValue": value, "consideredType": type_name(value)}
        return violation(name, operand, "type did not match", **found)

    return check


@keyword("enum")
def _enum(name: str, operand: Any, schema: Document) -> Rule:
    if type(operand) is not list:
        raise mistyped(name, f"an array, but found an element of type {type_name(operand)}")
    if not operand:
        raise malformed(name, "cannot be an empty array")
    keys = set(map(unordered_key, operand))
    if len(keys) < len(operand):
        raise malformed(name, "array cannot contain duplicate values.")
    strings = {item for item in operand if type(item) is str}

    def is_listed(value: Any) -> bool:
        return (type(value) is str and value in strings) or unordered_key(value) in keys

    return _rule(name, operand, is_listed, "value was not found in enum")


def unordered_key(value: Any) -> Any:
    """Equal for the values that JSON Schema calls equal: the order of fields does not count."""
    if type(value) is dict:
        return frozenset((name, unordered_key(item)) for name, item in value.items())
    if type(value) is list:
        return list, *map(unordered_key, value)
    return order_key(value)


@keyword("pattern", applies_to=[str])
def _pattern(name: str, operand: Any, schema: Document) -> Rule:
    if type(operand) is not str:
        raise mistyped(name, "a string")
    finds = compile_searcher(operand, "").finds
    return _rule(name, operand, finds, "regular expression did not match")


def length_test(name: str, operand: Any) -> Callable[[Any], bool]:
    """The test of a `min…` or `max…` keyword on a string, array or object."""
    limit, within = parse_count(name, operand), ge if name.startswith("min") else le
    return lambda value: within(len(value), limit)


@keyword("minLength", "maxLength", applies_to=[str])
def _length(name: str, operand: Any, schema: Document) -> Rule:
    passes = length_test(name, operand)
    return _rule(name, operand, passes, "specified string length was not satisfied")


@keyword("multipleOf", applies_to=NUMBER_TYPES)
def _multiple_of(name: str, operand: Any, schema: Document) -> Rule:
    if type(operand) not in NUMBER_TYPES:
        raise mistyped(name, "a number")
    divisor = as_decimal(operand)
    if divisor.is_signed() or divisor.is_zero():
        raise malformed(name, "must have a positive value")
    if not divisor.is_finite():
        problem = "NaN" if divisor.is_nan() else "infinite"
        raise MongoError(codes.BadValue, f"divisor cannot be {problem}")
    exact = DECIMAL128.copy()
    exact.prec = exact.Emax - exact.Etiny() + 1  # the quotient of any two decimals fits

    def is_multiple(number: Any) -> bool:
        return exact.remainder(as_decimal(number), divisor).is_zero()

    reason = "considered value is not a multiple of the specified value"
    return _rule(name, operand, is_multiple, reason)


@keyword("minimum", "maximum", applies_to=NUMBER_TYPES)
def _bound(name: str, operand: Any, schema: Document) -> Rule:
    flag = f"exclusive{name.title()}"
    exclusive = schema.get(flag, False)
    if type(exclusive) is not bool:
        raise mistyped(flag, "a boolean")
    if type(operand) not in NUMBER_TYPES:
        raise mistyped(name, "a number")
    operator = ("$gt" if name == "minimum" else "$lt") + ("" if exclusive else "e")
    passes = Comparison(operator, "", operand, None).test
    specified = {"specifiedAs": {name: operand, flag: True}} if exclusive else {}
    return lambda value: (
        None
        if passes(value)
        else violation(name, operand, "comparison failed", consideredValue=value) | specified
    )


@keyword("exclusiveMinimum", "exclusiveMaximum")
def _exclusive(name: str, operand: Any, schema: Document) -> None:
    bound = name.removeprefix("exclusive").lower()
    if bound not in schema:
        raise malformed(bound, f"must be a present if {name} is present")


@keyword("encrypt", "encryptMetadata")
def _encrypt(name: str, operand: Any, schema: Document) -> None:
    if type(operand) is not dict:
        raise mistyped(name, "an object ")
    raise unsupported(f"the $jsonSchema keyword '{name}'")
