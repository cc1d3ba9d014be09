import asyncio
import signal
import struct
import subprocess
import sys

import pymongo
import pytest
import trio
from motor.motor_asyncio import AsyncIOMotorClient

import mongoemu
from mongoemu_storage.values import codec
from tests.compat.client import Client
from tests.processes import server_process

MORE_TO_COME, EXHAUST_ALLOWED = 2, 1 << 16


def test_a_malformed_frame_closes_that_connection_alone(server, bare):
    with Client(server.port) as broken:
        broken.socket.sendall(struct.pack("<4i", 24, 1, 0, 2013) + bytes(8))
        with pytest.raises(ConnectionError):
            broken.receive()
    assert bare.run({"ping": 1})["ok"]


def test_invalid_bson_gets_an_error(bare):
    body = bytes(5) + b"\x08\0\0\0\x20a\0\0"
    bare.socket.sendall(struct.pack("<4i", 16 + len(body), 1, 0, 2013) + body)
    assert bare.receive()["codeName"] == "InvalidBSON"


def test_more_to_come_gets_no_reply(bare):
    bare.send({"insert": "c", "documents": [{}], "writeConcern": {"w": 0}}, flags=MORE_TO_COME)
    assert bare.run({"count": "c"})["n"] == 1


@pytest.mark.parametrize("name, answered", [("isMaster", True), ("ping", False)])
def test_op_query_is_for_the_handshake(bare, name, answered):
    body = bytes(4) + b"admin.$cmd\0" + bytes(8) + codec.encode({name: 1})
    bare.socket.sendall(struct.pack("<4i", 16 + len(body), 9, 0, 2004) + body)
    size, _, response_to, opcode = struct.unpack("<4i", bare.reader.read(16))
    reply = codec.decode(bare.reader.read(size - 16)[20:])
    assert (response_to, opcode, bool(reply["ok"])) == (9, 1, answered)


def test_an_exhaust_cursor_streams_its_batches(bare):
    bare.run({"insert": "c", "documents": [{"_id": n} for n in range(5)]})
    cursor = bare.run({"find": "c", "batchSize": 0})["cursor"]["id"]
    bare.send({"getMore": cursor, "collection": "c", "batchSize": 2}, flags=EXHAUST_ALLOWED)
    assert [len(bare.receive()["cursor"]["nextBatch"]) for _ in range(3)] == [2, 2, 1]
    assert bare.run({"count": "c"})["n"] == 5


def test_an_awaitable_hello_streams(bare):
    version = bare.run({"hello": 1})["topologyVersion"]
    bare.send({"hello": 1, "topologyVersion": version, "maxAwaitTimeMS": 1}, flags=EXHAUST_ALLOWED)
    assert [bare.receive()["topologyVersion"] for _ in range(3)] == [version] * 3


def test_pymongo_with_compression(server):
    with pymongo.MongoClient(server.uri, compressors="zlib") as client:
        client.db.c.insert_one({"_id": 1, "text": "x" * 100_000})
        assert len(client.db.c.find_one()["text"]) == 100_000


def test_motor_under_asyncio():
    async def main():
        async with mongoemu.Server() as server:
            client = AsyncIOMotorClient(server.uri)
            async with client.db.c.watch() as stream:
                await client.db.c.find_one_and_update({"_id": 1}, {"$inc": {"n": 1}}, upsert=True)
                event = await stream.next()
            client.close()
            return event["fullDocument"]

    assert asyncio.run(main()) == {"_id": 1, "n": 1}


def test_a_server_under_trio():
    async def main():
        async with mongoemu.Server() as server:
            with Client(server.port) as client:
                return client.run({"hello": 1})["maxWireVersion"]

    assert trio.run(main) == 25


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_process_cleanly(ending):
    with server_process(stderr=subprocess.PIPE) as process, Client(process.port) as client:
        client.run({"ping": 1})
        process.send_signal(ending)
        assert (process.wait(), process.stderr.read()) == (0, "")


def test_a_taken_port_is_one_line(server):
    command = [sys.executable, "-m", "mongoemu", "--port", str(server.port)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1 and "already in use" in done.stderr
