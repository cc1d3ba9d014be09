"""The keywords that combine schemas."""

from operator import not_
from typing import Any

from mongoemu.query.filters.nodes import Mask
from mongoemu.query.schemas.rules import Rule, Schema, keyword, malformed, mistyped
from mongoemu_storage.values import codes
from mongoemu_storage.values.types import Document, type_name


def _schemas(name: str, operand: Any, is_root: bool) -> list[Schema]:
    if type(operand) is not list:
        raise mistyped(name, "an array")
    if not operand:
        raise malformed(name, "must be a non-empty array", codes.BadValue)
    schemas = []
    for spec in operand:
        if type(spec) is not dict:
            found = f"but found an element of type {type_name(spec)}"
            raise mistyped(name, f"an array of objects, {found}")
        schemas.append(Schema(spec, is_root))
    return schemas


@keyword("allOf", "anyOf", "oneOf")
def _combination(name: str, operand: Any, schema: Schema) -> Rule:
    schemas = _schemas(name, operand, schema.is_root)
    # How many of them a value may satisfy.
    allowed = {"allOf": [len(schemas)], "anyOf": range(1, len(schemas) + 1), "oneOf": [1]}[name]

    def check(value: Any) -> Document | None:
        results = [nested.violations(value) for nested in schemas]
        matching = [index for index, details in enumerate(results) if not details]
        if len(matching) in allowed:
            return None
        if name == "oneOf" and matching:
            reason = "more than one subschema matched"
            return {"operatorName": name, "reason": reason, "matchingSchemaIndexes": matching}
        failures = [
            {"index": index, **schemas[index].fault(details, annotated=True)}
            for index, details in enumerate(results)
            if details
        ]
        return {"operatorName": name, "schemasNotSatisfied": failures}

    def mask(values: list[Any]) -> Mask:
        counts = map(sum, zip(*[nested.mask(values) for nested in schemas]))
        return list(map(allowed.__contains__, counts))

    return Rule(check, mask)


@keyword("not")
def _not(name: str, operand: Any, schema: Schema) -> Rule:
    if type(operand) is not dict:
        raise mistyped(name, f"an object, but found an element of type {type_name(operand)}")
    nested = Schema(operand, schema.is_root)
    failure = {"operatorName": name, "reason": "child expression matched"}
    return Rule(
        lambda value: None if nested.violations(value) else failure,
        lambda values: list(map(not_, nested.mask(values))),
    )
