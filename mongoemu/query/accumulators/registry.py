"""The table of accumulators, and what each is made of: an argument, and a state for each group."""

from collections.abc import Callable
from typing import Any, TypeVar

from mongoemu.query.context import Context
from mongoemu.query.expressions import Expression, compile_expression
from mongoemu.versions import Registry, Span
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document

Reducer = Callable[[list[Any]], Any]


class State:
    """One accumulator's running state for one group."""

    __slots__ = ()

    def extend(self, values: list[Any]) -> None:
        """Take the next values, at least one. `MISSING` may be among them."""
        raise NotImplementedError

    def value(self) -> Any:
        """The result so far, never `MISSING`. Later values do not change it."""
        raise NotImplementedError


class Accumulator:
    """A compiled accumulator."""

    positional = False
    """Whether `$bucketAuto` gives it documents in the order of the input, not of their keys."""
    position_of: Callable[[Document], int] | None = None
    """In `$bucketAuto`, a document's place in the input."""

    def __init__(self, name: str, spec: Any, context: Context) -> None:
        self.name = name
        self.argument: Expression = compile_expression(spec, context)
        self.collator = context.collator
        self.profile = context.profile

    @property
    def needs_positions(self) -> bool:
        """Whether `inputs` pairs each value with its document's position, in `$bucketAuto`."""
        return False

    def inputs(self, documents: list[Document]) -> list[Any]:
        """The value to accumulate for each document."""
        return self.argument.column(documents)

    def start(self, group_id: Any) -> State:
        raise NotImplementedError

    def shortcut(self, kinds: set[type]) -> Reducer | None:
        """A function that reduces a small group of these types with no `State`, or None."""
        return None

    def reduce(self, values: list[Any], group_id: Any = None) -> Any:
        state = self.start(group_id)
        if values:
            state.extend(values)
        return state.value()


Parser = Callable[[str, Any, Context], Accumulator]
_P = TypeVar("_P", bound=Parser)

ACCUMULATORS: Registry[Parser] = Registry()


def accumulator(
    *names: str, since: str | None = None, until: str | None = None
) -> Callable[[_P], _P]:
    """Register a subclass of `Accumulator`, or a function that makes one."""

    def register(parser: _P) -> _P:
        for name in names:
            ACCUMULATORS.add(name, parser, Span(since, until))
        return parser

    return register


def named_arguments(name: str, spec: Any, code: int) -> Document:
    if type(spec) is not dict:
        raise MongoError(code, f"specification must be an object; found {name}: {render(spec)}")
    return spec
