"""The operators with which find returns part of an array: `$slice`, `$elemMatch` and `$`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions.tree import Call, Expression, FieldPath
from mongoemu.query.filters import Filter, compile_filter
from mongoemu.query.paths import Path
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import (
    INT32_MAX,
    INT32_MIN,
    MISSING,
    NUMBER_TYPES,
    Document,
    clamped_long,
    type_name,
)

Cut = Callable[[Document, Document], Document]
"""Shortens arrays in a projected document. Called with that and the original document."""


def parse_slice(argument: Any) -> tuple[int, int | None]:
    """A `$slice` projection as (skip, limit). A negative skip counts from the end."""
    if type(argument) in NUMBER_TYPES:
        count = _clamped_int(argument)
        return (count, None) if count < 0 else (0, count)
    if type(argument) is not list:
        raise MongoError(31273, "$slice only supports numbers and [skip, limit] arrays")
    if len(argument) != 2:
        raise MongoError(31272, "$slice array argument should be of form [skip, limit]")
    for code, role, value in zip((31257, 31258), ("skip", "limit"), argument):
        if type(value) not in NUMBER_TYPES:
            message = f"$slice expects the {role} argument to be a number, got {type_name(value)}"
            raise MongoError(code, message)
    skip, limit = map(_clamped_int, argument)
    if limit <= 0:
        raise MongoError(31259, f"$slice limit must be positive, got {limit}")
    return skip, limit


def _clamped_int(number: Any) -> int:
    return max(INT32_MIN, min(INT32_MAX, clamped_long(number)))


def slicing(path: Path, skip: int, limit: int | None) -> Cut:
    def cut(document: Document, depth: int) -> Document:
        value = document.get(path[depth])
        if depth + 1 == len(path):
            if type(value) is not list:
                return document
            start = skip if skip >= 0 else max(0, len(value) + skip)
            value = value[start : None if limit is None else start + limit]
        elif type(value) is dict:
            value = cut(value, depth + 1)
        elif type(value) is list:
            value = [cut(item, depth + 1) if type(item) is dict else item for item in value]
        else:
            return document
        return {**document, path[depth]: value}

    return lambda projected, _: cut(projected, 0)


def positional(path: Path, filter: Filter) -> Cut:
    """Leaves only the element that the filter matched in the first array on the path."""

    def cut(document: Document, depth: int, original: Document) -> Document:
        value = document.get(path[depth])
        if type(value) is list:
            value = [_matched_element(value, filter.array_position(original))]
        elif type(value) is dict and depth + 1 < len(path):
            value = cut(value, depth + 1, original)
        else:
            return document
        return {**document, path[depth]: value}

    return lambda projected, original: cut(projected, 0, original)


def _matched_element(array: list[Any], position: int | None) -> Any:
    if position is None:
        message = "positional operator '.$' couldn't find a matching element in the array"
        raise MongoError(51246, message)
    if position >= len(array):
        raise MongoError(51247, "positional operator '.$' element mismatch")
    return array[position]


def first_match(name: str, spec: Document, context: Context) -> Expression:
    """`$elemMatch`: an array of the field's first element that matches, or nothing."""
    matches = compile_filter({name: spec}, context, allowed=frozenset()).matches

    def evaluate(document: Document) -> Any:
        array = document.get(name)
        if type(array) is list:
            for element in array:
                if matches({name: [element]}):
                    return [element]
        return MISSING

    return Call("$elemMatch", [FieldPath((name,))], evaluate)
