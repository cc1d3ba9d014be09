"""What the plugin undoes after a test or a fixture, and what it keeps."""

import pytest

from tests.testing.projects import run_pytest, write

SHUFFLING_CONFTEST = """
import random
import pymongo, pytest

def pytest_addoption(parser):
    parser.addoption("--order", type=int)

@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    random.Random(config.getoption("order")).shuffle(items)

RUNS = []

@pytest.fixture(scope="session")
def seed(mongoemu_db):
    RUNS.append(1)
    assert len(RUNS) == 1
    mongoemu_db.seeds.insert_one({"_id": "session"})
    mongoemu_db.seeds.create_index("wide")

@pytest.fixture(scope="module")
def module_seed(mongoemu_db, request):
    mongoemu_db.seeds.insert_one({"_id": request.module.__name__})

@pytest.fixture(scope="module")
def messy_teardown(mongoemu_db):
    yield
    mongoemu_db.scratch.insert_one({})

@pytest.fixture(scope="module")
def failing_count(mongoemu_server):
    return mongoemu_server.fail("count", namespace="test.flaky")

class Users:
    "As in an ODM, the unique index is made once, on first use."

    def __init__(self, client):
        self.collection, self.is_indexed = client.test.users, False

    def save(self, email):
        if not self.is_indexed:
            self.is_indexed = self.collection.create_index("email", unique=True)
        self.collection.insert_one({"email": email})

@pytest.fixture(scope="session")
def app(mongoemu_uri):
    with pymongo.MongoClient(mongoemu_uri) as client:
        yield client

@pytest.fixture(scope="session")
def users(app):
    return Users(app)

@pytest.fixture(scope="session")
def events(mongoemu_db):
    with mongoemu_db.events.watch() as stream:
        yield stream
"""

MIXED_TESTS = """
import time
from datetime import datetime
import bson, pymongo, pytest
from pymongo.errors import DuplicateKeyError, OperationFailure

@pytest.fixture(autouse=True)
def starts_clean(mongoemu_db):
    assert "scratch" not in mongoemu_db.list_collection_names()
    assert set(mongoemu_db.seeds.distinct("_id")) <= {"session", __name__}
    assert mongoemu_db.users.find_one() is None

def test_seeds(module_seed, seed, mongoemu_db):
    assert mongoemu_db.seeds.delete_many({}).deleted_count == 2
    mongoemu_db.seeds.drop_index("wide_1")

def test_module_seed(module_seed, messy_teardown, mongoemu_db):
    assert mongoemu_db.seeds.find_one_and_delete({"_id": __name__})

def test_seed_in_the_middle(request, mongoemu_db):
    mongoemu_db.scratch.insert_one({})
    request.getfixturevalue("seed")
    mongoemu_db.seeds.delete_one({"_id": "session"})

def test_unique_index(users):
    users.save("a")
    with pytest.raises(DuplicateKeyError):
        users.save("a")

@pytest.mark.filterwarnings("ignore")
def test_client_that_is_left_open(mongoemu_uri):
    pymongo.MongoClient(mongoemu_uri).test.scratch.create_index("a", unique=True)

def test_stream(events, mongoemu_db):
    mongoemu_db.events.insert_one({"from": __name__})
    assert next(events)["fullDocument"]["from"] == __name__
    mongoemu_db.events.insert_one({"from": "unread"})

def test_fault(failing_count, mongoemu_db):
    with pytest.raises(OperationFailure):
        mongoemu_db.flaky.estimated_document_count()

def test_clock(mongoemu_server, mongoemu_db):
    mongoemu_server.advance_clock(3601)
    mongoemu_db.scratch.insert_one({})
    mongoemu_server.set_clock(datetime(2001, 1, 1))

def test_time_and_history(mongoemu_db):
    start = bson.Timestamp(int(time.time()) - 1, 0)
    stamp = {"$currentDate": {"at": {"$type": "timestamp"}}}
    mongoemu_db.scratch.update_one({"_id": __name__}, stamp, upsert=True)
    assert abs(mongoemu_db.scratch.find_one()["at"].time - start.time) < 1800
    with mongoemu_db.scratch.watch(start_at_operation_time=start) as stream:
        assert next(stream)["documentKey"] == {"_id": __name__}

@pytest.fixture(scope="module")
def in_block(mongoemu_server, mongoemu_db):
    with mongoemu_server.isolated():
        mongoemu_db.blocks.insert_one({"_id": 1})
        yield
    assert mongoemu_db.blocks.find_one() is None

def test_blocks(in_block, request, mongoemu_server, mongoemu_db):
    with mongoemu_server.isolated():
        request.getfixturevalue("seed")
        mongoemu_db.blocks.drop()
    assert mongoemu_db.blocks.find_one()
    mongoemu_db.client.admin.command("emuBeginIsolated")  # and never ended
    mongoemu_db.scratch.insert_one({})

def test_snapshot(mongoemu_server):
    with pytest.raises(ValueError):
        mongoemu_server.restore()
    mongoemu_server.snapshot()
"""


@pytest.mark.parametrize("order", range(4))
def test_a_mixed_set_of_tests_passes_in_any_order(tmp_path, order):
    write(tmp_path, conftest=SHUFFLING_CONFTEST, test_a=MIXED_TESTS, test_b=MIXED_TESTS)
    output = run_pytest(tmp_path, f"--order={order}", "-W", "ignore::ResourceWarning")
    assert "22 passed" in output.splitlines()[-1], output


def test_a_server_that_a_test_stops_keeps_its_port_and_data(tmp_path):
    write(
        tmp_path,
        test_a="""
        import socket, pytest

        @pytest.fixture(scope="module", autouse=True)
        def seed(mongoemu_db):
            mongoemu_db.c.insert_one({})

        def test_restart(mongoemu_server, mongoemu_db):
            port = mongoemu_server.port
            mongoemu_server.stop()
            assert not mongoemu_server.is_running
            mongoemu_server.start()
            assert mongoemu_server.port == port and mongoemu_db.c.find_one()

        def test_stop(mongoemu_server):
            mongoemu_server.stop()

        def test_after(mongoemu_server, mongoemu_db):
            socket.create_connection(("127.0.0.1", mongoemu_server.port)).close()
            assert mongoemu_db.c.find_one()
        """,
    )
    assert "3 passed" in run_pytest(tmp_path)


@pytest.mark.parametrize("driver", ["async", "motor"])
def test_async_seeds_work_at_any_scope(tmp_path, driver):
    source = """
    import pytest, pytest_asyncio

    @pytest_asyncio.fixture(scope="session", loop_scope="session")
    async def products(DB):
        await DB.products.insert_one({"_id": "session"})
        return DB.products

    @pytest_asyncio.fixture(scope="module", loop_scope="module")
    async def more(DB):
        await DB.products.insert_one({"_id": "module"})

    @pytest.mark.asyncio
    @pytest.mark.parametrize("run", [1, 2])
    async def test_own_loop(products, more, DB, run):
        assert list(await products.index_information()) == ["_id_"]
        async with await started(DB.client.start_session()) as session:
            assert (await products.delete_many({}, session=session)).deleted_count == 2
        await products.create_index("a")

    @pytest.mark.asyncio(loop_scope="session")
    async def test_the_seeds_loop(products):
        assert await products.count_documents({}) == 2

    async def started(session):
        return await session if hasattr(session, "__await__") else session
    """
    write(tmp_path, test_a=source.replace("DB", f"mongoemu_{driver}_db"))
    output = run_pytest(tmp_path)
    assert "3 passed" in output.splitlines()[-1], output


def test_the_async_client_closes_with_a_loop_whose_tasks_nobody_cancels(tmp_path):
    write(
        tmp_path,
        test_a="""
        import asyncio

        def test_loops(mongoemu_async_db):
            for _ in range(2):
                loop = asyncio.new_event_loop()
                loop.run_until_complete(mongoemu_async_db.c.insert_one({}))
                loop.close()
                assert not asyncio.all_tasks(loop)
        """,
    )
    assert "1 passed" in run_pytest(tmp_path).splitlines()[-1]
