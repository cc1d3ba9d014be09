"""What an application does on an ordinary day, on the data of a small shop."""

from tests.compat.cases.change_streams import EXPANDED, IMAGES, events, rename
from tests.compat.cases.transactions import ABORT, COMMIT, inside, other, retryable, start
from tests.compat.tables import CURSOR, DB, D, L, date, find, pipeline, script

ORDERS = [
    {"user": "ann", "at": date("2024-01-31T10:00"), "total": 30, "tags": ["gift"], "paid": True},
    {"user": "bob", "at": date("2024-02-29T23:30"), "total": 12.5, "tags": [], "paid": False},
    {"user": "Ann", "at": date("2024-03-10T08:15"), "total": D("99.90"), "note": "Rush order"},
    {"user": None, "at": date("2023-12-25T00:00"), "total": L(7), "tags": ["gift", "late"]},
    {"user": "ann", "total": 0, "items": [{"sku": "a", "n": 2}, {"sku": "b", "n": 1}]},
]
USERS = {"u": [{"_id": "ann", "boss": "bob", "city": "Oslo"}, {"_id": "bob", "city": "Rome"}]}
INDEXES = [{"user": 1, "at": -1}, {"key": {"total": 1}, "unique": True}]
CASELESS = {"locale": "en", "strength": 2}
BY_ID = {"$sort": {"_id": 1}}
ALL = {"find": "c", "sort": {"_id": 1}}
JOIN = {"$lookup": {"from": "u", "localField": "user", "foreignField": "_id", "as": "who"}}


def shop(*commands, **how):
    return script(*commands, documents=ORDERS, others=USERS, indexes=INDEXES, **how)


def insert(*documents, **options):
    return {"insert": "c", "documents": list(documents), **options}


def update(query, change, **options):
    return {"update": "c", "updates": [{"q": query, "u": change, **options}]}


def modify(query, **options):
    return {"findAndModify": "c", "query": query, **options}


def aggregate(*stages, **options):
    return {"aggregate": "c", "pipeline": list(stages), "cursor": {}, **options}


def index(key, **options):
    return {"createIndexes": "c", "indexes": [{"key": key, "name": "new", **options}]}


def admin(command):
    return {**command, "$db": "admin"}


FILTERS = [
    {"user": None},
    {"user": {"$ne": None}},
    {"user": {"$in": ["ann", None]}},
    {"user": {"$in": "ann"}},
    {"user": {"$regex": "^a", "$options": "i"}},
    {"user": {"$not": {"$regex": "^a"}}},
    {"user": {"$not": "ann"}},
    {"user": {"$like": "a%"}},
    {"user": {"$regex": "a("}},
    {"at": {"$gte": date("2024-01-01"), "$lt": date("2024-03-01")}},
    {"tags": {"$size": 0}},
    {"tags": {"$size": {"$gt": 1}}},
    {"tags": {"$all": ["gift", "late"]}},
    {"tags.0": {"$exists": True}},
    {"items": {"$elemMatch": {"sku": "a", "n": {"$gt": 1}}}},
    {"total": {"$type": "integer"}},
    {"$or": []},
    {"$or": [{"paid": True}, {"total": {"$gt": 50}}]},
    {"$expr": {"$gt": [{"$size": "$tags"}, 0]}},
    {"$expr": {"$lt": ["$at", "$$NOW"]}},
    {"$text": {"$search": "rush"}},
    {"at": {"$near": [0, 0]}},
]
CASES = [find(ORDERS, query, sort={"_id": 1}, indexes=INDEXES) for query in FILTERS]
CASES += [
    shop({"find": "c", **options}, reads_only=True)
    for options in (
        {"sort": {"total": -1}, "limit": 2},
        {"sort": {"total": -1}, "limit": 2, "batchSize": 2},
        {"sort": {"at": -1}, "limit": 2, "batchSize": 2},
        {"sort": {"at": -1}, "batchSize": 5},
        {"sort": {"at": -1}, "limit": 6, "batchSize": 5},
        {"sort": {"at": -1}, "skip": 1, "batchSize": 4},
        {"sort": {"at": -1}, "batchSize": 5, "projection": {"user": 1}},
        {"limit": 2, "batchSize": 2},
        {"batchSize": 5},
        {"limit": 1, "singleBatch": True},
        {"sort": {"total": "desc"}},
        {"skip": -1},
        {"projection": {"user": 1, "total": 0}},
        {"projection": {"items": 1, "items.sku": 1}},
        {"projection": {"tags": {"$slice": -1}, "at": 0}},
        {"filter": {"items.sku": "b"}, "projection": {"items.$": 1}},
        {"projection": {"items.$": 1}},
        {"hint": "missing"},
        {"filter": {"user": "ANN"}, "collation": CASELESS},
        {"filter": {"$expr": {"$lt": ["$at", "$$t"]}}, "let": {"t": "$$NOW"}},
        {"tailable": True},
        {"readConcern": {"level": "majority"}, "maxTimeMS": 60000, "comment": "report"},
        {"allowDiskUse": True, "sort": {"paid": 1, "_id": 1}},
    )
]
CASES += [
    shop(command, reads_only=True)
    for command in (
        {"count": "c", "query": {"user": "ann"}},
        {"count": "c", "skip": 1, "limit": 2},
        {"count": "none"},
        {"count": "c", "query": {"$expr": {"$lt": ["$at", "$$NOW"]}}},
        {"distinct": "c", "key": "tags"},
        {"distinct": "c", "key": "user"},
        {"distinct": "c", "key": "items.sku", "query": {"user": "ann"}},
        {"distinct": "c", "key": "user", "hint": "index0"},
        aggregate({"$limit": 2}, cursor={"batchSize": 2}),
        aggregate({"$sort": {"at": 1}}, {"$limit": 2}, cursor={"batchSize": 2}),
        aggregate({"$sort": {"at": 1}}, cursor={"batchSize": 5}),
        aggregate({"$count": "n"}, cursor={"batchSize": 1}),
        aggregate(cursor={"batchSize": 5}),
        {"getMore": L(12345), "collection": "c"},
    )
]

WRITES = [
    insert({"_id": 1}),
    insert({"_id": 6, "total": 30.0}, {"_id": 7, "total": 31}),
    insert({"_id": 6, "total": 30.0}, {"_id": 7, "total": 31}, ordered=False),
    insert({"_id": [1]}),
    insert({"_id": 6, "total": 1, "a.b": 1, "$c": 2}),
    insert({"_id": 6, "user": ["a"], "at": [1]}),
    insert({"_id": 6}, writeConcern={"w": "majority", "j": True, "wtimeout": 60000}),
    insert({"_id": 6}, writeConcern={"w": 3}),
    insert({"_id": 6}, writeConcern={"w": "east"}),
    update({"_id": 1}, {"$set": {"total": 7}}),
    update({"_id": 1}, {"$set": {"_id": 9}}),
    update({"_id": 1}, {"_id": 9}),
    update({"_id": 1}, {"$set": {}}),
    update({"_id": 1}, {"$set": {"paid": 1}, "$unset": {"paid": 1}}),
    update({"_id": 1}, {"$set": {"user.name": "x"}}),
    update({"_id": 1}, {"$inc": {"user": 1}}),
    update({"_id": 1}, {"$inc": {"total": "1"}}),
    update({"_id": 1}, {"$push": {"user": 1}}),
    update({"_id": 1}, {"$addToSet": {"user": 1}}),
    update({"_id": 1}, {"$push": {"tags": {"$each": ["z", "a"], "$sort": 1, "$slice": 2}}}),
    update({"_id": 1}, {"$set": {"tags.$": 1}}),
    update({"_id": 1}, {"$set": {"paid": 1}, "note": 1}),
    update({"_id": 1}, {"$rename": {"user": "buyer"}, "$mul": {"total": 1.5}}),
    update({"_id": 5}, {"$inc": {"items.$[i].n": 1}}, arrayFilters=[{"i.sku": "b"}]),
    update({"_id": 5}, {"$inc": {"items.$[i].n": 1}}),
    update({"_id": 5}, {"$inc": {"total": 1}}, arrayFilters=[{"i.sku": "b"}]),
    update({"_id": 5}, {"$pull": {"items": {"n": {"$lt": 2}}}}),
    update({}, {"$set": {"items.$[].n": 0}}, multi=True),
    update({}, {"user": "x"}, multi=True),
    update({"user": "ann"}, {"$set": {"total": 1}}, multi=True),
    update({"user": "ann"}, {"$set": {"last": True}}, sort={"total": 1}),
    update({"_id": 8, "user": "cy"}, {"$setOnInsert": {"z": 1, "a": 1}}, upsert=True),
    update({"_id": 1, "user": "cy"}, {"$set": {"a": 1}}, upsert=True),
    update({"_id": 8}, [{"$set": {"n": {"$add": [{"$ifNull": ["$n", 0]}, 1]}}}], upsert=True),
    update({}, [{"$set": {"n": {"$size": "$tags"}}}], multi=True),
    update({}, [{"$match": {}}]),
    update({"user": "ann"}, {"$set": {"a": 1}}, hint="missing"),
    {"delete": "c", "deletes": [{"q": {"user": "ANN"}, "limit": 0, "collation": CASELESS}]},
    {"delete": "c", "deletes": [{"q": {"user": {"$like": 1}}, "limit": 1}]},
    {"delete": "c", "deletes": [{"q": {}, "limit": 1, "hint": "missing"}]},
    modify({"user": "ann"}, update={"$inc": {"total": 1}}, sort={"total": 1}, new=True),
    modify({"_id": "seq"}, update={"$inc": {"n": L(1)}}, upsert=True, new=True, fields={"n": 1}),
    modify({"_id": 1}, update={"$set": {"total": 7}}),
    modify({"_id": 1}, update={"$inc": {"user": 7}}),
    modify({"_id": 1, "paid": False}, update={"$set": {"a": 7}}, upsert=True),
    modify({"paid": False}, remove=True),
    modify({"_id": 1}),
]
CASES += [shop(write, ALL) for write in WRITES]


def group(key, **fields):
    return [{"$group": {"_id": key, **fields}}, BY_ID]


def window(**output):
    return [{"$setWindowFields": {"sortBy": {"total": 1}, "output": output}}]


def computed(expression):
    return [{"$project": {"r": expression}}]


MONTH = {"$dateToString": {"date": "$at", "format": "%Y-%m"}}
THEIRS = [{"$match": {"$expr": {"$eq": ["$_id", "$$name"]}}}]
BOSSES = {"startWith": "$user", "connectFromField": "boss", "connectToField": "_id"}
PIPELINES = [
    group("$user", sum={"$sum": "$total"}, mean={"$avg": "$total"}, n={"$count": {}}),
    group(MONTH, most={"$max": "$total"}, users={"$push": "$user"}),
    group({"year": {"$year": "$at"}, "week": {"$isoWeek": "$at"}}, n={"$sum": 1}),
    group({"$dateTrunc": {"date": "$at", "unit": "month"}}, n={"$sum": 1}),
    group("$user", best={"$top": {"sortBy": {"total": -1}, "output": "$_id"}}),
    group(None, p={"$percentile": {"input": "$total", "p": [0.5], "method": "approximate"}}),
    group(None, n={"$sum": {"$cond": ["$paid", 1, 0]}}, s={"$stdDevPop": "$_id"}),
    group(None, n={"$sum": {"$size": "$tags"}}),
    group(None, n={"$sum": {"$divide": [1, "$total"]}}),
    group(None, n={"$sum": {"$multiply": ["$total", "$user"]}}),
    group({"$toInt": "$user"}),
    group({"$toUpper": "$user"}, n={"$sum": 1}),
    group({"$year": "$user"}),
    group("$user", total="$total"),
    group("$user", all={"$concatArrays": "$tags"}),
    [{"$sort": {"user": 1, "at": -1}}, *group("$user", last={"$first": "$$ROOT"})],
    [{"$unwind": "$tags"}, {"$sortByCount": "$tags"}],
    [{"$unwind": {"path": "$tags", "preserveNullAndEmptyArrays": True, "includeArrayIndex": "i"}}],
    [{"$unwind": "tags"}],
    [JOIN],
    [JOIN, {"$unwind": "$who"}, {"$match": {"who.city": "Oslo"}}, {"$project": {"who.city": 1}}],
    [JOIN, {"$set": {"who": {"$first": "$who"}}}, *group("$who.city", n={"$sum": 1})],
    [{"$lookup": {"from": "u", "let": {"name": "$user"}, "pipeline": THEIRS, "as": "who"}}],
    [{"$lookup": {"from": "u", "pipeline": THEIRS, "as": "who"}}],
    [{"$lookup": {"from": "u", "localField": "user", "as": "who"}}],
    [{"$lookup": {"from": "u", "localField": "user", "foreignField": "_id"}}],
    [{"$graphLookup": {"from": "u", **BOSSES, "as": "b"}}, *computed({"$size": "$b"})],
    [{"$unionWith": "u"}, {"$count": "n"}],
    [{"$facet": {"page": [BY_ID, {"$skip": 1}, {"$limit": 2}], "count": [{"$count": "n"}]}}],
    [{"$bucket": {"groupBy": "$total", "boundaries": [0, 10, 50], "default": "more"}}],
    [{"$bucket": {"groupBy": "$total", "boundaries": [0, 10, 50]}}],
    [{"$bucketAuto": {"groupBy": "$total", "buckets": 2}}],
    window(rank={"$rank": {}}),
    window(sum={"$sum": "$total", "window": {"documents": ["unbounded", "current"]}}),
    window(before={"$shift": {"output": "$total", "by": -1, "default": 0}}),
    [*window(rank={"$denseRank": {}}), {"$project": {"rank": 1, "user": 1}}],
    [{"$fill": {"sortBy": {"_id": 1}, "output": {"paid": {"method": "locf"}}}}],
    [
        {"$project": {"_id": 1}},
        {"$densify": {"field": "_id", "range": {"step": 2, "bounds": [0, 8]}}},
    ],
    [{"$replaceWith": "$items"}],
    [{"$limit": 0}],
    [{"$skip": "1"}],
    [{"$sort": {}}],
    [{"$project": {}}],
    [{"$match": {}, "$limit": 1}],
    [{"$where": "true"}],
    computed({"$dateToString": {"date": "$at", "timezone": "Europe/Oslo"}}),
    computed({"$dateToString": {"date": "$at", "format": "%d %b %Y"}}),
    computed({"$dateToString": {"date": "$user"}}),
    computed({"$dateAdd": {"startDate": "$at", "unit": "month", "amount": 1}}),
    computed({"$dateDiff": {"startDate": "$at", "endDate": date("2025-01-01"), "unit": "day"}}),
    computed({"$hour": {"date": "$at", "timezone": "Mars/Base"}}),
    computed({"$dateFromString": {"dateString": "$user"}}),
    computed({"$concat": ["$user", "-", {"$toString": "$total"}]}),
    computed({"$concat": ["$user", "$total"]}),
    computed({"$toString": "$tags"}),
    computed({"$toObjectId": "$user"}),
    computed({"$convert": {"input": "$user", "to": "int", "onError": -1, "onNull": 0}}),
    computed({"$round": [{"$multiply": ["$total", 1.25]}, 1]}),
    computed({"$mod": ["$total", 2]}),
    computed({"$add": ["$total", "$user"]}),
    computed({"$subtract": ["$total", "$at"]}),
    computed({"$in": ["gift", "$tags"]}),
    computed({"$split": ["$note", " "]}),
    computed({"$strLenCP": "$note"}),
    computed({"$arrayElemAt": ["$user", 0]}),
    computed({"$map": {"input": "$items", "in": "$$this.sku"}}),
    computed({"$filter": {"input": "$items", "as": "i", "cond": "$$this.n"}}),
    computed({"$reduce": {"input": "$items.n", "initialValue": 0, "in": {"$add": ["$$value", 1]}}}),
    computed({"$sortArray": {"input": "$items", "sortBy": {"n": 1}}}),
    computed({"$switch": {"branches": [{"case": "$paid", "then": 1}]}}),
    computed({"$mergeObjects": ["$user", {}]}),
    computed({"$getField": {"field": "$user", "input": {"ann": 1}}}),
]
CASES += [pipeline(ORDERS, stages, others=USERS, indexes=INDEXES) for stages in PIPELINES]
CASES += [
    shop(aggregate(*stages), {"find": "u", "sort": {"_id": 1}})
    for stages in (
        [*group("$user", n={"$sum": 1}), {"$out": "u"}],
        [*group("$user", z={"$sum": 1}, a={"$sum": 2}), {"$merge": "u"}],
        [*group("$user"), {"$merge": {"into": "u", "whenMatched": "fail"}}],
        [*group("$user"), {"$merge": {"into": "u", "whenNotMatched": "fail"}}],
        [{"$merge": {"into": "u", "on": "user"}}],
        [{"$set": {"_id": 1}}, {"$out": "u"}],
        [{"$out": "u"}, {"$limit": 1}],
    )
]

CASES += [
    shop(command, {"listIndexes": "c"})
    for command in (
        index({"user": 1}, unique=True),
        index({"note": 1}, unique=True, sparse=True, background=True),
        index({"user": 1}, unique=True, partialFilterExpression={"paid": {"$exists": True}}),
        index({"user": 1}, partialFilterExpression={"paid": {"$ne": True}}),
        index({"user": 1}, partialFilterExpression={"paid": {"$in": [True, 1]}}),
        index({"at": 1}, expireAfterSeconds=2_000_000_000),
        index({"at": 1}, expireAfterSeconds="60"),
        index({"at": 1, "user": 1}, expireAfterSeconds=60),
        index({"total": 1}),
        index({"total": 1}, unique=True),
        index({"total": 1}, name="index1"),
        index({"total": 1}, name="index1", unique=True),
        index({"note": "text", "tags": "text"}, weights={"note": 3}),
        index({"where": "2dsphere"}),
        index({"user": "hashed"}),
        index({"$**": 1}),
        index({"user": "asc"}),
        index({"_id": 1}, unique=True),
        index({"paid": 1}, dropDups=True),
        index({"paid": 1}, safe=True),
        {"dropIndexes": "c", "index": "*"},
        {"dropIndexes": "c", "index": "missing"},
        {"dropIndexes": "c", "index": {"missing": 1}},
        {"dropIndexes": "c", "index": ["index0", "missing"]},
        {"dropIndexes": "c", "index": "_id_"},
        {"dropIndexes": "none", "index": "*"},
        {"collMod": "c", "index": {"name": "index0", "hidden": True}},
        {"collMod": "c", "index": {"name": "index1", "expireAfterSeconds": 60}},
        {"collMod": "c", "index": {"name": "index0", "unique": True}},
    )
]

SCHEMA = {"required": ["user"], "properties": {"total": {"bsonType": "number", "minimum": 1}}}
CASES += [
    shop({"collMod": "c", "validator": validator, **options}, write)
    for validator in ({"$jsonSchema": SCHEMA}, {"total": {"$gt": 0}, "user": {"$in": ["ann"]}})
    for options in ({}, {"validationLevel": "moderate"}, {"validationAction": "warn"})
    for write in (
        insert({"_id": 6, "total": -1}),
        update({"_id": 5}, {"$set": {"paid": True}}),
        modify({"_id": 1}, update={"$set": {"total": "much"}}),
    )
]

LISTED = {"listCollections": 1, "filter": {"name": "n"}}
CASES += [
    shop(command, LISTED)
    for command in (
        {"create": "n", "capped": True, "size": 1000, "max": 5},
        {"create": "n", "capped": True},
        {"create": "n", "validator": {"$jsonSchema": {"type": "integer"}}},
        {"create": "n", "validator": {"$jsonSchema": SCHEMA}, "validationAction": "errorAndLog"},
        {"create": "n", "viewOn": "c", "pipeline": [{"$match": {"paid": True}}]},
        {"create": "n", "timeseries": {"timeField": "at", "metaField": "user"}},
        {"create": "n", "clusteredIndex": {"key": {"_id": 1}, "unique": True}},
        {"create": "n", "changeStreamPreAndPostImages": {"enabled": True}},
        {"create": "c"},
        {"create": "c", "validator": {"a": 1}},
        {"create": "c", "viewOn": "u"},
        {"create": "c", "timeseries": {"timeField": "at"}},
        {"drop": "c"},
        {"drop": "none"},
        {"dropDatabase": 1},
        {"collMod": "none", "validator": {}},
        {"listIndexes": "none"},
        rename("c", "n"),
        rename("c", "u"),
        rename("none", "n"),
        {"ping": 1},
        {"getLastError": 1},
        {"connectionStatus": 1},
        admin({"getParameter": 1, "transactionLifetimeLimitSeconds": 1}),
        admin({"listDatabases": 1, "nameOnly": True, "filter": {"name": DB}}),
        {"listDatabases": 1},
        {"profile": 0},
        {"usersInfo": 1},
        {"dropUser": "nobody"},
    )
]
CASES += [
    shop({"validate": "c", **options}, ignore=("readTimestamp",))
    for options in ({}, {"metadata": True})
]

PAY = update({"_id": 2}, {"$set": {"paid": True}})
CASES += [
    shop(start(PAY), inside(command), inside(COMMIT), ALL)
    for command in (
        ALL,
        insert({"_id": 1}),
        update({"_id": 1}, {"$inc": {"user": 1}}),
        modify({"_id": 1}, update={"$set": {"total": 7}}),
        aggregate(JOIN, {"$count": "n"}),
        aggregate({"$out": "u"}),
        aggregate({"$unionWith": "u"}),
        {"count": "c"},
        {"distinct": "c", "key": "paid"},
        {"create": "n"},
        {"insert": "n", "documents": [{"_id": 1}]},
        index({"paid": 1}),
        {"drop": "c"},
        {"listCollections": 1},
        {**PAY, "writeConcern": {"w": 1}},
        {**ALL, "readConcern": {"level": "snapshot"}},
        ABORT,
    )
]
CASES += [
    shop(start(PAY), other(PAY), inside(COMMIT), inside(COMMIT), inside(ABORT)),
    shop(start(PAY, 2), start(PAY, 1), inside(ABORT, 2)),
    shop(retryable(WRITES[40]), retryable(WRITES[40]), ALL),
    shop(retryable(update({}, {"$set": {"a": 1}}, multi=True))),
    shop({"find": "c", "batchSize": 1}, {"drop": "c"}, {"getMore": CURSOR, "collection": "c"}),
]

CASES += [
    events(*writes, options=options, documents=ORDERS, before=[IMAGES])
    for options in (
        {},
        {"fullDocument": "updateLookup"},
        {"fullDocument": "required", "fullDocumentBeforeChange": "whenAvailable"},
        EXPANDED,
    )
    for writes in (
        [insert({"_id": 6}), update({"_id": 6}, {"user": "cy"}), modify({"_id": 6}, remove=True)],
        [update({"_id": 1}, {"$push": {"tags": "x"}, "$unset": {"paid": 1}})],
        [update({"_id": 5}, {"$inc": {"items.0.n": 1}})],
        [start(PAY), inside(insert({"_id": 6})), inside(COMMIT)],
        [index({"paid": 1}), {"dropIndexes": "c", "index": "new"}],
        [{"collMod": "c", "validator": {"a": 1}}],
        [rename("c", "n")],
        [{"drop": "c"}],
    )
]
