"""Clients that stall or vanish hold nothing for long, and the others are served."""

import socket
import struct
from contextlib import ExitStack

import pytest
from bson import Binary, Int64

import mongoemu
from mongoemu.node.limits import machine
from mongoemu.server.transport import backlog
from tests.compat.client import Client

EXHAUST_ALLOWED = 1 << 16
TRANSACTION = {"lsid": {"id": Binary(bytes(16), 4)}, "txnNumber": Int64(1), "autocommit": False}
MB = 1 << 20


def increment(query, **options):
    statement = {"q": query, "u": {"$inc": {"n": 1}}, "multi": True}
    return {"update": "c", "updates": [statement], **options}


def eventually(server, condition):
    """Each look gives the server's loop a turn, and runs the check that it makes every second."""
    looks = (
        server._call(lambda node: node.end_abandoned_reads() or condition(node))
        for _ in range(20_000)
    )
    assert any(looks)


def leave_during(server, command, flags=0):
    waiting = server._call(lambda node: len(node.operations))
    with Client(server.port) as leaver:
        leaver.send(command, flags=flags)
        eventually(server, lambda node: len(node.operations) > waiting)


def only_one_idle_client(node):
    return len(node.clients) == 1 and not node.operations and not node.locks.requested


@pytest.fixture
def filled(bare):
    bare.run({"insert": "c", "documents": [{"_id": n, "n": 0} for n in range(3)]})


def test_a_thousand_connections_come_and_go(server, bare):
    count = min(1000, machine.open_files() // 3)
    with ExitStack() as stack:
        clients = [stack.enter_context(Client(server.port)) for _ in range(count)]
        for client in clients:
            client.send({"insert": "c", "documents": [{}]})
        assert sum(client.receive()["n"] for client in clients) == count
    eventually(server, only_one_idle_client)


def test_a_connection_past_max_conns_is_closed():
    with mongoemu.Server(maxConns=1) as server, Client(server.port) as first:
        with Client(server.port) as second, pytest.raises(ConnectionError):
            second.run({"ping": 1})
        counts = first.run({"serverStatus": 1})["connections"]
    assert (counts["available"], counts["rejected"]) == (0, 1)


def test_the_stalest_half_message_is_cut_off_when_too_many_wait(monkeypatch):
    monkeypatch.setattr(backlog, "_LEAST_BYTES", 1500)
    half = struct.pack("<i", 2000) + bytes(996)
    with (
        mongoemu.Server(max_memory=0.001) as server,
        Client(server.port) as first,
        Client(server.port) as second,
        Client(server.port) as third,
    ):
        first.socket.sendall(half)
        eventually(server, lambda node: node.activity.bytes_in == len(half))
        second.socket.sendall(half)
        assert first.reader.read() == b""
        eventually(server, lambda node: len(node.clients) == 2)
        assert third.run({"ping": 1})["ok"]


def test_a_client_that_never_reads_is_sent_one_reply_at_a_time(server, bare):
    bare.run({"insert": "c", "documents": [{"text": "x" * 8 * MB}]})
    with Client(server.port) as deaf:
        deaf.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        for _ in range(50):
            deaf.send({"find": "c"})
        eventually(server, lambda node: node.command_counts["find"])
        assert all(bare.run({"ping": 1})["ok"] for _ in range(50))
        assert server._call(lambda node: node.command_counts["find"]) < 5
    eventually(server, only_one_idle_client)


def test_a_transaction_outlives_its_connection_until_its_time_is_up(server, bare, filled):
    with Client(server.port) as leaver:
        leaver.run(increment({}, **TRANSACTION, startTransaction=True))
    server.advance_clock(61)
    assert bare.run(increment({"n": 0}))["n"] == 3


def test_behind_a_transaction_a_departed_clients_write_goes_on(server, bare, filled):
    bare.run(increment({"_id": 0}, **TRANSACTION, startTransaction=True))
    leave_during(server, increment({"_id": 0}))
    leave_during(server, increment({"$isolated": 1}))
    server._call(lambda node: node.end_abandoned_reads())
    bare.run({"commitTransaction": 1, **TRANSACTION}, "admin")
    eventually(server, only_one_idle_client)
    assert [each["n"] for each in bare.run({"find": "c"})["cursor"]["firstBatch"]] == [3, 1, 1]


@pytest.mark.parametrize(
    "opening",
    [
        {"find": "capped", "tailable": True, "awaitData": True},
        {"aggregate": "capped", "pipeline": [{"$changeStream": {}}], "cursor": {}},
    ],
)
def test_a_waiting_get_more_ends_with_its_client(server, bare, opening):
    bare.run({"create": "capped", "capped": True, "size": 4096})
    bare.run({"insert": "capped", "documents": [{}]})
    cursor = bare.run(opening)["cursor"]["id"]
    leave_during(server, {"getMore": cursor, "collection": "capped", "maxTimeMS": 600_000})
    eventually(server, only_one_idle_client)
    assert not server._call(lambda node: node.cursors.by_id or node.log.waiters)


def test_an_awaitable_hello_ends_with_its_client(server, bare):
    version = bare.run({"hello": 1})["topologyVersion"]
    hello = {"hello": 1, "topologyVersion": version, "maxAwaitTimeMS": 600_000}
    leave_during(server, hello, EXHAUST_ALLOWED)
    eventually(server, only_one_idle_client)


def test_an_exhaust_cursor_ends_with_its_client(server, bare):
    bare.run({"insert": "c", "documents": [{"text": "x" * MB} for _ in range(15)]})
    stages = [{"$set": {"n": {"$range": [0, 100]}}}, {"$unwind": "$n"}]
    cursor = bare.run({"aggregate": "c", "pipeline": stages, "cursor": {"batchSize": 0}})["cursor"]
    with Client(server.port) as leaver:
        more = {"getMore": cursor["id"], "collection": "c", "batchSize": 1}
        leaver.send(more, flags=EXHAUST_ALLOWED)
        leaver.receive()
    eventually(server, only_one_idle_client)
    assert not server._call(lambda node: node.cursors.by_id)
