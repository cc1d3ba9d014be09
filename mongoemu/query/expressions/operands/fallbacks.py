"""`onNull` and `onError`, which are evaluated only for the documents that need them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from mongoemu.query.expressions.columns.columnwise import (
    Columnwise,
)
from mongoemu.query.expressions.operands.settings import configured
from mongoemu.query.expressions.registry import ABSENT, Function
from mongoemu.query.expressions.tree import Call, Constant, Expression
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document


class Fallbacks:
    """An operator's `onNull` and `onError`. Its function returns one of these to select it."""

    __slots__ = ("_deferred", "_fold", "_on_error", "on_null")

    def __init__(
        self, on_null: Expression, on_error: Expression | None = None, fold: bool = True
    ) -> None:
        self._fold = fold
        given = [item for item in (on_null, on_error) if item is not None]
        self._deferred = [item for item in given if type(item) is not Constant]
        self.on_null = _answer(on_null, None)
        self._on_error = ABSENT if on_error is None else _answer(on_error, ABSENT)

    def catching(self, function: Function) -> Function:
        """The function, giving `onError` for its own conversion failures but not its operands'."""
        on_error = self._on_error
        if on_error is ABSENT:
            return function

        def guarded(value: Any) -> Any:
            try:
                return function(value)
            except MongoError as error:
                if error.code != codes.ConversionFailure:
                    raise
                return on_error

        return guarded

    def around(
        self,
        name: str,
        configure: Callable[..., Function],
        subject: Expression,
        settings: Sequence[Expression],
        checks: Sequence[Function] = (),
        columnwise: Callable[..., Columnwise | None] | None = None,
    ) -> Expression:
        """The expression `configure(self, *settings)(subject)`, with its fallbacks."""
        bound, settled = partial(configure, self), not self._deferred
        expression = configured(
            name,
            bound,
            [subject],
            settings,
            checks,
            null=False,
            fold=settled and self._fold,
            columnwise=columnwise,
        )
        if settled:
            return expression
        attempt = expression.evaluate

        def evaluate(document: Document) -> Any:
            value = attempt(document)
            return value.evaluate(document) if isinstance(value, Expression) else value

        return Call(name, [expression, *self._deferred], evaluate)


def _answer(fallback: Expression, default: Any) -> Any:
    if type(fallback) is not Constant:
        return fallback
    return default if fallback.value is ABSENT else fallback.value
