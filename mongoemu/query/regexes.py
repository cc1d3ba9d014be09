"""Regular expressions in MongoDB's dialect: PCRE2 over UTF-8, with ASCII character classes."""

from functools import lru_cache
from typing import Any

from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError

_FLAGS = {"i": "IGNORECASE", "m": "MULTILINE", "s": "DOTALL", "x": "VERBOSE", "u": "UNICODE"}


class InvalidRegex(MongoError):
    """A pattern that PCRE2 refuses. Expressions report `reason` under their own code."""

    def __init__(self, reason: str) -> None:
        super().__init__(51091, f"Regular expression is invalid: {reason}")
        self.reason = reason


@lru_cache(maxsize=256)
def compile_regex(pattern: str, options: str) -> Any:
    """A `pcre2.Pattern`. Its searches raise `pcre2.LibraryError` at PCRE2's match limit."""
    import pcre2

    if "\0" in pattern:
        raise MongoError(codes.BadValue, "Regular expression cannot contain an embedded null byte")
    flags = pcre2.ASCII
    for letter in options:
        if letter not in _FLAGS:
            raise MongoError(51108, f"invalid flag in regex options: {letter}")
        flags |= pcre2.RegexFlag[_FLAGS[letter]]
    try:
        return pcre2.compile(pattern, flags)
    except pcre2.LibraryError as error:
        raise InvalidRegex(str(error).rpartition("; ")[2]) from None
