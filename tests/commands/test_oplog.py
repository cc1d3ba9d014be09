"""`local.oplog.rs` shows the change log in mongod's shape."""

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
