"""`isolated` blocks, and owners that end in another order than they began."""

import random
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import product

import pymongo
import pytest
from bson import Timestamp
from pymongo.errors import DuplicateKeyError, OperationFailure

import mongoemu
from mongoemu.testing.clients import shared_client
from tests.commands.controls.test_rewinding import contents, random_command
from tests.compat.client import Client

FIXTURE_HELLO = {"hello": 1, "client": {"driver": {"name": "mongoemu", "version": "1"}}}


@pytest.fixture
def db(server):
    """Through a client like the fixtures'. `client` stands for the application's."""
    with shared_client({"host": server.uri}) as connected:
        yield connected.test


@pytest.mark.parametrize(("seed", "log_size"), [(0, 0.002), (1, 64), (2, 64)])
def test_nested_blocks_undo_everything(seed, log_size):
    chance, expected = random.Random(seed), []
    with mongoemu.Server(oplogSize=log_size) as server, Client(server.port) as client:
        client.run(FIXTURE_HELLO)
        server.snapshot()
        for _ in range(120):
            for db in chance.choices("ab", k=chance.randrange(8)):
                assert client.run(random_command(chance, db), db).get("code") != 1
            if chance.random() < 0.15:
                chance.choice([server.reset, server.snapshot, server.restore])()
            if not expected or chance.random() < 0.5:
                expected.append(contents(client))
                assert client.run({"emuBeginIsolated": 1}, "admin")["ok"]
            else:
                assert client.run({"emuEndIsolated": 1}, "admin")["ok"]
                assert contents(client) == expected.pop()


@pytest.mark.parametrize("seed", range(4))
def test_an_owner_takes_only_its_own_work_with_it(server, db, seed):
    chance, documents, indexes = random.Random(seed), {}, set()
    for step in range(150):
        owner, name = chance.choice("wxyz"), chance.choice("cd")
        server._call("isolation.attribute_to", owner)
        key = f"{owner}{chance.randrange(3)}"
        action = chance.random()
        if action < 0.5:
            update = {"$set": {"n": step}, "$setOnInsert": {"text": "x" * 2000}}
            db[name].update_one({"_id": key}, update, upsert=True)
            documents[name, key] = step
        elif action < 0.65:
            db[name].delete_one({"_id": key})
            documents.pop((name, key), None)
        elif action < 0.8:
            indexes.add((name, db[name].create_index(key)))
        else:
            server._call("isolation.undo", [owner], None)
            documents = {place: n for place, n in documents.items() if place[1][0] != owner}
            indexes = {place for place in indexes if place[1][0] != owner}
        assert {(c, d["_id"]): d["n"] for c in "cd" for d in db[c].find()} == documents
        assert {(c, i) for c in "cd" for i in db[c].index_information() if i != "_id_"} == indexes


@pytest.mark.parametrize("seed", range(3))
def test_owners_that_undo_each_others_work_leave_sound_data_and_in_the_end_none(server, bare, seed):
    chance = random.Random(seed)
    bare.run(FIXTURE_HELLO)
    for db in chance.choices("ab", k=20):
        bare.run(random_command(chance, db), db)
    server.snapshot()
    start = contents(bare)
    for _ in range(60):
        server._call("isolation.attribute_to", chance.choice("wxyz"))
        for db in chance.choices("ab", k=chance.randrange(6)):
            assert bare.run(random_command(chance, db), db).get("code") != 1
        if chance.random() < 0.2:
            chance.choice([server.reset, server.snapshot, server.restore])()
        if chance.random() < 0.4:
            server._call("isolation.undo", [chance.choice("wxyz")], "w")
            for db, name in product("ab", "cd"):
                reply = bare.run({"validate": name}, db)
                assert reply.get("valid") or reply["codeName"] == "NamespaceNotFound"
    server._call("isolation.undo", list("wxyz"), None)
    assert contents(bare) == start


def test_a_later_owner_keeps_its_fault_clock_and_stream(server, db):
    server._call("isolation.attribute_to", "module")
    db.c.insert_one({"_id": "module"})
    server.fail("count", times=None)
    server.advance_clock(timedelta(days=10))
    server._call("isolation.attribute_to", "session")
    server.fail("distinct", times=None)
    server.advance_clock(timedelta(days=1))
    with db.c.watch() as stream:
        server._call("isolation.undo", ["module"], "test")
        assert db.c.estimated_document_count() == 0
        with pytest.raises(OperationFailure):
            db.c.distinct("a")
        ahead = db.command("hello")["localTime"].replace(tzinfo=UTC) - datetime.now(UTC)
        assert round(ahead / timedelta(days=1)) == 1
        db.c.insert_one({"_id": "test"})
        assert next(stream)["documentKey"] == {"_id": "test"}


def test_what_the_application_made_stays_until_it_leaves(server, db):
    def catalog():
        options = {entry["name"]: entry["options"] for entry in db.list_collections()}
        return options, list(db.users.index_information())

    validator = {"n": {"$gt": 0}}
    with pymongo.MongoClient(server.uri) as app:
        with server.isolated():
            app.test.users.create_index("email", unique=True)
            app.test.create_collection("checked", validator=validator)
            app.test.create_collection("view", viewOn="users", pipeline=[])
            app.test.create_collection("dropped", capped=True, size=4096).drop()
            app.test.plain.insert_one({})
            app.test.users.insert_one({"email": "a"})
            db.users.create_index("name")
            db.checked.drop()
        options = {"checked": {"validator": validator}, "view": {"viewOn": "users", "pipeline": []}}
        expected = ({"users": {}, "system.views": {}, **options}, ["_id_", "email_1"])
        for _ in range(2):
            with server.isolated():
                assert catalog() == expected
                db.users.insert_one({"email": "a"})
                with pytest.raises(DuplicateKeyError):
                    db.users.insert_one({"email": "a"})
                app.test.users.drop()
    with server.isolated():
        assert catalog() == ({}, [])


def test_an_index_outlasts_a_connection_that_a_fault_has_cut(server, client, db):
    with server.isolated():
        client.test.c.create_index("a", unique=True)
        server.drop_reply("find")
        client.test.c.find_one()
    with server.isolated(), server.outage():
        pass
    with server.isolated():
        assert "a_1" in client.test.c.index_information()


def test_an_index_that_is_dropped_outside_any_block_stays_dropped(server, client):
    with server.isolated():
        client.test.c.create_index("a")
    server.reset()
    with server.isolated():
        client.test.d.insert_one({})
    assert client.test.list_collection_names() == []


def test_older_cursors_and_streams_live_on_and_the_blocks_own_end(server, db):
    db.c.insert_many({"_id": n} for n in range(4))
    db.create_collection("log", capped=True, size=4096).insert_one({"_id": "seed"})
    cursor, stream = db.c.find(batch_size=2), db.c.watch()
    tail = db.log.find(cursor_type=pymongo.CursorType.TAILABLE)
    assert (next(cursor), next(tail)) == ({"_id": 0}, {"_id": "seed"})
    for run in range(3):
        with server.isolated():
            db.c.insert_one({"_id": "new", "run": run})
            db.log.insert_one({"_id": run})
            assert (next(stream)["fullDocument"]["run"], next(tail)) == (run, {"_id": run})
            db.c.delete_many({})  # nobody reads these events
            server.advance_clock(timedelta(hours=2))
            db.d.insert_many({} for _ in range(3))
            own = db.d.find(batch_size=2)
            next(own)
        with pytest.raises(OperationFailure, match="rollback"):
            list(own)
    assert [document["_id"] for document in cursor] == [1, 2, 3]
    stream.close()


def test_a_stream_resumes_from_an_event_that_was_undone(server, db):
    with server.isolated(), db.c.watch() as stream:
        db.c.insert_one({"_id": 1})
        token = next(stream)["_id"]
    db.c.insert_one({"_id": 2})
    with db.c.watch(resume_after=token) as stream:
        assert next(stream)["documentKey"] == {"_id": 2}


def test_each_block_finds_an_older_fault_as_the_first_did(server, bare):
    fault = server.fail("ping", skip=1)
    point = {"configureFailPoint": "failCommand", "mode": {"times": 1}}
    bare.run({**point, "data": {"failCommands": ["count"], "errorCode": 2}}, "admin")
    for _ in range(2):
        with server.isolated():
            assert [bare.run({"count": "c"})["ok"] for _ in range(2)] == [0, 1]
            assert [bare.run({"ping": 1})["ok"] for _ in range(3)] == [1, 0, 1]
            server.fail("count", times=None)
    assert fault.hits == 2


@pytest.mark.parametrize("on_disk", [False, True])
def test_time_and_history_owe_nothing_to_an_earlier_block(tmp_path, on_disk):
    options = {"dbpath": tmp_path, "allow_reset": True} if on_disk else {}
    with ExitStack() as stack:
        server = stack.enter_context(mongoemu.Server(**options))
        client = stack.enter_context(pymongo.MongoClient(server.uri))
        collection, start = client.test.c, int(datetime.now(UTC).timestamp()) - 1
        for run in range(3):
            with server.isolated(), client.start_session() as session:
                for _ in range(2):  # the second sends the highest time that the driver has seen
                    collection.find_one(session=session)
                stamp = {"$currentDate": {"at": {"$type": "timestamp"}}}
                collection.update_one({"_id": run}, stamp, upsert=True)
                assert collection.find_one()["at"].time < start + 1800
                with collection.watch(start_at_operation_time=Timestamp(start, 0)) as stream:
                    assert next(stream)["documentKey"] == {"_id": run}
                server.advance_clock(3601)
                collection.insert_one({})
                if run == 1:
                    server.reset()
    with mongoemu.Server(**options) as server, pymongo.MongoClient(server.uri) as client:
        assert client.test.c.find_one() is None


def test_blocks_are_refused_where_they_cannot_work(tmp_path):
    with mongoemu.Server(dbpath=tmp_path) as server, Client(server.port) as client:
        assert "--allow-reset" in client.run({"emuBeginIsolated": 1}, "admin")["errmsg"]
        assert "no isolated block" in client.run({"emuEndIsolated": 1}, "admin")["errmsg"]
