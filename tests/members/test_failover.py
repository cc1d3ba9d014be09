"""Elections, and what they roll back."""

from concurrent.futures import ThreadPoolExecutor

import pymongo
import pytest
from bson import Binary, Int64
from pymongo import WriteConcern
from pymongo.errors import OperationFailure

import mongoemu
from tests.waiting import until

SESSION = {"lsid": {"id": Binary(bytes(16), 4)}, "txnNumber": Int64(1)}


def cut_off_primary(server):
    for member in server.secondaries:
        member.pause()


def contents(db):
    return {
        entry["name"]: (entry["options"], list(db[entry["name"]].find()), indexes(db, entry))
        for entry in db.list_collections()
    }


def indexes(db, entry):
    return entry["type"] == "view" or db[entry["name"]].index_information()


def states(server):
    return [member.state for member in server.members]


def write_every_kind(db):
    db.c.update_one({"_id": 1}, {"$set": {"a": 5}})
    db.c.update_one({"_id": 2}, {"$set": {"a": 1, "n": 2}})
    db.c.drop_index("a_1")
    db.c.insert_one({"_id": 3, "a": 1})
    db.c.create_indexes([pymongo.IndexModel("b")], commitQuorum=1)
    db.command("collMod", "c", validator={"a": {"$exists": True}}, writeConcern={"w": 1})
    db.d.delete_many({})
    db.d.drop()
    db.c.rename("d")
    db.new.insert_one({})
    db.view.drop()


def fill(db):
    db.c.insert_many([{"_id": 1, "a": 1}, {"_id": 2, "a": 2, "text": "x" * 9000}])
    db.c.update_one({"_id": 2}, {"$set": {"n": 1}})
    db.c.create_index("a", unique=True)
    db.d.insert_one({"_id": 1})
    db.create_collection("view", viewOn="c", pipeline=[])


def test_a_driver_follows_a_failover(server, client):
    client.test.c.insert_one({"_id": 1})
    assert server.failover(to=2) == server.members[2] == server.primary
    client.test.c.insert_one({"_id": 2})
    assert client.primary[1] == server.port + 2
    assert client.test.c.count_documents({}) == 2


@pytest.mark.parametrize("process", [False, True])
def test_a_driver_knows_the_new_primary_when_a_control_returns(process):
    with (
        mongoemu.Server(members=3, process=process) as server,
        pymongo.MongoClient(server.uri) as client,
    ):

        def check():
            assert client.primary == ("localhost", server.primary.port)
            assert client.test.c.update_many({}, {"$set": {"a": 1}}).acknowledged  # never retried

        server.failover()
        check()
        with server.isolated():
            server.failover()
            check()
        check()
        server.primary.stop()
        check()
        server.step_down(1000)
        assert client.primary is None


def test_electing_a_member_that_is_behind_undoes_every_kind_of_write(server, client, direct):
    fill(client.test)
    before = contents(client.test)
    cut_off_primary(server)
    write_every_kind(client.get_database("test", write_concern=WriteConcern(1)))
    assert contents(direct(2).test) == before
    server.failover(to=1)
    assert [contents(direct(place).test) for place in range(3)] == [before] * 3
    assert list(client.test.c.find({"a": 1}).hint("a_1")) == [{"_id": 1, "a": 1}]


def test_a_rollback_reaches_search_indexes(server, client, direct):
    books = client.test.books.with_options(write_concern=WriteConcern(1))
    books.insert_one({"_id": 1, "title": "kept book"})
    books.create_search_index({"definition": {"mappings": {"dynamic": True}}})
    search = [{"$search": {"text": {"query": "book", "path": "title"}}}]
    cut_off_primary(server)
    books.insert_one({"_id": 2, "title": "lost book"})
    lost = {"name": "lost", "definition": {"mappings": {"dynamic": True}}}
    client.test.command("createSearchIndexes", "books", indexes=[lost])
    assert len(list(books.aggregate(search))) == 2
    with pytest.raises(OperationFailure, match="a search on a member that is behind"):
        direct(1).test.books.aggregate(search)
    server.failover()
    assert [book["_id"] for book in books.aggregate(search)] == [1]
    assert [index["name"] for index in books.list_search_indexes()] == ["default"]


def test_what_is_rolled_back_stays_so_after_a_restart_and_streams_resume(tmp_path):
    with (
        mongoemu.Server(members=3, dbpath=tmp_path) as server,
        pymongo.MongoClient(server.uri, w=1) as client,
    ):
        with client.test.watch() as stream:
            token = stream.resume_token
        fill(client.test)
        cut_off_primary(server)
        write_every_kind(client.test)
        server.failover()
        client.test.c.update_one({"_id": 2}, {"$set": {"n": 3}})
        before = contents(client.test)
        term = client.admin.command("replSetGetStatus")["term"]
    with (
        mongoemu.Server(members=3, dbpath=tmp_path) as server,
        pymongo.MongoClient(server.uri) as client,
    ):
        assert contents(client.test) == before
        assert client.admin.command("replSetGetStatus")["term"] > term
        with client.test.watch(resume_after=token, max_await_time_ms=1) as stream:
            kinds = [event["operationType"] for event in iter(stream.try_next, None)]
    assert kinds == ["insert", "insert", "update", "insert", "update"]
    with mongoemu.Server(dbpath=tmp_path) as server, pymongo.MongoClient(server.uri) as client:
        assert contents(client.test) == before


def test_a_member_that_lacks_a_majoritys_write_is_not_elected(server, client):
    server.members[1].pause()
    client.test.c.insert_one({})
    with pytest.raises(ValueError, match="lacks writes that a majority has"):
        server.failover(to=1)
    assert server.primary.place == 0
    assert server.failover().place == 2


def test_with_no_majority_there_is_no_primary(server):
    server.members[0].stop()
    assert states(server) == ["DOWN", "PRIMARY", "SECONDARY"]
    with server.members[2].stop():
        assert states(server) == ["DOWN", "SECONDARY", "DOWN"]
        with pytest.raises(ValueError, match="a majority of the members is not running"):
            server.failover()
    assert states(server) == ["DOWN", "PRIMARY", "SECONDARY"]


def test_a_stopped_member_refuses_and_an_outage_leaves_it_so(server, connect):
    old = connect(1)
    old.run({"ping": 1})
    server.members[1].stop()
    with pytest.raises(ConnectionError):
        old.run({"ping": 1})
    with server.outage(), pytest.raises(ConnectionRefusedError):
        connect(2)
    assert connect(2).run({"ping": 1})["ok"]
    with pytest.raises(ConnectionRefusedError):
        connect(1)
    server.members[1].start()
    assert connect(1).run({"hello": 1})["secondary"]


def test_a_higher_priority_takes_over_after_the_election_timeout(server, connect):
    members = [{"_id": m.place, "host": m.host, "priority": 1 + m.place} for m in server.members]
    assert connect(0).run({"replSetInitiate": {"_id": "rs0", "members": members}}, "admin")["ok"]
    assert server.primary.place == 2
    assert server.failover(to=0).state == "PRIMARY"
    server.advance_clock(10)
    assert server.primary.place == 2


def test_step_down_leaves_the_set_without_a_primary_for_a_while(server):
    server.step_down(1000)
    assert server.primary is None
    server.advance_clock(1000)
    assert server.primary is not None


@pytest.mark.parametrize("replicated", range(4))
def test_a_retry_repeats_just_the_statements_that_were_rolled_back(server, connect, replicated):
    def increments(count):
        updates = [{"q": {"_id": 1}, "u": {"$inc": {"n": 1}}, "upsert": True}] * count
        return {"update": "c", "updates": updates, "writeConcern": {"w": 1}, **SESSION}

    if replicated:
        connect(0).run(increments(replicated))
    cut_off_primary(server)
    connect(0).run(increments(3))
    server.failover(to=1)
    assert connect(1).run(increments(3)).get("retriedStmtIds", []) == [*range(replicated)]
    assert connect(1).run({"find": "c"})["cursor"]["firstBatch"] == [{"_id": 1, "n": 3}]


def test_a_driver_repeats_a_transaction_whose_commit_is_rolled_back(server, client, direct):
    client.test.c.insert_one({"_id": 1, "n": 0})
    cut_off_primary(server)
    attempts = []

    def increment(session):
        attempts.append(client.test.c.update_one({}, {"$inc": {"n": 1}}, session=session))

    with ThreadPoolExecutor() as pool, client.start_session() as session:
        running = pool.submit(session.with_transaction, increment)
        watcher = direct(0).test.c
        until(lambda: watcher.find_one({"n": 1}))
        server.failover()
        running.result(60)
    assert (len(attempts), client.test.c.find_one()["n"]) == (2, 1)


@pytest.mark.parametrize("mode", ["primary", "secondary"])
def test_a_stream_shows_only_what_survives_and_goes_on_after_the_election(server, mode):
    with pymongo.MongoClient(server.uri, readPreference=mode, w=1) as client:
        c = client.test.c
        with c.watch(full_document="updateLookup", max_await_time_ms=1) as stream:
            c.insert_one({"_id": 1})
            c.update_one({}, {"$set": {"a": "kept"}})
            cut_off_primary(server)
            c.update_one({}, {"$set": {"a": "lost"}})
            seen = [event["fullDocument"] for event in iter(stream.try_next, None)]
            server.failover()
            for member in server.secondaries:
                member.resume()
            c.insert_one({"_id": 2})
            seen.append(until(stream.try_next)["fullDocument"])
            assert stream.try_next() is None
    assert seen == [{"_id": 1}, {"_id": 1, "a": "kept"}, {"_id": 2}]


def test_an_arbiter_votes_but_has_no_data(server, client, connect):
    members = [
        {"_id": m.place, "host": m.host, "arbiterOnly": m.place == 2} for m in server.members
    ]
    client.admin.command("replSetInitiate", {"_id": "rs0", "members": members})
    hello = connect(2).run({"hello": 1})
    assert (hello["arbiterOnly"], hello["arbiters"]) == (True, [server.members[2].host])
    assert connect(2).run({"find": "c", "$readPreference": {"mode": "nearest"}})["code"] == 13436
    server.members[0].stop()
    assert states(server) == ["DOWN", "PRIMARY", "ARBITER"]
    insert = {"insert": "c", "documents": [{}]}
    assert "writeConcernError" not in connect(1).run(insert)  # the default is now w: 1
    by_majority = connect(1).run({**insert, "writeConcern": {"w": "majority", "wtimeout": 1}})
    assert by_majority["writeConcernError"]["errInfo"]["wtimeout"]
