"""`--initdb` without mongosh. `tests/image` runs the real one."""

import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pymongo
import pytest

import mongoemu
from mongoemu.launch.seeding import script_clients
from tests.compat.client import Client
from tests.mongod import free_port


def insert(value):
    """A line of bash."""
    code = "import pymongo, sys; pymongo.MongoClient(port=int(sys.argv[1]), directConnection=True)"
    code += ".test.c.insert_one(dict(v=sys.argv[2]))"
    return f'{sys.executable} -c "{code}" "${{mongo[4]}}" "{value}"\n'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (path := tmp_path / "bin").mkdir()
    (path / "bash").symlink_to(shutil.which("bash"))
    monkeypatch.setenv("PATH", str(path))
    monkeypatch.setattr(script_clients, "USUAL_PORT", 0)

    def folder(files):
        (tmp_path / "init").mkdir(exist_ok=True)
        for name, text in files.items():
            (tmp_path / "init" / name).write_text(text)
        return tmp_path / "init"

    return folder


def values(**options):
    with mongoemu.Server(**options) as server, pymongo.MongoClient(server.uri) as client:
        assert client.test.list_collection_names() == ["c"]
        return [document["v"] for document in client.test.c.find()]


@pytest.mark.parametrize(("start", "end"), [("", "\r\n"), ("", "\r"), ("\ufeff", "\n")])
def test_a_shell_script_gives_the_same_however_it_was_saved(folder, start, end):
    script = f"#!/bin/bash\nNAME=ada\n{insert('$NAME')}"
    assert values(initdb=folder({"a.sh": start + script.replace("\n", end)})) == ["ada"]


def test_scripts_run_in_order_without_a_login_and_keep_their_data_files(folder):
    files = {
        "1.sh": "SHARED=$MONGO_INITDB_ROOT_USERNAME",
        "10.sh": insert("$SHARED"),
        "2.js": "db.c.insertOne({v: process.env.MONGO_INITDB_DATABASE})",
        "3.sh": insert("last") + "exit 0",
        ".hidden.sh": "false",
        "data.json": "[1, 2]",
    }
    login = {"root_username": "me", "root_password": "pw"}
    assert values(initdb=folder(files), **login) == ["me", "test", "last"]


def test_a_folder_without_scripts_is_loaded_first(folder, tmp_path):
    (tmp_path / "c.json").write_text('{"v": 2}')
    assert values(initdb=folder({"c.json": '{"v": 1}'}), load=tmp_path / "c.json") == [1, 2]


@pytest.mark.parametrize(
    ("fault", "message"),
    [("false", "status 1"), ("echo $UNSET", "status 1"), ("exit 0", "use `return`")],
)
def test_a_failed_seed_leaves_nothing_and_a_whole_one_runs_once(folder, tmp_path, fault, message):
    options = {
        "initdb": folder({"a.sh": insert("a") + fault, "b.sh": ""}),
        "dbpath": tmp_path / "db",
    }
    with pytest.raises(mongoemu.StartupError, match=rf"a\.sh: .*{message}"):
        values(**options)
    folder({"a.sh": insert("whole")})
    assert values(**options) == values(**options) == ["whole"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whose a connection is")
def test_no_other_client_is_served_meanwhile(folder, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    initdb, port = folder({"a.sh": insert(1) + f"read <{gate}\n" + insert(2)}), free_port()
    with ThreadPoolExecutor() as pool:
        seeded = pool.submit(values, initdb=initdb, port=port)
        with gate.open("w") as opened, Client(port) as stranger:
            with pytest.raises(ConnectionError):
                stranger.run({"count": "c"})
            opened.write("\n")
        assert seeded.result() == ["1", "2"]


def test_scripts_are_never_sent_to_another_server(folder, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        monkeypatch.setattr(script_clients, "USUAL_PORT", other.getsockname()[1])
        with pytest.raises(mongoemu.StartupError, match="would reach another server"):
            values(initdb=folder({"a.sh": "true"}))


def test_a_signal_ends_the_scripts_and_their_output_stays_off_standard_output(folder):
    initdb = folder({"a.sh": "echo started; kill -TERM $PPID; while true; do :; done"})
    code = """import sys; from mongoemu.launch import cli
from mongoemu.launch.seeding import script_clients
script_clients.USUAL_PORT = 0; sys.exit(cli.main())"""
    command = [sys.executable, "-c", code, "--port", "0", "--initdb", initdb]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stdout) == (1, "")
    assert "started" in ended.stderr and "cannot load" in ended.stderr
