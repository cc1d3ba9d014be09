"""Geospatial indexes, operators and the `$geoNear` stage."""

from cmath import rect, tau

from tests.compat.tables import INF, NAN, D, L, date, find, matching, pipeline, script, update

SPHERE, FLAT = {"g": "2dsphere"}, {"g": "2d"}
UNSTABLE = ("queryHash", "planCacheKey", "planCacheShapeHash", "optimizationTimeMillis")
LIST = {"listIndexes": "c"}


def shape(kind, coordinates, **more):
    return {"type": kind, "coordinates": coordinates, **more}


def point(x, y):
    return shape("Point", [x, y])


def ring(left, bottom, right, top):
    return [[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]]


def polygon(*rings, **more):
    return shape("Polygon", list(rings), **more)


def crs(name):
    return {"type": "name", "properties": {"name": name}}


def collection(*members):
    return {"type": "GeometryCollection", "geometries": list(members)}


STRICT = crs("urn:x-mongodb:crs:strictwinding:EPSG:4326")
SQUARE = ring(0, 0, 10, 10)
PAIRS = [[1, 1], [2.5, 3], [-4, 7.25], [5, 5.5], [11, 0.5], [179.5, 2], [-179, 1], [30, 89], [0, 0]]
LEGACY = [
    *({"g": pair, "k": n % 2} for n, pair in enumerate(PAIRS)),
    *({"g": {"x": 6, "y": 2}}, {"g": None}, {"k": 1}),
]
SEVERAL = [*LEGACY, {"g": [[20, 20], [3, 1]]}]
SHAPES = [
    *({"g": point(*pair), "k": n % 2} for n, pair in enumerate(PAIRS)),
    *({"g": [7, 2]}, {"g": {"x": 3, "y": 1}}, {"g": None}, {"g": []}, {"k": 1}),
    {"g": shape("LineString", [[1, 2], [8, 3]])},
    {"g": shape("LineString", [[-5, 5], [15, 6]])},
    {"g": polygon(ring(2, 2, 4, 4))},
    {"g": polygon(ring(-20, -20, 20, 25), ring(-12, -12, 13, 13))},
    {"g": polygon(SQUARE)},
    {"g": polygon(ring(175, -3, -175, 4))},
    {"g": shape("MultiPoint", [[1, 1.5], [40, 40]])},
    {"g": shape("MultiLineString", [[[1, 3], [2, 3.5]], [[8, 8], [9, 9]]])},
    {"g": shape("MultiPolygon", [[ring(6, 6, 7, 7)], [ring(50, 50, 51, 51)]])},
    {"g": collection(point(9, 1), shape("LineString", [[7, 1], [8, 1]]))},
]
GEOMETRIES = [
    *(point(1, 1), point(3, 3), point(10, 10), point(5, 0), point(0, 5), point(180, 0), [1, 1]),
    *(
        shape("LineString", line)
        for line in ([[0, 0], [10, 0]], [[3, -30], [3, 30]], [[8, 3], [30, 3]])
    ),
    *(polygon(SQUARE), polygon(SQUARE[::-1]), polygon(SQUARE, ring(1.5, 1.5, 4.5, 4.5))),
    *(polygon(ring(170, -10, -170, 10)), polygon([[0, 80], [120, 80], [-120, 80], [0, 80]])),
    *(
        polygon(ring(10, 0, 12, 10)),
        polygon(ring(-1, -1, 11, 11)),
        polygon(ring(2.5, 2.5, 3.5, 3.5)),
    ),
    *(polygon(loop, crs=STRICT) for loop in (ring(-1, -1, 11, 11), ring(-1, -1, 11, 11)[::-1])),
    shape("MultiPoint", [[1, 1], [50.5, 50.5]]),
    shape("MultiLineString", [[[3, 0], [3, 5]], [[170, 0], [-170, 0]]]),
    shape("MultiPolygon", [[ring(0.5, 0.5, 9.5, 9.5)], [ring(35, 35, 55, 55)]]),
    collection(point(1, 1), polygon(ring(5.5, 0.5, 9.5, 9.5))),
]
BAD_GEOMETRIES = [
    *(
        point(*pair)
        for pair in ([181, 0], [0, -90.123456789], [NAN, 0], [INF, 0], ["1", 1], [1, None])
    ),
    *(
        shape("Point", value)
        for value in ([], [1], [1, 2, 3], [1, 2, "x"], {"x": 1, "y": 2}, 1, None)
    ),
    *(
        {"type": "Point"},
        {"coordinates": [1, 2]},
        shape("point", [1, 2]),
        shape(1, [1, 2]),
        {},
        1,
        "x",
    ),
    *(
        [1],
        [1, 2, 3],
        [1, "x"],
        ["x", 1],
        [200, 0],
        [NAN, 1],
        {"x": 1, "y": 2, "z": 3},
        [[1, 2], 3],
        [D("1"), L(2)],
    ),
    *(
        shape("Point", [1, 2], crs=value)
        for value in (
            1,
            {},
            {"type": "name"},
            crs(1),
            crs("x"),
            crs("EPSG:4326"),
            STRICT,
        )
    ),
    *(
        shape("LineString", value)
        for value in (1, [], [1, 2], [[1, 2]], [[1, 2], [1, 2]], [[0, 0], [180, 0]])
    ),
    *(
        shape("Polygon", value)
        for value in (1, [], [1], [[]], SQUARE, [SQUARE[:-1]], [[[0, 0], [1, 1], [0, 0]]])
    ),
    polygon([[0, 0], [4, 4], [4, 0], [0, 4], [0, 0]]),
    polygon([[0, 0], [4, 0], [2, 2], [4, 4], [0, 4], [2, 2], [0, 0]]),
    *(
        polygon(SQUARE, hole)
        for hole in (
            ring(20, 20, 21, 21),
            ring(5, 5, 15, 6),
            SQUARE,
            [[0, 0], [10, 0], [5, 5], [0, 0]],
        )
    ),
    polygon(SQUARE, ring(1, 1, 8, 8), ring(2, 2, 3, 3)),
    polygon(SQUARE, ring(1, 1, 5, 5), ring(4, 4, 6, 6)),
    *(
        polygon(*rings, crs=STRICT)
        for rings in ([SQUARE], [SQUARE, ring(1, 1, 2, 2)], [SQUARE[:2] + SQUARE[:1]])
    ),
    *(
        shape(f"Multi{kind}", value)
        for kind in ("Point", "LineString", "Polygon")
        for value in (1, [], [1])
    ),
    *(
        collection(),
        collection(1),
        collection({}),
        collection(collection(point(1, 1))),
        {"type": "GeometryCollection"},
    ),
]
REGIONS = [
    *({"$box": box} for box in ([[0, 0], [5, 5.5]], [[6, 6], [1, 1]], [[-500, -500], [500, 1]])),
    *({"$center": circle} for circle in ([[0, 0], 4], [[1, 1], 0], [[178, 0], 10])),
    *({"$polygon": points} for points in (SQUARE, [[0, 0], [6, 6], [6, 0]])),
    *(
        {"$centerSphere": cap}
        for cap in (
            [[0, 0], 0.1],
            [[5, 5], 0.2],
            [[180, 0], 0.05],
            [[0, 90], 0.1],
            [[1, 1], 0],
            [[0, 0], 2],
            [[0, 0], 4],
        )
    ),
]
BAD_REGIONS = [
    *(1, [], {}, {"$x": 1}, {"$x": []}, {"$box": 1}, {"$uniqueDocs": True}),
    *(
        {"$box": box}
        for box in ([], [[0, 0]], [[0, 0], [1, 1], [2, 2]], [[0, 0, 0], [1, 1]], [1, 2])
    ),
    *(
        {name: circle}
        for name in ("$center", "$centerSphere")
        for circle in (
            [],
            [[0, 0]],
            [[0, 0], -1],
            [[0, 0], "1"],
            [[0, 0], NAN],
            [[0, 0], INF],
            [[0, 0], 1, 2],
            [[200, 0], 1],
            [point(0, 0), 1],
        )
    ),
    *({"$polygon": points} for points in ([], [[0, 0], [1, 1]], [1, 2, 3])),
    *({**REGIONS[0], **more} for more in (REGIONS[3], {"$uniqueDocs": True})),
    {"$uniqueDocs": True, **REGIONS[0]},
]
HERE = point(1.5, 0.25)
NEARS = [
    *(
        {name: where}
        for name in ("$near", "$nearSphere")
        for where in (
            [1.5, 0.25],
            HERE,
            {"$geometry": HERE},
            [-179.9, 0],
            [1.5, 0.25, 4],
            [200, 0],
            {"$geometry": HERE, "$minDistance": 200000, "$maxDistance": 700000},
        )
    ),
    *(
        {"$near": [1.5, 0.25], "$maxDistance": 5, "$minDistance": 1},
        {"$maxDistance": 0.1, "$nearSphere": [1.5, 0.25]},
    ),
    *(
        {"$near": HERE, "$maxDistance": 300000},
        {"$geoNear": [1.5, 0.25]},
        {"$near": {"$geometry": point(1, 1), "$maxDistance": 0}},
    ),
]
BAD_NEARS = [
    *(
        {"$near": where}
        for where in (1, [], [1], {}, [1, 1, -1], ["a", 1], point(200, 0), polygon(SQUARE))
    ),
    *(
        {"$near": {"$geometry": where}}
        for where in (1, [1, 1], point(200, 0), polygon(SQUARE), {"coordinates": [1, 1]})
    ),
    *(
        {"$near": [1, 1], name: value}
        for name in ("$minDistance", "$maxDistance")
        for value in (-1, "1", NAN)
    ),
    *(
        {"$near": {"$geometry": HERE, name: value}}
        for name in ("$minDistance", "$maxDistance", "$x")
        for value in (-1, "1", INF)
    ),
    *({"$near": {"$geometry": HERE}, name: 1} for name in ("$maxDistance", "$gt")),
    *(
        {"$maxDistance": 1},
        {"$minDistance": 1},
        {"$gt": 1, "$near": [1, 1]},
        {"$not": {"$near": HERE}},
        {"$elemMatch": {"$near": HERE}},
    ),
    *(
        {"$geoWithin": REGIONS[0], "$ne": 1},
        {"$ne": 1, "$geoWithin": REGIONS[0]},
        {"$within": REGIONS[0]},
    ),
    *({"$not": {"$geoWithin": REGIONS[0]}}, {"$elemMatch": {"$geoWithin": REGIONS[0]}}),
]
NEAR = {"g": {"$nearSphere": [1.5, 0.25]}}
META = {"d": {"$meta": "geoNearDistance"}, "p": {"$meta": "geoNearPoint"}}
PLACES = [
    *({"filter": {name: [NEAR, {"k": 1}]}} for name in ("$and", "$or", "$nor")),
    *(
        {"filter": {"$or": [NEAR]}},
        {"filter": {"$and": [NEAR, NEAR]}},
        {"filter": {"h": NEAR["g"]}},
    ),
    *(
        {"filter": NEAR, **options}
        for options in (
            {"sort": {"_id": -1}},
            {"sort": {"$natural": 1}},
            {"hint": {"$natural": 1}},
            {"hint": "index0"},
            {"hint": "_id_"},
            {"skip": 1, "limit": 2},
            {"projection": META},
            {"tailable": True},
        )
    ),
    *({"filter": {"k": 1}, "sort": {"_id": 1}}, {"filter": {"g": [1, 1]}}, {"projection": META}),
]
STAGE = {"near": [1.5, 0.25], "distanceField": "d"}
STAGE_OPTIONS = [
    *(
        {},
        {"spherical": True},
        {"near": HERE},
        {"near": HERE, "includeLocs": "a.b", "distanceField": "k.d"},
    ),
    *(
        {"spherical": True, "distanceMultiplier": 6371, "maxDistance": 0.1, "minDistance": 0.02},
        {"includeLocs": "l"},
    ),
    *(
        {"near": HERE, "maxDistance": 500000, "query": {"k": 1}},
        {"near": point(-180, 80)},
        {"key": "g", "maxDistance": 3},
    ),
]
BAD_OPTIONS = [
    *(
        {"near": value}
        for value in (
            1,
            None,
            [],
            [1],
            [200, 0],
            {"x": 1, "y": 1},
            "$g",
            point(0, 99),
            polygon(SQUARE),
            {"$literal": [1, 1]},
            {"$geometry": HERE},
        )
    ),
    *(
        {name: value}
        for name in ("distanceField", "includeLocs", "key")
        for value in (1, None, "", "$a", "h")
    ),
    *(
        {name: value}
        for name in ("maxDistance", "minDistance", "distanceMultiplier")
        for value in (-1, "1", None, NAN, {"$add": [0, 0.1]}, "$k")
    ),
    *(
        {"query": value}
        for value in (
            1,
            None,
            NEAR,
            {"$x": 1},
            {"$text": {"$search": "a"}},
            {"$expr": "$k"},
            {"$where": "true"},
            {"g": {"$ne": [1, 1]}},
        )
    ),
    *({name: 1} for name in ("limit", "num", "start", "collation", "uniqueDocs", "x")),
    *({"spherical": value} for value in ("x", None, 0)),
]
SPECS = [
    *(
        {"key": key}
        for key in (
            SPHERE,
            FLAT,
            {"k": 1, **SPHERE, "z": -1},
            {**SPHERE, "h": "2dsphere"},
            {**FLAT, "k": 1},
            {"k": 1, **FLAT},
            {**FLAT, "h": "2d"},
        )
    ),
    *({"key": SPHERE, "2dsphereIndexVersion": version} for version in (1, 2, 3.0, 4, 2.5, "3")),
    *(
        {"key": SPHERE, **levels}
        for levels in (
            {"coarsestIndexedLevel": -1},
            {"finestIndexedLevel": 31},
            {"finestIndexedLevel": 2, "coarsestIndexedLevel": 5},
            {"finestIndexedLevel": 20.0},
        )
    ),
    *(
        {"key": FLAT, **options}
        for options in (
            {"bits": 0},
            {"bits": 33},
            {"bits": 20.5},
            {"min": -5, "max": 500},
            {"min": 5, "max": 5},
            {"min": 200},
            {"max": INF},
        )
    ),
    *(
        {"key": key, **options}
        for key in (SPHERE, FLAT)
        for options in (
            {"collation": {"locale": "en"}},
            {"unique": True, "sparse": True, "background": True},
        )
    ),
]


def create(spec):
    return {"createIndexes": "c", "indexes": [{"name": "i", **spec}]}


def writing(index, *documents):
    return script(
        {
            "insert": "c",
            "documents": [{"_id": n, **d} for n, d in enumerate(documents)],
            "ordered": False,
        },
        indexes=[index],
    )


def near_stage(documents, index, options, *stages):
    return pipeline(documents, [{"$geoNear": {**STAGE, **options}}, *stages], indexes=[index])


SETUPS = [(SEVERAL, FLAT), (LEGACY, SPHERE), (SHAPES[:17], SPHERE)]
CASES = [
    *(
        matching(documents, {"g": test}, indexes=indexes, unordered=True)
        for documents, indexes in [
            (SEVERAL, []),
            (SEVERAL, [FLAT]),
            (SHAPES, []),
            (SHAPES, [SPHERE]),
        ]
        for test in (
            *(
                {name: {"$geometry": each}}
                for name in ("$geoWithin", "$geoIntersects")
                for each in GEOMETRIES
            ),
            *({"$geoWithin": region} for region in REGIONS),
        )
    ),
    *(matching(LEGACY, {"g": {"$geoIntersects": {"$geometry": each}}}) for each in BAD_GEOMETRIES),
    *(matching(LEGACY, {"g": {"$geoWithin": region}}) for region in BAD_REGIONS),
    *(
        matching(LEGACY, {"g": {"$geoIntersects": region}})
        for region in (REGIONS[0], REGIONS[8], {})
    ),
    matching(
        [{"g": each} for each in BAD_GEOMETRIES],
        {"g": {"$geoWithin": {"$centerSphere": [[0, 0], 1]}}},
    ),
    matching(
        [{"g": each} for each in BAD_GEOMETRIES],
        {"g": {"$geoWithin": {"$box": [[0, 0], [300, 9]]}}},
    ),
    *(
        find(documents, {"g": test}, projection={"_id": 1, "d": META["d"]}, indexes=[index])
        for documents, index in SETUPS
        for test in NEARS
        if (index, test) != (FLAT, {"$nearSphere": [-179.9, 0]})
    ),
    *(matching(LEGACY, {"g": test}, indexes=[SPHERE], unordered=True) for test in BAD_NEARS),
    *(
        find(LEGACY, {}, **{"projection": {"_id": 1}, **options}, indexes=[index])
        for index in (FLAT, {"k": 1, **SPHERE}, SPHERE)
        for options in PLACES
        if "k" not in index or "hint" not in options
    ),
    *(
        matching(documents, {"g": test})
        for documents in (LEGACY, None)
        for test in (NEARS[0], NEARS[2])
    ),
    *(
        near_stage(documents, index, options, {"$unset": "g"})
        for documents, index in SETUPS
        for options in STAGE_OPTIONS
    ),
    *(
        near_stage(
            SHAPES, SPHERE, {"near": point(x, 14.5)}, {"$project": {"d": 1}}, {"$sort": {"_id": 1}}
        )
        for x in (3, -100)
    ),
    *(near_stage(LEGACY[:3], SPHERE, {"spherical": True, **options}) for options in BAD_OPTIONS),
    *(
        pipeline(LEGACY[:3], stages, indexes=[FLAT], let={"p": [2, 2]})
        for stages in (
            *(
                [{"$geoNear": spec}]
                for spec in (
                    1,
                    [],
                    {},
                    {"near": [1, 1]},
                    {"distanceField": "d"},
                    {**STAGE, "near": "$$p"},
                )
            ),
            [{"$limit": 1}, {"$geoNear": STAGE}],
            [{"$match": {}}, {"$geoNear": STAGE}],
            [{"$facet": {"f": [{"$geoNear": STAGE}]}}],
            [{"$geoNear": STAGE}, {"$match": {"d": {"$gt": 1}}}, {"$limit": 1}, {"$project": META}],
            [{"$match": NEAR}],
            [
                {
                    "$lookup": {
                        "from": "c",
                        "as": "r",
                        "let": {"q": "$g"},
                        "pipeline": [
                            {"$geoNear": {**STAGE, "near": "$$q"}},
                            {"$skip": 1},
                            {"$limit": 1},
                        ],
                    }
                }
            ],
        )
    ),
    *(
        pipeline(LEGACY[:3], [{"$geoNear": {**STAGE, "spherical": True}}], indexes=indexes)
        for indexes in (
            [],
            [FLAT, SPHERE],
            [FLAT, {"h": "2d"}],
            [SPHERE, {"h": "2dsphere"}],
            [{**SPHERE, "h": "2dsphere"}],
        )
    ),
    pipeline(None, [{"$geoNear": STAGE}]),
    update(LEGACY[:3], NEAR, {"$set": {"g": [50, 50]}}, indexes=[FLAT]),
    update(LEGACY[:1], {}, {"$set": {"g": [500, 50]}}, indexes=[SPHERE]),
    script(
        {"count": "c", "query": NEAR},
        {"distinct": "c", "key": "k", "query": NEAR},
        {"findAndModify": "c", "query": NEAR, "remove": True},
        {"delete": "c", "deletes": [{"q": NEAR, "limit": 0}]},
        documents=LEGACY,
        indexes=[SPHERE],
    ),
    *(script(create(spec), LIST, documents=[]) for spec in SPECS),
    *(script(create({"key": key}), documents=[{"g": [500, 0]}]) for key in (SPHERE, FLAT)),
    *(writing(SPHERE, {"g": each}) for each in BAD_GEOMETRIES),
    *(
        writing(FLAT, {"g": each})
        for each in (
            1,
            "x",
            [],
            {},
            [1],
            [1, "x"],
            ["x", 1],
            [1, 2, 3],
            [180, 180],
            [181, 0],
            [NAN, 0],
            [[1, 2], 3],
            [[1, 2], []],
            [[1]],
            point(1, 2),
            [point(1, 2)],
            [None],
        )
    ),
    *(
        writing(
            {"a.g": kind, "k": 1},
            {"a": [{"g": [1, 2]}, {}, {"g": None}], "k": [1, 2]},
            {"a": [{"g": [1, 2]}, {"g": 1}]},
        )
        for kind in ("2d", "2dsphere")
    ),
    writing(
        {"key": SPHERE, "unique": True},
        {"g": [1, 2]},
        {"g": point(1, 2)},
        {"g": [1, 2.001]},
        {},
        {},
    ),
    *(
        script(
            {"create": "c", "validator": {"g": test}},
            {
                "insert": "c",
                "documents": [
                    {"_id": 1, "g": [50, 5]},
                    {"_id": 2, "g": 5},
                    {"_id": 3, "g": [1, 1]},
                ],
                "ordered": False,
            },
        )
        for name in ("$geoWithin", "$geoIntersects")
        for test in (
            {name: {"$geometry": polygon(SQUARE)}},
            {"$not": {name: {"$geometry": polygon(SQUARE)}}},
        )
    ),
    *(
        matching(LEGACY, {"g": {"$geoWithin": region}}, indexes=[index])
        for index, region in ((FLAT, REGIONS[0]), (SPHERE, REGIONS[9]))
    ),
    *(
        script(
            {"explain": command, "verbosity": "queryPlanner"},
            documents=LEGACY,
            indexes=[SPHERE],
            keep=("queryPlanner", "stages"),
            ignore=UNSTABLE,
        )
        for command in (
            {"find": "c", "filter": {**NEAR, "k": 1}},
            {"aggregate": "c", "pipeline": [{"$geoNear": {**STAGE, "near": HERE}}], "cursor": {}},
        )
    ),
    writing({"key": FLAT, "unique": True}, {"g": [1, 1]}, {"g": [1, 1]}),
    writing(
        {"key": SPHERE, "2dsphereIndexVersion": 1},
        {"g": None},
        {"g": shape("MultiPoint", [[1, 1]])},
    ),
    matching(
        [{"g": point(46, 33)}], {"g": {"$geoWithin": {"$geometry": polygon(ring(44, 35, 46, 36))}}}
    ),
]


def on_series(command):
    places = [{"_id": n, "t": date("2020-01-01"), "g": point(n, 1)} for n in (3, 1, 2)]
    create = {"create": "c", "timeseries": {"timeField": "t", "metaField": "m"}}
    return script(create, {"insert": "c", "documents": places}, command, drain=True)


FROM_ORIGIN = {"near": point(0, 0), "distanceField": "d"}
CASES += [
    on_series({"find": "c", "filter": {"g": {"$near": point(0, 0)}}}),
    *(
        on_series(
            {
                "aggregate": "c",
                "pipeline": [{"$geoNear": FROM_ORIGIN | options}, {"$project": {"d": 1}}],
                "cursor": {},
            }
        )
        for options in (
            *({}, {"key": "g"}, {"key": "x"}, {"key": "g", "includeLocs": "l"}),
            {"key": "g", "query": {"_id": 1}},
            {"key": "g", "minDistance": 2e5, "maxDistance": 3e5, "distanceMultiplier": 2},
        )
    ),
    pipeline(
        [{"g": [1, 1]}],
        [{"$geoNear": FROM_ORIGIN | {"includeLocs": ".".join("a" * 200)}}],
        indexes=[SPHERE],
    ),
    matching(
        [{"k": n, "g": [-n, 1]} for n in (3, 1, 2)],
        {"g": {"$near": point(0, 0)}},
        indexes=[{"k": 1, **SPHERE}],
        hint="index0",
    ),
]
CASES += [update(None, {"g": {"$near": [0, 0]}}, {"$set": {"_id": 1}}, upsert=True)]

# Enough points, around a corner of the grid's cube, for a search to start below its faces.
LATTICE = [{"g": point(44 + x * 0.31, 34.5 + y * 0.29)} for x in range(7) for y in range(7)]
CASES += [
    matching(LATTICE, {"g": {"$near": {"$geometry": point(45, 35.3), **limit}}}, indexes=[SPHERE])
    for limit in ({"$maxDistance": 50_000}, {"$minDistance": 40_000, "$maxDistance": 70_000})
]


def star(x, y, radius, corners):
    """A concave ring. Past eight edges, we look edges up by their longitudes."""
    steps = (rect(radius / (1 + n % 2), tau * n / corners) for n in (*range(corners), 0))
    return [
        [round((x + step.real + 180) % 360 - 180, 4), round(y + step.imag, 4)] for step in steps
    ]


for x, y in ((45, 35), (179.7, -20), (-90, 1), (10, 87)):
    AROUND = [
        {"g": geometry}
        for n in range(14)
        for left, bottom in [(round((x + n * 0.17 + 178.8) % 360 - 180, 4), y + n % 5 * 0.43 - 0.9)]
        for geometry in (point(left, bottom), polygon(star(left, bottom, 0.11, 10)))
    ]
    CASES += [
        matching(AROUND, {"g": {operator: {"$geometry": polygon(star(x, y, 1.2, corners))}}})
        for operator in ("$geoWithin", "$geoIntersects")
        for corners in (12, 40)
    ]
