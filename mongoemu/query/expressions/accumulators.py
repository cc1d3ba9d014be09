"""Accumulators as expressions, over their operands or over the elements of one array."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from mongoemu.query.accumulators import ACCUMULATORS
from mongoemu.query.accumulators.percentiles import Quantiles, ranked_numbers
from mongoemu.query.accumulators.sums import doubles_in
from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import flattened
from mongoemu.query.expressions.parser import parse
from mongoemu.query.expressions.registry import (
    call,
    call_lazily,
    parse_operands,
    rearranged,
    special,
)
from mongoemu.query.expressions.tree import Expression
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.order import natively_ordered
from mongoemu_storage.values.types import MISSING, Missing

_EXTREMES = {"$min": min, "$max": max}
_COMMUTATIVE = ("$sum", *_EXTREMES)


def _spread(value: Any) -> list[Any]:
    return value if type(value) is list else [value]


def _parse_reduction(name: str, spec: Any, context: Context) -> Expression:
    accumulator = ACCUMULATORS[name](name, None, context)
    operands = parse_operands(name, spec, context)

    def reduce(operand_values: Iterable[Any]) -> Any:
        values = list(operand_values)
        if len(values) == 1:
            values = _spread(values[0])
        shortcut = values and accumulator.shortcut(set(map(type, values)))
        return shortcut(values) if shortcut else accumulator.reduce(values)

    def reduce_all(*columns: list[Any]) -> list[Any] | None:
        rows = columns[0] if len(columns) == 1 else list(map(list, zip(*columns)))
        if kinds_of(rows) == {list, Missing}:
            rows = [[] if row is MISSING else row for row in rows]
        if not (elements := flattened(rows)):
            return None
        kinds = kinds_of(elements)
        native = name in _EXTREMES and natively_ordered(elements, kinds, context.collator)
        if not (shortcut := _EXTREMES[name] if native else accumulator.shortcut(kinds)):
            return None
        of_nothing = accumulator.reduce([])
        return [shortcut(row) if row else of_nothing for row in rows]

    if name in _COMMUTATIVE and len(operands) > 1 and context.optimizes:
        operands = rearranged(name, reduce, operands, commutative=True)
    return call_lazily(name, reduce, operands, reduce_all)


def _parse_quantiles(name: str, not_object: int, spec: Any, context: Context) -> Expression:
    quantiles = Quantiles(name, spec, context, not_object)

    def exactly(value: Any) -> Any:
        if type(value) is not list:  # even a NaN is its own percentile
            return quantiles.of_sorted(doubles_in([value]))
        return quantiles.of_sorted(sorted(ranked_numbers(value)))

    return call(name, exactly, [parse(quantiles.input, context)], fold=False)


for _name in ("$sum", "$avg", "$min", "$max", "$stdDevPop", "$stdDevSamp"):
    special(_name)(partial(_parse_reduction, _name))
for _name, _code in (("$median", 7436201), ("$percentile", 7436200)):
    special(_name, optimized=False)(partial(_parse_quantiles, _name, _code))
