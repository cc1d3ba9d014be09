"""The operators that apply to a path: how each checks its operand, and the node that it makes."""

from typing import Any

from bson import Regex

from mongoemu.query.filters.arrays import ElemMatchObject, ElemMatchValue, Size
from mongoemu.query.filters.comparisons import RELATIONS
from mongoemu.query.filters.elements import BIT_TESTS, BitTest, Exists, Mod, TypeMatch
from mongoemu.query.filters.nodes import ALWAYS_FALSE, ALWAYS_TRUE, Matcher, Not
from mongoemu.query.filters.normalization import all_of, negate, one_of
from mongoemu.query.filters.operands import (
    parse_long,
    parse_non_negative_int,
    parse_type_set,
    truncated_long,
)
from mongoemu.query.filters.parser import (
    PATH_OPERATORS,
    TOP_LEVEL_OPERATORS,
    Parser,
    is_operator_object,
    path_operator,
)
from mongoemu.query.numbers import as_decimal
from mongoemu_storage.values.errors import MongoError, bad_value, failed_to_parse
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import (
    BINARY_TYPES,
    NUMBER_TYPES,
    UNDEFINED,
    Document,
    binary_data,
    is_true,
    regex_options,
)


@path_operator(*RELATIONS)
def _comparison(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    operand = operators[name]
    if type(operand) is Regex and str(name) != "$eq":
        field = _shown(parser, path)
        raise bad_value(f"Can't have RegEx as arg to non-equality predicate over field '{field}'.")
    return parser.comparison(str(name), path, operand)


@path_operator("$ne")
def _not_equal(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    if type(operators[name]) is Regex:
        raise bad_value("Can't have regex as arg to $ne.")
    return Not(parser.comparison("$eq", path, operators[name]))


@path_operator("$in")
def _in(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    if type(operators[name]) is not list:
        raise bad_value(f"{name} needs an array")
    values, regexes = [], []
    for member in operators[name]:
        if type(member) is Regex:
            regexes.append(parser.regex(path, member.pattern, regex_options(member)))
        elif type(member) is dict and is_operator_object(member):
            raise bad_value("cannot nest $ under $in")
        elif member is UNDEFINED:
            raise bad_value("Cannot insert undefined into InListData")
        else:
            values.append(member)
    or_undefined = parser.context.profile.null_matches_undefined and None in values
    return one_of(path, values, regexes, parser.context.collator, or_undefined)


@path_operator("$nin")
def _not_in(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    return negate(_in(parser, path, name, operators))


@path_operator("$not")
def _not(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    operand = operators[name]
    if type(operand) is Regex:
        return Not(parser.literal(path, operand))
    if type(operand) is not dict:
        raise bad_value("$not argument must be a regex or an object")
    if not operand:
        raise bad_value("$not argument must be a non-empty object")
    return negate(parser.conditions(path, operand))


@path_operator("$exists")
def _exists(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    return Exists(path) if is_true(operators[name]) else Not(Exists(path))


@path_operator("$type")
def _type(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    types = parse_type_set(operators[name])
    if not types.names:
        raise failed_to_parse(f"{_shown(parser, path)} must match at least one type")
    return TypeMatch(path, types)


@path_operator("$size")
def _size(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    try:
        return Size(path, parse_non_negative_int(name, operators[name]))
    except MongoError as error:
        raise bad_value(f"Failed to parse $size. {error.message}") from None


@path_operator("$mod")
def _mod(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    operand = operators[name]
    if type(operand) is not list:
        raise bad_value("malformed mod, needs to be an array")
    for index, role in enumerate(("divisor", "remainder")):
        if len(operand) <= index:
            raise bad_value("malformed mod, not enough elements")
        if type(operand[index]) not in NUMBER_TYPES:
            raise bad_value(f"malformed mod, {role} not a number")
    if len(operand) > 2:
        raise bad_value("malformed mod, too many elements")
    divisor, remainder = (
        _mod_argument(operand[0], "divisor"),
        _mod_argument(operand[1], "remainder"),
    )
    if not divisor:
        raise bad_value("divisor cannot be 0")
    return Mod(path, divisor, remainder)


def _mod_argument(number: Any, role: str) -> int:
    whole = truncated_long(number)
    if whole is not None:
        return whole
    reason = "Out of bounds coercing to integral value"
    if not as_decimal(number).is_finite():
        reason = "Unable to coerce NaN/Inf to integral type"
    raise bad_value(reason).within(f"malformed mod, {role} value is invalid")


@path_operator("$regex")
def _regex(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    pattern = options = ""
    for field, value in operators.items():
        more_options = ""
        if field == "$regex" and type(value) is Regex:
            pattern, more_options = value.pattern, regex_options(value)
        elif field in ("$regex", "$options") and type(value) is not str:
            raise bad_value(f"{field} has to be a string")
        elif field == "$regex":
            pattern = value
        elif field == "$options":
            more_options = value
        if options and (more_options or field == "$options"):
            code = 51074 if field == "$regex" else 51075
            raise MongoError(code, "options set in both $regex and $options")
        options = options or more_options
    return parser.regex(path, pattern, options)


@path_operator("$options")
def _options(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    if "$regex" not in operators:
        raise bad_value("$options needs a $regex")
    return ALWAYS_TRUE


@path_operator("$elemMatch")
def _elem_match(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    operand = operators[name]
    if type(operand) is not dict:
        raise bad_value("$elemMatch needs an Object")
    inner = Parser(parser.context, parser.allowed, nested=True)
    if tests_element_itself(operand):
        tests = inner.conditions("", operand)
        return ALWAYS_FALSE if tests is ALWAYS_FALSE else ElemMatchValue(path, tests)
    child = inner.filter(operand)
    return child if child is ALWAYS_FALSE else ElemMatchObject(path, child)


def tests_element_itself(operand: Document) -> bool:
    """Whether an `$elemMatch` holds operators on the element, not a filter of its fields."""
    is_operators = is_operator_object(operand, partial_dbref=True)
    return is_operators and next(iter(operand)) not in TOP_LEVEL_OPERATORS


def is_path_operator(name: str | None) -> bool:
    """Whether `$pull` takes this for an operator on the element. mongod leaves out `$not`."""
    return name in PATH_OPERATORS and name != "$not"


def _shown(parser: Parser, path: str) -> str:
    return "(None)" if parser.nested and not path else path


def _first_name(value: Any) -> str | None:
    return next(iter(value), None) if type(value) is dict else None


@path_operator("$all")
def _all(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    members = operators[name]
    if type(members) is not list:
        raise bad_value("$all needs an array")
    if not members:
        return ALWAYS_FALSE
    of_elem_matches = _first_name(members[0]) == "$elemMatch"
    nodes = []
    for member in members:
        if of_elem_matches:
            if _first_name(member) != "$elemMatch":
                raise bad_value("$all/$elemMatch has to be consistent")
            nodes.append(_elem_match(parser, path, "$elemMatch", member))
        elif is_path_operator(_first_name(member)):
            raise bad_value("no $ expressions in $all")
        else:
            nodes.append(parser.literal(path, member))
    return all_of(nodes)


@path_operator(*BIT_TESTS)
def _bit_test(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    operand = operators[name]
    if type(operand) is list:
        return BitTest(str(name), path, [_bit_position(*entry) for entry in enumerate(operand)])
    if type(operand) in NUMBER_TYPES:
        operand = parse_long(name, operand, negative=False).to_bytes(8, "little")
    elif type(operand) not in BINARY_TYPES:
        raise bad_value(
            f"{path or '(None)'} takes an Array, a number, or a BinData but received: "
            f"{name}: {render(operand)}"
        )
    positions = [
        index * 8 + bit
        for index, byte in enumerate(binary_data(operand))
        if byte
        for bit in range(8)
        if byte >> bit & 1
    ]
    return BitTest(str(name), path, positions)


def _bit_position(index: int, value: Any) -> int:
    try:
        return parse_non_negative_int(str(index), value)
    except MongoError as error:
        raise bad_value(f"Failed to parse bit position. {error.message}") from None


@path_operator("$near", "$nearSphere", "$geoNear")
def _near(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    if "$near" not in parser.allowed:
        raise MongoError(
            5626500,
            "$geoNear, $near, and $nearSphere are not allowed in this context, as these operators "
            "require sorting geospatial data. If you do not need sort, consider using $geoWithin "
            "instead. Check out https://dochub.mongodb.org/core/near-sort-operation and "
            "https://dochub.mongodb.org/core/nearSphere-sort-operationfor more details.",
        )
    from mongoemu.query.geo.near import Near

    parser.context.found.filter_operators |= {"$near"}
    return Near(path, operators, parser.context.profile)


@path_operator("$geoWithin", "$within", "$geoIntersects")
def _geo(parser: Parser, path: str, name: str, operators: Document) -> Matcher:
    from mongoemu.query.geo.regions import GeoMatch

    return GeoMatch(path, operators)
