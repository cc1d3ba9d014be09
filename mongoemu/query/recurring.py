"""Sorts and projections that are only names with whole numbers. An application has few of them.

What they compile to holds nothing of an operation, so it is made once for all.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, TypeVar

from mongoemu.query.context import NO_OPERATION, Context
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.types import Document

Compiled = TypeVar("Compiled")

_LONGEST_NAMES = 1000


class Recurring(Generic[Compiled]):
    """Wraps a compiler. `kinds` are the types of value that it treats alike when they are equal."""

    def __init__(self, compile: Callable[[Document, Context], Compiled], *kinds: type) -> None:
        self._compile = compile
        self._kinds = frozenset(kinds)
        self._compiled = lru_cache(256)(self._compile_items)

    def __call__(self, spec: Document) -> Compiled | None:
        """None if the specification is not that plain."""
        if not self._kinds.issuperset(map(type, spec.values())):
            return None
        names = "".join(spec)
        if "$" in names or len(names) > _LONGEST_NAMES:
            return None
        return self._compiled(*spec.items())

    def _compile_items(self, *items: tuple[str, Any]) -> Compiled:
        return self._compile(dict(items), Context(NO_OPERATION, Namespace("", "")))
