"""Stages that read another collection: $lookup, $graphLookup and $unionWith."""

from bson import MinKey, Regex

from tests.compat.tables import DB, NAN, D, L, pipeline

ONE = [{"a": 1}]
OTHER = {"o": [{"b": 1}, {"b": 2}]}
WRONG = [None, 1, "", "$x", "x.", [], {}]
LOOKUP = {"from": "o", "localField": "a", "foreignField": "b", "as": "r"}
GRAPH = {"from": "o", "startWith": "$a", "connectFromField": "n", "connectToField": "b", "as": "r"}
DOCUMENTS = {"$documents": [{"b": 1}, {"b": 2}]}


def variants(name, spec, **values):
    """The stage without each field, then with each of the values in the named fields."""
    missing = [{key: value for key, value in spec.items() if key != gone} for gone in spec]
    changed = [{**spec, key: value} for key, listed in values.items() for value in listed]
    return [pipeline(ONE, [{name: spec}], others=OTHER) for spec in missing + changed]


SOURCES = [*WRONG, "a\0b", {"db": DB, "coll": "o"}, {"db": "x"}, {"db": 1}, {"x": 1}, ".o"]
PIPELINES = [*WRONG[:2], {}, [1], [{}], [{"$out": "x"}], [{"$merge": "x"}], [DOCUMENTS]]
PIPELINES += [
    [{"$changeStream": {}}],
    [{"$limit": 1}, DOCUMENTS],
    [{"$set": {"x": {"$divide": [1, 0]}}}],
]
LETS = [None, 1, [], {}, {"A": 1}, {"": 1}, {"a-b": 1}, {"v": "$$no"}, {"v": 1, "w": "$$v"}]
PARSING = [
    *variants(
        "$lookup", LOOKUP, localField=WRONG, foreignField=WRONG[2:5], x=[1, "s"], let=LETS[:4]
    ),
    *variants(
        "$lookup",
        {"from": "o", "pipeline": [], "as": "r"},
        pipeline=PIPELINES,
        let=LETS,
        localField=["a"],
        **{"from": SOURCES, "as": WRONG[:5]},
    ),
    *variants("$lookup", {"pipeline": [DOCUMENTS], "as": "r"}, pipeline=[[], [{"$limit": 1}]]),
    *variants(
        "$graphLookup",
        GRAPH,
        connectFromField=WRONG[:5],
        connectToField=[1, ""],
        x=[1, "s"],
        startWith=[None, "$$no", {"$divide": [1, 0]}],
        depthField=WRONG[:4],
        maxDepth=[None, "1", -1, 0.5, -0.5, NAN, 1e30, D("1.5"), D("1")],
        restrictSearchWithMatch=[
            None,
            [],
            {"$no": 1},
            {"$where": "1"},
            {"$expr": "$$no"},
            {"$text": {"$search": "a"}},
        ],
        **{"from": SOURCES, "as": WRONG[:4]},
    ),
    *variants(
        "$unionWith", {"coll": "o", "pipeline": []}, coll=SOURCES[:9], pipeline=PIPELINES, db=["x"]
    ),
    *variants("$unionWith", {"pipeline": [DOCUMENTS]}, pipeline=[[], [{"$limit": 1}]]),
    pipeline(ONE, [{"$unionWith": ""}]),
]

VALUES = [1, 1.0, L(2), D("2"), NAN, "x", "X", None, True, Regex("x"), {"k": 1}, {"k": None}, {}]
VALUES += [[], [1], [2, 1, 1], [None], [[1]], [[]], [1, [2, 1]], [Regex("x"), 1], [{"k": 1}, {}, 3]]
VALUES += [[{"k": [2, "x"]}, {"k": 1}], [{"k": []}], {"k": []}, [[{"k": 1}]], {"0": 1}, MinKey()]
SIDES = [{}, *({"v": value} for value in VALUES)]
IDS = {"$project": {"r": "$r._id"}}
# Without a sub-pipeline, mongod probes an index with a document's values in hash order.
ID_SET = {"$project": {"r": {"$sortArray": {"input": "$r._id", "sortBy": 1}}}}
CASELESS = {"locale": "en", "strength": 2}


def joined(*stages, rows=SIDES, **options):
    """The collection joins itself, so that it may have indexes."""
    return pipeline(rows, list(stages), **options)


def lookup(**spec):
    return {"$lookup": {"from": "c", "as": "r", **spec}}


BY_FIELDS = [
    joined(
        lookup(localField=local, foreignField=foreign, **more), ID_SET if foreign == "_id" else IDS
    )
    for local in ("v", "v.k", "v.0", "_id")
    for foreign in ("v", "v.k", "v.0", "_id")
    for more in ({}, {"pipeline": [{"$sort": {"_id": -1}}]})
]
PLAIN = [{"v": value} for value in (3, 1, [3, 1], "x", "X", None, 2.0, [2, 3], 1)] + [{}]
BY_INDEX = [
    joined(
        lookup(localField="v", foreignField=foreign, **more),
        IDS if more and ordered and not options else ID_SET,
        rows=PLAIN,
        indexes=indexes,
        **options,
    )
    for foreign, indexes, ordered in (
        ("_id", [], True),
        ("v", [{"v": 1}], True),
        ("v", [{"v": 1, "_id": -1}], False),
    )
    for more in ({}, {"pipeline": []})
    for options in ({}, {"collation": CASELESS})
]
CONDITIONS = [
    {"$expr": {"$eq": ["$v", "$$v"]}},
    {"$expr": {"$eq": ["$$v.k", "$v.k"]}},
    {"$expr": {"$and": [{"$gt": ["$_id", "$$id"]}, {"$eq": ["$v", "$$v"]}]}},
    {"$expr": {"$eq": ["$_id", {"$add": ["$$id", 1]}]}, "v": {"$type": "number"}},
    {"$expr": {"$in": ["$_id", {"$cond": [{"$isArray": "$$v"}, "$$v", []]}]}},
    {"$expr": {"$in": ["$v", ["$$v", 1]]}},
    {"$expr": {"$eq": ["$$id", 2]}, "_id": {"$lt": 3}},
    {"$or": [{"x": 1}, {"$expr": {"$eq": ["$_id", "$$id"]}}]},
    {"v": "$$v"},
]
LET = {"v": "$v", "id": "$_id"}
BY_VARIABLES = [
    joined(
        lookup(let=LET, pipeline=[*before, {"$match": condition}]), IDS, rows=rows, indexes=indexes
    )
    for condition in CONDITIONS
    for before in ([], [{"$skip": 1}])
    for rows, indexes in ((SIDES, []), (PLAIN[:2] + PLAIN[3:7], [{"v": 1}]))
]
SAME_ID = {"localField": "_id", "foreignField": "_id"}
NESTED = lookup(
    let={"inner": "$_id"},
    pipeline=[{"$match": {"$expr": {"$eq": ["$_id", {"$add": ["$$id", "$$inner"]}]}}}],
)
FEW = [{"v": [{"b": 1}, {"b": 2}], "a": 1}, {"v": [{"b": 2}], "a": 2}, {"v": [], "a": {"z": 1}}]
FORMS = [
    joined(*stages, rows=FEW)
    for stages in (
        *([lookup(**SAME_ID, **{"as": name})] for name in ("a", "a.r", "v.r", "_id", "n.r")),
        [lookup(**SAME_ID, **{"from": "missing"})],
        [lookup(let=LET, pipeline=[{"$limit": 2}, NESTED, IDS])],
        [lookup(let=LET, pipeline=[{"$project": {"id": "$$id"}}, {"$limit": 1}], **SAME_ID)],
        [lookup(pipeline=[{"$count": "n"}]), {"$unwind": "$r"}, {"$match": {"r.n": 3}}],
        [
            lookup(
                let=LET,
                pipeline=[{"$unionWith": {"pipeline": [{"$documents": "$$v"}]}}, {"$skip": 3}],
            )
        ],
        [
            lookup(
                let=LET,
                pipeline=[
                    {
                        "$facet": {
                            "f": [{"$match": {"$expr": {"$lt": ["$_id", "$$id"]}}}, {"$count": "n"}]
                        }
                    }
                ],
            )
        ],
        *(
            [{"$lookup": {"as": "r", "let": LET, "pipeline": [source], **fields}}]
            for source in (DOCUMENTS, {"$documents": "$$v"})
            for fields in ({}, {"localField": "a", "foreignField": "b"})
        ),
        [lookup(let={"v": {"$divide": [1, "$a"]}}, pipeline=[])],
        [
            lookup(
                let=LET, pipeline=[{"$match": {"$expr": {"$eq": ["$a", {"$toObjectId": "$$id"}]}}}]
            )
        ],
        [
            {"$unionWith": {"coll": "c", "pipeline": [{"$set": {"z": {"$abs": "$a"}}}]}},
            {"$match": {"a": 1}},
        ],
        [{"$unionWith": {"coll": "c", "pipeline": [{"$unionWith": "c"}, {"$count": "n"}]}}],
        [{"$unionWith": {"pipeline": [DOCUMENTS]}}, {"$skip": 2}],
    )
]

NODES = [{"n": "a", "to": "b"}, {"n": "b", "to": ["c", "D"]}, {"n": "c", "to": "a"}, {"n": "d"}]
NODES += [
    {"n": ["e", "b"], "to": None},
    {"to": "d"},
    {"n": None, "to": []},
    {"n": [], "to": [["e", "b"]]},
]
SEARCH = {"from": "c", "startWith": "$to", "connectFromField": "to", "connectToField": "n"}
DEPTHS = [{"$unwind": "$r"}, {"$project": {"found": "$r._id", "depth": "$r.d"}}]
GRAPHS = [
    joined(
        {"$graphLookup": {**SEARCH, "as": "r", "depthField": "d", **more}},
        *DEPTHS,
        rows=NODES,
        unordered=True,
        **options,
    )
    for more in (
        {},
        {"maxDepth": 0},
        {"maxDepth": 1},
        {"startWith": ["a", "d"]},
        {"startWith": Regex("a")},
        {"restrictSearchWithMatch": {"n": {"$ne": "c"}}},
        {"connectFromField": "n", "connectToField": "to"},
        {"depthField": "d.e"},
        {"from": "missing"},
    )
    for options in ({}, {"indexes": [{"n": 1}]}, {"collation": CASELESS})
]


def nested(depth):
    return [lookup(pipeline=nested(depth - 1), **{"from": "missing"})] if depth else []


LIMITS = [pipeline(ONE, nested(depth)) for depth in (20, 21)]
CASES = [*PARSING, *BY_FIELDS, *BY_INDEX, *BY_VARIABLES, *FORMS, *GRAPHS, *LIMITS]


def ranged(conditions, *stages):
    """`o` is `c` itself, so that it has the indexes."""
    inner = [{"$match": {"$expr": {"$and": conditions}}}, *stages, {"$project": {"_id": 1}}]
    lookup = {"from": "c", "let": {"v": "$b", "k": "$k"}, "pipeline": inner, "as": "r"}
    return [{"$lookup": lookup}, {"$project": {"r": "$r._id"}}]


RANGED = [{"b": b, "k": n % 2} for n, b in enumerate([5, 2, None, 7.5, "x", 1, L(4), 3])] + [{}]
FROM_V = {"$gte": ["$b", "$$v"]}
CASES += [
    pipeline(RANGED, stages, indexes=[{"b": 1}])
    for stages in (
        ranged([FROM_V]),
        ranged([{"$gt": ["$$v", "$b"]}]),
        ranged([FROM_V, {"$lt": ["$b", {"$cond": [{"$eq": ["$$k", 0]}, 6, 4]}]}]),
        ranged([{"$lt": ["$b", "$$v"]}], {"$sort": {"b": -1, "_id": 1}}, {"$limit": 1}),
        ranged([FROM_V], {"$count": "_id"}),
    )
]
CASES += [pipeline(RANGED, ranged([FROM_V, {"$eq": ["$k", "$$k"]}]), indexes=[{"k": 1, "b": -1}])]
