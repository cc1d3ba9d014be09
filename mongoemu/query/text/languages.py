"""The languages of text search, and the terms that each makes of a text."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

from mongoemu.query.text.characters import Alphabet, Memo
from mongoemu.query.text.stop_words import STOP_WORDS

_CODES = {
    "da": "danish",
    "de": "german",
    "en": "english",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nb": "norwegian",
    "nl": "dutch",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
    "tr": "turkish",
}
_NAMES = {**_CODES, **{name: name for name in _CODES.values()}, "none": "none"}
# mongod's older stemmers do not know ё, and take õ and û for Hungarian's ő and ű. So each pair of
# letters changes places while a word is stemmed.
_SWAPPED = {"russian": ("ёѐ", "ѐё"), "hungarian": ("őűõû", "õûőű")}
_MOST_WORDS = 100_000


def language_named(name: str) -> str | None:
    """The language for a name or code in any case ("EN" is "english"); None if it is unknown."""
    return _NAMES.get(name.lower()) if name.isascii() else None


def before_null(text: str) -> str:
    """The text up to its first NUL, where mongod stops reading."""
    return text.partition("\0")[0]


def snowball(algorithm: str) -> Callable[[str], str]:
    """A stemmer of Snowball 2, whose stems are mongod's. Snowball 3 changed many."""
    stem: Callable[[str], str] = _snowball_stemmer(algorithm).stemWord
    return stem


def _snowball_stemmer(algorithm: str) -> Any:
    with suppress(ModuleNotFoundError):
        import Stemmer  # PyStemmer: the same stemmers in C, if installed

        if "dutch_porter" not in Stemmer.algorithms():  # new in Snowball 3
            return Stemmer.Stemmer(algorithm, 0)
    # By module, because `snowballstemmer.stemmer` hands over to any version of PyStemmer.
    module = import_module(f"snowballstemmer.{algorithm}_stemmer")
    return getattr(module, f"{algorithm.title()}Stemmer")()


def _stemmer(language: str) -> Callable[[str], str]:
    if language == "none":
        return str
    stem = snowball(language)
    if language == "portuguese":
        return partial(_older_portuguese, stem)
    if language not in _SWAPPED:
        return stem
    swap = str.maketrans(*_SWAPPED[language])
    return lambda word: stem(word.translate(swap)).translate(swap)


def _older_portuguese(stem: Callable[[str], str], word: str) -> str:
    """mongod's stemmer lacks the suffix "-ução", so it takes off only the last "o" or "es"."""
    if word.endswith("ução"):
        return word[:-1]
    return word[:-2] if word.endswith("uções") else stem(word)


class Analyzer:
    """Turns text into terms for one language and one case and diacritic sensitivity."""

    def __init__(self, language: str, version: int, case: bool, diacritics: bool) -> None:
        self._alphabet = alphabet = Alphabet(language, version)
        self._case = case
        self._diacritics = diacritics
        self._words = alphabet.words if case else alphabet.lower_words
        self._stop_words = frozenset(STOP_WORDS.get(language, "").split())
        self._stem = _stemmer(language)
        self._terms = Memo(self._term, _MOST_WORDS)
        self._stems = Memo(self._stemmed, _MOST_WORDS)

    def terms(self, text: str) -> list[str]:
        """The stems of the text's words, without the stop words."""
        words = self._words(text).split(" ")
        return list(filter(None, map(self._terms.__getitem__, words)))

    def stems(self, text: str) -> Iterator[str]:
        """The stems of all the text's words, including stop words."""
        return map(self._stems.__getitem__, self._words(text).split(" "))

    def fold(self, text: str) -> str:
        """The form in which phrases and texts are compared."""
        return self._unaccented(text if self._case else self._alphabet.lower(text))

    def _term(self, word: str) -> str:
        is_stop_word = self._alphabet.lower(word) in self._stop_words
        return "" if is_stop_word else self._stemmed(word)

    def _stemmed(self, word: str) -> str:
        if not word.isprintable():  # it may hold bytes that are not UTF-8
            word = word.encode(errors="replace").decode()
        return self._unaccented(self._stem(word))

    def _unaccented(self, text: str) -> str:
        return text if self._diacritics else self._alphabet.unaccented(text)
