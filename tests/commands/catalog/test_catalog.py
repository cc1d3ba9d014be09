"""What recorded cases cannot show of the catalog: time passing, restarts and change streams."""

from datetime import UTC, datetime, timedelta

import pymongo
import pytest
from pymongo.errors import ExecutionTimeout, OperationFailure

import mongoemu

SERIES = {"timeField": "t", "metaField": "m"}


def test_measurements_expire(client):
    series = client.db.create_collection("c", timeseries=SERIES, expireAfterSeconds=3600)
    now = datetime.now(UTC)
    series.insert_many([{"t": now, "v": 1}, {"t": now + timedelta(hours=2), "v": 2}])
    client.admin.command("emuAdvanceClock", 7200)
    assert series.distinct("v") == [2]


def test_the_first_index_of_a_time_series_follows_updates(client):
    series = client.db.create_collection("c", timeseries=SERIES)
    series.insert_one({"t": datetime(2020, 1, 1), "m": 1})
    series.update_many({"m": 1}, {"$set": {"m": 2}})
    assert [series.count_documents({"m": m}, hint="m_1_t_1") for m in (1, 2)] == [0, 1]


def test_change_streams_leave_measurements_out(client):
    series = client.db.create_collection("c", timeseries=SERIES)
    with client.db.watch() as stream:
        client.db.command("insert", series.name, documents=[{"t": datetime(2020, 1, 1)}])
        client.db.other.insert_one({})
        assert stream.next()["ns"]["coll"] == "other"


def test_buckets_carry_measurements_to_another_collection(client):
    source, target = (client.db.create_collection(name, timeseries=SERIES) for name in "ab")
    values = [1, 2.5, "a", {"x": [1]}, {"x": [2, 3]}]
    source.insert_many({"t": datetime(2020, 1, 1), "m": 1, "v": value} for value in values)
    buckets = list(client.db["system.buckets.a"].find())
    assert [bucket["control"]["max"]["v"] for bucket in buckets] == [2.5, "a", {"x": [2, 3]}]
    client.db["system.buckets.b"].insert_many(buckets)
    assert list(target.find()) == list(source.find())


def test_changes_to_buckets_are_refused_by_name(client):
    client.db.create_collection("c", timeseries=SERIES)
    with pytest.raises(OperationFailure, match=r"does not support this use of db.system.buckets"):
        client.db["system.buckets.c"].delete_many({})


def describe(client):
    return {
        (name, entry["name"]): (
            entry,
            list(client[name][entry["name"]].find()),
            entry["type"] == "view" or list(client[name][entry["name"]].list_indexes()),
        )
        for name in ("db", "other")
        for entry in client[name].list_collections()
        if "buckets" not in entry["name"]
    }


def test_a_changed_catalog_survives_a_restart(tmp_path):
    with mongoemu.Server(dbpath=tmp_path) as server, pymongo.MongoClient(server.uri) as client:
        db = client.db
        db.create_collection("series", timeseries=SERIES)
        db.command("insert", "series", documents=[{"t": datetime(2020, 1, 1), "m": 1}] * 2)
        db.command("create", "view", viewOn="moved")
        db.command("collMod", "view", viewOn="capped", pipeline=[{"$limit": 1}])
        for name in ("capped", "moved"):
            db[name].insert_many([{"a": n} for n in range(9)])
            db[name].create_index("a")
        db.command("convertToCapped", "capped", size=100)
        db.command("collMod", "moved", index={"name": "a_1", "hidden": True})
        client.admin.command("renameCollection", "db.moved", to="other.moved")
        before = describe(client)
    with mongoemu.Server(dbpath=tmp_path) as server, pymongo.MongoClient(server.uri) as client:
        assert describe(client) == before


def test_a_validator_outlives_the_time_limit_of_its_first_write(client):
    slow = {"$reduce": {"input": {"$range": [0, "$n"]}, "initialValue": 1, "in": "$$value"}}
    client.db.create_collection("c", validator={"$expr": slow})
    stalled = {
        "$expr": {
            "$not": {
                "$function": {"body": "function() { for (;;); }", "args": ["$n"], "lang": "js"}
            }
        }
    }
    client.db.c.insert_one({"n": 1})
    client.db.command("collMod", "c")
    with pytest.raises(ExecutionTimeout):
        client.db.command("findAndModify", "c", query=stalled, remove=True, maxTimeMS=20)
    assert client.db.c.insert_one({"n": 20_000}).acknowledged
