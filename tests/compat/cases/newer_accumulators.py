"""The accumulators and window functions that 8.1 to 8.3 add."""

from tests.compat.tables import INF, NAN, D, L, only, pipeline

COLUMNS = [[[1, 2], [2, [3]], ..., [], [1.0, "a"]], [[1], None], [[1], 1], [...]]
NUMBERS = [[3, 1, 2, 2], [1, 2.5, L(4)], [0.1, 0.7, 0.3], [1, 2.5, D("5")], [2, 2.0], [1, NAN, 3]]
NUMBERS += [[1, INF, 2], [L(2**63 - 1), L(-(2**63)), 5], [1, None], [1, "x"], [...]]
WINDOWS = [
    *({"documents": each} for each in (["unbounded", 0], [-1, 1], [0, "unbounded"], [1, 2])),
    *({"range": each} for each in ([-1, 0], ["unbounded", 1])),
    {"documents": ["unbounded", "unbounded"]},
]
IN_ORDER = {"$set": {"r": {"$sortArray": {"input": "$r", "sortBy": 1}}}}


def rows(column):
    return [{} if value is ... else {"v": value} for value in column]


def windowed(column, output, *more):
    stage = {"$setWindowFields": {"sortBy": {"_id": 1}, "output": {"r": output}}}
    return pipeline(rows(column), [stage, {"$project": {"_id": 0, "r": 1}}, *more])


CASES = []
for name, more in (("$concatArrays", []), ("$setUnion", [IN_ORDER])):
    output = {"r": {name: "$v"}}
    CASES += [
        pipeline(rows(column), [stage, *more])
        for column in COLUMNS
        for stage in (
            {"$group": {"_id": None, **output}},
            {"$bucket": {"groupBy": "$_id", "boundaries": [0, 3, 9], "output": output}},
            {
                "$bucketAuto": {
                    "groupBy": {"$subtract": [0, "$_id"]},
                    "buckets": 1,
                    "output": output,
                }
            },
        )
    ]
    CASES += [
        windowed(column, {name: "$v", "window": window}, *more)
        for column in COLUMNS
        for window in WINDOWS
    ]
    CASES += [
        pipeline([{}], [{"$group": {"_id": None, "r": {name: [[1]]}}}]),
        windowed([[1]], {name: "$v", "x": 1}),
        pipeline(
            rows([["a"], ["A"]]),
            [{"$group": {"_id": None, **output}}],
            collation={"locale": "en", "strength": 1},
        ),
    ]
CASES += [
    windowed(column, {"$mergeObjects": "$v", "window": window})
    for column in ([{"a": 1}, None, ..., {"b": 2, "a": 3}], [{}, 1])
    for window in WINDOWS
]
CASES += [windowed([{}], {"$mergeObjects": "$v", "x": 1})]
CASES += [
    windowed(column, {"$minMaxScaler": {"input": "$v"}, "window": window})
    for column in NUMBERS
    for window in WINDOWS
]
CASES += [
    windowed(column, {"$minMaxScaler": {"input": "$v", "min": low, "max": high}})
    for column in (NUMBERS[2], [5])
    for low, high in (
        *((1, 1), ("a", 1), (0, "$v"), (None, 1), (-3, 0.7), (L(0), L(10)), (D("0"), 10)),
        *(({"$add": [1, 1]}, 3), (NAN, 1), (0, INF)),
    )
]
CASES += [
    windowed([1], {"$minMaxScaler": spec, **more})
    for spec, more in (
        *((spec, {}) for spec in ("$v", None, {}, {"x": 1}, {"input": 1, "min": 1})),
        *(({"input": 1}, {"window": each}) for each in (1, None, {"documents": [-2, -1]})),
        ({"input": 1}, {"x": 1}),
    )
]
SCALING = {"$setWindowFields": {"output": {"r": {"$minMaxScaler": {"input": 1}}}}}
CASES += [pipeline([{}], [SCALING], apiVersion="1", apiStrict=True)]
CASES = only(CASES, since="8.3")
CASES += [
    pipeline([{}], [{"$group": {"_id": None, "r": {name: "$v"}}}])
    for name in ("$concatArrays", "$setUnion")
]
CASES += [
    windowed([...], output)
    for output in ({"$setUnion": "$v"}, {"$mergeObjects": "$v"}, {"$minMaxScaler": {"input": 1}})
]
