"""`$and`, `$or` and `$not`."""

from itertools import compress, repeat
from operator import not_
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import interleaved, natively, truths_of
from mongoemu.query.expressions.logic.comparison import only_compares
from mongoemu.query.expressions.registry import operator, parse_operands, special
from mongoemu.query.expressions.tree import Call, Constant, Expression
from mongoemu_storage.values.types import Document, is_true


def _register(name: str, decisive: bool) -> None:
    """Register `$and` or `$or`. The first operand whose truth is `decisive` decides the result."""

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

        def batch(documents: list[Document]) -> list[Any]:
            if only_compares(operands):
                columns = [truths_of(operand.view(documents)) for operand in operands]
                return list(map(any if decisive else all, zip(*columns)))
            steps = []
            for operand in operands[:-1]:
                truths = truths_of(operand.view(documents))
                steps.append(undecided := list(map(not_, truths)) if decisive else truths)
                documents = list(compress(documents, undecided))
            results = list(truths_of(operands[-1].view(documents)))
            for undecided in reversed(steps):
                results = interleaved(undecided, results, repeat(decisive))
            return results

        operation = Call(name, operands, evaluate, batch)
        if (
            operation.failure is None
            and context.optimizes
            and any(
                type(operand) is Constant and is_true(operand.value) is decisive
                for operand in operands
            )
        ):
            return Constant(decisive)
        return operation.folded()


_register("$and", decisive=False)
_register("$or", decisive=True)


@operator("$not", columnwise=natively(not_, bool))
def negate(value: Any) -> bool:
    return not is_true(value)
