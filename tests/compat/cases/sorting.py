"""Sorts in find and in pipelines."""

from bson import MaxKey, MinKey, ObjectId, Regex, Timestamp

from mongoemu_storage.values.types import UNDEFINED, RepeatedName
from tests.compat.tables import INF, NAN, OID, D, L, date, find, pipeline

MIXED = [
    MaxKey(), 2, "b", None, [], [3, "a"], [[0]], [[]], [None], {"x": 1}, {}, True, OID, NAN,
    D("1.5"),
    L(2), -INF, date("2020-01-01"), Timestamp(1, 1), Regex("x"), b"x", UNDEFINED, MinKey(), "B",
]  # fmt: skip
COLUMNS = [
    MIXED, [2, 1.5, L(1), 2.0], [1.0, NAN, -1.0, NAN], [INF, -INF, 0.0, -0.0],
    ["b", "é", "B", "", "a"],
    [True, False, True], [OID, ObjectId(bytes(12))], [date("2021-01-01"), date("1960-01-01")],
]  # fmt: skip
NESTED = [
    {"a": a}
    for a in [
        {"x": 2, "y": 1}, [{"x": 1, "y": 9}, {"x": 3, "y": 0}], [{"x": 1, "y": 2}, {"y": 1}], 4, [],
        [5, {"x": 2}], [[{"x": 0}]], {"x": [4, 0]}, {"x": []}, [{"x": [7, -1]}, {"x": []}],
        [[6, 1], 2],
    ]
]  # fmt: skip
TIES = [{"a": n * 7 % 4, "b": n % 2} for n in range(20)]
UNAVAILABLE = ["textScore", "geoNearDistance"]
PATTERNS = [
    *({"a": way} for way in [0, 2, 1.0, 1.5, -1.9, L(-1), D("1"), D("1.5"), NAN, "1", True, None,
        [], {}, L(2**32 + 1)]),
    *({name: 1} for name in ["a.", ".a", "a..b", "$a", "a.$b", "a.$id", "a.$"]),
    *({"a": {"$meta": name}}
      for name in ["bad", 1, "sortKey", "indexKey", "searchScore"]),
    {"": 1}, {"a": {"x": 1}}, {"a": {"$meta": "randVal", "x": 1}}, {"a": 1, RepeatedName("a"): -1},
    {f"f{n}": 1 for n in range(33)},
]  # fmt: skip


def sorts(documents, pattern, limit=0, **options):
    stages = [{"$sort": pattern}, *[{"$limit": limit}] * bool(limit), {"$project": {"_id": 1}}]
    return [
        find(documents, {}, sort=pattern, limit=limit, projection={"_id": 1}, **options),
        pipeline(documents, stages, **options),
    ]


def column(values):
    return [{"a": value} for value in values]


_PAIRS = [
    *(sorts(column(values), {"a": way}) for values in COLUMNS for way in (1, -1)),
    *(sorts([*column(MIXED), {}], {"a": way, "_id": -1}, 5) for way in (1, -1)),
    *(sorts(column(values), {"a": 1}, collation={"locale": "en", "strength": 1})
      for values in COLUMNS[::4]),
    *(
        sorts(NESTED, pattern)
        for way in (1, -1)
        for pattern in [
            {"a.x": way}, {"a.0": way}, {"a.0.x": way}, {"a.1": way}, {"a.x.0": way},
            {"a.x": way, "a.y": 1}, {"a.y": -1, "a.x": way}, {"a": way, "a.x": 1}, {"m": way},
        ]
    ),
    *(sorts(TIES, pattern, limit) for pattern in ({"a": 1}, {"b": -1, "a": 1})
      for limit in (0, 1, 2, 3, 7, 20, 21)),
    sorts([{"a": [1], "b": [2]}], {"a": 1, "b": 1}),
    sorts([{"a": [], "b": []}], {"a": 1, "b": 1}),
    sorts([{"a": [{"x": [1], "y": [2]}]}], {"a.x": 1, "a.y": 1}),
    sorts([{"a": [{"0": 1}]}], {"a.0": 1}),
    *(sorts(column([2, 1]), pattern) for pattern in PATTERNS),
    # In a pipeline, mongod's message also names the step of its optimizer that noticed.
    *(sorts([{}], {"a": {"$meta": name}}, ignore=("errmsg",)) for name in UNAVAILABLE),
]  # fmt: skip
CASES = [case for pair in _PAIRS for case in pair]
