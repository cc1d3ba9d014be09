"""What MongoDB's versions answer differently, where no other family shows it."""

from mongoemu_storage.values.types import UNDEFINED, RepeatedName
from tests.compat.tables import INF, D, L, date, expression, matching, only, pipeline, script

_SERIES = {"create": "t", "timeseries": {"timeField": "t"}}
_ESTIMATE = "estimatedBytesFreed"
_KEY = {"key": {"a": 1}, "unique": True}
_MERGE = {"aggregate": "c", "pipeline": [{"$merge": "o"}], "cursor": {}}
_LISTED = {"listIndexes": "c"}

CASES = [
    expression({"$mod": ["$a", "$b"]}, {"a": left, "b": right})
    for left in (10, L(10), 10.0, -7)
    for right in (3.0, -1.0, 3.5, 2.0**40, 0.0, D("3"))
]
CASES += [
    script({"dropIndexes": "c", "index": which}, _LISTED, documents=[], indexes=[{"a": 1}])
    for which in ("none", {"z": 1}, ["none"], ["index0", "none"])
]
CASES += [
    pipeline(
        [{"g": [1, 1]}],
        [{"$geoNear": {"near": [1, 1], "distanceField": "d", name: {"$add": [1, 2]}}}],
        indexes=[{"g": "2d"}],
    )
    for name in ("minDistance", "maxDistance")
]
CASES += [
    pipeline(
        [{"a": None}, {}, {"a": [1, 5]}, {"a": 1}, {"a": 1.0}],
        [
            {"$setWindowFields": {"sortBy": {"a": 1}, "output": {"r": {name: {}}}}},
            {"$sort": {"_id": 1}},
        ],
    )
    for name in ("$rank", "$denseRank")
]
CASES += [
    script({**command, name: value}, documents=[{}])
    for command in ({"count": "c"}, {"distinct": "c", "key": "a"}, {"listIndexes": "c"})
    for name, values in {
        "maxTimeMS": (None, "a", -1, 1.5, 2**31),
        "readConcern": (1, {"level": "x"}, {"level": 1}, {"x": 1}),
        "writeConcern": (None, 1),
        "rawData": (False, True),
    }.items()
    for value in values
]
CASES += [
    script(_SERIES, {"findAndModify": "t", "remove": True}),
    script(
        {"create": "c", "validator": {"a": 1}, "validationAction": "errorAndLog"},
        {"insert": "c", "documents": [{"_id": 1}]},
    ),
    script(
        {"getClusterParameter": "defaultMaxTimeMS", "$db": "admin"},
        ignore=("clusterParameterTime",),
    ),
    script({"planCacheClear": "c", "query": 1}, documents=[{}]),
]
_NULLISH = [{"a": None}, {}, {"a": UNDEFINED}, {"a": 1}]
_NULLISH_IN_ARRAYS = [*_NULLISH, {"a": []}, {"a": [UNDEFINED]}, {"a": [1, None]}]
CASES += [
    matching(documents, {"a": condition}, indexes=indexes, sort={"_id": 1}, **hint)
    for documents in (_NULLISH, _NULLISH_IN_ARRAYS)
    for indexes, hint in (([], {}), ([{"a": 1}], {"hint": "index0"}))
    for condition in (
        None,
        *({name: None} for name in ("$ne", "$gte", "$lt")),
        *({name: [None, 2]} for name in ("$in", "$nin")),
        {"$elemMatch": {"$eq": None}},
    )
]
CASES += [
    script({"count": "c", "query": {"a": None}}, documents=_NULLISH, indexes=[{"a": kind}])
    for kind in (1, "hashed")
]
CASES += [
    pipeline(
        [{"a": None}],
        [
            {"$lookup": {"from": "o", "localField": "a", "foreignField": "a", "as": "r"}},
            {"$project": {"r._id": 1}},
        ],
        others={"o": _NULLISH},
    ),
    script(
        {"update": "c", "updates": [{"q": {}, "u": {"$pull": {"a": {"$in": [None]}}}}]},
        {"find": "c"},
        documents=[{"a": [1, None, UNDEFINED]}],
    ),
    script(
        {"update": "c", "updates": [{"q": {}, "u": {"$set": {"a": 1}}, "arrayFilters": None}]},
        documents=[{}],
    ),
    script({"create": "v", "viewOn": "c", "pipeline": None}),
    *(script({"convertToCapped": name, "size": -1}, documents=[{}]) for name in ("c", "none")),
    *(expression({"$log": ["$a", base]}, {"a": D("64")}) for base in (2, 4, 10)),
]
CASES += [
    pipeline(
        [{"a": value} for value in values],
        [
            {
                "$setWindowFields": {
                    "sortBy": {"_id": 1},
                    "output": {"r": {"$stdDevPop": "$a", "window": {"documents": [-1, 0]}}},
                }
            }
        ],
    )
    for values in ([1, float("nan"), 2, 4], [1, float("inf"), float("inf"), 2, 4])
]
CASES += [
    script({"insert": "c", "documents": [{"_id": 1}], "writeConcern": {**w, "wtimeout": millis}})
    for w in ({}, {"w": 1}, {"w": "majority"})
    for millis in (-INF, -1e17, -1e15)
]
CASES += [
    *(matching([{"a": "b"}], {"a": {"$regex": "a" * size}}) for size in (16384, 16385)),
    expression({"$regexMatch": {"input": "$a", "regex": "a" * 16385}}, {"a": "b"}),
    script({"compact": "c", "force": True, "dryRun": True}, documents=[], ignore=(_ESTIMATE,)),
    script(_SERIES, {"collMod": "t", "timeseries": {"granularity": "hours"}, "validator": {}}),
    script(_SERIES, {"collMod": "t", "timeseries": {}, "expireAfterSeconds": 60}),
    script(_SERIES, {"create": "t", "timeseries": {"timeField": "u"}}),
    script(
        _SERIES,
        {"insert": "t", "documents": [{"t": date("2024-01-01")}] * 3},
        {"aggregate": "t", "pipeline": [{"$collStats": {"count": {}}}], "cursor": {}},
        ignore=("host", "localTime"),
    ),
    *(
        pipeline([{}], [{"$collStats": {"count": a, RepeatedName("count"): b}}, {"$unset": "host"}])
        for a, b in ((None, {}), ({}, None), ({}, {}))
    ),
    script({"find": "c", "filter": {"a": 1}, "batchSize": 1}, documents=[{"a": 1}], indexes=[_KEY]),
    script({"create": "o", "collation": {"locale": "en"}}, _MERGE, documents=[{}]),
    script({"create": "o"}, {**_MERGE, "collation": {"locale": "en"}}, documents=[{}]),
]
CASES += [
    pipeline([{}], [{"$group": {"_id": 1, "r": {name: {"input": ["$_id"], "n": n}}}}])
    for name in ("$firstN", "$lastN")
    for n in (1, 2)
]
CASES += [
    expression({"$let": {"vars": {"x": [1], "y": "$_id"}, "in": body}})
    for body in ({"$abs": "$$x"}, {"$concatArrays": ["$$x", ["$$y"]]}, "$$x.a")
]
CASES += [
    expression({"$getField": {"field": name, "input": {}}}) for name in ({}, {"$literal": {}})
]
CASES += only([script({"autoCompact": False, "$db": "admin"})], until="8.0")
CASES += only([script({"releaseMemory": [L(1)]})], until="8.3")
