"""The aggregate command: its options, and where each stage may stand."""

from mongoemu_storage.values.types import RepeatedName
from tests.compat.tables import CURSOR, DB, SESSION, D, L, script

ROWS = [{"a": "x"}, {"a": "X"}, {"a": "y"}]
CASELESS = {"locale": "en", "strength": 2}
ONE, COUNT, MATCH = {"$limit": 1}, {"$count": "n"}, {"$match": {"a": "x"}}
DOCUMENTS = {"$documents": [{"a": 1}]}
GET_MORE = {"getMore": CURSOR, "collection": "c"}


def aggregate(*stages, on="c", **options):
    return {"aggregate": on, "pipeline": list(stages), "cursor": {}, **options}


def reading(*commands):
    return script(*commands, documents=ROWS, reads_only=True)


OPTIONS = {
    "aggregate": [1, 1.0, 2, True, None, "", "a$b", "$cmd.aggregate", "a\0b", ".a", "missing"],
    "pipeline": [None, 1, {}, [1], [[]], [None], [{}]],
    "cursor": [None, 1, [], {"x": 1}, *({"batchSize": n} for n in (-1, "1", 1.5, None, 0, 2, 3))],
    "allowDiskUse": [True, False, 1, None, "x"],
    "bypassDocumentValidation": [True, 1, "x"],
    "collation": [{}, 1, None, CASELESS],
    "let": [1, None, {"v": "$a"}, {"v": {"$divide": [1, 0]}}],
    "hint": [1, None, {}, "_id_", {"$natural": -1}],
    "explain": [False, 1, None],
    "batchSize": [1],
    "writeConcern": [{"w": 1}],
}
COMMAND = [
    *(
        reading({**aggregate(), name: value})
        for name, values in OPTIONS.items()
        for value in values
    ),
    *(reading({"aggregate": "c", **rest}) for rest in ({}, {"cursor": {}}, {"pipeline": []})),
    *(reading(aggregate(stage, on=1)) for stage in (MATCH, COUNT, {"$unset": "a"})),
    script(aggregate(hint="none"), documents=ROWS, ignore=("errmsg",)),
    reading(aggregate(MATCH, collation=CASELESS)),
    reading(aggregate({"$set": {"v": "$$v"}}, let={"v": {"$add": [1, 2]}})),
    reading(aggregate({"$set": {"v": "$$v"}}, let={"v": [{"$meta": "randVal"}]})),
    reading(aggregate(on="missing", cursor={"batchSize": 0})),
    reading(aggregate({"$limit": 3}, cursor={"batchSize": 3}), GET_MORE),
    reading(aggregate({"$unwind": "$a"}, cursor={"batchSize": 3}), GET_MORE),
]

LAST_FAILS = {"$replaceWith": {"$cond": [{"$eq": ["$_id", 3]}, 1, {}]}}
BAD_CONSTANT = {"$project": {"x": {"$divide": [1, 0]}}}
ERRORS = [
    *(reading(aggregate(LAST_FAILS, cursor={"batchSize": size}), GET_MORE) for size in (0, 1)),
    *(reading(aggregate({"$match": {"$expr": {"$divide": [1, by]}}})) for by in ("$a", 0)),
    *(reading(aggregate(BAD_CONSTANT, then)) for then in (ONE, {"$no": 1}, {"$limit": -1})),
    *(reading(aggregate({"$match": spec})) for spec in ({"$where": "1"}, {"$isolated": 1})),
    reading(aggregate({"$unwind": "$a"}, LAST_FAILS, {"$match": {}}, {"$limit": 2})),
    reading(aggregate({"$limit": -1}, {"$no": 1})),
    reading(aggregate({"$match": {"a": {"$near": [1, 1]}}})),
    reading(
        aggregate({"$set": {".".join("a" * 150): 1}}, *[{"$replaceWith": {"a": "$$ROOT"}}] * 60)
    ),
]

PLACEMENT = [
    reading(command)
    for stage in (
        DOCUMENTS,
        {"$out": "o"},
        {"$merge": "o"},
        {"$facet": {"g": []}},
        {"$unionWith": "o"},
    )
    for command in (
        aggregate(ONE, stage, ONE),
        aggregate(stage, COUNT, on=1),
        aggregate({"$facet": {"f": [stage]}}),
        aggregate(ONE, {"$lookup": {"from": "c", "pipeline": [stage, COUNT], "as": "r"}}),
        aggregate(ONE, {"$unionWith": {"coll": "c", "pipeline": [stage, COUNT]}}),
    )
]
TRANSACTION = {"lsid": SESSION, "txnNumber": L(1), "startTransaction": True, "autocommit": False}
IN_TRANSACTIONS = [
    reading(aggregate(stage, on=on, **TRANSACTION))
    for on, stage in (
        ("c", {"$unionWith": "c"}),
        ("c", {"$lookup": {"from": "c", "pipeline": [COUNT], "as": "r"}}),
        ("c", {"$changeStream": {}}),
        (1, DOCUMENTS),
    )
]

LISTS = [None, 1, [], [1], [None], [[{}]], {"a": 1}, "$a", [{"a": "$a"}], [{"a": "$$ROOT"}], "$$no"]
LISTS += [{"$divide": [1, 0]}, [{"a.b": 1}], {"$map": {"input": [1], "in": {"a": "$$this"}}}]
SOURCES = [reading(aggregate({"$documents": spec}, on=1)) for spec in LISTS]

ELSEWHERE = [
    reading(aggregate({name: {}}))
    for name in (
        "$rankFusion",
        *("$shardedDataDistribution", "$mergeCursors", "$operationMetrics", "$queue"),
        "$_internalInhibitOptimization",
    )
]
REPORTS = [
    reading(aggregate({name: {}}, {"$match": {"no": 1}}, on=on, **where, **option))
    for name, on, where in (
        ("$listLocalSessions", 1, {}),
        ("$currentOp", 1, {"$db": "admin"}),
        ("$planCacheStats", "c", {}),
        ("$indexStats", "c", {}),
    )
    for option in ({"readConcern": {"level": "majority"}}, {"readConcern": {"level": "local"}})
]
ODDITIES = [
    *(
        reading(aggregate({name: {}}, apiVersion="1", apiStrict=True))
        for name in ("$search", "$listSearchIndexes", "$rankFusion")
    ),
    *(
        reading(aggregate({"$listLocalSessions": {"users": users}}, {"$match": {"no": 1}}, on=1))
        for users in ([None], [None, "x"], [{}])
    ),
    *(
        reading(aggregate(stage))
        for stage in (
            {"$unset": ["a\0", 1]},
            {"$unwind": "$a\0"},
            {"$facet": {"f": [ONE], RepeatedName("f"): [COUNT]}},
            {"$lookup": {"from": "c", "pipeline": [COUNT], "as": "j", RepeatedName("as"): "k"}},
            *({"$out": {"db": db, "coll": "o"}} for db in ("a$", "a\0")),
            {"$merge": {"into": {"db": "$a", "coll": "o"}}},
            {"$merge": {"into": "c", "let": {"v": "$no"}, "whenMatched": [{"$set": {"b": "$$v"}}]}},
            {"$out": {"db": DB, "coll": "o", "timeseries": {"timeField": 1}}},
        )
    ),
    *(
        script(aggregate({"$changeStream": {}}, {"$fill": fill}), ignore=("cursor",))
        for fill in (
            {"output": {"a": {"value": 0}}},
            {"output": {"a": {"method": "locf"}}},
            {"output": {"a": {"method": "locf"}}, "sortBy": {"a": 1}},
        )
    ),
    reading(aggregate(DOCUMENTS, on=D("0.99999999999999999"))),
    reading(aggregate(explain=True, **TRANSACTION)),
    *(
        reading(command | {"let": {"v": f"$${name}"}})
        for command in (aggregate(COUNT), {"find": "c"})
        for name in ("NOW", "CLUSTER_TIME", "USER_ROLES")
    ),
]
CLUSTER = [
    *(
        reading(command)
        for name, option in (
            ("$listClusterCatalog", "shards"),
            ("$querySettings", "showDebugQueryShape"),
        )
        for command in (
            *(aggregate({name: spec}, on=1) for spec in ({}, 1, {"x": 1}, {option: 1})),
            aggregate({name: {}}),
            aggregate(DOCUMENTS, {name: {}}, on=1),
            aggregate({name: {}}, on=1, apiVersion="1", apiStrict=True),
            aggregate({name: {}}, on=1, **TRANSACTION),
        )
    ),
    script(
        {"create": "v", "viewOn": "c"},
        aggregate({"$listClusterCatalog": {"shards": True, "tracked": True}}, on=1),
        aggregate(
            {"$listClusterCatalog": {}}, {"$match": {"db": DB}}, COUNT, on=1, **{"$db": "admin"}
        ),
        documents=ROWS,
        unordered=True,
    ),
]
CASES = [
    *CLUSTER,
    *COMMAND,
    *REPORTS,
    *ODDITIES,
    *ERRORS,
    *PLACEMENT,
    *IN_TRANSACTIONS,
    *SOURCES,
    *ELSEWHERE,
]
