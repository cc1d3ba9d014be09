"""Operators with settings, such as a format or a time zone, that are nearly always constant."""

from collections.abc import Callable, Sequence
from typing import Any

from mongoemu.query.expressions.registry import Function, call
from mongoemu.query.expressions.tree import Constant, Expression, Operation
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import is_nullish


def configured(
    name: str,
    configure: Callable[..., Function],
    subjects: Sequence[Expression],
    settings: Sequence[Expression],
    checks: Sequence[Callable[[Any], object]] = (),
) -> Expression:
    """`configure(*settings)(*subjects)`, configured only once if the settings are constant.

    mongod checks some constant settings before it reads a document: `checks` has one for each.
    """
    count = len(subjects)

    def general(*values: Any) -> Any:
        return configure(*values[count:])(*values[:count])

    expression = call(name, general, [*subjects, *settings])
    if not isinstance(expression, Operation) or expression.failure is not None:
        return expression
    try:
        for check, setting in zip(checks, settings):
            if type(setting) is Constant and not is_nullish(setting.value):
                check(setting.value)
    except MongoError as error:
        expression.failure = error
        return expression
    constants = [setting.value for setting in settings if type(setting) is Constant]
    if len(constants) == len(settings):
        try:
            return call(name, configure(*constants), subjects)
        except MongoError:
            pass  # mongod reports it at the first document, if there is one
    return expression
