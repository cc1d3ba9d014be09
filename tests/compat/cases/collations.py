"""Collation options: how they order and match strings, and how they are refused."""

from mongoemu_storage.values.types import make_regex as regex
from tests.compat.tables import L, matching, script

WORDS = ["a", "A", "á", "a\u0301", "ä", "ae", "aa", "b", "a b", "a-b", "ab", "a10", "a2", "côte"]
WORDS += ["coté", "ch", "ß", "ss", "z", "å", "ı", "I", "", "ж", "中", "啊"]
DOCUMENTS = [{"a": word} for word in WORDS] + [{"a": ["A"]}, {"a": {"B": "A"}}]

ENGLISH = [
    *({"strength": strength} for strength in (1, 2, 3, 4, 5, 2.5, L(2), None)),
    *({"strength": 1, "caseLevel": True}, {"caseFirst": "upper"}, {"caseFirst": "lower"}),
    *({"numericOrdering": True}, {"backwards": True}, {"normalization": True}, {"version": "57.1"}),
    *({"alternate": "shifted"}, {"alternate": "shifted", "maxVariable": "space"}),
]
LOCALES = ["simple", "en_US", "en_US_POSIX", "fr_CA", "de", "de@collation=phonebook", "da", "sv"]
LOCALES += ["cs", "tr", "ru", "zh", "zh_Hant", "ja", "th", "nb", "es@collation=traditional"]
VALID = [{"locale": "en", **options} for options in ENGLISH] + [{"locale": x} for x in LOCALES]

BAD_LOCALES = [1, None, "", "xx", "en_XX", "en-US", "EN", "root", "e\0n", "de@collation=foo"]
BAD_OPTIONS = [
    *({"strength": strength} for strength in (0, 6, -1, 1e10, "1")),
    *({name: 1} for name in ("foo", "caseLevel", "caseFirst", "backwards", "version")),
    *({name: "x"} for name in ("caseFirst", "alternate", "maxVariable", "version")),
    *({"caseFirst": "upper", "strength": 2}, {"backwards": True, "strength": 1}),
]
INVALID = [{"locale": locale} for locale in BAD_LOCALES]
INVALID += [{"locale": "en", **options} for options in BAD_OPTIONS]
INVALID += [{"strength": 1}, {"locale": "da", "strength": 1}]

CONDITIONS = ["a", {"$lt": "B"}, {"$in": ["a", "SS"]}, {"$all": ["a"]}, {"$ne": "a"}, ["a"]]
CONDITIONS += [regex("^a$", ""), {"B": "a"}, {"b": "A"}, {"$elemMatch": {"$eq": "a"}}]
PRIMARY = {"locale": "en", "strength": 1}

CASES = [
    *(script({"create": "c", "collation": spec}) for spec in ({}, {"locale": "xx"})),
    *(matching(DOCUMENTS, {}, sort={"a": 1, "_id": 1}, collation=spec) for spec in VALID),
    *(matching(DOCUMENTS, {"a": "a"}, collation=spec) for spec in [{}, *VALID, *INVALID]),
    *(matching(DOCUMENTS, {"a": condition}, collation=PRIMARY) for condition in CONDITIONS),
    matching(DOCUMENTS, {"$jsonSchema": {"properties": {"a": {"enum": ["a"]}}}}, collation=PRIMARY),
    *(
        script(
            {"create": "c", "collation": {"locale": locale}},
            {"listCollections": 1},
            drain=True,
            ignore=("uuid",),
        )
        for locale in ("en", "da", "fr_CA", "th", "vi", "en@collation=search")
    ),
]
