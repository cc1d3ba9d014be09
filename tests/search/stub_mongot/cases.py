"""Commands whose answers are mongod's to give: where a search may stand, and what follows it."""

from itertools import count

from bson import Binary, Int64, json_util

DOCUMENTS = [
    {"_id": 1, "t": "red fox", "n": 1, "v": [1.0, 0.0], "a": [1, 2]},
    {"_id": 2, "t": "red red hen", "n": 2, "v": [0.5, 0.5], "a": [3]},
    {"_id": 3, "t": "blue fox", "n": 3, "v": [0.0, 1.0]},
]
_VECTOR = {"type": "vector", "path": "v", "numDimensions": 2, "similarity": "cosine"}
INDEXES = [
    {
        "name": "default",
        "type": "search",
        "definition": {"mappings": {"dynamic": True}, "storedSource": {"include": ["n"]}},
    },
    {
        "name": "vectors",
        "type": "vectorSearch",
        "definition": {"fields": [_VECTOR, {"type": "filter", "path": "n"}]},
    },
]
SET_UP = [
    {"insert": "c", "documents": DOCUMENTS},
    {"insert": "other", "documents": [{"_id": 1, "k": 2}, {"_id": 2, "k": 3}]},
    {"create": "plain", "viewOn": "c", "pipeline": []},
    {"create": "shaped", "viewOn": "c", "pipeline": [{"$set": {"x": 1}}]},
    {"create": "series", "timeseries": {"timeField": "at"}},
]

_RED = {"text": {"query": "red", "path": "t"}}
_NEAR = {"index": "vectors", "path": "v", "queryVector": [1, 0], "numCandidates": 5, "limit": 2}
SEARCH, META, VECTOR = {"$search": _RED}, {"$searchMeta": _RED}, {"$vectorSearch": _NEAR}
LIST = {"$listSearchIndexes": {"name": "none"}}
_SCORE = {"$project": {"s": {"$meta": "searchScore"}}}
_COUNT = {"$project": {"m": "$$SEARCH_META"}}
_NAMES = """searchScore vectorSearchScore searchHighlights searchScoreDetails searchSequenceToken
    score scoreDetails textScore"""


def _run(*stages, on="c", **options):
    return {"aggregate": on, "pipeline": list(stages), "cursor": {}, **options}


def _lookup(*stages, **options):
    return {"$lookup": {"from": "c", "pipeline": list(stages), "as": "j", **options}}


def _union(*stages):
    return {"$unionWith": {"coll": "c", "pipeline": list(stages)}}


def _in_transaction(command, numbers=count(1)):  # noqa: B008
    session = {"id": Binary(next(numbers).to_bytes(16, "big"), 4)}
    fields = {"txnNumber": Int64(1), "startTransaction": True, "autocommit": False}
    return command | {"lsid": session, **fields}


def _explained(*stages, verbosity="queryPlanner"):
    return {"explain": _run(*stages), "verbosity": verbosity}


def _placed(stage):
    (name,) = stage
    return [
        _run(stage),
        _run({"$match": {}}, stage),
        _run(stage, stage),
        _run({"$facet": {"f": [stage]}}),
        _run(_lookup(stage), on="other"),
        _run(_lookup({"$limit": 1}, stage), on="other"),
        _run(_lookup(stage, localField="k", foreignField="n"), on="other"),
        _run(_union(stage), on="other"),
        _run(stage, on="missing"),
        _run(stage, on="series"),
        _run(stage, on=1),
        _run(stage, apiVersion="1", apiStrict=True),
        *(_run(stage, readConcern={"level": each}) for each in ("local", "majority", "snapshot")),
        _run(stage, collation={"locale": "fr"}),
        _run(stage, hint="_id_"),
        _in_transaction(_run(stage)),
        *(_run({name: value}) for value in (1, [], None)),
        # mongod refuses `$searchMeta` here with an internal assertion, which is not copied.
        {"update": "c", "updates": [{"q": {}, "u": [SEARCH if stage is META else stage]}]},
        _run({"$changeStream": {}}, stage),
        _explained(stage, {"$limit": 1}),
    ]


def _fused(stage, **options):
    inputs = {"pipelines": {"words": [SEARCH, {"$limit": 5}], "meaning": [VECTOR]}}
    if "normalization" in options:
        inputs["normalization"] = options.pop("normalization")
    shown = ["score", "scoreDetails"] if options.get("scoreDetails") else ["score"]
    return _run({stage: {"input": inputs, **options}}, {"$set": {n: {"$meta": n} for n in shown}})


def _managed(command):
    (name, *_) = command
    return [
        *(command | {name: on} for on in ("missing", "series", 1)),
        command | {"bogus": 1},
        command | {"writeConcern": {"w": 1}},
        command | {"apiVersion": "1", "apiStrict": True},
        _in_transaction(command),
        {name: "c", "name": 1},
        {
            name: "c",
            "name": "a",
            "id": "b",
            **({"definition": {}} if "definition" in command else {}),
        },
    ]


CASES = [
    *(case for stage in (SEARCH, META, VECTOR, LIST) for case in _placed(stage)),
    *(
        _run(*first, {"$project": {"m": {"$type": {"$meta": name}}}})
        for first in ([], [SEARCH], [VECTOR], [{"$search": _RED | {"scoreDetails": True}}])
        for name in _NAMES.split()
    ),
    *(
        _run(stage, {"$sort": {"s": {"$meta": name}}}, {"$project": {"n": 1}})
        for stage, name in ((SEARCH, "searchScore"), (VECTOR, "vectorSearchScore"))
    ),
    _run(SEARCH, on="plain"),
    _run(VECTOR, on="plain"),
    _run({"$searchBeta": _RED}),
    _run({"$search": {}}),
    _run({"$search": {}}, on="missing"),
    _run({"$searchMeta": {}}),
    _run({"$vectorSearch": {}}),
    *(
        _run({name: _RED | {option: value}})
        for name in ("$search", "$searchMeta")
        for option in ("returnStoredSource", "scoreDetails")
        for value in (True, 1, None)
    ),
    *(_run({"$vectorSearch": _NEAR | {"limit": each}}) for each in ("1", None, 0, 0.5, 1.5, -1)),
    *(
        _run({"$vectorSearch": _NEAR | {"filter": each}})
        for each in (1, None, [], {"$bad": 1}, {"n": {"$gt": 1}}, {"$expr": True}, {"$where": "1"})
    ),
    *(
        _run(SEARCH, stage, _SCORE)
        for stage in (
            {"$match": {"n": 1}},
            {"$set": {"x": 1}},
            {"$project": {"n": 1}},
            {"$project": {"n": 0}},
            {"$replaceWith": {"_id": "$n"}},
            {"$unwind": "$a"},
            {"$sort": {"n": 1}},
            {"$skip": 1},
            {"$redact": "$$DESCEND"},
            {"$group": {"_id": None}},
            {"$setWindowFields": {"sortBy": {"n": 1}, "output": {"r": {"$rank": {}}}}},
            _lookup(localField="n", foreignField="n"),
            _union({"$limit": 1}),
        )
    ),
    _run(SEARCH, {"$group": {"_id": None, "all": {"$push": "$$ROOT"}}}),
    _run(SEARCH, {"$group": {"_id": None, "best": {"$max": {"$meta": "searchScore"}}}}),
    _run(SEARCH, {"$match": {"$expr": {"$gt": [{"$meta": "searchScore"}, 0.25]}}}),
    _run(SEARCH, {"$match": {"$text": {"$search": "red"}}}),
    _run(SEARCH, {"$facet": {"hits": [_SCORE], "meta": [{"$replaceWith": "$$SEARCH_META"}]}}),
    _run(SEARCH, {"$count": "n"}),
    _run(SEARCH, _COUNT),
    _run(SEARCH, {"$group": {"_id": None}}, {"$set": {"n": "$$SEARCH_META.count.lowerBound"}}),
    _run(META, _COUNT),
    _run(VECTOR, _COUNT),
    _run(_lookup(SEARCH, _COUNT), on="other"),
    _run(_lookup(SEARCH, _SCORE, let={"k": "$k"}), on="other"),
    _run(
        _lookup(SEARCH, {"$match": {"$expr": {"$eq": ["$n", "$$k"]}}}, let={"k": "$k"}), on="other"
    ),
    _run(_union(SEARCH, _COUNT), on="other"),
    _run(_union(SEARCH), _SCORE, on="other"),
    _run(_union(SEARCH), _COUNT, on="other"),
    _run(SEARCH, _lookup(_COUNT)),
    _run(SEARCH, _union(_COUNT)),
    _run(SEARCH, _lookup(SEARCH), _COUNT),
    _run(SEARCH, _COUNT, _union({"$search": {"exists": {"path": "n"}}}, _COUNT)),
    _run(SEARCH, _SCORE, {"$out": "copy"}),
    {"find": "copy"},
    _run(SEARCH, {"$merge": "merged"}),
    {"find": "merged"},
    {"create": "found", "viewOn": "c", "pipeline": [SEARCH]},
    {"find": "found", "filter": {"n": 1}},
    _explained({"$search": _RED | {"returnStoredSource": True}}),
    *(
        _run({"$listSearchIndexes": each})
        for each in ({"x": 1}, {"id": 1}, {"id": "a", "name": "b"})
    ),
    *_managed({"createSearchIndexes": "c", "indexes": INDEXES[:1]}),
    *_managed(
        {"updateSearchIndex": "c", "name": "default", "definition": INDEXES[0]["definition"]}
    ),
    *_managed({"dropSearchIndex": "c", "name": "none"}),
    *_managed({"listSearchIndexes": "c", "name": "none"}),
    {"createSearchIndexes": "c"},
    *(
        {"createSearchIndexes": "c", "indexes": each}
        for each in (1, [1], [{}], [{"definition": 1}])
    ),
    {"createSearchIndexes": "c", "indexes": [INDEXES[0] | {"x": 1}]},
    {"updateSearchIndex": "c", "name": "default"},
    {"updateSearchIndex": "c", "definition": {}},
    _run(
        SEARCH,
        {"$lookup": {"from": "c", "localField": "n", "foreignField": "n", "as": "j"}},
        _COUNT,
    ),
    _run(SEARCH, {"$facet": {"f": [{"$count": "n"}]}}, _COUNT),
    _run(SEARCH, {"$facet": {"f": [_lookup({"$limit": 1}), _COUNT]}}),
    _run(SEARCH, _lookup({"$project": {"m": "$$m"}}, let={"m": "$$SEARCH_META"})),
    _run(SEARCH, {"$match": {"$expr": {"$eq": ["$n", "$$SEARCH_META.count.lowerBound"]}}}),
    *(_run(stage, on="shaped") for stage in (SEARCH, META, VECTOR, LIST)),
    {"createSearchIndexes": "shaped", "indexes": INDEXES[:1]},
    {"explain": _run(SEARCH, on="missing"), "verbosity": "queryPlanner"},
    _fused("$rankFusion", combination={"weights": {"meaning": 3}}),
    _fused("$rankFusion", scoreDetails=True),
    _fused("$scoreFusion", normalization="sigmoid", scoreDetails=True),
    _fused("$scoreFusion", normalization="minMaxScaler", combination={"weights": {"words": 2}}),
    _run(SEARCH, {"$score": {"score": {"$add": [{"$meta": "score"}, "$n"]}}}, _SCORE),
]


def outcome(reply):
    """What is compared of a reply, as JSON."""
    if errors := reply.get("writeErrors", [] if reply["ok"] else [reply]):
        kept = [errors[0]["code"], errors[0]["errmsg"]]
    elif "stages" in reply:
        kept = {"stages": [next(iter(stage)) for stage in reply["stages"]]}
    else:
        kept = reply.get("cursor", {}).get("firstBatch", "ok")
    return json_util.dumps(kept)
