"""Comparison operators. Unlike those of filters, they compare values of any two types."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from operator import eq, ge, gt, le, lt, ne
from typing import Any

from bson import Decimal128, Int64, ObjectId

from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import is_constant
from mongoemu.query.expressions.registry import call, operator, parse_operands, special
from mongoemu.query.expressions.tree import Constant, Expression
from mongoemu_storage.values.columns import kinds_of, with_native_decimals
from mongoemu_storage.values.order import Collator, compare, natively_ordered, order_key
from mongoemu_storage.values.types import Missing

_INTS, _STRINGS = frozenset({int}), frozenset({str})
_EXACT = frozenset({int, Int64, Decimal})
_PLAINLY_EQUAL = frozenset({str, int, Int64, ObjectId, type(None), Missing})
_FEW = 32
_TESTS = {"$eq": eq, "$ne": ne, "$gt": gt, "$gte": ge, "$lt": lt, "$lte": le}
# "" is the name of a path or a constant.
_COMPARING = frozenset({"", *_TESTS, "$and", "$or", "$not", "$ifNull"})


def python_orders(values: list[Any], collator: Collator | None) -> bool:
    """Whether Python's own order and equality are MongoDB's for these values."""
    kinds = kinds_of(values) if len(values) > _FEW else set(map(type, values))
    return kinds <= _INTS or (collator is None and kinds == _STRINGS)


def only_compares(expressions: Iterable[Expression]) -> bool:
    """Whether the expressions are so cheap that evaluating them beats splitting the batch."""
    return all(
        node.name in _COMPARING or (node.name == "$in" and type(node.operands[1]) is Constant)
        for expression in expressions
        for node in expression.walk()
    )


def _with_decimals(values: list[Any]) -> list[Any]:
    if is_constant(values):
        return with_native_decimals(values[:1]) * len(values)
    return with_native_decimals(values)


def _register(name: str, holds: Callable[[Any, Any], bool]) -> None:
    @special(name)
    def parser(spec: Any, context: Context) -> Expression:
        collator = context.collator

        def test(left: Any, right: Any) -> bool:
            kind, other = type(left), type(right)
            if kind is str:
                if other is str and collator is None:
                    return holds(left, right)
            elif (kind is int or (kind is float and left == left)) and (
                other is int or (other is float and right == right)
            ):
                return holds(left, right)
            return holds(order_key(left, collator), order_key(right, collator))

        def test_columns(*columns: list[Any]) -> list[Any] | None:
            kinds = kinds_of(columns[0]) | kinds_of(columns[1])
            if holds in (eq, ne) and kinds <= _PLAINLY_EQUAL:
                native = collator is None
            elif Decimal128 in kinds:
                columns = tuple(map(_with_decimals, columns))
                native = all(kinds_of(column) <= _EXACT for column in columns)
            else:
                native = all(natively_ordered(column, kinds, collator) for column in columns)
            return list(map(holds, *columns)) if native else None

        return call(name, test, parse_operands(name, spec, context, 2), columnwise=test_columns)


for _name, _holds in _TESTS.items():
    _register(_name, _holds)


@operator("$cmp", 2, collated=True)
def three_way(collator: Collator | None, left: Any, right: Any) -> int:
    return compare(left, right, collator)
