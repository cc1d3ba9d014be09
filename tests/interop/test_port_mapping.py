"""A plain URI through a forwarded port, as in a container, gives all that a replica set gives."""

import socket
import socketserver
import threading
from contextlib import suppress

import pymongo
import pytest

from tests.interop.clients import PROGRAMS, run


def pump(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def mapped(router):
    """The URI of another port, which is forwarded to the router."""

    class Forwarder(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", router.rpartition(":")[2])) as inner:
                threading.Thread(target=pump, args=(self.request, inner), daemon=True).start()
                pump(inner, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forwarder) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield f"mongodb://127.0.0.1:{proxy.server_address[1]}"
        proxy.shutdown()


def test_pymongo(mapped):
    with pymongo.MongoClient(mapped) as client:
        accounts = client.bank.accounts
        accounts.insert_one({"_id": 1, "balance": 0})
        with accounts.watch() as stream, client.start_session() as session:
            with session.start_transaction():
                accounts.update_one({"_id": 1}, {"$inc": {"balance": 1}}, session=session)
            assert "txnNumber" in stream.next()
        client.admin.command("configureFailPoint", "onPrimaryTransactionalWrite", mode={"times": 1})
        accounts.update_one({"_id": 1}, {"$inc": {"balance": 10}})
        assert accounts.find_one()["balance"] == 11
        assert client.admin.command("serverStatus")["metrics"]["commands"]["update"]["total"] == 3
        assert [f"mongodb://{host}:{port}" for host, port in client.nodes] == [mapped]


def test_the_node_driver(mapped):
    output = run("node", PROGRAMS / "driver.js", mapped)
    assert output.splitlines() == ["in a transaction: true", "attempts: 2 balance: 11"]


def test_mongosh_is_told_how_to_get_a_replica_set(mapped):
    assert "--replSet" in run("mongosh", mapped, "--quiet", "--eval", "rs.initiate()", check=False)


def test_mongosh_shows_the_status_of_a_router(mapped):
    script = "print(rs.status().myState, Object.keys(sh.status().value))"
    output = run("mongosh", mapped, "--quiet", "--eval", script)
    assert output.startswith("1 [\n  'shardingVersion'")


def test_mongodump_reads_the_oplog(mapped, tmp_path):
    with pymongo.MongoClient(mapped) as client:
        client.shop.items.insert_one({})
    run("mongodump", mapped, "--oplog", "--out", tmp_path)
    assert (tmp_path / "oplog.bson").exists() and (tmp_path / "shop/items.bson").exists()
