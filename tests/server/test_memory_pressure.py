"""History never takes the memory that the server needs to answer."""

import resource
import sys

import pymongo
import pytest

import mongoemu
from mongoemu.node.limits import machine
from tests.processes import server_process

MB = 1024 * 1024


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (512 * MB, 512 * MB))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
@pytest.mark.parametrize(
    ("megabytes", "size", "on_disk"), [(120, 10_000, False), (70, 1_000_000, True)]
)
def test_an_unread_stream_leaves_room_for_updates_and_for_a_restart(
    tmp_path, megabytes, size, on_disk
):
    flags = ["--dbpath", tmp_path] * on_disk
    with (
        server_process(*flags, preexec_fn=limit_memory) as process,
        pymongo.MongoClient(process.uri, socketTimeoutMS=120_000) as client,
    ):
        collection = client.db.c
        for _ in range(megabytes):
            collection.insert_many({"n": 0, "text": "x" * size} for _ in range(1_000_000 // size))
        count, stream = collection.count_documents({}), collection.watch()
        for _ in range(4):
            assert collection.update_many({}, {"$inc": {"n": 1}}).modified_count == count
        assert stream.next()["updateDescription"]["updatedFields"] == {"n": 1}
        assert collection.update_many({}, {"$set": {"text": "y" * size}}).modified_count == count
    if on_disk:
        with (
            server_process(*flags, preexec_fn=limit_memory) as process,
            pymongo.MongoClient(process.uri) as client,
        ):
            assert client.db.c.count_documents({"n": 4}) == count


def test_a_process_that_is_out_of_memory_gives_up_history(monkeypatch):
    def shed(node):
        with monkeypatch.context() as patch:
            patch.setattr(machine, "is_nearly_full", lambda _: True)
            node.memory.shed_history()
        return node.log.bytes

    with mongoemu.Server() as server, pymongo.MongoClient(server.uri) as client:
        for _ in range(10):
            client.db.c.insert_one({"text": "x" * MB})
        assert server._call(shed) < 7 * MB
        assert client.db.c.count_documents({}) == 10
