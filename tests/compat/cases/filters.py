"""Match operators: each operand against a document of every type, then paths, then errors."""

from bson import Binary, Code, DatetimeMS, MaxKey, MinKey, Timestamp

from mongoemu_storage.values.types import TYPE_CODES, UNDEFINED, DBPointer, Symbol
from mongoemu_storage.values.types import make_regex as regex
from tests.compat.tables import INF, NAN, OID, D, L, date, find, matching, pipeline

DBREF = {"$ref": "c", "$id": 1}
NUMBERS = [0, 1, -11, 5, L(2**53 + 1), L(-(2**63)), 1.5, 2.0**53, NAN, -INF, D("1"), D("NaN")]
OTHERS = [None, UNDEFINED, "", "a", "É", Symbol("a"), True, date("2020-01-01"), DatetimeMS(2**60)]
OTHERS += [OID, Timestamp(1, 1), b"\x05", Binary(b"\x05\xff", 5), regex("a", "i"), Code("a")]
OTHERS += [Code("a", {"x": 1}), DBPointer("a.b", OID), MinKey(), MaxKey(), {}, {"b": 1}, DBREF]
ARRAYS = [[], [1], [None], [[1]], [5, 1.5], ["a", 1], [{"b": 1}]]
VALUES = NUMBERS + OTHERS + ARRAYS
EVERY_TYPE = [{}] + [{"a": value} for value in VALUES]

WRONG = [None, "a", True, {}, [], -1, 1.5, 3e9, D("1.5"), D("NaN"), L(2)]
CONDITIONS = [
    *VALUES,
    *({operator: value} for operator in ("$eq", "$lt", "$gte") for value in VALUES),
    *(
        {operator: value}
        for operator in ("$ne", "$lte", "$gt")
        for value in (None, 1, NAN, "a", [], MinKey(), MaxKey(), regex("a", ""), UNDEFINED)
    ),
    *({"$in": [value, 5]} for value in VALUES),
    *(
        {operator: members}
        for operator in ("$in", "$nin", "$all")
        for members in (1, [], [None], [[]], [1, "a"], [regex("^a", "")], [{"$gt": 1}], [DBREF])
    ),
    *({"$type": name} for name in [*TYPE_CODES, "number", "Number", -1, 0, 2.0, 20, 127, 255]),
    *({"$type": names} for names in (["int", 2], ["number", "array"], [[]], ["x"])),
    *(
        {operator: value}
        for operator in ("$type", "$size", "$exists", "$mod", "$regex", "$not", "$elemMatch")
        for value in WRONG
    ),
    *({"$size": size} for size in (0, 1, 2.0)),
    *({"$mod": pair} for pair in ([2], [2, 1, 0], [3, -2], [-2, 1], [2.9, 1.9], [D("4.5"), 1])),
    *({"$mod": pair} for value in (0, "a", NAN, INF, 1e30) for pair in ([value, 1], [2, value])),
    *({"$bitsAllSet": mask} for value in WRONG for mask in (value, [value])),
    *(
        {operator: mask}
        for operator in ("$bitsAllSet", "$bitsAllClear", "$bitsAnySet", "$bitsAnyClear")
        for mask in (0, 5, [], [0, 8], [200], [63, 64], b"\x04\x01")
    ),
    *({"$not": x} for x in (regex("a", ""), {"$regex": "a"}, {"$not": {"$gt": 1}}, {"b": 1})),
    *(
        {"$elemMatch": inner}
        for inner in (
            *({"$gt": 1, "$lt": 2}, {"$ne": 1}, {"$eq": None}, {"$size": 1}, {"$type": "array"}),
            *({"$elemMatch": {"$eq": 1}}, {"$not": {"$gt": 1}}, {"$nin": []}, {"$exists": False}),
            *({"b": None}, {"0": 1}, {"$or": [{"b": 1}]}, {"$id": 1}, {"$gt": 1, "b": 1}),
            *({"$expr": 1}, {"$where": "1"}, {"$sampleRate": 1}, {"$lt": regex("a", "")}),
            {"$jsonSchema": {"required": ["b"]}},
        )
    ),
    {"$all": [{"$elemMatch": {"$gt": 2}}, {"$elemMatch": {"$lt": 2}}]},
    *({"$all": members} for members in ([1, {"$elemMatch": {}}], [{"$elemMatch": {}}, 1])),
    *({"$gt": 2, "$lt": 2}, {"$gt": 1, "b": 1}, {"b": 1, "$gt": 1}, {"$foo": 1}, {"$ref": "c"}),
    *({"$id": 1, "$ref": "c"}, {"$where": "1"}, {"$options": "i"}, {"$all": [{"$not": 1}]}),
]

TOP_LEVEL = [
    *({name: value} for name in ("$and", "$or", "$nor") for value in (1, [], [1], [{}])),
    *({name: [{"a": 1}, {"a": {"$type": "array"}}]} for name in ("$and", "$or", "$nor")),
    {"$or": [{"a": None}, {"a": regex("^a", "")}, {"a": {"$eq": regex("a", "i")}}, {"a": 5}]},
    *({name: v} for name in ("$alwaysTrue", "$alwaysFalse") for v in (1, 1.0, 0, 1.5, True)),
    *({"$sampleRate": rate} for rate in (0, 1, D("1"), -1, 2, NAN, "a")),
    *({"$expr": e} for e in (1, None, "$a", {"$lt": ["$a", 1]}, {"$eq": ["$a", None]})),
    *({"$expr": {"$divide": [1, 0]}}, {"$or": [{}, {"$expr": {"$divide": [1, 0]}}]}),
    *({name: 1} for name in ("$comment", "$not", "$foo", "$ref", "$", "$eq", "$jsonSchema")),
    *({"a.$id": 1}, {".".join("a" * 180): 1}, {".".join("a" * 181): 1}),
]

SHAPES = [1, None, [], [1, 2], [[1]], [[1, 2], [3]], {}, {"b": 1}, {"b": None}, {"b": []}, {"0": 1}]
SHAPES += [{"b": [1, 2]}, {"b": {"c": 1}}, [{}], [{"b": 1}], [{"b": 2}, {"c": 1}], [1, {"b": 1}]]
SHAPES += [[[{"b": 1}]], [{"b": [1]}], [{"b": [{"c": 1}, 2]}], [{"0": 1}], [{"0": {"b": 1}}]]
NESTED = [{}] + [{"a": shape} for shape in SHAPES]
PATHS = ["a.b", "a.b.c", "a.0", "a.1", "a.00", "a.0.0", "a.0.b", "a.b.0", "a.", "a..b"]
PATH_CONDITIONS = [1, None, [1], {"$ne": 1}, {"$exists": True}, {"$size": 1}, {"$type": "array"}]
PATH_CONDITIONS += [{"$gt": MinKey()}, {"$in": [None, 2]}, {"$elemMatch": {"$gt": 0}}]

TEXTS = [{"a": text} for text in ("tea", "Tea\n", "a\nb", "ñ", "Ñ", "é", "aa", "a{,2}", "a\0b")]
TEXTS += [{"a": "a" * 30 + "!"}, {"a": "ab" * 2_000}]
PATTERNS = [r"^tea$", r"(?i)^tea$", r"^\w$", r"(*UCP)^\w$", r"\x{e9}", r"\p{Lu}", r"^.$", r"a.b"]
PATTERNS += [r"^a{2}$", r"^a{,2}", r"^a{1, 2}", r"\Qa{,2}\E", r"a\x00", r"^(a+)+$", r"^(a|b)*$"]
PATTERNS += ["(", "[", "\\", "*", "a{2,1}", r"\u00e9", "(?<=a+)b", "a\0"]
REGEXES = [
    *({"$regex": pattern} for pattern in PATTERNS),
    *({"$regex": p, "$options": o} for p in ("ñ", "^b", "a.b", "t e a") for o in "imsxug"),
    *({"$regex": regex("t", "i"), "$options": "m"}, {"$options": "m", "$regex": regex("t", "i")}),
    *({"$regex": regex("t", ""), "$options": "i"}, {"$regex": "t", "$options": 1}),
]

POSITIONED = [{"a": [1, 5, 9], "b": [{"c": [1, 2]}, {"c": [3, 4], "d": 1}], "z": [0, 1, 2]}]
POSITIONS = [{"a": 5}, {"a": {"$gt": 1, "$lt": 9}}, {"a": 9, "b.c": 1}, {"b.c": 3}, {"a.1": 5}]
POSITIONS += [{"b.0.c": 2}, {"b": {"$elemMatch": {"d": 1}}}, {"b.c": {"$size": 2}}]
POSITIONS += [{"$or": [{"a": 9}, {"a": 5}]}, {"a": {"$exists": True}}, {"a": {"$ne": 2}}]

DIVIDING = {"$expr": {"$divide": [1, "$a"]}}
GUARDED = [{"$and": [DIVIDING, {"a": {"$gt": 0}}]}, {"$or": [DIVIDING, {"a": 0}]}, DIVIDING]

CASES = [
    *(matching([{"a": 1}, {"a": 0}], query) for query in GUARDED),
    *(matching(EVERY_TYPE, {"a": condition}) for condition in CONDITIONS),
    *(matching(EVERY_TYPE, query) for query in TOP_LEVEL),
    *(pipeline(EVERY_TYPE, [{"$match": q}]) for q in ({"$where": "1"}, {"a": {"$near": [0, 0]}})),
    *(matching(NESTED, {path: condition}) for path in PATHS for condition in PATH_CONDITIONS),
    *(matching(TEXTS, {"a": condition}) for condition in REGEXES),
    *(find(POSITIONED, query, projection={"z.$": 1}) for query in POSITIONS),
]
CASES += [matching([{}], {"a": {"$elemMatch": {"$bitsAllSet": True}}})]
CASES += [
    matching([{"a": Binary(b"\x06", 2)}, {"a": 1}], {"a": {"$bitsAllSet": bits}})
    for bits in (1, [33], Binary(b"\x06", 2))
]

CASES += [
    matching([{"a": "ab"}], {"a": {"$regex": f"(?<={behind})b"}})
    for behind in ("a?", "a{1,2}", "a{1,1}", "a|cc", "[]a?]", r"a\?")
]

# At the top of a filter, a DBRef's fields take their operand as a value.
CASES += [
    matching([{"r": [{"$ref": "x", "$id": 1}]}], {"r": {"$elemMatch": {"$id": operand}}})
    for operand in (1, {"$gt": 0})
]
