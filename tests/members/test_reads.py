"""What a member that is behind shows."""

import pymongo
import pytest
from pymongo import ReadPreference, WriteConcern
from pymongo.errors import ExecutionTimeout, NotPrimaryError
from pymongo.read_concern import ReadConcern
from pymongo.read_preferences import Secondary

import mongoemu
from tests.waiting import until


def ids(collection):
    return sorted(document["_id"] for document in collection.find())


def test_secondaries_are_up_to_date_unless_a_test_says_otherwise(server, client):
    client.test.c.insert_one({"_id": 1})
    cursor = client.test.c.with_options(read_preference=ReadPreference.SECONDARY).find()
    assert list(cursor) == [{"_id": 1}]
    assert cursor.address[1] in (server.port + 1, server.port + 2)


def test_a_paused_member_answers_every_kind_of_read_with_old_data(server, client, direct):
    client.test.c.insert_many({"_id": n, "a": n % 2} for n in range(4))
    client.test.c.create_index("a")
    stale = direct(1).test.c
    with server.members[1].pause():
        client.test.c.update_many({}, {"$set": {"a": 7}})
        client.test.c.delete_one({"_id": 0})
        client.test.c.insert_many([{"_id": 8}, {"_id": 9}])
        assert [d["_id"] for d in stale.find({"a": 0}, batch_size=1)] == [0, 2]
        assert (stale.estimated_document_count(), stale.distinct("a")) == (4, [0, 1])
        join = {"$lookup": {"from": "c", "localField": "a", "foreignField": "a", "as": "same"}}
        assert [len(d["same"]) for d in stale.aggregate([join])] == [2, 2, 2, 2]
        assert "atClusterTime" not in stale.database.command("find", "c")["cursor"]
    assert ids(stale) == [1, 2, 3, 8, 9]


def test_a_paused_member_has_the_old_catalog(server, client, direct):
    db, stale = client.test, direct(1).test
    for name in ("dropped", "renamed"):
        db[name].insert_one({"_id": name})
    db.create_collection("view", viewOn="dropped", pipeline=[])
    server.members[1].pause()
    db.dropped.drop()
    db.renamed.create_indexes([pymongo.IndexModel("a")], commitQuorum=2)
    db.renamed.rename("other")
    db.command("collMod", "view", viewOn="other", pipeline=[])
    client.more.c.insert_one({})
    assert sorted(stale.list_collection_names()) == ["dropped", "renamed", "system.views", "view"]
    assert [ids(stale[name]) for name in ("dropped", "renamed", "other", "view")] == [
        *(["dropped"], ["renamed"], [], ["dropped"])
    ]
    assert list(stale.renamed.index_information()) == ["_id_"]
    assert "more" not in stale.client.list_database_names()


def test_a_lagging_member_gets_each_write_so_much_later(server, client, direct):
    server.members[1].lag(1000)
    seen = []
    for number in range(3):
        client.test.c.insert_one({"_id": number})
        server.advance_clock(600)
        seen.append(ids(direct(1).test.c))
    assert seen == [[], [0], [0, 1]]
    server.members[1].lag(0)
    assert ids(direct(1).test.c) == [0, 1, 2]


def test_a_write_concern_is_met_when_a_lag_has_run_out(server, client, direct):
    server.members[1].lag(0.02)
    client.test.c.with_options(write_concern=WriteConcern(3)).insert_one({"_id": 1})
    assert ids(direct(1).test.c) == [1]


def test_a_causal_session_waits_for_its_own_write_and_for_no_more(server, client, direct):
    secondary = direct(1)
    server.members[1].pause()
    client.test.c.insert_one({"_id": 1})
    with secondary.start_session() as session:
        for _ in range(2):
            assert secondary.test.c.find_one(session=session) is None
        session.advance_operation_time(client.admin.command("ping")["operationTime"])
        with pytest.raises(ExecutionTimeout):
            secondary.test.c.find_one(session=session, max_time_ms=20)
        server.members[1].resume()
        assert secondary.test.c.find_one(session=session) == {"_id": 1}


@pytest.mark.parametrize("level", ["majority", "snapshot"])
def test_committed_reads_leave_out_what_only_the_primary_has(server, client, level):
    client.test.c.insert_one({"_id": 1})
    committed = client.test.c.with_options(read_concern=ReadConcern(level))
    with server.members[1].pause(), server.members[2].pause():
        client.test.c.with_options(write_concern=WriteConcern(1)).insert_one({"_id": 2})
        assert (ids(client.test.c), ids(committed)) == ([1, 2], [1])
    assert ids(committed) == [1, 2]


def test_the_default_read_concern_applies(server, client):
    defaults = {"defaultReadConcern": {"level": "majority"}, "defaultWriteConcern": {"w": 1}}
    client.admin.command("setDefaultRWConcern", **defaults)
    with server.members[1].pause(), server.members[2].pause():
        client.test.c.insert_one({"_id": 1})
        assert ids(client.test.c) == []


def test_a_driver_passes_over_a_member_that_is_too_stale(server):
    with pymongo.MongoClient(server.uri) as client:
        server.members[1].pause()
        server.advance_clock(200)
        fresh = client.test.c.with_options(read_preference=Secondary(max_staleness=90))

        def ports():
            cursors = [fresh.find() for _ in range(20)]
            return {cursor.address[1] for cursor in cursors if not list(cursor)}

        assert until(lambda: ports() == {server.port + 2})


def test_a_members_oplog_and_tailable_cursors_end_where_it_is(server, client, direct):
    client.test.create_collection("c", capped=True, size=4096).insert_one({"_id": 1})
    secondary = direct(1)
    with server.members[1].pause():
        client.test.c.insert_one({"_id": 2})
        assert secondary.local["oplog.rs"].count_documents({"op": "i", "ns": "test.c"}) == 1
        tail = secondary.test.c.find(cursor_type=pymongo.CursorType.TAILABLE)
        assert list(tail) == [{"_id": 1}]
    assert list(tail) == [{"_id": 2}]
    client.test.c.insert_one({"_id": 3})
    assert list(tail) == [{"_id": 3}]


def test_a_member_beyond_the_logs_reach_is_recovering_until_it_resumes():
    with (
        mongoemu.Server(members=3, oplogSize=0.01) as server,
        pymongo.MongoClient(server.uri) as client,
        pymongo.MongoClient(server.members[1].uri, retryReads=False) as secondary,
    ):
        with server.members[1].pause():
            for _ in range(30):
                client.test.c.insert_one({"text": "x" * 10_000})
            assert server.members[1].state == "RECOVERING"
            with pytest.raises(NotPrimaryError, match="13436"):
                secondary.test.c.find_one()
        assert secondary.test.c.count_documents({}) == 30


def test_a_fail_point_is_one_members(server, connect):
    data = {"failCommands": ["ping"], "errorCode": 8}
    command = {"configureFailPoint": "failCommand", "mode": "alwaysOn", "data": data}
    connect(1).run(command, "admin")
    assert [connect(place).run({"ping": 1})["ok"] for place in range(3)] == [1, 0, 1]
