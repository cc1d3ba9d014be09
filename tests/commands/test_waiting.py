"""Who waits for whom: plain writes, transactions, `$isolated` and changes to the catalog."""

import pytest
from bson import Binary, Int64

import mongoemu
from tests.compat.client import Client

IN_TRANSACTION = {"lsid": {"id": Binary(bytes(16), 4)}, "txnNumber": Int64(1), "autocommit": False}
START = {**IN_TRANSACTION, "startTransaction": True}
COMMIT = {"commitTransaction": 1, **IN_TRANSACTION, "$db": "admin"}
BULK_DELETE = {
    "bulkWrite": 1,
    "ops": [{"delete": 0, "filter": {"_id": 2}}],
    "nsInfo": [{"ns": "test.c"}],
    "$db": "admin",
}
TIMED_OUT = 50


def increment(query, **options):
    return {
        "update": "c",
        "updates": [{"q": query, "u": {"$inc": {"n": 1}}, "multi": True}],
        **options,
    }


def values(client, **options):
    return [each["n"] for each in client.run({"find": "c", **options})["cursor"]["firstBatch"]]


def begin(waiter, command, other):
    """Send a command, and return when the server has taken it up."""
    waiter.run({"ping": 1})
    waiter.send(command)
    for _ in range(3):
        other.run({"ping": 1})


@pytest.fixture
def other(server, bare):
    bare.run({"insert": "c", "documents": [{"_id": 1, "n": 0}, {"_id": 2, "n": 0}]})
    with Client(server.port) as connected:
        yield connected


def test_a_plain_write_waits_for_the_transaction_and_matches_again(bare, other):
    bare.run(increment({"_id": 1}, **START))
    assert other.run(increment({"n": 0}, maxTimeMS=5))["code"] == TIMED_OUT
    begin(other, increment({"n": 0}), bare)
    bare.run(COMMIT)
    assert other.receive()["n"] == 1
    assert values(bare) == [1, 1]


@pytest.mark.parametrize("ending, inserted", [("commitTransaction", 0), ("abortTransaction", 1)])
def test_a_plain_insert_waits_for_a_unique_key(bare, other, ending, inserted):
    bare.run({"insert": "c", "documents": [{"_id": 3}], **START})
    begin(other, {"insert": "c", "documents": [{"_id": 3}]}, bare)
    bare.run({ending: 1, **IN_TRANSACTION}, "admin")
    assert other.receive()["n"] == inserted


def test_isolated_waits_for_a_writing_transaction_and_holds_writers_back(server, bare, other):
    bare.run(increment({"_id": 2}, **START))
    begin(other, increment({"$isolated": 1}), bare)
    with Client(server.port) as third:
        assert third.run({"insert": "c", "documents": [{}], "maxTimeMS": 5})["code"] == TIMED_OUT
        assert values(third) == [0, 0]
        assert third.run({"insert": "elsewhere", "documents": [{}]})["n"] == 1
    assert values(bare, **IN_TRANSACTION) == [0, 1]
    bare.run(COMMIT)
    assert other.receive()["nModified"] == 2
    assert values(bare) == [1, 2]


def test_isolated_does_not_wait_for_a_transaction_that_only_read(bare, other):
    assert values(bare, **START) == [0, 0]
    assert other.run(increment({"$atomic": 1}))["nModified"] == 2
    assert values(bare, **IN_TRANSACTION) == [0, 0]


def test_isolated_does_not_roll_back(bare, other):
    bare.run({"insert": "c", "documents": [{"_id": 3, "n": "text"}, {"_id": 4, "n": 0}]})
    assert bare.run(increment({"$isolated": 1}))["writeErrors"][0]["code"] == 14
    assert values(other) == [1, 1, "text", 0]


def test_isolated_adds_nothing_to_find_and_modify_or_a_transaction(bare, other):
    assert bare.run({"findAndModify": "c", "query": {"$isolated": 1}, "remove": True})["value"]
    assert bare.run(increment({"$isolated": 1}, **START))["nModified"] == 1
    assert values(other) == [0]


@pytest.mark.parametrize(
    "command",
    [
        {"find": "c", "filter": {"$isolated": 1}},
        {"count": "c", "query": {"$isolated": 1}},
        {"aggregate": "c", "pipeline": [{"$match": {"$isolated": 1}}], "cursor": {}},
        {"findAndModify": "c", "query": {"$and": [{"$isolated": 1}]}, "remove": True},
    ],
)
def test_isolated_is_refused_elsewhere(bare, command):
    assert bare.run(command)["code"] == 2


def test_strict_refuses_isolated():
    with mongoemu.Server(strict=True) as server, Client(server.port) as client:
        assert client.run(increment({"$isolated": 1}))["writeErrors"][0]["code"] == 2


def test_drop_waits_for_a_transaction_until_its_session_is_killed(bare, other):
    values(bare, **START)
    assert other.run({"drop": "c", "maxTimeMS": 5})["code"] == TIMED_OUT
    begin(other, {"drop": "c"}, bare)
    bare.run({"killSessions": [IN_TRANSACTION["lsid"]]}, "admin")
    assert other.receive()["ok"]
    assert bare.run(COMMIT)["code"] == 251


@pytest.mark.parametrize(
    "change",
    [
        {"createIndexes": "c", "indexes": [{"key": {"n": 1}, "name": "n"}]},
        {"drop": "c"},
        {"dropDatabase": 1},
        increment({"$isolated": 1}),
    ],
)
@pytest.mark.parametrize("write", [increment({"_id": 2}), BULK_DELETE])
def test_a_transaction_behind_a_waiting_change_times_out(server, bare, other, change, write):
    bare.run(increment({"_id": 1}, **START))
    other.send(change)
    waiting = {"currentOp": 1, "waitingForLock": True}
    assert any(bare.run(waiting, "admin")["inprog"] for _ in range(20_000))
    reply = bare.run({**write, **START, "lsid": {"id": Binary(b"1" * 16, 4)}})
    assert (reply["code"], reply["errorLabels"]) == (24, ["TransientTransactionError"])
    assert bare.run(COMMIT)["ok"] and other.receive()["ok"]


def test_a_catalog_change_that_was_undone_fails_no_transaction(server, bare, other):
    with server.isolated():
        server.advance_clock(3600)
        bare.run({"collMod": "c", "validator": {}})
    assert bare.run(increment({}, **START))["nModified"] == 2


def test_a_snapshot_read_sees_the_past_until_that_is_forgotten():
    with mongoemu.Server(oplogSize=0.01) as server, Client(server.port) as client:
        then = client.run({"insert": "c", "documents": [{"n": 0}]})["operationTime"]
        past = {"readConcern": {"level": "snapshot", "atClusterTime": then}}
        client.run(increment({}))
        assert (values(client, **past), values(client)) == ([0], [1])
        for _ in range(50):
            client.run(increment({}))
        assert values(client, **past) == [0]
        server.advance_clock(301)
        assert client.run({"find": "c", **past})["code"] == 239
