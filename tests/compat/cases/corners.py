"""Rare options and extreme operands, and which of two faults is reported."""

from tests.compat.tables import DB, INF, SESSION, D, L, expression, find, pipeline, script, update

TRANSACTION = {"lsid": SESSION, "txnNumber": L(1), "autocommit": False}
START = {**TRANSACTION, "startTransaction": True}
CLUSTERED = {"key": {"_id": 1}, "unique": True}
OWN_TO_A_SERVER = ("queryHash", "planCacheShapeHash", "planCacheKey", "optimizationTimeMillis")
CANCELLING = [L(2**62 + 3), 4, L(-(2**62))]


def aggregate(*stages, on="c", **options):
    return {"aggregate": on, "pipeline": list(stages), "cursor": {}, **options}


def out_to_series(**options):
    return aggregate({"$out": {"db": DB, "coll": "n", "timeseries": options}})


def index(key, **options):
    return {"createIndexes": "n", "indexes": [{"key": key, "name": "i", **options}]}


EXPRESSIONS = [
    expression({"$avg": "$v"}, {"v": CANCELLING}),
    *(
        pipeline(
            [{"v": v} for v in CANCELLING], [*first, {"$group": {"_id": 0, "r": {"$avg": "$v"}}}]
        )
        for first in ([], [{"$_internalInhibitOptimization": {}}])
    ),
    *(expression({"$exp": D(x)}) for x in ("-30000", "-4E+12", "-2E+6000", "-Infinity")),
    *(
        expression({"$filter": {"input": "$a", "cond": True, "limit": limit}}, {"a": [1]})
        for limit in (D("-3.0"), -2e9)
    ),
]

STAGES = [
    *(
        pipeline([{"o": {"z": 1}}, {"o": [1, {}]}, {}], [{"$set": spec}])
        for spec in (
            {"o.x": 1, "o": {}},
            {"o": {}, "p": 1, "o.x": 1},
            {"o": 1, "o.x": {}},
            {"o.x": {}, "o": 1},
            {"o.x": 1, "o": {"x": {}}},
            {"o": {"x": {}}, "o.x": 2},
        )
    ),
    pipeline(
        [{"a": "x"}],
        [
            {
                "$lookup": {
                    "from": "c",
                    "localField": "a",
                    "foreignField": "a",
                    "let": {"unused": {"$abs": "$a"}},
                    "pipeline": [],
                    "as": "j",
                }
            }
        ],
    ),
    *(
        script(aggregate({"$currentOp": spec}, on=1, **{"$db": "admin"}))
        for spec in (
            {"targetAllNodes": True},
            {"targetAllNodes": True, "localOps": True},
            *({name: "no"} for name in ("allUsers", "backtrace", "idleCursors", "localOps")),
        )
    ),
    *(
        script(aggregate({"$changeStream": {name: False}}, apiVersion="1", apiStrict=True))
        for name in ("showExpandedEvents", "showRawUpdateDescription", "showSystemEvents")
    ),
    *(
        script({"create": "n", **existing}, out_to_series(metaField="m", timeField="u"))
        for existing in ({"viewOn": "c"}, {"timeseries": {"timeField": "t"}})
    ),
]

FILTERS = [
    find([{}], {"a": {"$elemMatch": {"$type": []}}}),
    update([{"a": [1]}], {}, {"$set": {"a.$[e]": 0}}, arrayFilters=[{"e": {"$not": {"$all": []}}}]),
    *(
        script(
            {"planCacheSetFilter": "c", "query": {"a": 1}, "indexes": ["index1"], **shape},
            {
                "explain": {"distinct": "c", "key": key, "query": {"a": 1}},
                "verbosity": "queryPlanner",
            },
            documents=[{"a": 1}],
            indexes=[{"a": 1}, {"a": 1, "b": 1}],
            keep=("queryPlanner",),
            ignore=(*OWN_TO_A_SERVER, "winningPlan", "rejectedPlans"),
        )
        for key in ("a", "z")
        for shape in ({}, {"projection": {"_id": 0, "a": 1}})
    ),
]

CATALOG = [
    *(
        script({"create": "n", **options})
        for options in (
            {"viewOn": "c", "changeStreamPreAndPostImages": {"enabled": False}},
            {"clusteredIndex": CLUSTERED, "max": 7},
            {"clusteredIndex": False, "size": 7},
            {"clusteredIndex": CLUSTERED, "expireAfterSeconds": L(2**62)},
            {"idIndex": {"key": {"_id": 1}, "name": ""}},
            {"idIndex": {"key": {"_id": 1}, "name": "k", "hidden": True}},
        )
    ),
    *(script(index({"a": kind}, weights=[3])) for kind in ("text", 1)),
    script(
        {"create": "n", **START},
        {**index({"a": 1}), **TRANSACTION},
        {"abortTransaction": 1, **TRANSACTION, "$db": "admin"},
    ),
]

ARGUMENTS = [
    *(script({name: 1, **START}) for name in ("listDatabases", "connectionStatus", "listCommands")),
    script({"listDatabases": 1, "unknown": 1}),
    *(script(aggregate(writeConcern=concern)) for concern in (1, None)),
    *(script({"getMore": L(1), "collection": "c", "maxTimeMS": t}) for t in (-3, -INF, "3")),
]

WINDOW = {"$setWindowFields": {"sortBy": {"b": 1}, "output": {"r": {"$sum": "$a"}}}}
FETCHED = [
    script(
        {"explain": aggregate(WINDOW, {"$group": {"_id": "$r"}}), "verbosity": "queryPlanner"},
        documents=[{"a": [1]}],
        keep=("stages",),
        ignore=(*OWN_TO_A_SERVER, "$_internalSetWindowFields"),
    )
]

CASES = [*EXPRESSIONS, *STAGES, *FETCHED, *FILTERS, *CATALOG, *ARGUMENTS]
