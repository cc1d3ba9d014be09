"""A row for each feature, on documents of many shapes."""

import random

from bson import Int64

from benchmarks import bulk, deployments
from benchmarks.bulk import reading
from benchmarks.documents import STATES, TAGS
from benchmarks.feature_reads import CASELESS, READS, SCHEMA, some
from benchmarks.measuring import DB, Wire, Work, both_servers, compare, inserts
from benchmarks.shapes import shaped

ROUNDS = 5
SERIES = {"timeseries": {"timeField": "time", "metaField": "sensor"}}
INDEXES = {
    "total": {"key": {"total": 1}},
    "customer": {"key": {"customer": 1}},
    "compound": {"key": {"state": 1, "quantity": 1}},
    "collation": {"key": {"code": 1}, "collation": CASELESS},
    "text": {"key": {"note": "text"}},
    "2dsphere": {"key": {"at": "2dsphere"}},
}


def create_indexes(collection, names):
    return {"createIndexes": collection, "indexes": [INDEXES[n] | {"name": n} for n in names]}


def seed(wire):
    for name in ("sales", "linked", "wide", "deep", "large", "mixed", "readings", "tree"):
        wire.load(name, shaped(name))
    wire.load("customers", shaped("customers"))
    wire.load("indexed", shaped("sales"))
    due = {"$set": {"due": {"$multiply": ["$total", 2]}}}
    view = {"create": "view", "viewOn": "sales", "pipeline": [due]}
    series = [{"create": "series"} | SERIES, *inserts("series", shaped("readings"))]
    wire.sender([create_indexes("indexed", INDEXES), view, *series])()


def inserting(shape, **options):
    def prepare(wire, _):
        wire.sender([{"drop": "new"}, {"create": "new", **options}])()
        return wire.sender(inserts("new", shaped(shape)))

    return prepare


def building(index):
    def prepare(wire, _):
        wire.load("new", shaped("sales"))
        return wire.sender([create_indexes("new", [index])])

    return prepare


def updating(make, shape="sales"):
    """`make` gives a list of update statements; each is sent by itself."""

    def prepare(wire, number):
        wire.load("new", shaped(shape))
        return wire.sender({"update": "new", "updates": [u]} for u in make(random.Random(number)))

    return prepare


def updating_some(update, **options):
    return updating(lambda r: [{"q": some(r)["$match"], "u": update, "multi": True, **options}])


def transaction(wire, number):
    wire.load("new", shaped("tree"))
    inside = {"txnNumber": Int64(number), "autocommit": False}
    writes = [
        {"update": "new", "updates": [{"q": {"_id": n}, "u": {"$inc": {"n": 1}}}], **inside}
        for n in range(1000)
    ]
    writes[0]["startTransaction"] = True
    send = wire.sender(writes)
    return lambda: (
        send(),
        wire.run({"commitTransaction": 1, "lsid": wire.lsid, **inside}, "admin"),
    )


def watching(*stages):
    def prepare(wire, _):
        wire.sender([{"drop": "new"}, {"create": "new"}])()
        start = {
            "startAtOperationTime": wire.run({"insert": "new", "documents": [{}]}, DB)[
                "operationTime"
            ]
        }
        wire.sender([*inserts("new", shaped("orders")), {"drop": "new"}])()  # which ends the stream
        pipeline = [{"$changeStream": start}, *stages]
        return wire.reader_of({"aggregate": "new", "pipeline": pipeline, "cursor": {}})

    return prepare


def first_scan(make):
    def prepare(wire, number):
        wire.load("c", shaped("orders"))
        return reading(make)(wire, number)

    return prepare


WRITES = {
    **{
        f"first {name}": first_scan(bulk.READS[name])
        for name in ("scan, scalar", "scan, nested", "scan, array")
    },
    **{f"insert: {s}": inserting(s) for s in ("linked", "wide", "deep", "large", "mixed", "sales")},
    "insert: $jsonSchema validator": inserting("orders", validator={"$jsonSchema": SCHEMA}),
    "insert: query validator": inserting("orders", validator={"state": {"$in": STATES}}),
    "insert: capped": inserting("orders", capped=True, size=500_000),
    "insert: time series": inserting("readings", **SERIES),
    **{
        f"index build: {name}": building(name)
        for name in ("compound", "collation", "text", "2dsphere")
    },
    "update: fields": updating_some(
        {"$mul": {"price": 2}, "$max": {"total": 500}, "$rename": {"note": "text"}}
    ),
    "update: arrays": updating_some(
        {"$addToSet": {"tags": TAGS[0]}, "$pull": {"items": {"count": {"$lt": 5}}}}
    ),
    "update: array filters": updating_some(
        {"$inc": {"items.$[i].count": 1}}, arrayFilters=[{"i.count": {"$gt": 9}}]
    ),
    "update: pipeline": updating_some([{"$set": {"total": {"$add": ["$total", "$quantity"]}}}]),
    "update: upserts": updating(
        lambda r: [
            {"q": {"_id": r.random()}, "u": {"$inc": {"n": 1}}, "upsert": True} for _ in range(500)
        ],
        "tree",
    ),
    "update: $push onto a large array": updating(
        lambda r: [{"q": {"_id": n % 50}, "u": {"$push": {"list": n}}} for n in range(200)], "large"
    ),
    "update: $inc in a large document": updating(
        lambda r: [{"q": {"_id": n % 50}, "u": {"$inc": {"n": 1}}} for n in range(200)], "large"
    ),
    "transaction of 1,000 writes": transaction,
    "change stream": watching(),
    "change stream, $match and $project": watching(
        {"$match": {"fullDocument.state": {"$ne": "new"}}}, {"$project": {"fullDocument.total": 1}}
    ),
}


def tasks():
    return {name: reading(make) for name, make in READS.items()} | WRITES


def measure(wanted):
    if works := [Work(name, prepare) for name, prepare in tasks().items() if wanted(name)]:
        with both_servers() as ports:
            wires = [Wire(port) for port in ports]
            for wire in wires:
                seed(wire)
            for work in works:
                yield compare("features", work, wires, ROUNDS)
    yield from deployments.measure(wanted)
