"""The `score` option: boosts, constants and functions."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from mongoemu.search.index.columns import Doubles, Slots
from mongoemu.search.queries.query import Boosted, Constant, Query, Rescored
from mongoemu.search.reader import Reader
from mongoemu.search.syntax import FLOAT32_MAX, Fields, Spec, invalid

Rescore = Callable[[Query, Reader], Query]
_PathReader = Callable[[Spec], str]
_Formula = Callable[[Slots, Doubles], Doubles]
_Expression = Callable[[Reader], _Formula]

_EXPRESSIONS = ("add", "constant", "gauss", "log", "log1p", "multiply", "path", "score")


def _unchanged(query: Query, _: Reader) -> Query:
    return query


def read_score(spec: Spec | None, path: _PathReader, own: str | None = None) -> Rescore:
    """`own` is "dismax" or "embedded" for an operator that takes that option, and applies it."""
    if spec is None:
        return _unchanged
    with spec.fields() as fields:
        kind = fields.exactly_one("boost", "constant", "function", *filter(None, [own]))
        if kind == "function":
            expression = _expression(fields[kind], path)
            return lambda query, reader: Rescored(query, expression(reader))
        with fields[kind].fields() as options:
            if kind == "boost":
                return _boost(options, path)
            if kind == "constant":
                value = _as_float32(options["value"], options["value"].nonnegative_number())
                return lambda query, _: Boosted(Constant(query), value)
            if kind == "dismax":
                options.optional("tieBreakerScore")
                return _unchanged
            options.optional("aggregate")
            return read_score(options.optional("outerScore"), path)


def own_score(fields: Fields, kind: str) -> Fields | None:
    """The options of `score.dismax` or `score.embedded`, if that is what the operator has."""
    options = fields.get("score", {}).fields().optional(kind)
    return options.fields() if options else None


def _as_float32(spec: Spec, value: float) -> float:
    if value > FLOAT32_MAX:
        spec.fail("overflowed, must fit in a 32 bit floating point number")
    return value


def _boost(options: Fields, path: _PathReader) -> Rescore:
    if options.exactly_one("value", "path") == "value":
        if options.optional("undefined"):
            options.fail('"undefined" cannot be present when "value" is present')
        value = _as_float32(options["value"], options["value"].positive_number())
        return lambda query, _: Boosted(query, value)
    factor = _values_at(path(options["path"]), options.get("undefined", 0).number())
    product = _applied(np.multiply, _relevance, factor)
    return lambda query, reader: Rescored(query, product(reader))


def _relevance(_: Reader) -> _Formula:
    return lambda _, scores: scores


def _values_at(path: str, undefined: float) -> _Expression:
    def bind(reader: Reader) -> _Formula:
        if not ((field := reader.field(path)) and field.number):
            raise invalid(
                f'path expression for function score requires path "{path}" to be indexed '
                "as numeric"
            )
        slots, values = reader.numbers(path, "number")
        by_slot = np.full(len(reader.contents), undefined)
        by_slot[slots] = values
        return lambda wanted, _: by_slot[wanted]

    return bind


def _applied(function: Callable[..., Doubles], *operands: _Expression) -> _Expression:
    def bind(reader: Reader) -> _Formula:
        formulas = [operand(reader) for operand in operands]
        return lambda slots, scores: function(*(each(slots, scores) for each in formulas))

    return bind


def _expression(spec: Spec, path: _PathReader) -> _Expression:
    with spec.fields() as fields:
        kind = fields.exactly_one(*_EXPRESSIONS)
        operand = fields[kind]
        match kind:
            case "add" | "multiply":
                operands = [_expression(each, path) for each in operand.array(may_be_empty=True)]
                if len(operands) < 2:
                    operand.fail(f"{kind} expression must have at least two arguments")
                combine = np.add if kind == "add" else np.multiply
                return _applied(lambda *values: reduce(combine, values), *operands)
            case "constant":
                constant = operand.number()
                return _applied(lambda scores: np.full(len(scores), constant), _relevance)
            case "log":
                return _applied(np.log10, _expression(operand, path))
            case "log1p":
                return _applied(lambda values: np.log10(1 + values), _expression(operand, path))
            case "gauss":
                return _gauss(operand, path)
            case "path":
                return _path_expression(operand, path)
        if operand.string() != "relevance":
            operand.fail('score field must have value "relevance"')
        return _relevance


def _path_expression(spec: Spec, path: _PathReader) -> _Expression:
    if type(spec.value) is str:
        return _values_at(path(spec), 0.0)
    with spec.fields() as fields:
        return _values_at(path(fields["value"]), fields.get("undefined", 0).number())


def _gauss(spec: Spec, path: _PathReader) -> _Expression:
    with spec.fields() as fields:
        values = _path_expression(fields["path"], path)
        origin, offset = fields["origin"].number(), fields.get("offset", 0).number()
        scale = fields["scale"].number() or fields["scale"].fail("must be nonzero")
        if not 0 < (decay := fields.get("decay", 0.5).number()) < 1:
            fields["decay"].fail("must be between 0 and 1 (exclusive)")
    spread = scale * scale / math.log(decay)
    return _applied(lambda x: np.exp(np.maximum(0, abs(x - origin) - offset) ** 2 / spread), values)
