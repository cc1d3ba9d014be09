"""Arithmetic, rounding, powers, trigonometry and bit operations."""

from bson import DatetimeMS

from tests.compat.tables import INF, NAN, D, L, date, expression, pipeline

DATE = date("2021-03-04T05:06:07.089")
LONG_MAX, LONG_MIN = L(2**63 - 1), L(-(2**63))
NUMBERS = [7, -2, L(3), 2.5, D("2.50")]
EDGES = [0, -0.0, -(2**31), LONG_MIN, NAN, -INF, D("0"), D("-1"), D("NaN"), D("Infinity")]
OTHERS = [None, "a", [1]]
BOUNDARY_PAIRS = [
    *([2**31 - 1, 2], [-(2**31), -1], [LONG_MAX, 2], [LONG_MIN, -1], [1e308, 1e308]),
    *([1, 0], [1.5, -0.0], [D("1"), 0], [0, -1], [-0.0, -0.0], [INF, 2], [NAN, 1]),
    *([D("1E+100"), 7], [None, "a"], ["a", None], [1, "a"], [True, 1], [[1], 1]),
]
DATE_PAIRS = [
    *([DATE, DATE], [1, DATE], [DATE, "a"], [DatetimeMS(-(2**63)), DATE]),
    *([DATE, n] for n in (1000, 2.5, -2.5, D("2.5"), NAN, LONG_MAX, LONG_MIN, D("NaN"))),
]
CHAINS = [
    *([], [-0.0], [D("1E+3")], [0.1, 0.2, 0.3], [2**31 - 1, 2, -5], [2**31 - 1, 2, 0]),
    *([LONG_MAX, 2, -5], [LONG_MAX, LONG_MAX, D("1")], [1.5, DATE, 1.5], [1, None, "a"]),
]
BINARY = ["$add", "$subtract", "$multiply", "$divide", "$mod", "$pow", "$log", "$atan2"]
UNARY = [
    *("$abs", "$ceil", "$floor", "$round", "$trunc", "$sqrt", "$exp", "$ln", "$log10", "$bitNot"),
    *("$sin", "$cos", "$tan", "$asin", "$acos", "$atan", "$degreesToRadians", "$radiansToDegrees"),
    *("$sinh", "$cosh", "$tanh", "$asinh", "$acosh", "$atanh"),
]
BITWISE = ["$bitAnd", "$bitOr", "$bitXor"]


def on_fields(operator, values):
    document = {f"f{n}": value for n, value in enumerate(values)}
    return expression({operator: [f"${name}" for name in document]}, document)


def on_rows(spec, rows):
    return pipeline([{"a": a, "b": b} for a, b in rows], [{"$project": {"r": spec}}])


CASES = [
    *(
        on_rows({op: ["$a", "$b"]}, [(abs(a), b) for a in (7, 2.5) for b in (2, 0.5)])
        for op in BINARY
    ),
    *(on_fields(op, [a, b]) for op in BINARY[:6] for a in NUMBERS for b in NUMBERS[1:]),
    *(on_fields(op, pair) for op in BINARY for pair in BOUNDARY_PAIRS),
    *(on_fields(op, pair) for op in ("$add", "$subtract") for pair in DATE_PAIRS),
    *(on_fields(op, chain) for op in ("$add", "$multiply") for chain in CHAINS),
    *(
        on_rows({op: operands}, rows)
        for op in ("$add", "$multiply")
        for operands in (["$a", "$b"], ["$a", "$b", "$a"], [1, 2, "$a"])
        for rows in (
            [(1, 2), (3, 4)],
            [(1, 2), (2**31 - 1, 4)],
            [(-0.0, -0.0), (1.5, 2)],
            [(1, None), (L(2), 2.5)],
            [(1, 2), ("a", 1)],
        )
    ),
    *(
        on_rows({op: ["$a", "$b"]}, rows)
        for op in ("$subtract", "$divide", "$mod")
        for rows in ([(7, 2), (9, 4)], [(-7, 2), (-(2**31), 3)], [(1, 1), (1, 0)])
    ),
    expression({"$add": ["a", 1, "$x"]}),
    expression({"$add": ["$x", {"$divide": [1, "$zero"]}]}, {"zero": 0}),
    *(expression({op: [value]}) for op in UNARY for value in [1, 0.5, D("0.5"), *EDGES, *OTHERS]),
    *(expression({op: "$missing"}) for op in UNARY),
    *(expression({op: [1, 2, 3]}) for op in UNARY + BINARY),
    *(expression({op: D("2.9")}) for op in ("$exp", "$ln", "$log10", "$tan", "$sinh", "$acosh")),
    *(expression({op: D("-0.8")}) for op in ("$asin", "$acos", "$atanh")),
    *(expression({"$log": [D("13"), base]}) for base in (1, 2, 3, 10)),
    *(expression({"$pow": pair}) for pair in ([2, 40], [2, 64], [-1, -3], [-8, 0.5], [L(1), -1])),
    *(expression({"$pow": pair}) for pair in ([D("17.3"), 2], [D("10"), 0], [D("10"), D("1.3")])),
    *(
        expression({op: [number, places]})
        for op in ("$round", "$trunc")
        for number in (2.675, -1255, 2**31 - 1, -(2**31), LONG_MAX, D("1234.565"))
        for places in (-1, 2, 40)
    ),
    *(
        expression({"$round": [1.25, p]})
        for p in (L(1), 1.0, 1.5, 101, -21, NAN, None, "a", D("1"))
    ),
    *(
        on_fields(op, values)
        for op in BITWISE
        for values in ([], [5], [12, 10], [12, L(-3), 7], [1, 1.0], [None, "a"], ["a", None])
    ),
    # mongod runs a leading $group in another engine, which has its own errors.
    *(
        pipeline([{"text": "a", "zero": 0, "date": DATE}], [{"$group": {"_id": spec}}])
        for spec in (
            *({op: "$text"} for op in [*UNARY, "$year", "$isoWeek"]),
            *({op: [2, operand]} for op in BINARY for operand in ("$text", "$zero")),
            *({op: "$zero"} for op in ("$ln", "$log10", "$acosh")),
            *({op: {"date": "$text"}} for op in ("$dateToString", "$dateToParts")),
            {"$add": ["$date", "$date"]},
            {"$dateTrunc": {"date": "$text", "unit": "day"}},
            {"$dateAdd": {"startDate": "$text", "unit": "day", "amount": 1}},
            {"$dateAdd": {"startDate": "$date", "unit": "day", "amount": "$text"}},
            {"$dateDiff": {"startDate": "$date", "endDate": "$text", "unit": "day"}},
        )
    ),
]
