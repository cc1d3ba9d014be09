"""The table of accumulators, and what each is made of: an argument, and a state for each group."""

from collections.abc import Callable
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions import Expression, compile_expression
from mongoemu.versions import Registry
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


ACCUMULATORS: Registry[Callable[[str, Any, Context], Accumulator]] = Registry()
accumulator = ACCUMULATORS.register
