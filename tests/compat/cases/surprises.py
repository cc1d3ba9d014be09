"""Rules of MongoDB's that a careful guess gets wrong."""

from bson import Regex, Timestamp

from tests.compat.tables import (
    CURSOR,
    NAN,
    SESSION,
    D,
    L,
    date,
    expression,
    find,
    matching,
    pipeline,
    script,
    update,
)


def holding(*values):
    return [{"p": value} for value in values]


def insert(*documents, **options):
    return {"insert": "c", "documents": list(documents), **options}


def index(**spec):
    return {"createIndexes": "c", "indexes": [{"key": {"p": 1}, "name": "p_1", **spec}]}


def event_of(document, change):
    stages = [{"$changeStream": {}}, {"$project": {"operationType": 1, "updateDescription": 1}}]
    return script(
        {"aggregate": "c", "pipeline": stages, "cursor": {}},
        {"update": "c", "updates": [{"q": {}, "u": change}]},
        {"getMore": CURSOR, "collection": "c"},
        documents=[document],
        ignore=("_id", "postBatchResumeToken"),
    )


NESTED = [{"w": [{"x": 6}, 8, {"y": 1}]}]
AUGUST = date("2023-08-17")
TRANSACTION = {"lsid": SESSION, "txnNumber": L(1), "autocommit": False}
UNIQUE = {"key": {"p": 1}, "unique": True}

QUERIES = [
    matching(holding(6, [{"r": 6}], [], [6, 8]), {"p.q": None}),
    *(matching(holding([[{"q": 6}]], [[6]]), {path: 6}) for path in ("p.q", "p", "p.0")),
    matching(holding([20, 60]), {"p": {"$gt": 30, "$lt": 50}}),
    *(
        matching([*holding(None, NAN), {}], query)
        for query in (
            *({"p": {"$gte": None}}, {"$expr": {"$eq": ["$p", None]}}, {"p": {"$all": []}}),
            *({"p": {"$lt": 33}}, {"p": {"$gte": NAN}}, {"$expr": {"$lt": ["$p", 33]}}),
        )
    ),
    matching(holding(0.3, 0.75), {"p": {"$in": [D("0.3"), D("0.75")]}}),
    *(matching(holding(-11, 14.8), {"p": {"$mod": [3, rest]}}) for rest in (-2, 2)),
    *(matching(holding("ñ", "Ñ"), {"p": regex}) for regex in (Regex(r"\w"), Regex("ñ", "i"))),
    matching(holding("Tea"), {"p": Regex("tea")}, collation={"locale": "en", "strength": 2}),
    *(matching([*holding(40, None, [20, 60], []), {}], {}, sort={"p": way}) for way in (1, -1)),
    matching(holding({"a": "q"}, {"b": 1}, b"\0\0", b"\xff"), {}, sort={"p": 1}),
    *(find(NESTED, {}, projection=spec) for spec in ({"w.x": 1}, {"w.0": 1}, {"r": "$w.x"})),
    find([{"w": [{"x": 6}], "v": 5}], {}, projection={"w": {"$elemMatch": {"x": 6}}, "v": 1}),
    script(
        {"find": "c", "batchSize": 2},
        {"getMore": CURSOR, "collection": "c"},
        documents=holding(1, 2),
    ),
]

WRITES = [
    update([{}], {}, {"$set": {"zeta": 1, "alpha": 1, "20": 1, "3": 1}}),
    update(holding(6), {}, {"$set": {"p": 6.0}}),
    update(holding(6.0), {}, {"$max": {"p": L(6)}}),
    *(update(holding(p), {}, {"$inc": {"p": 10}}) for p in (2147483640, L(2**63 - 1))),
    update([{}], {}, {"$mul": {"m": -4.5}}),
    update(holding([6, 8]), {}, {"$unset": {"p.0": 1}, "$set": {"p.4": 5, "q.1": 5}}),
    update([{"p": 6, "q": 7, "r": 8}], {}, {"$rename": {"r": "p"}}),
    update([], {"p": {"$in": [66]}}, {"$set": {"_id": 1}}, upsert=True),
    update([], {"_id": 1, "p": 66}, {"q": 1}, upsert=True),
    update([], {"$expr": {"$eq": ["$p", 1]}}, {"$set": {"q": 1}}, upsert=True),
    update(holding(6, "six", 6), {}, {"$inc": {"p": 1}}, multi=True),
    script(
        insert({"p": Timestamp(0, 0), "q": [Timestamp(0, 0)], "_id": 6, "$r": 1}),
        {"find": "c"},
        documents=[],
    ),
]

EXPRESSIONS = [
    *({"$round": operands} for operands in ([4.5, 0], [0.375, 2], [1.005, 2], [450, -2])),
    *({"$toString": number} for number in (42.0, 1e14, 1e16, 0.000025)),
    *({"$toDecimal": 6.5}, {"$add": [D("1"), 0.5]}, {"$add": [L(2**63 - 1), 10]}),
    *({"$toInt": "6.0"}, {"$toDate": 66}, {"$toBool": ""}),
    *({"$toUpper": "añb"}, {"$toUpper": None}, {"$concat": ["q", None]}, {"$strLenCP": None}),
    *({"$sum": [[6, 8]]}, {"$sum": [[6, 8], 1]}, {"$min": [None, 6]}),
    {"$median": {"input": [10, 20, 30, 40], "method": "approximate"}},
    *({"$setUnion": [[6], None]}, {"$setEquals": [[6], None]}, {"$mergeObjects": "six"}),
    {
        "$dateDiff": {
            "startDate": date("2023-06-30T23:00"),
            "endDate": date("2023-07-01T01:00"),
            "unit": "month",
        }
    },
    {"$dateTrunc": {"date": AUGUST, "unit": "year", "binSize": 7}},
    {"$dateToString": {"date": AUGUST, "timezone": "Europe/Paris"}},
]

PIPELINES = [
    pipeline(NESTED, [{"$set": {"w.k": 2}}]),
    *(
        pipeline([{"p": None}, {}], [{"$group": {"_id": key}}], unordered=True)
        for key in ({"p": "$p"}, {"p": "$p", "q": "$q"})
    ),
    pipeline(holding("six"), [{"$group": {"_id": 1, "r": {"$mergeObjects": "$p"}}}]),
    pipeline(
        [{}, {"p": []}],
        [{"$lookup": {"from": "f", "localField": "p", "foreignField": "p", "as": "r"}}],
        others={"f": [*holding(None, []), {}]},
    ),
    pipeline(holding(6, [8]), [{"$unwind": {"path": "$p", "includeArrayIndex": "i"}}]),
]

CATALOG = [
    script(insert({"p": None}), documents=[*holding([6, 6], []), {}], indexes=[UNIQUE]),
    script(insert({"p": None}), documents=holding(None), indexes=[{**UNIQUE, "sparse": True}]),
    script(index(), index(name="other"), index(sparse=True), documents=[]),
    script({"create": "c"}, {"drop": "none"}, {"listIndexes": "none"}, documents=[]),
    *(
        matching(holding("green teapots"), {"$text": {"$search": words}}, indexes=[{"p": "text"}])
        for words in ('"een tea" green', "-hills")
    ),
    event_of({"p": [5, 6, 7]}, {"$push": {"p": 8}}),
    event_of({"p": [5, 6, 7]}, {"$pop": {"p": 1}}),
    event_of({"p": 6}, [{"$set": {"p": 8}}]),
    script(
        insert({"_id": 1}, startTransaction=True, **TRANSACTION),
        insert({"_id": 2}, **TRANSACTION),
        {"commitTransaction": 1, "$db": "admin", **TRANSACTION},
        documents=[{}],
    ),
]

CASES = [*QUERIES, *WRITES, *map(expression, EXPRESSIONS), *PIPELINES, *CATALOG]
