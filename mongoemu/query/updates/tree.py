"""The tree of an update's paths, which copies what it changes and writes the oplog's diff.

A diff of an object has the sections `d` (deleted), `u` (updated) and `i` (inserted), then `sNAME`
for each field changed inside. A diff of an array has `a: true`, then `uINDEX` and `sINDEX`.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator
from functools import cmp_to_key
from itertools import compress, count
from typing import Any, Final

from mongoemu.query.filters import ElementTest
from mongoemu.query.paths import Path
from mongoemu_storage.values import codes
from mongoemu_storage.values.codec import MAX_DOCUMENT_BYTES, encode
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import MISSING, Document

UNCHANGED: Final[Any] = object()
MAX_PADDING = 1_500_000
_SMALLEST_ELEMENT_BYTES = 3
_FRAME_BYTES = 5


class Walk:
    """The state of applying an update to one document."""

    root: Document
    position: int | None = None  # what `$` stands for
    inserting = False
    padding = 0  # nulls added to arrays
    growth = 0  # at most this many bytes were added through `$[]`
    # The diff of a node that changed only part of its value, for its parent to pick up.
    diff: Document | None = None
    # The path and value of a scalar or array that the current path cannot go through.
    obstacle: tuple[Path, Any] | None = None

    def document_id(self) -> str:
        return element("_id", self.root["_id"]) if "_id" in self.root else "no id"


def element(name: str, value: Any) -> str:
    return f"{name}: {render(value)}"


def array_index(name: str) -> int | None:
    if name.isascii() and name.isdigit() and len(name) <= 20 and int(name) < 2**32:
        return int(name)
    return None


def values_along(value: Any, path: Path) -> list[Any]:
    """The value at each step of the path, as far as there is one."""
    values = []
    for name in path:
        if type(value) is dict and name in value:
            value = value[name]
        elif type(value) is list and (n := array_index(name)) is not None and n < len(value):
            value = value[n]
        else:
            break
        values.append(value)
    return values


class UpdateNode:
    __slots__ = ()

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        """The new value, or `UNCHANGED`. Either value may be `MISSING`, for an absent field."""
        raise NotImplementedError


class Branch(UpdateNode):
    __slots__ = ("children",)

    children: dict[str, UpdateNode]

    def with_children(self, children: dict[str, UpdateNode]) -> Branch:
        raise NotImplementedError


class Fields(Branch):
    """Changes named fields of an object, or numbered elements of an array."""

    __slots__ = ("_ordered",)

    def __init__(self, children: dict[str, UpdateNode]) -> None:
        self.children = children
        self._ordered: Iterable[tuple[str, UpdateNode]] | None = None

    def with_children(self, children: dict[str, UpdateNode]) -> Branch:
        return Fields(children)

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        children = self._ordered or self._order(walk, path)
        if type(value) is dict:
            return _apply_to_object(children, value, walk, path)
        if type(value) is list:
            return _apply_to_array(children, value, walk, path)
        if value is MISSING:
            created = _apply_to_object(children, {}, walk, path)
            walk.diff = None
            return created
        for name, child in children:
            _apply_past_obstacle(name, child, value, walk, path)
        return UNCHANGED

    def follow_renames(self, destinations: dict[Path, Path], path: Path = ()) -> Path | None:
        """Order each `$rename` source by its destination, which is when mongod logs its removal.

        Returns the first such destination if this subtree has only `$rename` sources.
        """
        staying: list[tuple[Path, str, UpdateNode]] = []
        moved: list[tuple[Path, str, UpdateNode]] = []
        for name, child in _in_field_order(self.children):
            place = (*path, name)
            due = destinations.get(place)
            if isinstance(child, Fields):
                due = child.follow_renames(destinations, place)
            (moved if due else staying).append((due or place, name, child))
        if moved and "$" not in self.children:
            self._ordered = [
                (name, child) for _, name, child in heapq.merge(staying, sorted(moved))
            ]
        return min(moved)[0] if moved and not staying else None

    def _order(self, walk: Walk, path: Path) -> Iterable[tuple[str, UpdateNode]]:
        if "$" not in self.children:
            self._ordered = _in_field_order(self.children)
            return self._ordered
        if walk.position is None:
            raise bad_value("The positional operator did not find the match needed from the query.")
        children = self.children.copy()
        matched, name = children.pop("$"), str(walk.position)
        children[name] = _merge(matched, children.get(name), (*path, name))
        return _in_field_order(children)


class Elements(Branch):
    """Changes the elements of an array that `$[]` and `$[identifier]` choose."""

    __slots__ = ("tests", "update_bytes")

    def __init__(
        self, children: dict[str, UpdateNode], tests: dict[str, ElementTest], update_bytes: int
    ) -> None:
        self.children = children
        self.tests = tests
        self.update_bytes = update_bytes

    def with_children(self, children: dict[str, UpdateNode]) -> Branch:
        return Elements(children, self.tests, self.update_bytes)

    def _choose(self, array: list[Any], path: Path) -> Iterator[tuple[int, UpdateNode]]:
        names = sorted(self.children, key=lambda name: name[2:-1])
        tests = [self.tests.get(name[2:-1]) for name in names]
        masks = [test(array) if test else [True] * len(array) for test in tests]
        children = [self.children[name] for name in names]
        for index in compress(count(), masks[0] if len(masks) == 1 else map(any, zip(*masks))):
            chosen = None
            for mask, child in zip(masks, children):
                if mask[index]:
                    chosen = child if chosen is None else _merge(chosen, child, (*path, str(index)))
            assert chosen is not None
            yield index, chosen

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        _require_array(value, path)
        result, changed, inner = value.copy(), [], None
        chosen = size = 0
        for index, child in self._choose(value, path):
            chosen += 1
            new = child.apply(value[index], walk, (*path, str(index)))
            if new is UNCHANGED:
                continue
            result[index] = None if new is MISSING else new
            changed.append(index)
            inner, walk.diff = walk.diff, None
            walk.growth += self.update_bytes
            if walk.growth > MAX_DOCUMENT_BYTES:
                _check_size(size := size + len(encode({"": result[index]})) - _FRAME_BYTES)
        # mongod logs a diff within the only chosen element, or the only changed one, or all.
        if len(changed) == 1 and chosen == 1 and inner is not None:
            walk.diff = {"a": True, f"s{changed[0]}": inner}
        elif len(changed) == 1:
            walk.diff = {"a": True, f"u{changed[0]}": result[changed[0]]}
        return result if changed else UNCHANGED


def _require_array(value: Any, path: Path) -> None:
    if value is MISSING:
        raise bad_value(
            f"The path '{'.'.join(path)}' must exist in the document in order to apply array"
            " updates."
        )
    if type(value) is not list:
        message = f"Cannot apply array updates to non-array element {element(path[-1], value)}"
        raise bad_value(message)


def _merge(left: UpdateNode, right: UpdateNode | None, path: Path) -> UpdateNode:
    """Merge two nodes that reach one path, as "a.$[]" and "a.$[x]" may; raises on a conflict."""
    if right is None:
        return left
    if not (isinstance(left, Branch) and isinstance(right, Branch) and type(left) is type(right)):
        message = f"Update created a conflict at '{'.'.join(path)}'"
        raise MongoError(codes.ConflictingUpdateOperators, message)
    children = right.children.copy()
    for name, child in _in_field_order(left.children):
        children[name] = _merge(child, children.get(name), (*path, name))
    return left.with_children(children)


def _in_field_order(children: dict[str, UpdateNode]) -> list[tuple[str, UpdateNode]]:
    """The children in mongod's update order: by name, but numeric names by value."""
    ordered = sorted(children.items())  # names differ, so nodes are never compared
    if len(ordered) > 1 and ordered[0][0] < ":":  # some name may start with a digit
        return [(name, children[name]) for name in sorted(children, key=cmp_to_key(_compare_names))]
    return ordered


def _compare_names(left: str, right: str) -> int:
    if len(left) != len(right) and _is_plain_number(left) and _is_plain_number(right):
        return len(left) - len(right)
    return -1 if left < right else 1


def _is_plain_number(name: str) -> bool:
    return name.isascii() and name.isdigit() and (name[0] != "0" or name == "0")


def _apply_to_object(
    children: Iterable[tuple[str, UpdateNode]], document: Document, walk: Walk, path: Path
) -> Any:
    result = None
    diff: Document = {}
    for name, child in children:
        old = document.get(name, MISSING)
        new = child.apply(old, walk, (*path, name) if path else (name,))
        if new is UNCHANGED:
            continue
        if result is None:
            result = document.copy()
        if new is MISSING:
            del result[name]
            section, new = "d", False
        else:
            result[name] = new
            if walk.diff is not None:
                diff["s" + name], walk.diff = walk.diff, None
                continue
            section = "i" if old is MISSING else "u"
        if section in diff:
            diff[section][name] = new
        else:
            diff[section] = {name: new}
    if result is None:
        return UNCHANGED
    walk.diff = diff if len(diff) == 1 else {s: diff[s] for s in "dui" if s in diff} | diff
    return result


def _apply_to_array(
    children: Iterable[tuple[str, UpdateNode]], array: list[Any], walk: Walk, path: Path
) -> Any:
    result = array
    changes: dict[int, tuple[str, Any]] = {}
    for name, child in children:
        index = array_index(name)
        if index is None:
            _apply_past_obstacle(name, child, result, walk, path)
            continue
        new = child.apply(
            result[index] if index < len(result) else MISSING, walk, (*path, str(index))
        )
        if new is UNCHANGED:
            continue
        if index > len(result):
            _check_padding(index - len(result), walk)
        if result is array:
            result = array.copy()
        result += [None] * (index + 1 - len(result))
        result[index] = None if new is MISSING else new
        changes[index] = ("u", result[index]) if walk.diff is None else ("s", walk.diff)
        walk.diff = None
    if result is array:
        return UNCHANGED
    walk.diff = {"a": True} | {f"{changes[n][0]}{n}": changes[n][1] for n in sorted(changes)}
    return result


def _check_padding(count: int, walk: Walk) -> None:
    if count > MAX_PADDING:
        message = f"can't backfill more than {MAX_PADDING} elements"
        raise MongoError(codes.CannotBackfillArray, message)
    walk.padding += count
    _check_size(walk.padding * _SMALLEST_ELEMENT_BYTES)


def _check_size(size: int) -> None:
    """Refuse an oversized result while it is still being built, before it can fill the memory."""
    if size > MAX_DOCUMENT_BYTES:
        message = f"Resulting document after update is larger than {MAX_DOCUMENT_BYTES}"
        raise MongoError(17419, message)


def _apply_past_obstacle(name: str, child: UpdateNode, value: Any, walk: Walk, path: Path) -> None:
    """Apply `child` below a scalar or array, which fails unless it creates nothing (`$unset`)."""
    walk.obstacle = path, value
    try:
        created = child.apply(MISSING, walk, (*path, name))
    finally:
        walk.obstacle = None
    if created is not UNCHANGED:
        message = f"Cannot create field '{name}' in element {{{element(path[-1], value)}}}"
        raise MongoError(codes.PathNotViable, message)
