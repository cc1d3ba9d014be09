"""Orders that MongoDB leaves open, and random values, with and without a seed."""

import pymongo
import pytest

import mongoemu

KEYS = list(range(8))
ALL = {"$group": {"_id": None, "k": {"$push": "$_id"}}}
JOINED = {"$project": {"k": "$r._id"}}
GRAPH = {"from": "c", "startWith": 0, "connectFromField": "none", "connectToField": "p", "as": "r"}
DENSIFY = {"field": "p", "partitionByFields": ["k"], "range": {"step": 1, "bounds": [0, 2]}}
PIPELINES = {
    "$group": [{"$sort": {"k": 1}}, {"$group": {"_id": "$k"}}, ALL],
    "$sortByCount": [{"$sortByCount": "$k"}, ALL],
    "$addToSet": [{"$group": {"_id": None, "k": {"$addToSet": "$k"}}}],
    "$graphLookup": [{"$graphLookup": GRAPH}, JOINED],
    "$lookup": [
        {"$lookup": {"from": "c", "localField": "all", "foreignField": "_id", "as": "r"}},
        JOINED,
    ],
    "$densify": [
        {"$densify": DENSIFY},
        {"$match": {"p": 1}},
        {"$group": {"_id": None, "k": {"$push": "$k"}}},
    ],
}


def filled(client):
    client.test.c.insert_many([{"_id": k, "k": k, "p": 0, "all": KEYS} for k in KEYS])
    return client.test


def orders(**options):
    with mongoemu.Server(**options) as server, pymongo.MongoClient(server.uri) as client:
        db = filled(client)
        found = {name: next(db.c.aggregate(stages))["k"] for name, stages in PIPELINES.items()}
        found["distinct"] = db.create_collection("v", viewOn="c", pipeline=[]).distinct("k")
        db.u.update_one({str(k): 0 for k in KEYS}, {"$set": {"_id": 0}}, upsert=True)
        found["upsert"] = list(map(int, db.u.find_one({}, {"_id": 0})))
        for k in KEYS:
            client.other.create_collection(str(k))
        found["listCollections"] = list(map(int, client.other.list_collection_names()))
        code = {"map": "function() { emit(this.k, 1) }", "reduce": "function() { return 1 }"}
        reduced = db.command("mapReduce", "c", out={"inline": 1}, **code)["results"]
        return found | {"mapReduce": [row["_id"] for row in reduced]}


@pytest.mark.parametrize(
    ("options", "order"), [({}, [6, 1, 2, 7, 3, 4, 5, 0]), ({"seed": 7}, [7, 3, 2, 4, 6, 5, 1, 0])]
)
def test_an_open_order_is_scrambled_and_depends_on_the_seed_alone(options, order):
    found = orders(**options)
    distinct = found.pop("distinct")
    assert sorted(distinct) == KEYS and distinct not in (KEYS, KEYS[::-1])
    assert found == dict.fromkeys(found, order)


@pytest.mark.parametrize("count", [2, 3, 251, 252, 3000])
def test_groups_are_not_sorted_however_many_they_are(client, count):
    stages = [{"$documents": [{"k": k} for k in range(count)]}, {"$group": {"_id": "$k"}}]
    keys = [row["_id"] for row in client.test.aggregate(stages)]
    assert keys != sorted(keys) == list(range(count))


def draw(db):
    stages = [{"$match": {"$sampleRate": 0.9}}, {"$sample": {"size": 4}}]
    return list(db.c.aggregate([*stages, {"$project": {"r": {"$rand": {}}}}]))


def test_a_seed_repeats_random_values_after_a_rollback_a_restore_and_a_reset():
    with mongoemu.Server(seed=1) as server, pymongo.MongoClient(server.uri) as client:
        db = filled(client)
        first = draw(db)
        server.snapshot()
        with server.isolated():
            second = draw(db)
        assert draw(db) == second
        server.restore()
        assert draw(db) == second != first
        server.reset()
        assert draw(filled(client)) == first


def test_without_a_seed_values_stay_random(server, client):
    db = filled(client)
    server.snapshot()
    first = draw(db)
    server.restore()
    assert draw(db) != first


def test_a_seed_is_not_data():
    with pytest.raises(mongoemu.StartupError, match="--load"):
        mongoemu.Server(seed="data.json").start()
