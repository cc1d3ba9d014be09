"""`$setWindowFields`, `$fill` and `$densify`."""

from tests.compat.cases.groups import ACCUMULATORS, CASELESS, MISSING, QUANTILES, holding
from tests.compat.tables import INF, NAN, D, L, date, pipeline

BEHIND = {"documents": [-1, 0]}
FEW = [
    {"a": 1, "s": "x", "t": date("2020-01-01")},
    {"a": 2.5, "t": date("2020-01-02")},
    {"a": None, "t": date("2020-01-04")},
]


def windowed(documents, output, options=None, **spec):
    """Answers with one array for each output."""
    stage = {"$setWindowFields": {"sortBy": {"_id": 1}, **spec, "output": output}}
    columns = {"$group": {"_id": 0, **{name: {"$push": f"${name}"} for name in output}}}
    return pipeline(documents, [stage, columns], **options or {})


FUNCTIONS = {
    **ACCUMULATORS,
    **QUANTILES,
    "push": {"$push": "$a"},
    "pop": {"$covariancePop": ["$_id", "$a"]},
    "samp": {"$covarianceSamp": ["$a", "$a"]},
}
SERIES = [
    [4, 1, 1, 7, 2],
    [0.1, 2, L(3), 0.7, 5],
    [MISSING, 3, None, "x", 3.0],
    [1, D("2.50"), 3, 4.5, 5],
    [1, INF, 2, -INF, 3],
    [2**31 - 1, 1, L(2**63 - 1), 2, 3],
]
WINDOWS = [{}, *[{"documents": bounds} for bounds in (["unbounded", -1], [-1, 1], [1, 2])]]
SLIDING = [
    *[
        windowed(holding(values), {name: {**f, "window": window} for name, f in FUNCTIONS.items()})
        for values in SERIES
        for window in WINDOWS
    ],
    *[
        windowed(holding(values), {"r": {"$addToSet": "$a", "window": BEHIND}}, options)
        for values in (*SERIES, ["b", "B", "a"])
        for options in ({}, CASELESS)
    ],
]

POSITIONS = [1, 2, 2, 2.5, L(5), D("9")]
TIMES = [date(f"2020-{text}") for text in ("01-30", "01-31T12:00", "02-29", "03-01", "03-31")]
RANGES = [
    windowed(holding(values), {"r": {"$push": "$_id", "window": window}}, sortBy={"a": 1})
    for values, units in (
        (POSITIONS, [{}, {"unit": "day"}]),
        (TIMES, [{}, {"unit": "day"}, {"unit": "month"}]),
        ([1, None], [{}]),
        ([NAN, -INF, 1, INF], [{}]),
    )
    for bounds in (
        ["unbounded", "current"],
        [-1, 1],
        [0, 0],
        ["current", 1],
        [1, "unbounded"],
        [-3, -0.5],
        [2, 3],
    )
    for window in [{"range": bounds, **unit} for unit in units]
]

ORDERED = {
    "rank": {"$rank": {}},
    "dense": {"$denseRank": {}},
    "number": {"$documentNumber": {}},
    "next": {"$shift": {"output": "$a", "by": 1}},
    "previous": {"$shift": {"output": "$a", "by": -2, "default": "none"}},
    "locf": {"$locf": "$a"},
    "n": {"$expMovingAvg": {"input": "$a", "N": 2}},
    "alpha": {"$expMovingAvg": {"input": "$a", "alpha": 0.3}},
}
ORDERS = [
    windowed(holding(values), ORDERED, CASELESS, sortBy=order)
    for values in (*SERIES, ["b", "B", "a"], [[1, 2], 1, [], None, MISSING, [2]])
    for order in ({"_id": 1}, {"a": 1}, {"a": -1})
]
CALCULUS = [
    windowed(
        [{"x": x, "y": y} for x, y in zip(positions, values)], {"r": function}, sortBy={"x": 1}
    )
    for positions, unit in (([1, 2, 4, 8], {}), (TIMES, {"unit": "hour"}))
    for values in ([3, 1, 7, 7], [0.1, L(2), D("3"), 4], [1, NAN, 2, 3], [1, None, None, 8], "abc")
    for function in (
        {"$derivative": {"input": "$y", **unit}, "window": BEHIND},
        {"$integral": {"input": "$y", **unit}, "window": {"documents": [-2, -1]}},
        {"$integral": {"input": "$y", **unit}},
        {"$linearFill": "$y"},
    )
] + [
    windowed(FEW, {"r": function}, sortBy={field: 1})
    for field in ("a", "s", "t", "_id")
    for function in (
        {"$linearFill": "$a"},
        *[
            {name: {"input": "$_id", **unit}, "window": BEHIND}
            for name in ("$derivative", "$integral")
            for unit in ({}, {"unit": "day"})
        ],
    )
]

PARTS = [{"p": p, "o": {"q": 1}, "l": [{"q": 1}, 2]} for p in (2, "a", None, 2.0, "A")] + [{}]
COUNT = {"$count": {}}
STAGES = [
    pipeline(PARTS, [{"$setWindowFields": spec}], **CASELESS)
    for spec in (
        *[
            {"partitionBy": key, "output": {"n": COUNT}}
            for key in ("$p", {"k": "$p"}, 1, "$l", [1], {"$divide": [1, 0]})
        ],
        *[
            {"output": dict.fromkeys(names, COUNT)}
            for names in (["p"], ["o.n", "l.n", "x.y"], ["o", "o.n"], ["$r"], ["a..b"], [])
        ],
        1,
        {},
        {"output": 1},
        {"output": {}, "sortBy": 1},
        {"output": {}, "sortBy": {"p": 2}},
        {"output": {}, "x": 1},
    )
]

VALID = {
    "$rank": {},
    "$shift": {"output": "$a", "by": 1},
    "$derivative": {"input": "$_id"},
    "$integral": {"input": "$_id"},
    "$expMovingAvg": {"input": "$a", "N": 2},
    "$locf": "$a",
    "$linearFill": "$a",
    "$sum": "$a",
    "$count": {},
    "$first": "$a",
    "$covariancePop": ["$a", "$a"],
    "$firstN": {"input": "$a", "n": 1},
    "$median": {"input": "$a", "method": "approximate"},
}
BAD_WINDOWS = [
    1,
    {"x": 1},
    {"unit": "day"},
    {"documents": [0, 1], "range": [0, 1]},
    {"documents": [0, 1], "x": 1},
    {"range": [0, 1], "x": 1},
    {"range": [0, 1], "unit": "day", "x": 1},
    *[{"range": [0, 1], "unit": unit} for unit in (1, "x")],
    *[
        {kind: bounds}
        for kind in ("documents", "range")
        for bounds in (
            1,
            [1],
            ["x", 1],
            ["$a", 1],
            [["$a"], 1],
            [0.5, 1],
            [None, 1],
            [1, "current"],
        )
    ],
]
BAD_FUNCTIONS = [
    1,
    {},
    {"x": 1},
    {"$mergeObjects": "$a"},
    {"$sum": 1, "$avg": 1},
    *[{name: spec, **more} for name, spec in VALID.items() for more in ({"x": 1}, {"window": {}})],
    *[{name: spec} for name in VALID for spec in (1, {}, {"x": 1})],
    *[{"$sum": 1, "window": window} for window in BAD_WINDOWS],
    *[{"$integral": {"input": 1, "unit": unit}} for unit in (1, "x", "month")],
    *[{"$shift": {"output": 1, **more}} for more in ({}, {"by": 1.5}, {"by": 1, "default": "$a"})],
    *[
        {"$expMovingAvg": {"input": "$a", name: value}}
        for name in ("N", "alpha", "x")
        for value in ("a", 0, 1.5, 1)
    ],
    *[{"$minN": {"input": "$a", "n": n}, "window": BEHIND} for n in (0, "$a")],
]
REFUSALS = [
    *[windowed(FEW, {"r": function}) for function in BAD_FUNCTIONS],
    *[
        windowed(FEW, {"r": function}, sortBy=order)
        for order in (None, {"a": 1, "s": 1}, {"_id": -1})
        for function in (
            *[{name: spec} for name, spec in VALID.items()],
            *[{"$sum": 1, "window": {kind: [-1, 0]}} for kind in ("documents", "range")],
        )
    ],
]

GAPS = [{"p": n % 2, "a": a} for n, a in enumerate([None, 1, 2, None, None, 9, 8, None])] + [{}]
FILLS = [
    pipeline(GAPS, [{"$fill": spec}])
    for spec in (
        *[
            {"output": {"a": how}, **more}
            for how in ({"value": "$p"}, {"method": "locf"}, {"method": "linear"})
            for more in (
                {},
                {"sortBy": {"_id": -1}},
                {"sortBy": {"p": 1}},
                {"sortBy": {"_id": 1}, "partitionBy": "$p"},
                {"sortBy": {"_id": 1}, "partitionByFields": ["p", "q.r"]},
            )
        ],
        {"output": {"b.c": {"value": 1}, "a": {"method": "locf"}, "d": {"method": "locf"}}},
        *[
            {"output": {"a": how}}
            for how in (1, {}, {"x": 1}, {"method": 1}, {"method": "x"}, {"value": "$"})
        ],
        {"output": {"a": {"method": "locf", "value": 1}}},
        *[
            {"output": {"a": {"value": 1}}, **more}
            for more in (
                {"partitionBy": 1},
                {"partitionByFields": ["$a"]},
                {"partitionBy": "$p", "partitionByFields": []},
            )
        ],
        1,
        {},
        {"output": {}},
    )
]


def densified(documents, span, field="a", **spec):
    """The order in which mongod completes the partitions is that of a hash table."""
    stage = {"$densify": {"field": field, "range": span, **spec}}
    return pipeline(documents, [stage], unordered="partitionByFields" in spec)


SPARSE = [{"a": 1, "p": 1}, {"a": 4.5, "p": 1}, {"a": 3, "p": 2}, {"p": 3}, {"a": 2}]
FULL = {"step": 1, "bounds": "full"}
DENSE = [
    *[
        densified(documents, {"step": step, "bounds": bounds}, **partitions)
        for documents in (SPARSE, [])
        for step, bounds in (
            *[(1, bounds) for bounds in ("full", "partition", [0, 4], [2, 7], [2, 2], [7, 9])],
            *[(step, "full") for step in (L(2), 0.7, D("1.5"))],
            (0.1, [0.3, 0.8]),
        )
        for partitions in ({}, {"partitionByFields": ["p"]})
    ],
    *[
        densified(holding(TIMES[1::3]), {"step": step, "unit": unit, "bounds": bounds})
        for step, unit in ((1, "month"), (2.0, "week"), (500, "hour"))
        for bounds in ("full", [TIMES[0], TIMES[2]], [TIMES[4], date("2020-06-01")])
    ],
    densified([{"o": {"a": a, "p": 1}} for a in (1, 4)], FULL, "o.a", partitionByFields=["o.p"]),
    *[densified(FEW, FULL, field) for field in ("s", "t", "$a", "a.b")],
    *[densified(FEW, FULL, partitionByFields=fields) for fields in (1, [1], ["a"], ["$s"])],
    *[
        densified(FEW, {**FULL, **change})
        for change in (
            *[{"step": step} for step in (0, NAN, "a")],
            *[{"unit": unit} for unit in ("day", "x", 1)],
            {"step": 0.5, "unit": "day"},
            *[{"bounds": b} for b in (1, "x", [1], [2, 1], [1, "a"], [1, 2.0], ["a", "b"])],
            {"bounds": TIMES[:2]},
            {"bounds": [0, 1], "unit": "day"},
        )
    ],
    *[pipeline(FEW, [{"$densify": spec}]) for spec in (1, {}, {"field": "a", "range": {}})],
]

CASES = [*SLIDING, *RANGES, *ORDERS, *CALCULUS, *STAGES, *REFUSALS, *FILLS, *DENSE]
CASES += [
    pipeline(
        [{"a": a} for a in (INF, 10, 20, 30, 40)],
        [
            {
                "$setWindowFields": {
                    "sortBy": {"_id": 1},
                    "output": {"r": {name: "$a", "window": {"documents": [-1, 0]}}},
                }
            }
        ],
    )
    for name in ("$stdDevPop", "$stdDevSamp")
]
FAILS_AT_4 = {"$divide": [1, {"$subtract": ["$_id", 4]}]}
CASES += [
    pipeline(
        [{}] * 6,
        [{"$setWindowFields": {"sortBy": {"_id": 1}, "output": output}}, {"$limit": limit}],
    )
    for output in (
        *(
            {"r": {"$sum": FAILS_AT_4, "window": {"documents": [-1, n]}}}
            for n in (0, 1, "unbounded")
        ),
        {"r": {"$shift": {"output": FAILS_AT_4, "by": 1}}},
        {"r": {"$locf": FAILS_AT_4}},
        {"q": {"$locf": FAILS_AT_4}, "r": {"$integral": {"input": "$no"}}},
    )
    for limit in (2, 3, 4)
]
CASES += [
    pipeline(
        [{"a": NAN}], [{"$setWindowFields": {"sortBy": {"_id": 1}, "output": {"r": function}}}]
    )
    for function in (
        {"$shift": {"output": "$a", "by": 1, "default": "$$NOW"}},
        {"$median": {"input": "$a", "method": "approximate"}, "window": {"documents": [-1, 0]}},
    )
]
THROUGH_ARRAYS = [[{"b": None}], [], {"b": None}, [{"c": 1}], [1], {"b": []}, [{"b": 1}], {"b": 1}]
CASES += [
    pipeline(
        [{"a": value} for value in THROUGH_ARRAYS],
        [{"$setWindowFields": {"sortBy": {"a.b": direction}, "output": {"r": {"$rank": {}}}}}],
    )
    for direction in (1, -1)
]
