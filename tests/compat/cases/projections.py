"""Projections in find, `$project`, `$set` and `$unset`."""

from bson import Regex

from mongoemu_storage.values.types import RepeatedName
from tests.compat.tables import NAN, D, L, find, pipeline, script

DOCUMENTS = [
    {"b": 2, "a": {"y": 2, "x": 1}, "c": 3},
    {"a": [{"x": [1, 2, 3], "y": 2}, 8, [{"x": [4, 5]}, 9], {"y": 1}], "b": [1, 2, 3, 4]},
    {"_id": {"x": 1, "y": 2}, "a": 5, "b": None},
]
SHARED = [
    {}, {"a": 1}, {"c": 1, "b": 1}, {"a": 0}, {"_id": 1}, {"_id": 0}, {"_id": 0, "a": 1},
    {"_id": 1, "a": 0}, {"a": 0, "_id": 1}, {"_id": 0, "a": 0}, {"_id.x": 1}, {"_id.x": 0},
    {"_id": {"x": 1}}, {"_id.x": 0, "a": 1}, {"_id": "$b"}, {"_id": "$b", "a": 0}, {"_id.z": "$b"},
    {"a.x": 1}, {"a.x": 0}, {"a": {"x": 1, "y": 1}}, {"a.0": 1}, {"a.0": 0}, {"a.x.z": 1},
    {"a._id": 0, "b": 1}, {"a": {"_id": 0}, "b": 1}, {"a": {"x.z": 1}}, {"a": {"x": 0}, "b": 1},
    {"a": 1, "b": 0}, {"a": 0, "b": 1}, {"a": 0, "b.c": 1}, {"a": 1, "b": {"c": 0}},
    {"a": 0, "b": "x"}, {"a": 0, "b": "$c"}, {"a": 0, "b": {"$add": [1]}}, {"b": "x", "a": 0},
    {"b": {"$add": [1]}, "a": 0}, {"a": 0, "b": [1]},
    *({"a": value} for value in [True, False, -1, 0.0, NAN, L(0), D("0"), None, "", "x", [],
        ["$c", "$m"], {}, Regex("x")]),
    {"z": "$b", "c": 1, "a": "$c", "b": 1}, {"a": "$b", "b": "$a"}, {"a": "$m"}, {"a": "$$REMOVE"},
    {"a.z": "$b", "b": 1}, {"a.z": "$m"}, {"a.x": "$$REMOVE"}, {"a.x": 1, "a.z": "$c"},
    {"a.x.z": "$b"}, {"m.n": "$b", "l": "$b", "m.k": "$c"}, {"m.n": 1, "l.k": "$m"},
    {"a": {"z": {"$literal": 1}, "y": 1}}, {"r": "$$ROOT"}, {"a": {"x": {}}},
    {"a": 1, "a.x": 1}, {"a.x": 1, "a": 1}, {"a.x.y": 1, "a.x.y.z": 1}, {"a.x": 1, "a": {"y": 1}},
    {"a": {"y": 1}, "a.x": 1}, {"a": {"x": 1}, "a.x": 1}, {"a.x": 1, "a": {"x": 1}},
    {"a.x.y": 1, "a.x": {"z": 1}}, {"a": "$b", "a.x": "$b"}, {"a": 1, RepeatedName("a"): 1},
    {"_id": 0, "_id.x": 1}, {"a": 1, RepeatedName("a"): {"x": 1}}, {"a.x": 0, "a": 1},
    *({name: 1} for name in ["a.", ".a", "a..b", "$a", "a.$b", "$", "a.$.x", "$.a", "a.$id", "$id",
        "a.$[]"]),
    {"": 1}, {"a": {"$bad": 1}}, {"a": {"$add": [{"$bad": 1}]}}, {"a": {"$add": [1], "x": 1}},
    {"a": {"x": 1, "$add": [1]}}, {"a": {"$id": 1}}, {"a": {"$add": [1], "$abs": 1}},
    {"a": {"$divide": [1, 0]}}, {"a": {"$divide": ["$c", 0]}}, {"a": "$"}, {"a": "$$bad"},
    {"a": [{"$bad": 1}]}, {"a.$": 1}, {"b": {"$slice": 1}}, {"a": {"$elemMatch": {"y": 1}}},
    {"m": {"$meta": "bad"}}, {"m": {"$meta": "textScore"}}, {"m": {"$meta": "indexKey"}},
    {"m": {"$meta": "indexKey"}, "a": 0}, {"m": {"$meta": "indexKey"}, "_id": 0},
    {"m": {"$meta": "indexKey"}, "_id": 1}, {"a.m": {"$meta": "indexKey"}, "b": 0},
]  # fmt: skip
SLICES = [
    0, 2, -2, 9, -9, 1.9, L(2**40), NAN, D("1.5"), [1, 2], [-3, 2], [-9, 2], [9, 1], [1, 0],
    [1, -1],
    [], [1], [1, 2, 3], ["x", 1], [1, "x"], "x", None, {}, ["$b", 1], [[7, 8, 9], 1, 1],
]  # fmt: skip
FIRST = {"$slice": 1}
MATCH = {"$elemMatch": {"y": {"$gte": 1}}}
FIND_ONLY = [
    *({"b": {"$slice": argument}} for argument in SLICES),
    {"_id": FIRST},
    {"a.x": FIRST}, {"a": {"x": FIRST}}, {"a.x": FIRST, "c": 1}, {"b": FIRST, "a": 0},
    {"b": FIRST, "_id": 0}, {"b": FIRST, "_id": 1}, {"b": FIRST, "a": FIRST},
    {"b": FIRST, "z": "$b"},
    {"a": FIRST, "a.x": 1}, {"a.x": 1, "a": FIRST}, {"b": {"$slice": 1, "x": 1}},
    {"a": 0, "b": {"$slice": ["$b", 1]}}, {"a": MATCH, "b": FIRST}, {"a": MATCH, "b": 1},
    {"a": MATCH, "b": 0}, {"b": 0, "a": MATCH}, {"a": MATCH, "_id": 0}, {"a": MATCH, "_id": 1},
    {"z": "x", "a": MATCH, "y": "x"}, {"a.x": MATCH}, {"a": {"x": MATCH}}, {"a": MATCH, "a.x": 1},
    {"b": {"$elemMatch": {"$gt": 1}}, "a": MATCH}, {"a": MATCH, "m": {"$meta": "indexKey"}},
    {"b": FIRST, "m": {"$meta": "indexKey"}}, {"a": {"$elemMatch": {"y": 1}, "x": 1}},
    *({"a": {"$elemMatch": condition}} for condition in [
        {}, 1, [], {"y": 7}, {"$bad": 1}, {"$size": 2}, {"$expr": True},
    ]),
]  # fmt: skip
POSITIONAL = [
    {"a.$": 1}, {"b.$": 1}, {"a.y.$": 1}, {"a.x.$": 1, "_id": 0}, {"c.$": 1}, {"a": {"y.$": 1}},
    {"b.$": 1, "a": FIRST}, {"b.$": 1, "z": "$b"},
]  # fmt: skip
BAD_POSITIONAL = [
    {"a.$": 0}, {"a.$": "x"}, {"a.$": FIRST}, {"a.$": {}}, {"a.$": 1, "b.$": 1}, {"a.$": 1, "b": 0},
    {"b": 0, "a.$": 1}, {"a.$": 1, "b": MATCH}, {"b": MATCH, "a.$": 1}, {"a.$": 1, "a": 1},
    {"a.$": 1, "a.y": 1}, {"a.$.$": 1}, {".$": 1}, {"a": {"$": 1}}, {"_id.$": 1, "a": 0},
]  # fmt: skip
QUERIES = [{"a.y": 1}, {"b": 4}, {"a.x": 3}, {"a.y": 2, "b": 2}, {"b": {"$size": 4}}, {"a.y": 2}]

CASES = [
    *(find(DOCUMENTS, {}, projection=spec) for spec in SHARED + FIND_ONLY),
    *(pipeline(DOCUMENTS, [{stage: spec}]) for stage in ("$project", "$set") for spec in SHARED),
    *(find(DOCUMENTS, query, projection=spec) for query in QUERIES for spec in POSITIONAL),
    *(find(DOCUMENTS, {"a.y": 1}, projection=spec) for spec in BAD_POSITIONAL),
    *(pipeline(DOCUMENTS, [{"$unset": paths}])
      for paths in ["a.x", ["_id", "b"], ["a", "a.x"], "$a"]),
    find(
        [{"a": ["x", "Y"]}], {}, projection={"a": {"$elemMatch": {"$eq": "y"}}},
        collation={"locale": "en", "strength": 2},
    ),
]  # fmt: skip

SORT_KEY = {"k": {"$meta": "sortKey"}}
ENGLISH = {"collation": {"locale": "en"}}
WORDS = [{"s": "b", "t": "x y", "n": [1]}, {"s": "a", "t": "x", "n": [1]}]
CASES += [
    find(WORDS, query, indexes=[{"t": "text"}, {"key": {"s": 1}, **ENGLISH}], **options)
    for query, options in (
        ({}, {"hint": "index1", "returnKey": True}),
        ({}, {"sort": {"s": 1}, "projection": SORT_KEY, **ENGLISH}),
        ({}, {"sort": {"_id": 1}, "projection": SORT_KEY, "returnKey": True}),
        (
            {"$text": {"$search": "x"}},
            {"sort": {"z": {"$meta": "textScore"}}, "projection": SORT_KEY},
        ),
        ({"$text": {"$search": "x"}, "n": 1}, {"projection": {"n.$": 1}}),
        ({"$where": "true", "n": 1}, {"projection": {"n.$": 1}}),
    )
]
CASES += [
    script({"findAndModify": "c", "remove": True, "fields": SORT_KEY}, documents=WORDS),
    pipeline(WORDS, [{"$skip": 1}, {"$limit": 2}], hint="none"),
]
