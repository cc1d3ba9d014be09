"""`$size` and `$elemMatch`, which test an array as a whole."""

from collections.abc import Iterable
from operator import indexOf
from typing import Any

from mongoemu.query.filters.nodes import Mask, Matcher, Not
from mongoemu.query.filters.traversal import LONG_ARRAY, PathNode, any_within
from mongoemu_storage.values.columns import kinds_of, only_arrays
from mongoemu_storage.values.types import Document


class Size(PathNode):
    __slots__ = ("size",)
    operator = "$size"
    expands = False

    def __init__(self, path: str, size: int) -> None:
        self.path = path
        self.size = size

    def operand(self) -> Any:
        return self.size

    def test(self, value: Any) -> bool:
        return type(value) is list and len(value) == self.size

    def test_many(self, values: list[Any], kinds: set[type]) -> Mask:
        size = self.size
        return [type(value) is list and len(value) == size for value in values]


class ElemMatch(PathNode):
    __slots__ = ("child", "children")
    operator = "$elemMatch"
    expands = False

    def __init__(self, path: str, child: Matcher) -> None:
        self.path = path
        self.child = child
        self.children = (child,)

    def matches_element(self, element: Any) -> bool:
        raise NotImplementedError

    def mask_elements(self, elements: list[Any]) -> Mask:
        raise NotImplementedError

    def test(self, value: Any) -> bool:
        return type(value) is list and any(self._matching(value))

    def test_many(self, values: list[Any], kinds: set[type]) -> Mask:
        if kinds != {list}:
            values = only_arrays(values)
        return any_within(values, self.mask_elements)

    def position_within(self, value: Any) -> int | None:
        return indexOf(self._matching(value), True)

    def _matching(self, array: list[Any]) -> Iterable[bool]:
        if len(array) > LONG_ARRAY:
            return self.mask_elements(array)
        return map(self.matches_element, array)


class ElemMatchObject(ElemMatch):
    """`{$elemMatch: {x: 1}}`: the child's paths start at the element."""

    __slots__ = ()

    def operand(self) -> Any:
        return self.child.serialize()

    def matches_element(self, element: Any) -> bool:
        if type(element) is list:
            element = {str(index): value for index, value in enumerate(element)}
        return type(element) is dict and self.child.matches(element)

    def mask_elements(self, elements: list[Any]) -> Mask:
        if kinds_of(elements) == {dict}:
            return self.child.mask(elements)
        return list(map(self.matches_element, elements))


class ElemMatchValue(ElemMatch):
    """`{$elemMatch: {$gt: 1}}`: the child's paths are empty, and it tests the element itself."""

    __slots__ = ()

    def operand(self) -> Any:
        return _conditions(self.child)

    def matches_element(self, element: Any) -> bool:
        return self.child.test(element)

    def mask_elements(self, elements: list[Any]) -> Mask:
        return self.child.test_many(elements, kinds_of(elements))


def _conditions(node: Matcher) -> Document:
    if isinstance(node, PathNode):
        return node.condition()
    if isinstance(node, Not):
        return {"$not": _conditions(node.child)}
    if not node.children:
        return node.serialize()
    conditions = [_conditions(child) for child in sorted(node.children, key=Matcher.sort_key)]
    merged = {name: operand for condition in conditions for name, operand in condition.items()}
    return merged if len(merged) == sum(map(len, conditions)) else {"$and": conditions}
