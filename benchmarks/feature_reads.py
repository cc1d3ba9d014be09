"""The queries and pipelines of the `features` group. Each is made from a random source."""

from bson import Code, Decimal128, Regex

from benchmarks.documents import CITIES, CUSTOMERS, STATES, TAGS
from benchmarks.shapes import SIZE, WORDS, object_id, point, shaped

CASELESS = {"locale": "en", "strength": 2}
SCHEMA = {
    "required": ["code", "state", "total"],
    "properties": {
        "code": {"bsonType": "string", "pattern": "^order-"},
        "state": {"enum": STATES},
        "total": {"bsonType": "double", "minimum": 0},
        "address": {"bsonType": "object", "properties": {"zip": {"bsonType": "int"}}},
        "tags": {"bsonType": "array", "items": {"bsonType": "string"}},
    },
}


def find(query, on="sales", **options):
    return {"find": on, "filter": query, **options}


def aggregate(*stages, on="sales"):
    return {"aggregate": on, "pipeline": list(stages), "cursor": {}}


def computed(*expressions):
    return aggregate({"$project": {f"v{n}": e for n, e in enumerate(expressions)}})


def grouped(key, on="sales", **fields):
    return aggregate({"$group": {"_id": key, **fields}}, on=on)


def windowed(**output):
    window = {"partitionBy": "$state", "sortBy": {"placed": 1}, "output": output}
    return aggregate({"$setWindowFields": window}, {"$project": dict.fromkeys(output, 1)})


def square(r):
    x, y = point(r)["coordinates"]
    ring = [[x, y], [x + 1, y], [x + 1, y + 1], [x, y + 1], [x, y]]
    return {"$geometry": {"type": "Polygon", "coordinates": [ring]}}


def some(r):
    """About a tenth of the sales."""
    start = r.randrange(90)
    return {"$match": {"quantity": {"$gt": start, "$lte": start + 10}}}


FILTERS = {
    "$or, $ne, $exists": lambda r: find(
        {
            "$or": [
                {"total": {"$lt": r.random()}},
                {"state": {"$ne": "new"}, "gift": {"$exists": True}},
            ]
        }
    ),
    "$regex": lambda r: find({"note": Regex(r.choice(WORDS), "i")}),
    "$all, $size": lambda r: find({"tags": {"$all": r.sample(TAGS, 2), "$size": 3}}),
    "$elemMatch": lambda r: find(
        {"items": {"$elemMatch": {"sku": r.choice(TAGS), "count": {"$gt": 17}}}}
    ),
    "$type, $mod, bits": lambda r: find(
        {"customer": {"$type": "int", "$mod": [50, r.randrange(50)], "$bitsAnySet": 6}}
    ),
    "sub-document equality": lambda r: find({"address": r.choice(shaped("sales"))["address"]}),
    "decimals": lambda r: find({"price": {"$gt": Decimal128(f"{r.uniform(980, 999):.2f}")}}),
    "$expr": lambda r: find(
        {"$expr": {"$gt": ["$quantity", {"$multiply": ["$total", r.uniform(2, 3)]}]}}
    ),
    "$jsonSchema": lambda r: find({"$nor": [{"$jsonSchema": SCHEMA}]}),
    "$in, 1,000 values": lambda r: find({"address.zip": {"$in": r.sample(range(99_999), 1000)}}),
    "collation": lambda r: find({"address.city": r.choice(CITIES).upper()}, collation=CASELESS),
    "$where": lambda r: find({"$where": Code(f"this.total > {r.uniform(980, 999)}")}),
    "$geoWithin": lambda r: find({"at": {"$geoWithin": square(r)}}),
    "DBRefs": lambda r: find({"by.$id": object_id(r.randrange(CUSTOMERS))}, "linked"),
    "deep documents": lambda r: find({"d." * 12 + "v": r.randrange(1000)}, "deep"),
    "large documents": lambda r: find({"list": {"$lt": -r.random()}}, "large"),
    "mixed types": lambda r: find({"v": {"$gt": r.randrange(950, 999)}}, "mixed"),
    "a view": lambda r: find({"due": {"$gt": r.uniform(1900, 1999)}}, "view"),
    "time series": lambda r: find({"sensor": r.choice(CITIES[:10]), "v": {"$gt": 0.9}}, "series"),
}

BY_INDEX = {
    "range": lambda r: find(
        {"total": {"$gt": (low := r.randrange(900)), "$lt": low + 100}}, "indexed"
    ),
    "compound": lambda r: find(
        {"state": r.choice(STATES), "quantity": {"$gt": r.randrange(80, 90)}}, "indexed"
    ),
    "$in, 1,000 values": lambda r: find({"_id": {"$in": r.sample(range(SIZE), 1000)}}, "indexed"),
    "sort and skip": lambda r: find(
        {}, "indexed", sort={"total": -1}, skip=r.randrange(4000, 5000), limit=20
    ),
    "$in and sort": lambda r: find(
        {"state": {"$in": r.sample(STATES, 3)}}, "indexed", sort={"quantity": -1}, limit=20
    ),
    "$group with $first": lambda r: aggregate(
        {"$sort": {"customer": r.choice((1, -1))}},
        {"$group": {"_id": "$customer", "code": {"$first": "$code"}}},
        on="indexed",
    ),
    "count": lambda r: {"count": "indexed", "query": {"total": {"$gt": r.randrange(500)}}},
    "distinct": lambda r: {
        "distinct": "indexed",
        "key": "customer",
        "query": {"customer": {"$gt": r.randrange(9)}},
    },
    "collation": lambda r: find(
        {"code": {"$gt": f"ORDER-{r.randrange(9000, 9500):08}"}}, "indexed", collation=CASELESS
    ),
    "$text": lambda r: find(
        {"$text": {"$search": " ".join(r.sample(WORDS, 3))}},
        "indexed",
        sort={"s": {"$meta": "textScore"}},
    ),
    "$geoWithin": lambda r: find({"at": {"$geoWithin": square(r)}}, "indexed"),
    "$near": lambda r: find({"at": {"$near": {"$geometry": point(r)}}}, "indexed", limit=100),
    "$geoNear": lambda r: aggregate(
        {"$geoNear": {"near": point(r), "distanceField": "d", "maxDistance": 100_000}}, on="indexed"
    ),
}

EXPRESSIONS = {
    "find's inclusion": lambda r: find(
        {}, projection={r.choice(("code", "note")): 1, "address.city": 1}
    ),
    "find's exclusion": lambda r: find(
        {}, projection={r.choice(("code", "note")): 0, "items.sku": 0}
    ),
    "arithmetic": lambda r: computed(
        {"$round": [{"$divide": ["$total", r.uniform(1, 9)]}, 2]}, {"$mod": ["$quantity", 7]}
    ),
    "decimals": lambda r: computed(
        {"$multiply": ["$price", "$quantity"]}, {"$add": ["$price", r.randrange(9)]}
    ),
    "strings": lambda r: computed(
        {"$concat": [{"$toUpper": "$state"}, r.choice(WORDS)]},
        {"$split": ["$note", " "]},
        {"$substrCP": ["$code", 6, 8]},
    ),
    "regular expressions": lambda r: computed(
        {"$regexFind": {"input": "$note", "regex": f"{r.choice('bcd')}(.)"}}
    ),
    "arrays": lambda r: computed(
        {
            "$map": {
                "input": {
                    "$filter": {
                        "input": "$items",
                        "cond": {"$gt": ["$$this.count", r.randrange(9)]},
                    }
                },
                "in": "$$this.sku",
            }
        }
    ),
    "sets, objects": lambda r: computed(
        {"$setIntersection": ["$tags", r.sample(TAGS, 9)]},
        {"$mergeObjects": ["$address", {"n": "$quantity"}]},
    ),
    "conditions": lambda r: computed(
        {
            "$cond": [
                {"$and": [{"$gt": ["$total", r.randrange(999)]}, {"$in": ["$state", STATES[:2]]}]},
                "$code",
                {"$ifNull": ["$gift", 0]},
            ]
        }
    ),
    "conversions": lambda r: computed(
        {"$toString": "$quantity"}, {"$toInt": "$total"}, {"$toDouble": "$price"}
    ),
    "dates": lambda r: computed(
        {"$dateToString": {"date": "$placed", "format": "%Y-%m-%d"}},
        {"$dateAdd": {"startDate": "$placed", "unit": "day", "amount": r.randrange(9)}},
    ),
    "dates in a zone": lambda r: computed(
        {
            "$dateTrunc": {
                "date": "$placed",
                "unit": r.choice(("day", "month")),
                "timezone": "Europe/Paris",
            }
        }
    ),
    "$function": lambda r: computed(
        {
            "$function": {
                "body": "function(a, b) { return a * b }",
                "args": ["$total", r.random()],
                "lang": "js",
            }
        }
    ),
}

STAGES = {
    "$sort, collation": lambda r: (
        aggregate({"$sort": {"note": r.choice((1, -1))}}) | {"collation": CASELESS}
    ),
    "$sort, mixed types": lambda r: aggregate(
        {"$sort": {"v": r.choice((1, -1)), "_id": 1}}, on="mixed"
    ),
    "$group, decimals": lambda r: grouped(
        "$state", sum={"$sum": "$price"}, most={"$max": "$price"}
    ),
    "$group, containers": lambda r: grouped(
        "$customer",
        all={"$push": "$code"},
        each={"$addToSet": "$state"},
        top={"$topN": {"n": 2, "sortBy": {"total": -1}, "output": "$_id"}},
    ),
    "$group, time series": lambda r: grouped({"$minute": "$time"}, "series", mean={"$avg": "$v"}),
    "$unset, wide documents": lambda r: aggregate({"$unset": f"f{r.randrange(200)}"}, on="wide"),
    "$replaceWith, $unionWith": lambda r: aggregate(
        {"$replaceWith": "$address"}, {"$unionWith": "customers"}
    ),
    "$bucket, $bucketAuto": lambda r: aggregate(
        {"$bucket": {"groupBy": "$total", "boundaries": list(range(0, 1011, 10))}},
        {"$bucketAuto": {"groupBy": "$count", "buckets": r.randrange(3, 9)}},
    ),
    "$facet, $sortByCount": lambda r: aggregate(
        {"$facet": {"a": [{"$sortByCount": "$state"}], "b": [some(r), {"$count": "n"}]}}
    ),
    "$sample": lambda r: aggregate({"$sample": {"size": r.randrange(200, 300)}}),
    "$redact": lambda r: aggregate(
        {"$redact": {"$cond": [{"$eq": ["$sku", r.choice(TAGS)]}, "$$PRUNE", "$$DESCEND"]}}
    ),
    "$lookup with a pipeline": lambda r: aggregate(
        some(r),
        {
            "$lookup": {
                "from": "customers",
                "let": {"c": "$customer"},
                "pipeline": [
                    {"$match": {"$expr": {"$eq": ["$_id", "$$c"]}}},
                    {"$project": {"name": 1}},
                ],
                "as": "by",
            }
        },
    ),
    "$graphLookup": lambda r: aggregate(
        {"$match": {"state": r.choice(STATES)}},
        {
            "$graphLookup": {
                "from": "tree",
                "startWith": "$parent",
                "connectFromField": "parent",
                "connectToField": "_id",
                "as": "above",
            }
        },
        on="tree",
    ),
    "windows, sliding": lambda r: windowed(
        mean={"$avg": "$total", "window": {"documents": [-r.randrange(5, 50), 0]}},
        most={"$max": "$total", "window": {"range": [-1, 0], "unit": "day"}},
    ),
    "windows, ranks": lambda r: windowed(
        rank={"$rank": {}}, before={"$shift": {"output": "$total", "by": -r.randrange(1, 9)}}
    ),
    "$densify, $fill": lambda r: aggregate(
        {
            "$densify": {
                "field": "time",
                "range": {"step": 500, "unit": "millisecond", "bounds": "full"},
            }
        },
        {"$fill": {"sortBy": {"time": 1}, "output": {"v": {"method": "linear"}}}},
        on="readings",
    ),
    "$out": lambda r: aggregate(some(r), {"$out": "out"}),
    "$merge": lambda r: aggregate(some(r), {"$set": {"seen": r.random()}}, {"$merge": "merged"}),
    "on one document": lambda r: aggregate(
        {"$match": {"_id": r.randrange(SIZE)}},
        {"$set": {"n": {"$size": "$tags"}}},
        {"$project": {"n": 1, "code": 1}},
    ),
}

READS = {
    f"{family}: {name}": make
    for family, table in [
        ("filter", FILTERS),
        ("index", BY_INDEX),
        ("expression", EXPRESSIONS),
        ("stage", STAGES),
    ]
    for name, make in table.items()
}
