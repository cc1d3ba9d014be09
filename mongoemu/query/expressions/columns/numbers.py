"""Arithmetic on whole columns. Between operators, a Decimal128 stays a Python `Decimal`."""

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
"""A column of values and their types. `Decimal`s are never mixed with other types."""

DECIMALS: set[type] = {Decimal}


class Calculation(Call):
    """An arithmetic operator. `calculate` works on whole columns; if it returns None, `general` is
    called for each row."""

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
    """The column as operands for `DECIMAL128`'s methods; None if it has non-numbers."""
    if kinds == DECIMALS:
        return values
    if not kinds <= NATIVE_NUMBERS:
        return None
    if float not in kinds:
        return values
    if is_constant(values):
        return [as_decimal(values[0])] * len(values)
    return list(map(as_decimal, values))
