"""The operators that stand in place of a field name: `$and`, `$expr` and their like."""

from typing import Any

from mongoemu.query.filters.documents import ExprMatch, SampleRate, SchemaMatch
from mongoemu.query.filters.nodes import ALWAYS_FALSE, ALWAYS_TRUE, Matcher
from mongoemu.query.filters.normalization import all_of, any_of, none_of
from mongoemu.query.filters.operands import parse_long
from mongoemu.query.filters.parser import OPTIMIZING, Parser, top_level_operator
from mongoemu.query.numbers import as_double
from mongoemu_storage.values.errors import bad_value, failed_to_parse, type_mismatch
from mongoemu_storage.values.types import NUMBER_TYPES, is_true


def _clauses(parser: Parser, name: str, operand: Any) -> list[Matcher]:
    if type(operand) is not list:
        raise bad_value(f"{name} argument must be an array")
    if not operand:
        raise bad_value(f"{name} argument must be a non-empty array")
    nodes = []
    for clause in operand:
        if type(clause) is not dict:
            raise bad_value(f"{name} argument's entries must be objects")
        nodes.append(parser.filter(clause))
    return nodes


@top_level_operator("$and")
def _and(parser: Parser, operand: Any) -> Matcher:
    return all_of(_clauses(parser, "$and", operand))


@top_level_operator("$or")
def _or(parser: Parser, operand: Any) -> Matcher:
    return any_of(_clauses(parser, "$or", operand), parser.context.collator)


@top_level_operator("$nor")
def _nor(parser: Parser, operand: Any) -> Matcher:
    return none_of(_clauses(parser, "$nor", operand))


@top_level_operator("$comment")
def _comment(parser: Parser, operand: Any) -> Matcher:
    return ALWAYS_TRUE


def _require_one(name: str, operand: Any) -> None:
    if parse_long(name, operand) != 1:
        raise failed_to_parse(f"{name} must be an integer value of 1")


@top_level_operator("$alwaysTrue")
def _always_true(parser: Parser, operand: Any) -> Matcher:
    _require_one("$alwaysTrue", operand)
    return ALWAYS_TRUE


@top_level_operator("$alwaysFalse")
def _always_false(parser: Parser, operand: Any) -> Matcher:
    _require_one("$alwaysFalse", operand)
    return ALWAYS_FALSE


@top_level_operator("$expr")
def _expr(parser: Parser, operand: Any) -> Matcher:
    from mongoemu.query.expressions import Constant, compile_expression

    parser.require("$expr")
    expression = compile_expression(operand, parser.context, OPTIMIZING)
    if isinstance(expression, Constant):
        return ALWAYS_TRUE if is_true(expression.value) else ALWAYS_FALSE
    return ExprMatch(operand, expression, parser.context)


@top_level_operator("$jsonSchema")
def _json_schema(parser: Parser, operand: Any) -> Matcher:
    from mongoemu.query.schemas import Schema

    parser.require("$jsonSchema")
    if type(operand) is not dict:
        raise type_mismatch("$jsonSchema must be an object")
    return SchemaMatch(operand, Schema(operand, is_root=True), parser.context)


@top_level_operator("$sampleRate")
def _sample_rate(parser: Parser, operand: Any) -> Matcher:
    parser.require_top_level("$sampleRate")
    if type(operand) not in NUMBER_TYPES:
        raise bad_value("argument to $sampleRate must be a numeric type")
    rate = as_double(operand)
    if not 0 <= rate <= 1:
        raise bad_value("numeric argument to $sampleRate must be in [0, 1]")
    if rate in (0, 1):
        return ALWAYS_TRUE if rate else ALWAYS_FALSE
    parser.context.found.unrepeatable = "$rand"
    return SampleRate(rate, parser.context)


@top_level_operator("$text")
def _text(parser: Parser, operand: Any) -> Matcher:
    from mongoemu.query.text.search import TextSearch

    parser.require("$text")
    return TextSearch(operand)


@top_level_operator("$where")
def _where(parser: Parser, operand: Any) -> Matcher:
    from mongoemu.query.javascript.where import Where

    parser.require("$where")
    return Where(operand, parser.context)
