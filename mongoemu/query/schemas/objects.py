"""The keywords for objects."""

from collections.abc import Callable
from typing import Any

from mongoemu.query.filters.nodes import Mask
from mongoemu.query.paths import reach
from mongoemu.query.regexes import InvalidRegex, compile_searcher
from mongoemu.query.schemas.rules import (
    Check,
    Rule,
    Schema,
    Several,
    conjunction,
    keyword,
    malformed,
    mistyped,
    violation,
)
from mongoemu.query.schemas.scalars import length_rule
from mongoemu_storage.values import codes
from mongoemu_storage.values.columns import field_of, shapes_of
from mongoemu_storage.values.errors import bad_value, failed_to_parse, type_mismatch
from mongoemu_storage.values.types import MISSING, Document, type_name


def _lookup(fields: Document, name: str) -> Any:
    """A property's value. mongod reads the name as a dotted path, so there may be `Several`."""
    reached = reach(fields, tuple(name.split(".")), expand=False)
    values = Several(value for value, _ in reached if value is not MISSING)
    return values if len(values) > 1 else values[0] if values else MISSING


def _of_names(check: Check) -> Rule:
    """A rule that depends only on field names, and so is checked once for each shape in a batch."""

    def mask(objects: list[Any]) -> Mask:
        faulty = {names for names in shapes_of(objects) if check(dict.fromkeys(names))}
        return [tuple(each) not in faulty for each in objects] if faulty else [True] * len(objects)

    return Rule(check, mask)


def _absent(fields: Document, names: list[str]) -> list[str]:
    return [name for name in names if _lookup(fields, name) is MISSING]


@keyword("properties", applies_to=[dict])
def _properties(name: str, operand: Any, schema: Schema) -> Rule:
    if type(operand) is not dict:
        raise mistyped(name, "an object")
    properties = []
    for field, spec in operand.items():
        if type(spec) is not dict:
            message = f"Nested schema for $jsonSchema property '{field}' must be an object"
            raise type_mismatch(message)
        properties.append((str(field), Schema(spec)))

    def check(fields: Document) -> Document | None:
        failures = []
        for field, nested in properties:
            value = _lookup(fields, field) if "." in field else fields.get(field, MISSING)
            if value is MISSING and field not in schema.spec.get("required", ()):
                continue
            if (details := nested.violations(value)) and any(details):
                failures.append({"propertyName": field, **nested.fault(details, annotated=True)})
        return {"operatorName": name, "propertiesNotSatisfied": failures} if failures else None

    def mask(objects: list[Any]) -> Mask:
        masks = [nested.mask(field_of(objects, field)) for field, nested in properties]
        return conjunction(masks, len(objects))

    return Rule(check, None if any("." in field for field in operand) else mask)


def _pattern_tests(schema: Schema) -> list[Callable[[str], bool]]:
    patterns = schema.spec.get("patternProperties", {})
    if type(patterns) is not dict:
        raise mistyped("patternProperties", "an object")
    try:
        return [compile_searcher(str(pattern), "").finds for pattern in patterns]
    except InvalidRegex as error:
        raise bad_value(f"Invalid regular expression: {error.reason}") from None


@keyword("patternProperties", applies_to=[dict])
def _pattern_properties(name: str, operand: Any, schema: Schema) -> Rule:
    patterns = []
    for finds, (pattern, spec) in zip(_pattern_tests(schema), operand.items() if operand else ()):
        if type(spec) is not dict:
            problem = f"has property '{pattern}' which is not an object"
            raise malformed(name, problem, codes.TypeMismatch)
        patterns.append((str(pattern), finds, Schema(spec)))

    def check(fields: Document) -> Document | None:
        failures = []
        for pattern, finds, nested in patterns:
            for field, value in fields.items():
                if finds(field) and (details := nested.violations(value)):
                    named = {"propertyName": str(field), **nested.annotations}
                    failures.append(named | {"regexMatched": pattern, "details": details})
                    break
        return {"operatorName": name, "details": failures} if failures else None

    return Rule(check)


@keyword("additionalProperties", applies_to=[dict])
def _additional_properties(name: str, operand: Any, schema: Schema) -> Rule | None:
    declared, tests = schema.spec.get("properties", {}), _pattern_tests(schema)
    if type(operand) not in (dict, bool):
        raise mistyped(name, "an object or a boolean")

    def additional(fields: Document) -> list[str]:
        return [f for f in fields if f not in declared and not any(finds(f) for finds in tests)]

    def forbid(fields: Document) -> Document | None:
        if not (found := additional(fields)):
            return None
        return {"operatorName": name, "specifiedAs": {name: False}, name: list(map(str, found))}

    if type(operand) is bool:
        return None if operand else _of_names(forbid)
    nested = Schema(operand)

    def check(fields: Document) -> Document | None:
        for field in additional(fields):
            if details := nested.violations(fields[field]):
                return {
                    "operatorName": name,
                    **nested.annotations,
                    "reason": "at least one additional property did not match the subschema",
                    "failingProperty": str(field),
                    "details": details,
                }
        return None

    return Rule(check)


@keyword("required", applies_to=[dict])
def _required(name: str, operand: Any, schema: Schema) -> Rule:
    if type(operand) is not list:
        raise mistyped(name, f"an array, but found an element of type {type_name(operand)}")
    unique: set[str] = set()
    for field in operand:
        if type(field) is not str:
            found = f"but found an element of type: {type_name(field)}"
            raise mistyped(name, f"an array of strings, {found}")
        if field in unique:
            raise malformed(name, "array cannot contain duplicate values")
        unique.add(field)
    if not unique:
        raise malformed(name, "cannot be an empty array")
    names, dotted = sorted(unique), any("." in field for field in unique)

    def check(fields: Document) -> Document | None:
        if (not dotted and fields.keys() >= unique) or not (missing := _absent(fields, names)):
            return None
        return {"operatorName": name, "specifiedAs": {name: operand}, "missingProperties": missing}

    return Rule(check) if dotted else _of_names(check)


@keyword("minProperties", "maxProperties", applies_to=[dict])
def _count(name: str, operand: Any, schema: Schema) -> Rule:
    reason = "specified number of properties was not satisfied"
    return length_rule(
        name,
        operand,
        lambda fields: violation(name, operand, reason, numberOfProperties=len(fields)),
    )


def _dependency(field: str, spec: Any, is_root: bool) -> Check:
    if type(spec) is dict:
        nested = Schema(spec, is_root)
        return lambda fields: (
            nested.fault(found, annotated=False) if (found := nested.violations(fields)) else None
        )
    subject = f"'{field}' in $jsonSchema keyword 'dependencies'"
    if type(spec) is not list:
        raise type_mismatch(f"property {subject} must be either an object or an array")
    if not spec:
        raise failed_to_parse(f"property {subject} cannot be an empty array")
    seen: set[str] = set()
    for name in spec:
        if type(name) is not str:
            raise type_mismatch(
                f"array {subject} can only contain strings, "
                f"but found element of type: {type_name(name)}"
            )
        if name in seen:
            raise failed_to_parse(f"array {subject} contains duplicate element: {name}")
        seen.add(name)
    return lambda fields: {"missingProperties": names} if (names := _absent(fields, spec)) else None


@keyword("dependencies", applies_to=[dict])
def _dependencies(name: str, operand: Any, schema: Schema) -> Rule:
    if type(operand) is not dict:
        raise mistyped(name, "an object")
    rules = [
        (str(field), _dependency(field, spec, schema.is_root)) for field, spec in operand.items()
    ]

    def check(fields: Document) -> Document | None:
        failures = [
            {"conditionalProperty": field, **details}
            for field, rule in rules
            if _lookup(fields, field) is not MISSING and (details := rule(fields))
        ]
        return {"operatorName": name, "failingDependencies": failures} if failures else None

    return Rule(check)
