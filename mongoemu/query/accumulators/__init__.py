"""Accumulators, written once for `$group`, the bucket stages, windows and expressions."""

from typing import Any

from bson import Int64

from mongoemu.query.accumulators import (  # noqa: F401 (they register)
    containers,
    extremes,
    javascript,
    percentiles,
    positions,
    sums,
)
from mongoemu.query.accumulators.registry import ACCUMULATORS, Accumulator, State
from mongoemu.query.context import Context
from mongoemu.query.expressions.operands.positions import coerce_to_long
from mongoemu.query.paths import check_field_name
from mongoemu_storage.values.errors import MongoError, unsupported
from mongoemu_storage.values.render import render

__all__ = ["ACCUMULATORS", "Accumulator", "State", "compile_accumulated_field"]


def compile_accumulated_field(field: str, spec: Any, context: Context) -> Accumulator:
    """One output of a grouping stage: `total: {$sum: "$price"}`."""
    name = next(iter(spec), "") if type(spec) is dict else ""
    if name[:1] != "$":
        raise MongoError(40234, f"The field '{field}' must be an accumulator object")
    if "." in field:
        raise MongoError(40235, f"The field name '{field}' cannot contain '.'")
    if field[:1] == "$":
        raise MongoError(40236, f"The field name '{field}' cannot be an operator name")
    check_field_name(field)
    if len(spec) != 1:
        message = f"The field '{field}' must specify one accumulator: {field}: {render(spec)}"
        raise MongoError(40238, message)
    if type(spec[name]) is list:
        raise MongoError(40237, f"The {name} accumulator is a unary operator")
    if name.startswith("$_internal"):
        raise unsupported(f"the internal accumulator {name}")
    if ACCUMULATORS.find(name, context.profile.version) is None:
        raise MongoError(15952, f"unknown group operator '{name}'")
    if name == "$sum" and type(spec[name]) is float and context.profile.plain_constant_sums:
        return sums.ConstantSum(name, spec[name], context)
    operand = spec[name]
    if context.profile.rewrites_n_of_one and name in ("$firstN", "$lastN", "$topN", "$bottomN"):
        operand = _with_rounded_n(name, operand)
    return ACCUMULATORS[name](name, operand, context)


def _with_rounded_n(name: str, operand: Any) -> Any:
    """The effects of mongod's rewrite for an `n` of 1, which also drops a fraction of `n`."""
    if type(operand) is not dict or type(operand.get("n")) not in (int, Int64, float):
        return operand
    try:
        if coerce_to_long(operand["n"]) != 1:
            return operand
        if type(operand.get("input")) is list:
            raise MongoError(40237, f"The {name[:-1]} accumulator is a unary operator")
    except MongoError as error:
        raise error.within("Failed to optimize pipeline") from None
    return operand | {"n": 1}
