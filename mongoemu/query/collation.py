"""Collations: the options of a `collation` document, and ICU's sort keys under them."""

import re
from functools import lru_cache
from typing import Any

from mongoemu.query import fields
from mongoemu.query.libraries import load_icu
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, type_mismatch, unsupported
from mongoemu_storage.values.order import Collator
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import INT32_MAX, INT32_MIN, Document, type_name

_VERSION = "57.1"  # mongod's ICU version, which has the locales below
_WEIGHT_OF_A = 0x29  # the sort weight of "a" in that version; "b" is 2 more, and so on
_PRIMARY_WEIGHT = rb"(?s)[\x05\x07\x09-\x0d]?."  # most punctuation takes two bytes
_LOCALES = """
    af am ar as az be bg bn bo bs bs_Cyrl ca chr cs cy da de de_AT dsb dz ee el en en_US
    en_US_POSIX eo es et fa fa_AF fi fil fo fr fr_CA ga gl gu ha haw he hi hr hsb hu hy id ig is it
    ja ka kk kl km kn ko kok ky lb lkt ln lo lt lv mk ml mn mr ms mt my nb ne nl nn om or pa pl ps
    pt ro ru se si sk sl smn sq sr sr_Latn sv sw ta te th to tr ug uk ur vi wae yi yo zh zh_Hant zu
"""
_UNIVERSAL_VARIANTS = ("emoji", "eor", "search")
_VARIANTS = {
    "big5han": "zh zh_Hant",
    "compat": "ar",
    "dictionary": "si",
    "gb2312han": "zh zh_Hant",
    "phonebook": "de de_AT",
    "phonetic": "ln",
    "pinyin": "zh_Hant",
    "searchjl": "ko",
    "standard": "sv zh zh_Hant",
    "stroke": "zh",
    "traditional": "bn es fi kn vi",
    "unihan": "ja ko zh zh_Hant",
    "zhuyin": "zh zh_Hant",
}
_RENAMED_IN_ICU = {"sv@collation=standard": "sv@collation=traditional"}
_DROPPED_FROM_ICU = ("=big5han", "=gb2312han")
_LONGEST_LOCALE = 156

_SWITCH = {False: "OFF", True: "ON"}
# Each option's attribute in ICU, and ICU's name for each of its values.
_ATTRIBUTES: dict[str, tuple[str, dict[Any, str]]] = {
    "caseLevel": ("CASE_LEVEL", _SWITCH),
    "caseFirst": ("CASE_FIRST", {"off": "OFF", "upper": "UPPER_FIRST", "lower": "LOWER_FIRST"}),
    "strength": (
        "STRENGTH",
        {1: "PRIMARY", 2: "SECONDARY", 3: "TERTIARY", 4: "QUATERNARY", 5: "IDENTICAL"},
    ),
    "numericOrdering": ("NUMERIC_COLLATION", _SWITCH),
    "alternate": ("ALTERNATE_HANDLING", {"non-ignorable": "NON_IGNORABLE", "shifted": "SHIFTED"}),
    "normalization": ("NORMALIZATION_MODE", _SWITCH),
    "backwards": ("FRENCH_COLLATION", _SWITCH),
}


def _strength(value: Any, path: str) -> Any:
    return fields.bounded(0, 5)(max(INT32_MIN, min(INT32_MAX, fields.whole(value, path))), path)


@fields.sees_null
def _backwards(value: Any, _: str) -> Any:
    if type(value) is not bool:
        message = f"Field 'backwards' should be a boolean value, but found: {type_name(value)}"
        raise type_mismatch(message)
    return value


COLLATION_FIELDS = fields.Fields(
    {
        "locale": fields.STRING,
        "caseLevel": fields.BOOL,
        "caseFirst": fields.one_of("upper", "lower", "off"),
        "strength": _strength,
        "numericOrdering": fields.BOOL,
        "alternate": fields.one_of("non-ignorable", "shifted"),
        "maxVariable": fields.one_of("punct", "space"),
        "normalization": fields.BOOL,
        "backwards": _backwards,
        "version": fields.STRING,
    },
    required=("locale",),
)
_CREATE_DEFAULTS = {
    "caseLevel": False,
    "caseFirst": "off",
    "strength": 3,
    "numericOrdering": False,
    "alternate": "non-ignorable",
    "maxVariable": "punct",
    "normalization": False,
}


def collection_collation(value: Any, path: str) -> Document:
    """The `collation` field of `create`, where fixed defaults take the place of the locale's."""
    options = COLLATION_FIELDS(value, path)
    return {"locale": options["locale"]} | _CREATE_DEFAULTS | options


class Collation:
    """A collation and its sort key function. `spec` lists every option in mongod's order, so equal
    collations have equal specs."""

    __slots__ = ("key", "spec")

    def __init__(self, spec: Document, key: Collator) -> None:
        self.spec = spec
        self.key = key


def parse_collation(spec: Document | None) -> Collation | None:
    """The collation that a `collation` document asks for; None for simple binary comparison."""
    if not spec:
        return None
    options = COLLATION_FIELDS(spec, "collation")
    if options["locale"] == "simple":
        return None
    _check_locale(options["locale"], spec)
    if options.get("strength") == 0:
        message = "Enumeration value '0' for field 'collation.strength' is not a valid value."
        raise bad_value(message)
    if (version := options.pop("version", _VERSION)) != _VERSION:
        raise MongoError(
            codes.IncompatibleCollationVersion,
            f"Requested collation version {version} but the only available collator version was "
            f"{_VERSION}. Requested collation spec: {render(spec)}",
        )
    collation = _collation(**options)
    _check_combination(collation.spec, spec)
    return collation


def _check_locale(locale: str, spec: Document) -> None:
    nearest = _nearest_locale(locale) if len(locale) <= _LONGEST_LOCALE else ""
    if not locale:
        problem = f"cannot be the empty string in: {render(spec)}"
    elif "\0" in locale:
        problem = f"cannot contain null byte. Collation spec: {render(spec)}"
    elif len(locale) > _LONGEST_LOCALE:
        problem = f"is not valid in: {render(spec)}"
    elif nearest != locale:
        problem = f"is invalid in: {render(spec)}"
        problem += f". Did you mean '{nearest}'?" if nearest else ""
    elif locale.endswith(_DROPPED_FROM_ICU):
        raise unsupported(f"the collation locale {locale}")
    else:
        return
    raise bad_value(f"Field 'locale' {problem}")


@lru_cache(maxsize=64)
def _nearest_locale(locale: str) -> str:
    """The known locale that ICU would fall back to; empty if there is none."""
    known = {name.lower(): name for name in _LOCALES.split()}
    name, _, keywords = locale.lower().replace("-", "_").partition("@")
    while name and name not in known:
        name = name.rpartition("_")[0]
    if not name:
        return ""
    name, variant = known[name], keywords.partition("collation=")[2].partition(";")[0]
    if variant in _UNIVERSAL_VARIANTS or name in _VARIANTS.get(variant, "").split():
        return f"{name}@collation={variant}"
    return name


def _check_combination(options: Document, spec: Document) -> None:
    if options["backwards"] and options["strength"] == 1:
        problem = "'backwards' is invalid with 'strength' of 1"
    elif options["caseFirst"] != "off" and not options["caseLevel"] and options["strength"] <= 2:
        problem = "'caseFirst' is invalid unless 'caseLevel' is on or 'strength' is greater than 2"
    else:
        return
    raise bad_value(f"{problem} in: {render(spec)}")


@lru_cache(maxsize=64)
def _collation(locale: str, **options: Any) -> Collation:
    icu = load_icu()
    icu_locale = icu.Locale(_RENAMED_IN_ICU.get(locale, locale))
    icu_locale.setKeywordValue("kv", options.setdefault("maxVariable", "punct"))
    collator = icu.Collator.createInstance(icu_locale)
    for option, (attribute_name, value_names) in _ATTRIBUTES.items():
        attribute = getattr(icu.UCollAttribute, attribute_name)
        values = {key: getattr(icu.UCollAttributeValue, name) for key, name in value_names.items()}
        if option in options:
            collator.setAttribute(attribute, values[options[option]])
        current = collator.getAttribute(attribute)
        options[option] = next(key for key, value in values.items() if value == current)
    options |= {"locale": locale, "version": _VERSION}
    return Collation({name: options[name] for name in COLLATION_FIELDS.kinds}, collator.getSortKey)


def as_in_mongod(key: bytes) -> bytes:
    """A collation key as mongod's replies show it. Letters' weights differ between ICU versions."""
    start = _collation("en").key("a")[0]

    def moved(weight: re.Match[bytes]) -> bytes:
        place = weight[0][0] - start
        return bytes([_WEIGHT_OF_A + place]) if 0 <= place < 2 * 26 else weight[0]

    letters, separator, rest = key.rstrip(b"\0").partition(b"\x01")
    return re.sub(_PRIMARY_WEIGHT, moved, letters) + separator + rest
