import socket
from contextlib import contextmanager

import pymongo
import pytest

import mongoemu
from mongoemu.node.settings import Settings
from mongoemu.node.topology import Topology


@pytest.mark.parametrize(
    ("options", "on_loopback", "kind"),
    [
        ({}, True, "replicaset"),
        ({}, False, "router"),
        ({"replSet": "name"}, False, "replicaset"),
        ({"topology": "standalone"}, False, "standalone"),
    ],
)
def test_a_server_that_may_be_behind_a_port_mapping_is_a_router(options, on_loopback, kind):
    assert Topology(Settings(**options), 27017, on_loopback).kind == kind


def test_a_replica_set_advertises_localhost_unless_it_is_told_an_address():
    assert Topology(Settings(), 5, True).host == "localhost:5"
    assert Topology(Settings(advertise="mongo:6"), 5, True).host == "mongo:6"


CONFIG = {"_id": "rs0", "members": [{"_id": 3, "host": "mongo:27017", "tags": {"dc": "east"}}]}
IN_A_CONTAINER = {"replSet": "rs0", "bind_ip": "0.0.0.0"}


@contextmanager
def administering(**options):
    with (
        mongoemu.Server(**options) as server,
        pymongo.MongoClient(server.uri, directConnection=True) as client,
    ):
        yield client.admin


@pytest.mark.parametrize(("topology", "has_times"), [("standalone", False), ("replicaset", True)])
def test_only_a_standalone_leaves_the_times_out_of_its_replies(topology, has_times):
    with administering(topology=topology) as admin:
        for reply in admin.command("ping"), admin.command("noSuchCommand", check=False):
            assert ("$clusterTime" in reply, "operationTime" in reply) == (has_times, has_times)
        with admin.client.db.c.watch() as stream:
            admin.client.db.c.insert_one({"_id": 1})
            assert next(stream)["fullDocument"] == {"_id": 1}


def test_a_set_without_an_address_takes_writes_but_asks_to_be_initiated():
    with administering(**IN_A_CONTAINER) as admin:
        admin.client.db.c.insert_one({})
        for name in ("replSetGetStatus", "replSetGetConfig"):
            assert admin.command(name, check=False)["codeName"] == "NotYetInitialized"
        admin.command("replSetInitiate", CONFIG)
        assert admin.command("replSetGetStatus")["members"][0]["name"] == "mongo:27017"


@pytest.mark.parametrize(
    "options", [{"replSet": "rs0"}, {**IN_A_CONTAINER, "advertise": "a:1"}, {"topology": "router"}]
)
def test_other_servers_have_a_status_at_once(options):
    with administering(**options) as admin:
        assert admin.command("replSetGetStatus")["myState"] == 1


@pytest.mark.parametrize(
    ("options", "host"),
    [
        (IN_A_CONTAINER, socket.gethostname()),
        ({**IN_A_CONTAINER, "advertise": "a:1"}, "a"),
        ({"replSet": "rs0"}, "localhost"),
    ],
)
def test_a_bare_initiate_names_a_host_that_clients_can_reach(options, host):
    with administering(**options) as admin:
        assert admin.command("replSetInitiate", {})["me"].rpartition(":")[0] == host


def test_the_configuration_is_in_the_local_database():
    with administering() as admin:
        for _ in range(2):
            config = admin.command("replSetGetConfig")["config"]
            assert list(admin.client.local.system.replset.find()) == [config]
            admin.command("replSetInitiate", CONFIG, check=False)
            admin.command("emuReset")


def test_the_configuration_and_default_concerns_outlast_a_restart(tmp_path):
    with administering(**IN_A_CONTAINER, dbpath=tmp_path, allow_reset=True) as admin:
        admin.command("emuSnapshot", "before")
        admin.command("replSetInitiate", CONFIG)
        admin.command("replSetReconfig", {**CONFIG, "version": 4})
        admin.command("emuRestore", "before")
        admin.command("setDefaultRWConcern", defaultWriteConcern={"w": 1})
        config = admin.command("replSetGetConfig")["config"]
    with administering(**IN_A_CONTAINER, dbpath=tmp_path) as admin:
        assert admin.command("replSetGetConfig")["config"] == config
        assert admin.command("hello")["hosts"] == ["mongo:27017"]
        assert admin.command("replSetInitiate", CONFIG, check=False)["code"] == 23
        assert admin.command("getDefaultRWConcern")["defaultWriteConcern"]["w"] == 1


@pytest.mark.parametrize(
    ("options", "host"),
    [
        ({}, "localhost"),
        ({"replSet": "rs0"}, "localhost"),
        ({**IN_A_CONTAINER, "advertise": "a:1"}, "a"),
        ({**IN_A_CONTAINER, "replSet": "other"}, "localhost"),
    ],
)
def test_a_kept_host_gives_way_to_the_next_start(options, host, tmp_path):
    with administering(**IN_A_CONTAINER, dbpath=tmp_path) as admin:
        admin.command("replSetInitiate", CONFIG)
    with administering(**options, dbpath=tmp_path) as admin:
        assert admin.command("hello")["me"].rpartition(":")[0] == host


@pytest.mark.parametrize("topology", ["router", "replicaset"])
def test_a_router_sends_a_recovery_token_once_a_transaction_has_written(topology):
    with (
        mongoemu.Server(topology=topology) as server,
        pymongo.MongoClient(server.uri) as client,
        client.start_session() as session,
        session.start_transaction(),
    ):
        commands = [{"find": "c"}, {"insert": "c", "documents": [{}]}, {"find": "c"}]
        replies = [client.test.command(command, session=session) for command in commands]
    named = {"recoveryShardId": "rs0"}
    expected = [{}, named, named] if topology == "router" else [None] * 3
    assert [reply.get("recoveryToken") for reply in replies] == expected


def test_a_set_may_say_that_it_is_not_of_config_servers():
    with mongoemu.Server(replSet="rs0") as server, pymongo.MongoClient(server.uri) as client:
        config = {"_id": "rs0", "members": [{"_id": 0, "host": f"localhost:{server.port}"}]}
        with pytest.raises(pymongo.errors.OperationFailure, match="config servers"):
            client.admin.command("replSetInitiate", config | {"configsvr": True})
        assert client.admin.command("replSetInitiate", config | {"configsvr": False})["ok"]
