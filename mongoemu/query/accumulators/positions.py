"""Accumulators that choose values by their place: `$first`, `$last`, `$firstN` and `$lastN`."""

from operator import itemgetter
from typing import Any

from mongoemu.query.accumulators.limits import Budget, Limited, input_and_n
from mongoemu.query.accumulators.registry import Accumulator, Reducer, State, accumulator
from mongoemu.query.context import Context
from mongoemu_storage.columns import missing_as_null
from mongoemu_storage.values import Missing


class _End(State):
    __slots__ = ("chosen", "index")

    def __init__(self, index: int) -> None:
        self.index = index
        self.chosen: list[Any] = []

    def extend(self, values: list[Any]) -> None:
        if self.index or not self.chosen:
            self.chosen = missing_as_null([values[self.index]])

    def value(self) -> Any:
        return self.chosen[0] if self.chosen else None


@accumulator("$first", "$last")
class _EndOf(Accumulator):
    def __init__(self, name: str, spec: Any, context: Context) -> None:
        super().__init__(name, spec, context)
        self.index = 0 if name == "$first" else -1

    def start(self, group_id: Any) -> State:
        return _End(self.index)

    def shortcut(self, kinds: set[type]) -> Reducer | None:
        return None if Missing in kinds else itemgetter(self.index)


class _Ends(State):
    __slots__ = ("budget", "chosen", "last", "n")

    def __init__(self, name: str, n: int) -> None:
        self.last = name == "$lastN"
        self.n = n
        self.budget = Budget(name)
        self.chosen: list[Any] = []

    def extend(self, values: list[Any]) -> None:
        room = self.n - len(self.chosen)
        taken = missing_as_null(values[-self.n :] if self.last else values[:room])
        self.budget.spend(taken[:room])
        self.chosen += taken
        del self.chosen[: -self.n]

    def value(self) -> Any:
        return self.chosen.copy()


@accumulator("$firstN", "$lastN")
class _EndsOf(Limited):
    def __init__(self, name: str, spec: Any, context: Context) -> None:
        super().__init__(name, *input_and_n(name, spec, 5787801), context)

    def start(self, group_id: Any) -> State:
        return _Ends(self.name, self.limit(group_id))
