"""Tokenizers, which find the words of a text.

Those that go by Unicode's properties first write the text with one letter for each class of
character, and then match that. The properties are ICU's, so Python's version does not matter.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache

from mongoemu.query.libraries import load_icu
from mongoemu.query.text.characters import Translation
from mongoemu.search.analysis.analyzer import MOST_TOKENS, Span, Tokenizer, too_many_tokens
from mongoemu.search.analysis.patterns import JavaPattern

LONGEST_WORD = 255


def classifier(classes: dict[str, str]) -> Callable[[str], str]:
    """Writes each character as the letter of the first ICU set that has it, or else as a space."""

    @cache
    def sets() -> list[tuple[str, Callable[[str], bool]]]:
        return [
            (letter, load_icu().UnicodeSet(members).contains) for letter, members in classes.items()
        ]

    def letter_of(character: str) -> str:
        return next((letter for letter, contains in sets() if contains(character)), " ")

    translation = cache(lambda: Translation(letter_of))
    return lambda text: translation().apply(text)


_word_classes = classifier(
    {
        "z": r"[\u200d]",
        "k": r"[\u20e3]",  # makes a keycap of a digit
        "x": "[[:WB=Extend:][:WB=Format:]]",
        "H": "[:WB=Hebrew_Letter:]",
        "A": r"[[:WB=ALetter:]-[\u058a]]",  # Lucene's older Unicode splits at the Armenian hyphen
        "N": "[:WB=Numeric:]",
        "K": "[:WB=Katakana:]",
        "E": "[:WB=ExtendNumLet:]",
        "l": "[:WB=MidLetter:]",
        "n": "[:WB=MidNum:]",
        "m": "[:WB=MidNumLet:]",
        "q": "[:WB=Single_Quote:]",
        "d": "[:WB=Double_Quote:]",
        "I": "[[:Script=Han:][:Script=Hiragana:]]",
        "S": "[:Line_Break=Complex_Context:]",
        "R": "[:WB=Regional_Indicator:]",
        "h": r"[\#*]",
        "P": "[:Extended_Pictographic:]",
    }
)
# The word boundaries of Unicode's annex 29. Marks (X) go with the character before them.
_RUN = "(?:(?:HXdXHX|HXqX|[AH]X(?:[lmq]X(?=[AH]))?|NX(?:[nmq]X(?=N))?)++|(?:KX)++)"
_WORD = re.compile(
    (
        f"(?:EX)*+{_RUN}(?:(?:EX)++{_RUN}?)*+|IX|(?:SX)++|RXRX|hx?kX|P(?:[xzk]*zP)*+X"
        "|(?P<underscores>(?:EX)++)"
    ).replace("X", "[xzk]*+")
)
_ASCII_WORD = re.compile(r"(?:[A-Za-z]++(?:[:.'](?=[A-Za-z]))?|[0-9]++(?:[,;.'](?=[0-9]))?|_++)++")

_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_DOMAIN = rf"(?:{_LABEL}\.){{1,20}}"
_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]{1,64}+"
_URL_TAIL = r"(?::\d{1,5})?(?:[/?#][\w!$&'()*+,;=:@%/?#.~-]*)?"
# Lucene knows every top-level domain. Here an address without a scheme needs a common one.
_TOP_LEVEL = "(?:com|org|net|edu|gov|mil|int|info|biz|name|app|dev|[a-z]{2})(?![A-Za-z0-9])"
_ADDRESS = re.compile(
    rf"(?:https?|ftp|file)://(?:[\w.%:-]{{1,128}}@)?(?:{_DOMAIN})?{_LABEL}{_URL_TAIL}"
    rf"|{_ATOM}(?:\.{_ATOM}){{0,20}}@{_DOMAIN}[A-Za-z]{{2,63}}"
    rf"|{_DOMAIN}{_TOP_LEVEL}{_URL_TAIL}",
    re.ASCII | re.IGNORECASE,
)


def _cut(spans: Iterable[Span], longest: int) -> list[Span]:
    return [
        (at, min(at + longest, end)) for start, end in spans for at in range(start, end, longest)
    ]


class Standard(Tokenizer):
    def __init__(self, longest: int = LONGEST_WORD) -> None:
        self._longest = longest

    def spans(self, text: str) -> list[Span]:
        return _cut(self._whole_spans(text), self._longest)

    def words(self, text: str) -> list[str]:
        if text.isascii():
            words: list[str] = _ASCII_WORD.findall(text)
            if "_" in text:
                words = [word for word in words if word.strip("_")]
            if len(text) <= self._longest or max(map(len, words), default=0) <= self._longest:
                return words
        return super().words(text)

    def _whole_spans(self, text: str) -> list[Span]:
        if text.isascii():
            return [word.span() for word in _ASCII_WORD.finditer(text) if word[0].strip("_")]
        return [word.span() for word in _WORD.finditer(_word_classes(text)) if not word.lastgroup]


class UrlsAndEmails(Standard):
    words = Tokenizer.words

    def _whole_spans(self, text: str) -> list[Span]:
        spans: list[Span] = []
        reached = 0
        for start, end in super()._whole_spans(text):
            if start >= reached:
                address = _ADDRESS.match(text, start)
                reached = max(end, address.end()) if address else end
                spans.append((start, reached))
        return spans


class Runs(Tokenizer):
    """Words are the runs of characters from an ICU set."""

    def __init__(self, members: str, longest: int = LONGEST_WORD) -> None:
        self._classes = classifier({"w": members})
        self._run = re.compile(f"w{{1,{longest}}}")

    def spans(self, text: str) -> list[Span]:
        return [run.span() for run in self._run.finditer(self._classes(text))]


def letters() -> Runs:
    return Runs("[:L:]")


def between_whitespace(longest: int = LONGEST_WORD) -> Runs:
    # To Java, spaces that do not break are not white space.
    return Runs(r"[[^[:Z:]\t-\r\x1c-\x1f][\xa0\u2007\u202f]]", longest)


class Keyword(Tokenizer):
    def spans(self, text: str) -> list[Span]:
        return [(0, len(text))]


class Grams(Tokenizer):
    def __init__(self, least: int, most: int, from_edge: bool) -> None:
        self._least = least
        self._most = most
        self._from_edge = from_edge

    def spans(self, text: str) -> list[Span]:
        return gram_spans(len(text), self._least, self._most, self._from_edge)


def gram_spans(size: int, least: int, most: int, from_edge: bool) -> list[Span]:
    most = min(most, size)
    starts = range(1 if from_edge else size)
    # Long grams take more memory, so they count for more.
    if len(starts) * (most - least + 1) * (1 + most // 64) > MOST_TOKENS:
        raise too_many_tokens()
    return [(at, end) for at in starts for end in range(at + least, min(at + most, size) + 1)]


class Captures(Tokenizer):
    def __init__(self, pattern: JavaPattern, group: int) -> None:
        self._pattern = pattern
        self._group = group

    def spans(self, text: str) -> list[Span]:
        spans = [groups[self._group] for groups in self._pattern.matches(text)]
        return [(start, end) for start, end in spans if start < end]


class Splits(Tokenizer):
    def __init__(self, pattern: JavaPattern) -> None:
        self._pattern = pattern

    def spans(self, text: str) -> list[Span]:
        edges = [0, *(at for groups in self._pattern.matches(text) for at in groups[0]), len(text)]
        return [(start, end) for start, end in zip(edges[::2], edges[1::2]) if start < end]
