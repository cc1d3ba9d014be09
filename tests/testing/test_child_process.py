"""`Server(process=True)`: how the child begins and ends."""

import os
import signal
import socket
import subprocess
import sys
from functools import partial
from textwrap import dedent

import pytest

import mongoemu
from tests.compat.client import Client
from tests.testing.projects import run_pytest, write

on_unix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals or fork")


def parent(script, **options):
    """A process that starts a server, prints its port, and goes on with the script."""
    start = "import mongoemu, os, sys\nserver = mongoemu.Server(process=True)\nserver.start()\n"
    program = f"{start}print(server.port, flush=True)\n{dedent(script)}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", program], **pipes, **options)


def test_the_parent_imports_neither_trio_nor_the_server():
    script = """
    with server.commands() as commands, server.hold("find", where=bool):
        server.snapshot()
    print(sorted({"trio", "bson", "mongoemu.node.state"} & sys.modules.keys()))
    """
    with parent(script) as process:
        assert process.communicate()[0].splitlines()[1] == "[]"


@on_unix
def test_it_ends_when_its_parent_is_killed_though_a_fork_lives_on():
    script = """
    if os.fork():
        print("forked", flush=True)
    sys.stdin.read()
    """
    with parent(script) as process:
        port = int(process.stdout.readline())
        process.stdout.readline()
        with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
            with Client(port) as later:
                later.run({"ping": 1})  # so the first has been accepted
            process.kill()
            assert connection.recv(1) == b""


@on_unix
def test_it_survives_ctrl_c_at_the_terminal():
    script = """
    import signal, time
    try:
        os.killpg(0, signal.SIGINT)
        time.sleep(60)
    except KeyboardInterrupt:
        server.snapshot()
        print(server.is_running)
    """
    # A shell's background jobs, such as a CI run, start with the signal ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with parent(script, start_new_session=True, preexec_fn=heed) as process:
        assert process.communicate()[0].splitlines()[1] == "True"


@on_unix
def test_a_crash_is_reported_with_its_output():
    with mongoemu.Server(process=True) as server:
        server._running._process.send_signal(signal.SIGABRT)
        with pytest.raises(RuntimeError, match=r"(?s)status -6.*Fatal Python error"):
            server.snapshot()
        assert not server.is_running


def test_a_server_that_has_died_can_be_started_again():
    with mongoemu.Server(process=True) as server:
        server._running._process.kill()
        server._running._process.wait()
        server.start()
        server.snapshot()
        assert server.is_running


@on_unix
def test_a_fork_has_all_controls_and_cannot_stop_it():
    script = """
    from tests.compat.client import Client

    def failure():
        with server.fail("ping", code=2, where=bool), Client(server.port) as client:
            print(client.run({"ping": 1})["code"], flush=True)

    failure()
    if not os.fork():
        failure()
        server.stop()
        sys.exit()
    os.wait()
    failure()
    """
    with parent(script) as process:
        assert process.communicate()[0].split()[1:] == ["2", "2", "2"]


@on_unix
def test_a_forked_test_that_dies_does_not_keep_the_next_tests_writes():
    script = """
    from mongoemu.testing.backends import Emulated
    from tests.compat.client import Client

    backend = Emulated({})
    backend.attribute_to("test")
    if not os.fork():
        backend.attribute_to(None)  # as for `rollback=False`
        os._exit(1)
    os.wait()
    backend.attribute_to("test")
    with Client(backend.host.port) as client:
        client.run({"insert": "c", "documents": [{}]})
        backend.undo(["test"], "test")
        backend.attribute_to("test")
        print(client.run({"count": "c"})["n"])
    """
    with parent(script) as process:
        assert process.communicate()[0].split()[1:] == ["0"]


def test_a_failure_to_start_is_one_line(server):
    with pytest.raises(mongoemu.StartupError, match=r"^cannot listen on .*--port$"):
        mongoemu.Server(process=True, port=server.port).start()


def test_a_projects_modules_do_not_shadow_the_servers(tmp_path, monkeypatch):
    (tmp_path / "trio.py").write_text("raise ImportError")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    with mongoemu.Server(process=True, dbpath="data") as server:
        assert server.is_running
    assert os.listdir(tmp_path / "data")


def test_a_call_without_the_secret_is_hung_up_on():
    with mongoemu.Server(process=True) as server:
        address = ("127.0.0.1", server._running._calls_port)
        with socket.create_connection(address, timeout=60) as stranger:
            stranger.sendall(bytes(32))
            assert stranger.recv(1) == b""
        server.snapshot()


def test_a_crash_fails_the_later_tests_of_a_run_at_once(tmp_path):
    write(
        tmp_path,
        test_a="""
        def test_crash(mongoemu_server):
            mongoemu_server._running._process.kill()
            mongoemu_server.snapshot()

        def test_next(mongoemu_db):
            mongoemu_db.c.find_one()
        """,
    )
    output = run_pytest(tmp_path)
    assert "passed" not in output
    assert "mongoemu's server process has ended" in output
    assert "ServerSelectionTimeoutError" not in output
