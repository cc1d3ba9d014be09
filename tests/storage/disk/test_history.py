"""What the history of large documents costs, and that it outlasts kills and older formats."""

import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from pathlib import Path

import pymongo
import pytest

import mongoemu
from tests.processes import server_process
from tests.storage.disk.test_restart import opened

MB = 1024 * 1024
IMAGES = {"changeStreamPreAndPostImages": {"enabled": True}}


def edit(client):
    """This wrote the stored fixture; what it does must stay as it is."""
    for name in ("kept", "dropped"):
        pages = client.wiki.create_collection(name, **IMAGES)
        pages.insert_one({"_id": 1, "n": 0, "text": "x" * 4200})
        add(pages, 2)
    client.wiki.dropped.drop()


def add(collection, times):
    for _ in range(times):
        collection.update_one({}, {"$inc": {"n": 1}})


def edits(client):
    first = client.local["oplog.rs"].find_one({"op": "i"})["ts"]
    with client.wiki.watch(
        [{"$match": {"operationType": "update"}}],
        full_document="required",
        full_document_before_change="required",
        start_at_operation_time=first,
        max_await_time_ms=1,
    ) as stream:
        events = list(iter(stream.try_next, None))
    assert all(event["fullDocument"]["text"] == "x" * 4200 for event in events)
    return [
        (event["ns"]["coll"], event["fullDocumentBeforeChange"]["n"], event["fullDocument"]["n"])
        for event in events
    ]


EDITS = [("kept", 0, 1), ("kept", 1, 2), ("dropped", 0, 1), ("dropped", 1, 2)]


def test_images_outlast_a_kill_and_their_collection(tmp_path):
    with server_process("--dbpath", tmp_path) as killed, pymongo.MongoClient(killed.uri) as client:
        edit(client)
    with opened(tmp_path) as client:
        assert edits(client) == EDITS


def test_a_killed_store_of_format_1_goes_on_in_format_2(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "format-1-killed", tmp_path / "data")
    with opened(folder) as client:
        assert edits(client) == EDITS
        add(client.wiki.kept, 1)
    with opened(folder) as client:
        assert client.wiki.kept.find_one()["n"] == 3
        client.wiki.kept.drop()
    with opened(folder) as client:
        assert edits(client) == [*EDITS, ("kept", 2, 3)]
    with closing(sqlite3.connect(folder / "mongoemu.sqlite3")) as file:
        assert file.execute("PRAGMA user_version").fetchone() == (2,)


def test_small_updates_of_a_large_document_lose_no_token_or_snapshot_and_take_no_room(tmp_path):
    with opened(tmp_path, oplogSize=4) as client, client.start_session(snapshot=True) as session:
        large = client.db.large
        large.insert_one({"n": 0, "text": "x" * MB})
        with large.watch() as stream:
            token = stream.resume_token
        assert large.find_one(session=session)["n"] == 0
        add(large, 70)
        assert large.find_one(session=session)["n"] == 0
    assert (tmp_path / "mongoemu.sqlite3").stat().st_size < 4 * MB
    with opened(tmp_path, oplogSize=4) as client:
        event = client.db.large.watch(resume_after=token).next()
        assert event["updateDescription"]["updatedFields"] == {"n": 1}


def test_opening_takes_little_more_memory_than_the_data_and_its_history(tmp_path):
    with opened(tmp_path) as client:
        client.db.c.insert_many({"n": 0, "text": f"{n:100000}"} for n in range(100))
        client.db.c.update_many({}, {"$inc": {"n": 1}})
    tracemalloc.start()
    try:
        with mongoemu.Server(dbpath=tmp_path):
            assert tracemalloc.get_traced_memory()[1] < 36 * MB  # BSON, decoded, and as inserted
    finally:
        tracemalloc.stop()


def test_a_store_that_is_filled_to_max_memory_opens_with_that_limit(tmp_path):
    with opened(tmp_path, max_memory=1) as client:
        with pytest.raises(pymongo.errors.PyMongoError, match="--max-memory"):
            for _ in range(100):
                client.db.c.insert_many({"text": "x" * 1000} for _ in range(10))
        dense = {"$set": {"text": [0] * 100}}  # it is no larger, but is estimated to take more
        client.db.c.update_many({}, dense)
        count = client.db.c.count_documents({})
    with opened(tmp_path, max_memory=1) as client:
        assert client.db.c.count_documents({}) == count


def test_a_snapshot_outlasts_the_logs_limit_for_five_minutes():
    with mongoemu.Server(oplogSize=1) as server, pymongo.MongoClient(server.uri) as client:
        client.db.c.insert_one({"n": 0})
        with client.start_session(snapshot=True) as session:
            assert client.db.c.find_one(session=session)["n"] == 0
            add(client.db.c, 1)
            server.advance_clock(200)
            for _ in range(12):
                client.db.other.insert_one({"text": "x" * MB})
            assert client.db.c.find_one(session=session)["n"] == 0
            server.advance_clock(101)
            with pytest.raises(pymongo.errors.OperationFailure) as failure:
                client.db.c.find_one(session=session)
            assert failure.value.code == 239
