"""`$median` and `$percentile`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from mongoemu.query.accumulators.registry import Accumulator, State, accumulator
from mongoemu.query.accumulators.sums import doubles_in
from mongoemu.query.accumulators.tdigest import TDigest, rank_of
from mongoemu.query.context import Context
from mongoemu.query.expressions import Constant, compile_expression
from mongoemu.query.expressions.arrays.ordering import named_arguments
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.fields import STRING, Fields, anything
from mongoemu.query.numbers import as_double
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import NUMBER_TYPES

_ARGUMENTS = {
    "$median": Fields({"input": anything, "method": STRING}, ("input", "method")),
    "$percentile": Fields(
        {"input": anything, "method": STRING, "p": anything}, ("input", "method", "p")
    ),
}
_NOT_OBJECT = {"$median": 7436100, "$percentile": 7429703}


class Quantiles:
    """The arguments of `$median` or `$percentile`, as an accumulator or as an expression."""

    def __init__(self, name: str, spec: Any, context: Context, not_object: int) -> None:
        arguments = _ARGUMENTS[name](named_arguments(name, spec, not_object), name)
        if arguments["method"] != "approximate":
            raise bad_value("Currently only 'approximate' can be used as percentile 'method'.")
        self.input = arguments["input"]
        self.single = name == "$median"
        self.fractions = [0.5] if self.single else _parse_fractions(arguments["p"], context)

    def answer(self, at: Callable[[float], float | None]) -> Any:
        return at(0.5) if self.single else list(map(at, self.fractions))

    def of_sorted(self, numbers: Sequence[float]) -> Any:
        count = len(numbers)
        return self.answer(lambda fraction: numbers[rank_of(fraction, count)] if count else None)


def _parse_fractions(spec: Any, context: Context) -> list[float]:
    def refusal(code: int, value: Any) -> MongoError:
        wanted = "The $percentile 'p' field must be an array of numbers from [0.0, 1.0]"
        return MongoError(code, f"{wanted}, but found: {render_value(value)}")

    expression = compile_expression(spec, context, folding=None)
    if type(expression) is not Constant:
        raise MongoError(
            7750300,
            "The $percentile 'p' field must be an array of constant values, "
            f"but found value: {render(spec)}.",
        )
    if type(expression.value) is not list or not expression.value:
        raise refusal(7750301, expression.value)
    for fraction in expression.value:
        if type(fraction) not in NUMBER_TYPES:
            raise refusal(7750302, fraction)
        if as_double(fraction) < 0 or as_double(fraction) > 1:
            raise refusal(7750303, as_double(fraction))
    return list(map(as_double, expression.value))


def ranked_numbers(values: list[Any]) -> list[float]:
    """The numbers that a percentile ranks: all but NaN, as doubles."""
    return [number for number in doubles_in(values) if number == number]


class _Estimate(State):
    __slots__ = ("above", "below", "digest", "quantiles")

    def __init__(self, quantiles: Quantiles) -> None:
        self.quantiles = quantiles
        self.digest = TDigest()
        self.below = self.above = 0  # counts of -Infinity and +Infinity

    def extend(self, values: list[Any]) -> None:
        numbers = doubles_in(values)
        finite = list(filter(math.isfinite, numbers))
        if len(finite) < len(numbers):
            self.below += numbers.count(-math.inf)
            self.above += numbers.count(math.inf)
        self.digest.extend(finite)

    def value(self) -> Any:
        self.digest.flush()
        return self.quantiles.answer(self._at)

    def _at(self, fraction: float) -> float | None:
        digest = self.digest
        count = self.below + digest.count + self.above
        if not count:
            return None
        if fraction == 0:
            return -math.inf if self.below else digest.lowest
        if fraction == 1:
            return math.inf if self.above else digest.highest
        rank = rank_of(fraction, count) - self.below
        return digest.at_rank(rank) if 0 <= rank < digest.count else math.copysign(math.inf, rank)


@accumulator("$median", "$percentile")
class QuantilesOf(Accumulator):
    def __init__(self, name: str, spec: Any, context: Context) -> None:
        self.quantiles = Quantiles(name, spec, context, _NOT_OBJECT[name])
        super().__init__(name, self.quantiles.input, context)

    def start(self, group_id: Any) -> State:
        return _Estimate(self.quantiles)
