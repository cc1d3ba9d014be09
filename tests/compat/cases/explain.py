"""What `explain` shows of plans, expressions and pipelines."""

from bson import MinKey

from tests.compat.tables import script

ROWS = [{"a": n % 4, "b": n % 3, "c": n, "w": {"x": n % 2}} for n in range(12)]
INDEXES = [
    {"a": 1, "b": -1},
    {"w.$**": 1},
    {"key": {"c": 1}, "unique": True, "partialFilterExpression": {"b": 1}},
]
A = {"a": 1}
SET = {"$set": A}
JOIN = {"from": "o", "localField": "a", "foreignField": "_id", "as": "r"}
COUNT = {"$group": {"_id": "$b", "n": {"$sum": 1}}}
# These tell of mongod's own machinery.
MECHANICS = (
    *("queryHash", "planCacheShapeHash", "planCacheKey", "queryShapeHash", "serverInfo"),
    *("optimizationTimeMillis", "executionTimeMillis", "executionTimeMillisEstimate"),
    *("saveState", "restoreState", "totalDataSizeSorted"),
)

FILTERS = [
    *({"a": test} for test in (None, {"$in": [0, 3]}, {"$ne": 1}, {"$gt": 1})),
    *({"_id": 3}, {"_id": {"$eq": 3}}, {"w.x": 1}, {"b": 1, "c": 4}, {"$and": [A, A]}),
    *({"$expr": {"$eq": ["$a", 1]}}, {"$expr": {"$lt": [{"$add": [1, 2]}, "$b"]}}),
]
QUERIES = [
    *({"find": "c", "filter": query} for query in FILTERS if "w.x" not in query),
    *({"count": "c", "query": query} for query in [{}, *FILTERS[:6]]),
    {"find": "c", "filter": A, "limit": 1},
    {"find": "c", "filter": {"a": {"$gt": 1}}, "limit": 2},
    {"find": "c", "filter": {"a": {"$gt": 1}}, "sort": {"b": 1}, "skip": 1, "limit": 2},
    {"find": "c", "projection": {"a": 0}, "sort": {"b": 1}},
    {"count": "c", "query": {"a": {"$gt": 1}}, "limit": 2},
    {"distinct": "c", "key": "a", "query": {"a": None}},
    {"distinct": "c", "key": "b", "query": {"$or": [A, {"b": 1}]}},
    {"update": "c", "updates": [{"q": {"_id": 3}, "u": SET, "upsert": True}]},
    {"find": "c", "filter": {"a": {"$in": []}}, "projection": A, "limit": 1},
    {"delete": "none", "deletes": [{"q": A, "limit": 0}]},
    {"findAndModify": "c", "query": {"_id": 3}, "fields": A, "update": SET},
]
EXPRESSIONS = [
    *("$$ROOT.a", "$$REMOVE", [1, "$a"], {"$abs": "$a"}, {"$toString": "$a"}, {"$year": "$a"}),
    {"$cond": {"if": "$a", "then": {"$add": [1, 2]}, "else": None}},
    {"$let": {"vars": {"v": 1}, "in": {"$lt": ["$$v", "$a"]}}},
    {"$map": {"input": "$a", "in": {"x": "$$this"}}},
    {"$switch": {"branches": [{"case": "$a", "then": 1}], "default": 2}},
]
PIPELINES = [
    [{"$set": {f"r.e{n}": expression for n, expression in enumerate(EXPRESSIONS)}}],
    [{"$match": A}, {"$project": {"b": 1, "w.x": 1, "_id": 0}}],
    [{"$unset": "b"}],
    [{"$addFields": {"z": "$a"}}, {"$project": {"z": 1}}],
    [{"$unwind": "$a"}, {"$match": A}, {"$sort": {"b": 1}}, {"$skip": 1}, {"$limit": 2}],
    [{"$unwind": "$a"}, COUNT],
    [{"$lookup": JOIN}, {"$unwind": "$r"}],
    [{"$sort": A}, {"$group": {"_id": "$a", "f": {"$first": "$c"}}}],
    [{"$facet": {"x": [{"$limit": 1}], "y": [{"$count": "n"}]}}],
    [{"$replaceWith": "$w"}, {"$out": "o"}],
    [{"$sample": {"size": 2}}, {"$merge": "o"}],
]


def explained(command, verbosity):
    return script(
        {"explain": command, "verbosity": verbosity},
        documents=ROWS,
        others={"o": [A]},
        indexes=INDEXES,
        reads_only=True,
        ignore=MECHANICS,
    )


def aggregate(stages):
    return {"aggregate": "c", "pipeline": stages, "cursor": {}}


CASES = [
    *(explained(command, "executionStats") for command in QUERIES),
    explained({"find": "c", "filter": {"w.x": 1}}, "queryPlanner"),
    *(explained(aggregate(stages), "queryPlanner") for stages in PIPELINES),
    explained({**aggregate([{"$documents": [A]}]), "aggregate": 1}, "queryPlanner"),
    explained({**aggregate([]), "writeConcern": {}}, "queryPlanner"),
]
CASES += [
    explained({"find": "c", **options}, "queryPlanner")
    for options in (
        {"filter": {"a": {"$gt": MinKey()}}},
        {"filter": {"_id": 3, "a": 3}},
        {"filter": {"a": {"$gt": 1}}, "sort": {"b": 1}, "projection": {"_id": 0, "b": 1}},
    )
]
