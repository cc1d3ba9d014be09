"""Operators that take arrays as sets. Of equal elements, the first is the one kept."""

from collections.abc import Callable, Iterable
from itertools import chain, filterfalse
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import Columnwise, flattened, is_constant
from mongoemu.query.expressions.logic.comparison import python_orders
from mongoemu.query.expressions.registry import (
    call,
    call_lazily,
    operator,
    parse_operands,
    special,
    variadic,
)
from mongoemu.query.expressions.tree import Constant, Expression, failed
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import Collator, Key, order_key
from mongoemu_storage.values.types import is_nullish, is_true, type_name


def _members(array: list[Any], collator: Collator | None) -> dict[Key, Any]:
    members: dict[Key, Any] = {}
    for item in array:
        members.setdefault(order_key(item, collator), item)
    return members


def _in_order(members: dict[Key, Any]) -> list[Any]:
    return [members[key] for key in sorted(members)]


def _not_array(code: int, op: str, value: Any, which: str = "One") -> MongoError:
    found = f"{which} argument is of type: {type_name(value)}"
    return MongoError(code, f"All operands of {op} must be arrays. {found}")


def _python_orders_all(*columns: list[Any]) -> bool:
    parts = [flattened(arrays[:1] if is_constant(arrays) else arrays) for arrays in columns]
    return all(parts) and set[type]().union(*map(kinds_of, parts)) in ({int}, {str})


def _differences(lefts: list[Any], rights: list[Any]) -> list[Any] | None:
    return list(map(_without, lefts, rights)) if _python_orders_all(lefts, rights) else None


def _without(left: list[Any], right: list[Any]) -> list[Any]:
    return list(filterfalse(set(right).__contains__, dict.fromkeys(left)))


def _as_python_sets(method: Callable[..., Any], finish: Callable[[Any], Any]) -> Columnwise:
    """A set operator for columns of ints or strings: `finish(method(set(first), *others))`."""

    def combine(*columns: list[Any]) -> list[Any] | None:
        if not _python_orders_all(*columns):
            return None
        return list(map(finish, map(method, map(set, columns[0]), *columns[1:])))

    return combine


_UNIONS = _as_python_sets(set.union, sorted)
_INTERSECTIONS = _as_python_sets(set.intersection, sorted)
_SUBSETS = _as_python_sets(set.issubset, bool)


@variadic("$setUnion", collated=True, commutative=True, columnwise=_UNIONS)
def union(collator: Collator | None, arrays: Iterable[Any]) -> list[Any] | None:
    items: list[Any] = []
    for array in arrays:
        if is_nullish(array):
            return None
        if type(array) is not list:
            raise _not_array(17043, "$setUnion", array)
        items += array
    if python_orders(items, collator):
        return sorted(set(items))
    return _in_order(_members(items, collator))


@variadic("$setIntersection", collated=True, commutative=True, columnwise=_INTERSECTIONS)
def intersection(collator: Collator | None, arrays: Iterable[Any]) -> list[Any] | None:
    operands = []
    for array in arrays:
        if is_nullish(array):
            return None
        if type(array) is not list:
            raise _not_array(17047, "$setIntersection", array)
        operands.append(array)
    if operands and python_orders(list(chain.from_iterable(operands)), collator):
        return sorted(set(operands[0]).intersection(*operands[1:]))
    common = None
    for array in operands:
        members = _members(array, collator)
        if common is not None:
            smaller, larger = sorted((common, members), key=len)
            members = {key: item for key, item in smaller.items() if key in larger}
        common = members
    return _in_order(common or {})


def _check_pair(op: str, left: Any, right: Any, codes: tuple[int, int]) -> None:
    for code, place, value in zip(codes, ("First", "Second"), (left, right)):
        if type(value) is not list:
            raise _not_array_pair(code, op, place, value)


def _not_array_pair(code: int, op: str, place: str, value: Any) -> MongoError:
    found = f"{place} argument is of type: {type_name(value)}"
    return MongoError(code, f"both operands of {op} must be arrays. {found}")


@operator("$setDifference", 2, null=True, collated=True, columnwise=_differences)
def difference(collator: Collator | None, left: Any, right: Any) -> list[Any]:
    if type(left) is not list or type(right) is not list:
        _check_pair("$setDifference", left, right, (17048, 17049))
    if python_orders(left + right, collator):
        return _without(left, right)
    unwanted = _members(right, collator)
    return [item for key, item in _members(left, collator).items() if key not in unwanted]


@special("$setIsSubset")
def is_subset(spec: Any, context: Context) -> Expression:
    operands = parse_operands("$setIsSubset", spec, context, 2)
    collator = context.collator
    first, second = operands
    codes, fixed = (17046, 17042), None
    if type(second) is Constant and type(first) is not Constant:
        if type(second.value) is not list:
            error = _not_array_pair(17311, "$setIsSubset", "Second", second.value)
            return failed("$setIsSubset", operands, error)
        fixed = _members(second.value, collator)
        if context.optimizes and "$expr" not in context.found.filter_operators:
            codes = 17310, 17311

    def evaluate(left: Any, right: Any) -> bool:
        _check_pair("$setIsSubset", left, right, codes)
        members = fixed or _members(right, collator)
        return all(order_key(item, collator) in members for item in left)

    return call("$setIsSubset", evaluate, operands, columnwise=None if collator else _SUBSETS)


@special("$setEquals")
def set_equals(spec: Any, context: Context) -> Expression:
    operands = parse_operands("$setEquals", spec, context)
    if len(operands) < 2:
        raise MongoError(17045, f"$setEquals needs at least two arguments had: {len(operands)}")

    for place, operand in enumerate(operands, 1):
        if context.optimizes and type(operand) is Constant and type(operand.value) is not list:
            error = _not_array(5887502, "$setEquals", operand.value, f"{place}-th")
            return failed("$setEquals", operands, error)

    def all_equal(arrays: Iterable[Any]) -> bool:
        first = None
        for place, array in enumerate(arrays, 1):
            if type(array) is not list:
                raise _not_array(17044, "$setEquals", array, f"{place}-th")
            keys = _members(array, context.collator).keys()
            if first is None:
                first = keys
            elif keys != first:
                return False
        return True

    return call_lazily("$setEquals", all_equal, operands, fold=False)


def _register_truth(op: str, code: int, combine: Callable[[Iterable[bool]], bool]) -> None:
    @operator(op)
    def truth(array: Any) -> bool:
        if type(array) is not list:
            raise MongoError(code, f"{op}'s argument must be an array, but is {type_name(array)}")
        return combine(map(is_true, array))


_register_truth("$allElementsTrue", 17040, all)
_register_truth("$anyElementTrue", 17041, any)
