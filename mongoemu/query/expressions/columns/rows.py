"""Evaluates a body that reads variables as one column: their values travel in the rows."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from mongoemu.query.context import Context, Variable
from mongoemu.query.expressions.parser import parse
from mongoemu.query.expressions.tree import Element, ElementPath, Expression, FieldPath


def fits_rows(body: Expression) -> bool:
    """It cannot be given a whole document, which would have to lose its metadata."""
    return not body.costly and not any(
        node.name == "$meta" or (type(node) is FieldPath and not node.path) for node in body.walk()
    )


class Rows:
    """A row is a document and each variable's value, or one value if the body reads no more."""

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
        """Compiled a second time, and only once a batch needs it."""
        # Folding may give way to another thread, and Python 3.11's `cached_property` holds a lock.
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
