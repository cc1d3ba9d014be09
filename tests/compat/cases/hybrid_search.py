"""$rankFusion, $scoreFusion and $score, and the `$meta` fields that they provide."""

from tests.compat.tables import INF, NAN, SESSION, D, L, find, only, pipeline, script, update

BOOKS = [
    {"a": 3, "b": 0.25, "t": "red fox", "at": [1, 0], "s": "b"},
    {"a": 1, "b": -2, "t": "red red hen", "at": [0, 1], "s": "A"},
    {"a": 3, "b": L(7), "t": "blue fox", "at": [5, 5], "s": "a"},
    {"a": 2.5, "b": D("1.5"), "t": "hen", "at": [2, 2], "s": "B"},
    {"a": 0, "b": 0, "t": "fox fox red", "at": [9, 9], "s": ["c", "A"]},
]
INDEXES = [{"t": "text"}, {"at": "2d"}]
SCORE = {"$set": {"score": {"$meta": "score"}}}
DETAILS = {"$project": {"details": {"$meta": "scoreDetails"}}}
BY_SCORE = {"$sort": {"score": {"$meta": "score"}, "_id": 1}}
TEXT = {"$match": {"$text": {"$search": "red"}}}
SORTED = [{"$sort": {"a": 1}}]


def score(value="$a", **options):
    return {"$score": {"score": value, **options}}


def ranked(pipelines, **options):
    return {"$rankFusion": {"input": {"pipelines": pipelines}, **options}}


def scored(pipelines, normalization="none", **options):
    given = {"pipelines": pipelines, "normalization": normalization}
    return {"$scoreFusion": {"input": given, **options}}


def on_books(*stages, **options):
    return pipeline(BOOKS, list(stages), indexes=INDEXES, **options)


def aggregate(name, *stages, **options):
    return {"aggregate": name, "pipeline": list(stages), "cursor": {}, **options}


RANKINGS = [
    SORTED,
    [{"$sort": {"a": -1, "b": 1}}, {"$skip": 1}, {"$limit": 3}],
    [{"$sort": {"b": 1}}, {"$limit": 4}, {"$sort": {"a": 1}}, {"$match": {"a": {"$gt": 0}}}],
    [{"$sort": {"s": 1}}],
    [{"$sort": {"absent": 1}}],
    [{"$match": {"a": 99}}, *SORTED],
    [TEXT, {"$sort": {"s": {"$meta": "textScore"}}}],
    [TEXT, *SORTED],
    [{"$geoNear": {"near": [0, 0]}}, {"$limit": 4}],
]
SCORINGS = [
    [score()],
    [score("$b", scoreDetails=True), {"$limit": 4}],
    [score(1)],
    [{"$match": {"a": 99}}, score()],
    [TEXT],
    [TEXT, score({"$multiply": [{"$meta": "score"}, 2]})],
    [{"$geoNear": {"near": [0, 0]}}, score({"$meta": "geoNearDistance"})],
]
NORMALIZATIONS = ("none", "sigmoid", "minMaxScaler")

CASES = [
    on_books(ranked({"z": [{"$sort": {"b": -1}}, {"$limit": 2}], name: each}, **options), shown)
    for each in RANKINGS
    for name in ("a", "zz")
    for options, shown in (
        ({}, SCORE),
        ({"scoreDetails": True, "combination": {"weights": {name: 0.3}}}, DETAILS),
    )
]
CASES += [
    on_books(scored({"m": [{"$skip": 2}, score("$b")], name: each}, how, **options), shown)
    for each in SCORINGS
    for how in NORMALIZATIONS
    for name, options, shown in (
        ("a", {}, SCORE),
        ("z", {"scoreDetails": True, "combination": {"weights": {"z": 3}}}, DETAILS),
    )
]
CASES += [
    on_books(score(value, normalization=how, weight=0.5, scoreDetails=True), DETAILS)
    for value in ("$b", {"$add": ["$a", 1.5]}, 2, NAN, INF, None, "x", "$absent", "$at")
    for how in NORMALIZATIONS
]
CASES += [
    on_books(score(**{name: value}), SCORE)
    for name in ("weight", "normalization", "scoreDetails", "other")
    for value in (2, -0.5, 1.5, 0, NAN, D("0.5"), None, "x", True)
]
CASES += [
    on_books({name: spec})
    for name in ("$rankFusion", "$scoreFusion", "$score")
    for spec in (1, {}, {"input": 1}, {"input": {}}, {"input": {"pipelines": {"a": SORTED}}})
]
for fusion, good in ((ranked, SORTED), (scored, [score()])):
    CASES += [
        on_books(fusion({"a": each}))
        for each in (
            *(1, [], [1], [{}], [{"$x": 1}], [{"$limit": 1}], [*SORTED, score()]),
            [*good, {"$set": {"a": 1}}],
            [*good, {"$limit": 0}],
            [*good, {"$out": "d"}],
            [fusion({"a": good})],
            [{"$geoNear": {"near": [0, 0], "distanceField": "d"}}, *good],
            [{"$geoNear": 1}, *good],
            [{"$search": {"returnStoredSource": True}}],
        )
    ]
    CASES += [on_books(fusion({name: good})) for name in ("$a", "", "a.b", "A", "é")]
    CASES += [
        on_books(fusion({"aa": good, "ab": good, "ccc": good}, combination=combination), SCORE)
        for combination in (
            *(1, {}, {"method": "avg"}, {"method": "x"}, {"method": "expression"}),
            *({"weights": {"aa": weight}} for weight in (0, -1.5, NAN, INF, "x", None, D("2"))),
            {"weights": {"a": 1, "cc": 1}},
            {"weights": dict.fromkeys("wxyz", 1)},
        )
    ]
    both = fusion({"a": good, "b": [*good, {"$match": {"a": 3}}]})
    CASES += [
        on_books(*stages)
        for stages in (
            [fusion({})],
            [{"$limit": 1}, both],
            [both, DETAILS],
            [both, {"$match": {"a": {"$lt": 3}}}, {"$skip": 1}, SCORE],
            [both, *SORTED, BY_SCORE, {"$limit": 2}],
            [both, {"$group": {"_id": None, "best": {"$max": {"$meta": "score"}}}}],
            [both, {"$facet": {"page": [{"$limit": 1}, SCORE], "n": [{"$count": "n"}]}}],
            [{"$limit": 1}, {"$unionWith": {"coll": "c", "pipeline": [both, SCORE]}}],
            [{"$limit": 1}, {"$lookup": {"from": "c", "as": "r", "pipeline": [both, SCORE]}}],
            [fusion({"a": good, "b": [TEXT, *good]}), {"$set": {"s": {"$meta": "searchScore"}}}],
        )
    ]
    CASES += [
        on_books(both, apiVersion="1", apiStrict=True),
        script(aggregate(1, both)),
        script(aggregate("absent", both)),
        script(
            {"create": "v", "viewOn": "c", "pipeline": [{"$set": {"a": {"$abs": "$b"}}}]},
            aggregate("v", both, SCORE),
            {"create": "w", "viewOn": "c", "pipeline": [both]},
            {"create": "series", "timeseries": {"timeField": "t"}},
            aggregate("series", both),
            documents=BOOKS,
            drain=True,
        ),
        script(
            aggregate("c", both, lsid=SESSION, txnNumber=L(1), startTransaction=True)
            | {"autocommit": False},
            documents=BOOKS,
        ),
    ]
CASES += [
    on_books(
        scored(
            {"x": [score()], "y": [score("$b")]},
            combination={"method": "expression", "expression": each},
            scoreDetails=True,
        ),
        DETAILS,
    )
    for each in ({"$add": ["$$x", {"$multiply": ["$$y", 10]}]}, "$b", "x", None, "$$z")
]
CASES += [
    on_books(*stages)
    for stages in (
        [DETAILS],
        [BY_SCORE],
        [SCORE, score()],
        [TEXT, BY_SCORE, SCORE],
        [score(), BY_SCORE, {"$project": {"s": 1}}, {"$replaceWith": {"r": "$s"}}, SCORE],
        [score(), {"$group": {"_id": 1}}, SCORE],
        [score(), {"$count": "n"}, SCORE],
        [score(), {"$facet": {"a": []}}, SCORE],
        [score(), {"$facet": {"a": [score("$b"), SCORE]}}],
        [{"$facet": {"a": [score()]}}],
        [score(), {"$match": {"$expr": {"$gt": [{"$meta": "score"}, 2]}}}],
        [score(), {"$unionWith": {"coll": "c", "pipeline": [score("$b")]}}, SCORE],
        [scored({"a": [{"$match": {"$and": [TEXT["$match"]]}}]}), SCORE],
        [score(), {"$sort": {"s": {"$meta": "scoreDetails"}}}],
        [score(scoreDetails=True), score({"$meta": "score"}, weight=0.5), DETAILS],
        [score(), {"$unwind": "$at"}, {"$limit": 3}, SCORE],
        [{"$geoNear": {"near": [0, 0]}}, {"$project": {"d": {"$meta": "geoNearDistance"}}}],
    )
]
CASES += [
    on_books(
        ranked({"a": [{"$sort": {"s": 1}}]}), SCORE, collation={"locale": "en", "strength": 1}
    ),
    update([{"a": 1}], {}, [score(), SCORE]),
    script({"create": "v", "viewOn": "c", "pipeline": [score()]}),
    script({"create": "v", "viewOn": "c", "pipeline": [{"$facet": {"a": [score()]}}]}),
    on_books(score(), {"$unionWith": "c"}, SCORE, ignore=("errmsg",)),
    find(BOOKS, {}, projection={"s": {"$meta": "score"}}),
    find(
        BOOKS,
        TEXT["$match"],
        projection={"s": {"$meta": "score"}},
        sort=BY_SCORE["$sort"],
        indexes=INDEXES,
    ),
]
CASES = only(CASES, since="8.3")
CASES += [on_books(each) for each in (ranked({"a": SORTED}), scored({"a": [score()]}), score())]
CASES += [on_books({name: {}}) for name in ("$listExtensions", "$listMqlEntities")]
