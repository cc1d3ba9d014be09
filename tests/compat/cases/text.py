"""Text indexes and `$text`."""

from tests.compat.tables import CURSOR, SESSION, L, find, matching, pipeline, script, update

TEXT = {"t": "text"}
SCORE = {"$meta": "textScore"}
UNSTABLE = ("queryHash", "planCacheKey", "planCacheShapeHash", "optimizationTimeMillis")
IN_TRANSACTION = {"lsid": SESSION, "txnNumber": L(1), "autocommit": False}
LIST = {"listIndexes": "c"}
TEA = {"$text": {"$search": "tea"}}

DOCUMENTS = [
    {"t": "green teapots", "k": 1},
    {"t": "Tea", "k": 1, "u": "green hills"},
    {"t": "The tea, the TEA and the teas of green-hills", "k": 2},
    {"t": ["black tea", "tea", 5, ["nested tea"], {"x": "hidden"}], "k": 2},
    {"t": "Café crème isn't the baker's café", "u": {"v": "tea"}},
    {"t": "les chevaux mangeaient", "language": "french", "k": 1},
    {"t": "running the runs", "language": "none"},
    {"t": "He runs; she ran_away 3.14 a@b.c", "u": [{"v": "corriendo", "language": "es"}]},
    {"t": "ЁЛКИ зелёные", "language": "ru"},
    {"t": "IŞIK İstanbul", "language": "turkish"},
    {"t": None, "k": 3},
]
INDEXES = [
    TEXT,
    {"$**": "text"},
    {"key": {"t": "text", "u": "text", "u.v": "text"}, "weights": {"t": 3, "u.v": 7}},
]
SEARCHES = [
    *(
        "tea",
        "TEAS green",
        "",
        "the",
        "-tea",
        "tea -green",
        "tea -the",
        "green-hills",
        "tea - green",
    ),
    *(
        "tea -green-hills",
        "tea --green",
        '"een tea" green',
        '"green tea',
        '"GREEN"',
        '"" tea',
        '"the"',
    ),
    *('tea -"black tea"', '"tea" "green"', '-"black tea" "tea"', 'tea "-green"', 'tea -x"green"'),
    *('tea -"of green" hills', "cafe", "CRÈME", '"cafe creme"', "baker", "isn't", "run", "running"),
    *("ran", "ran_away", "14", "hidden", "nested", "cheval", "french", "corr", "tea,-green", "es"),
]
OPTIONS = [
    *(
        {"$search": text, "$caseSensitive": True}
        for text in ("Tea", "TEA", "tea -TEA", '"The tea"', "The")
    ),
    *(
        {"$search": text, "$diacriticSensitive": True}
        for text in ("cafe", "CAFÉ", '"creme"', "baker -cafe")
    ),
    {"$search": "Café", "$caseSensitive": True, "$diacriticSensitive": True},
    *(
        {"$search": "cheval the correr", "$language": name}
        for name in ("fr", "SPANISH", "none", "", "x")
    ),
    *({"$search": "елка", "$language": "ru"}, {"$search": "ışık istanbul", "$language": "tr"}),
    *(1, None, [], {}, {"$search": 1}, {"$search": None}, {"$language": "en"}),
    *(
        {"$search": "a", name: 1}
        for name in ("$language", "$caseSensitive", "$diacriticSensitive", "x")
    ),
]
PLACES = [
    *({"filter": {**TEA, "k": test}} for test in (1, {"$gt": 1}, {"$in": [1, 2]}, None, [1])),
    *({"filter": {name: [TEA, {"_id": 1}]}} for name in ("$and", "$or", "$nor")),
    *(
        {"filter": {"$or": [TEA, {"z": 1}]}},
        {"filter": {"$and": [TEA, TEA]}},
        {"filter": {"$nor": [TEA]}},
    ),
    {"filter": {"$or": [{**TEA, "k": 2}, {"_id": 1}]}, "projection": {"s": SCORE}},
    *({"filter": {"t": test}} for test in (TEA, {"$not": TEA}, {"$elemMatch": TEA}, "Tea")),
    *({"filter": TEA, "hint": hint} for hint in ("index0", {"_id": 1}, {"$natural": 1})),
    *(
        {"hint": "index0"},
        {"filter": TEA, "sort": {"$natural": 1}},
        {"filter": TEA, "tailable": True},
    ),
    *({"projection": {"s": SCORE}}, {"sort": {"s": SCORE}}, {"filter": {"k": 1}}),
    {"filter": {**TEA, "k": 1}, "collation": {"locale": "en"}},
    {"filter": {**TEA, "k": 1}, "projection": {"t": 0, "s": SCORE}},
    {"filter": {**TEA, "k": 1}, "returnKey": True},
    {"filter": {**TEA, "a": {"$near": [0, 0]}}},
]
MATCH = {"$match": TEA}
PIPELINES = [
    [MATCH],
    [MATCH, {"$sort": {"s": SCORE, "_id": 1}}, {"$limit": 2}],
    [MATCH, {"$set": {"s": SCORE}}, {"$match": {"s": {"$gt": 1.1}}}],
    [MATCH, {"$group": {"_id": "$k", "s": {"$max": SCORE}}}],
    [MATCH, {"$unwind": "$t"}, {"$replaceWith": {"r": "$$ROOT"}}, {"$set": {"s": SCORE}}],
    [MATCH, {"$group": {"_id": "$k"}}, {"$project": {"s": SCORE}}],
    [MATCH, {"$facet": {"f": [{"$sort": {"_id": 1}}, {"$project": {"s": SCORE}}]}}],
    [{"$match": {"k": 1}}, MATCH],
    [MATCH, MATCH],
    *([first, MATCH] for first in ({"$limit": 9}, {"$sort": {"k": 1}}, {"$project": {"t": 1}})),
    [{"$facet": {"f": [MATCH]}}],
    [
        {"$limit": 1},
        {
            "$lookup": {
                "from": "c",
                "as": "r",
                "pipeline": [MATCH, {"$sort": {"s": SCORE, "_id": 1}}],
            }
        },
    ],
    [{"$limit": 1}, {"$unionWith": {"coll": "c", "pipeline": [MATCH, {"$project": {"s": SCORE}}]}}],
]
SPECS = [
    *(
        {"key": key}
        for key in (
            TEXT,
            {"b": "text", "a": "text"},
            {"$**": "text"},
            {"k": 1, "t": "text", "z": -1},
            {"k": 2, **TEXT},
            {"a": "text", "k": 1, "b": "text"},
            {"_fts": "text", "_ftsx": 1},
            {"_fts": "text"},
            {"_fts": 1, **TEXT},
            {"_fts": "text", "_ftsx": 2},
            {"_fts": "text", "k": 1},
            {**TEXT, "_ftsx": 1},
            {"a.$**": "text"},
            {"$**": "text", **TEXT},
            {"t": "text", "g": "2d"},
            {"_id": "text"},
        )
    ),
    {"key": {"_fts": "text", "_ftsx": 1}, "weights": {"b": 2, "a": 1}},
    *(
        {"key": TEXT, "weights": weights}
        for weights in (
            {},
            {"t": 2.9, "a": L(5)},
            {"$**": 2},
            {"t": 0},
            {"t": 100000},
            {"t": "1"},
            {"": 1},
            {"a..b": 1},
            {"a.$b": 1},
            "$**",
            1,
        )
    ),
    *({"key": TEXT, "default_language": name} for name in ("none", "ES", "klingon", "", 1)),
    *({"key": TEXT, "language_override": name} for name in ("idiom", "", "$a", "a.b", 1)),
    *({"key": TEXT, "textIndexVersion": version} for version in (2, 3.0, 4, "3")),
    *(
        {"key": TEXT, **options}
        for options in (
            {"unique": True, "sparse": True, "background": True},
            {"collation": {"locale": "en"}},
            {"collation": {"locale": "simple"}},
            {"expireAfterSeconds": 5},
            {"partialFilterExpression": {"k": 1}},
        )
    ),
]


def create(*specs):
    return {"createIndexes": "c", "indexes": [{"name": "i", **spec} for spec in specs]}


def scored(search, index):
    query = {"$text": search}
    return find(
        DOCUMENTS, query, projection={"s": SCORE, "_id": 1}, sort={"_id": 1}, indexes=[index]
    )


def writing(index, *documents):
    return script(
        {
            "insert": "c",
            "documents": [{"_id": n, **d} for n, d in enumerate(documents)],
            "ordered": False,
        },
        indexes=[index],
    )


CASES = [
    *(scored({"$search": text}, index) for index in INDEXES for text in SEARCHES),
    *(scored(search, TEXT) for search in OPTIONS),
    *(
        find(
            DOCUMENTS, {}, **{"projection": {"_id": 1}, **options}, indexes=[index], unordered=True
        )
        for index in (
            TEXT,
            {"k": 1, **TEXT},
            {**TEXT, "k": 1},
            {"key": TEXT, "partialFilterExpression": {"k": 1}},
        )
        for options in PLACES
    ),
    *(pipeline(DOCUMENTS, stages, indexes=[TEXT], unordered=True) for stages in PIPELINES),
    *(matching(documents, TEA) for documents in (DOCUMENTS, None)),
    *(pipeline(documents, [MATCH]) for documents in (DOCUMENTS, None)),
    matching(DOCUMENTS, TEA, indexes=[{"key": TEXT, "hidden": True}]),
    matching(
        DOCUMENTS,
        {"$text": {"$search": "cheval"}},
        indexes=[{"key": TEXT, "default_language": "fr"}],
    ),
    *(
        scored({"$search": text}, {"key": TEXT, "textIndexVersion": 2})
        for text in ("cafe", "café", "TEA")
    ),
    *(
        update(DOCUMENTS[:3], TEA, {"$set": {"t": "x"}}, multi=True, indexes=each)
        for each in ([TEXT], [])
    ),
    update(DOCUMENTS[:1], TEA, {"$set": {"t": "x", "_id": 9}}, upsert=True, indexes=[TEXT]),
    update(DOCUMENTS[:2], TEA, [{"$set": {"s": SCORE}}], indexes=[TEXT]),
    update(DOCUMENTS[:1], {}, {"$set": {"language": "x"}}, indexes=[TEXT]),
    script(
        {"count": "c", "query": TEA},
        {"distinct": "c", "key": "k", "query": TEA},
        {"findAndModify": "c", "query": TEA, "sort": {"_id": -1}, "remove": True},
        {"delete": "c", "deletes": [{"q": TEA, "limit": 0}]},
        {"count": "c", "query": TEA},
        {"count": "missing", "query": TEA},
        {"delete": "missing", "deletes": [{"q": TEA, "limit": 0}]},
        {"create": "v", "viewOn": "c", "pipeline": []},
        {"find": "v", "filter": TEA},
        documents=DOCUMENTS,
        indexes=[TEXT],
    ),
    *(script(create(spec), LIST, documents=[]) for spec in SPECS),
    *(
        script(create({"key": TEXT}), create(spec), documents=[])
        for spec in (
            {"key": TEXT},
            {"key": TEXT, "name": "j"},
            {"key": {"u": "text"}},
            {"key": {"u": "text"}, "name": "j"},
            {"key": {"k": 1, **TEXT}, "name": "j"},
        )
    ),
    script(create({"key": TEXT}, {"key": {"k": 1, **TEXT}, "name": "j"}), documents=[]),
    script(create({"key": TEXT}), documents=[{"language": "x"}]),
    script({"create": "c", "collation": {"locale": "en"}}, create({"key": TEXT})),
    script(
        *({"dropIndexes": "c", "index": key} for key in (TEXT, {"_fts": "text", "_ftsx": 1})),
        indexes=[TEXT],
    ),
    writing(
        TEXT,
        *({"language": name} for name in ("x", "", None, 1, "EN")),
        {"t": {"language": 1}},
        {"u": {"language": 1}},
    ),
    writing(
        {"k": 1, **TEXT, "z.y": 1},
        {"k": [1], "t": "x"},
        {"k": []},
        {"z": [{"y": 1}]},
        {"z": {"y": [1]}},
        {"z": [1]},
    ),
    writing({"key": TEXT, "unique": True}, {"t": "tea"}, {"t": "tea"}, {"t": "green tea"}, {}, {}),
    script(
        {
            "findAndModify": "c",
            "query": TEA,
            "sort": {"s": SCORE},
            "remove": True,
            "fields": {"s": SCORE},
        },
        {"findAndModify": "c", "query": TEA, "sort": {"s": SCORE}, "update": {"$set": {"k": 5}}},
        documents=DOCUMENTS,
        indexes=[TEXT],
    ),
    script(
        {
            "find": "c",
            "filter": {**TEA, "_id": {"$ne": 4}},
            "projection": {"_id": 0, "s": SCORE},
            "batchSize": 0,
        },
        {"insert": "c", "documents": [{"_id": 99}]},
        {"delete": "c", "deletes": [{"q": {"_id": 2}, "limit": 1}]},
        {"getMore": CURSOR, "collection": "c"},
        documents=DOCUMENTS,
        indexes=[TEXT],
    ),
    script(
        {
            "insert": "c",
            "documents": [{"_id": 50, "t": "tea"}],
            **IN_TRANSACTION,
            "startTransaction": True,
        },
        {
            "find": "c",
            "filter": TEA,
            "projection": {"s": SCORE},
            "sort": {"_id": 1},
            **IN_TRANSACTION,
        },
        documents=DOCUMENTS,
        indexes=[TEXT],
    ),
    script(
        *(
            {"explain": {"find": "c", **options}, "verbosity": "queryPlanner"}
            for options in (
                {"filter": {"$text": {"$search": 'teas "green" -black'}, "k": 1}},
                {"filter": TEA, "projection": {"s": SCORE}, "sort": {"s": SCORE}},
            )
        ),
        documents=DOCUMENTS,
        indexes=[TEXT],
        keep=("queryPlanner",),
        ignore=UNSTABLE,
    ),
    find(DOCUMENTS, TEA, sort={"s": SCORE}, showRecordId=True, indexes=[TEXT]),
    *(
        matching(DOCUMENTS, {"$text": {"$search": text}}, indexes=[TEXT])
        for text in ("tea", "tea green")
    ),
    scored({"$search": "tea -the", "$language": "de"}, TEXT),
]

WITH_NULLS = [{"t": "tea pot"}, {"t": "tea\0pot"}, {"t": "\0 tea"}]
CASES += [
    *(
        find(WITH_NULLS, {"$text": {"$search": text}}, sort={"s": SCORE}, indexes=[TEXT])
        for text in ("tea\0 cup", "pot", '"tea\0pot"')
    ),
    matching(DOCUMENTS, {**TEA, "k": {"$in": []}}),
    script(
        {"createIndexes": "c", "indexes": [{"key": TEXT, "name": "t"}]}
        | {"apiVersion": "1", "apiStrict": True}
    ),
]
