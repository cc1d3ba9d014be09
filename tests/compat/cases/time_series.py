"""Time-series collections, as their users see them."""

from datetime import timedelta

from tests.compat.tables import DB, OID, SESSION, L, date, script

# mongod gives all but the time and the metadata in hash order, so measurements have one value.
T0 = date("2020-01-01")
SHOW = {"listCollections": 1}
INDEXES = {"listIndexes": "c"}
FIND = {"find": "c", "sort": {"v": 1}}
SERIES = {"create": "c", "timeseries": {"timeField": "t", "metaField": "m"}}


def insert(*documents):
    return {"insert": "c", "documents": list(documents), "ordered": False}


def update(query, change, **options):
    return {"update": "c", "updates": [{"q": query, "u": change, "multi": True, **options}]}


def delete(query, limit=0):
    return {"delete": "c", "deletes": [{"q": query, "limit": limit}]}


def index(key, **options):
    return {"createIndexes": "c", "indexes": [{"key": key, "name": "_".join(key), **options}]}


def spans(span, rounding=None):
    return {"bucketMaxSpanSeconds": span, "bucketRoundingSeconds": rounding or span}


def modify(**options):
    return {"collMod": "c", "timeseries": options}


FILL = insert(*({"t": T0, "m": {"k": n % 2}, "v": n} for n in range(3)))
OPTIONS = [
    *({"metaField": name} for name in ("m", "t", "_id", "a.b", "$m")),
    *({"timeField": name} for name in ("a.b", "$t", 5, None)),
    *({"granularity": unit} for unit in ("seconds", "minutes", "hours", "days")),
    *(spans(span) for span in (100, 3600, 0, 31536001)),
    spans(100, 200),
    {"bucketMaxSpanSeconds": 100},
    {"bucketMaxSpanSeconds": 3600},
    {"bucketRoundingSeconds": 100},
    {"granularity": "seconds", **spans(100)},
    {"granularity": "minutes", "bucketMaxSpanSeconds": 86400},
    {"granularity": "minutes", "bucketMaxSpanSeconds": 5},
    {"x": 1},
]
SCATTERED = [(5, 2), (3, 1), (1, 2), (4, 1), (9000, 1), (2, {"k": 3}), (-100, 2), (2, 1), (7, 2)]
BUCKET = {
    "_id": OID,
    "control": {"version": 1, "min": {"t": T0, "v": 1}, "max": {"t": T0, "v": 1}},
    "meta": 1,
    "data": {"t": {"0": T0, "1": T0}, "v": {"1": 1}},
}
STEPS = [
    [
        insert(*({"t": T0 + timedelta(seconds=s), "m": m, "v": s} for s, m in SCATTERED)),
        {"find": "c"},
    ],
    [FILL, {"find": "system.buckets.c", "projection": {"_id": 0, "meta": 1, "control.max": 1}}],
    [
        {"insert": "system.buckets.c", "documents": [BUCKET, {**BUCKET, "x": 1}]},
        {"insert": "system.buckets.d", "documents": [BUCKET]},
        {"find": "c"},
        {"find": "system.buckets.d"},
    ],
    [
        {"insert": "system.buckets.c", "documents": [BUCKET, BUCKET]},
        {"count": "c"},
        delete({}),
        {"insert": "system.buckets.c", "documents": [BUCKET]},
        {"count": "c"},
    ],
    [SHOW, INDEXES, {"find": "system.views"}, {"drop": "c"}, SHOW],
    [
        insert(
            {"v": 1, "m": {"z": 1, "a": [{"y": 1, "x": 1}]}, "t": T0},
            {"t": T0, "v": 2},
            *[{"_id": [1], "t": T0}] * 2,
            {"t": T0, "v": 4, "m": None},
        ),
        insert({"_id": 1}, {"_id": 1, "t": 5}, {"_id": 1, "t": [T0]}),
        FIND,
        {"count": "c"},
        {"distinct": "c", "key": "v"},
    ],
    [
        FILL,
        update({"m.k": 0}, {"$set": {"m.j": 1}}),
        update({"m.k": 1}, {"$rename": {"m.k": "m.l"}}),
        update({}, {"$set": {"m": 1}}, multi=False),
        update({}, {"$set": {"m": 1}}, upsert=True),
        update({"v": 1}, {"$set": {"m": 1}}),
        update({"$or": [{"m": 1}, {"v": 1}]}, {"$set": {"m": 1}}),
        update({}, {"$set": {"v": 1}}),
        update({}, {"$rename": {"m": "v"}}),
        update({}, [{"$set": {"m": 1}}]),
        update({}, {"m": 1}),
        FIND,
    ],
    [delete({"$where": "true"}), {"findAndModify": "c", "remove": True, "sort": {"v": 1}}],
    [FILL, delete({"v": 1}), delete({"m.k": 0}, 1), {"count": "c"}, delete({}), FIND],
    [
        FILL,
        {"findAndModify": "c", "query": {"v": 1}, "remove": True},
        {"findAndModify": "c", "query": {"v": 2}, "update": {"$set": {"m": 1}}},
        {"renameCollection": f"{DB}.c", "to": f"{DB}.d", "$db": "admin"},
        {"convertToCapped": "c", "size": 1000},
        {"aggregate": "c", "pipeline": [{"$changeStream": {}}], "cursor": {}},
        {"aggregate": "c", "pipeline": [{"$merge": "c"}], "cursor": {}},
        {"aggregate": "c", "pipeline": [{"$out": "c"}], "cursor": {}},
        {**FIND, "tailable": True, "sort": {}},
        *(
            {
                **step,
                "lsid": SESSION,
                "txnNumber": L(n),
                "autocommit": False,
                "startTransaction": True,
            }
            for n, step in enumerate([FILL, delete({}), FIND])
        ),
    ],
    [
        FILL,
        index({"v": 1}),
        index({"m.k": 1, "t": -1}),
        index({"_id": 1}),
        index({"a": 1}, unique=True),
        index({"a": "text"}),
        index({"t": 1}, expireAfterSeconds=10**9),
        index({"b": 1}, sparse=True),
        index({"m": "hashed"}),
        INDEXES,
        {"dropIndexes": "c", "index": "v"},
        {"collMod": "c", "index": {"name": "m_1_t_1", "hidden": True}},
        {"dropIndexes": "c", "index": "*"},
        INDEXES,
    ],
    [
        step
        for change in (
            *({"granularity": unit} for unit in ("minutes", "seconds")),
            *(spans(100), spans(90000), spans(90000, 90001), {"bucketMaxSpanSeconds": 99999}),
            {"granularity": "hours", **spans(99999)},
            {"granularity": "hours"},
            {},
        )
        for step in (modify(**change), {**SHOW, "filter": {"name": "c"}})
    ],
]
OUT = {"db": DB, "coll": "d", "timeseries": {"timeField": "t"}}

CASES = [
    *(
        script(
            {"create": "c", "timeseries": {"timeField": "t", **options}},
            {**SHOW, "filter": {"name": "c"}},
        )
        for options in OPTIONS
    ),
    *(
        script(SERIES, *steps, unordered="listCollections" in steps[0], ignore=("ok",))
        for steps in STEPS
    ),
    script({**SERIES, "timeseries": {"timeField": "t"}}, FILL, update({}, {"$set": {"m": 1}})),
    script(
        {"aggregate": "c", "pipeline": [{"$out": OUT}], "cursor": {}},
        {"find": "d"},
        {"listCollections": 1, "filter": {"name": "d"}},
        {"aggregate": "c", "pipeline": [{"$out": {**OUT, "coll": "c"}}], "cursor": {}},
        documents=[{"t": T0}],
    ),
]

TEXT = {"$text": {"$search": "a"}}
CASES += [
    script(SERIES, FILL, command)
    for command in (
        {"find": "c", "filter": TEXT},
        {"count": "c", "query": TEXT},
        {"aggregate": "c", "pipeline": [{"$match": TEXT}], "cursor": {}},
        delete(TEXT),
        {"count": "c", "limit": 0},
        {"collMod": "c", "index": {"name": "m_1_t_1", "prepareUnique": True}},
        {"collMod": "c", "index": {"name": "m_1_t_1", "expireAfterSeconds": 5}},
    )
]
CASES += [
    script(SERIES, index({"v": 1}), insert({"t": T0, "v": [1]})),
    script(SERIES, insert({"t": T0, "v": [1]}), index({"v": 1}), ignore=("errmsg",)),
    script(SERIES, FILL, {"collStats": "c"}, keep=("ns",)),
]
