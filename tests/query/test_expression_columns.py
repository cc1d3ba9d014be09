"""Operators have shortcuts for columns of one type. Each gives what single documents give."""

from datetime import datetime
from itertools import product

import pytest

from mongoemu_storage.values.columns import Column
from tests.compat.tables import INF, NAN, D, L
from tests.query.test_expressions import compiled, outcome

NUMBERS = [
    [3, 0, -7],
    [2**31 - 1, 2, 5],
    [L(2**62), L(4), L(-1)],
    [1.5, -0.0, 1e20],
    [2.5, 0.125, 7.0],
    [NAN, INF, 1.0],
    [1, -0.0, L(2)],
    [D("1.25"), D("0.00"), D("99.99")],
    [D("-0"), D("1E+6144"), D("-2.5")],
    [D("1E+5"), D("9" * 34), D("1E-6176")],
    [D("NaN"), D("Infinity"), D("1")],
]
TEXTS = [["ab c", "", "A"], ["añb", "a", "b"], ["12", "3", "4"], ["a", None, "b"]]
ARRAYS = [
    [[3, 1, 3], [1], [2, 1]],
    [[1], [], None],
    [["b", "a"], ["a"], []],
    [[1.0, 1], [NAN], [2.5]],
    [[{"n": 1}, {"n": 2}], [{"n": 3}], []],
    [[{"n": 1}, {}], [[{"n": 3}], 1], [{"n": D("1")}]],
]
DATES = [[datetime(2024, 2, 29), datetime(9999, 12, 31)], [datetime(1969, 1, 1, 0, 0, 0, 5000)] * 2]
OBJECTS = [[{"a": 1}, {}, {"b": 1, "a": 2}], [{"b": 3}, None, {}]]
TRUTHS = [[True, False, True], [True] * 3, [False] * 3, [0, None, "a"]]


def on(operands, names):
    return [{f"${name}": operands} for name in names.split()]


def over_a(operator, **options):
    return {operator: {"input": "$a", **options}}


PAIR = ["$a", "$b"]
PARTS = {"year": "$a", "month": "$b", "minute": 5, "millisecond": "$b"}
UNFOLDED = {"$firstN": {"n": 3, "input": over_a("$map", **{"in": {"$max": [1.0, "$$this"]}})}}
SHORTCUTS = [
    (ARRAYS, [[]], [UNFOLDED]),
    (NUMBERS, NUMBERS, on(PAIR, "add subtract multiply divide mod gt eq max sum avg")),
    (NUMBERS, NUMBERS, on(["$a", "$b", "$a"], "add multiply")),
    (NUMBERS, NUMBERS, on([{"$multiply": PAIR}, 1], "round trunc add")),
    (NUMBERS + TEXTS, [[]], on("$a", "toInt toDouble toString toDecimal toBool round")),
    (NUMBERS + TEXTS, [[]], on(["$a", [1.0, "a", D("3")]], "in") + on(["$a", D("1.25")], "lte")),
    (TEXTS, TEXTS, on(PAIR, "concat split") + on("$a", "toUpper toLower strLenBytes strLenCP")),
    (TEXTS, [[]], on(["$a", 1, 2], "substrCP substrBytes") + on(["$a", 1, -1], "substrBytes")),
    (ARRAYS, ARRAYS, on(PAIR, "setUnion setIntersection setDifference setIsSubset setEquals")),
    (ARRAYS, ARRAYS, [*on(PAIR, "concatArrays"), {"$zip": {"inputs": PAIR}}]),
    (ARRAYS, [[]], on("$a", "size sum min max avg") + on("$a.n", "sum")),
    (NUMBERS[:4] + TEXTS, ARRAYS, on(PAIR, "in")),
    (ARRAYS, [[]], [over_a("$sortArray", sortBy=order) for order in (1, -1, {"n": -1})]),
    ([[2020, 1, 9999], *NUMBERS], [[1, 12, 7], *NUMBERS], on(PARTS, "dateFromParts")),
    (OBJECTS, OBJECTS, on(PAIR, "mergeObjects")),
    (TRUTHS, TRUTHS, on(PAIR, "and or ifNull") + on(["$a", "$b", 2], "cond and") + on("$a", "not")),
    (TRUTHS, TRUTHS, on(["$a", {"$toBool": "$b"}, "$b"], "cond and or")),
    (DATES, NUMBERS[:3], on({"startDate": "$a", "unit": "day", "amount": "$b"}, "dateSubtract")),
    (DATES, [[]], on({"date": "$a", "format": "%d.%m.%Y %%"}, "dateToString")),
    (
        ARRAYS,
        NUMBERS[:4],
        [
            over_a("$map", **{"in": ["$$this.n", "$b", "$$ROOT.b"]}),
            over_a("$map", **{"in": {"$let": {"vars": {"x": "$b"}, "in": ["$$x", "$$this"]}}}),
            over_a("$filter", cond={"$gt": ["$$this", "$b"]}),
            over_a("$filter", cond="$$this.n"),
            over_a("$reduce", initialValue="$b", **{"in": {"$add": ["$$value", "$$this"]}}),
            {
                "$let": {
                    "vars": {"x": "$b"},
                    "in": over_a("$map", **{"in": ["$$x", "$$this", "$b"]}),
                }
            },
            {"$let": {"vars": {"CURRENT": "$a", "y": 1}, "in": ["$n", "$$y", "$$ROOT.b"]}},
        ],
    ),
]


@pytest.mark.parametrize(
    ("firsts", "seconds", "spec"),
    [(firsts, seconds, spec) for firsts, seconds, specs in SHORTCUTS for spec in specs],
)
def test_a_column_gives_what_its_documents_give_one_by_one(firsts, seconds, spec):
    expression = compiled(spec)
    for first, second in product(firsts, seconds):
        documents = Column([{"a": a, "b": b} for a, b in zip(first, second or first)])
        one_by_one = outcome(list, map(expression.evaluate, documents))
        assert outcome(expression.column, documents) == one_by_one
