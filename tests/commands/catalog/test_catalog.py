"""What recorded cases cannot show of the catalog: time passing, restarts and change streams."""

from datetime import UTC, datetime, timedelta

import pymongo
import pytest
from bson import Binary, DatetimeMS
from pymongo.errors import ExecutionTimeout, OperationFailure, WriteError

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


def test_buckets_have_a_clustered_index(client):
    client.db.create_collection("c", timeseries=SERIES).insert_one({"t": datetime(2020, 1, 1)})
    found = client.db["system.buckets.c"].find_one(hint=[("_id", 1)], show_record_id=True)
    assert found["_id"].binary in found["$recordId"]
    assert client.db.command("validate", "system.buckets.c")["valid"]


def test_the_earliest_date_has_a_bucket(client):
    client.db.create_collection("c", timeseries=SERIES).insert_one({"t": DatetimeMS(-(2**63))})
    assert client.db["system.buckets.c"].estimated_document_count() == 1


def column(repeats):
    """One date, and then runs that each repeat it 30,720 times."""
    return Binary(b"\x09\0" + bytes(8) + (b"\x8f" + (b"\xff" + bytes(7)) * 16) * repeats + b"\0", 7)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"t": column(0), "v": {"0": 1}}, "must be compressed"),
        ({"t": {"0": datetime(2020, 1, 1)}, "v": column(0)}, "must be an object"),
        ({"t": {"0": datetime(2020, 1, 1)}, "v": {"1": 1}}, "values that have no time"),
        ({"t": column(0), "v": column(1)}, "values that have no time"),
        ({"v": {"0": 1}}, "values that have no time"),
        ({"t": column(1000)}, "more than 100000 measurements"),
    ],
)
def test_a_bucket_that_cannot_be_unpacked_whole_is_refused(client, data, message):
    series = client.db.create_collection("c", timeseries=SERIES)
    bound = {"t": datetime(2020, 1, 1)}
    bucket = {"control": {"version": 2, "min": bound, "max": bound}, "data": data}
    with pytest.raises(WriteError, match=message):
        client.db["system.buckets.c"].insert_one(bucket)
    assert series.count_documents({}) == 0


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
