"""`$regex`."""

from typing import Any

from bson import Regex

from mongoemu.query.filters.nodes import PathNode
from mongoemu.query.regexes import compile_regex
from mongoemu_storage.values import Document, Symbol, regex_options


class RegexMatch(PathNode):
    __slots__ = ("_search", "options", "pattern")
    operator = "$regex"

    def __init__(self, path: str, pattern: str, options: str) -> None:
        self.path = path
        self.pattern = pattern
        self.options = options
        self._search = compile_regex(pattern, options).search

    def condition(self) -> Document:
        return {"$regex": self.pattern} | ({"$options": self.options} if self.options else {})

    def may_pass_array(self) -> bool:
        return False

    def test(self, value: Any) -> bool:
        kind = type(value)
        if kind is str or kind is Symbol:
            return bool(self._search(value if kind is str else value.text))
        return kind is Regex and (value.pattern, regex_options(value)) == (
            self.pattern,
            self.options,
        )
