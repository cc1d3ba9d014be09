"""Evaluates the body of `$map` and the like for a batch, passing variables' values in rows."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from mongoemu.query.context import Context, Variable
from mongoemu.query.expressions.parser import parse
from mongoemu.query.expressions.tree import Element, ElementPath, Expression, FieldPath


def fits_rows(body: Expression) -> bool:
    """Whether `Rows` can evaluate the body: it is cheap, and reads neither `$$ROOT` nor `$meta`."""
    return not body.costly and not any(
        node.name == "$meta" or (type(node) is FieldPath and not node.path) for node in body.walk()
    )


class Rows:
    """A body compiled to read rows. A row holds the document and each variable's value, or is just
    the value if the body reads one variable and nothing else."""

    def __init__(self, spec: Any, body: Expression, names: list[str], context: Context) -> None:
        self._spec, self._first, self._names = spec, body, names
        self._context = context.scope({})  # a copy, since its settings may change later
        self._body: Expression | None = None

    @cached_property
    def bare(self) -> bool:
        kinds = set(map(type, self._first.walk()))
        return len(self._names) == 1 and kinds.isdisjoint((FieldPath, ElementPath))

    @property
    def body(self) -> Expression:
        """The body recompiled to read rows, on first use."""
        # Not `cached_property`: on Python 3.11 that holds a lock, and compiling may switch threads.
        if self._body is None:
            self._body = self._compile()
        return self._body

    def _compile(self) -> Expression:
        if self.bare:
            return parse(self._spec, self._context.scope({self._names[0]: Element()}))
        outer = dict.fromkeys(("CURRENT", "ROOT"), Element()) | self._context.variables
        variables: dict[str, Variable] = {
            name: Element(0, *each.places) for name, each in outer.items() if type(each) is Element
        }
        variables |= {name: Element(place) for place, name in enumerate(self._names, 1)}
        return parse(self._spec, self._context.scope(variables))

    def of(self, documents: Iterable[Any], *values: list[Any]) -> list[Any]:
        return values[0] if self.bare else list(zip(documents, *values))
