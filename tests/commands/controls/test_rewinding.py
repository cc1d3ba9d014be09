"""Snapshots, reset and the clock."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pymongo
import pytest
from pymongo.errors import OperationFailure

import mongoemu
from tests.compat.client import Client


def rows(client, command, db):
    return client.run(command, db)["cursor"]["firstBatch"]


def contents(client):
    found = []
    for db in ("a", "b"):
        for entry in rows(client, {"listCollections": 1}, db):
            name = entry["name"]
            found += [entry, rows(client, {"find": name, "batchSize": 1000}, db)]
            for index in rows(client, {"listIndexes": name}, db) if "idIndex" in entry else ():
                scan = {"find": name, "hint": index["name"], "batchSize": 1000}
                found += [index, client.run(scan, db).get("cursor")]
    return found


def random_command(chance, db):
    name, other, number = chance.choice("cd"), chance.choice("cd"), chance.randrange(6)
    some = {"n": {"$lte": number}}
    index = {"key": {"n": 1}, "name": "n", "unique": number == 0}
    writes = [
        {"insert": name, "documents": [{"n": number}, {"_id": number, "n": [7, number]}]},
        {"update": name, "updates": [{"q": some, "u": {"$set": {"n": 5 - number}}, "multi": True}]},
        {"delete": name, "deletes": [{"q": some, "limit": number % 2}]},
    ]
    changes_of_catalog = [
        {"createIndexes": name, "indexes": [index]},
        {"dropIndexes": name, "index": "n"},
        {"collMod": name, "validator": {"n": {"$ne": number}}},
        {"collMod": name, "index": {"name": "n", "hidden": bool(number % 2)}},
        {
            "renameCollection": f"{db}.{name}",
            "to": f"a.{other}",
            "dropTarget": True,
            "$db": "admin",
        },
        {"aggregate": name, "pipeline": [{"$out": other}], "cursor": {}},
        {"convertToCapped": name, "size": 4096} if number == 0 else {"compact": name},
        {"create": "v", "viewOn": name},
        {"drop": name} if number else {"dropDatabase": 1},
    ]
    return chance.choice(writes * 4 + changes_of_catalog)


@pytest.mark.parametrize("seed", range(2))
def test_snapshots_restore_everything_in_any_order(seed):
    chance, expected = random.Random(seed), {}
    with mongoemu.Server(oplogSize=0.002) as server, Client(server.port) as client:
        for _ in range(100):
            for db in chance.choices("ab", k=chance.randrange(12)):
                assert client.run(random_command(chance, db), db).get("code") != 1
            name = chance.choice("wxyz")
            if name not in expected or chance.random() < 0.5:
                assert client.run({"emuSnapshot": name}, "admin")["ok"]
                expected[name] = contents(client)
            elif chance.random() < 0.1:
                assert client.run({"emuReset": 1}, "admin")["ok"]
                assert contents(client) == []
            else:
                assert client.run({"emuRestore": name}, "admin")["ok"]
                assert contents(client) == expected[name]


@pytest.mark.parametrize("command", ["emuRestore", "emuReset"])
def test_what_was_open_ends_and_sessions_go_on(client, command):
    collection = client.test.c
    collection.insert_many([{} for _ in range(5)])
    client.admin.command("emuSnapshot", "s")
    cursor, stream = collection.find(batch_size=2), collection.watch()
    next(cursor)
    with client.start_session() as session:
        session.start_transaction()
        collection.insert_one({"_id": 1}, session=session)
        client.admin.command(command, "s")
        with pytest.raises(OperationFailure, match=command):
            session.commit_transaction()
    with pytest.raises(OperationFailure, match=command):
        list(cursor)
    with pytest.raises(OperationFailure) as failure:
        next(stream)
    assert failure.value.code == 286
    with collection.watch() as stream:
        collection.insert_one({"_id": 1})
        assert next(stream)["documentKey"] == {"_id": 1}


def test_the_clock_expires_things_and_a_reset_takes_it_back(client):
    def now():
        return client.admin.command("hello")["localTime"].replace(tzinfo=UTC)

    collection = client.test.c
    collection.create_index("at", expireAfterSeconds=86400)
    collection.insert_many([{"at": now()} for _ in range(4)])
    cursor = collection.find(batch_size=2)
    next(cursor)
    with client.start_session() as session:
        session.start_transaction()
        client.test.d.insert_one({}, session=session)
        client.admin.command("emuAdvanceClock", 700)
        with pytest.raises(OperationFailure, match="aborted"):
            session.commit_transaction()
    with pytest.raises(OperationFailure, match="not found"):
        list(cursor)
    assert collection.count_documents({}) == 4
    client.admin.command("emuAdvanceClock", 86400)
    assert collection.count_documents({}) == 0
    client.admin.command("emuReset")
    assert abs((now() - datetime.now(UTC)).total_seconds()) < 600


@pytest.mark.parametrize("drop_waits", [False, True])
def test_the_clock_does_not_wait_for_a_transaction(server, client, drop_waits):
    collection = client.test.c
    collection.create_index("at", expireAfterSeconds=5)
    collection.insert_many([{"_id": n, "at": datetime.now(UTC)} for n in range(2)])
    with client.start_session() as session, session.start_transaction(), Client(server.port) as ddl:
        collection.update_one({"_id": 0}, {"$set": {"n": 1}}, session=session)
        if drop_waits:
            ddl.send({"dropIndexes": "c", "index": "missing"})
            wait_until_running(client, {"waitingForLock": True})
        server.advance_clock(10)
        assert collection.distinct("_id") == ([0, 1] if drop_waits else [0])
    server.advance_clock(0)
    assert collection.distinct("_id") == []


def test_a_waiting_change_stream_sees_documents_expire(server, client):
    collection = client.test.c
    collection.create_index("at", expireAfterSeconds=3600)
    collection.insert_one({"at": datetime.now(UTC)})
    with collection.watch(max_await_time_ms=60_000) as stream, ThreadPoolExecutor() as pool:
        event = pool.submit(next, stream)
        wait_until_running(client, {"op": "getmore"})
        server.advance_clock(3601)
        assert event.result()["operationType"] == "delete"


def wait_until_running(client, condition):
    assert any(client.admin.command("currentOp", **condition)["inprog"] for _ in range(20_000))


def test_the_clock_moves_on_disk_only_with_the_flag(tmp_path):
    with mongoemu.Server(dbpath=tmp_path) as server, pytest.raises(ValueError, match="allow-reset"):
        server.advance_clock(1)
    with mongoemu.Server(dbpath=tmp_path, allow_reset=True) as server:
        server.advance_clock(1)


def test_a_reset_clears_fail_points_the_profiler_and_settings(bare):
    assert bare.run({"setParameter": 1, "notablescan": True}, "admin")["ok"]
    assert bare.run({"fsync": 1, "lock": True}, "admin")["ok"]
    assert bare.run({"profile": 2, "slowms": 5})["ok"]
    data = {"failAllCommands": True, "errorCode": 2}
    bare.run({"configureFailPoint": "failCommand", "mode": "alwaysOn", "data": data}, "admin")
    bare.run({"emuReset": 1}, "admin")
    reply = bare.run({"profile": -1})
    assert (reply["was"], reply["slowms"]) == (0, 100)
    assert bare.run({"insert": "c", "documents": [{}]})["n"] == 1
    assert bare.run({"find": "c", "filter": {"a": 1}})["ok"]


def test_a_reset_keeps_users_and_a_restore_takes_them_back():
    def login(user):
        return pymongo.MongoClient(server.uri, username=user, password="secret")

    with mongoemu.Server(auth=True) as server:
        with pymongo.MongoClient(server.uri) as first:
            first.admin.command("createUser", "root", pwd="secret", roles=["root"])
        server.snapshot()
        with login("root") as root, server.commands() as commands:
            root.admin.command("createUser", "later", pwd="secret", roles=["readAnyDatabase"])
        assert commands[0].command["pwd"] == "xxx"
        server.reset()
        with login("later") as later:
            assert later.test.c.find_one() is None
            server.restore()
            with pytest.raises(OperationFailure):
                later.test.c.find_one()


def test_data_on_disk_is_restored_only_with_the_flag(tmp_path):
    with mongoemu.Server(dbpath=tmp_path) as server, pytest.raises(ValueError, match="allow-reset"):
        server.reset()
    with mongoemu.Server(dbpath=tmp_path, allow_reset=True) as server:
        with pymongo.MongoClient(server.uri) as client:
            client.test.c.insert_one({"_id": 1})
            server.snapshot()
            client.test.c.insert_one({"_id": 2})
            with client.test.c.watch() as stream:
                token = stream.resume_token
        server.restore()
    with mongoemu.Server(dbpath=tmp_path) as server, pymongo.MongoClient(server.uri) as client:
        assert list(client.test.c.find()) == [{"_id": 1}]
        with pytest.raises(OperationFailure) as failure:
            client.test.c.watch(resume_after=token).try_next()
        assert failure.value.code == 286
