"""What only shows where stages, operators or indexes meet: a case for each kind of difference."""

from tests.compat.tables import NAN, D, date, expression, find, pipeline, script, update

ROW = [{"a": 1, "b": 2, "o": {"x": 1}, "v": [], "t": date("2021-01-03")}]
RATIO = {"$divide": [1, {"$subtract": ["$_id", 2]}]}
FAILING = {"$abs": "$o"}


def top(output, **sort):
    return {"$top": {"output": output, "sortBy": sort}}


def join(name):
    return {"$lookup": {"from": "c", "pipeline": [{"$project": {"_id": 1}}], "as": name}}


def numbered(name):
    return {"$setWindowFields": {"sortBy": {"_id": 1}, "output": {name: {"$rank": {}}}}}


FIELD_ORDERS = [
    *(
        [writer, {"$project": {"a": 1, "b": 1}}]
        for writer in (
            *({"$set": {"a": 5}}, {"$set": {"a": {"$add": ["$a", 1]}}}, {"$set": {"_id": 5}}),
            *(join("a"), numbered("a"), {"$unwind": {"path": "$b", "includeArrayIndex": "a"}}),
        )
    ),
    [
        {"$match": {"a": 1}},
        {"$set": {"a": 5}},
        {"$match": {"a": 5}},
        {"$project": {"a": 1, "b": 1}},
    ],
    [{"$project": {"a": "$none", "c": "$b"}}, {"$set": {"a": 1}}],
    *(
        [{"$set": {"a": "$$REMOVE"}}, then]
        for then in ({"$set": {"a": 5}}, join("a"), numbered("a"))
    ),
    [{"$set": {"a": "$$REMOVE"}}, {"$sort": {"b": 1}}, {"$set": {"a": "$none"}}],
    [{"$set": {"a": "$$REMOVE"}}, {"$set": {"r": "$$ROOT"}}, {"$unset": "a"}],
    [{"$set": {"o": "$none"}}, {"$set": {"o.z": 1}}],
    [{"$unset": "a"}, {"$unset": "b"}, {"$set": {"b": 5, "a": 5}}],
    [{"$set": {"c": 1}}, {"$unset": ["a", "none"]}, {"$set": {"z": 1, "none": 1, "a": 5}}],
    [{"$unwind": {"path": "$v", "preserveNullAndEmptyArrays": True}}, {"$set": {"v": 1}}],
    [{"$group": {"_id": 1, "x": top("$a", a=1), "n": {"$sum": 1}, "y": top("$b", a=1)}}],
]

BEFORE_A_GROUP = [
    *({"$match": query} for query in ({"_id": 1}, {"_id": {"$eq": 1}}, {"a": {"$type": "int"}})),
    *({"$match": query} for query in ({"a": {"$bitsAllSet": 1}}, {"$expr": {"$type": "$a"}})),
    *({"$project": {"o": 1, "z": value}} for value in ("$a", {"$size": "$v"})),
    *({"$set": {"z": 1}}, {"$sort": {"v.0": 1}}, {"$limit": 1}, {"$unset": "a"}, join("j")),
]
GROUP_KEYS = [
    *({"$isoWeekYear": "$t"}, {"$setEquals": ["$none", "$v"]}, {"$setIsSubset": ["$none", "$v"]}),
    *(
        {"$toUpper": "$v"},
        {"$trim": {"input": "$a"}},
        {"$tsSecond": "$a"},
        {"$round": ["$a", "$o"]},
    ),
    *({"$indexOfCP": ["a", "$none"]}, {"$indexOfCP": ["a", "a", "$o"]}, {"$range": [0, 1, "$o"]}),
    {"$dateDiff": {"startDate": "$t", "endDate": "$a", "unit": "day"}},
    {"$dateAdd": {"startDate": "$t", "unit": "day", "amount": 1, "timezone": "$a"}},
    {"$dateFromParts": {"year": 2020, "month": "$o"}},
    {"$concat": ["$a", {"$toString": 1}]},
]

OPERANDS = [
    {"$toHashedIndexKey": {"$abs": "x"}},
    {"$maxN": {"input": [], "n": {"$abs": "x"}}},
    {"$first": {"$median": {"input": 2, "method": "approximate"}}},
    {"$dateAdd": {"startDate": "$none", "amount": FAILING, "unit": "day"}},
    {"$bitAnd": [2.5, "$none"]},
    {"$dateDiff": {"startDate": "$none", "endDate": FAILING, "unit": "day"}},
    {"$dateFromParts": {"year": FAILING, "hour": "$none"}},
    {"$getField": {"field": 1, "input": FAILING}},
    {"$setField": {"field": "x", "input": 1, "value": {"$abs": "x"}}},
    {"$maxN": {"input": FAILING, "n": 0}},
    {"$median": {"input": NAN, "method": "approximate"}},
    {
        "$setField": {
            "field": "a",
            "value": 5,
            "input": {"$unsetField": {"field": "a", "input": "$$ROOT"}},
        }
    },
]

SPARSE = [{"a": 1, "b": 2}, {"b": 3}, {"a": 4}, {"w": [{"x": 1}], "b": 3}]
KEYS = {"a": 1, "b": 1, "_id": 0}
ON_INDEXES = [
    find(SPARSE, {"a": 1, "b": 2}, projection=KEYS, indexes=[{"b": 1, "a": 1}]),
    *(
        find(SPARSE, {"b": condition}, projection=KEYS, indexes=[{"b": 1, "a": 1}])
        for condition in ({"$gt": 0}, None, 3)
    ),
    pipeline(SPARSE, [{"$sort": {"b": 1}}, {"$project": KEYS}], indexes=[{"b": 1, "a": 1}]),
    pipeline(SPARSE, [{"$match": {"_id": {"$gt": 3}}}, {"$set": {"k": {"$meta": "indexKey"}}}]),
    script({"distinct": "c", "key": "w.x"}, documents=SPARSE, indexes=[{"w.x": 1}]),
]

PARTITIONED = [{"k": 1, "n": D("1")}, {"k": 2, "n": 1}]
MEAN = {"r": {"$expMovingAvg": {"input": "$n", "N": 2}}}
BOX = {"$geoWithin": {"$box": [[0, 0], [9, 9]]}}

OTHERS = [
    pipeline([{}, {"v": [2]}], [{"$group": {"_id": 1, "r": top("$_id", **{"v.1": 1, "_id": 1})}}]),
    *(
        pipeline(ROW, [stage, {"$match": {"$expr": False}}])
        for stage in ({"$facet": {"f": []}}, {"$unionWith": "c"})
    ),
    pipeline(
        [{"v": [1, 9]}, {"v": [2]}],
        [{"$group": {"_id": 1, "r": top("$_id", **{"v.1": 1, "_id": 1})}}],
    ),
    pipeline(
        ROW, [{"$match": {"_id": 1}}, {"$group": {"_id": FAILING}}], collation={"locale": "en"}
    ),
    find(ROW, {"$expr": "$a"}, projection={"v.$": "x"}),
    pipeline([{}, {}], [{"$set": {"r": RATIO, "k": "$_id"}}, {"$match": {"k": 1}}]),
    pipeline([{"a": "y"}, {"a": "x"}, {"a": "y"}], [{"$group": {"_id": "$a"}}], unordered=True),
    pipeline([{"a": [1], "b": [1]}], [{"$sort": {"a": 1, "b": 1}}, numbered("r")]),
    pipeline(
        [{}, {"w": []}],
        [{"$set": {"z": 1}}, {"$group": {"_id": 1, "r": top("$_id", **{"w.y": 1, "_id": 1})}}],
    ),
    pipeline(
        ROW,
        [
            {
                "$bucketAuto": {
                    "groupBy": "$a",
                    "buckets": 1,
                    "output": {"r": {"$mergeObjects": "$v"}},
                }
            }
        ],
    ),
    pipeline(
        PARTITIONED,
        [{"$setWindowFields": {"partitionBy": "$k", "sortBy": {"_id": 1}, "output": MEAN}}],
    ),
    find(ROW, {"$expr": "$a"}, projection={"v.$": 1}),
    find(ROW, {"$expr": {"$setIsSubset": ["$none", [1]]}}),
    update(ROW, {"a": {"$mod": []}}, {"$inc": {"a": "x"}}),
    update(ROW, {"$expr": "$a"}, {"$inc": {"a": "x"}}, upsert=True),
    update(ROW, {}, [{}]),
    update(ROW, {}, {"$set": {"v.$[i]": 1}}, arrayFilters=[{"i": {"$all": []}}]),
    script(
        {"findAndModify": "c", "update": {"$set": {"a": 2}}, "fields": {"v.$": 1}, "new": True},
        documents=ROW,
    ),
    *(
        script(
            {"create": "v", "validator": rule}, {"insert": "v", "documents": [{"_id": 1, "p": p}]}
        )
        for rule, p in (({"p": BOX}, [20, 20]), ({"p": BOX}, "x"), ({"$expr": {"$abs": "x"}}, 1))
    ),
]

CASES = [
    *(pipeline(ROW, stages) for stages in FIELD_ORDERS),
    *(pipeline(ROW, [stage, {"$group": {"_id": FAILING}}]) for stage in BEFORE_A_GROUP),
    *(pipeline(ROW, [{"$group": {"_id": key}}]) for key in GROUP_KEYS),
    *(expression(spec, ROW[0]) for spec in OPERANDS),
    *ON_INDEXES,
    *OTHERS,
]
