"""Jacques Savoy's light stemmers, which Lucene uses for five languages in place of Snowball's.

They remove little more than the endings of number and gender.
"""

import re
from collections.abc import Sequence

_UNACCENTED = str.maketrans("àáâäòóôöèéêëùúûüìíîï", "aaaaooooeeeeuuuuiiii")
Rule = tuple[int, str, str]
"""`(n, old, new)`: in a word of more than `n` letters, the ending `old` becomes `new`."""


def _first(word: str, rules: Sequence[Rule]) -> str | None:
    for longer_than, old, new in rules:
        if len(word) > longer_than and word.endswith(old):
            return word[: -len(old)] + new
    return None


def _apply(word: str, rules: Sequence[Rule]) -> str:
    return _first(word, rules) or word


def _removing(longer_than: int, endings: str) -> list[Rule]:
    return [(longer_than, ending, "") for ending in endings.split()]


def english_plural(word: str) -> str:
    """Donna Harman's S-stemmer, which is Lucene's minimal one."""
    if len(word) < 3 or not word.endswith("s") or word[-2] in "us":
        return word
    if len(word) > 3 and word.endswith("ies") and word[-4] not in "ae":
        return word[:-3] + "y"
    return word if word[-2] == "e" and word[-3] in "iaoe" else word[:-1]


_SPANISH = [
    *_removing(0, "o a e"),
    (0, "eses", "es"),
    (0, "ces", "z"),
    *_removing(0, "os as es"),
]


def spanish(word: str) -> str:
    return word if len(word) < 5 else _apply(word.translate(_UNACCENTED), _SPANISH)


_ITALIAN = _removing(0, "ie he e hi ii i ia a io o")


def italian(word: str) -> str:
    return word if len(word) < 6 else _apply(word.translate(_UNACCENTED), _ITALIAN)


_UMLAUT_SPELT_OUT = re.compile("([ao])e|(?<![aeiouyqäöü])(u)e")
_GERMAN_LETTERS = {old: new for old, new in _UNACCENTED.items() if chr(new) != "e"}
_BEFORE_S = "bdfghklmnt"
_GERMAN_FIRST = [
    (5, "ern", ""),
    *_removing(4, "em en er es"),
    (3, "e", ""),
    *[(3, letter + "s", letter) for letter in _BEFORE_S],
]
_GERMAN_SECOND = [
    (5, "est", ""),
    *_removing(4, "er en"),
    *[(4, letter + "st", letter) for letter in _BEFORE_S],
]


def german_spelling(word: str) -> str:
    """Both ä and ae become a, and ß becomes ss."""
    word = _UMLAUT_SPELT_OUT.sub(lambda found: found[0][0], word)
    return word.translate(str.maketrans({"ä": "a", "ö": "o", "ü": "u", "ß": "ss"}))


def german(word: str) -> str:
    return _apply(_apply(word.translate(_GERMAN_LETTERS), _GERMAN_FIRST), _GERMAN_SECOND)


_PORTUGUESE_PLURAL = [
    *[(4, letter + "es", letter) for letter in "rslz"],
    (3, "ns", "m"),
    (4, "eis", "el"),
    (4, "éis", "el"),
    (4, "ais", "al"),
    (4, "óis", "ol"),
    (4, "is", "il"),
    (3, "ões", "ão"),
    (3, "ães", "ão"),
    (6, "mente", ""),
    (3, "s", ""),
]
_PORTUGUESE_FEMININE = [
    *[(7, ending + "a", ending + "o") for ending in ("inh", "iac", "eir")],
    *[(6, ending + "a", ending + "o") for ending in ("os", "ic", "id", "ad", "iv", "am")],
    (6, "ona", "ão"),
    (6, "ora", "or"),
    (6, "esa", "ês"),
    (6, "na", "no"),
]
_PORTUGUESE_LETTERS = _UNACCENTED | str.maketrans("ãõç", "aoc")


def portuguese(word: str) -> str:
    if len(word) < 4:
        return word
    word = _apply(_apply(word, _PORTUGUESE_PLURAL), _PORTUGUESE_FEMININE)
    return _apply(word, _removing(4, "e a o")).translate(_PORTUGUESE_LETTERS)


# Each step applies its first rule that fits. If the step is marked True, that ends the stemming.
_FRENCH_STEPS: list[tuple[bool, list[Rule]]] = [
    (False, [(5, "eaux", "eau"), (5, "aux", "al"), (5, "x", "")]),
    (False, [(3, "x", "")]),
    (False, [(3, "s", "")]),
    (
        True,
        [
            (9, "issement", "ir"),
            (8, "issant", "ir"),
            (7, "ivement", "if"),
            (6, "ement", "e"),
            (11, "ficatrice", "fier"),
            (10, "ficateur", "fier"),
            (9, "catrice", "quer"),
            (8, "cateur", "quer"),
            (8, "atrice", "er"),
            (7, "ateur", "er"),
        ],
    ),
    (False, [(6, "trice", "teur")]),
    (
        True,
        [
            (5, "ième", ""),
            (7, "teuse", "ter"),
            (6, "teur", "ter"),
            (5, "euse", "eu"),
            (8, "ère", "er"),
            (7, "ive", "if"),
            (4, "folle", "fou"),
            (4, "molle", "mou"),
            (9, "nnelle", "n"),
            (9, "nnel", "n"),
        ],
    ),
    (False, [(4, "ète", "et")]),
    (False, [(8, "ique", "")]),
    (
        True,
        [
            (8, "esse", "e"),
            (7, "inage", "in"),
            (12, "ualisation", "uel"),
            (9, "isation", ""),
            (9, "isateur", ""),
            (8, "ation", ""),
            (8, "ition", ""),
        ],
    ),
]
_FRENCH_LETTERS = str.maketrans("àáâôèéêùûîç", "aaaoeeeuuic")
_DOUBLED = re.compile(r"([^\W\d_])\1+")


def french(word: str) -> str:
    for is_last, rules in _FRENCH_STEPS:
        if (stem := _first(word, rules)) is not None:
            word = stem
            if is_last:
                break
    if len(word) > 4:
        word = _DOUBLED.sub(r"\1", word.translate(_FRENCH_LETTERS))
    word = _apply(word, [(4, "ie", "")])
    if len(word) > 4:
        word = word.removesuffix("r").removesuffix("e").removesuffix("e")
        if _DOUBLED.fullmatch(word[-2:]):
            word = word[:-1]
    return word
