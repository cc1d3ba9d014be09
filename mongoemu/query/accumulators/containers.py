"""Accumulators that gather their values: in an array, a set or an object."""

from itertools import chain, islice
from typing import Any

from mongoemu.query.accumulators.keys import equality_keys
from mongoemu.query.accumulators.limits import Budget
from mongoemu.query.accumulators.registry import Accumulator, Reducer, State, accumulator
from mongoemu.query.context import Context
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu_storage.values.errors import MongoError, type_mismatch
from mongoemu_storage.values.types import MISSING, Document, Missing, is_nullish, type_name


def present(values: list[Any]) -> list[Any]:
    return [value for value in values if value is not MISSING]


class _Array(State):
    __slots__ = ("budget", "items")

    def __init__(self, name: str) -> None:
        self.items: list[Any] = []
        self.budget = Budget(name)

    def extend(self, values: list[Any]) -> None:
        values = present(values)
        self.budget.spend(values)
        self.items += values

    def value(self) -> Any:
        return self.items.copy()


@accumulator("$push")
class _Push(Accumulator):
    positional = True

    def start(self, group_id: Any) -> State:
        return _Array(self.name)

    def shortcut(self, kinds: set[type]) -> Reducer | None:
        return present if Missing in kinds else list


class _Set(State):
    __slots__ = ("budget", "members", "owner")

    def __init__(self, owner: "_AddToSet") -> None:
        self.owner = owner
        self.members: dict[Any, Any] = {}
        self.budget = Budget(owner.name)

    def extend(self, values: list[Any]) -> None:
        members, before = self.members, len(self.members)
        values = present(values)
        for key, value in zip(equality_keys(values, self.owner.collator), values):
            if key not in members:
                members[key] = value
        self.budget.spend(list(islice(reversed(members.values()), len(members) - before)))

    def value(self) -> Any:
        return self.owner.scrambled(list(self.members.values()))


@accumulator("$addToSet")
class _AddToSet(Accumulator):
    def __init__(self, name: str, spec: Any, context: Context) -> None:
        super().__init__(name, spec, context)
        self.scrambled = context.environment.chance.scrambled

    def start(self, group_id: Any) -> State:
        return _Set(self)

    def shortcut(self, kinds: set[type]) -> Reducer | None:
        if kinds <= {int, str} and self.collator is None:
            return lambda values: self.scrambled(list(dict.fromkeys(values)))
        return None


def elements_in(arrays: list[Any], owner: Accumulator) -> list[Any]:
    arrays = present(arrays)
    if not set(map(type, arrays)) <= {list}:
        value = next(each for each in arrays if type(each) is not list)
        found = f"input {render_value(value)} is of type {type_name(value)}"
        raise type_mismatch(f"{owner.name} requires array inputs, but {found}")
    return list(chain.from_iterable(arrays))


class OfElements(State):
    """Hands another state the elements of the arrays that it is given."""

    __slots__ = ("inner", "owner")

    def __init__(self, owner: Accumulator, inner: State) -> None:
        self.owner, self.inner = owner, inner

    def extend(self, values: list[Any]) -> None:
        self.inner.extend(elements_in(values, self.owner))

    def value(self) -> Any:
        return self.inner.value()


@accumulator("$concatArrays", since="8.3")
class _ConcatArrays(Accumulator):
    positional = True

    def start(self, group_id: Any) -> State:
        return OfElements(self, _Array(self.name))


@accumulator("$setUnion", since="8.3")
class _SetUnion(_AddToSet):
    def start(self, group_id: Any) -> State:
        return OfElements(self, _Set(self))

    def shortcut(self, kinds: set[type]) -> Reducer | None:
        return None


class _Merged(State):
    __slots__ = ("fields", "owner")

    def __init__(self, owner: Accumulator) -> None:
        self.owner = owner
        self.fields: Document = {}

    def extend(self, values: list[Any]) -> None:
        for value in values:
            if type(value) is dict:
                self.fields.update(value)
            elif not is_nullish(value):
                raise MongoError(
                    8745900 if self.owner.position_of else 40400,
                    f"$mergeObjects requires object inputs, but input {render_value(value)} "
                    f"is of type {type_name(value)}",
                )

    def value(self) -> Any:
        return self.fields.copy()


class _MergedInBucket(_Merged):
    """`$mergeObjects` in `$bucketAuto`, which gets documents in key order: a field's first value
    yields only to documents that came later in the input."""

    __slots__ = ("firsts",)

    def __init__(self, owner: Accumulator) -> None:
        super().__init__(owner)
        self.firsts: dict[str, int] = {}

    def extend(self, values: list[Any]) -> None:
        for value, position in values:
            if type(value) is dict:
                names = [n for n in value if self.firsts.setdefault(n, position) <= position]
                value = {name: value[name] for name in names}
            super().extend([value])


@accumulator("$mergeObjects")
class _MergeObjects(Accumulator):
    @property
    def needs_positions(self) -> bool:
        return self.position_of is not None

    def inputs(self, documents: list[Document]) -> list[Any]:
        values = super().inputs(documents)
        return list(zip(values, map(self.position_of, documents))) if self.position_of else values

    def start(self, group_id: Any) -> State:
        return _MergedInBucket(self) if self.position_of else _Merged(self)
