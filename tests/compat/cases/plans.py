"""Which plan answers a query: the order of its results, hints, `min` and `max`, and `explain`."""

from bson import MaxKey, MinKey, Regex

from tests.compat.tables import NAN, D, find, matching, pipeline, script

A = {"a": 1}
ENGLISH = {"locale": "en", "strength": 2}
VALUES = [3, "b", None, 1.5, {"x": 2}, "B", NAN, "ab", True, 1, 3, {}, "a", 2]
PLAIN = [{"b": 1}, *({"a": value, "b": n % 3} for n, value in enumerate(VALUES))]
ARRAYS = [*PLAIN, *({"a": value} for value in ([4, 0], [], [[1]], [{"x": 3}, {"x": 1}]))]
NUMBERS = [{"a": n % 5, "b": 20 - n} for n in range(20)]

TESTS = [
    *(None, 3, [], [1], [4, 0], Regex("^a"), Regex("b", "i")),
    *({name: value} for name in ("$gt", "$lte") for value in (1, "a", NAN, MinKey(), MaxKey())),
    *({"$ne": None}, {"$ne": 3}, {"$nin": [1, "a"]}, {"$not": {"$gt": 1}}, {"$in": [3, "a", 1]}),
    *({"$exists": True}, {"$exists": False}, {"$type": "string"}, {"$mod": [2, 1]}),
    *({"$gt": 1, "$lt": 4}, {"$elemMatch": {"$gt": 1, "$lt": 5}}, {"$elemMatch": {"x": 1}}),
]
INDEXES = [A, {"a": -1, "b": 1}, {"key": A, "collation": ENGLISH}]
QUERIES = [
    *({"filter": {"a": {"$gt": 1}}, "sort": sort} for sort in (A, {"a": -1}, {"a": 1, "b": -1})),
    *({"filter": {"a": 2}, "sort": {"b": way}, "limit": 2} for way in (1, -1)),
    {"filter": {"a": {"$in": [3, 1]}}, "sort": {"b": 1}},
    {"filter": {"a": {"$gt": 1}, "b": {"$in": [3, 17, 8]}}},
    {"filter": {"$or": [{"a": 4}, {"_id": 2}]}},
    {"filter": {"$or": [{"a": {"$gt": 3}}, {"a": 1}]}},
    {"filter": {"$or": [{"_id": 9}, {"a": 4, "c": None}, {"a": 0}]}},
    {"filter": {"$expr": {"$gte": ["$a", 3]}}},
    {"filter": {"a": {"$gt": 2}}, "returnKey": True},
    {"filter": {"_id": 2}, "returnKey": True},
    {"filter": {"b": 2}, "returnKey": True},
    *({"sort": {"$natural": way}} for way in (-1, 2)),
    *({"hint": hint} for hint in ("index0", "x", {"z": 1}, {"a": 1.0, "b": -1}, {"$natural": -1})),
    {"hint": "x", "filter": {"a": {"$in": [1, 2]}, "b": 1}, "sort": A, "limit": 1, "skip": 2},
    *({"hint": hint, "sort": {"$natural": 1}} for hint in ("index0", {"$natural": -1})),
    *(
        {"hint": "index0", **limits}
        for low, high in [({"a": 1, "b": 9}, {"a": 3, "b": 12})]
        for limits in (
            *({"min": low}, {"max": high}, {"min": low, "max": high}, {"min": high, "max": low}),
            *({"min": A}, {"min": low, "max": A}, {"min": low, "max": high, "sort": {"a": -1}}),
        )
    ),
    *({"min": A}, {"min": A, "hint": {"$natural": 1}}),
]
SPECIAL = [
    ({"key": A, "sparse": True}, [{"filter": {"a": None}}, {"hint": "index0"}, {"sort": A}]),
    ({"key": A, "hidden": True}, [{"filter": {"a": {"$gt": 0}}}, {"hint": "index0"}]),
    (
        {"key": A, "partialFilterExpression": {"b": {"$gt": 0}}},
        [{"filter": {"a": {"$gt": 0}, "b": test}} for test in (1, {"$gte": 0}, {"$in": [1, 2]})],
    ),
    (
        {"key": A, "collation": ENGLISH},
        [{"filter": {"a": {"$gte": "a"}}, "collation": c} for c in (ENGLISH, {"locale": "en"})],
    ),
    ({"a": "hashed"}, [{"filter": {"a": {"$in": [1, 2, 3, "a", None]}}}, {"hint": "index0"}]),
    (
        {"$**": 1},
        [
            *({"filter": {"a": test}} for test in ({"$gt": 0}, {"$exists": True}, {}, {"x": 2})),
            *({"filter": {"a.x": 2}, "returnKey": True}, {"hint": "index0"}),
        ],
    ),
]
SET = {"$set": {"b": 19}}
EXPLAINED = [
    *(
        {"find": "c", **options}
        for options in [
            *({}, {"limit": 3}, {"filter": {"_id": 3}}, {"filter": A, "limit": 1}),
            {"filter": {"a": {"$gt": 2}, "b": {"$gt": 3}}, "sort": {"b": 1}, "limit": 2},
            {"filter": {"a": {"$lt": 2}}, "sort": {"a": -1}, "limit": 3},
            {"filter": A, "projection": {"a": 1, "_id": 0}},
            {"filter": {"b": 1}, "projection": {"a": 1}, "skip": 1},
            {"filter": {"a": {"$in": []}}},
        ]
    ),
    *({"count": "c", "query": query} for query in ({"b": 1}, {"a": {"$in": []}})),
    *({"distinct": "c", "key": key} for key in "ab"),
    *({"update": "c", "updates": [{"q": q, "u": SET, "multi": True}]} for q in (A, {"b": 0})),
    {"update": "c", "updates": [{"q": {"b": 0}, "u": SET, "upsert": True}]},
    {"delete": "c", "deletes": [{"q": A, "limit": 0}]},
    {"findAndModify": "c", "query": {"b": 18}, "remove": True},
    {"aggregate": "c", "pipeline": [{"$match": A}], "cursor": {}},
    {"aggregate": "c", "pipeline": [{"$match": A}, {"$redact": "$$KEEP"}], "cursor": {}},
]
NOT_EXPLAINED = [
    1,
    {},
    {"x": 1},
    {"insert": "c", "documents": [A]},
    {"explain": {"find": "c"}},
    {"find": "c", "$db": "z"},
]
# These tell of mongod's own machinery.
MECHANICS = (
    *("queryHash", "planCacheShapeHash", "planCacheKey", "optimizationTimeMillis", "isEOF"),
    *("executionTimeMillis", "executionTimeMillisEstimate", "works", "needTime", "saveState"),
    *("restoreState", "totalDataSizeSorted"),
)


def explained(command, verbosity):
    return script(
        {"explain": command, "verbosity": verbosity},
        documents=NUMBERS,
        indexes=[A],
        reads_only=True,
        ignore=MECHANICS,
        keep=("explainVersion", "queryPlanner", "executionStats", "stages", "command"),
    )


CASES = [
    *(
        matching(documents, {"a": test}, indexes=[index])
        for documents in (PLAIN, ARRAYS)
        for index in INDEXES
        for test in TESTS
    ),
    *(
        find(NUMBERS, options.get("filter", {}), indexes=[{"a": 1, "b": -1}], **options)
        for options in QUERIES
    ),
    *(
        find(PLAIN, options.get("filter", {}), indexes=[index], **options)
        for index, queries in SPECIAL
        for options in queries
    ),
    *(
        script(
            {"distinct": "c", "key": key, "query": query},
            documents=rows,
            indexes=[index],
            reads_only=True,
        )
        for rows in (PLAIN, ARRAYS)
        for index in ({"a": -1, "b": 1}, {"key": A, "sparse": True})
        for key in "ab"
        for query in ({}, {"a": {"$gt": 1}}, {"a": {"$ne": 3}, "b": 1})
    ),
    script(
        {"create": "c", "clusteredIndex": {"key": {"_id": 1}, "unique": True}},
        {"insert": "c", "documents": [{"_id": value} for value in (3, "a", 1, 2)]},
        *(
            {"find": "c", **options}
            for options in [
                {},
                {"sort": {"$natural": -1}},
                {"hint": {"_id": 1}, "min": {"_id": 2}},
                {"filter": {"_id": {"$lte": 2}}, "sort": {"_id": -1}},
            ]
        ),
    ),
    *(
        pipeline(NUMBERS, [{"$match": query}, last], indexes=[A])
        for query in ({}, A, {"a": {"$gt": 1}}, {"a": 9}, {"a": 1, "b": 4})
        for last in ({"$count": "n"}, {"$group": {"_id": 1, "n": {"$sum": 1}}})
    ),
    *(
        pipeline(
            rows,
            [*before, {"$group": {"_id": key, "first": {"$first": "$_id"}}}],
            indexes=[{"a": 1, "b": -1}],
            unordered=True,
        )
        for rows, key in [(PLAIN, "$a"), (NUMBERS, {"k": "$a"}), ([*NUMBERS, {"a": [1, 2]}], "$a")]
        for before in (
            [],
            [{"$sort": {"a": 1, "b": -1}}],
            [{"$sort": {"a": -1, "b": 1}}],
            [{"$sort": {"b": 1, "_id": 1}}],
            [{"$match": {"a": {"$gt": 1}, "b": {"$lt": 9}}}, {"$sort": {"a": -1, "b": 1}}],
        )
    ),
    *(explained(command, "allPlansExecution") for command in EXPLAINED),
    *(explained(EXPLAINED[4], verbosity) for verbosity in ("queryPlanner", "executionStats", "x")),
    *(script({"explain": command}) for command in NOT_EXPLAINED),
]
CASES += [script({"count": "c", "limit": limit}) for limit in (NAN, D("1.5"))]
CASES += [script({"distinct": "c", "key": "a", "hint": {"$natural": 1, "a": 1}})]
CASES += [
    find(
        [{"b": 1, "a": 2}, {"a": 4}, {"b": 3, "a": "xy"}],
        {"a": test},
        projection={"_id": 0, "a": 1, "b": 1},
        indexes=[{"a": 1, "b": 1}],
    )
    for test in ({"$mod": [2, 0]}, Regex("y"), {"$type": "int"}, {"$in": [2, Regex("y")]})
]
CASES += [script({"distinct": "c", "key": "a", "query": {"a": None}}, documents=[{}], indexes=[A])]
CASES += [
    script({"find": "c", "oplogReplay": None}, {"distinct": "c", "key": "a", "readConcern": None}),
    script({"find": "c", "collation": {"locale": "en", "backwards": None}}),
]
CASES += [
    script({"distinct": "c", "key": "a", "readConcern": 1}),
    script(
        {"distinct": "c", "key": "b", "query": {"$or": [{"a": {"$gt": 5}}, {"a": None}]}},
        documents=[{}, {"a": 6, "b": 1}],
        indexes=[{"a": 1, "b": 1}],
    ),
]

# Of two tests of an array, the one that reads less gives the bounds, and so the order.
SPREAD = [{"m": [n, 9 - n]} for n in range(4)] + [{"m": [n]} for n in range(10, 30)]
CASES += [
    matching(SPREAD, {"m": test}, indexes=[{"m": 1}])
    for test in ({"$gt": 1, "$lt": 3}, {"$lt": 99, "$gt": 27})
]
CASES.append(
    matching(
        [{"e": [{"k": 3}]}, {"e": [{"k": 2}]}],
        {"e": {"$elemMatch": {"k": {"$ne": 1}}}},
        indexes=[{"e.k": 1}],
    )
)
