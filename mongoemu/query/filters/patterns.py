"""`$regex`."""

import re
from typing import Any

from bson import Regex

from mongoemu.query.filters.nodes import Mask
from mongoemu.query.filters.traversal import PathNode
from mongoemu.query.regexes import compile_searcher
from mongoemu_storage.values.types import Document, Symbol, regex_options

_REPEATED_REPETITION = r"[*+}][^()*+}]*\)+[*+{]"  # as in (a+)+, which may backtrack without end


class RegexMatch(PathNode):
    __slots__ = ("_searcher", "options", "pattern")
    operator = "$regex"

    def __init__(self, path: str, pattern: str, options: str) -> None:
        self.path = path
        self.pattern = pattern
        self.options = options
        self._searcher = compile_searcher(pattern, options)

    def condition(self) -> Document:
        return {"$regex": self.pattern} | ({"$options": self.options} if self.options else {})

    def is_costly(self) -> bool:
        return ")" in self.pattern and re.search(_REPEATED_REPETITION, self.pattern) is not None

    def may_pass_array(self) -> bool:
        return False

    def test(self, value: Any) -> bool:
        kind = type(value)
        if kind is Regex:
            return value.pattern == self.pattern and regex_options(value) == self.options
        if kind is Symbol:
            return self._searcher.finds(value.text)
        return kind is str and self._searcher.finds(value)

    def test_many(self, values: list[Any], kinds: set[type]) -> Mask:
        if kinds == {str}:
            return self._searcher.finds_each(values)
        found = iter(self._searcher.finds_each([value for value in values if type(value) is str]))
        return [next(found) if type(value) is str else self.test(value) for value in values]
