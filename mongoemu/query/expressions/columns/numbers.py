"""Arithmetic on whole columns, in which decimals stay Python's from one operator to the next."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from bson import Decimal128

from mongoemu.query.expressions.columns.columnwise import Columnwise, is_constant
from mongoemu.query.expressions.tree import Call, Constant, Evaluator, Expression
from mongoemu.query.numbers import as_decimal, to_decimal128s
from mongoemu_storage.values.columns import kinds_of, with_native_decimals
from mongoemu_storage.values.order import NATIVE_NUMBERS
from mongoemu_storage.values.types import Document

Numbers = tuple[list[Any], set[type]]
"""A column and its types. It holds `Decimal`s only if it holds nothing else."""

DECIMALS: set[type] = {Decimal}


class Calculation(Call):
    """`calculate` takes the operands' `Numbers`. Its None leaves each row to `general`."""

    __slots__ = ("_calculate", "_general")

    def __init__(
        self,
        name: str,
        operands: Sequence[Expression],
        evaluate: Evaluator,
        calculate: Columnwise,
        general: Callable[..., Any],
    ) -> None:
        super().__init__(name, operands, evaluate, lambda rows: _packed(self.unpacked(rows)))
        self._calculate, self._general = calculate, general

    def unpacked(self, documents: list[Document]) -> list[Any]:
        operands = [_numbers(operand, documents) for operand in self.operands]
        return self._calculate(*operands) or list(
            map(self._general, *[_packed(values) for values, _ in operands])
        )


def _numbers(operand: Expression, documents: list[Document]) -> Numbers:
    if type(operand) is Constant:
        value = operand.value
        value = as_decimal(value) if type(value) is Decimal128 else value
        return [value] * len(documents), {type(value)}
    values = (operand.unpacked if type(operand) is Calculation else operand.view)(documents)
    kinds = kinds_of(values)
    if kinds == {Decimal128} and kinds_of(native := with_native_decimals(values)) == DECIMALS:
        return native, DECIMALS
    return values, kinds


def _packed(values: list[Any]) -> list[Any]:
    return to_decimal128s(values) if type(values[0]) is Decimal else values


def as_decimals(values: list[Any], kinds: set[type]) -> list[Any] | None:
    """Operands for a decimal context's methods, which take integers as they are."""
    if kinds == DECIMALS:
        return values
    if not kinds <= NATIVE_NUMBERS:
        return None
    if float not in kinds:
        return values
    if is_constant(values):
        return [as_decimal(values[0])] * len(values)
    return list(map(as_decimal, values))
