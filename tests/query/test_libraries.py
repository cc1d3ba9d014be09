"""A Python without some of the compiled libraries refuses by name, or gives the same answers."""

import sys

import pytest
from pymongo.errors import OperationFailure

from mongoemu.query.libraries import load_icu, load_pcre2
from mongoemu.query.text.languages import snowball
from mongoemu.query.text.stop_words import STOP_WORDS


@pytest.mark.parametrize(
    ("module", "load", "extra", "query"),
    [
        ("icu", load_icu, "icu", {"collation": {"locale": "haw", "strength": 4}}),
        ("pcre2._cy", load_pcre2, "pcre", {"filter": {"a": {"$regex": "no(t|w) cached"}}}),
    ],
)
def test_a_missing_library_is_refused_with_its_extra(
    client, monkeypatch, module, load, extra, query
):
    monkeypatch.setitem(sys.modules, module, None)
    load.cache_clear()
    with pytest.raises(OperationFailure, match=rf"mongoemu\[{extra}\]"):
        client.test.c.find_one(**query)


@pytest.mark.parametrize("language", sorted(STOP_WORDS))
def test_stems_are_the_same_without_pystemmer(monkeypatch, language):
    words = [*STOP_WORDS[language].split(), "organization", "university", "added"]
    expected = list(map(snowball(language), words))
    monkeypatch.setitem(sys.modules, "Stemmer", None)
    assert list(map(snowball(language), words)) == expected


def test_stems_are_those_of_snowball_2():
    assert list(map(snowball("english"), ["organization", "university"])) == ["organ", "univers"]
