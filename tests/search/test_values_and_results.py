"""Operators on other values than text, and what is made of the hits, as Atlas's manual has it."""

import random
from datetime import datetime

import pytest
from bson import Binary, ObjectId
from pymongo import MongoClient
from pymongo.errors import OperationFailure

import mongoemu
from tests.search.queries import DYNAMIC, ids, mapped, scores, text

ALL = {"exists": {"path": "_id"}}
OID, UUID = ObjectId(), Binary(b"sixteen bytes id", 4)


def point(longitude, latitude):
    return {"type": "Point", "coordinates": [longitude, latitude]}


def square(low, high):
    ring = [[low, low], [high, low], [high, high], [low, high], [low, low]]
    return {"type": "Polygon", "coordinates": [ring]}


@pytest.mark.parametrize("value", [1, True, None, OID, UUID, datetime(2020, 1, 1)])
def test_equals_and_in_find_only_that_type(indexed, value):
    others = [each for each in (1.0, True, None, OID, UUID, "1") if type(each) is not type(value)]
    others = [each for each in others if type(value) is not int or type(each) is not float]
    collection = indexed([{"x": value}, {"x": [value, "a"]}, {}, *({"x": each} for each in others)])
    assert scores(collection, {"equals": {"path": "x", "value": value}}) == {0: 1, 1: 1}
    if value is not None:
        assert ids(collection, {"in": {"path": "x", "value": [value]}}) == [0, 1]


def test_ranges_take_numbers_dates_and_tokens(indexed):
    rows = [{"n": n, "d": datetime(2020, 1, n), "k": "ABC"[n - 1]} for n in (1, 2, 3)]
    token = {"type": "token", "normalizer": "lowercase"}
    collection = indexed(rows, mapped(n="number", d="date", k=token))
    assert ids(collection, {"range": {"path": "n", "gt": 1, "lte": 2.5}}) == [1]
    assert ids(collection, {"range": {"path": "d", "gte": datetime(2020, 1, 2)}}) == [1, 2]
    assert ids(collection, {"range": {"path": "k", "lt": "c"}}) == [0, 1]


def test_near_scores_by_the_pivot(indexed):
    collection = indexed([{"n": 14}, {"n": 10}, {"n": 8}])
    found = scores(collection, {"near": {"path": "n", "origin": 10, "pivot": 2}})
    assert list(found.items()) == [(1, 1), (2, 0.5), (0, pytest.approx(1 / 3))]


def test_geo_operators(indexed):
    rows = [{"g": point(1, 1)}, {"g": point(5, 5)}, {"g": square(0, 2)}, {"g": "nowhere"}]
    collection = indexed(rows, mapped(g={"type": "geo", "indexShapes": True}))
    box = {"bottomLeft": point(4, 4), "topRight": point(6, 6)}
    circle = {"center": point(1, 2), "radius": 112_000}
    assert ids(collection, {"geoWithin": {"path": "g", "box": box}}) == [1]
    assert ids(collection, {"geoWithin": {"path": "g", "circle": circle}}) == [0]
    assert ids(collection, {"geoWithin": {"path": "g", "circle": circle | {"radius": 1e5}}}) == []
    for relation, shape, wanted in [
        ("within", square(-1, 3), [0, 2]),
        ("disjoint", square(-1, 3), [1]),
        ("intersects", square(1.5, 6), [1, 2]),
        ("contains", point(0.5, 0.5), [2]),
    ]:
        search = {"geoShape": {"path": "g", "relation": relation, "geometry": shape}}
        assert ids(collection, search) == wanted
    near = scores(collection, {"near": {"path": "g", "origin": point(1, 2), "pivot": 111_195}})
    assert (list(near), near[0]) == ([0, 1], pytest.approx(0.5, abs=1e-4))


def test_an_embedded_document_must_match_as_a_whole(indexed):
    rows = [{"e": [{"t": "red", "n": 1}, {"t": "blue", "n": 2}]}, {"e": [{"t": "red", "n": 2}] * 2}]
    collection = indexed(rows, mapped(e={"type": "embeddedDocuments", "dynamic": True}))
    both = [text("red", "e.t"), {"equals": {"path": "e.n", "value": 2}}]
    operator = {"compound": {"must": both, "score": {"constant": {"value": 3}}}}
    search = {"path": "e", "operator": operator}
    assert scores(collection, {"embeddedDocument": search}) == {1: 6}
    best = {"score": {"embedded": {"aggregate": "maximum"}}}
    assert scores(collection, {"embeddedDocument": search | best}) == {1: 3}


def test_score_options(indexed):
    collection = indexed([{"t": "red", "n": 100}, {"t": "red"}])
    plain = scores(collection, text("red"))[0]
    for score, wanted in [
        ({"boost": {"value": 2}}, [2 * plain] * 2),
        ({"boost": {"path": "n", "undefined": 3}}, [100 * plain, 3 * plain]),
        ({"function": {"log": {"path": {"value": "n", "undefined": 10}}}}, [2, 1]),
        ({"function": {"add": [{"score": "relevance"}, {"constant": 1}]}}, [plain + 1] * 2),
    ]:
        assert [*scores(collection, text("red", score=score)).values()] == pytest.approx(wanted)


def test_facets_count_all_hits(indexed):
    rows = [{"k": k, "n": n} for k, n in (("a", 1), ("b", 5), ("b", 12), (["a", "b"], 99))]
    collection = indexed(rows, mapped(k="token", n="number"))
    facets = {
        "k": {"type": "string", "path": "k"},
        "n": {"type": "number", "path": "n", "boundaries": [0, 10, 20], "default": "more"},
    }
    search = {"facet": {"facets": facets}, "count": {"type": "total"}}
    (meta,) = collection.aggregate([{"$searchMeta": search}])
    buckets = {k: [tuple(each.values()) for each in v["buckets"]] for k, v in meta["facet"].items()}
    assert buckets == {"k": [("b", 3), ("a", 2)], "n": [(0, 2), (10, 1), ("more", 1)]}
    stages = [{"$search": search}, {"$limit": 1}, {"$replaceWith": "$$SEARCH_META"}]
    assert (list(collection.aggregate(stages)), meta["count"]) == ([meta], {"total": 4})


@pytest.mark.parametrize("sort", [{}, {"sort": {"n": -1}}])
def test_tokens_page_through_the_hits_in_both_directions(indexed, sort):
    collection = indexed({"n": n % 3} for n in range(7))
    whole = ids(collection, ALL | sort)
    assert whole == ([2, 5, 1, 4, 0, 3, 6] if sort else list(range(7)))
    stages = [{"$search": ALL | sort}, {"$project": {"token": {"$meta": "searchSequenceToken"}}}]
    for place, hit in enumerate(collection.aggregate(stages)):
        assert ids(collection, ALL | sort | {"searchAfter": hit["token"]}) == whole[place + 1 :]
        assert ids(collection, ALL | sort | {"searchBefore": hit["token"]}) == whole[:place][::-1]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("no_data", ["lowest", "highest"])
def test_values_of_all_types_sort_and_page_in_mongodbs_order(indexed, order, no_data):
    values = [float("nan"), -1.5, 2, "B", "a", UUID, OID, False, True, datetime(2020, 1, 1)]
    rows = [{"x": each} for each in values]
    rows = [{}, *rows] if no_data == "lowest" else [*rows, {"x": None}]
    kinds = ("number", "token", "uuid", "objectId", "boolean", "date")
    definition = {"mappings": {"dynamic": True, "fields": {"x": [{"type": k} for k in kinds]}}}
    collection = indexed(rows[::-1], definition)
    search = ALL | {"sort": {"x": {"order": order, "noData": no_data}}}
    whole = list(range(len(rows)))[::-order]
    assert ids(collection, search) == whole
    stages = [{"$search": search}, {"$project": {"token": {"$meta": "searchSequenceToken"}}}]
    for place, hit in enumerate(list(collection.aggregate(stages))):
        collection.delete_one({"_id": hit["_id"]})
        assert ids(collection, search | {"searchAfter": hit["token"]}) == whole[place + 1 :]


def test_an_array_sorts_by_its_least_or_greatest_element_as_values_arrive(indexed):
    collection = indexed([{"x": "m"}, {"x": ["b", "y"]}], mapped(x="token"))
    search = {"exists": {"path": "x"}}
    assert ids(collection, search | {"sort": {"x": 1}}) == [1, 0]
    collection.insert_one({"_id": 2, "x": "c"})
    assert ids(collection, search | {"sort": {"x": 1}}) == [1, 2, 0]
    assert ids(collection, search | {"sort": {"x": -1}}) == [1, 0, 2]


def test_a_facet_that_ignores_a_clause_has_no_empty_buckets(indexed):
    collection = indexed({"n": n} for n in (1, 25))
    facets = {"n": {"type": "number", "path": "n", "boundaries": [0, 10, 20, 30]}}
    operator = {"equals": {"path": "n", "value": 1, "doesNotAffect": "n"}}
    search = {"facet": {"operator": operator, "facets": facets}}
    (meta,) = collection.aggregate([{"$searchMeta": search}])
    assert meta["facet"]["n"]["buckets"] == [{"_id": 0, "count": 1}, {"_id": 20, "count": 1}]


def test_a_search_for_the_name_of_an_option_keeps_empty_buckets(indexed):
    collection = indexed([{"t": "doesNotAffect", "n": 1}])
    facets = {"n": {"type": "number", "path": "n", "boundaries": [0, 10, 20]}}
    search = {"facet": {"operator": text("doesNotAffect"), "facets": facets}}
    (meta,) = collection.aggregate([{"$searchMeta": search}])
    assert [bucket["count"] for bucket in meta["facet"]["n"]["buckets"]] == [1, 0]


def test_the_default_bucket_counts_the_documents_that_are_in_no_other(indexed):
    collection = indexed({"n": n} for n in ([1, 15], [2, 16], 99))
    facets = {"n": {"type": "number", "path": "n", "boundaries": [0, 10, 20], "default": "more"}}
    (meta,) = collection.aggregate([{"$searchMeta": {"facet": {"facets": facets}}}])
    assert [bucket["count"] for bucket in meta["facet"]["n"]["buckets"]] == [2, 2, 1]


def test_hits_past_the_examined_characters_lower_a_highlights_score(indexed):
    collection = indexed([{"t": "A red fox ran by a hen."}, {"t": "A red fox ran by a red."}])
    search = text("red") | {"highlight": {"path": "t", "maxCharsToExamine": 10}}
    stages = [{"$search": search}, {"$project": {"h": {"$meta": "searchHighlights"}}}]
    (once,), (twice,) = (hit["h"] for hit in collection.aggregate([*stages, {"$sort": {"_id": 1}}]))
    assert once["texts"] == twice["texts"]
    assert once["score"] > twice["score"]


def _embedding(**fields):
    return {"type": "embeddedDocuments", "fields": fields}


@pytest.mark.parametrize(
    ("definition", "problem"),
    [
        (DYNAMIC | {"sort": {"a": 1}}, "not statically defined"),
        (mapped(a="string") | {"sort": {"a": 1}}, "not sortable"),
        (DYNAMIC | {"sort": {"a": {"$meta": "searchScore"}}}, "Cannot sort on score"),
        (
            mapped(a=_embedding(v={"type": "knnVector", "dimensions": 2, "similarity": "cosine"})),
            "knnVector inside",
        ),
        (
            mapped(
                a=[_embedding(b=_embedding()), _embedding(b=_embedding()) | {"type": "document"}]
            ),
            "multiple embeddedDocuments fields at sub-paths a.b",
        ),
    ],
)
def test_a_definition_whose_parts_conflict_is_refused(indexed, definition, problem):
    with pytest.raises(OperationFailure, match=problem):
        indexed([], definition)


def test_highlights_and_stored_source(indexed):
    definition = DYNAMIC | {"storedSource": {"include": ["a.b"]}}
    collection = indexed([{"t": "A red fox.", "a": {"b": 1, "c": 2}}], definition)
    search = text("red") | {"highlight": {"path": "t"}, "returnStoredSource": True}
    (hit,) = collection.aggregate(
        [{"$search": search}, {"$set": {"h": {"$meta": "searchHighlights"}}}]
    )
    (passage,) = hit.pop("h")
    assert hit == {"_id": 0, "a": {"b": 1}}
    assert [(each["value"], each["type"]) for each in passage["texts"]] == [
        ("A ", "text"),
        ("red", "hit"),
        (" fox.", "text"),
    ]


def test_a_cursor_goes_on_after_writes_and_other_searches(indexed):
    collection = indexed([])
    collection.insert_many({"_id": number, "t": "red"} for number in range(2500))
    cursor = collection.aggregate([{"$search": text("red")}], batchSize=1)
    collection.delete_many({"_id": {"$gte": 100, "$lt": 2400}})
    assert len(ids(collection, text("red"))) == 200
    assert [hit["_id"] for hit in cursor][-100:] == list(range(2400, 2500))


@pytest.mark.parametrize(
    "search",
    [
        {"regex": {"query": "(a|b)*a(a|b){900}"}},
        {"regex": {"query": "(" * 5000 + ")" * 5000}},
        {"wildcard": {"query": "*a" + "?" * 5000}},
        {"regex": {"query": [f"{n}{'a' * 50_000}" for n in range(200)]}},
        {"text": {"query": [f"w{n}" for n in range(5000)], "fuzzy": {}}},
    ],
    ids=range(5),
)
def test_a_query_that_would_take_without_end_is_refused(indexed, search):
    ((name, options),) = search.items()
    keyword = {"type": "string", "analyzer": "lucene.keyword"}
    term = "".join(random.Random(0).choices("ab", k=20_000))
    collection = indexed([{"t": term}, {"t": "w1"}], mapped(t=keyword))
    with pytest.raises(OperationFailure, match=r"too much work|maxClauseCount"):
        ids(collection, {name: options | {"path": "t"}})


def test_a_return_scope_gives_embedded_documents_and_their_roots():
    embedded = {"type": "embeddedDocuments", "dynamic": True, "storedSource": True}
    search = text("red", "e.t") | {"returnScope": {"path": "e"}, "returnStoredSource": True}
    stages = [{"$search": search}, {"$set": {"root": {"$meta": "searchRootDocumentId"}}}]
    with mongoemu.Server(server_version="8.3") as server, MongoClient(server.uri) as client:
        client.test.c.insert_one({"_id": "a", "e": [{"t": "blue"}, {"t": "red"}]})
        client.test.c.create_search_index({"definition": mapped(e=embedded)})
        assert list(client.test.c.aggregate(stages)) == [{"t": "red", "root": "a"}]


def test_reranking_is_refused_by_name(indexed):
    with pytest.raises(OperationFailure, match=r"does not support the \$rerank stage"):
        indexed([]).aggregate([{"$search": ALL}, {"$rerank": {}}])
