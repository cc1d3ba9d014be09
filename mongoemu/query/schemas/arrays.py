"""The keywords for arrays."""

from operator import not_
from typing import Any

from bson import Int64

from mongoemu.query.filters.nodes import Mask
from mongoemu.query.filters.traversal import any_within, element_kinds
from mongoemu.query.schemas.rules import Rule, Schema, keyword, malformed, mistyped, violation
from mongoemu.query.schemas.scalars import length_rule, unordered_key
from mongoemu_storage.values import codes
from mongoemu_storage.values.types import Document, type_name


@keyword("minItems", "maxItems", applies_to=[list])
def _count(name: str, operand: Any, schema: Schema) -> Rule:
    def explain(array: list[Any]) -> Document:
        found = {"consideredValue": array, "numberOfItems": len(array)}
        return violation(name, operand, "array did not match specified length", **found)

    return length_rule(name, operand, explain)


@keyword("uniqueItems", applies_to=[list])
def _unique_items(name: str, operand: Any, schema: Schema) -> Rule | None:
    if type(operand) is not bool:
        raise mistyped(name, "a boolean")

    def check(array: list[Any]) -> Document | None:
        seen = set()
        for item in array:
            if (key := unordered_key(item)) in seen:
                found = {"consideredValue": array, "duplicatedValue": item}
                return violation(name, operand, "found a duplicate item", **found)
            seen.add(key)
        return None

    def mask(arrays: list[Any]) -> Mask:
        if element_kinds(arrays) <= {str, int}:
            return [len(set(array)) == len(array) for array in arrays]
        return Rule(check).mask(arrays)

    return Rule(check, mask) if operand else None


def _each_item(name: str, schema: Schema, start: int, noun: str) -> Rule:
    def check(array: list[Any]) -> Document | None:
        if schema.rules.keys().isdisjoint(map(type, array)):
            return None
        for index in range(start, len(array)):
            if details := schema.violations(array[index]):
                return {
                    "operatorName": name,
                    **schema.annotations,
                    "reason": f"At least one {noun} did not match the sub-schema",
                    "itemIndex": index,
                    "details": details,
                }
        return None

    def mask(arrays: list[Any]) -> Mask:
        rests = [array[start:] for array in arrays] if start else arrays
        faulty = any_within(rests, lambda items: list(map(not_, schema.mask(items))))
        return list(map(not_, faulty))

    return Rule(check, mask)


def _positional_schema(spec: Any) -> Schema:
    if type(spec) is not dict:
        problem = (
            f"requires that each element of the array is an object, but found a {type_name(spec)}"
        )
        raise malformed("items", problem, codes.TypeMismatch)
    return Schema(spec)


@keyword("items", applies_to=[list])
def _items(name: str, operand: Any, schema: Schema) -> Rule:
    if type(operand) is dict:
        return _each_item(name, Schema(operand), 0, "item")
    if type(operand) is not list:
        raise mistyped(name, f"an array or an object, not {type_name(operand)}")
    schemas = list(map(_positional_schema, operand))

    def check(array: list[Any]) -> Document | None:
        failures = [
            {"itemIndex": Int64(index), "details": details}
            for index, (item_schema, item) in enumerate(zip(schemas, array))
            if (details := item_schema.violations(item))
        ]
        return {"operatorName": name, "details": failures} if failures else None

    return Rule(check)


@keyword("additionalItems", applies_to=[list])
def _additional_items(name: str, operand: Any, schema: Schema) -> Rule | None:
    if type(operand) not in (dict, bool):
        raise mistyped(name, f"either an object or a boolean, but got a {type_name(operand)}")
    item_schema = Schema(operand) if type(operand) is dict else None
    if type(schema.spec.get("items")) is not list or operand is True:
        return None
    start = len(schema.spec["items"])
    if item_schema is not None:
        return _each_item(name, item_schema, start, "additional item")
    return Rule(
        lambda array: (
            violation(name, operand, "found additional items", additionalItems=array[start:])
            if len(array) > start
            else None
        )
    )
