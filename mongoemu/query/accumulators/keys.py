"""Hash and sort keys for a list of values. A value is its own key if Python compares it rightly."""

from collections.abc import Callable
from typing import Any

from bson import Int64, ObjectId

from mongoemu.query.indexes.keys import descending
from mongoemu.query.sorting import Sort
from mongoemu_storage.values.order import (
    NAN_KEY,
    NUMBER_RANK,
    STRING_RANK,
    Collator,
    natively_ordered,
    order_key,
)
from mongoemu_storage.values.types import EPOCH, Document, Missing

_OWN_KEYS = frozenset({int, Int64, type(None), Missing, type(EPOCH)})
_OWN_KEYS_UNCOLLATED = _OWN_KEYS | {str}


def equality_keys(
    values: list[Any], collator: Collator | None, kinds: set[type] | None = None
) -> list[Any]:
    """Hashable keys that are equal when the values are. May return `values` itself."""
    own = _OWN_KEYS if collator else _OWN_KEYS_UNCOLLATED
    kinds = kinds or set(map(type, values))
    if kinds <= own or (float in kinds and natively_ordered(values, kinds, collator)):
        return values
    if kinds == {ObjectId}:
        return [(value.binary,) for value in values]
    return [value if type(value) in own else _equality_key(value, collator) for value in values]


def _equality_key(value: Any, collator: Collator | None) -> Any:
    if type(value) is ObjectId:
        return (value.binary,)
    key = order_key(value, collator)
    return key[1] if key[0] in (NUMBER_RANK, STRING_RANK) and key is not NAN_KEY else key


def ordering_of(values: list[Any], collator: Collator | None) -> Callable[[Any], Any]:
    """The cheapest sort key that is right for these values."""
    if natively_ordered(values, set(map(type, values)), collator):
        return lambda value: value
    return lambda value: order_key(value, collator)


def sort_keys(sort: Sort, collator: Collator | None, documents: list[Document]) -> list[Any]:
    """A key for each document, ascending in the sort's order and comparable across batches."""
    columns = []
    for (_, direction), values in zip(sort.fields, sort.columns(documents)):
        keys = [order_key(value, collator) for value in values]
        columns.append(keys if direction > 0 else list(map(descending, keys)))
    if len(columns) == 1:
        return columns[0]
    return list(zip(*columns)) or [()] * len(documents)
