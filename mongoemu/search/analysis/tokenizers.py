"""Tokenizers, which find the words of a text.

Those that depend on Unicode properties first map each character to a letter for its class, and run
a regex on the result. The properties are ICU's, so they do not vary with Python's version.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache

from mongoemu.query.libraries import load_icu
from mongoemu.query.text.characters import Translation
from mongoemu.search.analysis.analyzer import MOST_TOKENS, Span, Tokenizer, too_many_tokens
from mongoemu.search.analysis.patterns import JavaPattern

LONGEST_WORD = 255
KEYWORD = Tokenizer(lambda text: [(0, len(text))])


def classifier(classes: dict[str, str]) -> Callable[[str], str]:
    """Maps each character to the letter of the first ICU set that has it, or else to a space."""

    @cache  # ICU is loaded on first use
    def translation() -> Translation:
        sets = {letter: load_icu().UnicodeSet(members) for letter, members in classes.items()}
        return Translation(lambda char: next((k for k in sets if sets[k].contains(char)), " "))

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
        super().__init__(lambda text: _cut(self._whole_spans(text), longest))
        self._longest = longest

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


def runs(members: str, longest: int = LONGEST_WORD) -> Tokenizer:
    """Words are the runs of characters from an ICU set."""
    classes, run = classifier({"w": members}), re.compile(f"w{{1,{longest}}}")
    return Tokenizer(lambda text: [word.span() for word in run.finditer(classes(text))])


def between_whitespace(longest: int = LONGEST_WORD) -> Tokenizer:
    # To Java, spaces that do not break are not white space.
    return runs(r"[[^[:Z:]\t-\r\x1c-\x1f][\xa0\u2007\u202f]]", longest)


def grams(least: int, most: int, from_edge: bool) -> Tokenizer:
    return Tokenizer(lambda text: gram_spans(len(text), least, most, from_edge))


def gram_spans(size: int, least: int, most: int, from_edge: bool) -> list[Span]:
    most = min(most, size)
    starts = range(1 if from_edge else size)
    # Long grams take more memory, so they count for more.
    if len(starts) * (most - least + 1) * (1 + most // 64) > MOST_TOKENS:
        raise too_many_tokens()
    return [(at, end) for at in starts for end in range(at + least, min(at + most, size) + 1)]


def captures(pattern: JavaPattern, group: int) -> Tokenizer:
    return Tokenizer(lambda text: _nonempty(groups[group] for groups in pattern.matches(text)))


def splits(pattern: JavaPattern) -> Tokenizer:
    def spans(text: str) -> list[Span]:
        edges = [0, *(at for groups in pattern.matches(text) for at in groups[0]), len(text)]
        return _nonempty(zip(edges[::2], edges[1::2]))

    return Tokenizer(spans)


def _nonempty(spans: Iterable[Span]) -> list[Span]:
    return [(start, end) for start, end in spans if start < end]
