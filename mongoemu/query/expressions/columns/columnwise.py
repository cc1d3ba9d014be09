"""Ways to run an operator over whole columns with no Python call for each value."""

from collections.abc import Callable, Iterable
from itertools import repeat
from operator import is_
from typing import Any

from mongoemu_storage.values.columns import elements_of, kinds_of
from mongoemu_storage.values.types import is_true

Columnwise = Callable[..., list[Any] | None]
"""Maps the operands' columns to a new list of results, or to None to go value by value."""

MOST_FLATTENED = 100_000


def all_are(kind: type, *columns: list[Any]) -> bool:
    return all(kinds_of(column) == {kind} for column in columns)


def natively(function: Callable[..., Any], kind: type) -> Columnwise:
    """For an operator that is Python's `function` where every operand is of this type."""
    return lambda *columns: list(map(function, *columns)) if all_are(kind, *columns) else None


def is_constant(values: list[Any]) -> bool:
    return values[0] is values[-1] and all(map(is_, values, repeat(values[0])))


def truths_of(values: list[Any]) -> list[bool]:
    return values if all_are(bool, values) else list(map(is_true, values))


def interleaved(truths: list[bool], if_true: Iterable[Any], if_false: Iterable[Any]) -> list[Any]:
    """Merge: the next of `if_true` for each True, and of `if_false` for each False."""
    if all(truths):
        return list(if_true)
    return list(map(next, map((iter(if_false), iter(if_true)).__getitem__, truths)))


def flattened(arrays: list[Any]) -> list[Any]:
    """The arrays' elements in one list; empty if a value is no array or there are too many."""
    fit = all_are(list, arrays) and sum(map(len, arrays)) <= MOST_FLATTENED
    return elements_of(arrays) if fit else []


def regrouped(values: list[Any], ends: list[int]) -> list[Any]:
    """Cut a flat list back into arrays, which end at the offsets `ends`."""
    return [values[start:end] for start, end in zip([0, *ends], ends)]
