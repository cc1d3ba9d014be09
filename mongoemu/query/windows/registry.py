"""The table of window functions, and the form that they share."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from operator import floordiv, sub
from typing import Any

from mongoemu.query.calendar.gregorian import MILLISECOND
from mongoemu.query.context import Context
from mongoemu.query.expressions import Expression, compile_expression
from mongoemu.query.sorting import compile_sort
from mongoemu.versions import Registry
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.errors import MongoError, failed_to_parse
from mongoemu_storage.values.types import EPOCH, Document, date_millis

Column = list[Any]

PAUSE = object()
"""Yielded in place of a result during long work, so that other clients get a turn."""


class WindowFunction:
    """`run(*columns)` takes each operand's values in one partition, and yields the rows' results.

    `ahead` is how many later rows a result depends on; None if there is no bound.
    """

    def __init__(
        self, run: Callable[..., Iterable[Any]], *operands: Expression, ahead: int | None = 0
    ) -> None:
        self.run = run
        self.ahead = ahead
        self.operands: Sequence[Expression] = operands


class Scope:
    """What a window function is compiled in: the context, and the stage's `sortBy`."""

    def __init__(self, context: Context, sort_spec: Document | None) -> None:
        self.context = context
        self.is_sorted = sort_spec is not None
        self.sort = compile_sort(sort_spec or {}, context)
        self.sorts_by_one = len(self.sort.fields) == 1

    def compile(self, spec: Any) -> Expression:
        return compile_expression(spec, self.context)

    def position(self, not_a_field: MongoError) -> Expression:
        """The one field that the stage sorts by."""
        ((path, _),) = self.sort.fields
        if path.startswith("$"):
            raise not_a_field
        return self.compile(f"${path}")


WINDOW_FUNCTIONS: Registry[Callable[[str, Document, Scope], WindowFunction]] = Registry()
"""Each takes its name, an object with that name and any `window`, and the scope."""
window_function = WINDOW_FUNCTIONS.register


def millis_of(dates: Column) -> list[int]:
    if kinds_of(dates) != {type(EPOCH)}:
        return list(map(date_millis, dates))
    return list(map(floordiv, map(sub, dates, repeat(EPOCH)), repeat(MILLISECOND)))


def refuse_other_fields(name: str, spec: Document, by_name: bool = False) -> None:
    """Only `window` may stand beside the function. Some functions give their name in the error."""
    for field in spec:
        if field == name or field == "window":
            continue
        if by_name:
            raise failed_to_parse(f"{name} got unexpected argument: {field}")
        if field in WINDOW_FUNCTIONS:
            raise failed_to_parse("Cannot specify two functions in window function spec")
        raise failed_to_parse(f"Window function found an unknown argument: {field}")
