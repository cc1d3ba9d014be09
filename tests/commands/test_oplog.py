"""`local.oplog.rs` shows the change log in mongod's shape."""

from datetime import datetime

import pymongo
import pytest
from pymongo.errors import OperationFailure

import mongoemu


@pytest.fixture
def client():
    with mongoemu.Server() as server, pymongo.MongoClient(server.uri) as client:
        yield client


@pytest.fixture
def oplog(client):
    return client.local["oplog.rs"]


def test_each_commit_is_an_entry(client, oplog):
    client.a.c.insert_one({"_id": 1})
    client.a.c.update_one({}, {"$set": {"b": 2}})
    client.a.c.insert_many([{"_id": 2}, {"_id": 3}])
    client.a.c.delete_one({"_id": 1})
    client.a.c.rename("d")
    start, create, insert, update, batch, delete, rename = oplog.find()
    assert (start["op"], create["o"]["create"]) == ("n", "c")
    assert list(insert) == ["op", "ns", "ui", "o", "o2", "ts", "t", "v", "wall"]
    assert (update["o"], update["o2"]) == ({"$v": 2, "diff": {"i": {"b": 2}}}, {"_id": 1})
    assert [entry["o"] for entry in batch["o"]["applyOps"]] == [{"_id": 2}, {"_id": 3}]
    assert (delete["op"], delete["ns"], delete["o"]) == ("d", "a.c", {"_id": 1})
    assert rename["o"] == {"renameCollection": "a.c", "to": "a.d", "stayTemp": False}


def test_ranges_and_both_directions_agree_with_the_whole(client, oplog):
    for size in (1, 50, 2, 200, *[1] * 60):
        client.a.c.insert_many({} for _ in range(size))
    entries = list(oplog.find())
    between = {"ts": {"$gt": entries[2]["ts"], "$lte": entries[50]["ts"]}}
    assert len(entries) == oplog.estimated_document_count() == 66
    assert list(oplog.find(between)) == entries[3:51]
    halves = [{"ts": {operator: time}} for operator, time in between["ts"].items()]
    assert list(oplog.find({"$and": halves})) == entries[3:51]
    assert list(oplog.find().sort("$natural", -1)) == entries[::-1]
    assert oplog.find_one({"ts": entries[7]["ts"]}) == entries[7]


def test_it_can_be_tailed(client, oplog):
    newest = oplog.find_one(sort=[("$natural", -1)])["ts"]
    query = {"ts": {"$gt": newest}, "op": "i"}
    cursor = oplog.find(query, cursor_type=pymongo.CursorType.TAILABLE_AWAIT).max_await_time_ms(1)
    assert list(cursor) == []
    for number in (1, 2):
        client.a.c.insert_one({"_id": number})
        assert [entry["o"] for entry in cursor] == [{"_id": number}]


def test_it_is_listed_and_read_only(client, oplog):
    assert client.local.list_collection_names() == ["oplog.rs"]
    assert oplog.options()["capped"]
    with pytest.raises(OperationFailure, match=r"writes to local\.oplog\.rs"):
        oplog.insert_one({})


def newest(oplog, count=1):
    return list(oplog.find().sort("$natural", -1).limit(count))[::-1]


def test_a_delete_of_many_is_logged_in_tens_that_run_backwards(client, oplog):
    client.a.c.insert_many({"_id": n} for n in range(21))
    assert client.a.c.delete_many({}).deleted_count == 21
    *groups, last = newest(oplog, 3)
    assert [[each["o"]["_id"] for each in group["o"]["applyOps"]] for group in groups] == [
        list(range(9, -1, -1)),
        list(range(19, 9, -1)),
    ]
    assert (last["op"], last["o"]) == ("d", {"_id": 20})


def test_deletes_with_pre_images_and_capped_inserts_are_logged_singly(client, oplog):
    images = {"changeStreamPreAndPostImages": {"enabled": True}}
    client.a.create_collection("c", capped=True, size=4096, **images).insert_many([{}, {}])
    client.a.c.delete_many({})
    assert [entry["op"] for entry in newest(oplog, 4)] == list("iidd")


def test_coll_mod_names_the_index_and_leaves_out_what_is_already_so(client, oplog):
    client.a.c.create_index("t", expireAfterSeconds=5)
    for change in ({"expireAfterSeconds": 7, "hidden": False}, {"hidden": False}):
        client.a.command("collMod", "c", index={"keyPattern": {"t": 1}, **change})
    changed, unchanged = newest(oplog, 2)
    assert changed["o"] == {"collMod": "c", "index": {"name": "t_1", "expireAfterSeconds": 7}}
    assert changed["o2"]["indexOptions_old"] == {"expireAfterSeconds": 5}
    assert unchanged["o"] == {"collMod": "c"}


def test_a_collection_that_goes_is_logged_with_its_count(client, oplog):
    client.a.c.insert_many([{}, {}])
    client.a.d.insert_one({})
    client.a.c.rename("d", dropTarget=True)
    client.a.d.drop()
    assert [entry["o2"] for entry in newest(oplog, 2)] == [{"numRecords": 1}, {"numRecords": 2}]


def test_a_view_is_a_document_of_system_views(client, oplog):
    client.a.create_collection("v", viewOn="c")
    client.a.v.drop()
    views, created, dropped = newest(oplog, 3)
    assert (created["op"], dropped["op"], dropped["o"]) == ("i", "d", {"_id": "a.v"})
    assert created["ui"] == dropped["ui"] == views["ui"]


def test_a_transaction_creates_a_collection_between_its_writes(client, oplog):
    client.a.create_collection("c")
    with client.start_session() as session, session.start_transaction():
        for name in "cdc":
            client.a[name].insert_one({}, session=session)
    assert [each["op"] for each in newest(oplog)[0]["o"]["applyOps"]] == list("icii")


def test_a_measurement_is_logged_as_a_bucket(client, oplog):
    time = datetime(2020, 1, 1)
    client.a.create_collection("s", timeseries={"timeField": "t"}).insert_one({"t": time, "v": 3})
    client.a.s.delete_many({})
    inserted, deleted = newest(oplog, 2)
    assert (inserted["ns"], inserted["o"]["data"]["v"]) == ("a.system.buckets.s", {"0": 3})
    assert (deleted["op"], deleted["o"]) == ("d", inserted["o2"])


def test_an_index_on_documents_is_built_in_two_entries(client, oplog):
    client.a.c.insert_one({})
    client.a.c.create_index("x")
    start, commit = (entry["o"] for entry in newest(oplog, 2))
    assert (start.pop("startIndexBuild"), commit.pop("commitIndexBuild")) == ("c", "c")
    assert start == commit and list(start) == ["indexBuildUUID", "indexes"]
