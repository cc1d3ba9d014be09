"""Accumulators that choose values by position: `$first`, `$last`, `$firstN` and `$lastN`."""

from operator import itemgetter
from typing import Any

from mongoemu.query.accumulators.limits import Budget, Limited, input_and_n
from mongoemu.query.accumulators.registry import Accumulator, Reducer, State, accumulator
from mongoemu.query.context import Context
from mongoemu.query.expressions import Expression
from mongoemu_storage.values.columns import missing_as_null
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document, Missing


def _values_or_errors(argument: Expression, documents: list[Document]) -> list[Any]:
    """The argument's value or error for each document. mongod stops evaluating for `$first` once it
    has a value, so an error is raised only if that value is used."""

    def attempt(document: Document) -> Any:
        try:
            return argument.evaluate(document)
        except MongoError as error:
            return MongoError(error.code, error.message)

    try:
        return argument.column(documents)
    except MongoError:
        return list(map(attempt, documents))


def _taken(values: list[Any]) -> list[Any]:
    for value in values:
        if isinstance(value, MongoError):
            raise value
    return missing_as_null(values)


class _End(State):
    __slots__ = ("chosen", "index")

    def __init__(self, index: int) -> None:
        self.index = index
        self.chosen: list[Any] = []

    def extend(self, values: list[Any]) -> None:
        if self.index or not self.chosen:
            self.chosen = _taken([values[self.index]])

    def value(self) -> Any:
        return self.chosen[0] if self.chosen else None


@accumulator("$first", "$last")
class EndOf(Accumulator):
    positional = True

    def __init__(self, name: str, spec: Any, context: Context) -> None:
        super().__init__(name, spec, context)
        self.index = 0 if name == "$first" else -1

    def inputs(self, documents: list[Document]) -> list[Any]:
        if self.index or self.position_of:
            return super().inputs(documents)
        return _values_or_errors(self.argument, documents)

    def start(self, group_id: Any) -> State:
        return _End(self.index)

    def shortcut(self, kinds: set[type]) -> Reducer | None:
        return None if Missing in kinds or MongoError in kinds else itemgetter(self.index)


class _Ends(State):
    __slots__ = ("budget", "chosen", "evaluated", "last", "n")

    def __init__(self, name: str, n: int, reads_ahead: int) -> None:
        self.evaluated = n + reads_ahead
        self.last = name == "$lastN"
        self.n = n
        self.budget = Budget(name)
        self.chosen: list[Any] = []

    def extend(self, values: list[Any]) -> None:
        room = self.n - len(self.chosen)
        if self.last:
            taken = missing_as_null(values[-self.n :])
        else:
            taken = _taken(values[: self.evaluated])[:room]
            self.evaluated = max(0, self.evaluated - len(values))
        self.budget.spend(taken[:room])
        self.chosen += taken
        del self.chosen[: -self.n]

    def value(self) -> Any:
        return self.chosen.copy()


@accumulator("$firstN", "$lastN")
class EndsOf(Limited):
    positional = True
    reads_ahead = 1  # `$firstN` evaluates this many values that it does not keep

    def __init__(self, name: str, spec: Any, context: Context) -> None:
        super().__init__(name, *input_and_n(name, spec, 5787801), context)

    def inputs(self, documents: list[Document]) -> list[Any]:
        if self.name == "$firstN" and not self.position_of:
            return _values_or_errors(self.argument, documents)
        return super().inputs(documents)

    def start(self, group_id: Any) -> State:
        return _Ends(self.name, self.limit(group_id), self.reads_ahead)
