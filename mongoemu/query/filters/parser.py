"""Turns a filter document into nodes. The operators register themselves in its two tables."""

from collections.abc import Callable
from typing import Any, get_args

from bson import ObjectId, Regex

from mongoemu.query.context import Context, RestrictedOperator
from mongoemu.query.filters.comparisons import Comparison
from mongoemu.query.filters.nodes import Matcher
from mongoemu.query.filters.normalization import all_of
from mongoemu.query.filters.patterns import RegexMatch
from mongoemu.query.regexes import check_length, may_backtrack
from mongoemu.versions import Registry
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, unsupported
from mongoemu_storage.values.types import DBREF_FIELDS, UNDEFINED, Document, regex_options

RESTRICTED_OPERATORS: frozenset[str] = frozenset(get_args(RestrictedOperator))

OPTIMIZING = "Failed to optimize expression"

_INTERNAL_OPERATORS = ("$_internalSchema", "$_internalExpr", "$_internalBucket", "$_internalEqHash")
_MOST_DOTS = 179
_PLAIN_TYPES = frozenset({str, int, bool, ObjectId})  # common, and `literal` has no rule for them

TopLevelOperator = Callable[["Parser", Any], Matcher]
PathOperator = Callable[["Parser", str, str, Document], Matcher]
"""Parses a path operator, given the path, its name, and its object, such as `{$gt: 1, $lt: 5}`."""

TOP_LEVEL_OPERATORS: Registry[TopLevelOperator] = Registry()
PATH_OPERATORS: Registry[PathOperator] = Registry()
top_level_operator, path_operator = TOP_LEVEL_OPERATORS.register, PATH_OPERATORS.register


class Parser:
    """Parses a filter. `nested` is true inside `$elemMatch`, where paths start at the element."""

    __slots__ = ("allowed", "context", "nested")

    def __init__(self, context: Context, allowed: frozenset[str], nested: bool = False) -> None:
        self.context = context
        self.allowed = allowed
        self.nested = nested

    def filter(self, spec: Document) -> Matcher:
        nodes = []
        for name, value in spec.items():
            if type(name) is not str:
                name = str(name)
            if name[:1] == "$":
                nodes.append(self._top_level(name, value, len(spec) > 1))
                continue
            if len(name) > _MOST_DOTS and name.count(".") > _MOST_DOTS:
                raise MongoError(5729100, "FieldPath is too long")
            if type(value) in _PLAIN_TYPES:
                nodes.append(Comparison("$eq", name, value, self.context.collator))
            elif type(value) is dict and is_operator_object(value):
                nodes.append(self.conditions(name, value))
            else:
                nodes.append(self.literal(name, value))
        return all_of(nodes)

    def conditions(self, path: str, operators: Document) -> Matcher:
        """An object of operators on one path: `{$gt: 1, $lt: 5}`."""
        nodes = []
        for name in operators:
            parse = PATH_OPERATORS.get(str(name))
            if parse is None:
                raise _unknown(name, f"unknown operator: {name}")
            nodes.append(parse(self, path, name, operators))
            # Its siblings, such as `$maxDistance`, are its options.
            if nodes[-1].operator == "$near":
                break
        return all_of(nodes)

    def literal(self, path: str, value: Any) -> Matcher:
        """A value with no operator: an equality, or a pattern to match."""
        if type(value) is Regex:
            return self.regex(path, value.pattern, regex_options(value))
        return self.comparison("$eq", path, value)

    def regex(self, path: str, pattern: str, options: str) -> RegexMatch:
        check_length(pattern, self.context.profile)
        if may_backtrack(pattern):
            self.context.found.lengthy = True
        return RegexMatch(path, pattern, options)

    def comparison(self, operator: str, path: str, value: Any) -> Matcher:
        if value is UNDEFINED:
            raise bad_value("cannot compare to undefined")
        or_undefined = value is None and self.context.profile.null_matches_undefined
        return Comparison(operator, path, value, self.context.collator, or_undefined)

    def require_top_level(self, operator: str) -> None:
        if self.nested:
            raise bad_value(f"{operator} can only be applied to the top-level document")

    def require(self, operator: RestrictedOperator) -> None:
        """Refuse `$where`, `$text` or the like where not allowed; else record its use."""
        if operator != "$jsonSchema":
            self.require_top_level(operator)
        if operator not in self.allowed:
            code = (
                codes.BadValue if operator in ("$text", "$where") else codes.QueryFeatureNotAllowed
            )
            raise MongoError(code, f"{operator} is not allowed in this context")
        self.context.found.filter_operators |= {operator}

    def _top_level(self, name: str, operand: Any, has_siblings: bool) -> Matcher:
        if name in DBREF_FIELDS:
            return Comparison(
                "$eq", name, operand, self.context.collator if name == "$id" else None
            )
        parse = TOP_LEVEL_OPERATORS.get(name)
        if parse is not None:
            try:
                return parse(self, operand)
            except MongoError as error:
                # mongod repeats this prefix for each enclosing logical node.
                if error.message.startswith(OPTIMIZING):
                    for _ in range(has_siblings + (name != "$expr")):
                        error.within(OPTIMIZING)
                raise
        hint = (
            "If you are trying to negate an entire expression, use $nor."
            if name == "$not"
            else "If you have a field name that starts with a '$' symbol, "
            "consider using $getField or $setField."
        )
        raise _unknown(name, f"unknown top level operator: {name}. {hint}")


def _unknown(name: str, message: str) -> MongoError:
    if name.startswith(_INTERNAL_OPERATORS):
        return unsupported(name)
    return bad_value("$where cannot be applied to a field" if name == "$where" else message)


def is_operator_object(value: Any, partial_dbref: bool = False) -> bool:
    """Whether the value holds operators, rather than being an object or DBRef to compare with."""
    if type(value) is not dict or next(iter(value), "")[:1] != "$":
        return False
    if partial_dbref:
        return not any(name in value for name in DBREF_FIELDS)
    return "$ref" not in value or "$id" not in value
