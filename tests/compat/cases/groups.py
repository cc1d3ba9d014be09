"""`$group`, the bucket stages, and accumulators as expressions."""

from bson import MinKey

from mongoemu_storage.values.types import MISSING, UNDEFINED, Symbol
from tests.compat.tables import INF, NAN, OID, D, L, date, expression, pipeline

DAY = date("2020-01-01")
CASELESS = {"collation": {"locale": "en", "strength": 2}}
# After this stage mongod groups with its classic engine.
CLASSIC = [{"$set": {"z": 1}}]
ENGINES = ([], CLASSIC)


def holding(values):
    return [{} if value is MISSING else {"a": value} for value in values]


def grouped(accumulator):
    return {"$group": {"_id": None, "r": accumulator}}


def percentile(p, **changes):
    return {"$percentile": {"input": "$a", "p": p, "method": "approximate", **changes}}


SERIES = [
    [5],
    [MISSING],
    [UNDEFINED, None, MISSING],
    [3, None, 1, MISSING, "x", 2],
    [1, 1.0, L(1), D("1")],
    [[3, 1], 2, [], {"b": 1}],
    ["b", "B", "a", True, DAY, OID, MinKey()],
    [-0.0],
    [INF, 1],
    [INF, -INF],
    [1, NAN, 2.5],
    [0.1, 0.2, 0.4, 0.7, 1e-9],
    [0.1, D("1"), 0.2],
    [D("1.50"), 3],
    [D("NaN"), INF],
    [2**31 - 1, 1],
    [2**31 - 1, 1, -5],
    [L(2**63 - 1), L(1)],
    [L(2**63 - 1), L(1), L(-5)],
    [L(2**62 + 1), 0.5, L(-(2**62))],
    [1e308, 1e308, -1e308],
    [1e16, 1.0, 1.0, -1e16],
    [n * 7 % 5 for n in range(12)],
]
LONG_SERIES = [
    [n * 37 % 101 / 7 for n in range(150)],
    [(n, L(n), n / 3, None, MISSING, "x")[n % 6] for n in range(150)],
]
REDUCTIONS = ["$sum", "$avg", "$min", "$max", "$stdDevPop", "$stdDevSamp"]
TOP = {"output": "$_id", "sortBy": {"a": 1}}
ACCUMULATORS = {
    **{name[1:]: {name: "$a"} for name in [*REDUCTIONS, "$first", "$last"]},
    **{name: {f"${name}": {"input": "$a", "n": 3}} for name in ("firstN", "lastN", "minN", "maxN")},
    **{name: {f"${name}": TOP} for name in ("top", "bottom")},
    **{name: {f"${name}": {**TOP, "n": 3}} for name in ("topN", "bottomN")},
    "down": {"$topN": {"output": "$a", "sortBy": {"a": -1, "_id": 1}, "n": 3}},
    "count": {"$count": {}},
    "halves": {"$sum": 0.5},
}
QUANTILES = {
    "median": {"$median": {"input": "$a", "method": "approximate"}},
    "p": percentile([0, 0.25, D("0.9"), 1]),
}
SET_SIZE = [grouped({"$addToSet": "$a"}), {"$project": {"n": {"$size": "$r"}}}]
FEW = [{"a": 1, "s": "x"}, {"a": 2.5}, {"a": None}]

ACCUMULATION = [
    pipeline(holding(values), stages)
    for values in SERIES + LONG_SERIES
    for stages in (
        *[[*before, {"$group": {"_id": 0, **ACCUMULATORS}}] for before in ENGINES],
        [{"$group": {"_id": 0, **QUANTILES}}],
        [{"$limit": 9}, grouped({"$push": "$a"})],
        SET_SIZE,
    )
]
ESTIMATES = [
    pipeline(
        [{}],
        [
            {"$project": {"a": {"$range": [0, count]}}},
            {"$unwind": "$a"},
            {"$set": {"a": {"$mod": [{"$multiply": ["$a", "$a", 31]}, 10007]}}},
            {
                "$group": {
                    "_id": {"$mod": ["$a", 2]},
                    **QUANTILES,
                    "mean": {"$avg": {"$sqrt": "$a"}},
                }
            },
            {"$sort": {"_id": 1}},
        ],
    )
    for count in (3000, 14000)
]
KEYS = [
    pipeline(holding(values), [{"$group": {"_id": key, "ids": {"$push": "$_id"}}}], **options)
    for values in (
        [None, MISSING, 0, False, "", [], {}],
        [1.0, 1, L(1), D("1.0"), True, NAN, D("NaN"), 0.1, D("0.1")],
        [[1, 2], [1.0, 2], [2, 1], {"b": 1, "c": 2}, {"c": 2, "b": 1}, {"b": L(1), "c": 2}],
        ["a", "A", "b", Symbol("b"), ["a"], ["A"], OID, OID, OID.binary, DAY, DAY],
    )
    for key in ("$a", "$a.b", {"k": "$a"}, {"k": "$a", "l": "$a.b"}, ["$a"], "$$REMOVE", {})
    for options in ({"unordered": True}, {"unordered": True, **CASELESS})
]
COLLATED = [
    pipeline(holding(["b", "B", "a", "C"]), stages, **CASELESS)
    for stages in ([{"$group": {"_id": 0, **ACCUMULATORS}}], SET_SIZE)
]
MERGED = [
    pipeline(holding(values), [*before, grouped({"$mergeObjects": "$a"})])
    for values in ([{"x": 1, "y": 2}, None, MISSING, {"z": 3, "x": 4}], [None], ["six"], [[{}]])
    for before in (*ENGINES, [{"$match": {}}, {"$sort": {"_id": -1}}])
]
LIMITS = [
    pipeline(FEW, [*before, {"$group": {"_id": {"k": "$_id"}, "r": spec}}], unordered=True)
    for n in (0, -1, 1.5, "a", None, "$a", "$k", 2.0, D("2"), 1e30, NAN, True)
    for spec in ({"$lastN": {"input": "$s", "n": n}}, {"$topN": {**TOP, "n": n}})
    for before in ENGINES
]
ENGINE_ERRORS = [
    pipeline(FEW, [*before, {"$group": {"_id": key, "r": {"$sum": operand}}}])
    for operand in (
        *[{name: ["$a", "$s"]} for name in ("$add", "$subtract", "$multiply", "$mod", "$concat")],
        *[{name: "$s"} for name in ("$abs", "$sqrt", "$round", "$year", "$concatArrays")],
        {"$divide": ["$a", 0]},
    )
    for before, key in (([], None), (CLASSIC, None), ([], {"$type": "$a"}))
]
BAD_GROUPS = [
    1,
    {},
    *[{"_id": 1, "a": spec} for spec in (1, {}, {"b": 1}, {"$sum": 1, "$avg": 1})],
    *[{"_id": 1, name: {"$sum": 1}} for name in ("a.b", "$a")],
    *[{"_id": key} for key in ({"a": 1}, {"a": True}, {"a.b": "$a"}, {"$divide": [1, 0]})],
    {"_id": 1, "$doingMerge": False},
]
BAD_ACCUMULATORS = [
    *[{name: spec} for name in ("$foo", "$sum", "$count") for spec in (1, [1], {"a": 1})],
    *[
        {name: spec}
        for name in ("$firstN", "$maxN", "$top", "$bottomN", "$median", "$percentile")
        for spec in (1, {}, {"n": 1}, {"input": 1}, {"output": 1}, {"n": 1, "output": 1}, {"x": 1})
    ],
    *[{"$top": {"output": "$a", "sortBy": order}} for order in (1, {}, {"a": 2}, {"$a": 1})],
    *[percentile(p) for p in (1, None, [], ["a"], [2], [-0.1], "$a", ["$a"], {"$literal": [0.2]})],
    *[percentile([0.5], method=method) for method in (1, None, "discrete")],
]
REFUSALS = [
    pipeline(FEW, [stage])
    for stage in [{"$group": spec} for spec in BAD_GROUPS] + list(map(grouped, BAD_ACCUMULATORS))
]

EXPRESSIONS = [
    *[
        expression({name[1:]: {name: "$a"} for name in REDUCTIONS} | QUANTILES, {"a": value})
        for value in [[v for v in values if v is not MISSING] for values in SERIES] + [[], 4, None]
    ],
    *[
        expression({name: operands}, {"a": [6, 8], "b": 2})
        for name in REDUCTIONS
        for operands in ([], ["$a"], ["$a", "$b"], ["$b", "$q", 1.5], [[1, 2]], [[[1], 2]], "$q")
    ],
    *[expression(spec) for spec in ({"$median": 1}, {"$percentile": 1}, percentile([2]))],
    expression({"$max": ["a", "B"]}, **CASELESS),
]

MIXED = holding([3, 0, 9.5, L(5), None, MISSING, "x", 10, -1, D("4"), NAN, [1]])
BUCKETS = [
    *[
        pipeline(MIXED, [*before, {"$bucket": {"groupBy": "$a", "boundaries": bounds, **more}}])
        for bounds in ([0, 5, 10], [L(-5), 0.5, D("100")], ["a", "z"], [{"$add": [1, 2]}, 4])
        for more in (
            {},
            {"default": None, "output": {}},
            {"default": -9, "output": {"ids": {"$push": "$_id"}}},
            {"default": 3},
            {"default": "~"},
        )
        for before in ENGINES
    ],
    *[
        pipeline(FEW, [{"$bucket": {"groupBy": "$_id", "boundaries": [0, 9], **change}}])
        for change in (
            *[{"groupBy": spec} for spec in (1, "a", {"a": 1})],
            *[{"boundaries": b} for b in (1, [], [1], [1, "a"], [2, 1], [1, 1.0], ["$a", 1])],
            *[{"output": spec} for spec in (1, {"n": 1}, {"_id": {"$sum": 1}})],
            {"default": "$a"},
            {"x": 1},
        )
    ],
    *[pipeline(FEW, [{name: spec}]) for name in ("$bucket", "$bucketAuto") for spec in (1, {})],
]
GRANULARITIES = ["R5", "R10", "R20", "R40", "R80", "1-2-5", "POWERSOF2"] + [
    f"E{steps}" for steps in (6, 12, 24, 48, 96, 192)
]
AUTO_BUCKETS = [
    *[
        pipeline(documents, [{"$bucketAuto": {"groupBy": "$a", "buckets": count, **more}}])
        for documents in (MIXED, holding([3, 2, 1, 2, 2, 2, 5]), [])
        for count in (1, 2, 3, 5, 50)
        for more in ({}, {"output": {"ids": {"$push": "$_id"}, "first": {"$first": "$_id"}}})
    ],
    *[
        pipeline(holding(values), [{"$bucketAuto": {"groupBy": "$a", "buckets": 4, **rounded}}])
        for values in (
            [0, 0, 3, 8, 33, 34, 92, 1000],
            [0.0007, 0.08, 0.1, 0.92, 1e12, L(2**40)],
            [D("0.3"), D("5.5"), D("640")],
        )
        for rounded in [{"granularity": name} for name in GRANULARITIES]
    ],
    *[
        pipeline(holding([v]), [{"$bucketAuto": {"groupBy": "$a", "buckets": 1, **rounded}}])
        for v in (-1, NAN, "a", MISSING, 0)
        for rounded in [{"granularity": "R5"}]
    ],
    *[
        pipeline(FEW, [{"$bucketAuto": {"groupBy": "$a", "buckets": 1, **change}}])
        for change in (
            *[{"groupBy": spec} for spec in (1, "a", {"a": 1})],
            *[{"buckets": count} for count in ("a", 1.5, 0, L(2**40))],
            *[{"output": spec} for spec in (1, {}, {"n": 1})],
            *[{"granularity": name} for name in (1, "x")],
            {"x": 1},
        )
    ],
]

CASES = [
    *ACCUMULATION,
    *ESTIMATES,
    *KEYS,
    *COLLATED,
    *MERGED,
    *LIMITS,
    *ENGINE_ERRORS,
    *REFUSALS,
    *EXPRESSIONS,
    *BUCKETS,
    *AUTO_BUCKETS,
]

# With a distinct scan, groups come in the order of the index.
SHUFFLED = [{"k": k, "j": k % 2} for k in (5, 2, 7, 1, 4, 3, 6, 2)]
BY_K = {"$group": {"_id": "$k"}}
FIRSTS = {"$group": {"_id": "$k", "j": {"$first": "$j"}}}
CASES += [
    pipeline(SHUFFLED, stages, indexes=[{"k": 1}, {"j": 1, "k": -1}])
    for stages in (
        [BY_K],
        [{"$sort": {"k": 1}}, FIRSTS],
        [{"$sort": {"k": -1}}, FIRSTS],
        [{"$match": {"k": {"$gt": 2}}}, BY_K],
        [{"$match": {"j": 1}}, BY_K],
        [{"$match": {"j": 1}}, {"$sort": {"k": 1}}, FIRSTS],
        [{"$group": {"_id": {"k": "$k"}}}],
        [{"$sort": {"k": 1}}, {"$group": {"_id": "$k", "j": {"$last": "$j"}}}],
        [{"$group": {"_id": "$_id"}}],
        [{"$match": {"k": 0}}, {"$unionWith": {"coll": "c", "pipeline": [BY_K]}}],
    )
]
