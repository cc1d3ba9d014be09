"""A compiled `$jsonSchema`, and the table in which its keywords register."""

from collections.abc import Callable, Collection
from typing import Any

from bson import Code

from mongoemu.query.filters.operands import TypeSet, parse_long, parse_type_alias
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import TYPE_NAMES, Document

Rule = Callable[[Any], Document | None]
"""None if a value satisfies the keyword; otherwise the details that a validation error shows."""

KeywordParser = Callable[[str, Any, Document], Rule | None]
"""Given the keyword, its operand and the schema that holds it. None if nothing is to be checked."""

_KEYWORDS: dict[str, tuple[Collection[type], KeywordParser]] = {}
# mongod parses keywords, and reports violations, in this order.
_ORDER = (
    *("pattern", "maxLength", "minLength", "multipleOf", "maximum", "exclusiveMaximum", "minimum"),
    *("exclusiveMinimum", "minItems", "maxItems", "uniqueItems", "items", "additionalItems"),
    *("properties", "additionalProperties", "patternProperties", "required", "minProperties"),
    *("maxProperties", "dependencies", "allOf", "anyOf", "oneOf", "not", "enum"),
    *("encryptMetadata", "encrypt", "type", "bsonType"),
)
ANNOTATIONS: tuple[str, ...] = ("title", "description")
_UNSUPPORTED = ("$ref", "$schema", "default", "definitions", "format", "id")
_JSON_TYPES = {name: name for name in ("array", "null", "number", "object", "string")} | {
    "boolean": "bool"
}


def keyword(
    *names: str, applies_to: Collection[type] = TYPE_NAMES
) -> Callable[[KeywordParser], KeywordParser]:
    """Values of other types satisfy the keyword."""

    def register(parse: KeywordParser) -> KeywordParser:
        _KEYWORDS.update(dict.fromkeys(names, (applies_to, parse)))
        return parse

    return register


def malformed(name: str, problem: str, code: int = codes.FailedToParse) -> MongoError:
    return MongoError(code, f"$jsonSchema keyword '{name}' {problem}")


def mistyped(name: str, expected: str) -> MongoError:
    return malformed(name, f"must be {expected}", codes.TypeMismatch)


def violation(name: str, operand: Any, reason: str, **details: Any) -> Document:
    return {"operatorName": name, "specifiedAs": {name: operand}, "reason": reason, **details}


def parse_count(name: str, operand: Any) -> int:
    return parse_long(name, operand, negative=False)


class Schema:
    __slots__ = ("annotations", "rules", "types")

    def __init__(self, spec: Document) -> None:
        _check_keywords(spec)
        self.annotations = {name: spec[name] for name in ANNOTATIONS if name in spec}
        self.types = _stated_types(spec)
        self.rules: dict[type, list[Rule]] = {}  # a value of any other type satisfies it
        for name in filter(spec.__contains__, _ORDER):
            kinds, parse = _KEYWORDS[name]
            rule = parse(name, spec[name], spec)
            if rule is not None:
                for kind in self._kinds_to_check(name, kinds):
                    self.rules.setdefault(kind, []).append(rule)

    def _kinds_to_check(self, name: str, kinds: Collection[type]) -> Collection[type]:
        if self.types is None or name == "dependencies":
            return kinds
        if name in ("type", "bsonType"):
            return set(kinds) - self.types.kinds | {Code}  # Code stands for two BSON types
        # mongod drops the keywords of other types from a schema that states one type.
        return () if len(self.types.names) == 1 and self.types.kinds.isdisjoint(kinds) else kinds

    def violations(self, value: Any) -> list[Document]:
        found = []
        for rule in self.rules.get(type(value), ()):
            if (details := rule(value)) is not None:
                found.append(details)
        return found


def _check_keywords(spec: Document) -> None:
    for name in spec:
        if name in _UNSUPPORTED:
            raise malformed(name, "is not currently supported")
        if str(name) not in _KEYWORDS and str(name) not in ANNOTATIONS:
            raise MongoError(codes.FailedToParse, f"Unknown $jsonSchema keyword: {name}")
        if type(name) is not str:
            raise MongoError(codes.FailedToParse, f"Duplicate $jsonSchema keyword: {name}")
    for name in reversed(ANNOTATIONS):
        if type(spec.get(name, "")) is not str:
            raise mistyped(name, "of type string")
    if "type" in spec and "bsonType" in spec:
        message = "Cannot specify both $jsonSchema keywords 'type' and 'bsonType'"
        raise MongoError(codes.FailedToParse, message)
    for name in ("type", "bsonType"):
        if name in spec and "encrypt" in spec:
            raise malformed(
                "encrypt",
                f"cannot be used in conjunction with '{name}', 'encrypt' implies type "
                "'bsonType::BinData'",
            )


def _stated_types(spec: Document) -> TypeSet | None:
    name = "type" if "type" in spec else "bsonType"
    return parse_types(name, spec[name]) if name in spec else None


def parse_types(name: str, operand: Any) -> TypeSet:
    if type(operand) not in (str, list):
        raise mistyped(name, "either a string or an array of strings")
    aliases: set[str] = set()
    for alias in [operand] if type(operand) is str else operand:
        if type(alias) is not str:
            raise malformed(name, "array elements must be strings", codes.TypeMismatch)
        if alias == "integer":
            message = "$jsonSchema type 'integer' is not currently supported."
            raise MongoError(codes.FailedToParse, message)
        if alias in aliases:
            raise malformed(name, f"has duplicate value: {alias}")
        aliases.add(alias)
    if not aliases:
        raise malformed(name, "must name at least one type")
    return TypeSet(map(_json_type if name == "type" else parse_type_alias, sorted(aliases)))


def _json_type(alias: str) -> str:
    if alias not in _JSON_TYPES:
        parse_type_alias(alias)  # it has its own words for "missing"
        raise MongoError(codes.BadValue, f"Unknown type name alias: {alias}")
    return _JSON_TYPES[alias]
