"""A `w: 0` write belongs to the test that sent it, however late the server reads it."""

import pytest
from pymongo import WriteConcern

from tests.testing.projects import run_pytest, write

TESTS = """
import pytest
from pymongo import WriteConcern

def send_many(collection):
    hasty = collection.with_options(write_concern=WriteConcern(w=0))
    for _ in range(20):
        hasty.insert_many([{"n": n} for n in range(500)])

@pytest.fixture(scope="module")
def seeds(mongoemu_db):
    send_many(mongoemu_db.seeds)

@pytest.mark.parametrize("turn", range(2))
def test_own_writes_go(mongoemu_db, turn):
    assert mongoemu_db.c.find_one() is None
    send_many(mongoemu_db.c)

@pytest.mark.parametrize("turn", range(2))
def test_a_fixtures_writes_stay(seeds, mongoemu_db, turn):
    assert turn == 0 or mongoemu_db.seeds.count_documents({}) == 10_000

@pytest.fixture(scope="module")
def sessions():
    return []

@pytest.mark.parametrize("turn", range(2))
def test_writes_behind_a_transaction_go(mongoemu_db, sessions, turn):
    assert mongoemu_db.c.find_one() is None
    mongoemu_db.c.insert_one({})
    sessions.append(session := mongoemu_db.client.start_session())
    session.start_transaction()
    mongoemu_db.c.insert_one({"_id": 1}, session=session)
    hasty = mongoemu_db.c.with_options(write_concern=WriteConcern(w=0))
    for number in (1, 1, 2):
        hasty.insert_one({"_id": number})
"""


def test_unread_writes_do_not_land_in_the_next_test(tmp_path):
    write(tmp_path, test_a=TESTS)
    assert "6 passed" in run_pytest(tmp_path)


@pytest.mark.parametrize("by_command", [False, True])
def test_a_reset_comes_after_earlier_writes(server, client, bare, by_command):
    hasty = client.test.get_collection("c", write_concern=WriteConcern(w=0))
    client.test.c.insert_one({})
    hasty.delete_many({"$where": "sleep(300); return false"})
    hasty.insert_one({})
    bare.run({"emuReset": 1}, "admin") if by_command else server.reset()
    assert client.test.c.find_one() is None
