"""Faults, holds and reports through the Python API."""

import asyncio

import pymongo
import pytest
from pymongo.errors import ExecutionTimeout, OperationFailure

import mongoemu
from tests.compat.client import Client

INSERT = {"insert": "c", "documents": [{}]}


@pytest.fixture(scope="module", params=[False, True], ids=["thread", "process"])
def shared_server(request):
    with mongoemu.Server(process=request.param) as running:
        yield running


@pytest.fixture
def server(shared_server):
    yield shared_server
    shared_server.reset()


def test_a_fault_strikes_only_its_target(server, bare):
    fault = server.fail("insert", code=2, namespace="test.c", skip=1, times=2)
    assert bare.run({**INSERT, "insert": "other"})["ok"]
    assert [bare.run(INSERT).get("code") for _ in range(4)] == [None, 2, 2, None]
    assert fault.hits == 2


def test_faults_that_are_used_up_do_not_pile_up(server, bare):
    for _ in range(600):
        server.fail("ping", code=2)
        assert bare.run({"ping": 1})["code"] == 2


def test_a_hold_lets_other_asyncio_tasks_run():
    async def main():
        async with mongoemu.Server() as server, pymongo.AsyncMongoClient(server.uri) as client:
            with server.hold("insert") as hold:
                insert = asyncio.create_task(client.test.c.insert_one({}))
                await hold.wait_async()
                held = await client.test.c.count_documents({})
            await insert
            return held, await client.test.c.count_documents({})

    assert asyncio.run(main()) == (0, 1)


def test_faults_stack_and_end_with_their_blocks(server, bare):
    with server.fail("insert", where=lambda sent: "comment" in sent, times=None, labels=["Mine"]):
        server.fail("find", code=8)
        assert bare.run(INSERT)["ok"]
        assert bare.run({**INSERT, "comment": 1})["errorLabels"] == ["Mine"]
        assert bare.run({"find": "c"})["code"] == 8
    assert bare.run({**INSERT, "comment": 1})["ok"]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda server: server.fail("insert_one"), ValueError),
        (lambda server: server.fail("insert", collection="c"), TypeError),
        (lambda server: server.fail("insert", times="2"), TypeError),
        (lambda server: server.fail("insert", skip=-1), TypeError),
        (lambda server: server.fail("insert", namespace=("test", "c")), TypeError),
        (lambda server: server.fail("insert", where={"insert": "c"}), TypeError),
        (lambda server: server.fail("insert", labels="TransientTransactionError"), TypeError),
        (lambda server: server.hold(), TypeError),
        (lambda server: server.restore("never taken"), ValueError),
        (lambda server: server.advance_clock(-1), ValueError),
        (lambda server: server.advance_clock(1e12), ValueError),
        (lambda server: server.hold("find").wait(timeout=0), TimeoutError),
    ],
)
def test_a_mistake_raises(server, call, error):
    with pytest.raises(error):
        call(server)


def test_times_are_given_by_the_documented_keyword(server, bare):
    server.step_down(seconds=0)
    before = bare.run({"hello": 1})["localTime"]
    server.advance_clock(seconds=2 * 86400)
    assert (bare.run({"hello": 1})["localTime"] - before).days >= 1


def test_a_commit_whose_reply_is_dropped_happens_once(server):
    dropped = server.drop_reply("commitTransaction")
    with pymongo.MongoClient(server.uri) as client, client.start_session() as session:
        session.with_transaction(lambda _: client.test.c.insert_one({}, session=session))
        assert (dropped.hits, client.test.c.count_documents({})) == (1, 1)


def test_a_delay_counts_towards_the_time_limit(server, client):
    server.delay("find", seconds=3600)
    with pytest.raises(ExecutionTimeout):
        client.test.c.find_one(max_time_ms=1)


def test_a_reset_ends_a_held_command_before_it_writes(server, bare):
    hold = server.hold("insert")
    bare.send(INSERT)
    hold.wait()
    server.reset()
    assert "emuReset" in bare.receive()["errmsg"]
    assert bare.run({"count": "c"})["n"] == 0


def test_stepping_down_aborts_transactions(server, client):
    with client.start_session() as session:
        session.start_transaction()
        client.test.c.insert_one({}, session=session)
        server.step_down()
        with pytest.raises(OperationFailure) as failure:
            session.commit_transaction()
    assert failure.value.has_error_label("TransientTransactionError")


def test_reports_show_each_statement_and_join_that_scans(server, client):
    db = client.test
    db.c.insert_many([{"_id": n, "a": n} for n in range(3)])
    db.d.insert_one({"_id": 1, "a": 1})

    def join(field):
        lookup = {"from": "d", "localField": "a", "foreignField": field, "as": "found"}
        db.c.aggregate([{"$match": {"_id": 1}}, {"$lookup": lookup}])

    with server.commands() as commands:
        db.c.bulk_write([pymongo.DeleteOne({"a": 0}), pymongo.DeleteOne({"_id": 2})])
        join("a")
        join("_id")
        db.c.distinct("a")
        with pytest.raises(OperationFailure):
            db.c.insert_one({"_id": 1})
    db.c.find_one()
    assert [(c.name, c.scans_collection, c.documents, c.error) for c in commands] == [
        ("delete", True, 2, None),
        ("aggregate", True, 1, None),
        ("aggregate", False, 1, None),
        ("distinct", True, 1, None),
        ("insert", False, 0, "DuplicateKey"),
    ]


def test_reports_can_be_read_during_their_block(server, bare):
    with server.commands() as commands:
        assert commands == []
        bare.run(INSERT)
        assert [c.name for c in commands] == ["insert"]
        commands.clear()
        bare.run({"find": "c"})
    assert [c.name for c in commands[:]] == ["find"]


def test_a_where_that_raises_fails_the_command_and_says_why(server, bare):
    server.fail("insert", where=lambda sent: sent["missing"])
    assert "KeyError('missing')" in bare.run(INSERT)["errmsg"]


@pytest.mark.parametrize("process", [False, True])
def test_hits_can_be_read_when_the_server_has_stopped(process):
    with mongoemu.Server(process=process) as server, Client(server.port) as client:
        fault = server.fail("insert", where=bool)
        client.run(INSERT)
    assert fault.hits == 1
    fault.clear()
    with pytest.raises(RuntimeError, match="not running"):
        server.reset()


@pytest.mark.parametrize("process", [False, True])
def test_verbose_prints_one_line_a_command_and_no_values(capsys, process):
    with mongoemu.Server(verbose=True, process=process) as server, Client(server.port) as client:
        client.run({"hello": 1, "client": {"application": {"name": "a\nb\u2028"}}})
        client.run({"insert": "c\n\x1b", "documents": [{"password": "secret"}]})
        client.run({"find": "c\n\x1b", "filter": {"password": "secret"}})
    _, line = capsys.readouterr().out.splitlines()
    assert r" (a\nb\u2028) find test.c\n\x1b COLLSCAN examined=1 documents=1 " in line
    assert "secret" not in line
