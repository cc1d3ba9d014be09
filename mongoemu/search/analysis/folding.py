"""Changes to single characters: lower case, and folding away accents and variants."""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

from mongoemu.query.libraries import load_icu
from mongoemu.query.text.characters import Translation


@cache
def normalizer(form: str) -> Callable[[str], str]:
    """`form` is as in ICU's `getNFKCInstance`."""
    instance = getattr(load_icu().Normalizer2, f"get{form}Instance")()
    return cast("Callable[[str], str]", instance.normalize)


@cache
def _set(members: str) -> Any:
    return load_icu().UnicodeSet(members)


@cache
def _latin_to_ascii() -> Any:
    return load_icu().Transliterator.createInstance("Latin-ASCII")


def _lower(character: str) -> str:
    if character.isascii():
        return character.lower()
    return str(load_icu().Char.tolower(character))


_lowered = Translation(_lower)


def lower(text: str) -> str:
    """Lower each character on its own, as Lucene does: İ becomes i, and there is no final sigma."""
    return text.lower() if text.isascii() else _lowered.apply(text)


_FOLDED_TO_ASCII = (
    r"[[[:Latin:][\u00ab\u00bb\u2010-\u2014\u2018-\u201e\u2032-\u203c\u2044-\u2049\u2070-\u208e"
    r"\u00b2\u00b3\u00b9\u2460-\u24ff\uff01-\uff5e]]-[\u00aa\u00ba\u02b0-\u02e4\u1d2c-\u1d5b\u1d9b-\u1dbf\u2160-\u2188]]"
)
_ASCII_EXCEPTIONS = dict(zip("«»„″‚‹›əƏŀĿŉɔƆǝƎɵƟʌɅȝȜƿǷ", '""""\'\'\'aAlLnoOeEoOvVzZwW'))


def _to_ascii(character: str) -> str:
    if character.isascii() or not _set(_FOLDED_TO_ASCII).contains(character):
        return character
    folded = _latin_to_ascii().transliterate(normalizer("NFKC")(character))
    return _ASCII_EXCEPTIONS.get(character) or (folded if folded.isascii() else character)


_asciified = Translation(_to_ascii)


def fold_to_ascii(text: str) -> str:
    return text if text.isascii() else _asciified.apply(text)


_ACCENTS = (
    r"[[:Diacritic:]\u0640"
    r"[[\u0300-\u0362\u0591-\u05c7\u0610-\u06ed\u1dc0-\u1de6\u20d0-\u20f0]&[:Mn:]]]"
)
_VARIANTS = dict(zip("ґғҕҗҙқҝҟңҧҫҭұҳҹ", "гггжзкккнпстүхч"))
_VARIANTS |= dict(zip("\u0629\u0649\u06a9\u06cc\u05f3\u05f4", "\u0647\u064a\u0643\u064a'\""))


def _fold(character: str) -> str:
    if character.isascii():
        return "" if character in "^`" else character.lower()
    if _set(_ACCENTS).contains(character):
        return ""
    folded = ""
    for part in normalizer("NFD")(normalizer("NFKCCasefold")(character)):
        if _set("[:Dash:]").contains(part):
            folded += "-"
        elif _set("[:Nd:]").contains(part):
            folded += str(load_icu().Char.digit(part))
        elif not _set(_ACCENTS).contains(part):
            folded += _VARIANTS.get(part) or _to_ascii(part).lower()
    return folded


_folded = Translation(_fold)


def fold(text: str) -> str:
    """The foldings of Unicode's report 30: case, accents, widths, dashes and digits."""
    folded = _folded.apply(text)
    return folded if folded.isascii() else normalizer("NFC")(folded)
