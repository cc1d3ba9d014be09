"""Operators that take arrays as sets. Of equal elements, the first is the one kept."""

from collections.abc import Callable, Iterable
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions.registry import (
    call_lazily,
    operator,
    parse_operands,
    special,
    variadic,
)
from mongoemu.query.expressions.tree import Expression
from mongoemu_storage.errors import MongoError
from mongoemu_storage.order import Collator, Key, order_key
from mongoemu_storage.values import is_nullish, is_true, type_name


def _members(array: list[Any], collator: Collator | None) -> dict[Key, Any]:
    members: dict[Key, Any] = {}
    for item in array:
        members.setdefault(order_key(item, collator), item)
    return members


def _in_order(members: dict[Key, Any]) -> list[Any]:
    return [members[key] for key in sorted(members)]


def _not_array(code: int, op: str, value: Any) -> MongoError:
    message = f"All operands of {op} must be arrays. One argument is of type: {type_name(value)}"
    return MongoError(code, message)


@variadic("$setUnion", collated=True)
def union(collator: Collator | None, arrays: Iterable[Any]) -> list[Any] | None:
    items: list[Any] = []
    for array in arrays:
        if is_nullish(array):
            return None
        if type(array) is not list:
            raise _not_array(17043, "$setUnion", array)
        items += array
    return _in_order(_members(items, collator))


@variadic("$setIntersection", collated=True)
def intersection(collator: Collator | None, arrays: Iterable[Any]) -> list[Any] | None:
    common = None
    for array in arrays:
        if is_nullish(array):
            return None
        if type(array) is not list:
            raise _not_array(17047, "$setIntersection", array)
        members = _members(array, collator)
        common = members if common is None else {k: common[k] for k in members if k in common}
    return _in_order(common or {})


def _check_pair(op: str, left: Any, right: Any, codes: tuple[int, int]) -> None:
    for code, place, value in zip(codes, ("First", "Second"), (left, right)):
        if type(value) is not list:
            raise MongoError(
                code,
                f"both operands of {op} must be arrays. {place} argument is of type: "
                f"{type_name(value)}",
            )


@operator("$setDifference", 2, null=True, collated=True)
def difference(collator: Collator | None, left: Any, right: Any) -> list[Any]:
    _check_pair("$setDifference", left, right, (17048, 17049))
    unwanted = _members(right, collator)
    return [item for key, item in _members(left, collator).items() if key not in unwanted]


@operator("$setIsSubset", 2, collated=True)
def is_subset(collator: Collator | None, left: Any, right: Any) -> bool:
    _check_pair("$setIsSubset", left, right, (17046, 17042))
    return _members(left, collator).keys() <= _members(right, collator).keys()


@special("$setEquals")
def set_equals(spec: Any, context: Context) -> Expression:
    operands = parse_operands("$setEquals", spec, context)
    if len(operands) < 2:
        raise MongoError(17045, f"$setEquals needs at least two arguments had: {len(operands)}")

    def all_equal(arrays: Iterable[Any]) -> bool:
        first = None
        for place, array in enumerate(arrays, 1):
            if type(array) is not list:
                raise MongoError(
                    17044,
                    f"All operands of $setEquals must be arrays. {place}-th argument is of type: "
                    f"{type_name(array)}",
                )
            keys = _members(array, context.collator).keys()
            if first is None:
                first = keys
            elif keys != first:
                return False
        return True

    return call_lazily("$setEquals", all_equal, operands)


def _register_truth(op: str, code: int, combine: Callable[[Iterable[bool]], bool]) -> None:
    @operator(op)
    def truth(array: Any) -> bool:
        if type(array) is not list:
            raise MongoError(code, f"{op}'s argument must be an array, but is {type_name(array)}")
        return combine(map(is_true, array))


_register_truth("$allElementsTrue", 17040, all)
_register_truth("$anyElementTrue", 17041, any)
