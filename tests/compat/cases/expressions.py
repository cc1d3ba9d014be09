"""The finer rules of expressions: paths, variables, folding, text, patterns, ties and collation."""

from bson import Binary, Code, DatetimeMS, MaxKey, Regex, Timestamp

from mongoemu_storage.values.types import UNDEFINED, Symbol
from tests.compat.tables import NAN, OID, D, L, date, expression, pipeline, update

DOCUMENT = {
    "a": [{"b": 1}, {"b": [2, {"c": 3}]}, [{"b": 4}], 5, {}],
    "o": {"p": {"q": 1}, "x.y": 2, "$z": 3},
    "ties": [1, L(1), 2.0, 1.0, D("2"), 2, None, 0, D("1")],
    "words": ["b", "A", "a", "B"],
    "rows": [
        {"k": 2, "j": {"i": 1}},
        {"k": [1, 3]},
        {"k": None},
        7,
        {"k": 2, "j": {"i": 0}},
        {},
        [1],
    ],
    "zero": 0,
    "text": "a",
}
FAILS = {"$size": "$zero"}
FAILS_EARLY = {"$size": 1}

SYNTAX = [
    *(
        "$a.b",
        "$a.b.c",
        "$a.0",
        "$o.p.q",
        "$zero.x",
        "$",
        "$$",
        "$a.",
        "$.a",
        "$a..b",
        "$o.$z",
        "$o.$id",
    ),
    *("$$ROOT.o.p", "$$CURRENT.zero", "$$ROOT.", "$$REMOVE.a", "$$nope", "$$Nope", "$$_a", "$$a-b"),
    *("$$USER_ROLES", "$$KEEP", "$$JS_SCOPE", "$a\0", "$" + "a." * 200 + "a"),
    *([{}], ["$nope", "$$REMOVE"], [{"x": "$nope", "y": 1}], [{"x.y": 1}], [{"": 1}]),
    *([{"x": 1, "$size": 1}], [{"$size": [[]], "x": 1}], [{"$nope": 1}]),
    *({"$literal": "$a"}, {"$const": [1, "$a"]}, {"$expr": [1, "$zero"]}),
    *({"$type": name} for name in ("$$NOW", "$$CLUSTER_TIME", "$$ROOT", {"$rand": {}})),
    *({"$rand": spec} for spec in (1, [1], {"a": 1})),
    *({"$meta": name} for name in (1, "nope", "score", "searchScore", "randVal")),
]

VARIABLES = [
    *(
        {"$let": {"vars": {name: 1}, "in": 1}}
        for name in ("A", "_a", "a b", "é", "ROOT", "a.b", "")
    ),
    {"$let": {"vars": {"CURRENT": "$o"}, "in": ["$p", "$$CURRENT.p.q", "$$ROOT.zero"]}},
    {"$let": {"vars": {"x": 1, "y": "$$x"}, "in": "$$y"}},
    {
        "$let": {
            "vars": {"x": 1},
            "in": {"$let": {"vars": {"x": 2, "y": "$$x"}, "in": ["$$x", "$$y"]}},
        }
    },
    {"$let": {"vars": {"unused": FAILS}, "in": 1}},
    {"$let": {"vars": {"x": 1}, "in": {"$size": "$$x"}}},
    {"$let": {"vars": {"x": "$a"}, "in": "$$x.b"}},
    {"$map": {"input": "$a", "in": "$$this.b"}},
    {"$map": {"input": "$a", "as": "CURRENT", "in": "$b"}},
    {"$map": {"input": "$a", "as": "x", "in": "$$this"}},
    {"$map": {"input": [1, 2], "in": {"$map": {"input": ["$$this", 3], "in": ["$$this"]}}}},
    {"$filter": {"input": "$ties", "cond": "$$this", "limit": 2.0}},
    {"$filter": {"input": [], "cond": 1, "limit": 0}},
    {"$filter": {"input": [1], "cond": 1, "limit": "$$this"}},
    {"$reduce": {"input": "$words", "initialValue": "", "in": {"$concat": ["$$this", "$$value"]}}},
    {"$reduce": {"input": [], "initialValue": "$nope", "in": FAILS}},
    {"$reduce": {"input": [1], "initialValue": "$$value", "in": 1}},
]

BRANCHES = [
    spec
    for fails in (FAILS, FAILS_EARLY)
    for truth in (True, False, "$text", "$zero")
    for spec in (
        {"$and": [truth, fails]},
        {"$or": [fails, truth]},
        {"$cond": [truth, 1, fails]},
        {"$cond": {"if": truth, "then": fails, "else": 1}},
        {"$ifNull": [truth, fails]},
        {"$switch": {"branches": [{"case": truth, "then": 1}], "default": fails}},
        {"$switch": {"branches": [{"case": truth, "then": fails}]}},
        {"$switch": {"branches": [{"case": truth, "then": 1}, {"case": fails, "then": 2}]}},
    )
] + [
    *({"$cond": spec} for spec in ({}, {"if": 1}, {"if": 1, "then": 1}, {"x": 1})),
    *({"$switch": {"branches": [b]}} for b in (1, {}, {"case": 1}, {"then": 1}, {"x": 1})),
    {"$ifNull": ["$nope", None, "$nope"]},
    {"$ifNull": [FAILS, 1, FAILS_EARLY]},
    {"$concat": ["$nope", FAILS]},
    {"$concat": ["$nope", "a", 1]},
    {"$slice": ["$nope", 1, FAILS]},
    {"$indexOfArray": ["$nope", FAILS]},
    {"$indexOfCP": ["$nope", FAILS]},
    {"$indexOfArray": [1, "$zero"]},
    {"$setIntersection": ["$ties", [1.0, 2]]},
    {"$trim": {"input": "$nope", "chars": FAILS}},
    {"$setUnion": [None, "$zero"]},
    {"$setEquals": [[1], "$words", "$zero"]},
    {"$setIsSubset": ["$zero", "$words"]},
]

SCALARS = [
    *(UNDEFINED, 1234567.891, 1e300, -0.0, NAN, L(7), D("1.50"), D("NaN"), Symbol("s"), Code("c")),
    *(date("2020-01-02T03:04:05.006"), DatetimeMS(2**50), DatetimeMS(-62135596800001), OID),
    *(
        Timestamp(86400, 2),
        Regex("a", "i"),
        b"ab",
        Binary(b"ab", 2),
        MaxKey(),
        "é",
        [1, {"a": 2.5}],
    ),
]
TYPES = [
    spec
    for value in ({"$literal": scalar} for scalar in SCALARS)
    for spec in (
        {"$toUpper": value},
        {"$substr": ["abcdefgh", 1, value]},
        {"$mergeObjects": [[value], 1]},
        {"$binarySize": value},
        {"$tsSecond": value},
        {"$tsIncrement": value},
        {"$toHashedIndexKey": value},
    )
]

PATTERNS = [
    *("", "a*", "(a)|(b)", "(x)?", "^", "$", r"\b", r"\w+", ".", "(?=(.))", "(?<n>é)", r"a\Kb"),
    *("(", "[", "a**", "a\0", Regex("É", "i"), Regex("^a", "m"), Regex("a", "l")),
]
STRINGS = [
    *(
        {"$substrBytes": ["añb", start, length]}
        for start in (0, 1, 2, 4, 9)
        for length in (-1, 0, 1, 2)
    ),
    *({"$substrCP": ["añb", start, length]} for start in (1, 3, 9) for length in (0, 1, 2**31 - 1)),
    *(
        {operator: [text, token, *bounds]}
        for operator in ("$indexOfBytes", "$indexOfCP")
        for text, token in (("añbñ", "ñ"), ("añb", ""), ("", ""), ("abc", "bc"))
        for bounds in ((), (2,), (3,), (4,), (0, 2), (2, 1), (1, 1))
    ),
    *({"$split": pair} for pair in (["", "a"], ["aaa", "aa"], ["a", ""], ["a\0b", "\0"])),
    *(
        {"$strcasecmp": pair}
        for pair in (["a", "_"], ["é", "É"], ["\uffff", "😀"], ["a\0b", "a\0c"])
    ),
    *(
        {operator: {"input": text, **chars}}
        for operator in ("$trim", "$ltrim", "$rtrim")
        for text in ("\0\u2003\xa0a\u200a\t", "\u3000a\u2028", "ñañ")
        for chars in ({}, {"chars": ""}, {"chars": "ñ\0"})
    ),
    *(
        {operator: {"input": text, "find": old, "replacement": "-"}}
        for operator in ("$replaceOne", "$replaceAll")
        for text, old in (("", ""), ("ab", ""), ("aaa", "aa"), ("a.b.", "."), ("a", "A"))
    ),
    *(
        {operator: {"input": text, "regex": pattern}}
        for operator in ("$regexFind", "$regexFindAll")
        for text in ("", "é ab\naa")
        for pattern in PATTERNS
    ),
    *(
        {"$regexMatch": {"input": "A\nb", "regex": pattern, "options": options}}
        for pattern in ("a . b", Regex("a"), Regex("a", "i"), None)
        for options in ("", "isx", "u", "g", "\0")
    ),
]

ARRAYS = [
    *(
        {"$slice": ["$words", *rest]}
        for rest in ([0], [9], [-9], [-1], [-9, 2], [-2, 9], [9, 1], [1, 0])
    ),
    *({"$arrayElemAt": ["$words", index]} for index in (-5, -4, 3, 4)),
    *(
        {"$range": spec}
        for spec in ([5, 0], [5, 0, -2], [0, 1, 0], [2**31 - 3, 2**31 - 1, 5], [0, 7000000])
    ),
    *({"$indexOfArray": ["$ties", 1.0, *bounds]} for bounds in ((), (2,), (2, 3), (99,), (3, 99))),
    *({"$indexOfArray": [[1, 2, 1], "$zero", 0]}, {"$indexOfArray": [[0, 2, 0], "$zero", 1]}),
    *({"$in": ["$nope", [None]]}, {"$in": [NAN, [NAN]]}, {"$in": [True, "$ties"]}),
    *({"$first": [[]]}, {"$last": [[]]}),
    *(
        {"$zip": {"inputs": inputs, **rest}}
        for inputs in ([[1], [1, 2]], [[], []], [[1], "$nope"], [[1], "$zero"], [])
        for rest in (
            {},
            {"useLongestLength": True},
            {"useLongestLength": True, "defaults": ["$nope", 1]},
        )
    ),
    *(
        {operator: {"n": n, "input": "$ties"}}
        for operator in ("$firstN", "$lastN", "$minN", "$maxN")
        for n in (1, 2, 3, 5, 20)
    ),
    *(
        {"$sortArray": {"input": array, "sortBy": by}}
        for array in ("$ties", "$rows")
        for by in (1, -1)
    ),
    *(
        {"$sortArray": {"input": "$rows", "sortBy": by}}
        for by in (
            *({"k": 1}, {"k": -1}, {"k": 1, "j.i": 1}, {"k.0": -1}, {"0": -1}, {"$k": 1}),
            *({}, {"": 1}, {"k.": 1}, {"k": 2}, {"k": "a"}, 2, 1.5),
        )
    ),
    *(
        {operator: ["$ties", [2, L(0), 5]]}
        for operator in ("$setUnion", "$setIntersection", "$setDifference")
    ),
    *(
        {operator: [[2, L(0), 5], "$ties"]}
        for operator in ("$setUnion", "$setIntersection", "$setDifference")
    ),
    *({"$setIntersection": ["$ties", ["$zero", 2]]}, {"$setIntersection": [["$zero", 2], "$ties"]}),
]

OBJECTS = [
    *(
        {"$arrayToObject": {"$literal": array}}
        for array in (
            *(
                [],
                [["a", 1], ["b", 2], ["a", 3]],
                [["$a.b", 1], ["", 2]],
                [["a"]],
                [[1, 1]],
                [["\0", 1]],
            ),
            *([{"v": 1, "k": "a"}], [{"k": "a"}], [{"k": "a", "x": 1}], [{"k": 1, "v": 1}]),
            *([{"k": "\0", "v": 1}], [["a", 1], {}], [{"k": "a", "v": 1}, []]),
        )
    ),
    *({"$mergeObjects": spec} for spec in ("$rows", "$o", [[{"a": 1}, None, {"b": 1, "a": None}]])),
    {"$mergeObjects": [{"a": 1}, {"a": "$nope"}]},
    *(
        {"$getField": spec}
        for spec in ("zero", "o.p", "$text", {"$literal": "$z"}, {"$concat": ["ze", "ro"]}, {})
    ),
    *(
        {"$getField": {"field": name, "input": "$o"}}
        for name in ("x.y", {"$literal": "$z"}, "", "\0")
    ),
    *(
        {"$setField": {"field": name, "input": "$o", "value": value}}
        for name in (
            "p",
            "x.y",
            "",
            "\0",
            "$$ROOT",
            "$$NOW",
            {"$literal": "$z"},
            {"$concat": ["p"]},
        )
        for value in (1, "$$REMOVE")
    ),
]

COLLATED = [
    *({operator: ["$text", "A"]} for operator in ("$eq", "$lt", "$cmp", "$indexOfCP")),
    *(
        {"$eq": [{"a": ["$text"]}, {"a": ["A"]}]},
        {"$in": ["$text", ["A"]]},
        {"$in": ["Á", "$words"]},
    ),
    *(
        {operator: ["$words", ["a"]]}
        for operator in ("$setUnion", "$setIntersection", "$setDifference")
    ),
    *({operator: ["$words", ["a", "b"]]} for operator in ("$setEquals", "$setIsSubset")),
    *({operator: {"n": 3, "input": "$words"}} for operator in ("$minN", "$maxN")),
    {"$indexOfArray": ["$words", "a"]},
    {"$sortArray": {"input": "$words", "sortBy": -1}},
]

# A batch must give what its documents give one by one, errors and skipped branches included.
ROWS = [{"v": [1]}, {"v": None}, {"v": "a"}, {}, {"v": 2}, {"v": []}]
IS_ARRAY, SIZE = {"$isArray": "$v"}, {"$size": "$v"}
BATCHES = [
    {"$cond": [IS_ARRAY, SIZE, "$v"]},
    {"$and": [IS_ARRAY, SIZE]},
    {"$or": [{"$not": IS_ARRAY}, SIZE]},
    {"$ifNull": ["$v", "$nope", "$_id"]},
    {
        "$switch": {
            "branches": [{"case": IS_ARRAY, "then": SIZE}, {"case": "$v", "then": "$_id"}],
            "default": 0,
        }
    },
    {"$concat": ["$nope", SIZE]},
    {"$eq": [SIZE, {"$strLenCP": "$v"}]},
    {"$objectToArray": {"a": "$v", "b": "$_id"}},
]

NESTED_ROWS = [{"v": [[1, 2], [], [3]]}, {"v": None}, {"v": []}, {"v": [[2, {"a": 1}]]}]
ALSO_OUTER = {"$lt": ["$$inner", {"$size": "$$this"}]}
LOOPS = [
    {operator: {"input": "$v", field: body}}
    for operator, field in (("$map", "in"), ("$filter", "cond"))
    for body in (
        *("$$this.a", {"$first": "$$this"}, {"$size": {"$first": "$$this"}}, ["$$this", "$_id"]),
        {"$size": {"$filter": {"input": "$$this", "cond": {"$eq": ["$$this", 2]}}}},
        {"$size": {"$filter": {"input": "$$this", "as": "inner", "cond": ALSO_OUTER}}},
    )
]

# mongod does not optimize an update's pipeline.
UNOPTIMIZED = [
    {"$cond": [True, 1, FAILS_EARLY]},
    {"$switch": {"branches": [{"case": False, "then": 1}]}},
    {"$and": [FAILS, False]},
    {"$setEquals": [1, [1]]},
    {"$setUnion": [[0.0], ["$zero"]]},
]

CASES = [
    expression("$$SEARCH_META", ignore=("errmsg",)),
    *(update([{"zero": 0}], {}, [{"$set": {"r": spec}}]) for spec in UNOPTIMIZED),
    *(pipeline(NESTED_ROWS, [{"$project": {"r": spec}}]) for spec in LOOPS),
    *(
        expression(spec, DOCUMENT)
        for spec in SYNTAX + VARIABLES + BRANCHES + TYPES + STRINGS + ARRAYS + OBJECTS
    ),
    *(expression(spec, DOCUMENT, collation={"locale": "en", "strength": 1}) for spec in COLLATED),
    *(pipeline(ROWS, [{"$project": {"r": spec}}]) for spec in BATCHES),
    *(
        expression("$$x", let=let)
        for let in (
            {"y": 1, "x": ["$$y"]},
            {"x": "$a"},
            {"X": 1},
            {"x": FAILS_EARLY},
            {"x": "$$ROOT"},
            {"NOW": 1},
        )
    ),
]

CASES += [expression({"$cmp": [Binary(bytes(size), 2), Binary(bytes(8), 5)]}) for size in (3, 4, 5)]
CASES += [expression({"$unsetField": {"field": "a\0", "input": {}}})]
