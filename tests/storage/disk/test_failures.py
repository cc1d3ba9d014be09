import itertools
import random
import resource
import select
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pymongo
import pytest
from bson import Binary, Int64

import mongoemu
from mongoemu_storage.disk import Disk
from tests.commands.test_waiting import begin, increment
from tests.compat.client import Client
from tests.processes import server_process


def write_pairs(port, prefix, acknowledged, progress):
    """Each transaction writes one id to two databases, until the server dies."""
    lsid = {"id": Binary(random.randbytes(16), 4)}
    with suppress(OSError), Client(port) as client:
        for number in itertools.count(1):
            within = {"lsid": lsid, "txnNumber": Int64(number), "autocommit": False}
            insert = {"insert": "c", "documents": [{"_id": f"{prefix}-{number}"}], **within}
            client.run({**insert, "startTransaction": True}, "left")
            client.run(insert, "right")
            if client.run({"commitTransaction": 1, **within}, "admin")["ok"]:
                acknowledged.add(f"{prefix}-{number}")
            progress.release()


def test_a_kill_loses_no_acknowledged_write_and_tears_no_transaction(tmp_path):
    acknowledged, seeded = set(), random.Random(4)
    with mongoemu.Server(dbpath=tmp_path) as server, pymongo.MongoClient(server.uri) as client:
        client.right.create_collection("c")
        client.left.create_collection("c")
        with client.left.c.watch() as stream:
            token = stream.resume_token
    for life in range(4):
        progress = threading.Semaphore(0)
        with ThreadPoolExecutor() as pool, server_process("--dbpath", tmp_path) as process:
            for writer in range(3):
                pool.submit(write_pairs, process.port, f"{life}.{writer}", acknowledged, progress)
            for _ in range(seeded.randrange(10, 60)):
                assert progress.acquire(timeout=30)
    with mongoemu.Server(dbpath=tmp_path) as server, pymongo.MongoClient(server.uri) as client:
        left, right = (client[db].c.distinct("_id") for db in ("left", "right"))
        assert left == right
        assert len(acknowledged) >= 40 and acknowledged <= set(left)
        with client.left.c.watch(resume_after=token, max_await_time_ms=1) as stream:
            assert sorted(stream.next()["documentKey"]["_id"] for _ in left) == left
            assert stream.try_next() is None


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_disk_that_takes_no_more_fails_the_write_and_keeps_the_rest(tmp_path):
    def state(client):
        indexes = client.run({"listIndexes": "c"})["cursor"]["firstBatch"]
        found = client.run({"find": "c", "filter": {"n": {"$gte": 0}}})["cursor"]["firstBatch"]
        names = client.run({"listCollections": 1, "nameOnly": True})["cursor"]["firstBatch"]
        return indexes, found, names

    retryable = {"lsid": {"id": Binary(bytes(16), 4)}, "txnNumber": Int64(1)}
    writes = [
        {"insert": "c", "documents": [{"_id": 2, "n": 2}], **retryable},
        {"update": "c", "updates": [{"q": {}, "u": {"$inc": {"n": 5}}, "multi": True}]},
        {"delete": "c", "deletes": [{"q": {}, "limit": 0}]},
        {"insert": "other", "documents": [{}]},
        {"dropIndexes": "c", "index": "n_1"},
        {"renameCollection": "test.c", "to": "test.d", "$db": "admin"},
        {"dropDatabase": 1},
    ]
    with server_process("--dbpath", tmp_path) as process, Client(process.port) as client:
        client.run({"createIndexes": "c", "indexes": [{"key": {"n": 1}, "name": "n_1"}]})
        client.run({"insert": "c", "documents": [{"_id": 1, "n": 1}]})
        before = state(client)
        limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
        for write in writes:
            assert "were undone" in client.run(write)["errmsg"]
            assert state(client) == before
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)
        assert "retriedStmtIds" not in client.run(writes[0])
        after = state(client)
    assert after[1] == [{"_id": 1, "n": 1}, {"_id": 2, "n": 2}]
    with mongoemu.Server(dbpath=tmp_path) as server, Client(server.port) as client:
        assert state(client) == after


def test_a_stream_that_looks_documents_up_waits_until_they_are_stored(tmp_path, monkeypatch):
    may_sync, sync = threading.Event(), Disk.sync
    watch = {"pipeline": [{"$changeStream": {"fullDocument": "updateLookup"}}], "cursor": {}}
    with (
        mongoemu.Server(dbpath=tmp_path) as server,
        Client(server.port) as writer,
        Client(server.port) as watcher,
        Client(server.port) as other,
    ):
        writer.run({"insert": "c", "documents": [{"n": 0}]})
        cursor = watcher.run({"aggregate": "c", **watch})["cursor"]["id"]
        writer.run(increment({}))
        monkeypatch.setattr(Disk, "sync", lambda disk: may_sync.wait(30) and sync(disk))
        begin(writer, increment({}), other)
        begin(watcher, {"getMore": cursor, "collection": "c"}, other)
        answered, _, _ = select.select([watcher.socket], [], [], 0)
        may_sync.set()
        assert not answered
        assert watcher.receive()["cursor"]["nextBatch"][0]["fullDocument"]["n"] == 2
