"""The functions of `$setWindowFields`. Each turns a partition's columns into a new column."""

from typing import Any

from mongoemu.query.windows import accumulation, calculus, gaps, ranks, scaling  # noqa: F401
from mongoemu.query.windows.registry import WINDOW_FUNCTIONS, Scope, WindowFunction
from mongoemu_storage.values.errors import failed_to_parse

__all__ = ["WINDOW_FUNCTIONS", "Scope", "WindowFunction", "compile_window_function"]


def compile_window_function(field: str, spec: Any, scope: Scope) -> WindowFunction:
    if type(spec) is not dict:
        raise failed_to_parse(f"The field '{field}' must be an object")
    for name in spec:
        if parser := WINDOW_FUNCTIONS.find(name, scope.context.profile.version):
            return parser(name, spec, scope)
        if name.startswith("$"):
            raise failed_to_parse(f"Unrecognized window function, {name}")
    first = next(iter(spec), "")
    raise failed_to_parse("Expected a $-prefixed window function" + (first and f", {first}"))
