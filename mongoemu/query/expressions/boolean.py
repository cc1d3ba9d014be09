"""`$and`, `$or` and `$not`."""

from typing import Any

from mongoemu.query.context import UNOPTIMIZED, Context
from mongoemu.query.expressions.registry import operator, parse_operands, special
from mongoemu.query.expressions.tree import Constant, Expression, Operation
from mongoemu_storage.values import Document, is_true


def _register(name: str, decisive: bool) -> None:
    """The first operand whose truth is `decisive` ends the evaluation, and that is the result."""

    @special(name)
    def parser(spec: Any, context: Context) -> Expression:
        operands = parse_operands(name, spec, context)
        readers = [operand.evaluate for operand in operands]
        otherwise = not decisive

        def evaluate(document: Document) -> bool:
            for read in readers:
                value = read(document)
                if value is decisive or (value is not otherwise and is_true(value) is decisive):
                    return decisive
            return otherwise

        def batch(documents: list[Document]) -> list[bool]:
            results = [decisive] * len(documents)
            undecided = list(range(len(documents)))
            for operand in operands:
                values = operand.column([documents[place] for place in undecided])
                undecided = [
                    place
                    for place, value in zip(undecided, values)
                    if value is otherwise or (value is not decisive and is_true(value) is otherwise)
                ]
            for place in undecided:
                results[place] = otherwise
            return results

        operation = Operation(name, operands, evaluate, batch)
        if (
            operation.failure is None
            and UNOPTIMIZED not in context.features
            and any(
                type(operand) is Constant and is_true(operand.value) is decisive
                for operand in operands
            )
        ):
            return Constant(decisive)
        return operation.folded()


_register("$and", decisive=False)
_register("$or", decisive=True)


@operator("$not")
def negate(value: Any) -> bool:
    return not is_true(value)
