"""`$top`, `$topN`, `$bottom` and `$bottomN` of an array."""

import heapq
from collections.abc import Callable
from functools import partial
from itertools import groupby, pairwise
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions.arrays.ordering import sort_passes
from mongoemu.query.expressions.parser import parse
from mongoemu.query.expressions.registry import Arguments, call, special
from mongoemu.query.expressions.tree import Expression
from mongoemu.query.indexes.keys import descending
from mongoemu.query.numbers import exact_long
from mongoemu_storage.values.columns import field_of
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import Collator, natively_ordered
from mongoemu_storage.values.types import type_name

_Keys = Callable[[list[Any]], list[Any]]

# The codes for no object, an unknown name, no `input` and no `n`; then for a wrong input.
_CODES = {
    "$top": ((7212113, 7212114, 7212115), 721213),
    "$bottom": ((7212122, 7212123, 7212124), 721217),
    "$topN": ((721218, 721219, 7212111, 7212110), 721211),
    "$bottomN": ((7212117, 7212118, 7212120, 7212119), 721215),
}


def _sort_keys(order: Any, collator: Collator | None) -> _Keys:
    """A function that gives an array's elements keys that ascend in `sortBy` order."""
    passes = sort_passes(order, collator)[::-1]
    name = next(iter(order)) if type(order) is dict else ""
    is_plain = len(passes) == 1 and "." not in name

    def keys(array: list[Any]) -> list[Any]:
        if is_plain:
            values = field_of(array, name) if name else array
            kinds = set(map(type, values))
            if natively_ordered(values, kinds, collator) and not passes[0][1]:
                return values
            if natively_ordered(values, kinds, collator) and kinds <= {int, float}:
                return [-value for value in values]
        columns = (
            map(descending, map(key, array)) if down else map(key, array) for key, down in passes
        )
        return list(zip(*columns))

    return keys


class _Rank(int):
    """Compares by rank alone, so that the heap decides ties. The worst is the least."""

    place: int


def _first_places(keys: list[Any], count: int, from_end: bool) -> list[int]:
    """The indexes of the first or last `count` keys. Ties fall as in C++'s `partial_sort`."""
    places = sorted(range(len(keys)), key=keys.__getitem__, reverse=from_end)
    leading = [keys[place] for place in places[: count + 1]]
    if all(one != other for one, other in pairwise(leading)):
        return places[:count]

    entries: list[Any] = [None] * len(keys)
    for rank, (_, tied) in enumerate(groupby(places, keys.__getitem__)):
        for place in tied:
            entries[place] = _Rank(-rank)
            entries[place].place = place
    if from_end:
        entries.reverse()
    heap = entries[:count]
    heapq.heapify(heap)
    for entry in entries[count:]:
        if heap[0] < entry:
            heapq.heapreplace(heap, entry)
    return [heapq.heappop(heap).place for _ in range(len(heap))][::-1]


def _check_array(op: str, array: Any) -> None:
    if type(array) is not list:
        message = f"The input argument to {op} must be an array, but was of type: "
        raise MongoError(_CODES[op][1], message + type_name(array))


def _one(op: str, keys_of: _Keys, array: Any) -> Any:
    _check_array(op, array)
    if not array:
        return None
    keys = keys_of(array)
    return array[keys.index(min(keys) if op == "$top" else max(keys))]


def _several(op: str, keys_of: _Keys, n: Any, array: Any) -> list[Any]:
    count, code = exact_long(n), _CODES[op][1]
    if count is None:
        message = f"The 'n' argument to {op} must be an integer, but was of type: {type_name(n)}"
        raise MongoError(code - 1, message)
    _check_array(op, array)
    if count < 0:
        raise MongoError(code + 1, f"{op} requires 'n' to be non-negative")
    if not count or not array:
        return []
    keys, from_end = keys_of(array), op == "$bottomN"
    if set(map(type, array)) == {int} and type(keys[0]) is int:  # equal ones cannot be told apart
        ordered = sorted(array, reverse=keys is not array)
        return ordered[-count:] if from_end else ordered[:count]
    places = _first_places(keys, count, from_end)
    return [array[place] for place in (places if op == "$topN" else reversed(places))]


def _register(op: str, not_object: int, unknown: int, *missing: int) -> None:
    required = dict(reversed(list(zip(("input", "n"), missing))))
    arguments = Arguments(required, not_object, unknown).plus("sortBy")

    @special(op, since="8.3")
    def parser(spec: Any, context: Context) -> Expression:
        keys_of = _sort_keys(arguments.check(op, spec).get("sortBy", 1), context.collator)
        pick = partial(_several if "n" in required else _one, op, keys_of)
        operands = [parse(spec[name], context) for name in required]
        return call(op, pick, operands, null=True, fold=False)


for _name, (_codes, _) in _CODES.items():
    _register(_name, *_codes)
