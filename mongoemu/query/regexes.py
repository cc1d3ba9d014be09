"""Regular expressions in MongoDB's dialect: PCRE2 over UTF-8, with ASCII character classes.

This calls pcre2's low-level module, because its `compile` switches to JavaScript's escapes, which
loses `\\x{e9}`, and its `search` takes several times as long as the match.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

from mongoemu.query.libraries import load_pcre2
from mongoemu.query.turns import give_way
from mongoemu.versions import DEFAULT, Profile
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import Document

# Compile options from pcre2.h.
_OPTIONS = {"i": 0x8, "m": 0x400, "s": 0x20, "x": 0x80, "u": 0}
_ALT_BSUX, _UCP, _UTF, _NO_UTF_CHECK = 0x2, 0x20000, 0x80000, 0x40000000
_DEPTH_LIMIT = "(*LIMIT_DEPTH=4000)"  # built into mongod's PCRE2
_QUICK_MATCH = "(*LIMIT_MATCH=10000)"  # for a batch that is searched without a pause
_SHALLOW_TEXT = 400  # on a text this short, a repeated group cannot reach the depth limit

# mongod's PCRE2 is older than ours: to it, `{,2}` and `{1, 2}` are plain text.
# The first group passes over escapes and ordinary quantifiers.
_NEWER_QUANTIFIER = r"(\\Q.*?(?:\\E|$)|\\.|\{\d+,?\d*\})|\{(?=[\d, \t]+\})"
# mongod's PCRE2 refuses lookbehinds of varying length. Ours does so too once these bounded repeats
# are rewritten as unbounded.
_LIMITED_REPEAT = r"(?<![(\\*+?}])\?|(?<!\\)\{(\d+),(?!\1\})\d+\}"
_UNLIMITED_LOOKBEHIND = "length of lookbehind assertion is not limited"


class InvalidRegex(MongoError):
    """A pattern that PCRE2 refuses. Expressions report `reason` under their own code."""

    def __init__(self, reason: str) -> None:
        super().__init__(51091, f"Regular expression is invalid: {reason}")
        self.reason = reason


def check_length(pattern: str, profile: Profile = DEFAULT) -> None:
    if len(pattern) > profile.longest_regex:
        raise InvalidRegex("pattern string is longer than the limit set by the application")


def _compile(pattern: str, options: str) -> Any:
    if "\0" in pattern:
        raise bad_value("Regular expression cannot contain an embedded null byte")
    flags = 0
    for letter in options:
        if letter not in _OPTIONS:
            raise MongoError(51108, f" invalid flag in regex options: {letter}")
        flags |= _OPTIONS[letter]
    check_length(pattern)
    if "{" in pattern:
        pattern = re.sub(_NEWER_QUANTIFIER, lambda found: found[1] or r"\{", pattern, flags=re.S)
    if "(?<=" in pattern or "(?<!" in pattern:
        try:
            _translate(re.sub(_LIMITED_REPEAT, "*", pattern), flags)
        except InvalidRegex as error:
            if error.reason == _UNLIMITED_LOOKBEHIND:
                raise InvalidRegex("lookbehind assertion is not fixed length") from None
    return _translate(pattern, flags)


def _translate(pattern: str, flags: int) -> Any:
    pcre = load_pcre2()
    try:
        return pcre.compile((_DEPTH_LIMIT + pattern).encode(), flags | _UTF, _ALT_BSUX | _UCP)
    except pcre.LibraryError as error:
        raise InvalidRegex(str(error).partition("; ")[2]) from None
    except UnicodeEncodeError:
        raise MongoError(5108300, "Regular expression is invalid UTF-8") from None


def may_backtrack(pattern: str) -> bool:
    """Whether one search might run on to PCRE2's match limit, a tenth of a second or so."""
    repeats = pattern.count("*") + pattern.count("+")
    return repeats > 3 or (")" in pattern and any(f"){repeat}" in pattern for repeat in "*+{"))


class Searcher:
    """Looks for a pattern in texts. A search that cannot be finished raises one of `failures`."""

    def __init__(self, pattern: str, options: str, machine_code: bool = False) -> None:
        self._pcre = pcre = load_pcre2()
        self._source = pattern, options
        self.slow = may_backtrack(pattern) and not machine_code
        self._code = _compile(pattern, options)
        if machine_code:
            pcre.jit_compile(self._code)
        self._limits = pcre.create_match_context()
        self._groups = range(1, pcre.pattern_capture_count(self._code) + 1)
        self.failures = pcre.LibraryError, UnicodeError

    def for_batch(self, texts: list[str]) -> "Searcher":
        """A JIT-compiled searcher if safe. Its limits are lower, so retry its failures here."""
        if ")" in self._source[0] and max(map(len, texts), default=0) > _SHALLOW_TEXT:
            return self  # JIT-compiled patterns ignore the depth limit
        return self._in_machine_code

    @cached_property
    def _in_machine_code(self) -> "Searcher":
        pattern, options = self._source
        try:
            return Searcher(_QUICK_MATCH * self.slow + pattern, options, machine_code=True)
        except (InvalidRegex, *self.failures):
            return self

    def search(self, data: bytes, start: int = 0) -> Any:
        """PCRE2's match data, or None. It takes bytes, as offsets into a `str` are slow."""
        if self.slow:
            give_way()
        return self._pcre.match(self._code, data, len(data), start, self._limits, _NO_UTF_CHECK)[0]

    def first(self, text: str) -> Document | None:
        """The match as `$regexFind` gives it."""
        found = self.search(data := text.encode())
        return None if found is None else self._describe(found, data, 0, 0)[0]

    def matches(self, text: str) -> Iterator[Document]:
        """The matches as `$regexFindAll` gives them. No search starts at the end of the text."""
        data, start, index = text.encode(), 0, 0
        while (found := self.search(data, start)) is not None:
            match, start = self._describe(found, data, start, index)
            yield match
            index = match["idx"] + (len(match["match"]) or 1)
            if index >= len(text):
                return
            if not match["match"]:
                start += len(text[index - 1].encode())

    def split(self, text: str, most: int, captures: bool) -> list[str]:
        """The text split at its first `most` matches, with each match's groups if `captures`."""
        data, pieces, done, start = text.encode(), [], 0, 0
        span_of, groups = self._pcre.match_substring_span_bynumber, self._groups if captures else ()
        while most and start <= len(data) and (found := self.search(data, start)) is not None:
            begin, start = span_of(found, data, 0)
            pieces.append(data[done:begin])
            for group in groups:
                pieces.append(self._pcre.match_substring_bynumber(found, data, group) or b"")
            done, most = start, most - 1
            if begin == start:  # an empty match: move on a character
                start += 1
                while start < len(data) and data[start] & 0xC0 == 0x80:
                    start += 1
        return [piece.decode() for piece in (*pieces, data[done:])]

    def _describe(self, found: Any, data: bytes, start: int, index: int) -> tuple[Document, int]:
        """A match, and its end. The search began at byte `start`, which is character `index`."""
        pcre, captures = self._pcre, []
        begin, end = pcre.match_substring_span_bynumber(found, data, 0)
        for group in self._groups:
            capture = pcre.match_substring_bynumber(found, data, group)
            captures.append(capture if capture is None else capture.decode())
        index += len(data[start:begin].decode())
        return {"match": data[begin:end].decode(), "idx": index, "captures": captures}, end

    def finds(self, text: str) -> bool:
        """Whether the pattern occurs. As in mongod's filters, hitting a limit is no match."""
        try:
            return self.search(text.encode()) is not None
        except self.failures:
            return False

    def finds_each(self, texts: list[str]) -> list[bool]:
        if (quick := self.for_batch(texts)) is not self:
            match, code, limits = self._pcre.match, quick._code, self._limits
            with suppress(*self.failures):
                return [
                    match(code, data, len(data), 0, limits, _NO_UTF_CHECK)[0] is not None
                    for data in map(str.encode, texts)
                ]
        return list(map(self.finds, texts))


compile_searcher = lru_cache(maxsize=256)(Searcher)
