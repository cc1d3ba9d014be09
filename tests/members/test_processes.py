"""Three processes and one `replSetInitiate`, as compose files and launchers start them."""

import json
from contextlib import ExitStack, suppress

import pymongo
import pytest

from mongoemu.launch.ping import why_not_ready
from tests.compat.client import Client
from tests.members.scenarios import ANSWERS, play
from tests.processes import server_process
from tests.waiting import until


@pytest.fixture
def start():
    with ExitStack() as processes:
        yield lambda *flags, port=0, name="rs0": processes.enter_context(
            server_process("--replSet", name, "--nounixsocket", *flags, port=port)
        )


def admin(process, command):
    with suppress(ConnectionError), Client(process.port) as client:
        return client.run(command, "admin")
    return {}


def hosts(processes):
    return [f"localhost:{process.port}" for process in processes]


def initiate(processes):
    members = [{"_id": place, "host": host} for place, host in enumerate(hosts(processes))]
    return admin(processes[0], {"replSetInitiate": {"_id": "rs0", "members": members}})


def states(process):
    return [row["state"] for row in admin(process, {"replSetGetStatus": 1}).get("members", ())]


def kill(process):
    process.kill()
    process.wait()


def test_they_answer_as_a_real_set(start):
    assert play([start().port for _ in range(3)]) == json.loads(ANSWERS.read_text())


def test_the_set_outlives_a_relay_and_comes_back_with_the_first(start, tmp_path):
    def run(place, port=0):
        return start("--dbpath", tmp_path / str(place), port=port)

    for place in range(3):
        (tmp_path / str(place)).mkdir()
    first, second, third = trio = [run(place) for place in range(3)]
    assert initiate(trio)["ok"]
    assert [why_not_ready(process.uri) for process in trio] == [None] * 3
    with pymongo.MongoClient(hosts(trio), replicaSet="rs0") as client:
        admin(first, {"emuFailover": 1, "to": 1})
        until(lambda: client.primary == ("localhost", second.port), pause=0.001)
        client.test.c.insert_one({"_id": 1})

        kill(second)
        until(lambda: client.primary == ("localhost", first.port), pause=0.001)
        client.test.c.insert_one({"_id": 2})
        assert states(third) == [1, 8, 2]

        kill(first)
        until(lambda: admin(third, {"hello": 1}).get("isreplicaset"))
        second = run(1, second.port)
        for relay in (second, third):
            assert "which is not running" in admin(relay, {"listDatabases": 1})["errmsg"]
            assert admin(relay, {"insert": "c", "documents": [{}]})["code"] == 10107

        run(0, first.port)
        until(lambda: states(second) == [1, 2, 2])
        assert client.test.c.count_documents({}) == 2


def test_members_are_added_one_by_one_and_stopped_by_the_controls(start):
    first, second, third = trio = [start() for _ in range(3)]
    assert admin(first, {"replSetInitiate": {}})["ok"]
    for place in (1, 2):
        config = admin(first, {"replSetGetConfig": 1})["config"]
        config["members"].append({"_id": place, "host": hosts(trio)[place]})
        assert admin(first, {"replSetReconfig": {**config, "version": place + 1}})["ok"]
    assert admin(second, {"emuStopMember": 0})["ok"]
    assert (admin(first, {"ping": 1}), states(third)) == ({}, [8, 1, 2])
    assert admin(second, {"emuStartMember": 0})["ok"]
    assert admin(second, {"emuStopMember": 2})["ok"]
    assert admin(third, {"ping": 1}) == {}
    assert admin(second, {"emuStartMember": 2})["ok"]
    until(lambda: states(third) == [2, 1, 2])
    admin(third, {"shutdown": 1})
    assert third.wait(60) == 0


def test_only_processes_with_the_same_key_form_a_set(start, tmp_path):
    keys = {"one": "secretkey\n", "same": "\ufeffsecret\r\nkey\r\n", "other": "otherkey"}
    for name, text in keys.items():
        (tmp_path / name).write_bytes(text.encode())
    first, same, other = (start("--keyFile", tmp_path / name) for name in keys)
    keyless = start()
    for stranger in (other, keyless):
        assert "do not have the same --keyFile" in initiate([first, same, stranger])["errmsg"]
    assert "do not have the same --keyFile" in initiate([keyless, same])["errmsg"]
    assert initiate([first, same])["ok"]
    assert admin(first, {"createUser": "root", "pwd": "p", "roles": ["root"]})["ok"]
    assert "requires authentication" in admin(same, {"listDatabases": 1})["errmsg"]
    with pymongo.MongoClient(f"mongodb://root:p@localhost:{same.port}") as client:
        assert client.test.c.insert_one({}).acknowledged


def test_a_host_that_cannot_join_fails_the_whole_initiation(start):
    first, second, foreign, gone = start(), start(), start(name="other"), start()
    kill(gone)
    for third, reason in ((foreign, "not started with --replSet rs0"), (gone, "Error connecting")):
        reply = initiate([first, second, third])
        assert (reply["code"], reason in reply["errmsg"]) == (74, True)
    assert initiate([first, second])["ok"]


def test_with_auth_but_no_key_file_there_is_no_set(start):
    trio = [start("--auth"), start("--auth")]
    assert "need the same --keyFile" in initiate(trio)["errmsg"]
    assert "need the same --keyFile" in initiate([start(), trio[1]])["errmsg"]
    assert admin(trio[0], {"emuRelay": b"", "client": "127.0.0.1:1"})["code"] == 13


def test_a_login_is_not_called_wrong_while_the_first_process_is_dead(start):
    first, relay = start(), start()
    assert initiate([first, relay])["ok"]
    assert admin(first, {"createUser": "ada", "pwd": "right", "roles": []})["ok"]
    kill(first)
    until(lambda: admin(relay, {"find": "c"}).get("codeName") == "NotPrimaryOrSecondary")
    uri = f"mongodb://ada:right@localhost:{relay.port}/?directConnection=true"
    with pymongo.MongoClient(uri) as client, pytest.raises(pymongo.errors.AutoReconnect):
        client.admin.command("ping")
