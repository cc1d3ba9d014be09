"""Regular expressions in MongoDB's dialect: PCRE2 over UTF-8, with ASCII character classes.

This calls pcre2's low-level module, because its `compile` switches to JavaScript's escapes, which
loses `\\x{e9}`, and its `search` takes several times as long as the match.
"""

import re
from functools import lru_cache
from itertools import repeat
from typing import Any

from mongoemu.query.turns import give_way
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError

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


@lru_cache(maxsize=256)
def compile_regex(pattern: str, options: str) -> Any:
    """A `pcre2.Pattern`. Its searches raise `pcre2.LibraryError` at PCRE2's match limit."""
    import pcre2

    return pcre2.Pattern(_compile(pattern, options), pattern, 0, False, None)


def may_backtrack(pattern: str) -> bool:
    """Whether one search might run on to PCRE2's match limit, a tenth of a second or so."""
    repeats = pattern.count("*") + pattern.count("+")
    return repeats > 3 or (")" in pattern and any(f"){repeat}" in pattern for repeat in "*+{"))


class Searcher:
    """Tells whether texts hold a pattern. As in mongod, a search past a limit finds nothing."""

    def __init__(self, pattern: str, options: str) -> None:
        from pcre2 import _cy

        self._source = pattern, options
        self._code = _compile(pattern, options)
        self._machine_code: Any = None
        self._pcre = _cy
        self._slow = may_backtrack(pattern)
        self._limits = _cy.create_match_context()

    def finds(self, text: str) -> bool:
        if self._slow:
            give_way()
        try:
            return self._pcre.match(self._code, text, len(text), 0, self._limits)[0] is not None
        except (self._pcre.LibraryError, UnicodeEncodeError):
            return False

    def finds_each(self, texts: list[str]) -> list[bool]:
        if ")" in self._source[0] and max(map(len, texts), default=0) > _SHALLOW_TEXT:
            return list(map(self.finds, texts))  # machine code knows no depth limit
        pcre = self._pcre
        try:
            if self._machine_code is None:
                pattern, options = self._source
                self._machine_code = _compile(_QUICK_MATCH * self._slow + pattern, options)
                pcre.jit_compile(self._machine_code)
            code, limits = repeat(self._machine_code), repeat(self._limits)
            results = map(pcre.match, code, texts, map(len, texts), repeat(0), limits)
            return [result[0] is not None for result in results]
        except (pcre.LibraryError, UnicodeEncodeError):  # machine code has lower limits
            return list(map(self.finds, texts))


compile_searcher = lru_cache(maxsize=256)(Searcher)
