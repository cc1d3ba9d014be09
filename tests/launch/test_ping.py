import subprocess
import sys

import pytest

import mongoemu
from mongoemu.launch.ping import why_not_ready


def test_the_command_exits_with_zero_only_while_the_server_runs():
    def ping():
        command = [sys.executable, "-m", "mongoemu", "ping", uri]
        return subprocess.run(command, capture_output=True, text=True)

    with mongoemu.Server() as server:
        uri = server.uri.replace("//", "//user:secret@") + "/db?retryWrites=true"
        assert ping().returncode == 0
    failed = ping()
    assert failed.returncode == 1
    assert "no answer from 127.0.0.1" in failed.stderr
    assert "secret" not in failed.stderr


def test_a_node_that_has_stepped_down_is_not_ready(server, bare):
    assert why_not_ready(f"127.0.0.1:{server.port}") is None
    bare.run({"replSetStepDown": 60, "force": True}, "admin")
    assert "did not answer as a primary" in why_not_ready(server.uri)


@pytest.mark.parametrize("uri", ["", "mongodb://", "mongodb://127.0.0.1:x", "mongodb://[::1"])
def test_a_malformed_uri_is_explained(uri):
    assert "expected a URI" in why_not_ready(uri)
