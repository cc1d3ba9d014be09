"""The operators for encrypted strings, which mongoemu refuses by name."""

from functools import partial
from typing import Any, NoReturn

from mongoemu.query.context import Context
from mongoemu.query.expressions.registry import special
from mongoemu_storage.values.errors import unsupported

MISSING_OPERATORS = (
    "$encStrContains",
    "$encStrEndsWith",
    "$encStrNormalizedEq",
    "$encStrStartsWith",
)


def _refuse(name: str, spec: Any, context: Context) -> NoReturn:
    raise unsupported(f"{name}, an operator for encrypted fields")


for _name in MISSING_OPERATORS:
    special(_name, since="8.3")(partial(_refuse, _name))
