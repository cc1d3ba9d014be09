"""Whatever stands in a request, a definition or a document, the answer is no internal error."""

import math
import random
from datetime import datetime

import pytest
from bson import Binary, Code, DatetimeMS, Decimal128, Int64, MinKey, ObjectId, Regex, Timestamp

from tests.search.queries import text

ROUNDS = 200
POINT = {"type": "Point", "coordinates": [1, 1]}
CORNER = POINT | {"coordinates": [2, 2]}
POLYGON = {"type": "Polygon", "coordinates": [[[0, 0], [3, 0], [3, 3], [0, 0]]]}
DAY = datetime(2020, 1, 1)
ODD = [
    *(
        None,
        True,
        0,
        -1,
        2,
        0.5,
        2**31,
        Int64(2**63 - 1),
        1e308,
        math.inf,
        math.nan,
        Decimal128("1"),
    ),
    *("", " ", ".", "t", "n", "e", "e.t", "v", "g", "k", "d", "*", "\\", "é😀\0", "red fox " * 40),
    *([], {}, [[]], [None], [1, "a"], {"wildcard": "*"}, {"value": "t", "multi": "m"}, POINT),
    *(DAY, DatetimeMS(2**62), ObjectId(), Binary(b"'\0", 9), Binary(b"", 9), Binary(bytes(16), 4)),
    *(Regex("a"), Code("a"), MinKey(), Timestamp(1, 1)),
]
DOCUMENT = {"t": "A red fox.", "k": "a", "n": 1, "d": DAY, "g": POLYGON, "v": [1, 0]}
DOCUMENT["e"] = [{"t": "red", "n": 2}]
FILTERS = [
    {"type": "edgeGram", "minGram": 1, "maxGram": 3},
    {"type": "shingle", "minShingleSize": 2, "maxShingleSize": 2},
    {"type": "wordDelimiterGraph"},
    {"type": "regex", "pattern": "(o)", "replacement": "$1", "matches": "all"},
    {"type": "stopword", "tokens": ["a"]},
    {"type": "length", "min": 1},
]
DEFINITION = {
    "analyzers": [
        {
            "name": "own",
            "charFilters": [{"type": "mapping", "mappings": {"x": "ks"}}, {"type": "htmlStrip"}],
            "tokenizer": {"type": "regexSplit", "pattern": " "},
            "tokenFilters": FILTERS,
        }
    ],
    "mappings": {
        "dynamic": True,
        "fields": {
            "t": [
                {"type": "string", "multi": {"m": {"type": "string", "analyzer": "own"}}},
                {"type": "autocomplete", "minGrams": 1},
            ],
            "k": {"type": "token"},
            "n": {"type": "number", "representation": "int64"},
            "g": {"type": "geo", "indexShapes": True},
            "v": {"type": "vector", "numDimensions": 2, "similarity": "cosine"},
            "e": {"type": "embeddedDocuments", "dynamic": True, "storedSource": True},
        },
    },
    "storedSource": {"exclude": ["v"]},
}
DECAY = {"gauss": {"path": {"value": "n", "undefined": 1}, "origin": 1, "scale": 2, "decay": 0.5}}
FACETS = {
    "k": {"type": "string", "path": "k", "numBuckets": 2},
    "n": {"type": "number", "path": "n", "boundaries": [0, 5], "default": "x"},
    "d": {"type": "date", "path": "d", "boundaries": [DAY, DAY.replace(2021)]},
}
WORD = {"term": {"path": "t", "query": "red"}}
SEARCHES = [
    text("red", fuzzy={"maxEdits": 1}, score={"function": {"multiply": [DECAY, {"constant": 2}]}}),
    text(["fox"], [{"value": "t", "multi": "m"}], score={"boost": {"path": "n"}}),
    {"phrase": {"query": "red fox", "path": "t", "slop": 1}},
    {"autocomplete": {"query": "red f", "path": "t", "tokenOrder": "sequential", "fuzzy": {}}},
    {"compound": {"should": [text("red")], "mustNot": [text("x")], "minimumShouldMatch": 1}},
    {"equals": {"path": "n", "value": 1}},
    {"in": {"path": ["k", "n"], "value": ["a"]}},
    {"range": {"path": "n", "gt": 0, "lte": 9}},
    {"near": {"path": "d", "origin": DAY, "pivot": 1}},
    {"near": {"path": "g", "origin": POINT, "pivot": 1}},
    {"regex": {"query": "r[a-f]+", "path": "t", "allowAnalyzedField": True}},
    {"wildcard": {"query": "r*", "path": "t", "allowAnalyzedField": True}},
    {"queryString": {"query": 'red AND (t:fo* OR "a b"~1) k:[a TO b]', "defaultPath": "t"}},
    {"embeddedDocument": {"path": "e", "operator": text("red", "e.t")}},
    {"hasRoot": {"operator": text("red")}, "returnScope": {"path": "e"}},
    {"moreLikeThis": {"like": [{"t": "red"}]}},
    {"span": {"near": {"clauses": [WORD, WORD], "slop": 2}}},
    {"geoShape": {"path": "g", "relation": "intersects", "geometry": POLYGON}},
    {"geoWithin": {"path": "g", "circle": {"center": POINT, "radius": 9}}},
    {"geoWithin": {"path": "g", "box": {"bottomLeft": POINT, "topRight": CORNER}}},
    {"facet": {"operator": text("red"), "facets": FACETS}},
    {"vectorSearch": {"path": "v", "queryVector": [1, 1], "limit": 1, "numCandidates": 1}},
]
OPTIONS = {
    "highlight": {"path": "t", "maxNumPassages": 1, "maxCharsToExamine": 9},
    "sort": {"n": 1, "k": {"order": -1, "noData": "highest"}},
    "scoreDetails": True,
    "returnStoredSource": True,
}
META = {name: {"$meta": name} for name in ("searchHighlights", "searchSequenceToken")}


def damaged(chance, value):
    """With one value replaced, or one field left out."""
    if type(value) not in (dict, list) or not value or chance.random() < 0.1:
        return chance.choice(ODD)
    copy, key = value.copy(), chance.choice([*value] if type(value) is dict else range(len(value)))
    copy[key] = damaged(chance, value[key])
    if chance.random() < 0.1:
        del copy[key]
    return copy


@pytest.mark.parametrize("part", ["search", "definition", "document"])
def test_damage_is_refused_or_understood(bare, part):
    chance, answered = random.Random(part), 0

    def run(command):
        reply = bare.run(command)
        assert reply.get("codeName") != "InternalError", command
        return reply["ok"]

    def given(name, value):
        return damaged(chance, value) if name == part else value

    for _ in range(ROUNDS):
        run({"drop": "c"})
        run({"insert": "c", "documents": [DOCUMENT | {"g": POINT}]})
        run({"insert": "c", "documents": [given("document", DOCUMENT)]})
        index = {"definition": given("definition", DEFINITION)}
        run({"createSearchIndexes": "c", "indexes": [index]})
        search = chance.choice(SEARCHES) | dict(chance.sample([*OPTIONS.items()], 1))
        stages = [{"$search": given("search", search)}, {"$set": META}]
        answered += run({"aggregate": "c", "pipeline": stages, "cursor": {}})
    assert answered > ROUNDS / 20
