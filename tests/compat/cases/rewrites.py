"""Where it shows that mongod reorders stages, and fetches only the fields that they need."""

from tests.compat.tables import find, pipeline, script

FAILS = {"$abs": "$s"}
ROWS = [{"k": 1, "s": 1, "w": []}, {"k": 2, "s": "x", "w": []}]


def join(local="k", into="w"):
    return {"$lookup": {"from": "none", "localField": local, "foreignField": "k", "as": into}}


# A document that a `$match` drops early does not meet the error.
CASES = [
    pipeline(ROWS, [{"$group": {"_id": key, "r": {"$sum": FAILS}}}, {"$match": query}])
    for key, query in (
        ("$k", {"_id": 1}),
        ("$k", {"_id": {"$exists": False}}),
        ("$k", {"$expr": {"$lt": ["$_id", 2]}}),
        ("$k.x", {"_id": 1}),
        (None, {"$expr": False}),
        ({"a": "$k", "b": "$s"}, {"$or": [{"_id.a": 1}, {"_id.b": 1}]}),
    )
]
CASES += [
    pipeline(ROWS, [{"$set": {"r": FAILS, "o.y": 1, "to": "$k"}}, *between, {"$match": query}])
    for between, query in (
        ([{"$unionWith": "c"}], {"k": 1}),
        ([{"$redact": "$$KEEP"}], {"k": 1}),
        ([{"$redact": "$$KEEP"}], {"k": {"$ne": 2}}),
        ([], {"$nor": [{"to": 2}]}),
        ([], {"o.x": 1}),
        ([], {"o.0": 1}),
    )
]
CASES += [
    pipeline(ROWS, [{"$set": {"o.0": FAILS}}, {"$match": {"o.y": 1}}]),
    pipeline(ROWS, [{"$project": {"r": FAILS}}, {"$match": {"r": 1}}, {"$limit": 1}]),
]
CASES.append(pipeline(ROWS, [{"$set": {"w.x": "$k"}}, {"$match": {"w.x": 1}}]))

# A `$sort` goes ahead, which shows in its ties, or is dropped for a later one.
TIED = [{"k": n % 2, "v": [1, 2, 3]} for n in range(6)]
CASES += [
    pipeline(TIED, [{"$unwind": "$v"}, last])
    for last in (
        {"$sort": {"k": 1}},
        {"$densify": {"field": "k", "range": {"step": 1, "bounds": "full"}}},
    )
]
CASES.append(
    pipeline(
        [{"v": [], "w": []}],
        [
            {"$sort": {"v": 1, "w": 1}},
            {"$fill": {"sortBy": {"_id": 1}, "output": {"m": {"method": "locf"}}}},
        ],
    )
)

WINDOW = {"sortBy": {"_id": 1}, "output": {"r": {"$sum": FAILS, "window": {"documents": [0, 0]}}}}
CASES += [
    pipeline(
        [ROWS[0], *ROWS], [{"$setWindowFields": WINDOW}, {"$sort": {"_id": 1}}, {"$limit": 1}]
    ),
    *(
        pipeline(ROWS[::-1], [*first, {"$set": {"r": FAILS}}, join(), {"$skip": 1}])
        for first in ([], [{"$unwind": "$k"}])
    ),
    pipeline(ROWS, [{"$set": {"r": FAILS}}, {"$unset": "w.x"}, {"$match": {"$expr": "$w.1.x"}}]),
    pipeline(ROWS, [{"$group": {"_id": None}}, {"$replaceWith": 1}]),
    pipeline(ROWS, [{"$count": "n"}, {"$group": {"_id": {"$strLenBytes": "$n"}}}]),
]
CASES += [  # only a field of that name is fetched for a position
    pipeline(
        [{"v": [0, 2]}, {"v": [0, 1]}], [{"$unset": "z"}, {"$sort": {"v.1": 1, "_id": 1}}, *after]
    )
    for after in ([], [{"$project": {"_id": 1}}])
]
BY_SCORE = {"$sort": {"score": {"$meta": "textScore"}}}
CASES += [pipeline(ROWS, [first, BY_SCORE]) for first in ({"$match": {"k": 1}}, {"$limit": 1})]

# The places of fields.
PLACES = [{"w": 1, "o": {"x": 1, "y": 2}, "e": [], "v": [1], "b": 1}]
NUMBERED = {"$unwind": {"path": "$v", "includeArrayIndex": "o.x"}}
CASES += [
    pipeline(PLACES, stages)
    for stages in (
        [NUMBERED, {"$project": {"b": 1, "o.x": 1}}],
        [NUMBERED, {"$project": {"b": 1, "o.x": 1, "o.y": 1}}],
        [join(), {"$unionWith": "none"}, {"$project": {"o.x": 1, "w.y": 1}}],
        [{"$project": {"w.x": 1, "b": 1, "r": "$b"}}, {"$set": {"w": 2}}],
        [{"$unwind": {"path": "$e", "preserveNullAndEmptyArrays": True}}, join("e", "e")],
        [{"$replaceWith": {"x": "$none", "y": "$b"}}, {"$set": {"x": 1}}],
        [{"$project": {"w.x": 1, "b": 1}}, {"$set": {"w": 2}}],
        [{"$set": {"o.x": "$none"}}, {"$set": {"o.x": 3}}],
        [{"$set": {"z": 1}}, {"$unset": "o.x"}, NUMBERED],
        [join(), {"$set": {"o.a.b": "$b"}}, {"$replaceWith": "$e"}],
        [{"$set": {"z": 1}}, {"$unset": "o.x"}, join(), {"$set": {"o.x": 3}}],
        [{"$set": {"o": "$none"}}, {"$unset": "o.x"}, {"$set": {"o": 3}}],
        [{"$project": {"new.x": 1, "r": "$b"}}, {"$set": {"new": 2}}],
        [{"$unionWith": "none"}, {"$unset": "w"}, {"$set": {"w": 2}}],
        [{"$replaceWith": "$o.x"}],
        [{"$project": {"o.y": 0, "_id": 1}}, {"$replaceWith": "$o.x"}],
        [{"$count": "n"}, {"$replaceWith": 1}],
        [{"$limit": 1}, {"$sort": {"b": 1}}, {"$replaceWith": 1}],
        [{"$set": {"r": "$b"}}, {"$replaceWith": "$w"}],
    )
]

CASES.append(  # the projection is parsed before the filter's constants are folded
    find(ROWS, {"$expr": {"$abs": "x"}}, projection={"w": 1, "w.x": 1})
)

# A filter that always matches is still a filter: the index's keys are not used.
CASES.append(
    script(
        {"distinct": "c", "key": "v", "query": {"a": {"$nin": []}}},
        documents=[{"v": []}, {"v": [1]}, {}],
        indexes=[{"v": 1}],
    )
)
