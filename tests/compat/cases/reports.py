"""What replies tell of the server's insides: plans, keys, metadata and the catalog."""

from bson import Regex

from tests.compat.tables import SESSION, L, date, pipeline, script

ROWS = [{"a": 1, "s": "x", "v": [1]}, {"a": 2, "s": "X"}, {"a": 3, "s": "y"}, {"a": 5, "s": "yx"}]
INDEXES = [{"a": 1}, {"s": 1}, {"v": 1}]
SERIES = {"create": "t", "timeseries": {"timeField": "t", "metaField": "m"}}
MAP_REDUCE = {"map": "function() { emit(1, 1) }", "reduce": "function(k, v) { return v.length }"}
UNSTEADY = (
    *("queryHash", "planCacheKey", "planCacheShapeHash", "optimizationTimeMillis"),
    *("executionTimeMillis", "executionStages"),
)
SORT_KEY = {"$set": {"k": {"$meta": "sortKey"}}}


def on_rows(*commands, **how):
    return script(*commands, documents=ROWS, indexes=INDEXES, **how)


def explained(command):
    command = {"explain": command, "verbosity": "executionStats"}
    keep = ("queryPlanner", "executionStats")
    return on_rows(command, reads_only=True, keep=keep, ignore=UNSTEADY)


def index(collection, key, **options):
    return {"createIndexes": collection, "indexes": [{"key": key, "name": "i", **options}]}


FILTERS = [
    {"a": {"$in": [1, 3]}},
    {"a": {"$mod": [2, 1]}},
    {"s": Regex("x")},
    {"s": Regex("^x")},
    {"$or": [{"a": 1}, {"z": 1}]},
]
PLANS = [
    *({"find": "c", "filter": query} for query in FILTERS),
    *({"count": "c", "query": query} for query in FILTERS),
    {"find": "c", "filter": {"a": {"$in": [2, 5]}}, "sort": {"a": -1}},
    {"find": "c", "filter": {"s": Regex("x")}, "projection": {"s": 1, "_id": 0}},
    {"find": "c", "sort": {"a": 1}, "skip": 1, "limit": 2},
    {"find": "c", "sort": {"z": 1}, "projection": {"z": 1}},
    {"delete": "c", "deletes": [{"q": FILTERS[-1], "limit": 0}]},
]
PIPELINES = [
    [{"$project": {"r": {"$meta": "recordId"}}}],
    [{"$sort": {"a": 1}}, {"$project": {"r": {"$meta": "recordId"}}}],
    [{"$sort": {"a": -1, "s": 1}}, SORT_KEY],
    [{"$set": {"b": {"$add": ["$a", 1]}}}, {"$sort": {"b": -1}}, SORT_KEY],
    [{"$listCatalog": {}}, {"$unset": ["ident", "idxIdent"]}],
    [{"$listCatalog": 1}],
    [{"$planCacheStats": {"x": 1}}],
    [{"$fill": {"partitionBy": None, "output": {"z": {"value": 1}}}}],
    [
        {
            "$project": {
                "size": {
                    "$function": {
                        "body": "function(d) { return Object.bsonsize({d, é: [1, null, true]}) }",
                        "args": [{"row": "$s", "at": date("2020-01-01")}],
                        "lang": "js",
                    }
                }
            }
        }
    ],
]
ON_SERIES = [
    {"count": "t"},
    {"find": "t", "returnKey": True},
    {"mapReduce": "t", **MAP_REDUCE, "out": {"inline": 1}},
    index("t", {"a": 1}, expireAfterSeconds=5),
    index("t", {"t": 1}, expireAfterSeconds=5, partialFilterExpression={"a": 1}),
]
STARTING = {"lsid": SESSION, "txnNumber": L(1), "autocommit": False, "startTransaction": True}

CASES = [
    *map(explained, PLANS),
    *(pipeline(ROWS, stages, indexes=INDEXES) for stages in PIPELINES),
    *(script(SERIES, command) for command in ON_SERIES),
    *(script(SERIES, index("t", key), ignore=("errmsg",)) for key in ({"a": "hashed"}, {"$**": 1})),
    on_rows({"create": "w", "viewOn": "c"}, {"count": "w"}, {"distinct": "w", "key": "v"}),
    on_rows(index("c", {"_id": 1}, bits=3)),
    on_rows({"collMod": "c", "index": {"name": "index0", "hidden": True, "prepareUnique": True}}),
    on_rows({"collMod": "c", "expireAfterSeconds": None}, {"create": "e", "clusteredIndex": None}),
    on_rows({"killCursors": "c", "cursors": [L(1)], **STARTING}),
    on_rows({"mapReduce": "c", **MAP_REDUCE, "map": None, "out": {"inline": 1}}),
    on_rows({"mapReduce": "c", **MAP_REDUCE, "out": {"reduce": "c"}}, {"find": "c"}),
    script(
        {"create": "e", "collation": {"locale": "en", "strength": 2}},
        {"insert": "e", "documents": [{"_id": "zoé-1@x.org"}, {"_id": "Zoé-1@X.org"}]},
    ),
]
