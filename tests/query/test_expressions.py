"""What recorded cases cannot show: dependencies, the batch path, and limits on memory and time."""

import pytest

from mongoemu.query.context import Context, Variable
from mongoemu.query.expressions import Constant, compile_expression
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from tests.compat.cases import expression_operands
from tests.compat.notation import show

MEGABYTE = {"text": "x" * 2**20, "zero": 0, "data": bytes(2**23)}


class Unhurried:
    def check_interrupt(self):
        pass


class OutOfTime:
    def check_interrupt(self):
        raise MongoError(codes.MaxTimeMSExpired, "operation exceeded time limit")


def compiled(spec, environment=Unhurried, **variables):
    return compile_expression(spec, Context(environment(), None).scope(variables))


def outcome(action, *arguments):
    try:
        return show(action(*arguments))
    except MongoError as error:
        return error.code


def count_to(end):
    return {"$range": ["$zero", end]}


def test_an_expression_tells_what_it_reads():
    outer = Variable()
    spec = {"$map": {"input": "$a.b", "in": {"$eq": ["$$this", ["$$ROOT.c", "$$outer.d"]]}}}
    expression = compiled(spec, outer=outer)
    assert expression.paths() == {("a", "b"), ("c",)}
    assert outer in expression.variables()


def test_an_operator_shows_its_name_and_folded_operands():
    expression = compiled({"$eq": ["$a", {"$concat": ["x", "y"]}]})
    path, constant = expression.operands
    assert (expression.name, path.path) == ("$eq", ("a",))
    assert (type(constant), constant.value) == (Constant, "xy")


@pytest.mark.parametrize("operator", expression_operands.POSITIONAL)
def test_a_batch_gives_what_its_documents_give_one_by_one(operator):
    operands = expression_operands.POSITIONAL[operator]
    for place, usual in enumerate(operands):
        expression = compiled({operator: [*operands[:place], "$v", *operands[place + 1 :]]})
        for value in expression_operands.DOCUMENT.values():
            documents = [{"v": usual}, {"v": value}, {}]
            one_by_one = outcome(list, map(expression.evaluate, documents))
            assert outcome(expression.column, documents) == one_by_one


@pytest.mark.parametrize("wrap", [str, lambda text: {"$literal": text}])
def test_a_string_literal_of_16_megabytes_is_refused(wrap):
    assert outcome(compiled, wrap("é" * 2**23)) == 16493


def accumulate(steps, step):
    return {"$reduce": {"input": count_to(steps), "initialValue": [1], "in": step}}


@pytest.mark.parametrize(
    ("spec", "code"),
    [
        (count_to(2**31 - 1), codes.ExceededMemoryLimit),
        ({"$concat": ["$text"] * 16}, 16493),
        ({"$convert": {"input": "$data", "to": "string", "format": "hex"}}, 241),
        ({"$replaceAll": {"input": "$text", "find": "x", "replacement": "$text"}}, 13548),
        ({"$map": {"input": count_to(10**4), "in": "$text"}}, codes.ExceededMemoryLimit),
        (accumulate(99, {"$concatArrays": ["$$value", "$$value"]}), codes.ExceededMemoryLimit),
        (accumulate(10**4, ["$$value"]), codes.Overflow),
    ],
)
def test_a_result_too_big_is_refused_before_it_is_made(spec, code):
    assert outcome(compiled(spec).evaluate, MEGABYTE) == code


@pytest.mark.parametrize(
    "spec",
    [
        {"$map": {"input": count_to(100), "in": 1}},
        {"$filter": {"input": count_to(100), "cond": 1}},
        accumulate(100, 1),
    ],
)
def test_a_long_loop_can_be_interrupted(spec):
    assert outcome(compiled(spec, OutOfTime).evaluate, MEGABYTE) == codes.MaxTimeMSExpired
