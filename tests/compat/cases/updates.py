"""Update operators, paths, array filters, replacements, pipelines and upserts."""

from bson import Code, MaxKey, MinKey, Regex, Timestamp

from mongoemu_storage.values.types import UNDEFINED, RepeatedName
from tests.compat.tables import INF, NAN, OID, D, L, date, script, update

CASELESS = {"locale": "en", "strength": 2}
ODD = [None, "x", True, [], [1], {}, {"x": 1}]
NUMBERS = [0, 2, 2**31 - 1, L(2), L(2**63 - 1), -0.0, 2.5, NAN, D("2.50")]


def change(document, spec, query=None, **options):
    return update([document], query or {}, spec, **options)


def upsert(query, spec, **options):
    return update([], query, spec, upsert=True, **options)


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


OPERANDS = {
    "$set": 7, "$setOnInsert": 7, "$unset": 1, "$inc": 7, "$mul": 7, "$min": 0, "$max": 7,
    "$bit": {"or": 6}, "$push": 7, "$addToSet": 7, "$pop": 1, "$pull": 1, "$pullAll": [1],
    "$rename": "z",
}  # fmt: skip
SHAPES = {"n": 1, "s": "x", "z0": None, "o": {"n": 1}, "r": [1, [1], {"n": 1}, None], "e": []}
PATHS = ["m", "n", "s", "z0", "o", "r", "e", "m.n", "n.x.y", "o.n", "r.0", "r.1", "r.2.n", "r.3"]
PATHS += ["r.6.x", "r.x", "r.01", "r.$[]", "n.$[]", "m.$[]", "r.$", "_id", "_id.x", "$x"]

OPERATORS = [
    *(change(SHAPES, {name: {path: v}}) for name, v in OPERANDS.items() for path in PATHS),
    *(change({"a": a}, {name: {"a": b}}) for name in ("$inc", "$mul") for a in NUMBERS
      for b in NUMBERS),
    *(change({}, {name: {"a": b}}) for name in ("$inc", "$mul")
      for b in [*NUMBERS, -4.5, INF, *ODD]),
    *(change({"a": a}, {"$inc": {"a": b}}) for a in (D("1"), D("NaN"), 1.0)
      for b in (D("0.00"), 0.1, 0)),
    *(
        change({"a": a}, {name: {"a": b}})
        for name in ("$set", "$min", "$max")
        for a, b in [
            (6, 6.0), (6, L(6)), (0.0, -0.0), (NAN, NAN), (NAN, 1), (1, True), (None, MinKey()),
            ("a", MaxKey()), ([1, 2], [1, 3]), ([1], [1.0]), (date("2020-01-01"), OID),
            ({"x": 1, "y": 2}, {"y": 2, "x": 1}), (UNDEFINED, None),
        ]
    ),
    *(
        change({"a": a}, {"$bit": {"a": b}})
        for a in (5, L(5), 5.0)
        for b in ({"and": 4}, {"xor": L(-1)}, {"or": 1}, {"or": L(1)}, {"or": 2, "and": 3})
    ),
    *(change({}, {"$bit": {"a": b}}) for b in [*ODD, {"and": 1.0}, {"and": L(1)}, {"or": "x"}]),
    *(
        change({"a": 1}, {"$currentDate": {"a": b}})
        for b in [*ODD, False, 1, {"$type": "date"}, {"$type": "timestamp"}, {"$type": "x"},
                  {"$type": 1}, {"$type": "date", "x": 1}]
    ),
    *(change({"a": [1, 2, 3]}, {"$pop": {"a": b}})
      for b in [*ODD, -1, -1.0, 0, 2, 1.5, NAN, 1e30, D("1"), D("1.5")]),
    *(change({"a": [1, [1], "x", 1.0]}, {"$pullAll": {"a": b}}) for b in [*ODD, [[1], "x"]]),
    *(
        change({"a": [1, 5, [1, 5], "x", None, {"x": 1, "y": 2}, {"x": [1]}, {}]},
            {"$pull": {"a": b}})
        for b in [
            *ODD, 1.0, [1, 5], Regex("x"), {"$gt": 2}, {"$in": [1, None]}, {"$size": 2},
            {"$elemMatch": {"x": 1}}, {"$or": [{"x": 1}, {"y": 1}]}, {"x": {"$exists": False}},
            {"$not": {"$gt": 2}}, {"$ne": 1}, {"$bad": 1}, {"$expr": True}, {"$where": "true"},
            {"$gt": 1, "x": 1}, {"$jsonSchema": {}},
        ]
    ),
    *(
        change({"a": [1, "x", {"x": 1, "y": 2}]}, {"$addToSet": {"a": b}})
        for b in [
            *ODD, 1.0, {"y": 2, "x": 1}, {"$each": [2, 2.0, 1, 3]}, {"$each": []}, {"$each": 1},
            {"$each": [2], "$slice": 1}, {"x": 1, "$each": [2]},
        ]
    ),
    change({}, {"$addToSet": {"a": {"$each": []}}, "$push": {"b": {"$each": []}}}),
    *(
        change({"a": [3, 1, 2]}, {"$push": {"a": {"$each": each, clause: value}}})
        for clause in ("$slice", "$position", "$sort")
        for each, values in [([9, 0], [*ODD, 0, 1, -1, 2.0, -2, 9, -9, 1.5, D("-1"), L(-(2**63))]),
            ([], [1, 3])]
        for value in values
    ),
    change({"a": [1, 2]}, {"$push": {"a": {"$each": [], "$sort": 1}}}),
    change(
        {"a": [{"x": n % 3, "n": n} for n in range(20)]},
        {"$push": {"a": {"$each": [], "$sort": {"x": -1}, "$slice": 5}}},
    ),
    change({"a": [1, 2]}, {"$push": {"a": {"$each": [3], "$slice": 2}}}),
    change({"a": [1, 2]},
        {"$push": {"a": {"$slice": -2, "$sort": -1, "$position": 0, "$each": [3]}}}),
    *(change({}, {"$push": {"a": b}})
      for b in [{"$each": 1}, {"$each": [], "x": 1}, {"$slice": 1}]),
    *(
        change(
            {"a": [{"x": 2, "y": 1}, 5, {"x": 1}, {"x": [0, 9]}, {}, {"x": {"y": 1}}, {"x": 2},
                [0]]},
            {"$push": {"a": {"$each": [None], "$sort": pattern}}},
        )
        for pattern in [
            1, -1, {"x": 1}, {"x": -1, "y": 1}, {"x.y": -1}, {"x.1": -1}, {"0": -1}, {"x": 2},
            {"x": "1"}, {"": 1}, {"x.": 1}, {"x": 1.5},
        ]
    ),
    *(
        change({"a": 1, "b": {"c": 2, "d": 1}, "r": [{"x": 1}], "z": 1}, {"$rename": names})
        for names in [
            {"z": "a"}, {"z": "b.c"}, {"b.c": "n.m"}, {"a": "b"}, {"a": "a"}, {"b": "b.c"},
            {"b.c": "b"}, {"a": "z", "z": "a"}, {"a": "r.0.x"}, {"a": "r.x"}, {"a": "r.5"},
            {"a": "z.x"}, {"m": "z.x"}, {"a": "r"}, {"a": ""}, {"": "a"}, {"a": "x..y"}, {"a": 1},
            {"a": "x\0"}, {"a": "x.$"}, {"a": "x.$[]"}, {"a": "$x"}, {"a": "_id"}, {"m": "_id"},
            {"a": "y", "z": "y"}, {"a": "y", "z": "x"}, {"r.0.x": "y"}, {"r.0.x.y": "y"},
            {"b.c.d.e": "y"}, {"a": "x.$[i]"}, {"a": "$"},
        ]
    ),
    *(
        change({"a": ["x", "Y"], "s": "b"}, spec, collation=CASELESS)
        for spec in [
            {"$addToSet": {"a": {"$each": ["X", "z", "Z"]}}}, {"$pull": {"a": "X"}},
            {"$pull": {"a": {"$gt": "x"}}}, {"$pullAll": {"a": ["y"]}}, {"$min": {"s": "B"}},
            {"$max": {"s": "C"}}, {"$set": {"s": "B"}},
            {"$push": {"a": {"$each": ["Z", "a"], "$sort": 1}}},
        ]
    ),
]  # fmt: skip

PATHS_AND_NAMES = [
    change({"a": {"b": 1}, "r": [1]}, spec)
    for spec in [
        {"$set": {}}, {"$set": 1}, {"$set": []}, {"$bad": {"a": 1}}, {"$set": {"a": 1}, "b": 1},
        {"$set": {"a": 1}, RepeatedName("$set"): {"b": 1}},
        {"$set": {"a": 1, RepeatedName("a"): 2}},
        {"$set": {"zeta": 1, "alpha": 1, "20": 1, "3": 1, "B": 1, "03": 1}, "$inc": {"m": 1}},
        {"$set": {"r.10": 1, "r.9": 1, "r.2.x": 1}},
        {"$set": {"a": 1, "a.b": 1}}, {"$set": {"a.b.c": 1}, "$unset": {"a.b": 1}},
        {"$set": {"a": 1}, "$inc": {"a": 1}}, {"$set": {"r.$[]": 1, "r.0": 1}},
        {"$set": {"r.1500002": 1}}, {"$set": {"r.99999999999999999999": 1}}, {"$set": {"r.-1": 1}},
        *({"$set": {path: 1}} for path in [
            "", ".", "a.", ".a", "a..b", "$", "$.a", "a.$.b.$", "$[]", "$[x].a", "a.$[x]", "a.$b",
            "n.$b.c", "$n.b", "$ref", "$id", "$db", "a.$id", "$v", "a.$[", "m.$",
        ]),
        {"$set": {"$ref": "c", "$id": 1}}, {"$set": {"x": {"$a": 1, "b.c": 1, "": 1}}},
        {"$set": {"x": {"$id": 1}}}, {"$set": {"x": {"$ref": 1, "$id": 1}}},
        {"$set": {"_id": 1}}, {"$set": {"_id": 1.0}}, {"$set": {"x": Timestamp(0, 0)}},
        {"$set": {"x": Code("f")}}, {"$v": 2, "diff": {"u": {"a": 1}}}, {"$v": 1, "$set": {"x": 1}},
        *({"$set": {".".join("x" * depth): 1}} for depth in (181, 300)),
        {"$unset": {".".join("x" * 300): 1}}, {"$set": {".".join("x" * 100): nested(81)}},
    ]
] + [
    change({"_id": {"a": 1, "r": [1]}, "$x": {"y": 1}, "$n": 1}, spec)
    for spec in [
        {"$set": {"_id.a": 2}}, {"$set": {"_id.a": 1}}, {"$set": {"_id.b.c": 1}},
        {"$set": {"_id.r.2": 1}}, {"$unset": {"_id.a": 1}}, {"$push": {"_id.r": 1}},
        {"$set": {"$x.y": 2}}, {"$set": {"$x.z": 2}}, {"$inc": {"$n": 2}}, {"$unset": {"$n": 1}},
        {"$rename": {"$n": "n"}}, {"$set": {"k": 1}}, [{"$set": {"k": 1}}],
    ]
]  # fmt: skip

GRID = {"a": [{"k": 1, "v": [1, 2]}, {"k": 2, "v": [2, 3]}, {"k": 2, "v": []}], "b": [5, 6]}
POSITIONS = [
    *(
        change(GRID, spec, query)
        for query in [
            {"a.k": 2}, {"a": {"$elemMatch": {"k": 2}}}, {"b": 6}, {"a.v": 3}, {"a.k": 1, "b": 6},
            {"a.k": {"$ne": 5}}, {"a.1.k": 2}, {"$or": [{"a.k": 2}]}, {"a.k": {"$in": [2, 7]}},
        ]
        for spec in [
            {"$set": {"a.$.k": 9}}, {"$inc": {"a.$.k": 1, "a.1.k": 1}}, {"$unset": {"a.$": 1}},
            {"$set": {"a.$.y": 1, "a.1.x": 1, "n.$": 1}}, {"$inc": {"a.$.v.$[]": 1}},
        ]
    ),
    *(
        change(GRID, {"$inc": dict.fromkeys(paths, 10)}, arrayFilters=filters)
        for paths, filters in [
            (["a.$[i].k"], [{"i.k": 2}]), (["a.$[i].k"], [{"i.k": 7}]),
            (["a.$[].v.$[j]"], [{"j": {"$gte": 2}}]), (["a.$[i].v.$[j]"], [{"i.k": 1}, {"j": 2}]),
            (["a.$[i].y", "a.$[j].x"], [{"i.k": 2}, {"j.v": 2}]),
            (["a.$[i].k", "a.$[j].k"], [{"i.k": 2}, {"j.v": 2}]),
            (["a.$[i].k", "a.$[]"], [{"i.k": 2}]), (["a.$[i].v.0", "a.$[].v.$[]"], [{"i.k": 2}]),
            (["a.$[].m.$[]"], []), (["a.$[].k.$[]"], []), (["b.$[].x"], []), (["b.$[].$[]"], []),
            (["a.0.k.x.$[]"], []), (["a.$[]"], []), (["b.$[i]"], []), (["b.0"], [{"i": 1}]),
            (["b.0"], [{"z": 1}, {"i": 1}]),
            *((["b.$[i]"], filters) for filters in [
                [{"$or": [{"i": 5}, {"i": 6}]}], [{"$nor": [{"i": 5}]}], [{"i": 5}, {"i": 6}], [{}],
                [{"i": 5, "j": 6}], [{"$and": [{"j": 5}, {"i": 6}]}], [{"I": 5}], [{"i_": 5}],
                [{"1": 5}], [{"": 5}], [{"i": {"$bad": 1}}], [{"$expr": True}], [{"$where": "1"}],
                [{"$jsonSchema": {}}], [{"$text": {"$search": "x"}}], [{"$alwaysTrue": 1}],
                [{"i": 5, "$comment": "x"}], [{"i": {"$not": {"$gt": 5}}}],
            ]),
        ]
    ),
    change({"a": ["x", "y"]}, {"$set": {"a.$[i]": 1}}, arrayFilters=[{"i": "X"}],
        collation=CASELESS),
    change(GRID, {"x": 1}, arrayFilters=[{"i": 1}]),
    change(GRID, [{"$set": {"x": 1}}], arrayFilters=[{"i": 1}]),
    change(GRID, [{"$set": {"x": 1}}], arrayFilters=[]),
]  # fmt: skip

IDS = [1, 1.0, 2, None, [1], Regex("x"), UNDEFINED, {"$a": 1}, {"a": [{"$b": 1}]}, {"$id": 1}]
REPLACEMENTS = [
    {}, {"a": 1}, {"a": 1.0}, {"b": 1, "a": 1}, {"a.b": 1, "": 2}, {"a": {"$b": 1}},
    {"a": 1, "$set": {"b": 1}}, {"a": 1, "$ref": "c", "$id": 1}, {"a": 1, "$ref": "c"},
    {"a": 1, "$ref": 1, "$id": 1}, {"a": 1, "$id": 1}, {"a": 1, "$db": "d"}, {"a": 1, "$db": 1},
    {"$ref": "c", "$id": 1}, {"t": Timestamp(0, 0), "u": [Timestamp(0, 0)]},
    *({"a": 1, "_id": value} for value in IDS),
]  # fmt: skip
PIPELINES = [
    [{"$bad": 1}],
    [{"$set": {"t": Timestamp(0, 0)}}],
    [], [{"$set": {"a": 1}}], [{"$set": {"b": "$a", "c": "$m"}}, {"$unset": "a"}],
    [{"$project": {"_id": 0, "a": 1}}], [{"$replaceWith": {"b": 1, "_id": "$_id"}}],
    [{"$replaceWith": {"$literal": {"$a": 1, "b.c": 1}}}],
    [{"$match": {}}], [{"$set": {"a": {"$divide": [1, 0]}}}],
    [{"$set": {"a": {"$divide": ["$a", 0]}}}],
    *([{"$set": {"_id": {"$literal": value}}}] for value in IDS),
]  # fmt: skip
WHOLE_DOCUMENTS = [
    case
    for spec in REPLACEMENTS + PIPELINES
    for case in (change({"a": 1}, spec), upsert({"_id": 1, "q": 1}, spec), upsert({}, spec))
] + [
    change({"a": 1}, [stage])
    for stage in ({"$replaceWith": "$a"}, {"$set": {"t": Timestamp(0, 0)}})
]

UPSERTS = [
    *(
        upsert(query, spec)
        for query in [
            {"a": 1}, {"a.b.c": 1}, {"a.0": 1}, {"a": {"b": 1}}, {"a": [1]}, {"a": None},
            {"a": {"$eq": 1}}, {"a": {"$in": [1]}}, {"a": {"$in": [1, 2]}}, {"a": {"$all": [1]}},
            {"a": {"$all": [1, 2]}}, {"a": {"$gt": 1}}, {"a": Regex("x")},
            {"a": {"$eq": Regex("x")}},
            {"$and": [{"a": 1}]}, {"$or": [{"a": 1}]}, {"$or": [{"a": 1}, {"a": 2}]},
            {"$and": [{"a": 1}, {"a": 1}]}, {"$and": [{"a": 1}, {"a": 2}]}, {"a": 1, "a.b": 1},
            {"a.b": 1, "a": 1}, {"a": {"$elemMatch": {"b": 1}}}, {"$expr": True}, {"a.$b": 1},
            {"a..b": 1}, {"": 1}, {"a": {"$ref": "c", "$id": 1}}, {"a.$id": 1}, {"_id.a": 1},
            {"_id": {"$in": [7]}}, {"_id": {"$gt": 7}}, {"_id": 1, "_id.a": 1}, {"_id": [1]},
            {"_id": {"$eq": Regex("x")}}, {"_id": {"a": {"$b": 1}}}, {"a": 1, "_id": 7},
        ]
        for spec in ({"$set": {"z": 1}}, {"z": 1}, [{"$set": {"z": "$a"}}])
    ),
    *(upsert({"a": 1}, {name: {"a": v, "b.c": v}})
      for name, v in OPERANDS.items() if name != "$rename"),
    *(upsert({}, {"$set": {"Z": 1, "_id": value}}) for value in IDS),
    *(
        upsert(query, spec)
        for query in ({}, {"_id": 1}, {"_id": {"a": 1}})
        for spec in [
            {"$set": {"_id": 1}}, {"$setOnInsert": {"_id": 2}}, {"$set": {"_id": 1.0}},
            {"$set": {"_id.a": 1, "_id.b": 2}}, {"$unset": {"_id": 1}}, {"$inc": {"_id": 1}},
        ]
    ),
    *(
        upsert({"a": [1]}, spec)
        for spec in [
            {"$set": {"a.$": 2}}, {"$set": {"a.$[]": 2}}, {"$set": {"b.$[]": 2}},
            {"$inc": {"a": 1}},
            {"$rename": {"a": "b"}}, {"$set": {"$b": 1}}, {"$set": {"$b.c": 1}}, {"$set": {}},
        ]
    ),
]  # fmt: skip

CASES = OPERATORS + PATHS_AND_NAMES + POSITIONS + WHOLE_DOCUMENTS + UPSERTS

CASES += [
    update([], {}, {operator: {"_id": operand}}, upsert=True)
    for operator, operand in (("$push", 1), ("$addToSet", 1), ("$push", {"$each": []}))
]
# An upsert makes its collection before it can fail.
CASES += [
    script(command, {"listCollections": 1, "nameOnly": True})
    for query, change, options in (
        ({}, {"$inc": {"n": "x"}}, {"upsert": True}),
        ({}, {"$pop": {"n.$": 1}}, {"upsert": True}),
        ({"$bad": 1}, {"n": 1}, {"upsert": True}),
        ({}, {"$inc": {"n": "x"}}, {}),
    )
    for command in (
        {"update": "c", "updates": [{"q": query, "u": change, **options}]},
        {"findAndModify": "c", "query": query, "update": change, **options},
    )
]
