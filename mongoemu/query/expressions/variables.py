"""`$let`, and the operators that take their value from somewhere other than operands."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bson import Binary, ObjectId
from bson.binary import UUID_SUBTYPE

from mongoemu.query.context import Context, Environment, Variable
from mongoemu.query.expressions.columns.rows import Rows, fits_rows
from mongoemu.query.expressions.data_size import checked_size
from mongoemu.query.expressions.parser import check_variable_name, parse
from mongoemu.query.expressions.registry import PARAMETERS, Arguments, special
from mongoemu.query.expressions.strings.sizes import checked_text
from mongoemu.query.expressions.tree import Call, Constant, Evaluator, Expression
from mongoemu.query.metadata import SCORES, meta_value
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, failed_to_parse
from mongoemu_storage.values.types import Document

_METADATA_NAMES = frozenset(
    {
        "geoNearDistance",
        "geoNearPoint",
        "indexKey",
        "randVal",
        "recordId",
        "searchHighlights",
        "searchScore",
        "searchScoreDetails",
        "searchSequenceToken",
        "sortKey",
        "textScore",
        "timeseriesBucketMaxTime",
        "timeseriesBucketMinTime",
        "vectorSearchScore",
    }
)


_FEW_LETS, _FEW_VARIABLES = 3, 6

_LET = Arguments({"vars": 16876, "in": 16877}, 16874, 16875, PARAMETERS)


@special("$let")
def let(spec: Any, context: Context) -> Expression:
    definitions = _LET.check("$let", spec)["vars"]
    if type(definitions) is list:
        definitions = {str(index): item for index, item in enumerate(definitions)}
    if type(definitions) is not dict:
        raise MongoError(10065, "invalid parameter: expected an object (vars)")
    variables, values = {}, []
    for name, item in definitions.items():
        check_variable_name(name)
        value = parse(item, context)
        if type(value) is Constant and context.profile.folds_let and context.optimizes:
            variables[str(name)] = Variable(value.value, constant=True)
        else:
            variables[str(name)] = variable = Variable()
            values.append((variable, value))
    body = parse(spec["in"], context.scope(variables))
    if context.profile.folds_let and context.optimizes:
        read = body.variables()
        values = [(cell, value) for cell, value in values if cell in read or value.failure]
    if not values:
        return body
    # Each `$let` in a chain can double a value's size, so a long chain's values are measured.
    operands = [*(value for _, value in values), body]
    chained = sum(node.name == "$let" for each in operands for node in each.walk()) > _FEW_LETS
    chained = chained or len(context.variables) > _FEW_VARIABLES
    bindings = [(cell, _measured(value) if chained else value.evaluate) for cell, value in values]
    result = body.evaluate

    def evaluate(document: Document) -> Any:
        for variable, read in bindings:
            variable.value = read(document)
        return result(document)

    rows = Rows(spec["in"], body, list(variables), context)

    def batch(documents: list[Document]) -> list[Any]:
        return rows.body.column(rows.of(documents, *[each.view(documents) for _, each in values]))

    plain = not chained and len(variables) == len(values) and fits_rows(body)
    return Call("$let", operands, evaluate, batch if plain else None)


def _measured(expression: Expression) -> Evaluator:
    read = expression.evaluate

    def evaluate(document: Document) -> Any:
        value = read(document)
        if type(value) is list or type(value) is dict:
            checked_size(value, "$let")
        return value

    return evaluate


@special("$literal")
@special("$const")
def literal(spec: Any, _: Context) -> Expression:
    return Constant(checked_text(spec) if type(spec) is str else spec)


special("$expr", since="8.0")(parse)


@special("$meta")
def meta(name: Any, context: Context) -> Expression:
    if type(name) is not str:
        raise MongoError(17307, "$meta only supports string arguments")
    has_scores = context.profile.score_metadata
    if name in ("score", "scoreDetails") and not has_scores:
        raise failed_to_parse(
            "'featureFlagRankFusionFull' must be enabled to use 'score' or 'scoreDetails' "
            "meta field"
        )
    if has_scores and name in SCORES:
        context.found.missing_scores |= {name} - context.scores
    elif name not in _METADATA_NAMES:
        raise MongoError(17308, f"Unsupported $meta field: {name}")
    context.found.meta_fields |= {name}
    return Call("$meta", (), partial(meta_value, name))


def _without_arguments(
    name: str, code: int, refusal: str, make: Callable[[Environment], Any], since: str | None = None
) -> None:
    """Register an operator that has a new value each time, like `$rand`; see `UNREPEATABLE`."""

    @special(name, since=since)
    def parser(spec: Any, context: Context) -> Expression:
        if code != codes.FailedToParse and type(spec) not in (dict, list):
            raise MongoError(10065, f"invalid parameter: expected an object ({name})")
        if spec != {} and (spec or code == codes.FailedToParse):
            raise MongoError(code, f"{name} {refusal}")
        context.found.unrepeatable = name
        return Call(name, (), lambda _: make(context.environment))


def _new_uuid(environment: Environment) -> Binary:
    """A random UUID (version 4), from the server's seeded generator."""
    bits = environment.chance.random.getrandbits(128) & ~(0xF << 76 | 3 << 62) | 4 << 76 | 2 << 62
    return Binary(bits.to_bytes(16), UUID_SUBTYPE)


_NOT_YET = "does not currently accept arguments"
_ONLY_EMPTY = (
    "only accepts the empty object as argument. To convert a value to an ObjectId, use $toObjectId."
)
_without_arguments("$rand", 3040501, _NOT_YET, lambda each: each.chance.random.random())
_without_arguments("$currentDate", 9428201, _NOT_YET, lambda each: each.current_date(), "8.3")
_without_arguments("$createUUID", 10081901, "does not accept arguments", _new_uuid, "8.3")
_without_arguments("$createObjectId", codes.FailedToParse, _ONLY_EMPTY, lambda _: ObjectId(), "8.3")
