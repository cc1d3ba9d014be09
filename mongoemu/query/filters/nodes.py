"""The tree that a filter compiles to: its base class and the logical nodes.

Every node answers for one document (`matches`) and for a batch (`mask`). The first is the rule;
the second gives the same answers a column at a time.
"""

from collections.abc import Sequence
from itertools import compress, count
from operator import and_, not_
from typing import Any, TypeVar

from mongoemu_storage.values.columns import Column
from mongoemu_storage.values.types import Document

Item = TypeVar("Item")
Mask = list[bool]

_QUICK_ON_COLUMNS = frozenset({"$eq", "$lt", "$lte", "$gt", "$gte", "$in", "$elemMatch"})
_WORTH_NARROWING = 5  # test only the survivors once fewer than 1 in 5 documents are left
_PLACES = list(range(4096))  # quicker than making each number

# The order in which mongod sorts the children of a logical node.
_ORDER = """
    $and $or $elemMatch $size $eq $lte $lt $gt $gte $regex $mod $exists $in $bitsAllSet
    $bitsAllClear $bitsAnySet $bitsAnyClear $not $nor $type $geoWithin $geoIntersects $where $expr
    $near $text
"""
_RANKS = {operator: rank for rank, operator in enumerate(_ORDER.split())}


class Matcher:
    __slots__ = ()
    operator: str
    path = ""
    children: Sequence["Matcher"] = ()

    def matches(self, document: Document) -> bool:
        raise NotImplementedError

    def is_costly(self) -> bool:
        """Whether one document may take as long as a whole batch usually does."""
        return any(child.is_costly() for child in self.children)

    def serialize(self) -> Document:
        """The node as explain's `parsedQuery` shows it."""
        raise NotImplementedError

    def mask(self, documents: list[Document]) -> Mask:
        return list(map(self.matches, documents))

    def select(self, items: Sequence[Item], documents: list[Document]) -> list[Item]:
        return list(compress(items, self.mask(documents)))

    def test(self, value: Any) -> bool:
        """Whether one value passes, with no path followed and no array searched."""
        return type(value) is dict and self.matches(value)

    def test_many(self, values: list[Any], kinds: set[type]) -> Mask:
        """`test` for a column, whose exact types are `kinds`."""
        return list(map(self.test, values))

    def array_position(self, document: Document) -> int | None:
        """Which array element made a matching document match, for the positional `$`."""
        return None

    def sort_key(self) -> tuple[Any, ...]:
        children = sorted(child.sort_key() for child in self.children)
        return _RANKS.get(self.operator, len(_RANKS)), self.path, children


class Always(Matcher):
    __slots__ = ("operator", "value")

    def __init__(self, value: bool) -> None:
        self.operator = "$alwaysTrue" if value else "$alwaysFalse"
        self.value = value

    def matches(self, document: Any) -> bool:
        return self.value

    def test(self, value: Any) -> bool:
        return self.value

    def mask(self, documents: list[Document]) -> Mask:
        return [self.value] * len(documents)

    def serialize(self) -> Document:
        return {} if self.value else {self.operator: 1}


ALWAYS_TRUE, ALWAYS_FALSE = Always(True), Always(False)


class Logical(Matcher):
    __slots__ = ("children",)

    def __init__(self, children: Sequence[Matcher]) -> None:
        self.children = children

    def sorted_children(self) -> list[Matcher]:
        return sorted(self.children, key=Matcher.sort_key)

    def serialize(self) -> Document:
        clauses = [child.serialize() for child in self.sorted_children()]
        distinct = list({repr(clause): clause for clause in clauses}.values())
        alone = len(distinct) == 1 and self.operator != "$nor"
        return distinct[0] if alone else {self.operator: distinct}


class And(Logical):
    __slots__ = ()
    operator = "$and"

    def matches(self, document: Document) -> bool:
        for child in self.children:  # noqa: SIM110 (a generator costs more than the test)
            if not child.matches(document):
                return False
        return True

    def test(self, value: Any) -> bool:
        return all(child.test(value) for child in self.children)

    def mask(self, documents: list[Document]) -> Mask:
        mask, rest = self._leading_mask(documents)
        if rest:
            places = self._narrowed(range(len(documents)), documents, mask, rest)
            mask = [False] * len(documents)
            for index in places:
                mask[index] = True
        return mask

    def select(self, items: Sequence[Item], documents: list[Document]) -> list[Item]:
        return self._narrowed(items, documents, *self._leading_mask(documents))

    def _leading_mask(self, documents: list[Document]) -> tuple[Mask, list[Matcher]]:
        """The mask of the first children, and the children left to test. On a cached column it is
        faster to compare every value than to pick out the survivors."""
        first, *rest = self.children
        mask = first.mask(documents)
        while (
            type(documents) is Column
            and rest
            and rest[0].operator in _QUICK_ON_COLUMNS
            and mask.count(True) * _WORTH_NARROWING > len(mask)
        ):
            mask = list(map(and_, mask, rest.pop(0).mask(documents)))
        return mask, rest

    @staticmethod
    def _narrowed(
        items: Sequence[Item], documents: list[Document], mask: Mask, children: list[Matcher]
    ) -> list[Item]:
        for child in children:
            # Unlike `compress`, this does not fetch from memory what it passes over.
            places = list(compress(_PLACES if len(mask) <= len(_PLACES) else count(), mask))
            items, documents = [items[p] for p in places], [documents[p] for p in places]
            mask = child.mask(documents)
        return list(compress(items, mask))

    def test_many(self, values: list[Any], kinds: set[type]) -> Mask:
        return list(map(all, zip(*[child.test_many(values, kinds) for child in self.children])))

    def array_position(self, document: Document) -> int | None:
        positions = (child.array_position(document) for child in reversed(self.sorted_children()))
        return next((position for position in positions if position is not None), None)


class Or(Logical):
    __slots__ = ()
    operator = "$or"

    def matches(self, document: Document) -> bool:
        for child in self.children:  # noqa: SIM110
            if child.matches(document):
                return True
        return False

    def mask(self, documents: list[Document]) -> Mask:
        mask = [False] * len(documents)
        places: Sequence[int] = range(len(documents))  # indexes of documents not yet matched
        for child in self.children:
            passed = child.mask(documents)
            if True in passed:
                for place in compress(places, passed):
                    mask[place] = True
                failed = list(map(not_, passed))
                places, documents = (
                    list(compress(places, failed)),
                    list(compress(documents, failed)),
                )
        return mask


class Nor(Logical):
    __slots__ = ()
    operator = "$nor"

    def matches(self, document: Document) -> bool:
        return not Or(self.children).matches(document)

    def mask(self, documents: list[Document]) -> Mask:
        return list(map(not_, Or(self.children).mask(documents)))


class Not(Matcher):
    """Also `$ne`, `$nin` and `$exists: false`."""

    __slots__ = ("child", "children")
    operator = "$not"

    def __init__(self, child: Matcher) -> None:
        self.child = child
        self.children = (child,)

    def matches(self, document: Document) -> bool:
        return not self.child.matches(document)

    def test(self, value: Any) -> bool:
        return not self.child.test(value)

    def mask(self, documents: list[Document]) -> Mask:
        return list(map(not_, self.child.mask(documents)))

    def test_many(self, values: list[Any], kinds: set[type]) -> Mask:
        return list(map(not_, self.child.test_many(values, kinds)))

    def serialize(self) -> Document:
        path, negated = self.child.path, self.child.serialize()
        return {path: {"$not": negated[path]}} if path in negated else {"$nor": [negated]}
