"""`$eq`, `$lt`, `$lte`, `$gt`, `$gte` and `$in`, which compare only values of comparable types."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import repeat
from operator import eq, ge, gt, le, lt, not_
from typing import Any

from bson import Decimal128, Int64, MaxKey, MinKey, ObjectId

from mongoemu.query.filters.nodes import Mask
from mongoemu.query.filters.patterns import RegexMatch
from mongoemu.query.filters.traversal import LONG_ARRAY, PathNode, element_kinds
from mongoemu.query.numbers import is_nan
from mongoemu_storage.values.columns import (
    Column,
    elements_of,
    field_of,
    kinds_of,
    with_native_decimals,
)
from mongoemu_storage.values.decimals import from_decimal128
from mongoemu_storage.values.order import (
    NAN_KEY,
    NULL_KEY,
    NUMBER_RANK,
    OBJECT_ID_RANK,
    Collator,
    Key,
    natively_ordered,
    order_key,
)
from mongoemu_storage.values.types import (
    EPOCH,
    MISSING,
    NUMBER_TYPES,
    UNDEFINED,
    Missing,
    Undefined,
    make_regex,
)

RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": eq,
    "$lt": lt,
    "$lte": le,
    "$gt": gt,
    "$gte": ge,
}

_NONE: frozenset[type] = frozenset()
_NUMBERS: frozenset[type] = frozenset({int, Int64, float})
_PLAIN: frozenset[type] = _NUMBERS | {str, type(EPOCH)}
_ABSENT: frozenset[type] = frozenset({Missing, type(None)})
_PLAIN_OR_ABSENT = _PLAIN | _ABSENT
# For each type of operand, the types of value for which Python's operator answers as MongoDB does.
_ORDERED = {kind: _NUMBERS if kind in _NUMBERS else frozenset({kind}) for kind in (*_PLAIN, bool)}
_EQUATED = {kind: _ABSENT | (_PLAIN if kind in _PLAIN else own) for kind, own in _ORDERED.items()}


def _key(value: Any, collator: Collator | None) -> Key:
    return NULL_KEY if value is MISSING else order_key(value, collator)


def _as_decimal(number: Any) -> Decimal:
    """The number as an exact `Decimal`, however many digits that takes."""
    return from_decimal128(number) if type(number) is Decimal128 else Decimal.from_float(number)


class Comparison(PathNode):
    """`or_undefined`: the operand is null, and the type `undefined` is equal to it, as in 7.0."""

    __slots__ = ("_bound", "_native", "_relation", "collator", "operator", "or_undefined", "value")

    def __init__(
        self,
        operator: str,
        path: str,
        value: Any,
        collator: Collator | None,
        or_undefined: bool = False,
    ) -> None:
        self.or_undefined = or_undefined
        self.operator = operator
        self.path = path
        self.value = value
        self.collator = collator
        self._relation = RELATIONS[operator]
        self._bound: Key | None = None
        kind = type(value)
        if (kind is str and collator is not None) or (kind is float and value != value):
            self._native = _NONE
        else:
            self._native = (_EQUATED if operator == "$eq" else _ORDERED).get(kind, _NONE)

    def operand(self) -> Any:
        return self.value

    def may_pass_array(self) -> bool:
        return type(self.value) in (list, MinKey, MaxKey)

    def test(self, value: Any) -> bool:
        if type(value) in self._native:
            return self._relation(value, self.value)
        if type(value) is list and not self.may_pass_array():
            return False
        if self._bound is None:
            self._bound = order_key(self.value, self.collator)
        key, bound = _key(value, self.collator), self._bound
        if key[0] != bound[0]:
            if value is UNDEFINED and self.or_undefined:
                return self.test(None)
            return type(self.value) in (MinKey, MaxKey) and self._relation(key[0], bound[0])
        return (key is NAN_KEY) == (bound is NAN_KEY) and self._relation(key, bound)

    def test_many(self, values: list[Any], kinds: set[type]) -> Mask:
        relation, operand, native = self._relation, self.value, self._native
        if kinds <= native:
            return list(map(relation, values, repeat(operand)))
        if type(operand) is ObjectId and kinds == {ObjectId}:
            return list(map(relation, [value.binary for value in values], repeat(operand.binary)))
        if type(operand) is str and kinds == {str} and (key := self.collator):
            return list(map(relation, map(key, values), repeat(key(operand))))
        if operand is None and relation is eq and not (self.or_undefined and Undefined in kinds):
            return [value is None or value is MISSING for value in values]
        test = self.test
        if relation is eq and type(operand) in (dict, list):
            return [like and test(v) for like, v in zip(self._look_alike(values), values)]
        if Decimal128 in kinds and type(operand) in NUMBER_TYPES and not is_nan(operand):
            bound = _as_decimal(operand)
            return [
                relation(value, bound) if type(value) is Decimal else test(value)
                for value in with_native_decimals(values)
            ]
        null, missing = test(None), test(MISSING)
        return [
            relation(value, operand)
            if type(value) in native
            else (missing if value is MISSING else null if value is None else test(value))
            for value in values
        ]

    def _look_alike(self, values: list[Any]) -> Mask:
        """A quick prefilter for equality with an object or array: compare only the last value."""
        operand = self.value
        last = next(reversed(operand.values() if type(operand) is dict else operand), operand)
        if type(last) in (dict, list):
            return [type(value) is type(operand) for value in values]
        if type(operand) is dict:
            ends = field_of(values, next(reversed(operand)))
        else:
            ends = [value[-1] if type(value) is list and value else MISSING for value in values]
        return Comparison("$eq", "", last, self.collator).test_column(ends)

    def test_arrays(self, arrays: list[Any]) -> Mask:
        operand = self.value
        if self._relation is not eq and arrays and len(arrays[0]) > LONG_ARRAY and all(arrays):
            kinds = kinds_of(elements := elements_of(arrays))
            if kinds <= self._native and natively_ordered(elements, kinds, None):
                extreme = min if self._relation in (lt, le) else max
                return [self._relation(extreme(array), operand) for array in arrays]
        if type(arrays) is Column and type(operand) is str:  # faster on a page's cached elements
            return super().test_arrays(arrays)
        if self._relation is eq and self._native and element_kinds(arrays) <= self._native:
            return [operand in array for array in arrays]
        return super().test_arrays(arrays)


class In(PathNode):
    """`members` maps each distinct value's order key to the value.

    `or_undefined`: null is a member, and stands for the type `undefined` too, as in 7.0.
    """

    operator = "$in"

    def __init__(
        self,
        path: str,
        values: list[Any],
        regexes: Sequence[RegexMatch],
        collator: Collator | None,
        or_undefined: bool = False,
    ) -> None:
        self.or_undefined = or_undefined
        self.path = path
        self.members = {order_key(value, collator): value for value in reversed(values)}
        self.regexes = regexes
        self.collator = collator

    @property
    def values(self) -> list[Any]:
        """The distinct values, in order, without the regular expressions."""
        return [self.members[key] for key in sorted(self.members)]

    def operand(self) -> Any:
        return self.values + [make_regex(regex.pattern, regex.options) for regex in self.regexes]

    def may_pass_array(self) -> bool:
        return list in self._member_kinds

    @cached_property
    def _member_kinds(self) -> set[type]:
        return set(map(type, self.members.values()))

    @cached_property
    def _native(self) -> set[Any] | None:
        """The members, if Python's own `in` finds plain values among them as MongoDB does."""
        if self.collator or self.regexes or NAN_KEY in self.members:
            return None
        if not self._member_kinds <= _PLAIN_OR_ABSENT:
            return None
        return {*self.members.values(), *([MISSING] if NULL_KEY in self.members else [])}

    def test(self, value: Any) -> bool:
        if _key(value, self.collator) in self.members:
            return True
        if value is UNDEFINED:
            return self.or_undefined
        return bool(self.regexes) and any(regex.test(value) for regex in self.regexes)

    def test_many(self, values: list[Any], kinds: set[type]) -> Mask:
        if kinds == {ObjectId}:
            members = self.members
            return [(OBJECT_ID_RANK, value.binary) in members for value in values]
        if kinds <= _PLAIN_OR_ABSENT and self._native is not None:
            return list(map(self._native.__contains__, values))
        test, members = self.test, self.members
        if Decimal128 in kinds:
            return [
                (NUMBER_RANK, value) in members if type(value) is Decimal else test(value)
                for value in with_native_decimals(values)
            ]
        return list(map(test, values))

    def test_arrays(self, arrays: list[Any]) -> Mask:
        if type(arrays) is Column and self._member_kinds == {str}:  # as for `Comparison`
            return super().test_arrays(arrays)
        if self._native is not None and element_kinds(arrays) <= _PLAIN_OR_ABSENT:
            return list(map(not_, map(self._native.isdisjoint, arrays)))
        return super().test_arrays(arrays)
