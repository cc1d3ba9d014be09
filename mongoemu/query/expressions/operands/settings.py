"""Operators with settings, such as a format or a time zone, that are nearly always constant."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from mongoemu.query.expressions.columns.columnwise import Columnwise
from mongoemu.query.expressions.registry import Function, call
from mongoemu.query.expressions.tree import Constant, Expression, unfoldable
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import is_nullish


def configured(
    name: str,
    configure: Callable[..., Function],
    subjects: Sequence[Expression],
    settings: Sequence[Expression],
    checks: Sequence[Callable[[Any], object]] = (),
    *,
    null: bool = True,
    fold: bool = True,
    turns: Sequence[int] = (),
    columnwise: Callable[..., Columnwise | None] | None = None,
) -> Expression:
    """The expression `configure(*settings)(*subjects)`. Constant settings are configured once.

    `checks` validate the first few settings at parse time if they are constant, as mongod does.
    With `null`, a null among those makes the whole expression null. `turns` (see `call`) numbers
    the subjects and then the settings. `columnwise` is called with the settings, like `configure`.
    """
    count = len(subjects)

    def general(*values: Any) -> Any:
        return configure(*values[count:])(*values[:count])

    expression = call(name, general, [*subjects, *settings], fold=fold, turns=turns)
    if type(expression) is Constant or expression.failure is not None:
        return expression
    for check, setting in zip(checks, settings):
        if type(setting) is not Constant:
            continue
        if not is_nullish(setting.value):
            try:
                check(setting.value)
            except MongoError as error:
                return unfoldable(expression, error)
        elif null:
            return Constant(None)
    constants = [setting.value for setting in settings if type(setting) is Constant]
    if len(constants) == len(settings):
        with suppress(MongoError):  # mongod reports it at the first document, if there is one
            function = configure(*constants)
            quick = columnwise and columnwise(*constants)
            return call(name, function, subjects, fold=fold, turns=turns, columnwise=quick)
    return expression
