import subprocess
import sys

import pymongo
import pytest
from pymongo.errors import OperationFailure

import mongoemu
from tests.compat.client import Client

FIRST_USER = {"createUser": "first", "pwd": "secret", "roles": ["root"]}


def logged_in(connection):
    return connection.run({"connectionStatus": 1})["authInfo"]["authenticatedUsers"]


@pytest.mark.parametrize("mechanism", ["DEFAULT", "SCRAM-SHA-1", "SCRAM-SHA-256"])
def test_a_driver_logs_in_with_the_right_password_only(guarded, mechanism):
    name, password = f"a,=ñ{mechanism}", "pä\u00adss:@"
    guarded.root.run({"createUser": name, "pwd": password, "roles": ["read"]}, "shop")
    login = {"username": name, "authSource": "shop", "authMechanism": mechanism}
    with pymongo.MongoClient(port=guarded.server.port, password=password, **login) as client:
        assert client.shop.c.find_one() is None
    with (
        pymongo.MongoClient(port=guarded.server.port, password="wrong", **login) as client,
        pytest.raises(OperationFailure, match="Authentication failed"),
    ):
        client.shop.c.find_one()


@pytest.mark.parametrize("name", ["Ⅸ", "soft\u00adhyphen", "bell\a", "=2C"])
def test_a_user_name_is_taken_as_it_is(guarded, name):
    guarded.root.run({"createUser": name, "pwd": "secret", "roles": []}, "admin")
    with pymongo.MongoClient(port=guarded.server.port, username=name, password="secret") as client:
        status = client.admin.command("connectionStatus")
    assert status["authInfo"]["authenticatedUsers"] == [{"user": name, "db": "admin"}]


@pytest.mark.parametrize("kind", ["user", "role"])
@pytest.mark.parametrize(
    ("restrictions", "admitted"),
    [
        ([], True),
        ([{"clientSource": ["::1", "127.0.0.5/8"], "serverAddress": ["127.0.0.1"]}], True),
        ([{"clientSource": ["10.0.0.0/8"]}, {"serverAddress": ["127.0.0.1"]}], True),
        ([{"clientSource": ["127.0.0.1"], "serverAddress": ["10.0.0.1"]}], False),
        ([{"clientSource": ["10.0.0.0/8"]}], False),
        ([{"clientSource": []}], False),
        ([{"clientSource": ["malformed"]}], False),
    ],
)
def test_stored_restrictions_decide_who_logs_in(guarded, kind, restrictions, admitted):
    name = f"{kind} {restrictions}"
    editing = {"resource": {"db": "admin", "collection": f"system.{kind}s"}, "actions": ["update"]}
    guarded.root.run({"createRole": name, "privileges": [editing], "roles": []}, "admin")
    editor = guarded.add_user(name, f"{name}@admin")
    change = {"q": {kind: name}, "u": {"$set": {"authenticationRestrictions": restrictions}}}
    assert editor.run({"update": f"system.{kind}s", "updates": [change]}, "admin")["n"] == 1
    assert guarded.log_in(guarded.connect(), name).get("code") == (None if admitted else 18)


def test_hello_names_the_mechanisms_and_starts_the_login(guarded):
    start = {"saslStart": 1, "db": "admin", "mechanism": "SCRAM-SHA-1"}
    hello = {"hello": 1, "saslSupportedMechs": "admin.root"}
    reply = guarded.connect().run(
        {**hello, "speculativeAuthenticate": {**start, "payload": b"n,,n=root,r=abc"}}
    )
    assert reply["saslSupportedMechs"] == ["SCRAM-SHA-1", "SCRAM-SHA-256"]
    assert reply["speculativeAuthenticate"]["payload"].endswith(b",i=10000")


@pytest.mark.parametrize("payload", [b"", b"\xff", b"n,,n=nobody,r=abc", b"n,,n=root"])
def test_a_bad_first_message_fails_and_leaves_no_conversation(guarded, payload):
    connection = guarded.connect()
    start = {"saslStart": 1, "mechanism": "SCRAM-SHA-256", "payload": payload}
    assert connection.run(start, "admin")["code"] == 18
    assert connection.run({"saslContinue": 1, "conversationId": 1, "payload": b""})["code"] == 17


def test_a_wrong_proof_cannot_be_followed_by_the_closing_step(guarded):
    connection = guarded.connect()
    assert guarded.log_in(connection, "root", "wrong")["code"] == 18
    assert connection.run({"saslContinue": 1, "conversationId": 1, "payload": b""})["code"] == 17
    assert logged_in(connection) == []


def test_a_connection_has_one_user_until_it_logs_out(guarded):
    connection = guarded.add_user("single")
    assert guarded.log_in(connection, "root")["code"] == 18
    assert logged_in(connection) == [{"user": "single", "db": "admin"}]
    connection.run({"logout": 1}, "admin")
    assert guarded.log_in(connection, "root")["done"]


def test_a_dropped_user_is_logged_out_though_its_name_is_taken_again(guarded):
    connection = guarded.add_user("dropped", "read@shop")
    guarded.root.run({"dropUser": "dropped"}, "admin")
    guarded.add_user("dropped", "root@admin")
    assert connection.run({"find": "c"}, "shop")["errmsg"] == "Command find requires authentication"


def test_restoring_a_snapshot_takes_back_a_role(guarded):
    connection = guarded.add_user("rewound")
    guarded.root.run({"emuSnapshot": "before"}, "admin")
    guarded.root.run({"grantRolesToUser": "rewound", "roles": ["readAnyDatabase"]}, "admin")
    assert connection.run({"find": "c"})["ok"]
    guarded.root.run({"emuRestore": "before"}, "admin")
    assert connection.run({"find": "c"})["code"] == 13


def test_the_localhost_exception_allows_only_the_first_user():
    with mongoemu.Server(keyFile="unread") as server, Client(server.port) as connection:
        assert connection.run({"find": "c"})["code"] == 13
        refused = connection.run(FIRST_USER, "shop")
        assert 'pwd: "xxx"' in refused["errmsg"]
        assert connection.run(FIRST_USER, "admin")["ok"]
        assert connection.run({**FIRST_USER, "createUser": "second"}, "admin")["code"] == 13


def test_the_localhost_exception_can_be_turned_off():
    options = {"auth": True, "setParameter": {"enableLocalhostAuthBypass": "false"}}
    with mongoemu.Server(**options) as server, Client(server.port) as connection:
        assert connection.run(FIRST_USER, "admin")["code"] == 13


def test_users_outlive_a_restart(tmp_path, guarded):
    with mongoemu.Server(dbpath=tmp_path) as server, Client(server.port) as connection:
        connection.run(FIRST_USER, "admin")
    with mongoemu.Server(dbpath=tmp_path, auth=True) as server, Client(server.port) as connection:
        assert connection.run({"find": "c"})["code"] == 13
        assert guarded.log_in(connection, "first")["done"]


def test_a_server_without_auth_imports_none_of_it():
    script = """
import sys, mongoemu, pymongo
with mongoemu.Server() as server, pymongo.MongoClient(server.uri) as client:
    client.db.c.insert_one({})
print([name for name in sys.modules if "commands.access" in name or name == "scramp"])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
