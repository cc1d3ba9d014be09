"""Where it shows which of mongod's two engines runs a stage, and in what order it works."""

from itertools import product

from bson import Code, MaxKey, MinKey

from mongoemu_storage.values.types import UNDEFINED, Symbol
from tests.compat.tables import D, L, date, expression, pipeline, update

CLASSIC = {"$set": {"z": 1}}  # no stage after it runs in the slot-based engine
JOIN = {"$lookup": {"from": "c", "localField": "k", "foreignField": "k", "as": "j"}}
ROW = {"s": "x", "n": 2.5, "k": 1, "t": date("2020-01-02"), "v": [1], "null": None, "less": -1}
FAILS, FAILS_TOO = {"$abs": "$s"}, {"$ceil": "$s"}

TWO_FAULTS = [
    *({op: ["$v", "$null"]} for op in ("$add", "$multiply", "$concat", "$atan2")),
    *({op: ["$s", "$none"]} for op in ("$concatArrays", "$setUnion", "$setEquals", "$round")),
    *({op: [FAILS, FAILS_TOO]} for op in ("$add", "$subtract", "$divide", "$mod", "$pow")),
    {"$add": ["$t", "$t", "$s"]},
    {"$atan2": ["$v", FAILS]},
    {"$mergeObjects": ["$s", FAILS]},
    {"$indexOfCP": ["$s", "x", "$null", "$less"]},
    {"$indexOfArray": ["$v", FAILS, "$less"]},
    {"$range": ["$n", "$s"]},
    {"$range": [0, "$none"]},
    {"$regexMatch": {"input": "$null", "regex": "$n"}},
    {"$regexFind": {"input": "$s", "regex": {"$concat": ["(", "$s"]}}},
    {"$regexFind": {"input": "$s", "regex": "a", "options": "$s"}},
    {"$dateAdd": {"startDate": "$s", "unit": "$s", "amount": 1}},
    {"$dateAdd": {"startDate": "$t", "unit": "$v", "amount": FAILS}},
    {"$dateDiff": {"startDate": "$t", "endDate": "$s", "unit": "$s", "timezone": "$null"}},
    {"$dateTrunc": {"date": "$s", "unit": "day", "binSize": "$less"}},
    {"$dateTrunc": {"date": "$null", "unit": "day", "binSize": FAILS}},
    {"$dateToString": {"date": "$null", "format": "$n", "onNull": 1}},
    {"$dateFromString": {"dateString": "$n", "timezone": "$s"}},
    {"$year": {"date": "$s", "timezone": "$null"}},
    {"$year": {"date": "$t", "timezone": "$s"}},
    {"$dateFromParts": {"year": "$s", "hour": "$v"}},
    {"$dateFromParts": {"year": "$s", "hour": "$null"}},
    *({"$dateFromParts": {"year": 2000, "timezone": zone}} for zone in ("$null", "$none")),
    {"$regexFind": {"input": "$s", "regex": "$n"}},
    {"$regexFindAll": {"input": "$s", "regex": "$none"}},
    {"$regexMatch": {"input": "$s", "regex": "a", "options": "$none"}},
    {"$let": {"vars": {"unread": FAILS}, "in": "$k"}},
    {"$and": [FAILS, True]},
]
CASES = [
    pipeline([ROW], [stage])
    for spec in TWO_FAULTS
    for stage in ({"$group": {"_id": spec}}, {"$project": {"_id": spec}})
]

# What the slot-based engine takes over, and what it then leaves out.
ROWS = [{"k": 1, "s": 1}, {"k": 1, "s": "x"}]
CASES += [
    pipeline(ROWS, [first, second])
    for first, second in product(
        ({"$project": {"k": 1, "r": FAILS}}, {"$match": {"$expr": FAILS}}),
        ({"$group": {"_id": "$k"}}, {"$group": {"_id": "$r"}}, {"$count": "n"}, JOIN),
    )
]
CASES += [
    pipeline(ROWS, [{"$match": {"_id": by_id}}, {"$group": {"_id": {"$abs": key}}}])
    for by_id, key in product((2, {"$eq": 2}, {"$in": [2]}), ("$s", "$$ROOT", {"$toLower": "$_id"}))
]
CASES += [
    pipeline(
        [*[{"k": 1, "s": 2}] * more, *ROWS],
        [*before, {"$group": {"_id": "$k", "r": first}}],
        allowDiskUse=False,
    )
    for more in (0, 1)
    for before in ([], [CLASSIC])
    for first in ({"$first": FAILS}, {"$firstN": {"input": FAILS, "n": 1}})
]
CASES.append(  # the earliest document's error, whichever group it is in
    pipeline(
        [{"k": 1, "o": {}}, {"k": 2, "o": "early"}, {"k": 1, "o": "late"}],
        [CLASSIC, {"$group": {"_id": "$k", "r": {"$mergeObjects": "$o"}}}],
    )
)

CASES += [
    pipeline(ROWS, [{"$unset": "z"}, {"$group": {"_id": FAILS}}]),
    pipeline(
        [ROW], [CLASSIC, {"$group": {"_id": 1, "a": {"$mergeObjects": "$s"}, "b": {"$max": FAILS}}}]
    ),
    *(pipeline([{"k": k}], [CLASSIC, JOIN]) for k in (UNDEFINED, [1, UNDEFINED])),
]

# Rare types. mongod corrupts them between its engines; tests/query/test_slot_engine.py has that.
ODD = [{"k": 1, "m": MinKey(), "y": Symbol("a"), "f": Code("f"), "o": {"m": MaxKey()}}]
GATHERED = {
    "_id": {"m": "$m", "o": "$o"},
    "last": {"$last": "$f"},
    "all": {"$push": "$y"},
    "top": {"$topN": {"n": 1, "sortBy": {"k": 1}, "output": ["$m", "$o"]}},
    "merged": {"$mergeObjects": "$o"},
}
CASES += [
    pipeline(ODD, [*before, first, *after])
    for first in ({"$group": GATHERED}, JOIN)
    for before, after in (([], []), ([CLASSIC], [CLASSIC]))
]

CASES.append(
    pipeline(ODD, [{"$bucket": {"groupBy": "$k", "boundaries": [5, 6], "default": "$$NOW"}}])
)

# A variable is not read by one with a longer name, by a literal, or by an inner one of its name.
CASES += [
    pipeline([ROW], [{"$group": {"_id": {"$let": {"vars": {"a": FAILS, "ab": "$k"}, "in": body}}}}])
    for body in ("$$a", "$$ab", {"$literal": "$$a"}, {"$let": {"vars": {"a": "$n"}, "in": "$$a"}})
]

CASES.append(pipeline(ODD, [JOIN, CLASSIC], indexes=[{"k": 1}], collation={"locale": "en"}))

CASES += [
    pipeline([{}] * 6, [*before, {"$group": {"_id": 1, "n": {"$sum": 0.1}}}], allowDiskUse=False)
    for before in ([], [CLASSIC])
]

TWO_BUCKETS = {"groupBy": "$s", "buckets": 2, "output": {"r": {"$sum": FAILS}}}
CASES.append(pipeline(ROWS, [{"$bucketAuto": TWO_BUCKETS}, {"$limit": 1}]))

# The keys of groups.
CASES += [
    pipeline([{}, {"o": UNDEFINED}], [*before, {"$group": {"_id": key}}], unordered=True)
    for before in ([], [CLASSIC])
    for key in ({"x": "$none", "y": "$o"}, {"x": "$$REMOVE"})
]
FIRST_FEW = {"r": {"$firstN": {"input": 1, "n": "$k"}}}
CASES.append(
    pipeline(ROWS, [{"$bucketAuto": {"groupBy": "$k", "buckets": 1, "output": FIRST_FEW}}])
)

# The keys of `$top`.
NESTED = [1, [], [3, 2], [{"x": 5}, {"x": []}], {"0": 6, "x": [9, 0]}, [{"1": {"x": 8}}, {"x": 7}]]
CASES += [
    pipeline(
        [{"a": value, "b": [] if value == [3, 2] else 1} for value in NESTED],
        [{"$group": {"_id": 1, "r": {"$topN": {"n": 9, "output": "$_id", "sortBy": order}}}}],
        allowDiskUse=False,
    )
    for paths in (["a.0"], ["a.1.x"], ["a.x", "a.0"], ["a.0", "b"])
    for order in ({**dict.fromkeys(paths, way), "_id": 1} for way in (1, -1))
]
CASES += [
    pipeline([{"a": value}], [stage], collation={"locale": "en"})
    for stage in (
        {"$sort": {"a": 1}},
        {"$group": {"_id": 1, "r": {"$top": {"output": 1, "sortBy": {"a": 1}}}}},
    )
    for value in (Symbol("a"), {"x": Symbol("a")}, [1, Symbol("a")])
]

# `$bucketAuto` gives most accumulators a bucket's documents in the order of their keys.
SHUFFLED = [
    {"k": k, "n": two, "o": {"x": k, name: 1}}
    for k, two, name in zip((3, 1, 4, 2), (2, 2.0, L(2), D("2")), "abcd")
]
OUTPUTS = {"merged": {"$mergeObjects": "$o"}, "all": {"$push": "$k"}, "least": {"$min": "$n"}}
CASES += [
    pipeline(SHUFFLED, [{"$bucketAuto": {"groupBy": key, "buckets": 1, "output": OUTPUTS}}])
    for key in ("$k", {"$multiply": ["$k", -1]}, "$")
]

# A later stage fails on a document before an earlier one has come to its own fault.
CASES += [
    pipeline([{"k": 1, "s": "x"}, {"k": 1.5}, {"k": k}], [stage, {"$set": {"r": FAILS}}])
    for k, stage in (
        ("x", {"$densify": {"field": "k", "range": {"step": 1, "bounds": "full"}}}),
        *(([k], {"$setWindowFields": {"partitionBy": "$k", "output": {}}}) for k in (0, 2)),
    )
]

# An update's pipeline is not folded, and its filter is parsed and simplified before an upsert.
CASES += [
    update([{}], {}, [{"$set": {"r": {"$dateTrunc": {"date": "$none", "unit": 1}}}}]),
    update([{"k": 1}], {}, [{"$set": {"r": {"$regexFind": {"input": "$k", "regex": "("}}}}]),
    update([{}], {}, [{"$set": {"r": "$$SEARCH_META"}}]),
    update([{}], {}, [{"$set": {"r": {"$indexOfArray": [1, "$k"]}}}]),
    update([{}], {"$expr": 1, "k": {"$mod": []}}, {}, upsert=True),
    update(
        [{}],
        {"_id": 5, "k": 1, "v": {"$elemMatch": {"$in": []}}},
        {"$set": {"_id": 6}},
        upsert=True,
    ),
]

# Constants are folded and moved, once all is parsed.
CASES.append(pipeline(ROWS, [{"$group": {"_id": {"$abs": "x"}, "n": {"$count": 1}}}]))
CASES += [
    expression(spec, {"n": 2.0, "k": -5})
    for spec in (
        "$$SEARCH_META",
        {"$regexFind": {"input": {"$abs": "x"}, "regex": "("}},
        {"$min": [2, "$n"]},
        {"$max": [L(2), {"$max": [2, "$n"]}]},
        {"$sum": [L(2**63 - 1), "$k", 2]},
        {"$switch": {"branches": [{"case": {"$setEquals": [[], [1]]}, "then": 1}]}},
        {"$switch": {"branches": [{"case": {"$ifNull": [None, False, "$n"]}, "then": 1}]}},
        {
            "$switch": {
                "branches": [{"case": "$n", "then": {"$abs": "x"}}],
                "default": {"$ceil": "x"},
            }
        },
        {"$getField": {"field": "x", "input": {"$switch": {"branches": [{"case": 0, "then": 1}]}}}},
        {"$median": {"input": {"$bitOr": [2.0, "$none"]}, "method": "approximate"}},
        {"$trim": {"input": "$", "unknown": 1}},
        {"$dateToString": {"date": "$", "unknown": 1}},
        {"$setField": {"field": "x", "input": {"x": "$none", "y": "$n"}, "value": 1}},
    )
]
