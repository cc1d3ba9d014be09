"""Aggregation expressions: a core that parses them, and a module for each family of operators."""

from typing import Any

from mongoemu.query.context import Context, Findings, Variable
from mongoemu.query.expressions.parser import OPERATION_VARIABLES, check_variable_name, parse
from mongoemu.query.expressions.tree import Constant, Expression, FieldPath, VariablePath
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

__all__ = [
    "UNREPEATABLE",
    "Constant",
    "Expression",
    "FieldPath",
    "VariablePath",
    "bind_let",
    "compile_constant",
    "compile_expression",
]

UNREPEATABLE = frozenset({"$rand", "$currentDate", "$createUUID", "$createObjectId"})
"""The operators without operands whose value is new each time."""


def compile_expression(
    spec: Any, context: Context, folding: str | None = "Failed to optimize pipeline"
) -> Expression:
    """Parse an expression and raise any error in its constant parts, prefixed with `folding`."""
    expression = parse(spec, context)
    if expression.failure is not None and context.optimizes:
        raise expression.failure.within(folding) if folding else expression.failure
    return expression


def compile_constant(spec: Any, context: Context) -> Constant | None:
    """The expression folded to a constant, or None. Since 8.0, `$$NOW` is not one here."""
    scope = context.scope({})
    scope.optimizes, scope.found = True, Findings()
    expression = compile_expression(spec, scope, folding=None)
    variables = scope.found.system_variables
    if type(expression) is not Constant or (variables and not context.profile.now_is_constant):
        return None
    context.found.system_variables |= variables
    return expression


def bind_let(spec: Document | None, context: Context) -> Context:
    """The scope of a command's `let`. Each variable may use those before it."""
    for name, item in (spec or {}).items():
        _check_let_name(name)
        expression = parse(item, context)
        if expression.paths() or any(node.name == "$meta" for node in expression.walk()):
            raise MongoError(
                4890500,
                "Command let Expression tried to access a field, but this is not allowed because"
                "Command let Expressions run before the query examines any documents.",
            )
        context = context.scope({name: Variable(expression.evaluate({}), constant=True)})
    return context


def _check_let_name(name: str) -> None:
    if name in OPERATION_VARIABLES:
        raise MongoError(4738901, f"Attempt to set internal constant: {name}")
    try:
        check_variable_name(name)
    except MongoError as error:
        raise error.within("Invalid 'let' parameter") from None
