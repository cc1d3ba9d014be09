import pymongo
import pytest
from pymongo.errors import AutoReconnect, ExecutionTimeout, OperationFailure

import mongoemu
from tests.compat.client import Client
from tests.processes import server_process
from tests.waiting import until


def admin(bare, command):
    return bare.run(command, "admin")


def until_listed(client, query):
    return until(lambda: client.admin.command({"currentOp": 1, **query})["inprog"])[0]


def test_a_parameter_takes_effect_and_reads_back(client):
    client.db.c.insert_one({"a": 1})
    assert client.admin.command("setParameter", 1, notablescan=1)["was"] is False
    assert client.admin.command("getParameter", "*")["notablescan"] is True
    with pytest.raises(OperationFailure, match="notablescan"):
        client.db.c.find_one({"a": 1})


def test_start_up_parameters_are_reported_as_given():
    with mongoemu.Server(setParameter={"logLevel": "2"}) as server, Client(server.port) as bare:
        parsed = admin(bare, {"getCmdLineOpts": 1})["parsed"]
        assert parsed["setParameter"] == {"logLevel": "2", "enableTestCommands": "1"}
        assert admin(bare, {"getParameter": 1, "logLevel": 1})["logLevel"] == 2


@pytest.mark.parametrize("given", [{"nonsense": "1"}, {"logLevel": "x"}, {"notablescan": "2"}])
def test_a_bad_start_up_parameter_is_named(given):
    with pytest.raises(mongoemu.StartupError, match=next(iter(given))):
        mongoemu.Server(setParameter=given).start()


def test_a_command_of_mongod_that_is_missing_is_named(bare):
    assert "does not support the command dbCheck" in bare.run({"dbCheck": "c"})["errmsg"]
    assert "dbCheck" not in bare.run({"listCommands": 1})["commands"]


def test_a_default_write_concern_that_one_node_cannot_meet_is_refused(bare):
    assert not admin(bare, {"setDefaultRWConcern": 1, "defaultWriteConcern": {"w": 2}})["ok"]
    admin(bare, {"setDefaultRWConcern": 1, "defaultWriteConcern": {"w": 1}})
    reply = admin(bare, {"getDefaultRWConcern": 1})
    assert reply["defaultWriteConcern"] == {"w": 1, "wtimeout": 0}
    assert reply["defaultWriteConcernSource"] == "global"


def test_server_status_and_top_count_what_was_done(client):
    client.db.c.insert_many([{}, {}, {}])
    cursor = client.db.c.find(batch_size=2)
    next(cursor)
    with client.start_session() as session, session.start_transaction():
        client.db.c.delete_one({}, session=session)
    status = client.admin.command("serverStatus")
    assert [status["opcounters"][name] for name in ("insert", "query", "delete")] == [3, 1, 1]
    assert status["metrics"]["cursor"]["open"]["total"] == 1
    assert status["transactions"]["totalCommitted"] == 1
    usage = client.admin.command("top")["totals"]["db.c"]
    assert (usage["readLock"]["count"], usage["writeLock"]["count"]) == (1, 2)


def test_a_dropped_collection_leaves_no_counters(server, client):
    client.db.c.insert_one({})
    client.db.c.drop()
    client.db.c.find_one()
    assert not server._running.node.activity.usage


def test_the_first_initiate_succeeds_and_sets_the_host(bare):
    config = {"_id": "rs0", "members": [{"_id": 0, "host": "mongo"}]}
    assert admin(bare, {"replSetInitiate": {**config, "_id": "other"}})["code"] == 93
    assert admin(bare, {"replSetInitiate": config})["ok"]
    assert admin(bare, {"hello": 1})["hosts"] == ["mongo:27017"]
    assert admin(bare, {"replSetGetStatus": 1})["members"][0]["name"] == "mongo:27017"
    assert admin(bare, {"replSetInitiate": config})["code"] == 23


def test_reconfig_takes_a_newer_version_of_one_member(bare):
    config = admin(bare, {"replSetGetConfig": 1})["config"]
    assert admin(bare, {"replSetReconfig": config})["code"] == 103
    (member,) = config["members"]
    config |= {"version": 2, "members": [{**member, "tags": {"dc": "east"}}]}
    assert admin(bare, {"replSetReconfig": config})["ok"]
    assert admin(bare, {"replSetGetConfig": 1})["config"] == config
    assert admin(bare, {"hello": 1})["tags"] == {"dc": "east"}
    config |= {"version": 3, "members": [member, {**member, "_id": 1}]}
    assert "same host field" in admin(bare, {"replSetReconfig": config})["errmsg"]


@pytest.mark.parametrize("name", ["replSetInitiate", "replSetReconfig", "replSetStepDown"])
def test_a_router_names_the_flag_for_a_replica_set(name):
    with mongoemu.Server(topology="router") as server, Client(server.port) as bare:
        assert "--replSet" in admin(bare, {name: 60})["errmsg"]
        assert admin(bare, {"isdbgrid": 1})["isdbgrid"] == 1


def test_validate_finds_an_index_that_disagrees_with_the_records(server, client):
    client.db.c.insert_many([{"a": 1}, {"a": 2}])
    client.db.c.create_index("a")
    assert client.db.validate_collection("c")["valid"]
    (collection,) = server._running.node.catalog.collections_of("db")
    collection.indexes[1].postings.popitem()
    assert client.db.command("validate", "c")["indexDetails"]["a_1"] == {"valid": False}


def test_the_fsync_lock_holds_writes_until_the_last_unlock(client, bare):
    client.admin.command("fsync", lock=True)
    client.admin.command("fsync", lock=True)
    bare.send({"insert": "c", "documents": [{}]})
    assert until_listed(client, {"op": "insert"})["waitingForLock"]
    with pytest.raises(ExecutionTimeout):
        client.test.c.aggregate([{"$out": "d"}], maxTimeMS=1)
    client.admin.command("fsyncUnlock")
    assert client.test.c.count_documents({}) == 0
    client.admin.command("fsyncUnlock")
    assert bare.receive()["n"] == 1


def test_the_fsync_lock_waits_for_a_transaction_that_has_written(client, bare):
    with client.start_session() as session, session.start_transaction():
        client.db.c.insert_one({}, session=session)
        bare.send({"fsync": 1, "lock": True}, "admin")
        until_listed(client, {"command.fsync": 1})
        client.db.c.insert_one({}, session=session)
    assert bare.receive()["lockCount"] == 1
    assert client.db.c.count_documents({}) == 2


def test_kill_op_interrupts_a_waiting_write(client, bare):
    client.test.c.insert_one({"_id": 1})
    with client.start_session() as session, session.start_transaction():
        client.test.c.delete_one({}, session=session)
        bare.send({"findAndModify": "c", "remove": True})
        waiting = until_listed(client, {"ns": "test.c"})
        client.admin.command("killOp", op=waiting["opid"])
        assert bare.receive()["code"] == 11601


def test_idle_transactions_and_cursors_are_listed_and_can_be_killed(client):
    def idle():
        stages = [{"$currentOp": {"idleCursors": True}}, {"$match": {"type": {"$ne": "op"}}}]
        return [row["type"] for row in client.admin.aggregate(stages)]

    client.db.c.insert_many([{}, {}, {}])
    with client.start_session() as session:
        session.start_transaction()
        cursor = client.db.c.find(batch_size=2, session=session)
        next(cursor)
        assert idle() == ["idleSession", "idleCursor"]
        listed = client.admin.aggregate([{"$listLocalSessions": {}}])
        (lsid,) = [row["_id"] for row in listed if row["_id"]["id"] == session.session_id["id"]]
        client.admin.command("killAllSessionsByPattern", [{"lsid": lsid}])
        assert idle() == []


def test_shutdown_ends_the_process_cleanly():
    with server_process() as process, Client(process.port) as bare:
        with pytest.raises(ConnectionError):
            admin(bare, {"shutdown": 1})
        assert process.wait() == 0


def test_a_server_that_was_shut_down_can_still_be_stopped():
    with (
        mongoemu.Server() as server,
        pymongo.MongoClient(server.uri) as client,
        pytest.raises(AutoReconnect),
    ):
        client.admin.command("shutdown")
