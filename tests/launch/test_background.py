import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pymongo
import pytest

import mongoemu
from tests.processes import server_process


def command(*words, **options):
    words = [sys.executable, "-m", "mongoemu", *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, timeout=60, **options)


def messages(text):
    return [json.loads(line)["msg"] for line in text.splitlines()]


def test_the_version_has_mongods_form():
    first, rest = command("--version").stdout.split("\n", 1)
    with mongoemu.Server() as server, pymongo.MongoClient(server.uri) as client:
        assert first == f"db version v{client.server_info()['version']}"
    assert json.loads(rest.removeprefix("Build Info: "))["gitVersion"] == "mongoemu"


@pytest.mark.parametrize(
    ("variables", "times"),
    [({}, 1), ({"MONGO_INITDB_ROOT_USERNAME": "a", "MONGO_INITDB_ROOT_PASSWORD": "b"}, 2)],
)
def test_launchers_lines_follow_the_ready_line_as_often_as_in_the_official_image(variables, times):
    with server_process("--replSet", "rs0", env=os.environ | variables) as process:
        process.terminate()
        logged = messages(process.stdout.read())
        assert process.wait() == 0
    assert logged.count("Waiting for connections") == times
    assert "Transition to primary complete; database writes are now permitted" in logged
    assert "New replica set config in use" in logged


def test_named_mongod_it_prints_only_json_and_names_its_port_as_mongod_does(tmp_path):
    (tmp_path / "mongod").write_text("from mongoemu.launch.cli import main; main()")
    words = [sys.executable, tmp_path / "mongod", "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            ready = json.loads(process.stdout.readline())["msg"]
        finally:
            process.terminate()
        [waiting] = (line for line in map(json.loads, process.stdout) if line["id"] == 23016)
    assert (waiting["c"], waiting["ctx"]) == ("NETWORK", "listener")
    assert ready == f"mongoemu is ready at mongodb://127.0.0.1:{waiting['attr']['port']}"


def test_a_reader_of_only_the_first_line_does_not_spoil_the_exit():
    with server_process() as process:
        process.stdout.close()
        process.terminate()
        assert process.wait() == 0


def test_a_forked_server_is_ready_when_the_command_ends_and_stops_at_shutdown(tmp_path):
    data, pid_file, log = tmp_path / "data", tmp_path / "pid", tmp_path / "log"
    started = command(
        "--port", 0, "--dbpath", data, "--fork", "--pidfilepath", pid_file, "--logpath", log
    )
    pid = int(pid_file.read_text())
    try:
        ready, forked, _ = started.stdout.splitlines()
        assert (started.returncode, forked) == (0, f"forked process: {pid}")
        assert "Waiting for connections" in messages(log.read_text())
        with pymongo.MongoClient(ready.split()[-1]) as client:
            client.shop.items.insert_one({"_id": 1})
        stopped = command("--dbpath", data, "--shutdown")
        assert (stopped.returncode, stopped.stdout) == (0, f"Killing process with pid: {pid}\n")
    except BaseException:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        raise
    with mongoemu.Server(dbpath=data) as server, pymongo.MongoClient(server.uri) as client:
        assert client.shop.items.find_one() == {"_id": 1}


def test_a_fork_succeeds_although_its_output_is_no_longer_read(tmp_path):
    flags = ["--port", "0", "--fork", "--pidfilepath", tmp_path / "pid"]
    with subprocess.Popen(
        [sys.executable, "-m", "mongoemu", *flags], stdout=subprocess.PIPE
    ) as run:
        run.stdout.readline()
        run.stdout.close()
    os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
    assert run.returncode == 0


def test_a_fork_that_cannot_start_says_why(tmp_path):
    result = command("--port", 0, "--fork", "--load", tmp_path / "missing.json")
    assert (result.returncode, result.stdout) == (1, "")
    assert "no such file" in result.stderr


def test_shutdown_signals_nobody_after_the_server_was_killed(tmp_path):
    with server_process("--dbpath", tmp_path):
        pass
    result = command("--dbpath", tmp_path, "--shutdown")
    assert (result.returncode, result.stdout) == (1, "")
    assert "no server is running" in result.stderr
