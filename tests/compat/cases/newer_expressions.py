"""The expressions that 8.1 to 8.3 add, and the new forms of older ones."""

from bson import Binary, Code, Regex

from tests.compat.tables import INF, NAN, OID, D, L, date, expression, only, pipeline, script

UUID = Binary(bytes(range(16)), 4)
VALUES = [None, 1, -1.5, L(2), D("1.5"), True, "añb", "", [1], {"a": 1}, b"ab", UUID, OID]
VALUES += [Binary(b"ab", 2), Binary(b"ab", 128), date("2020-01-01"), Code("f"), NAN, INF, -1000]


def on_each(spec, values):
    return [expression(spec, {"v": value}) for value in values]


def vector(*data):
    return Binary(bytes(data), 9)


CASES = [
    case
    for spec in (
        {"$sigmoid": "$v"},
        {"$subtype": "$v"},
        {"$hash": {"input": "$v", "algorithm": "xxh64"}},
        {"$hexHash": {"input": "a", "algorithm": "$v"}},
    )
    for case in [*on_each(spec, VALUES), expression(spec)]
]
CASES += [
    expression({name: spec})
    for name in ("$sigmoid", "$subtype", "$currentDate", "$createUUID", "$createObjectId", "$hash")
    for spec in ({}, [], 1, None, "a", [1], [1, 2], {"a": 1}, {"input": "a"})
]
CASES += [
    expression({name: {"input": "añb", "algorithm": algorithm}})
    for name in ("$hash", "$hexHash")
    for algorithm in ("md5", "sha256", "xxh64", "MD5")
]
for name in ("$createUUID", "$createObjectId"):
    joined = {"$lookup": {"from": "c", "as": "r", "pipeline": [{"$set": {"v": {name: {}}}}]}}
    distinct = [{"$unwind": "$r"}, {"$group": {"_id": "$r.v"}}, {"$count": "n"}]
    CASES += [pipeline([{}, {}, {}], [joined, *distinct])]
CASES += [expression({"$gte": [{"$currentDate": {}}, "$$NOW"]})]

PAIRS = [
    *([[1, 2], other] for other in ([3, 4.5], [0, 0], [1], ["a", 1], [None, 1], 1, None, UUID)),
    *([one, [0.7, 0.3, -0.9]] for one in ([0.1, 0.2, 0.3], [True, L(2), D("1.1")], [NAN, 1, 1])),
    *([one, [1, 1]] for one in ([INF, 1], [1e200, 1e200], [1e-200, 0], [-0.0, -0.0], ["a", 1])),
    [[], []],
    [[0, 0], [NAN, 1]],
    [[n / 7 for n in range(40)], [1 / n for n in range(1, 41)]],
    [vector(3, 0, 1, 255), [1, 2]],
    [vector(16, 3, 1, 8), vector(16, 3, 3, 255)],
    [vector(0x27, 0, 0, 0, 0xC0, 0x3F), vector(3, 0, 2)],
    [vector(3), [1]],
    [vector(), []],
]
for name in ("$similarityCosine", "$similarityDotProduct", "$similarityEuclidean"):
    both = [{name: ["$a", "$b"]}, {name: {"vectors": ["$a", "$b"], "score": True}}]
    CASES += [expression(both, {"a": a, "b": b}) for a, b in PAIRS]
    rows = [{"a": [n / 3, 1 - n, 0.1]} for n in range(12)]
    CASES += [pipeline(rows, [{"$project": {"r": {name: ["$a", [0.3, 1, 2]]}}}])]
CASES += [
    expression({"$similarityCosine": spec})
    for spec in (1, [], [[1]], {}, {"vectors": "$a"}, {"vectors": [[1], [1]], "score": 1}, {"x": 1})
]

TIED = [{"a": n * n % 3, "b": n} for n in range(9)]
for name in ("$top", "$bottom", "$topN", "$bottomN"):
    n = {"n": 3} if name.endswith("N") else {}
    CASES += [expression({name: spec}) for spec in (1, {}, {"n": 1}, {"input": [2, 1]}, {"x": 1})]
    CASES += [
        expression({name: {**n, "input": "$v", "sortBy": order}}, {"v": array})
        for array in (
            [3, 1, 3, 0, 7],
            [3, 1, 2.5, 7],
            [1, 1.0, L(1), 0],
            ["b", "a", None, 2],
            [],
            None,
            1,
            TIED,
        )
        for order in (1, -1, {"a": 1}, {"a": -1, "b": 1})
    ]
    CASES += [expression({name: {**n, "input": [1], "sortBy": order}}) for order in (2, {}, "x")]
    CASES += [
        expression({name: {**n, "input": ["B", "a", "c"], "sortBy": 1}}, collation={"locale": "en"})
    ]
CASES += [
    expression({name: {"n": n, "input": "$v", "sortBy": {"a": 1}}}, {"v": array})
    for name in ("$topN", "$bottomN")
    for n in (0, -1, 1, 1.5, 2.0, D("5"), 9, L(2**40), "a", None)
    for array in (TIED, 1)
]

MATCHES = [
    *(
        ("a1b22c", pattern)
        for pattern in (r"\d", r"(\d)", r"(x)?(b)", "^a", "$", "(?=b)", "(", "z")
    ),
    *((text, pattern) for text in ("añbbc", "") for pattern in ("", "b*", "()", "|b", "ñ")),
    (None, "("),
    (1, "a"),
]
for text, pattern in MATCHES:
    operands = {"input": "$t", "find": "$r", "replacement": "[\\0]"}
    CASES += [
        expression(spec, {"t": text, "r": Regex(pattern)})
        for spec in ({"$split": ["$t", "$r"]}, {"$replaceOne": operands}, {"$replaceAll": operands})
    ]
CASES += [
    pipeline(
        [{"t": "aXb"}, {"t": "xx"}, {"t": "ñ"}],
        [
            {"$set": {"r": spec}},
            {"$group": {"_id": "$_id", "r": {"$last": "$r"}, "g": {"$last": spec}}},
        ],
        unordered=True,
    )
    for spec in (
        {"$split": ["$t", Regex("x", "i")]},
        {"$replaceAll": {"input": "$t", "find": Regex("x", "i"), "replacement": "-"}},
    )
]

for name, body, more in (
    ("$map", "in", {}),
    ("$filter", "cond", {}),
    ("$reduce", "in", {"initialValue": 0}),
):
    CASES += [
        expression({name: {"input": "$v", **more, **names, body: read}}, {"v": [5, 6, 7]})
        for names, read in (
            ({}, "$$IDX"),
            ({}, {"$add": ["$$IDX", "$$this"]}),
            ({"arrayIndexAs": "i"}, {"$mod": ["$$i", 2]}),
            ({"arrayIndexAs": "i"}, "$$IDX"),
            ({"arrayIndexAs": "i"}, {"$map": {"input": [1, 2], "in": ["$$i", "$$IDX"]}}),
            ({}, {"$map": {"input": [1, 2], "arrayIndexAs": "j", "in": ["$$j", "$$IDX"]}}),
            ({"arrayIndexAs": "i", "as": "i"}, 1),
            ({"arrayIndexAs": "this"}, "$$this"),
            ({"arrayIndexAs": "value"}, "$$value"),
            ({"arrayIndexAs": "I"}, 1),
            ({"arrayIndexAs": 1}, 1),
            ({"as": "x", "valueAs": "y"}, {"$add": ["$$x", "$$y"]}),
            ({"as": "x", "valueAs": "x"}, 1),
            ({"as": "value"}, "$$value"),
            ({"valueAs": "this"}, "$$this"),
            ({"as": "x"}, "$$this"),
        )
    ]
CASES += [expression({"$map": {"input": {"$range": [0, 70]}, "in": "$$IDX"}})]

ON_EVERY_VERSION = [
    {"$sigmoid": 1},
    {"$subtype": UUID},
    {"$type": {"$currentDate": {}}},
    {"$createUUID": {}},
    {"$createObjectId": {}},
    {"$hash": {"input": "a", "algorithm": "md5"}},
    {"$hexHash": {"input": "a", "algorithm": "md5"}},
    {"$similarityCosine": [[1], [1]]},
    {"$top": {"input": [1], "sortBy": 1}},
    {"$topN": {"n": 1, "input": [1], "sortBy": 1}},
    {"$toArray": "[]"},
    {"$serializeEJSON": {"input": 1}},
    {"$split": ["a", Regex("a")]},
    {"$replaceOne": {"input": "a", "find": Regex("a"), "replacement": ""}},
    {"$map": {"input": [1], "in": "$$IDX"}},
    {"$map": {"input": [1], "arrayIndexAs": "i", "in": 1}},
    {"$reduce": {"input": [1], "initialValue": 0, "as": "i", "in": 1}},
]
CASES += [
    script(
        {"create": "d", "validator": {"$expr": {"$eq": [{"$subtype": "$v"}, 4]}}},
        {
            "insert": "d",
            "documents": [{"_id": 1, "v": UUID}, {"_id": 2, "v": b""}],
            "ordered": False,
        },
        {"count": "d"},
        ignore=("errInfo",),
    )
]
CASES += [expression(spec, apiVersion="1", apiStrict=True) for spec in ON_EVERY_VERSION]
CASES += [
    script({"create": "d", "validator": {"$expr": {name: {}}}})
    for name in ("$currentDate", "$createUUID", "$createObjectId")
]
CASES = only(CASES, since="8.3") + [expression(spec) for spec in ON_EVERY_VERSION]
