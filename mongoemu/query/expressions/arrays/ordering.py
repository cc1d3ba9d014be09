"""`$sortArray`, and `$firstN`, `$lastN`, `$minN` and `$maxN` of an array."""

import heapq
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import flattened
from mongoemu.query.expressions.logic.comparison import python_orders
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.operands.positions import coerce_to_long
from mongoemu.query.expressions.parser import parse
from mongoemu.query.expressions.registry import ABSENT, Arguments, Wording, call, special
from mongoemu.query.expressions.tree import Expression
from mongoemu.query.numbers import as_double, exact_long
from mongoemu.query.sorting.elements import check_element_order
from mongoemu_storage.values.columns import field_of, kinds_of
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import Collator, Key, natively_ordered, order_key
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import NUMBER_TYPES, Document, is_nullish, type_name

_SORT_ARRAY = Arguments({"input": 2942502, "sortBy": 2942503}, 2942500, 2942501)
N_OF = Arguments(
    {"n": 5787906, "input": 5787907},
    unknown=5787901,
    wording=Wording(
        "Missing value for '{name}'", unknown="Unknown argument for 'n' operator: {name}"
    ),
)


@special("$sortArray")
def sort_array(spec: Any, context: Context) -> Expression:
    source = parse(_SORT_ARRAY.check("$sortArray", spec)["input"], context)
    order, collator = spec["sortBy"], context.collator
    passes = sort_passes(order, collator)

    def sort(array: Any) -> list[Any]:
        if type(array) is not list:
            raise MongoError(
                2942504,
                f"The input argument to $sortArray must be an array, but was of type: "
                f"{type_name(array)}",
            )
        if type(order) is not dict and python_orders(array, collator):
            return sorted(array, reverse=passes[0][1])
        result = array.copy()
        for key, descending in passes:
            result.sort(key=key, reverse=descending)
        return result

    def sort_all(arrays: list[Any]) -> list[Any] | None:
        elements, key = flattened(arrays), None
        if type(order) is dict:
            name = next(iter(order))
            if len(order) > 1 or "." in name:
                return None
            elements, key = field_of(elements, name), itemgetter(name)
        if not elements or not natively_ordered(elements, kinds_of(elements), collator):
            return None
        return list(map(partial(sorted, key=key, reverse=passes[0][1]), arrays))

    return call("$sortArray", sort, [source], null=True, fold=False, columnwise=sort_all)


def sort_passes(spec: Any, collator: Collator | None) -> list[tuple[Callable[[Any], Key], bool]]:
    """Stable sorts to make in turn, the least significant field first."""
    check_element_order(
        spec, partial(MongoError, 2942507), partial(MongoError, 2942506), _bad_pattern
    )
    if type(spec) is not dict:
        return [(partial(order_key, collator=collator), as_double(spec) < 0)]
    return [
        (partial(_field_key, name.split("."), collator), as_double(direction) < 0)
        for name, direction in reversed(spec.items())
    ]


def _bad_pattern(reason: str) -> MongoError:
    return MongoError(2942505, f"BadValue: {reason}")


def _field_key(path: list[str], collator: Collator | None, value: Any) -> Key:
    """`$sortArray`'s key. Unlike `$sort`, it enters an array only by index, as in "a.0"."""
    if type(value) is not dict:
        value = None
    for name in path:
        if type(value) is list:
            value = {str(index): item for index, item in enumerate(value)}
        value = value.get(name) if type(value) is dict else None
    return order_key(value, collator)


def _register_n(op: str, pick: Callable[[list[Any], int, Collator | None], list[Any]]) -> None:
    @special(op, optimized=False)
    def parser(spec: Any, context: Context) -> Expression:
        named_arguments(op, spec, 5787801 if op in ("$firstN", "$lastN") else 5787900)

        def evaluate(n: Any, array: Any = ABSENT) -> list[Any]:
            count = checked_n(n)
            if array is ABSENT:  # evaluating `input` failed, and the caller raises that error
                return []
            if type(array) is not list:
                raise MongoError(5788200, "Input must be an array")
            return pick(array, count, context.collator)

        operands = N_OF.parse(op, spec, context)
        return call(op, evaluate, operands, fold=False, required=1)


def named_arguments(name: str, spec: Any, code: int) -> Document:
    if type(spec) is not dict:
        raise MongoError(code, f"specification must be an object; found {name}: {render(spec)}")
    return spec


def checked_n(n: Any) -> int:
    is_number = type(n) in NUMBER_TYPES
    if not is_number or (count := coerce_to_long(n)) != exact_long(n):
        message = f"Value for 'n' must be of integral type, but found {render_value(n)}"
        raise MongoError(5787903 if is_number else 5787902, message)
    if count <= 0:
        raise MongoError(5787908, f"'n' must be greater than 0, found {count}")
    return count


def _smallest(array: list[Any], n: int, collator: Collator | None) -> list[Any]:
    present = (item for item in array if not is_nullish(item))
    return heapq.nsmallest(n, present, key=partial(order_key, collator=collator))


def _largest(array: list[Any], n: int, collator: Collator | None) -> list[Any]:
    """`$maxN` with mongod's ties: a larger value evicts the earliest of the smallest ones kept."""
    heap: list[tuple[Key, int]] = []
    for index, item in enumerate(array):
        if is_nullish(item):
            continue
        key = order_key(item, collator)
        if len(heap) < n:
            heapq.heappush(heap, (key, index))
        elif key > heap[0][0]:
            heapq.heapreplace(heap, (key, index))
    return [array[index] for _, index in sorted(heap, reverse=True)]


_register_n("$firstN", lambda array, n, _: array[:n])
_register_n("$lastN", lambda array, n, _: array[-n:])
_register_n("$minN", _smallest)
_register_n("$maxN", _largest)
