"""Starting a set, steering it from any language, and having a test's changes to it undone."""

import errno
import re
import socket
import subprocess
import sys
from pathlib import Path

import pymongo
import pytest
from pymongo import WriteConcern

import mongoemu
from mongoemu.node.settings import StartupError

pytest_plugins = ["pytester"]


def states(server):
    return [member.state for member in server.members]


def disturb(server, client):
    server.members[1].pause()
    server.members[2].lag(100)
    client.test.c.with_options(write_concern=WriteConcern(1)).insert_one({"_id": "lost"})
    server.failover(to=1)
    server.members[0].stop()


def assert_healthy(server, client, documents):
    assert states(server) == ["PRIMARY", "SECONDARY", "SECONDARY"]
    everywhere = client.test.c.with_options(write_concern=WriteConcern(3, wtimeout=1))
    assert everywhere.delete_one({"_id": "none"}).acknowledged
    assert list(everywhere.find()) == documents


@pytest.mark.parametrize("process", [False, True])
def test_an_isolated_block_undoes_what_was_done_to_the_members(process):
    with (
        mongoemu.Server(members=3, process=process) as server,
        pymongo.MongoClient(server.uri) as client,
    ):
        assert [member.port - server.port for member in server.members] == [0, 1, 2]
        client.test.c.insert_one({"_id": 1})
        with server.isolated():
            disturb(server, client)
            assert states(server) == ["DOWN", "PRIMARY", "SECONDARY"]
        assert_healthy(server, client, [{"_id": 1}])


def test_a_set_starts_although_clients_have_every_other_port_that_the_system_picks(monkeypatch):
    create_server = socket.create_server

    def crowded(address, **options):
        if address[1] >= 32768:
            raise OSError(errno.EADDRINUSE, "in use")
        return create_server(address, **options)

    monkeypatch.setattr(socket, "create_server", crowded)
    with mongoemu.Server(members=3) as server:
        assert states(server) == ["PRIMARY", "SECONDARY", "SECONDARY"]
        assert not Path(f"/tmp/mongodb-{server.port}.sock").exists()


def test_a_reset_does_too(server, client):
    disturb(server, client)
    server.reset()
    assert_healthy(server, client, [])


def test_a_block_brings_back_older_writes_that_it_rolled_back(server, client):
    server.members[1].pause()
    server.members[2].pause()
    client.test.c.with_options(write_concern=WriteConcern(1)).insert_one({"_id": 1})
    with server.isolated():
        server.failover()
        assert client.test.c.find_one() is None
        client.test.c.insert_many([{}, {}, {}])
    for member in server.secondaries:
        member.resume()
    assert_healthy(server, client, [{"_id": 1}])


@pytest.mark.parametrize("cut_log", ["failover", "reset", "restore"])
@pytest.mark.parametrize("size", [10, 9000])
def test_members_are_as_far_behind_after_a_block_that_cut_the_log(server, direct, cut_log, size):
    def on_primary():  # a new client, as a failover drops the member's connections
        return direct(0).test.c.with_options(write_concern=WriteConcern(1))

    server.snapshot()
    on_primary().insert_one({"_id": 1, "text": "x" * size, "n": 0})
    for member in server.secondaries:
        member.pause()
    for n in (1, 3, 4):
        on_primary().update_one({}, {"$set": {"n": n}})
        with server.isolated():
            on_primary().update_one({}, {"$set": {"n": 2}})
            getattr(server, cut_log)()
        assert [direct(place).test.c.find_one()["n"] for place in range(3)] == [n, 0, 0]
    server.failover(to=1)
    assert direct(1).test.c.find_one() == {"_id": 1, "text": "x" * size, "n": 0}


def test_a_block_undoes_its_writes_to_a_collection_that_its_failover_revived(server, direct):
    direct(0).test.c.insert_many([{"_id": 1}, {"_id": 2}])
    for member in server.secondaries:
        member.pause()
    db = direct(0).get_database("test", write_concern=WriteConcern(1))
    db.c.delete_one({"_id": 2})
    db.c.drop()
    for _ in range(2):
        with server.isolated():
            server.failover(to=1)
            assert direct(1).test.c.distinct("_id") == [1, 2]
            direct(1).test.c.with_options(write_concern=WriteConcern(1)).insert_one({"_id": 3})
        assert [direct(place).test.c.distinct("_id") for place in (0, 2)] == [[], [1, 2]]


def test_a_pause_from_before_a_block_outlasts_it(server, client, direct):
    server.members[1].pause()
    client.test.c.insert_one({"_id": 1})
    with server.isolated():
        server.members[1].resume()
        client.test.c.insert_one({"_id": 2})
    assert direct(1).test.c.find_one() is None


def test_a_restore_leaves_a_paused_member_with_the_restored_data(server, client, direct):
    client.test.c.insert_one({"_id": 1})
    server.snapshot()
    client.test.c.insert_one({"_id": 2})
    server.members[1].pause()
    server.restore()
    client.test.c.insert_one({"_id": 3})
    assert list(direct(1).test.c.find()) == [{"_id": 1}]


def test_a_block_undoes_a_reconfiguration_with_a_newer_version(server, client):
    config = client.admin.command("replSetGetConfig")["config"]
    with server.isolated():
        client.admin.command(
            "replSetReconfig", {**config, "version": 2, "members": config["members"][:2]}
        )
        assert states(server)[2] == "REMOVED"
    assert client.admin.command("replSetGetConfig")["config"] == {**config, "version": 3}


def test_the_end_of_a_block_fails_no_write_of_a_driver_that_has_not_heard_yet(server, connect):
    with server.isolated():
        server.failover(to=1)
        unaware = connect(1)
        assert unaware.run({"create": "c"})["ok"]
    assert unaware.run({"create": "c"})["ok"]
    assert connect(1).run({"create": "d"})["code"] == 10107


def test_each_control_is_a_command(server, connect):
    admin = connect(2)

    def run(command):
        reply = admin.run(command, "admin")
        assert reply["ok"], reply
        return reply

    def count():
        return connect(1).run({"count": "c", "$readPreference": {"mode": "nearest"}})["n"]

    run({"emuPauseMember": 1})
    connect(0).run({"insert": "c", "documents": [{}]})
    run({"emuLagMember": server.members[1].host, "seconds": 100})
    run({"emuResumeMember": 1})
    assert count() == 0
    run({"emuAdvanceClock": 100})
    assert count() == 1
    assert run({"emuFailover": 1, "to": 2})["primary"] == server.members[2].host
    run({"emuStopMember": 0})
    assert states(server) == ["DOWN", "SECONDARY", "PRIMARY"]
    run({"emuStartMember": 0})
    assert states(server)[0] == "SECONDARY"


def test_shutdown_stops_one_member(server, connect):
    with pytest.raises(ConnectionError):
        connect(0).run({"shutdown": 1}, "admin")
    assert states(server) == ["DOWN", "PRIMARY", "SECONDARY"]


def test_controls_say_what_is_wrong(server):
    with pytest.raises(ValueError, match="only a secondary can fall behind"):
        server.primary.pause()
    with pytest.raises(ValueError, match="there is no member 3"):
        server.failover(to=3)
    with mongoemu.Server() as single, pytest.raises(ValueError, match="--members"):
        single.failover()


@pytest.mark.parametrize(
    "options", [{"members": 8}, {"members": 0}, {"members": 3, "topology": "router"}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(StartupError, match="--members"):
        mongoemu.Server(**options)


def test_a_single_server_imports_none_of_it():
    program = """
import sys, pymongo, mongoemu
with mongoemu.Server() as server, pymongo.MongoClient(server.uri) as client:
    client.test.c.insert_one({})
    client.test.c.watch().close()
    client.admin.command("listCommands")
print([name for name in sys.modules if ".members." in name or name.endswith(".moments")])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_the_pytest_setting_gives_each_test_a_healthy_set(pytester):
    pytester.makeini("[pytest]\nmongoemu_members = 3")
    pytester.makepyfile("""
        import pytest

        @pytest.mark.parametrize("turn", range(3))
        def test_failover(mongoemu_server, mongoemu_db, turn):
            assert mongoemu_server.primary.place == 0
            assert mongoemu_db.c.update_many({}, {"$set": {"a": 1}}).matched_count == 0
            mongoemu_server.failover()
            mongoemu_db.c.insert_one({})
            mongoemu_server.members[2].stop()
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=3)


def test_the_manuals_examples_pass(pytester):
    page = (Path(__file__).parents[2] / "docs/replica-sets.md").read_text()
    pytester.makepyprojecttoml('[tool.pytest.ini_options]\nmongoemu_members = "3"')
    pytester.makepyfile("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)))
    pytester.runpytest_subprocess().assert_outcomes(passed=2)
