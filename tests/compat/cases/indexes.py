"""Making, listing and dropping indexes, and the writes that they refuse."""

from bson import Regex

from tests.compat.tables import NAN, SESSION, D, L, pipeline, script

A = {"a": 1}
ENGLISH = {"locale": "en", "strength": 2}
CLUSTERED = {"create": "c", "clusteredIndex": {"key": {"_id": 1}, "unique": True}}
LIST = {"listIndexes": "c"}


def create(*specs, **options):
    return {"createIndexes": "c", "indexes": list(specs), **options}


def named(key, name="n", **options):
    return {"key": key, "name": name, **options}


def insert(*documents):
    rows = [{"_id": n, **document} for n, document in enumerate(documents, 100)]
    return {"insert": "c", "documents": rows, "ordered": False}


def in_transaction(*commands):
    fields = {"lsid": SESSION, "txnNumber": L(1), "autocommit": False}
    first, *rest = [{**command, **fields} for command in commands]
    commit = {"commitTransaction": 1, **fields, "$db": "admin"}
    return [{**first, "startTransaction": True}, *rest, commit]


PATTERNS = [
    *({"a": value} for value in (0, NAN, True, "x", "", {}, None, 2.5, L(-3), "wildcard")),
    *({name: 1} for name in ("a.", "a..b", "", "$a", "a.$b", "a.$id", "$id", "_fts", "a.$**.b")),
    *({"_id": value} for value in (1, -1, 2, "hashed")),
    *({"$**": value} for value in (1, -1, 0, "hashed")),
    *({"a.$**": 1, name: 1} for name in ("b", "b.$**", "a", "a.b")),
    *({}, 1, {"a": "geoHaystack"}, {"a": "hashed", "b": "hashed"}, {"a": "hashed", "b": "2d"}),
    *({"$**": 1, "a": 1}, {"a.$**": 1, "b": "hashed"}, {f"a{n}": 1 for n in range(33)}),
]
PARTIAL_FILTERS = [
    *(1, {}, {"$expr": 1}, {"$or": [A, {"b": {"$type": "int"}}]}, {"$nor": [A, {"b": 1}]}),
    *({"a": test} for test in ({"$ne": 1}, {"$exists": False}, Regex("x"), {"$x": 1})),
    *({"a": test} for test in ({"$in": []}, {"$all": [1, 2]}, {"$size": 1}, {"$nin": [1, 2]})),
    {"$and": [{"$or": [{"$and": [{"$or": [A, {"b": 1}]}, A]}, A]}, A]},
]
OPTIONS = [
    *({"v": version} for version in (0, 1, 3, "2", 2.0, 1.5)),
    *({"expireAfterSeconds": n} for n in (0, -1, "x", 2.5, 2.0**31, NAN, D("3"), None)),
    *({"collation": spec} for spec in (1, {}, {"locale": "zz"}, {"locale": "simple"}, ENGLISH)),
    *({"partialFilterExpression": spec} for spec in PARTIAL_FILTERS),
    *({"storageEngine": spec} for spec in (1, {"x": 1}, {"x": {}}, {"wiredTiger": {}})),
    *(
        {name: value}
        for name in ("unique", "sparse", "hidden", "background", "clustered", "prepareUnique")
        for value in (True, False, 1, "x")
    ),
    *({"x": 1}, {"wildcardProjection": A}, {"weights": A}, {"bits": "x"}, {"bucketSize": 1}),
    {"ns": "x", "dropDups": True, "bits": 3, "default_language": "x", "2dsphereIndexVersion": 3},
    {"collation": ENGLISH, "expireAfterSeconds": L(5), "sparse": True, "hidden": True, "unique": 1},
    {"collation": ENGLISH, "v": 1},
    {"partialFilterExpression": A, "sparse": True},
    {"clustered": True, "unique": True},
    {"prepareUnique": True, "unique": True},
]
SOME_OPTIONS = [
    *({"unique": True}, {"sparse": True}, {"expireAfterSeconds": 1}, {"hidden": True}, {"v": 1}),
    *({"background": True}, {"collation": ENGLISH}, {"partialFilterExpression": A}),
]
PROJECTIONS = [1, {}, A, {"a": 0}, {"b": 0}, {"b": {"c": 1}}, {"a": 1, "b": 0}, {"a": "x"}]
SPECS = [
    *(named(pattern) for pattern in PATTERNS),
    *(named(A, **options) for options in OPTIONS),
    *(named(A, name) for name in (1, "", "*", "_id_", "a\0b")),
    *(named(key, **o) for key in ({"_id": 1}, {"$**": 1}, {"a": "hashed"}) for o in SOME_OPTIONS),
    *(named({"$**": 1, **rest}, wildcardProjection=p) for rest in ({}, A) for p in PROJECTIONS),
    *(1, {"key": A}, {"name": "n"}, named({"a.$**": 1}, wildcardProjection=A)),
    named({"a": 1, "b": 1}, expireAfterSeconds=1),
]
BATCHES = [
    *([named(A, name, **o)] for name in ("index0", "n") for o in [{}, *SOME_OPTIONS]),
    *([named({"b": 1}), named(key, name)] for key in ({"b": 1}, {"c": 1}) for name in "nm"),
    [named(A, "index0"), named({"b": 1})],
    [named({"a": 1.0}, "index0")],
    [],
]
REFUSED_WRITES = [
    ({"key": A, "unique": True}, [{"a": v} for v in (1, 1.0, [], [], None, [5, 5], [6, 5], [[1]])]),
    ({"key": {"a": -1}, "unique": True}, [{}, {}, {"a": NAN}, {"a": D("NaN")}, {"a": "x"}] * 2),
    ({"key": A, "unique": True, "sparse": True}, [{}, {}, {"a": None}, {"a": None}]),
    ({"key": A, "unique": True, "hidden": True}, [A, A]),
    ({"key": A, "prepareUnique": True}, [A, A]),
    ({"key": A, "unique": True, "partialFilterExpression": {"b": 1}}, [A, {**A, "b": 1}] * 2),
    ({"key": {"a.x": 1, "a.y": -1}, "unique": True}, [{"a": [{"x": 1}, {"y": [2, 3]}]}] * 2),
    ({"a": 1, "b.c": 1}, [{"a": [1], "b": [1]}, {"a": [], "b": {"c": []}}, {"a": [1], "b": {}}]),
    ({"a.x": 1, "a.y": 1}, [{"a": [{"x": [1]}, {"y": [1]}]}, {"a": [{"x": [1], "y": [1]}]}]),
    ({"a.0": 1}, [{"a": [{"0": 1}]}, {"a": [[1]]}]),
    ({"a.b": "hashed", "c": 1}, [{"a": [1]}, {"a": {"b": []}}, {"c": [1]}, {"a": {"b": {}}}]),
    ({"c": 1, "a.$**": 1}, [{"c": [1], "a": 1}, {"c": 1, "a": [1]}]),
]
DROPS = ["*", "index0", "x", "_id_", {"_id": 1}, A, {"b": 1}, {}, ["index0", "index1"], ["*"], 1]
FILTER = {"query": A, "sort": {"b": 1}}

CASES = [
    *(script(create(spec), LIST, documents=[]) for spec in SPECS),
    *(script(create(*specs), LIST, documents=[], indexes=[A]) for specs in BATCHES),
    *(script(create(*specs), documents=[A], indexes=[A]) for specs in BATCHES[-7:]),
    *(script(create(named(key)), LIST) for key in (A, {"_id": 1}, {"a": "x"})),
    *(script(create(named(A), commitQuorum=q)) for q in (0, 2, "majority", "x", -1, True)),
    script(create(named(A, x=1), ignoreUnknownIndexOptions=True), LIST),
    script(create(*(named({f"a{n}": 1}, f"a{n}") for n in range(64))), documents=[]),
    script(create(named(A, unique=True)), LIST, documents=[{"a": n} for n in (2, 2, 1, 1.0)]),
    script(create(named({"a": 1, "b": 1})), documents=[{"a": [1], "b": [1]}], ignore=("errmsg",)),
    script(
        {"create": "c", "collation": ENGLISH},
        create(named(A), named(A, "simple", collation={"locale": "simple"})),
        LIST,
    ),
    script(
        {**CLUSTERED, "expireAfterSeconds": 60},
        *(create(spec) for spec in (named({"_id": 1}), named(A))),
        LIST,
        insert({"_id": "a"}, {"_id": 2}, {"_id": "a"}),
        {"find": "c"},
        *({"dropIndexes": "c", "index": name} for name in ("_id_", "*")),
    ),
    *(script(insert(*rows), documents=[], indexes=[index]) for index, rows in REFUSED_WRITES),
    script(  # the bytes of a collation key depend on ICU's version
        insert({"b": "x"}, {"b": "X"}),
        documents=[],
        indexes=[{"key": {"a": 1, "b": 1}, "unique": True, "collation": ENGLISH}],
        ignore=("errmsg", "keyValue"),
    ),
    *(
        script(
            {"dropIndexes": "c", "index": which},
            LIST,
            documents=[],
            indexes=[A, {"b": 1}, {"key": {"b": 1}, "sparse": True}],
        )
        for which in [*DROPS, ["index0", "x"], []]
    ),
    *(
        script({"create": "v", "viewOn": "c"}, *({name: target, **rest} for target in "vc"))
        for name, rest in {
            "listIndexes": {},
            "dropIndexes": {"index": "a"},
            "reIndex": {},
            "createIndexes": {"indexes": [named(A)]},
            "planCacheClear": {},
            "planCacheListFilters": {},
            "planCacheSetFilter": {"query": A, "indexes": ["a"]},
        }.items()
    ),
    script({**LIST, "cursor": {"batchSize": 1}}, documents=[], indexes=[A], drain=True),
    script(*in_transaction(create(named(A, unique=True)), insert(A)), LIST, insert({}, A)),
    script(*in_transaction(insert(A), create(named(A)))),
    script(*in_transaction(create(named(A))), documents=[]),
    script(*in_transaction(create(named(A, "index0"))), documents=[], indexes=[A]),
    *(
        script({"planCacheSetFilter": "c", **fields}, documents=[])
        for fields in [
            *({}, {"indexes": ["a"]}, {"query": 1, "indexes": ["a"]}),
            *({"query": A, "indexes": indexes} for indexes in (1, [], [1], [{}])),
        ]
    ),
    script(
        {"planCacheSetFilter": "c", "query": {"a": {"$gt": 5}}, "indexes": ["x", {"a": -1}]},
        {"planCacheSetFilter": "c", **FILTER, "indexes": ["index0"]},
        {"planCacheClearFilters": "c", **FILTER},
        {"planCacheListFilters": "c"},
        {"find": "c", "filter": {"a": {"$gt": 0}}, "hint": "index0"},
        {"planCacheClear": "c", "sort": A},
        documents=[{"a": n} for n in (2, 1, 3)],
        indexes=[A, {"a": -1}],
    ),
    *(
        script(
            {"planCacheSetFilter": "c", "query": A, "indexes": ["b", "b", A, {"a": -1}], **fields},
            {"planCacheListFilters": "c"},
            documents=[],
        )
        for fields in [
            *({"query": [1]}, {"sort": []}, {"projection": {"a": 1, "b": 0}}),
            *({"collation": each} for each in ({}, ENGLISH, {"locale": "simple"}, {"locale": "x"})),
        ]
    ),
    script({"planCacheListFilters": 1}, {"planCacheClear": ""}),
    script({"create": "c", "timeseries": {"timeField": "t"}}, {"planCacheClear": "c"}),
    *(
        pipeline(documents, [{"$planCacheStats": spec}])
        for documents in (None, [])
        for spec in ({}, {"allHosts": True}, {"allHosts": 1}, {"allHosts": False, "b": 1})
    ),
    *(
        script(create(named(A, partialFilterExpression=partial)))
        for partial in [
            *({"$nor": [A]}, {"$alwaysTrue": 1}, {"$and": [{"$and": [{"$or": [{"$or": [A]}]}]}]}),
            *({"a": test} for test in ({"$nin": []}, {"$not": {"$gt": 1}}, {"$bitsAllSet": 3})),
            *({"a": test} for test in ({"$all": []}, {"$in": [Regex("a")]})),
        ]
    ),
    script(create(named(A, expireAfterSeconds=-1e30)), create(named({"$**": "wildcard"}))),
    script(create(named(A)), documents=[], indexes=[{f"f{n}": 1} for n in range(63)]),
    script({"dropIndexes": "c", "index": ["index0", "index0"]}, LIST, documents=[], indexes=[A]),
    script({**LIST, "includeBuildUUIDs": True, "includeIndexBuildInfo": True}),
    script({"create": "c", **CLUSTERED, "collation": ENGLISH}, insert({"_id": "a"}, {"_id": "A"})),
    script(
        {"find": "c", "filter": A},
        {"collMod": "c", "index": {"name": "index0", "hidden": True}},
        {"aggregate": "c", "pipeline": [{"$indexStats": {}}], "cursor": {}},
        documents=[],
        indexes=[A],
        unordered=True,
        ignore=("host", "since"),
    ),
    pipeline([], [{"$indexStats": 1}]),
    script(
        {"find": "c", "filter": A},
        {"aggregate": "c", "pipeline": [{"$indexStats": {}}], "cursor": {}},
        documents=[],
        indexes=[{"key": A, "sparse": 1, "unique": True}],
        unordered=True,
        ignore=("host", "since"),
    ),
]
CASES += [
    script(create(named(A, storageEngine=engines)))
    for engines in ({}, *({"wiredTiger": {"configString": text}} for text in (1, "a\0", "")))
]
CASES += [
    script({"create": "c", "timeseries": {"timeField": "t"}}, {"find": "c", **options})
    for options in ({"filter": {"$where": "true"}}, {"projection": {"a": {"$slice": 1}}})
]
CASES += [
    script(create(named(A, v=L(2**40))), create(named(A, wildcardProjection=None))),
    script(create(named(A), commitQuorum=""), {"reIndex": 1}),
    script(
        {"create": "c", "timeseries": {"timeField": "t", "metaField": "a"}},
        create(named(A, partialFilterExpression=A, collation=ENGLISH)),
    ),
]

CASES.append(
    script(
        {"createIndexes": "c", "indexes": [{"key": {"a": "hashed"}, "name": "a", "unique": True}]},
        documents=[{"a": 1}],
    )
)
