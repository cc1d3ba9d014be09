"""Where a stage may stand: inside other stages, updates, transactions and the Stable API."""

from tests.compat.tables import SESSION, L, pipeline, script, update

ONE = [{"a": None}]
OTHER = {"o": [{"b": 1}]}
NEAR = {"$geoNear": {"near": [0, 0], "distanceField": "d"}}
TEXT = {"$match": {"$text": {"$search": "a"}}}
COUNT = {"$count": "n"}


def joins(inner, source="o"):
    return [
        {"$lookup": {"from": source, "pipeline": [inner], "as": "r"}},
        {"$unionWith": {"coll": source, "pipeline": [inner]}},
    ]


def densify(*fields):
    span = {"step": 1, "bounds": [0, 2]}
    return {"$densify": {"field": "a", "partitionByFields": list(fields), "range": span}}


INNER = [
    {"$indexStats": {}},
    {"$facet": {"f": [COUNT]}},
    {"$unionWith": "o"},
    {"$unionWith": {"pipeline": [{"$documents": [{}]}]}},
]
IN_FACET = [
    pipeline(ONE, [{"$facet": {"f": [join, COUNT]}}], others=OTHER)
    for inner in (*INNER, NEAR)
    for join in joins(inner)
]
RESTRICTED = [
    script(
        {"aggregate": "c", "pipeline": [outer, COUNT], "cursor": {}, **options},
        documents=ONE,
        others=OTHER,
    )
    for inner in INNER[:3]
    for outer in (joins(inner)[0], {"$facet": {"f": [{"$limit": 1}, INNER[2]]}})
    for options in (
        {"apiVersion": "1", "apiStrict": True},
        {"lsid": SESSION, "txnNumber": L(1), "startTransaction": True, "autocommit": False},
    )
]
MADE_OF_OTHERS = [
    {"$fill": {"output": {"a": {"value": 1}}}},
    {"$fill": {"output": {"a": {"method": "locf"}}}},
    {"$fill": {"sortBy": {"b": 1}, "output": {"a": {"method": "locf"}}}},
    {"$setWindowFields": {"partitionBy": "$a", "output": {}}},
    {"$bucket": {"groupBy": "$a", "boundaries": [1, 2]}},
    densify(),
]
SHARED = ["collections", "chunks", "cache.chunks.a.b", "shards"]
CASES = [
    *IN_FACET,
    *RESTRICTED,
    *(update(ONE, {}, [stage]) for stage in MADE_OF_OTHERS),
    *(pipeline(ONE, [stage], aggregate=1) for stage in MADE_OF_OTHERS),
    *(pipeline(ONE, [join]) for inner in (NEAR, TEXT) for join in joins(inner, "missing")),
    *(pipeline(ONE, [joins(COUNT, {"db": "config", "coll": name})[0]]) for name in SHARED),
    *(pipeline(ONE, [{name: 1}]) for name in ("$listSessions", "$listLocalSessions")),
    pipeline(ONE, [{"$listClusterCatalog": 1}]),
    pipeline(ONE, [{"$geoNear": {"x": 1}}]),
    pipeline(ONE, [densify("p", "p")]),
]
