"""Stages that read one stream: their results, and their parse and placement errors."""

from mongoemu_storage.values.types import UNDEFINED
from tests.compat.tables import INF, NAN, D, L, pipeline

ROWS = [{"a": 3, "b": "x"}, {"a": 1, "b": "y"}, {"a": 2, "b": "x"}, {"b": None}, {"a": 2.5}]
ONE = [{"a": 1, "d": {"x": 1}}]
WRONG = [None, 1, "s", "$a", True, [], [1], {}, {"x": 1}]
NUMBERS = [0, 2, -1, L(2), 2.0, 2.5, D("2"), D("2.5"), NAN, INF, 1e30, D("1e30"), L(2**63 - 1)]

STAGES = [
    *("$match", "$project", "$set", "$addFields", "$unset", "$replaceRoot", "$replaceWith"),
    *("$sort", "$skip", "$limit", "$count", "$sortByCount", "$unwind", "$sample", "$redact"),
    *("$facet", "$documents", "$unionWith", "$lookup", "$graphLookup"),
]
SPECIFICATIONS = [pipeline(ONE, [{name: spec}]) for name in STAGES for spec in WRONG]

NAMES = ["", "$", "$$", "a.b", "a.", ".a", "a..b", "a.$b", "a\0b", "_id", "$$ROOT", "$a.0"]
OPERANDS = {
    "$skip": NUMBERS,
    "$limit": NUMBERS,
    "$count": NAMES,
    "$unset": [*NAMES, ["a", "d.x"], ["a", "a"], ["d", "d.x"], ["d.x", "d"], ["a", 1], [""]],
    "$sortByCount": ["", "$", "$$ROOT", "$no", {"$add": ["$a", 1]}, {"$no": 1}, {"a": "$a"}],
    "$sample": [
        *({"size": size} for size in [*NUMBERS, 0.5, -0.5, "1", None]),
        {"size": 1, "x": 1},
    ],
    "$replaceRoot": [
        *({"newRoot": root} for root in [*WRONG, "$d", "$no", "$$ROOT", "$$REMOVE", {"$no": 1}]),
        {"newRoot": "$d", "x": 1},
    ],
    "$replaceWith": ["$d", "$no", ["$d"], {"a.b": 1}, {"x": "$no"}, {"$divide": [1, 0]}],
    "$unwind": [
        *NAMES,
        *({"path": path} for path in [*WRONG, ""]),
        *({"path": "$a", "includeArrayIndex": name} for name in [*NAMES, None, 1]),
        *({"path": "$a", "preserveNullAndEmptyArrays": flag} for flag in [None, 1, "x"]),
        {"includeArrayIndex": "i"},
    ],
    "$redact": ["$$KEEP", "$$PRUNE", "$$DESCEND", "keep", "descend", "$no", "$$NO", "$d"],
    "$facet": [
        *({name: []} for name in NAMES[:8]),
        *({"f": stages} for stages in [[1], [{}], [[]], [{"$no": 1}], [{"$limit": 1, "$skip": 1}]]),
    ],
}
PARSING = [pipeline(ONE, [{name: spec}]) for name, specs in OPERANDS.items() for spec in specs]

ARRAYS = [
    *({"a": value} for value in ([1, [2], None], [], None, 5, UNDEFINED, [[]], {"b": [1, 2]})),
    *({"a": value} for value in ({"b": []}, {"b": None}, [{"b": [1]}], {"0": [7]}, {"b": 3})),
    {},
]
UNWINDING = [
    pipeline(ARRAYS, [{"$unwind": {"path": path, "preserveNullAndEmptyArrays": keep, **index}}])
    for path in ("$a", "$a.b", "$a.0")
    for keep in (False, True)
    for index in ({}, *({"includeArrayIndex": name} for name in ("i", "a", "a.i", "i.j")))
]
READERS = [
    *({"$push": value} for value in (1, "$$ROOT", "$d.x", {"$getField": "n"}, ["$n", "$no"])),
    {"$push": {"$let": {"vars": {"v": "$n"}, "in": ["$$v", "$$CURRENT.d"]}}},
    {"$top": {"output": "$_id", "sortBy": {"n": -1}}},
    {"$firstN": {"input": "$n", "n": 2}},
    {"$mergeObjects": "$d"},
]
TAGGED = [{"a": [1, 2], "n": 1, "d": {"x": 1}}, {"a": [2], "n": 2}, {"a": 1, "n": 0}]
UNWINDING += [
    pipeline(TAGGED, [{"$unwind": "$a"}, {"$group": {"_id": "$a", "r": reader}}], unordered=True)
    for reader in READERS
]

LEVELS = [
    {"n": 1, "d": {"n": 2, "e": {"n": 1}}, "l": [{"n": 3}, 5, [{"n": 3}, {"n": 1}], {"n": 1}]},
    {"n": 2, "d": {"n": 3}},
    {"n": 3},
]
REDACTING = [
    pipeline(LEVELS, [{"$redact": {"$cond": [{"$lt": [level, bound]}, verdict, "$$PRUNE"]}}])
    for level in ("$n", "$$ROOT.n", "$$CURRENT.n")
    for bound in (2, 3)
    for verdict in ("$$DESCEND", "$$KEEP")
]

WINDOWS = [{"$skip": 1}, {"$skip": 3}, {"$limit": 1}, {"$limit": 3}, {"$sort": {"a": -1}}]
WINDOWS += [{"$match": {"b": "x"}}, {"$sort": {"b": 1, "_id": -1}}, {"$set": {"a": "$b"}}]
ORDERINGS = [
    pipeline(ROWS, [*barrier, first, second, *last])
    for barrier, last in (([], []), ([{"$redact": "$$KEEP"}], [{"$limit": 2}]))
    for first in WINDOWS
    for second in WINDOWS
]

# Only the last document cannot be divided: a stage that goes ahead drops it before it fails.
DIVISORS = [{"a": 1, "d": {"x": 1, "y": [1]}}, {"a": 2, "d": [{"x": 1}, 4]}, {"a": 0, "d": 7}]
QUOTIENT = {"$divide": [1, "$a"]}
FAILING = [
    [{"$set": {"q": QUOTIENT}}],
    [{"$set": {"d.q": QUOTIENT}}],
    [{"$project": {"q": QUOTIENT, "a": 1}}],
    [{"$project": {"q": QUOTIENT, "d.x": 1, "_id": 0}}],
    [{"$project": {"q": QUOTIENT, "b": {"$abs": "$a"}}}],
    [{"$set": {"q": QUOTIENT}}, {"$unset": "d.y"}],
    [{"$set": {"q": QUOTIENT}}, {"$unwind": "$d"}],
    [{"$set": {"q": QUOTIENT}}, {"$sort": {"a": -1}}],
    [{"$replaceWith": {"q": QUOTIENT, "a": "$a"}}],
    [{"$match": {"$expr": QUOTIENT}}],
]
DROPPING = [
    {"$limit": 2},
    *({"$match": {name: {"$in": [1, 2]}}} for name in ("a", "_id", "b", "d.x", "q")),
    {"$match": {"a": {"$gt": 0}, "q": {"$gt": 0}}},
    {"$match": {"$or": [{"a": 1}, {"_id": 2}]}},
    {"$match": {"$expr": {"$gt": ["$a", 0]}}},
]
REORDERING = [pipeline(DIVISORS, [*failing, last]) for failing in FAILING for last in DROPPING]

FACETS = {"n": [{"$count": "n"}], "top": [{"$sort": {"a": -1}}, {"$limit": 1}], "all": []}
RESULTS = [
    *(pipeline(rows, [{"$facet": FACETS}]) for rows in (ROWS, [], None)),
    *(pipeline(rows, [{"$count": "n"}]) for rows in (ROWS, [], None)),
    pipeline(ROWS, [{"$sortByCount": "$b"}], unordered=True),
    pipeline(ROWS, [{"$sortByCount": {"$divide": [1, "$b"]}}]),
    pipeline(ROWS, [{"$facet": {"f": [{"$set": {"a": {"$divide": [1, 0]}}}]}}]),
    pipeline(ONE, [{"$sample": {"size": 1}}, {"$set": {"t": {"$type": {"$meta": "randVal"}}}}]),
    *(
        pipeline(ONE, [{"$replaceWith": {"m": m}}])
        for m in ({"$meta": "textScore"}, "$$SEARCH_META")
    ),
    pipeline(ROWS, [{"$sample": {"size": 9}}], unordered=True),
    pipeline(ROWS, [{"$sample": {"size": 2}}, {"$count": "n"}]),
    pipeline(ROWS, [{"$set": {"x": {"$range": [0, 1500]}}}, {"$unwind": "$x"}, {"$skip": 7499}]),
    *(
        pipeline(ONE, [*first, {"$replaceWith": root}])
        for first in (
            [],
            [{"$set": {"z": 2}}],
            [{"$project": {"d": 1}}],
            [{"$unwind": "$a"}],
            [{"$sort": {"a": 1}}],
            [{"$match": {"a": 1}}],
        )
        for root in ("$d.x", "$no")
    ),
]
CASES = [*SPECIFICATIONS, *PARSING, *UNWINDING, *REDACTING, *ORDERINGS, *REORDERING, *RESULTS]
NESTS = [
    {
        "s": s,
        "o": {"s": "a", "l": [{"s": "b"}, [{"s": "a"}, 1]]},
        "l": [{"s": "c", "o": {"s": "b"}}],
    }
    for s in "abc"
]
CASES += [
    pipeline(
        NESTS,
        [
            {
                "$redact": {
                    "$cond": [
                        test,
                        "$$PRUNE",
                        {"$cond": [{"$eq": ["$s", "c"]}, "$$KEEP", "$$DESCEND"]},
                    ]
                }
            }
        ],
    )
    for test in ({"$eq": ["$s", "b"]}, {"$ne": ["$s", "$$ROOT.s"]}, {"$eq": ["$$CURRENT.o.s", "b"]})
]
KEEPING_EMPTY = {"path": "$d.x", "preserveNullAndEmptyArrays": True}
CASES += [
    pipeline([{"d": {"x": [], "y": 1}}, {"d": {"x": [0]}}], stages)
    for stages in (
        [{"$unwind": {**KEEPING_EMPTY, "includeArrayIndex": "d.x"}}],
        [{"$unwind": KEEPING_EMPTY}, {"$set": {"d.x": 1}}],
        [{"$unwind": KEEPING_EMPTY}, {"$lookup": {"from": "o", "pipeline": [], "as": "d.x.r"}}],
        [{"$set": {"q": {"$divide": [1, {"$first": "$d.x"}]}}}, {"$facet": {"f": [{"$limit": 1}]}}],
    )
]
