"""MongoDB's database tools."""

import json
import os
import threading
from contextlib import contextmanager
from datetime import datetime
from itertools import count

import pymongo
import pytest
from bson import Binary, Code, Decimal128, Int64, MaxKey, ObjectId, Regex, Timestamp

from tests.interop.clients import run

VALUES = [1, Int64(1), 1.0, Decimal128("1.10"), "é", None, [{"a": []}], datetime(2020, 1, 2)]
VALUES += [Binary(b"\0", 128), Regex("a", "i"), Timestamp(1, 2), Code("1"), MaxKey(), ObjectId()]
DIRECTIONS = [("emulator", "mongod"), ("mongod", "emulator")]
ROUTER_DIRECTIONS = [("router", "mongod"), ("mongod", "router")]


def seed(uri):
    with pymongo.MongoClient(uri) as client:
        db = client.shop
        db.values.insert_many({"_id": n, "v": value} for n, value in enumerate(VALUES * 20))
        db.values.create_index([("v", -1), ("_id", 1)], unique=True, sparse=True)
        db.values.create_index("at", expireAfterSeconds=60, partialFilterExpression={"v": 1})
        db.values.create_index([("title", "text")], weights={"title": 2})
        db.values.create_index([("place", "2dsphere")])
        db.create_collection("log", capped=True, size=4096, max=2).insert_many([{}, {}, {}])
        db.create_collection("french", collation={"locale": "fr"}).insert_one({"_id": "é"})
        db.create_collection("clustered", clusteredIndex={"key": {"_id": 1}, "unique": True})
        db.create_collection("checked", validator={"$jsonSchema": {"required": ["name"]}})
        db.checked.insert_one({"name": "a"})
        db.create_collection("ones", viewOn="values", pipeline=[{"$match": {"v": 1}}])


def contents(uri, uuids=False):
    """Each collection's description, indexes and documents, the last as their bytes."""
    with pymongo.MongoClient(uri) as client:
        found = {}
        for entry in client.shop.list_collections(filter={"name": {"$ne": "system.views"}}):
            collection = client.shop[entry["name"]]
            if not uuids:
                entry["info"].pop("uuid", None)
            indexes = None if entry["type"] == "view" else collection.index_information()
            indexes = json.dumps(indexes, sort_keys=True)  # mongorestore reorders a collation
            batches = collection.find_raw_batches(sort=[("_id", 1)])
            found[entry["name"]] = entry, indexes, b"".join(batches)
        return found


@contextmanager
def being_written_to(uri):
    """Numbers are inserted in order, and each is then marked, until the block ends."""

    def write():
        for number in count():
            client.shop.numbers.insert_one({"_id": number})
            client.shop.numbers.update_one({"_id": number}, {"$set": {"marked": True}})
            started.set()
            if done.is_set():
                return

    started, done = threading.Event(), threading.Event()
    with pymongo.MongoClient(uri) as client:
        writer = threading.Thread(target=write)
        writer.start()
        try:
            assert started.wait(10)
            yield
        finally:
            done.set()
            writer.join()


@pytest.fixture
def uris(request):
    return [request.getfixturevalue(name) for name in request.param]


@pytest.mark.parametrize("uris", DIRECTIONS + ROUTER_DIRECTIONS, indirect=True, ids="-to-".join)
def test_dump_and_restore(uris, tmp_path):
    source, target = uris
    seed(source)
    run("mongodump", source, "--out", tmp_path)
    run("mongorestore", target, tmp_path)
    assert contents(target) == contents(source)
    assert len(contents(target)) == 6


@pytest.mark.parametrize("uris", DIRECTIONS, indirect=True, ids="-to-".join)
def test_dump_and_restore_a_time_series(uris, tmp_path):
    source, target = uris
    rows = [
        {"_id": n, "t": datetime(2020, 1, 1, n % 3), "m": n % 2, "v": value}
        for n, value in enumerate(value for value in VALUES for _ in range(9))
    ]
    with pymongo.MongoClient(source) as client:
        series = {"timeField": "t", "metaField": "m"}
        client.shop.create_collection("readings", timeseries=series).insert_many(rows)
        written = list(client.shop.readings.find().sort("_id"))
    run("mongodump", source, "--out", tmp_path)
    run("mongorestore", target, tmp_path)
    with pymongo.MongoClient(target) as client:
        assert list(client.shop.readings.find().sort("_id")) == written


@pytest.mark.parametrize("uris", DIRECTIONS, indirect=True, ids="-to-".join)
def test_restore_over_existing_collections_with_their_uuids(uris, tmp_path):
    source, target = uris
    seed(source)
    seed(target)
    archive = f"--archive={tmp_path / 'shop.gz'}"
    run("mongodump", source, "--db", "shop", "--gzip", archive)
    run("mongorestore", target, "--drop", "--preserveUUID", "--gzip", archive)
    assert contents(target, uuids=True) == contents(source, uuids=True)


@pytest.mark.parametrize("uris", DIRECTIONS + ROUTER_DIRECTIONS, indirect=True, ids="-to-".join)
def test_a_dump_with_the_oplog_restores_one_moment(uris, tmp_path):
    source, target = uris
    seed(source)
    with being_written_to(source):
        run("mongodump", source, "--oplog", "--out", tmp_path)
    assert (tmp_path / "oplog.bson").stat().st_size
    run("mongorestore", target, "--oplogReplay", tmp_path)
    with pymongo.MongoClient(target) as client:
        numbers = list(client.shop.numbers.find(sort=[("_id", 1)]))
    assert [row["_id"] for row in numbers] == list(range(len(numbers)))
    assert numbers and all("marked" in row for row in numbers[:-1])


def change_everything(uri):
    with pymongo.MongoClient(uri) as client, client.start_session() as session:
        db = client.shop
        db.values.update_many({"_id": {"$lt": 3}}, {"$push": {"a.b": 1}, "$unset": {"v": 1}})
        db.values.replace_one({"_id": 3}, {"new": True})
        with session.start_transaction():
            db.values.delete_many({"_id": {"$gt": 9}}, session=session)
            db.checked.update_one({}, {"$set": {"name": "b"}}, session=session)
        db.values.drop_index("at_1")
        db.command("collMod", "checked", validationLevel="moderate")
        db.french.drop()
        db.ones.drop()
        db.create_collection("names", viewOn="checked", pipeline=[{"$project": {"name": 1}}])


@pytest.mark.parametrize("uris", DIRECTIONS, indirect=True, ids="-to-".join)
def test_replaying_the_oplog_alone_rebuilds_the_database(uris, tmp_path):
    source, target = uris
    with pymongo.MongoClient(source) as client:
        since = {"ts": {"$gt": client.admin.command("ping")["operationTime"]}}
        seed(source)
        change_everything(source)
        entries = client.local["oplog.rs"].find_raw_batches(since)
        (tmp_path / "oplog.bson").write_bytes(b"".join(entries))
    run("mongorestore", target, "--oplogReplay", tmp_path)
    assert contents(target) == contents(source)


def test_export_and_import(emulator, mongod, tmp_path):
    seed(mongod)
    where = ("--db", "shop", "--collection", "values")
    export = ("--quiet", *where, "--jsonFormat", "canonical", "--sort", "{_id: 1}")
    file = tmp_path / "values.json"
    file.write_text(run("mongoexport", mongod, *export))
    for mode in (["--drop"], ["--mode", "upsert"], ["--mode", "merge"]):
        assert " 0 document(s) failed" in run("mongoimport", emulator, *where, *mode, file)
        assert run("mongoexport", emulator, *export) == file.read_text()


def test_files(emulator, tmp_path):
    original, copy = tmp_path / "original", tmp_path / "copy"
    original.write_bytes(os.urandom(1_000_000))
    run("mongofiles", emulator, "put", "a.bin", "--local", original)
    assert "a.bin\t1000000" in run("mongofiles", emulator, "list")
    run("mongofiles", emulator, "get", "a.bin", "--local", copy)
    assert copy.read_bytes() == original.read_bytes()
    run("mongofiles", emulator, "delete", "a.bin")
    assert "a.bin" not in run("mongofiles", emulator, "list")


@pytest.mark.parametrize("topology", ["emulator", "router"])
def test_mongostat_sees_inserts(topology, request):
    uri = request.getfixturevalue(topology)
    with being_written_to(uri):
        output = run("mongostat", uri, "--json", "--rowcount", 1)
    (row,) = json.loads(output).values()
    assert int(row["insert"]) > 0


@pytest.mark.parametrize("topology", ["emulator", "router"])
def test_mongotop_sees_writes(topology, request):
    uri = request.getfixturevalue(topology)
    with being_written_to(uri):
        output = run("mongotop", uri, "--quiet", "--json", "--rowcount", 1)
    assert json.loads(output)["totals"]["shop.numbers"]["write"]["count"] > 0
