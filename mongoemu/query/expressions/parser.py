"""From an expression's BSON to its tree: literals, paths, objects, arrays and operators."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from mongoemu.query.context import NO_OPERATION, Context, Variable
from mongoemu.query.expressions.strings.sizes import checked_text
from mongoemu.query.expressions.tree import (
    Call,
    Constant,
    Element,
    ElementPath,
    Expression,
    FieldPath,
    VariablePath,
    follow,
)
from mongoemu.query.metadata import own_fields
from mongoemu.query.paths import Path, check_field_name, parse_field_path
from mongoemu.versions import Registry
from mongoemu_storage.values import codes
from mongoemu_storage.values.columns import missing_as_null
from mongoemu_storage.values.errors import MongoError, failed_to_parse, unsupported
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import MISSING, Document

Parser = Callable[[Any, Context], Expression]

OPERATORS: Registry[Parser] = Registry()
"""The operators of the families imported so far; `all_operators` imports the rest."""

# Imported one by one, the most used first, until an operator is found.
_FAMILIES = (
    "logic.comparison",
    "logic.boolean",
    "logic.conditional",
    "arithmetic.basic",
    "variables",
    "strings.basic",
    "arrays.basic",
    "arrays.iteration",
    "accumulators",
    "arithmetic.rounding",
    "dates.parts",
    "types.conversion",
    "dates.strings",
    "dates.arithmetic",
    "objects",
    "arrays.sets",
    "types.inspection",
    "data_size",
    "arrays.ordering",
    "strings.pieces",
    "strings.patterns",
    "hashing",
    "functions",
    "arithmetic.powers",
    "arithmetic.trigonometry",
    "arithmetic.bitwise",
    "arrays.top_and_bottom",
    "arrays.similarity",
    "types.extended_json",
    "strings.encrypted",
)
_OUTSIDE_STABLE_API = frozenset(
    {"$sigmoid", "$subtype", "$currentDate", "$createUUID", "$createObjectId"}
    | {"$top", "$topN", "$bottom", "$bottomN"}
    | {"$similarityCosine", "$similarityDotProduct", "$similarityEuclidean"}
)

OPERATION_VARIABLES = frozenset({"NOW", "CLUSTER_TIME", "USER_ROLES"})
_MAP_REDUCE_VARIABLES = frozenset({"IS_MR", "JS_SCOPE"})


def find_operator(name: str, version: str) -> Parser | None:
    for family in _FAMILIES:
        if name in OPERATORS:
            break
        import_module(f"{__package__}.{family}")
    if name.startswith(("$_internal", "$_testApiVersion")):
        raise unsupported(f"the internal operator {name}")
    return OPERATORS.find(name, version)


def all_operators(version: str) -> dict[str, Parser]:
    find_operator("", version)
    return OPERATORS.of(version)


def parse(spec: Any, context: Context) -> Expression:
    """Parse an expression. An error in its constant parts is not raised, but kept in `failure`."""
    kind = type(spec)
    if kind is str and spec[:1] == "$":
        return _parse_path(spec, context)
    if kind is dict and spec:
        name = next(iter(spec))
        is_operator = name[:1] == "$"
        parsed = (
            _parse_operator(name, spec, context) if is_operator else _parse_object(spec, context)
        )
    elif kind is list:
        parsed = _parse_array(spec, context)
    else:
        return Constant(checked_text(spec) if kind is str else spec)
    if isinstance(parsed, Call):
        parsed.source = spec, context
    return parsed


def parse_literal(spec: Any, context: Context) -> Constant | None:
    """The constant if it is written as a literal; None otherwise, even for `{$add: [1, 2]}`."""
    expression = parse(spec, context)
    if type(spec) is dict:
        written = not spec or "$literal" in spec or "$const" in spec
    else:
        written = type(spec) is not list and not (type(spec) is str and spec[:1] == "$")
    return expression if written and type(expression) is Constant else None


def check_stable_api(feature: str, context: Context) -> None:
    """Refuse, under `apiStrict`, a feature that version 1 of the Stable API leaves out."""
    if context.environment is not NO_OPERATION and context.environment.stable_api_only:
        message = f"{feature} is not allowed with 'apiStrict: true' in API Version 1"
        raise MongoError(codes.APIStrictError, message)


def _parse_operator(name: str, spec: Document, context: Context) -> Expression:
    if len(spec) != 1:
        message = (
            f"An object representing an expression must have exactly one field: {render(spec)}"
        )
        raise MongoError(15983, message)
    parser = find_operator(name, context.profile.version)
    if parser is None:
        raise MongoError(codes.InvalidPipelineOperator, f"Unrecognized expression '{name}'")
    if name in _OUTSIDE_STABLE_API:
        check_stable_api(name, context)
    if context.parse_operator is not None:
        wrapped: Expression = context.parse_operator(name, parser, spec[name], context)
        return wrapped
    return parser(spec[name], context)


def _parse_object(spec: Document, context: Context) -> Expression:
    operands = []
    for name, item in spec.items():
        check_field_name(name)
        if type(name) is not str:
            message = f"duplicate field name specified in object literal: {render(spec)}"
            raise MongoError(16406, message)
        operands.append(parse(item, context))
    fields = [(name, operand.evaluate) for name, operand in zip(spec, operands)]

    def evaluate(document: Document) -> Document:
        return {name: value for name, read in fields if (value := read(document)) is not MISSING}

    def batch(documents: list[Document]) -> list[Document]:
        results: list[Document] = [{} for _ in documents]
        for name, operand in zip(spec, operands):
            for result, value in zip(results, operand.view(documents)):
                if value is not MISSING:
                    result[name] = value
        return results

    return Call("object", operands, evaluate, batch).folded()


def _parse_array(spec: list[Any], context: Context) -> Expression:
    operands = [parse(item, context) for item in spec]
    readers = [operand.evaluate for operand in operands]

    def evaluate(document: Document) -> list[Any]:
        return [None if (value := read(document)) is MISSING else value for read in readers]

    def batch(documents: list[Document]) -> list[Any]:
        columns = [missing_as_null(operand.view(documents)) for operand in operands]
        return list(map(list, zip(*columns)))

    return Call("array", operands, evaluate, batch).folded()


def _parse_path(text: str, context: Context) -> Expression:
    if text == "$":
        raise MongoError(16872, "'$' by itself is not a valid FieldPath")
    if text[1] != "$":
        text = "$$CURRENT." + text[1:]
    name = text[2:].partition(".")[0]
    if name in ("CURRENT", "ROOT") and name not in context.variables:
        path = parse_field_path(text[2:])[1:]
        return FieldPath(path, None if path else own_fields)
    check_variable_name(name, system=True)
    variable = context.variables.get(name) or _system_variable(name, context)
    if variable is None:
        return Call(text, (), partial(_unavailable, name))
    return _variable_path(variable, parse_field_path(text[2:])[1:])


def _variable_path(variable: Variable, path: Path) -> Expression:
    if variable.constant:
        return Constant(follow(variable.value, path))
    return (
        ElementPath(variable, path) if type(variable) is Element else VariablePath(variable, path)
    )


def _unavailable(name: str, _: Document) -> Any:
    raise MongoError(51144, f"Builtin variable '$${name}' is not available")


def _system_variable(name: str, context: Context) -> Variable | None:
    """The system variable of this name, such as `NOW`; None if this command gives it no value."""
    if name in OPERATION_VARIABLES:
        context.found.system_variables |= {name}
        value = context.environment.system_variable(name)
        return None if value is None else Variable(value, constant=True)
    if name in _MAP_REDUCE_VARIABLES:
        return None
    if name == "REMOVE":
        return Variable(MISSING, constant=True)
    if name == "SEARCH_META" and context.search_meta is not None:
        return context.search_meta
    if name == "SEARCH_META":
        context.found.system_variables |= {name}
        return Variable(MISSING, constant=True)
    raise MongoError(17276, f"Use of undefined variable: {name}")


def check_variable_name(name: str, system: bool = False) -> None:
    """Refuse an invalid variable name. Only `system` variables may start with a capital."""
    if not name:
        raise failed_to_parse("empty variable names are not allowed")
    first = name[0]
    if first.isascii() and not (
        first.isalpha() if system else first.islower() or name == "CURRENT"
    ):
        raise failed_to_parse(f"'{name}' starts with an invalid character for a user variable name")
    for letter in name:
        if letter.isascii() and not letter.isalnum() and letter != "_":
            message = f"'{name}' contains an invalid character for a variable name: '{letter}'"
            raise failed_to_parse(message)
