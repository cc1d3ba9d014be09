"""Filters: the query language of `find`, `$match`, and the `q` of updates and deletes."""

from collections.abc import Callable, Sequence
from typing import Any

from bson import Regex

from mongoemu.query.context import Context
from mongoemu.query.filters import top_level_operators  # noqa: F401 (they register)
from mongoemu.query.filters.comparisons import Comparison
from mongoemu.query.filters.nodes import ALWAYS_TRUE, And, Item, Mask, Matcher
from mongoemu.query.filters.parser import RESTRICTED_OPERATORS, Parser
from mongoemu.query.filters.path_operators import is_path_operator
from mongoemu.query.metadata import MetadataById
from mongoemu_storage.values.types import Document

__all__ = [
    "RESTRICTED_OPERATORS",
    "ElementTest",
    "Filter",
    "compile_element_filter",
    "compile_filter",
]

ElementTest = Callable[[list[Any]], Mask]
"""Maps an array to a flag for each element: whether it matches."""

_SMALLEST_COLUMN = 6  # fewer documents are quicker to match one by one


class Filter:
    __slots__ = ("matches", "metadata", "root", "spec")

    def __init__(self, spec: Document, root: Matcher) -> None:
        self.spec = spec
        self.root = root
        self.matches = root.matches
        # `$meta` values of the records that `$text` or `$near` found.
        self.metadata: MetadataById | None = None

    def select(self, items: Sequence[Item], documents: list[Document]) -> list[Item]:
        """The items whose documents match. The two lists are parallel."""
        if self.root is ALWAYS_TRUE:
            return list(items)
        if len(documents) < _SMALLEST_COLUMN:
            return [item for item, document in zip(items, documents) if self.matches(document)]
        return self.root.select(items, documents)

    def mask(self, documents: list[Document]) -> Mask:
        if len(documents) < _SMALLEST_COLUMN:
            return list(map(self.matches, documents))
        return self.root.mask(documents)

    def of_elements(self, name: str) -> ElementTest:
        """A test of an array's elements, each matched as the document `{name: element}`."""
        return lambda array: self.mask([{name: element} for element in array])

    def equalities(self) -> list[tuple[str, Any]]:
        """The paths and values that every match must have, which an upsert starts from."""
        nodes = self.root.children if type(self.root) is And else (self.root,)
        return [(n.path, n.value) for n in nodes if type(n) is Comparison and n.operator == "$eq"]

    def array_position(self, document: Document) -> int | None:
        """The index that the positional `$` stands for in a document that matches."""
        return self.root.array_position(document)


def compile_filter(
    spec: Document, context: Context, allowed: frozenset[str] = RESTRICTED_OPERATORS
) -> Filter:
    """`allowed` names those of the restricted operators, such as `$where`, that may appear."""
    return Filter(spec, Parser(context, allowed).filter(spec))


def compile_element_filter(condition: Any, context: Context) -> ElementTest:
    """Compile a `$pull` condition into a test of an array's elements."""
    parser = Parser(context, frozenset())
    if type(condition) is dict and not is_path_operator(next(iter(condition), None)):
        mask = Filter(condition, parser.filter(condition)).mask

        def objects(array: list[Any]) -> Mask:
            passed = iter(mask([element for element in array if type(element) is dict]))
            return [type(element) is dict and next(passed) for element in array]

        return objects
    if type(condition) is dict or type(condition) is Regex:
        return Filter({"": condition}, parser.filter({"": condition})).of_elements("")
    return Comparison("$eq", "", condition, context.collator).test_column
