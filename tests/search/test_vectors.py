"""`$vectorSearch`, against the formulas in Atlas's manual."""

import math
import random

import pytest
from bson.binary import Binary, BinaryVectorDtype
from pymongo.errors import OperationFailure

from tests.search.queries import nearest, vectors

FORMULAS = {
    "cosine": lambda a, b: (1 + dot(a, b) / math.hypot(*a) / math.hypot(*b)) / 2,
    "dotProduct": lambda a, b: (1 + dot(a, b)) / 2,
    "euclidean": lambda a, b: 1 / (1 + math.dist(a, b) ** 2),
}


def dot(one, other):
    return sum(a * b for a, b in zip(one, other))


@pytest.mark.parametrize("similarity", FORMULAS)
def test_the_nearest_come_first_with_atlas_scores(indexed, similarity):
    chance = random.Random(1)
    query, *rows = [[chance.uniform(-0.3, 0.3) for _ in range(8)] for _ in range(200)]
    collection = indexed(({"v": row} for row in rows), vectors(similarity, 8))
    wanted = sorted(((FORMULAS[similarity](query, row), n) for n, row in enumerate(rows)))[:-11:-1]
    found = nearest(collection, query, exact=False, numCandidates=10)
    assert list(found.items()) == [(n, pytest.approx(score, abs=1e-6)) for score, n in wanted]


def test_unknown_options_are_passed_over_as_on_atlas(indexed):
    assert nearest(indexed([{"v": [1, 0]}], vectors()), [1, 0], quantization="none") == {0: 1}


def test_bson_vectors_match_those_of_their_own_kind(indexed):
    floats, small, bits = (
        Binary.from_vector(numbers, kind)
        for numbers, kind in (
            ([1.0] * 8, BinaryVectorDtype.FLOAT32),
            ([1] * 8, BinaryVectorDtype.INT8),
            ([0b11110000], BinaryVectorDtype.PACKED_BIT),
        )
    )
    unusable = [[1.0], "text", None, [1.0] * 7 + ["x"]]
    rows = [{"v": each} for each in (floats, [1] * 8, small, bits, *unusable)]
    collection = indexed(rows, vectors("euclidean", 8))
    assert nearest(collection, floats) == nearest(collection, [1.0] * 8) == {0: 1, 1: 1}
    assert nearest(collection, small) == {2: 1}
    assert nearest(collection, Binary.from_vector([255], BinaryVectorDtype.PACKED_BIT)) == {3: 0.5}


@pytest.mark.parametrize(
    "condition",
    [
        {"k": "a"},
        {"k": {"$ne": "a"}},
        {"k": {"$nin": ["a", "b"]}},
        {"k": {"$exists": False}},
        {"m.n": {"$gte": 2, "$lt": 4}},
        {"m.n": {"$not": {"$gt": 2}}},
        {"$or": [{"k": {"$in": ["b"]}}, {"m.n": 1}]},
        {"$nor": [{"k": "b"}, {"m.n": 1}]},
    ],
    ids=str,
)
def test_a_filter_applies_before_the_limit_and_matches_as_a_query_does(indexed, condition):
    keys = [{"k": "a"}, {"k": "b"}, {"k": ["a", "c"]}, {}, {"k": "b"}]
    rows = [{"v": [1, n], "m": {"n": n}, **key} for n, key in enumerate(keys)]
    collection = indexed(rows, vectors("cosine", 2, "k", "m.n"))
    wanted = [document["_id"] for document in collection.find(condition, limit=2)]
    assert list(nearest(collection, [1, 0], filter=condition, limit=2)) == wanted


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"queryVector": [1, 2, 3]}, "indexed with 2 dimensions but queried with 3"),
        ({"queryVector": [0, 0]}, "zero vector"),
        ({"exact": False}, "numCandidates"),
        ({"exact": False, "numCandidates": 5}, "less than or equal to numCandidates"),
        ({"exact": False, "numCandidates": 10_001}, "10000"),
        ({"filter": {"k": 1}}, "Path 'k' needs to be indexed"),
        ({"path": "other"}, "other is not indexed as vector"),
        ({"queryVector": None, "query": "red"}, "needs a hosted model"),
    ],
    ids=str,
)
def test_a_faulty_search_is_refused(indexed, options, message):
    with pytest.raises(OperationFailure, match=message):
        nearest(indexed([{"v": [1, 0]}], vectors()), [1, 0], **options)
