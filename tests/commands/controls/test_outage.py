"""Outages."""

import socket
import sys

import pymongo
import pytest

import mongoemu
from tests.compat.client import Client
from tests.testing.projects import run_pytest, write
from tests.waiting import until


def is_refused(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.mark.parametrize("process", [False, True])
def test_connections_drop_and_the_port_refuses_until_the_end(process):
    with mongoemu.Server(process=process) as server, pymongo.MongoClient(server.uri) as client:
        client.test.c.insert_one({"_id": 1})
        with socket.create_connection(("127.0.0.1", server.port), timeout=60) as idle:
            with Client(server.port) as later:
                later.run({"ping": 1})  # so the first has been accepted
            with server.outage():
                with server.outage():
                    assert idle.recv(1) == b""
                assert is_refused(server.port)
                with pytest.raises(pymongo.errors.PyMongoError), pymongo.timeout(0.05):
                    client.test.c.find_one()
        assert client.test.c.find_one() == {"_id": 1}


def test_the_command_answers_first_and_the_outage_ends_by_itself(server, bare):
    assert bare.run({"emuOutage": 3600}, "admin")["ok"]
    assert is_refused(server.port)
    server.reset()
    with Client(server.port) as client:
        assert client.run({"emuOutage": -1}, "admin")["code"] == 2
        assert client.run({"emuOutage": 0.01}, "admin")["ok"]
    until(lambda: not is_refused(server.port), pause=0.01)


@pytest.mark.skipif(sys.platform == "win32", reason="needs Unix sockets")
def test_a_unix_socket_comes_back_too(tmp_path):
    with mongoemu.Server(bind_ip=str(tmp_path / "m.sock")) as server:
        with server.outage(), socket.socket(socket.AF_UNIX) as probe:
            assert probe.connect_ex(str(tmp_path / "m.sock")) != 0
        with pymongo.MongoClient(server.uri) as client:
            assert client.test.c.find_one() is None


CUTTING_TESTS = """
import pymongo, pytest

@pytest.fixture(scope="module")
def orders(mongoemu_server):
    # A monitor that polls does not notice the cut, as one that streams sometimes does not.
    with pymongo.MongoClient(mongoemu_server.members[0].uri, serverMonitoringMode="poll") as client:
        yield client.shop.orders

def test_goes_on_after_an_outage(orders, mongoemu_server):
    orders.delete_many({})
    with mongoemu_server.outage():
        pass
    orders.delete_many({})

def test_outage(orders, mongoemu_server):
    orders.delete_many({})
    mongoemu_server.stop()

def test_stopped_member(orders, mongoemu_server):
    orders.delete_many({})  # a driver does not retry this
    mongoemu_server.primary.stop()

def test_last(orders):
    orders.delete_many({})
"""


def test_the_next_test_meets_no_connection_that_was_cut(tmp_path):
    write(tmp_path, test_cuts=CUTTING_TESTS)
    assert "4 passed" in run_pytest(tmp_path, settings="mongoemu_members = 3")
