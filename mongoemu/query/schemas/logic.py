"""The keywords that combine schemas."""

from typing import Any

from mongoemu.query.schemas.rules import Rule, Schema, keyword, malformed, mistyped
from mongoemu_storage import codes
from mongoemu_storage.values import Document, type_name


def _schemas(name: str, operand: Any) -> list[Schema]:
    if type(operand) is not list:
        raise mistyped(name, "an array")
    if not operand:
        raise malformed(name, "must be a non-empty array", codes.BadValue)
    schemas = []
    for spec in operand:
        if type(spec) is not dict:
            found = f"but found an element of type {type_name(spec)}"
            raise mistyped(name, f"an array of objects, {found}")
        schemas.append(Schema(spec))
    return schemas


@keyword("allOf", "anyOf", "oneOf")
def _combination(name: str, operand: Any, schema: Document) -> Rule:
    schemas = _schemas(name, operand)
    needed = len(schemas) if name == "allOf" else 1

    def check(value: Any) -> Document | None:
        results = [nested.violations(value) for nested in schemas]
        matching = [index for index, details in enumerate(results) if not details]
        if name == "oneOf" and len(matching) > 1:
            reason = "more than one subschema matched"
            return {"operatorName": name, "reason": reason, "matchingSchemaIndexes": matching}
        if len(matching) >= needed:
            return None
        failures = [
            {"index": index, **schemas[index].annotations, "details": details}
            for index, details in enumerate(results)
            if details
        ]
        return {"operatorName": name, "schemasNotSatisfied": failures}

    return check


@keyword("not")
def _not(name: str, operand: Any, schema: Document) -> Rule:
    if type(operand) is not dict:
        raise mistyped(name, f"an object, but found an element of type {type_name(operand)}")
    nested = Schema(operand)
    failure = {"operatorName": name, "reason": "child expression matched"}
    return lambda value: None if nested.violations(value) else failure
