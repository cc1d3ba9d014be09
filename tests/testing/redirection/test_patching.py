import asyncio
import unittest

import pymongo
import pytest
from motor.motor_asyncio import AsyncIOMotorClient
from pymongo import MongoClient
from pymongo.errors import OperationFailure

import mongoemu
from tests.testing.projects import run_pytest, write


def count_after_insert(*arguments, **keywords):
    with MongoClient(*arguments, **keywords) as client:
        client.shop.orders.insert_one({})
        return client.shop.orders.count_documents({})


def test_every_way_to_give_the_address_is_redirected(production):
    port = int(production.partition(":")[2])
    with mongoemu.patch(production):
        assert count_after_insert(production) == 1
        assert count_after_insert("127.0.0.1", port) == 2
        assert count_after_insert(host=["LOCALHOST"], port=port, replicaSet="prod", tls=True) == 3
        assert count_after_insert(f"mongodb://{production}/", username="u", password="p") == 4


def test_an_address_may_be_a_connection_string_as_in_mongomock(production):
    with mongoemu.patch(servers=[f"mongodb://user:secret@{production}/shop?w=1"]):
        assert count_after_insert(production) == 1


def test_a_direct_connection_reaches_the_first_of_several_members(production):
    with mongoemu.patch(production, members=3):
        assert count_after_insert(f"mongodb://{production}/?directConnection=true") == 1
        assert count_after_insert(production, directConnection=True) == 2


def test_async_clients_are_redirected(production):
    @mongoemu.patch(production)
    async def use_all():
        motor = AsyncIOMotorClient(production)
        await motor.shop.orders.insert_one({})
        if hasattr(pymongo, "AsyncMongoClient"):
            async with pymongo.AsyncMongoClient(production) as client:
                await client.shop.orders.update_one({}, {"$set": {"a": 1}})
        assert await motor.shop.orders.count_documents({}) == 1
        motor.close()

    asyncio.run(use_all())


def test_other_addresses_and_later_clients_are_left_alone(production, server, client):
    address = f"127.0.0.1:{server.port}"
    with mongoemu.patch(address):
        count_after_insert(address)
    with mongoemu.patch(production):
        count_after_insert(address)
    assert client.shop.orders.count_documents({}) == 1


def test_on_new_redirects_or_refuses_other_addresses(production):
    with mongoemu.patch(on_new="create"):
        assert count_after_insert(production) == 1
    with mongoemu.patch("db.example.invalid", on_new="error") as server:
        assert count_after_insert("db.example.invalid") == 1
        assert count_after_insert(server.uri) == 2
        with pytest.raises(ValueError, match="allows clients only for db"):
            MongoClient(production)
    with pytest.raises(ValueError, match="not 'timeout'"):
        mongoemu.patch(on_new="timeout")


def test_a_library_can_parse_a_redirected_srv_address_without_dns(monkeypatch):
    monkeypatch.setattr("dns.resolver.resolve", lambda *_, **__: pytest.fail("DNS was asked"))
    uri = "mongodb+srv://app:secret@cluster.example.invalid/shop?srvMaxHosts=2&w=1"
    with mongoemu.patch(uri):
        parsed = pymongo.uri_parser.parse_uri(uri)
        assert (parsed["database"], parsed["options"]["w"]) == ("shop", 1)
        assert [count_after_insert(uri), count_after_insert(*parsed["nodelist"][0])] == [1, 2]


def test_a_login_is_kept_for_a_user_that_comes_later(production):
    with (
        mongoemu.patch(production, auth=True) as server,
        MongoClient(f"mongodb://ada:right@{production}", connect=False) as application,
        MongoClient(server.uri) as client,
    ):
        client.admin.command("createUser", "ada", pwd="right", roles=["root"])
        assert application.shop.orders.count_documents({}) == 0


def test_each_call_has_an_empty_server_that_a_kept_client_reaches(production):
    host, port = production.split(":")
    clients = []

    @mongoemu.patch(servers=((host, int(port)),))
    def insert():
        clients[:] = clients or [MongoClient(production)]
        clients[0].shop.orders.insert_one({"_id": 1})
        return clients[0].shop.orders.count_documents({})

    assert [insert(), insert()] == [1, 1]
    with mongoemu.patch(production):
        clients[0].close()


def test_a_login_counts_once_there_are_users(production):
    with mongoemu.patch(production) as server, MongoClient(server.uri) as client:
        client.admin.command("createUser", "ada", pwd="right", roles=[])
        assert count_after_insert(f"mongodb://ada:right@{production}") == 1
        with pytest.raises(OperationFailure):
            count_after_insert(f"mongodb://ada:wrong@{production}")


def test_a_test_case_keeps_its_class_seed_and_loses_each_test(production):
    @mongoemu.patch(production)
    class Case(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            count_after_insert(production)

        def setUp(self):
            count_after_insert(production)

        def test_one(self):
            assert count_after_insert(production) == 3

        test_two = test_one

    result = unittest.defaultTestLoader.loadTestsFromTestCase(Case).run(unittest.TestResult())
    assert (result.testsRun, result.errors, result.failures) == (2, [], [])
    assert not Case.mongoemu_server.is_running


PYTEST_CLASS = """
import pymongo, pytest, mongoemu

def count_after_insert():
    with pymongo.MongoClient("{address}") as client:
        client.shop.orders.insert_one({{}})
        return client.shop.orders.count_documents({{}})

@mongoemu.patch("{address}")
class TestOrders:
    @classmethod
    def setup_class(cls):
        count_after_insert()

    def setup_method(self):
        count_after_insert()

    def teardown_method(self, method):
        assert (count_after_insert(), method.__name__[:4]) == (5, "test")

    @pytest.fixture(autouse=True)
    def seeded(self):
        count_after_insert()

    def test_method(self):
        assert count_after_insert() == 4

    @staticmethod
    def test_static():
        assert count_after_insert() == 4

class TestInherited(TestOrders):
    pass
"""


def test_a_pytest_class_is_patched_with_its_hooks_and_fixtures(production, tmp_path):
    write(tmp_path, test_orders=PYTEST_CLASS.format(address=production))
    assert "4 passed in" in run_pytest(tmp_path)
