"""The base of the nodes that have a path, and how it follows that path down a batch.

A batch is bound by memory more than by Python, so each step is one short pass, mostly in C.
"""

from bisect import bisect
from collections.abc import Callable, Iterable
from typing import Any

from mongoemu.query.filters.nodes import Mask, Matcher
from mongoemu.query.paths import array_index, reach
from mongoemu_storage.values.columns import (
    as_arrays,
    as_object_arrays,
    elements_of,
    ends_of,
    field_of,
    kinds_of,
    only_arrays,
)
from mongoemu_storage.values.types import MISSING, Document, Missing

Parts = tuple[str, ...]

LONG_ARRAY = 24  # from this length on, elements are quicker to test as a column


class PathNode(Matcher):
    """Matches if `test` passes any value that the path reaches. Subclasses give `test`."""

    __slots__ = ("path",)
    expands = True
    """Whether the elements of an array at the end of the path are tested, as well as the array."""

    def operand(self) -> Any:
        raise NotImplementedError

    def condition(self) -> Document:
        return {self.operator: self.operand()}

    def serialize(self) -> Document:
        return {self.path: self.condition()}

    def may_pass_array(self) -> bool:
        """False if no array passes `test` as a whole, so that only its elements need testing."""
        return True

    @property
    def parts(self) -> Parts:
        return tuple(self.path.split("."))

    def matches(self, document: Document) -> bool:
        if "." not in self.path:
            value = document.get(self.path, MISSING)
        else:
            value = document
            for part in self.path.split("."):
                if type(value) is list:
                    if len(value) > LONG_ARRAY:
                        return self.mask([document])[0]
                    return self._reaches_match(document, self.parts)
                value = value.get(part, MISSING) if type(value) is dict else MISSING
        if type(value) is list and self.expands:
            return any(self._passes(value)) or (self.may_pass_array() and self.test(value))
        return self.test(value)

    def _passes(self, array: list[Any]) -> Iterable[bool]:
        return self.test_column(array) if len(array) > LONG_ARRAY else map(self.test, array)

    def _reaches_match(self, start: Any, parts: Parts) -> bool:
        return any(self.test(value) for value, _ in reach(start, parts, self.expands))

    def array_position(self, document: Document) -> int | None:
        name, *rest = self.parts
        array = document.get(name)
        if type(array) is list and len(array) > LONG_ARRAY:
            if rest and _names_field(rest[0]):
                mask = self._mask_elements(array, tuple(rest))
                return mask.index(True) if True in mask else None
            if not rest and self.expands and True in (mask := self.test_column(array)):
                return mask.index(True)
        for value, position in reach(document, self.parts, self.expands):
            if self.test(value):
                return self.position_within(value) if position is None else position
        return None

    def position_within(self, value: Any) -> int | None:
        return None

    def mask(self, documents: list[Document]) -> Mask:
        name, *rest = self.path.split(".")
        return self._mask_path(field_of(documents, name), tuple(rest))

    def _mask_path(self, values: list[Any], parts: Parts) -> Mask:
        if not parts:
            return self.mask_ends(values)
        kinds, name = kinds_of(values), parts[0]
        if list not in kinds:
            return self._mask_path(field_of(values, name), parts[1:])
        if not _names_field(name):
            return self._mask_numbered(values, kinds, parts)
        if len(kinds) > 1:
            values = as_object_arrays(values)
        return any_within(values, lambda elements: self._mask_elements(elements, parts))

    def _mask_elements(self, elements: list[Any], parts: Parts) -> Mask:
        """Which elements match the rest of the path. Only objects can."""
        if kinds_of(elements) == {dict}:
            return self._mask_path(elements, parts)
        passed = iter(self._mask_path([e for e in elements if type(e) is dict], parts))
        return [type(element) is dict and next(passed) for element in elements]

    def _mask_numbered(self, values: list[Any], kinds: set[type], parts: Parts) -> Mask:
        index = array_index(parts[0]) if len(parts) == 1 else None
        if index is None or not self._is_only_a_position(values, kinds, parts[0]):
            return [self._reaches_match(value, parts) for value in values]
        return self.test_arrays([array[index : index + 1] for array in only_arrays(values)])

    def _is_only_a_position(self, values: list[Any], kinds: set[type], digits: str) -> bool:
        """Whether the 0 of "a.0" can be read as an array index alone, not also as a field name."""
        elements = elements_of(only_arrays(values))
        if kinds == {list} and dict not in kinds_of(elements):
            return True
        if dict in kinds or self.test(MISSING):
            return False
        return kinds_of(field_of(elements, digits)) <= {Missing}

    def mask_ends(self, values: list[Any]) -> Mask:
        """For each value at the end of the path, whether it or one of its elements passes."""
        kinds = kinds_of(values)
        if list not in kinds or not self.expands:
            return self.test_many(values, kinds)
        if self.may_pass_array():
            values = [[*value, value] if type(value) is list else (value,) for value in values]
        elif len(kinds) > 1:
            values = as_arrays(values)
        return self.test_arrays(values)

    def test_arrays(self, arrays: list[Any]) -> Mask:
        """For each array, whether an element passes."""
        return any_within(arrays, self.test_column)

    def test_column(self, values: list[Any]) -> Mask:
        return self.test_many(values, kinds_of(values))


def _names_field(part: str) -> bool:
    return bool(part) and not part.isdigit()


def element_kinds(arrays: list[Any]) -> set[type]:
    return kinds_of(elements_of(arrays))


def any_within(groups: list[Any], test_column: Callable[[list[Any]], Mask]) -> Mask:
    """For each group, whether any of its values passes. All are tested as one column."""
    passed, ends = bytes(test_column(elements_of(groups))), ends_of(groups)
    find = passed.find
    if passed.count(True) > len(groups):  # most groups pass, so skipping to the next gains nothing
        return [find(True, start, end) >= 0 for start, end in zip([0, *ends], ends)]
    mask = [False] * len(groups)
    found = find(True)
    while found >= 0:
        group = bisect(ends, found)
        mask[group] = True
        found = find(True, ends[group])
    return mask
