"""Snowball's stemmers, adjusted for the four that differ between Snowball 2.2 and Lucene 10."""

import re
from collections.abc import Callable

from mongoemu.query.text import languages

WITH_COMMAS = str.maketrans("şţ", "șț")
_WITH_CEDILLAS = str.maketrans("șț", "şţ")
_UMLAUTS = {"ae": "ä", "oe": "ö", "ue": "ü"}
# The u of "Quelle" or "Feuer" starts no umlaut.
_SPELLED_UMLAUT = re.compile("qu|(?<=[aeiouyäöü])u(?=[aeiouyäöü])|[aou]e")
_SWEDISH_OST = re.compile("(?=.{3,}öst$).*[aeiouyäåö][^aeiouyäåö].*(?<=[iklnprtuv])öst")
_SHORT_DOUBLED = re.compile(r"([aeo]([bdfgmnprt])\2)(?:ed|ing)(?:s|ly)?")  # as in "added"


def stemmer(name: str) -> Callable[[str], str]:
    stem = languages.snowball(name.removesuffix("2"))
    match name:
        case "english":
            return lambda word: (
                found[1] if (found := _SHORT_DOUBLED.fullmatch(word)) else stem(word)
            )
        case "german" | "german2":
            return lambda word: stem(_SPELLED_UMLAUT.sub(lambda m: _UMLAUTS.get(m[0], m[0]), word))
        case "romanian":
            return lambda word: stem(word.translate(_WITH_CEDILLAS)).translate(WITH_COMMAS)
        case "swedish":
            return lambda word: each[:-1] if _SWEDISH_OST.fullmatch(each := stem(word)) else each
    return stem
