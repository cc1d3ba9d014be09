"""`$cond`, `$switch` and `$ifNull`, which evaluate only the branch that they take."""

from itertools import chain, compress
from operator import getitem, not_
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import interleaved, truths_of
from mongoemu.query.expressions.logic.comparison import only_compares
from mongoemu.query.expressions.parser import parse
from mongoemu.query.expressions.registry import (
    PARAMETERS,
    Arguments,
    Wording,
    parse_operands,
    special,
)
from mongoemu.query.expressions.tree import Call, Constant, Expression, unfoldable
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import (
    MISSING,
    UNDEFINED,
    Document,
    is_nullish,
    is_true,
    type_name,
)

Branch = tuple[Expression, Expression]

_COND = Arguments({"if": 17080, "then": 17081, "else": 17082}, unknown=17083, wording=PARAMETERS)
_SWITCH = Arguments({"branches": None, "default": None}, 40060, 40067)
_BRANCH = Arguments(
    {"case": 40064, "then": None},
    40062,
    40063,
    Wording(
        "$switch requires each branch have a 'case' expression",
        "$switch expected each branch to be an object, found: {type}",
        "$switch found an unknown argument to a branch: {name}",
    ),
)


@special("$cond")
def cond(spec: Any, context: Context) -> Expression:
    if type(spec) is dict:
        operands = _COND.parse("$cond", spec, context)
    else:
        operands = parse_operands("$cond", spec, context, 3)
    case, then, otherwise = operands
    test, first, second = case.evaluate, then.evaluate, otherwise.evaluate

    def evaluate(document: Document) -> Any:
        value = test(document)
        if value is True or (value is not False and is_true(value)):
            return first(document)
        return second(document)

    operation = Call(
        "$cond", operands, evaluate, lambda documents: _choose([(case, then)], otherwise, documents)
    )
    if type(case) is Constant and operation.failure is None:
        return then if is_true(case.value) else otherwise
    return operation


@special("$switch")
def switch(spec: Any, context: Context) -> Expression:
    branches = _parse_branches(_SWITCH.check("$switch", spec).get("branches", []), context)
    default = parse(spec["default"], context) if "default" in spec else None
    if not branches:
        raise MongoError(40068, "$switch requires at least one branch")
    if not context.optimizes or (default is not None and default.failure is not None):
        return _switch(branches, default)
    live: list[Branch] = []
    for case, then in branches:
        if type(case) is not Constant:
            live.append((case, then))
        elif is_true(case.value):
            default = then
            break
    if live:
        return _switch(live, default)
    message = (
        "Cannot execute a switch statement where all the cases evaluate to false without a default"
    )
    return default or unfoldable(_switch([], None), MongoError(40069, message))


def _parse_branches(specs: Any, context: Context) -> list[Branch]:
    if type(specs) is not list:
        message = f"$switch expected an array for 'branches', found: {type_name(specs)}"
        raise MongoError(40061, message)
    branches = []
    for spec in specs:
        case, then = _BRANCH.parse("$switch", spec, context)
        if "then" not in spec:
            raise MongoError(40065, "$switch requires each branch have a 'then' expression.")
        branches.append((case, then))
    return branches


def _switch(branches: list[Branch], given: Expression | None) -> Expression:
    default = given or Call("$switch", (), _no_branch)
    readers = [(case.evaluate, then.evaluate) for case, then in branches]

    def evaluate(document: Document) -> Any:
        for test, result in readers:
            if is_true(test(document)):
                return result(document)
        return default.evaluate(document)

    # In the order in which mongod folds them.
    operands = [default, *(operand for branch in branches for operand in branch)]
    return Call("$switch", operands, evaluate, lambda rows: _choose(branches, default, rows))


def _no_branch(_: Document) -> Any:
    raise MongoError(
        40066,
        "$switch could not find a matching branch for an input, and no default was specified.",
    )


def _choose(branches: list[Branch], default: Expression, documents: list[Document]) -> list[Any]:
    """`$switch` for a batch: split it by branch, evaluate each part, and merge the results."""
    if only_compares([*chain.from_iterable(branches), default]):
        results = default.view(documents)
        for case, then in reversed(branches):
            pairs = zip(results, then.view(documents))
            results = list(map(getitem, pairs, truths_of(case.view(documents))))
        return results
    parts = []
    for case, then in branches:
        truths = truths_of(case.view(documents))
        parts.append((truths, then.column(list(compress(documents, truths)))))
        documents = list(compress(documents, map(not_, truths)))
    results = default.column(documents)
    for truths, values in reversed(parts):
        results = interleaved(truths, values, results)
    return results


@special("$ifNull")
def if_null(spec: Any, context: Context) -> Expression:
    operands = parse_operands("$ifNull", spec, context)
    if len(operands) < 2:
        raise MongoError(1257300, f"$ifNull needs at least two arguments, had: {len(operands)}")
    readers = [operand.evaluate for operand in operands]

    def evaluate(document: Document) -> Any:
        for read in readers:
            value = read(document)
            if value is not None and value is not MISSING and value is not UNDEFINED:
                break
        return value

    def batch(documents: list[Document]) -> list[Any]:
        values = operands[0].column(documents)
        for read in readers[1:]:
            values = [
                read(document) if value is None or value is MISSING or value is UNDEFINED else value
                for value, document in zip(values, documents)
            ]
        return values

    operation = Call("$ifNull", operands, evaluate, batch)
    given = (each for each in operands if type(each) is not Constant or not is_nullish(each.value))
    if type(first := next(given, None)) is Constant and operation.failure is None:
        return first
    return operation.folded()
