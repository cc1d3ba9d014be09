"""What text search makes of each character: where words end, and how case and accents fold."""

import string
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any

from mongoemu.query.libraries import load_icu

# mongod's tables are those of Unicode 8.
_KNOWN = "[:age=8.0:]"
_DIACRITICS = f"[[:Diacritic:]&{_KNOWN}]"
_DELIMITERS = (
    "[[[[:Dash:][:Hyphen:][:Quotation_Mark:][:Terminal_Punctuation:][:White_Space:]]"
    f"&{_KNOWN}][:Pattern_Syntax:]]"
)
_ASCII_DELIMITERS = string.whitespace + string.punctuation.replace("_", "")
_TURKISH_LOWER = {"I": "ı", "İ": "i"}
_MOST_REMEMBERED = 20_000


class Memo(dict[Any, str]):
    """A bounded cache of a function's results, usable as a table for `str.translate`."""

    def __init__(self, function: Callable[[Any], str], most: int = _MOST_REMEMBERED) -> None:
        self._function = function
        self._most = most

    def __missing__(self, key: Any) -> str:
        if len(self) >= self._most:
            self.clear()
        value = self[key] = self._function(key)
        return value


class Translation:
    """Replaces each character of a text by what a function makes of it."""

    def __init__(self, function: Callable[[str], str]) -> None:
        self._table = Memo(lambda code: function(chr(code)))
        results = [self._table[code] for code in range(128)]
        # ASCII text goes much faster as bytes, provided that it stays ASCII.
        self._stays_ascii = "".join(results).isascii()
        self._bytes = bytes(ord(result or "\0") & 127 for result in results) * 2
        self._dropped = bytes(code for code, result in enumerate(results) if not result)

    def apply(self, text: str) -> str:
        if self._stays_ascii and text.isascii():
            return text.encode().translate(self._bytes, self._dropped).decode()
        return text.translate(self._table)


@cache
def _members(pattern: str) -> frozenset[str]:
    return frozenset(load_icu().UnicodeSet(pattern))


def _is_known(character: str) -> bool:
    return int(load_icu().Char.charAge(character).partition(".")[0]) <= 8


class Alphabet:
    """A language's case, diacritics and delimiters. Index versions 1 and 2 know only ASCII."""

    def __init__(self, language: str, version: int) -> None:
        self._language = language
        self._unicode = version >= 3
        self.lower = Translation(self._lower).apply
        self.unaccented = Translation(self._unaccented).apply
        # These two also turn each delimiter into a space.
        self.words = Translation(self._spaced).apply
        self.lower_words = Translation(lambda character: self._lower(self._spaced(character))).apply

    def _spaced(self, character: str) -> str:
        return " " if self._is_delimiter(character) else character

    def _is_delimiter(self, character: str) -> bool:
        if character == "'":
            return self._language != "english"
        if character.isascii() or not self._unicode:
            return character in _ASCII_DELIMITERS
        return character in _members(_DELIMITERS)

    def _lower(self, character: str) -> str:
        if self._unicode and self._language == "turkish" and character in _TURKISH_LOWER:
            return _TURKISH_LOWER[character]
        if character.isascii():
            return character.lower()
        if not self._unicode or not _is_known(character):
            return character
        return str(load_icu().Char.foldCase(character))

    def _unaccented(self, character: str) -> str:
        if not self._unicode:
            return character
        if character.isascii():
            return character.strip("^`")
        parts = unicodedata.normalize("NFD", character)
        kept = [part for part in parts if part not in _members(_DIACRITICS)]
        return unicodedata.normalize("NFC", "".join(kept))
