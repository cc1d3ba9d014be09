"""Accumulators that choose by order: `$min`, `$max`, `$top`, `$bottom` and their N forms."""

from bisect import insort
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from bson import Decimal128

from mongoemu.query.accumulators.keys import sort_keys
from mongoemu.query.accumulators.limits import Budget, Limited, input_and_n
from mongoemu.query.accumulators.registry import Accumulator, Reducer, State, accumulator
from mongoemu.query.context import Context
from mongoemu.query.expressions import compile_expression
from mongoemu.query.expressions.arrays.ordering import named_arguments
from mongoemu.query.expressions.registry import NULLISH_TYPES
from mongoemu.query.expressions.tree import Call, FieldPath
from mongoemu.query.sorting import Sort, compile_sort
from mongoemu_storage.values.columns import kinds_of, missing_as_null, with_native_decimals
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import natively_ordered, order_key
from mongoemu_storage.values.types import EPOCH, Document

Entry = tuple[Any, Any]
"""A sort key, and the value to give for it."""

_KEY = itemgetter(0)


class _Extreme(State):
    __slots__ = ("best", "owner")

    def __init__(self, owner: "ExtremeOf") -> None:
        self.owner = owner
        self.best: Any = None

    def extend(self, values: list[Any]) -> None:
        self.best = self.owner.reduce(values if self.best is None else [self.best, *values])

    def value(self) -> Any:
        return self.best


@accumulator("$min", "$max")
class ExtremeOf(Accumulator):
    def start(self, group_id: Any) -> State:
        return _Extreme(self)

    def shortcut(self, kinds: set[type]) -> Reducer | None:
        if kinds in ({int}, {type(EPOCH)}) or (kinds == {str} and self.collator is None):
            return min if self.name == "$min" else max
        return None

    def reduce(self, values: list[Any], group_id: Any = None) -> Any:
        kinds = set(map(type, values))
        if not kinds.isdisjoint(NULLISH_TYPES):
            kinds -= NULLISH_TYPES
            values = [value for value in values if type(value) in kinds]
        if len(values) < 2:
            return values[0] if values else None
        choose = min if self.name == "$min" else max
        if natively_ordered(values, kinds, self.collator):
            return choose(values)
        if kinds == {Decimal128}:
            numbers = with_native_decimals(values)
            if Decimal128 not in kinds_of(numbers):  # one that is left is a NaN
                return values[numbers.index(choose(numbers))]
        return choose(values, key=lambda value: order_key(value, self.collator))


class Ranking(Limited):
    """Keeps the `n` entries with the lowest keys, or with the highest."""

    highest: bool

    def entries(self, values: list[Any]) -> list[Entry]:
        return values

    def present(self, ascending: list[Any]) -> Any:
        """The accumulator's result, given the kept values in ascending order."""
        raise NotImplementedError

    def start(self, group_id: Any) -> State:
        return Shortlist(self, self.limit(group_id))


class Shortlist(State):
    """The best `n` entries so far, sorted. On a tie the earlier entry stays."""

    __slots__ = ("budget", "kept", "n", "ranking")

    def __init__(self, ranking: Ranking, n: int) -> None:
        self.ranking = ranking
        self.n = n
        self.kept: list[Any] = []
        self.budget = Budget(ranking.name)

    def extend(self, values: list[Any]) -> None:
        entries = self.ranking.entries(values)
        room = self.n - len(self.kept)
        self.budget.spend([value for _, value in entries[:room]])
        self.admit(entries[:room])
        self.compete(entries[room:])

    def admit(self, entries: list[Entry]) -> None:
        for entry in entries:
            insort(self.kept, entry, key=_KEY)

    def compete(self, entries: list[Entry]) -> None:
        kept, highest = self.kept, self.ranking.highest
        for entry in entries:
            if kept[0][0] < entry[0] if highest else entry[0] < kept[-1][0]:
                del kept[0 if highest else -1]
                insort(kept, entry, key=_KEY)

    def ascending(self) -> Iterable[Entry]:
        return self.kept

    def value(self) -> Any:
        return self.ranking.present([value for _, value in self.ascending()])


@accumulator("$minN", "$maxN")
class ExtremesOf(Ranking):
    def __init__(self, name: str, spec: Any, context: Context) -> None:
        super().__init__(name, *input_and_n(name, spec, 5787900), context)
        self.highest = name == "$maxN"

    def entries(self, values: list[Any]) -> list[Entry]:
        return keyed(values, self)

    def present(self, ascending: list[Any]) -> Any:
        return ascending[::-1] if self.highest else ascending


def keyed(values: list[Any], owner: Accumulator) -> list[Entry]:
    """A (sort key, value) entry for each value. Null and missing values are ignored."""
    collator = owner.collator
    return [(order_key(v, collator), v) for v in values if type(v) not in NULLISH_TYPES]


@accumulator("$top", "$topN", "$bottom", "$bottomN")
class SortedOutput(Ranking):
    """`$top`, `$bottom`, `$topN` and `$bottomN`: `sortBy` gives the key and `output` the value."""

    def __init__(self, name: str, spec: Any, context: Context) -> None:
        self.single = not name.endswith("N")
        self.highest = name.startswith("$bottom")
        arguments = _check_sorted_output(name, spec, self.single)
        if not arguments["sortBy"] and context.profile.top_needs_sort_key:
            raise MongoError(9657900, "Value for 'sortBy' must be a non-empty object")
        self.sort_by = sort = compile_sort(arguments["sortBy"], context)
        super().__init__(name, arguments["output"], arguments.get("n", 1), context)
        output = self.argument
        sorted_by = [FieldPath(tuple(path.split("."))) for path, _ in sort.fields]
        is_dotted = any("." in path for path, _ in sort.fields)
        self.order = _sort_by_values(sort, context) if is_dotted else sort

        def entries(documents: list[Document]) -> list[Entry]:
            keys = sort_keys(self.order, self.collator, documents)
            return list(zip(keys, missing_as_null(output.column(documents))))

        self.argument = Call(name, [output, *sorted_by], lambda one: entries([one])[0], entries)

    def present(self, ascending: list[Any]) -> Any:
        if self.single:
            return ascending[0] if ascending else None
        return ascending


def _sort_by_values(sort: Sort, context: Context) -> Sort:
    """`sortBy` as mongod reads it here: `{"a.b": 1}` sorts by the expression `"$a.b"`."""
    specs = {
        f"key{n}": {"$meta": path[1:]} if path[0] == "$" else f"${path}"
        for n, (path, _) in enumerate(sort.fields)
    }
    values = compile_expression(specs, context).column
    flat = compile_sort({name: way for name, (_, way) in zip(specs, sort.fields)}, context)
    return Sort(sort.fields, lambda documents: flat.columns(values(documents)), context.collator)


def _check_sorted_output(name: str, spec: Any, single: bool) -> Document:
    arguments = named_arguments(name, spec, 5788001)
    required = {"output": 5788004, "sortBy": 5788005}
    if not single:
        required = {"n": 5788003, **required}
    for argument, value in arguments.items():
        if argument not in required:
            raise MongoError(5788002, f"Unknown argument to {name} '{argument}'")
        if argument == "sortBy" and type(value) is not dict:
            raise MongoError(10065, "invalid parameter: expected an object (sortBy)")
    for argument, code in required.items():
        if argument not in arguments:
            raise MongoError(code, f"Missing value for '{argument}'")
    return arguments
