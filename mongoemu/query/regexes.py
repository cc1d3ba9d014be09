"""Regular expressions in MongoDB's dialect: PCRE2 over UTF-8, with ASCII character classes.

This calls pcre2's low-level module, because its `compile` switches to JavaScript's escapes, which
loses `\\x{e9}`, and its `search` takes several times as long as the match.
"""

import re
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import repeat
from typing import Any

from mongoemu.query.turns import give_way
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import Document

# Compile options from pcre2.h.
_OPTIONS = {"i": 0x8, "m": 0x400, "s": 0x20, "x": 0x80, "u": 0}
_ALT_BSUX, _UCP = 0x2, 0x20000
_LONGEST_PATTERN = 32764
_DEPTH_LIMIT = "(*LIMIT_DEPTH=4000)"  # built into mongod's PCRE2
_QUICK_MATCH = "(*LIMIT_MATCH=10000)"  # for a batch that is searched without a pause
_SHALLOW_TEXT = 400  # repeating a group over a text this short stays well within that limit

# mongod's PCRE2 is older than ours: to it, `{,2}` and `{1, 2}` are plain text.
# The first group passes over escapes and ordinary quantifiers.
_NEWER_QUANTIFIER = r"(\\Q.*?(?:\\E|$)|\\.|\{\d+,?\d*\})|\{(?=[\d, \t]+\})"
_OLDER_WORDING = {
    "length of lookbehind assertion is not limited": "lookbehind assertion is not fixed length"
}


class InvalidRegex(MongoError):
    """A pattern that PCRE2 refuses. Expressions report `reason` under their own code."""

    def __init__(self, reason: str) -> None:
        super().__init__(51091, f"Regular expression is invalid: {reason}")
        self.reason = reason


def _compile(pattern: str, options: str) -> Any:
    from pcre2 import _cy

    if "\0" in pattern:
        raise MongoError(codes.BadValue, "Regular expression cannot contain an embedded null byte")
    flags = 0
    for letter in options:
        if letter not in _OPTIONS:
            raise MongoError(51108, f" invalid flag in regex options: {letter}")
        flags |= _OPTIONS[letter]
    if len(pattern) > _LONGEST_PATTERN:
        raise InvalidRegex("pattern string is longer than the limit set by the application")
    if "{" in pattern:
        pattern = re.sub(_NEWER_QUANTIFIER, lambda found: found[1] or r"\{", pattern, flags=re.S)
    try:
        return _cy.compile(_DEPTH_LIMIT + pattern, flags, _ALT_BSUX | _UCP)
    except _cy.LibraryError as error:
        reason = str(error).partition("; ")[2]
        raise InvalidRegex(_OLDER_WORDING.get(reason, reason)) from None
    except UnicodeEncodeError:
        raise MongoError(5108300, "Regular expression is invalid UTF-8") from None


def may_backtrack(pattern: str) -> bool:
    """Whether one search might run on to PCRE2's match limit, a tenth of a second or so."""
    repeats = pattern.count("*") + pattern.count("+")
    return repeats > 3 or (")" in pattern and any(f"){repeat}" in pattern for repeat in "*+{"))


class Searcher:
    """Looks for a pattern in texts. A search that cannot be finished raises one of `failures`."""

    def __init__(self, pattern: str, options: str, machine_code: bool = False) -> None:
        from pcre2 import _cy

        self._source = pattern, options
        self.slow = may_backtrack(pattern) and not machine_code
        self._code = _compile(pattern, options)
        if machine_code:
            _cy.jit_compile(self._code)
        self._pcre = _cy
        self._limits = _cy.create_match_context()
        self._groups = range(1, _cy.pattern_capture_count(self._code) + 1)
        self.failures = _cy.LibraryError, UnicodeError

    def for_batch(self, texts: list[str]) -> "Searcher":
        """A quicker one if there is any. It has lower limits, so its failures do not count."""
        if ")" in self._source[0] and max(map(len, texts), default=0) > _SHALLOW_TEXT:
            return self  # machine code knows no depth limit
        return self._in_machine_code

    @cached_property
    def _in_machine_code(self) -> "Searcher":
        pattern, options = self._source
        try:
            return Searcher(_QUICK_MATCH * self.slow + pattern, options, machine_code=True)
        except (InvalidRegex, *self.failures):
            return self

    def search(self, text: str, start: int = 0) -> Any:
        """PCRE2's match data, or None."""
        if self.slow:
            give_way()
        return self._pcre.match(self._code, text, len(text), start, self._limits)[0]

    def first(self, text: str, start: int = 0) -> Document | None:
        """The match as `$regexFind` gives it."""
        if (found := self.search(text, start)) is None:
            return None
        pcre, captures = self._pcre, []
        for group in self._groups:  # a comprehension would cost as much as the search
            captures.append(pcre.match_substring_bynumber(found, text, group))
        start, end = pcre.match_substring_span_bynumber(found, text, 0)
        return {"match": text[start:end], "idx": start, "captures": captures}

    def finds(self, text: str) -> bool:
        """As in mongod's filters, a search past a limit finds nothing."""
        try:
            return self.search(text) is not None
        except self.failures:
            return False

    def finds_each(self, texts: list[str]) -> list[bool]:
        if (quick := self.for_batch(texts)) is not self:
            code, limits = repeat(quick._code), repeat(self._limits)
            results = map(self._pcre.match, code, texts, map(len, texts), repeat(0), limits)
            with suppress(*self.failures):
                return [result[0] is not None for result in results]
        return list(map(self.finds, texts))


compile_searcher = lru_cache(maxsize=256)(Searcher)
