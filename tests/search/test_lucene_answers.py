"""Tokens, hits, scores and highlights are those that Lucene gave. See `tests/search/lucene`."""

import json
from pathlib import Path

import pytest

from tests.search.lucene import cases, ours


def recorded(name):
    text = (Path(__file__).parent / "lucene" / name).read_text("utf-8")
    return [json.loads(line) for line in text.split("\n") if line]


TOKENS, HITS = recorded("tokens.jsonl"), recorded("hits.jsonl")


@pytest.fixture(scope="module")
def index():
    return ours.index(cases.documents())


def test_the_recorded_cases_are_the_current_ones():
    assert [tuple(case) for case, _ in TOKENS] == cases.ANALYSES
    assert [tuple(case) for case, _ in HITS] == cases.searches()


@pytest.mark.parametrize(("case", "expected"), TOKENS)
def test_an_analyzer_gives_lucenes_tokens(case, expected):
    assert ours.tokens(*case) == expected


@pytest.mark.parametrize(("case", "expected"), HITS, ids=[kind for (kind, _), _ in HITS])
def test_a_search_gives_lucenes_hits(index, case, expected):
    found = ours.search(index, case[1])
    assert ours.agree(found, expected), (case[1], found, expected)


@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        ("lucene.french", "est son été", ["est@0", "son@1", "été@2"]),
        ("lucene.swedish", "sitt kvinnoröst", ["kvinnorös@1"]),
        ("lucene.romanian", "şcoala școala", ["școal@0", "școal@1"]),
        ("english", "added hopped", ["add@0", "hop@1"]),
        ("german", "muenchen quelle", ["munch@0", "quell@1"]),
    ],
)
def test_tokens_are_lucene_10s_where_8_differs(name, text, wanted):
    stemmer = {"type": "snowballStemming", "stemmerName": name}
    custom = {"name": "c", "tokenizer": {"type": "standard"}, "tokenFilters": [stemmer]}
    assert ours.tokens(name if "." in name else custom, text) == wanted
