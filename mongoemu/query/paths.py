"""The values that a filter's dotted path reaches in a document, through objects and arrays."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from mongoemu_storage.values.types import MISSING

Reached = Iterator[tuple[Any, int | None]]
"""Values, each with the index of the outermost array element that led to it, or None."""


def reach(value: Any, parts: tuple[str, ...], expand: bool, whole: bool = True) -> Reached:
    """The values at a path. A final array gives its elements if `expand`, itself if `whole`."""
    for depth, part in enumerate(parts):
        if type(value) is list:
            if parts[depth:] == ("",):
                break  # mongod overlooks a trailing dot after an array
            yield from _reach_in_array(value, parts[depth:], expand, whole)
            return
        value = value.get(part, MISSING) if type(value) is dict else MISSING
    if expand and type(value) is list:
        yield from zip(value, range(len(value)))
    if whole or type(value) is not list:
        yield value, None


def _reach_in_array(array: list[Any], parts: tuple[str, ...], expand: bool, whole: bool) -> Reached:
    """`reach` in an array. In "a.0", the 0 is both an index and a field of each element."""
    named, rest = array_index(parts[0]), parts[1:]
    for index, element in enumerate(array):
        if type(element) is dict:
            for value, _ in reach(element, parts, expand, whole):
                yield value, index
        if index != named:
            continue
        if not rest:
            yield element, None
        elif type(element) is dict or type(element) is list:
            yield from reach(element, rest, expand, whole)


def array_index(part: str) -> int | None:
    """The element that a path component names: digits with no leading zero."""
    if part.isdigit() and part.isascii() and len(part) < 19 and (part[0] != "0" or part == "0"):
        return int(part)
    return None


def has_position(path: str) -> bool:
    """Whether a part of a dotted path could be a position in an array."""
    return "." in path and any(map(str.isdigit, path.split(".")))


def before_position(path: str) -> tuple[str, ...]:
    """A dotted path's parts, up to any that could be a position in an array."""
    first, *rest = path.split(".")
    return first, *takewhile(lambda part: not part.isdigit(), rest)


def overlap(path: str, other: str) -> bool:
    """Whether two dotted paths are the same, or one lies inside the other."""
    return f"{path}.".startswith(f"{other}.") or other.startswith(f"{path}.")
