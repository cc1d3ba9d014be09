"""A compiled `$jsonSchema`, and the table in which its keywords register."""

from collections.abc import Callable, Collection
from itertools import compress
from operator import and_
from typing import Any

from bson import Code

from mongoemu.query.filters.nodes import Mask
from mongoemu.query.filters.operands import TypeSet, parse_long, parse_type_alias
from mongoemu_storage.values import codes
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.errors import MongoError, bad_value, failed_to_parse
from mongoemu_storage.values.types import MISSING, TYPE_NAMES, Document

Check = Callable[[Any], Document | None]
"""None if a value satisfies the keyword; otherwise the details that a validation error shows."""


class Rule:
    """A compiled keyword. `mask` tells which values of a column, all of one type, pass `check`."""

    __slots__ = ("check", "mask")

    def __init__(self, check: Check, mask: Callable[[list[Any]], Mask] | None = None) -> None:
        self.check = check
        self.mask = mask or (lambda values: [check(value) is None for value in values])


class Several(list[Any]):
    """The values that a dotted name reaches through an array. One of them must pass each rule."""


KeywordParser = Callable[[str, Any, "Schema"], Rule | None]
"""Compiles a keyword from its name, operand and schema. None means nothing to check."""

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
NEVER = "expression always evaluates to false"
_LOGICAL = ("allOf", "anyOf", "oneOf", "not")
_UNSUPPORTED = ("$ref", "$schema", "default", "definitions", "format", "id")
_JSON_TYPES = {name: name for name in ("array", "null", "number", "object", "string")} | {
    "boolean": "bool"
}


def keyword(
    *names: str, applies_to: Collection[type] = TYPE_NAMES
) -> Callable[[KeywordParser], KeywordParser]:
    """Register a keyword's parser. Values of types outside `applies_to` always satisfy it."""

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
    """A compiled schema. If `is_root`, it applies to the whole document, always an object."""

    __slots__ = ("_keywords", "annotations", "is_impossible", "is_root", "rules", "spec", "types")

    def __init__(self, spec: Document, is_root: bool = False) -> None:
        _check_keywords(spec)
        self.spec = spec
        self.is_root = is_root
        self.annotations = {name: spec[name] for name in ANNOTATIONS if name in spec}
        self.types = _stated_types(spec)
        self.is_impossible = is_root and self.types is not None and dict not in self.types.kinds
        self.rules: dict[type, list[Rule]] = {}  # by type; a value of another type passes
        self._keywords: dict[str, Rule] = {}
        for name in filter(spec.__contains__, _ORDER):
            kinds, parse = _KEYWORDS[name]
            rule = parse(name, spec[name], self)
            if rule is not None:
                self._keywords[name] = rule
                for kind in self._kinds_to_check(name, kinds):
                    self.rules.setdefault(kind, []).append(rule)
        if self.is_impossible:
            self.rules = {dict: [Rule(lambda _: violation("$jsonSchema", spec, NEVER))]}

    def _kinds_to_check(self, name: str, kinds: Collection[type]) -> Collection[type]:
        if self.types is None or name == "dependencies":
            return kinds
        if name in ("type", "bsonType"):
            return set(kinds) - self.types.kinds | {Code}  # Code stands for two BSON types
        # mongod drops the keywords of other types from a schema that states one type.
        return () if len(self.types.names) == 1 and self.types.kinds.isdisjoint(kinds) else kinds

    def violations(self, value: Any) -> list[Document]:
        if type(value) is Several:
            return self._violations_by_all(value)
        if value is MISSING:
            return self._violations_by_missing()
        found = []
        for rule in self.rules.get(type(value), ()):
            if (details := rule.check(value)) is not None:
                found.append(details)
        return found

    def fault(self, details: list[Document], annotated: bool) -> Document:
        """This schema's entry in the error details of a parent keyword, such as `allOf`."""
        if self.is_impossible:
            return {"details": details[0]}
        return {**(self.annotations if annotated else {}), "details": list(filter(None, details))}

    def _violations_by_missing(self) -> list[Document]:
        """A missing value's violations. For `type` and `enum`, mongod shows only `{}`."""
        rules = [rule for name, rule in self._keywords.items() if name in _LOGICAL]
        found = [details for rule in rules if (details := rule.check(MISSING))]
        return [*found, {}] if self.types is not None or "enum" in self.spec else found

    def _violations_by_all(self, several: Several) -> list[Document]:
        found: list[Document] = []
        for name, rule in self._keywords.items():
            values = [value for value in several if type(value) in _KEYWORDS[name][0]]
            results = list(map(rule.check, [several] if name in _LOGICAL else values))
            if all(results):
                found += filter(None, results[:1])
        return found

    def mask(self, values: list[Any]) -> Mask:
        """Which values have no violations. `MISSING` has none."""
        kinds = kinds_of(values)
        if len(kinds) == 1:
            return self._mask_alike(values)
        mask = [True] * len(values)
        for kind in kinds.intersection(self.rules):
            alike = [type(value) is kind for value in values]
            passed = self._mask_alike(list(compress(values, alike)))
            for place, passes in zip(compress(range(len(values)), alike), passed):
                mask[place] = passes
        return mask

    def _mask_alike(self, values: list[Any]) -> Mask:
        rules = () if values[0] is MISSING else self.rules.get(type(values[0]), ())
        return conjunction([rule.mask(values) for rule in rules], len(values))


def conjunction(masks: list[Mask], count: int) -> Mask:
    passed = [True] * count
    for mask in masks:
        if not all(mask):
            passed = list(map(and_, passed, mask))
    return passed


def _check_keywords(spec: Document) -> None:
    for name in spec:
        if name in _UNSUPPORTED:
            raise malformed(name, "is not currently supported")
        if str(name) not in _KEYWORDS and str(name) not in ANNOTATIONS:
            raise failed_to_parse(f"Unknown $jsonSchema keyword: {name}")
        if type(name) is not str:
            raise failed_to_parse(f"Duplicate $jsonSchema keyword: {name}")
    for name in reversed(ANNOTATIONS):
        if type(spec.get(name, "")) is not str:
            raise mistyped(name, "of type string")
    if "type" in spec and "bsonType" in spec:
        raise failed_to_parse("Cannot specify both $jsonSchema keywords 'type' and 'bsonType'")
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
            raise failed_to_parse("$jsonSchema type 'integer' is not currently supported.")
        if alias in aliases:
            raise malformed(name, f"has duplicate value: {alias}")
        aliases.add(alias)
    if not aliases:
        raise malformed(name, "must name at least one type")
    return TypeSet(map(_json_type if name == "type" else parse_type_alias, sorted(aliases)))


def _json_type(alias: str) -> str:
    if alias not in _JSON_TYPES:
        parse_type_alias(alias)  # raises a different error for "missing"
        raise bad_value(f"Unknown type name alias: {alias}")
    return _JSON_TYPES[alias]
