"""`$minMaxScaler`: a value's place between the lowest and the highest of its window."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

from mongoemu.query.expressions import compile_constant
from mongoemu.query.expressions.arithmetic.basic import divide_values
from mongoemu.query.expressions.parser import check_stable_api
from mongoemu.query.fields import OBJECT, Fields, anything
from mongoemu.query.numbers import add, as_double, multiply, subtract
from mongoemu.query.windows import sliding
from mongoemu.query.windows.bounds import Span, Window, parse_window
from mongoemu.query.windows.plain_numbers import OUTDOES, moving
from mongoemu.query.windows.registry import PAUSE, Column, Scope, WindowFunction, window_function
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.errors import MongoError, failed_to_parse
from mongoemu_storage.values.order import compare, natively_ordered, order_key
from mongoemu_storage.values.types import NUMBER_TYPES, Document, is_nullish, type_name

_NAME = "$minMaxScaler"
_ARGUMENTS = Fields({"input": anything, "min": anything, "max": anything}, required=("input",))
_SPEC = Fields({_NAME: _ARGUMENTS, "window": OBJECT}, required=(_NAME,))
_HAS_OWN_ROW = (
    f"(the current doc), as {_NAME} must ensure that the current document being processed is "
    "always within the configured window."
)
_MET_AHEAD = "min_max_scaler::MinAndMax must be provided with numeric Value types upon construction"


def _scale(arguments: Document, scope: Scope) -> list[Any]:
    """The results for the lowest and the highest value."""
    if ("min" in arguments) != ("max" in arguments):
        raise failed_to_parse(
            f"Only one of 'min' and 'max' were specified as an argument to {_NAME}. "
            "Neither or both must be specified"
        )
    ends = []
    for name, default in (("min", 0), ("max", 1)):
        end = compile_constant(arguments.get(name, default), scope.context)
        if end is None or type(end.value) not in NUMBER_TYPES:
            expected = "a constant" if end is None else "a numeric type"
            raise failed_to_parse(f"'{name}' argument to {_NAME} must be {expected}")
        ends.append(end.value)
    if compare(*ends) >= 0:
        raise failed_to_parse(
            f"the 'max' must be strictly greater than 'min', as arguments to {_NAME}"
        )
    return ends


def _check_window(window: Window) -> None:
    for side, bound, words, sign in (
        ("Lower", window.lower, "greater", 1),
        ("Upper", window.upper, "less", -1),
    ):
        if type(bound) in NUMBER_TYPES and as_double(bound) * sign > 0:
            raise failed_to_parse(
                f"{side} specified bound cannot be {words} than 0 {_HAS_OWN_ROW} "
                f"{side} specified bound = {as_double(bound):f}"
            )


def _extremes(name: str, column: Column, spans: list[Span]) -> Iterator[Any]:
    if spans[0] == spans[-1] and natively_ordered(column, kinds_of(column), None):
        return repeat((min if name == "$min" else max)(column))
    state = sliding.SlidingExtreme(lambda new: [(order_key(n), n) for n in new], OUTDOES[name])
    values = moving(name, column, spans) or sliding.slide(state, column, spans)
    return (value for value in values if value is not PAUSE)


@window_function(_NAME, since="8.3")
def _parse(name: str, spec: Document, scope: Scope) -> WindowFunction:
    check_stable_api(name, scope.context)
    spec = _SPEC(spec, "root")
    arguments, window = spec[name], parse_window(spec, scope)
    _check_window(window)
    bottom, top = _scale(arguments, scope)
    height = subtract(top, bottom)
    by_range = "range" in spec.get("window", ())
    code = 10487000 if window.lower is not None else 10487004 if by_range else 10487001

    def scaled(value: Any, lowest: Any, highest: Any) -> Any:
        if compare(lowest, highest) == 0:
            return bottom
        share = divide_values(subtract(value, lowest), subtract(highest, lowest))
        return add(multiply(share, height), bottom)

    def run(column: Column, positions: Column) -> Iterator[Any]:
        spans, kinds = list(window.spans(positions)), kinds_of(column)
        if not kinds <= NUMBER_TYPES:
            row = next(n for n, value in enumerate(column) if type(value) not in NUMBER_TYPES)
            if code == 10487000 and row and spans[row - 1][1] > row and not is_nullish(column[row]):
                raise MongoError(9522903, _MET_AHEAD)
            found = type_name(column[row])
            message = f"'input' argument to {name} must evaluate to a numeric type, got: {found}"
            raise MongoError(code, message)
        lows, highs = (_extremes(extreme, column, spans) for extreme in ("$min", "$max"))
        return map(scaled, column, lows, highs)

    return WindowFunction(
        run, scope.compile(arguments["input"]), window.position, ahead=window.ahead
    )
