"""The `wordDelimiterGraph` filter, which splits words such as Wi-Fi, PowerShot and SD500."""

import re
from collections.abc import Callable
from itertools import groupby

from mongoemu.search.analysis.analyzer import Token
from mongoemu.search.analysis.tokenizers import classifier

OPTIONS = {
    "generateWordParts": True,
    "generateNumberParts": True,
    "concatenateWords": False,
    "concatenateNumbers": False,
    "concatenateAll": False,
    "preserveOriginal": False,
    "splitOnCaseChange": True,
    "splitOnNumerics": True,
    "stemEnglishPossessive": True,
    "ignoreKeywords": False,
}
_classes = classifier(
    {"s": "[s]", "S": "[S]", "U": "[:Lu:]", "l": "[[:L:][:M:]]", "D": "[:N:]", "q": r"[\']"}
)
_POSSESSIVE = re.compile("(?<=[sSUl])q[sS](?![sSUlD])")
_PARTS = {  # by splitOnCaseChange and splitOnNumerics
    (True, True): re.compile("[US]+[ls]*|[ls]+|D+"),
    (True, False): re.compile("(?:[USD]|[ls](?![US]))+[ls]?|[ls]"),
    (False, True): re.compile("[USls]+|D+"),
    (False, False): re.compile("[USlsD]+"),
}


class WordDelimiter:
    def __init__(self, options: dict[str, bool], is_protected: Callable[[str], bool]) -> None:
        self._options = options
        self._is_protected = is_protected
        self._part = _PARTS[options["splitOnCaseChange"], options["splitOnNumerics"]]

    def __call__(self, tokens: list[Token]) -> list[Token]:
        made: list[Token] = []
        shift = 0
        for token in tokens:
            pieces = self._pieces(token)
            position = token.position + shift
            made += [piece._replace(position=position + piece.position) for piece in pieces]
            shift += max([piece.position + piece.length for piece in pieces], default=0) - 1
        return made

    def _pieces(self, token: Token) -> list[Token]:
        """The tokens that one token is split into, with positions relative to its own."""
        options, term = self._options, token.term
        whole = token._replace(position=0)
        if (token.is_keyword and options["ignoreKeywords"]) or self._is_protected(term):
            return [whole]
        classes = _classes(term)
        if options["stemEnglishPossessive"]:
            classes = _POSSESSIVE.sub("  ", classes)
        spans = [part.span() for part in self._part.finditer(classes)]
        if spans == [(0, len(term))]:
            return [whole]
        ranges = self._ranges([classes[start] == "D" for start, _ in spans])
        edges = {edge: at for at, edge in enumerate(sorted({e for pair in ranges for e in pair}))}
        pieces = [
            Token(
                "".join([term[start:end] for start, end in spans[first:stop]]),
                edges[first],
                min(token.start + spans[first][0], token.end),
                min(token.start + spans[stop - 1][1], token.end),
                edges[stop] - edges[first],
            )
            for first, stop in sorted(ranges, key=lambda pair: (pair[0], -pair[1]))
        ]
        if options["preserveOriginal"]:
            pieces.insert(0, whole._replace(length=max(1, len(edges) - 1)))
        return pieces

    def _ranges(self, are_numbers: list[bool]) -> set[tuple[int, int]]:
        """Which runs of a word's parts become tokens."""
        options, count = self._options, len(are_numbers)
        ranges = {(0, count)} if count == 1 or (count and options["concatenateAll"]) else set()
        for is_number, group in groupby(range(count), are_numbers.__getitem__):
            run = list(group)
            if options["concatenateNumbers" if is_number else "concatenateWords"]:
                ranges.add((run[0], run[-1] + 1))
            if options["generateNumberParts" if is_number else "generateWordParts"]:
                ranges.update((at, at + 1) for at in run)
        return ranges
