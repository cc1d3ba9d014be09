"""The server, on a Python that claims to be Windows' and lacks what Windows lacks."""

import subprocess
import sys

import pytest

from tests.compat.client import Client

AS_ON_WINDOWS = """
import functools, os, signal, socket, sys
import bson, trio  # they pick their own code for the platform as they are imported

sys.platform, sys.modules["fcntl"], sys.modules["resource"] = "win32", None, None
socket.socketpair = functools.partial(socket.socketpair, socket.AF_UNIX)
del socket.AF_UNIX, signal.SIGUSR1, os.fork, os.sysconf
from mongoemu.launch.cli import main

sys.exit(main())
"""
COMMAND = [sys.executable, "-c", AS_ON_WINDOWS]


def test_it_serves_clients(tmp_path):
    flags = ["--port", "0", "--pidfilepath", tmp_path / "pid"]
    with subprocess.Popen([*COMMAND, *flags], stdout=subprocess.PIPE, text=True) as process:
        try:
            with Client(int(process.stdout.readline().rpartition(":")[2])) as client:
                assert client.run({"insert": "c", "documents": [{}]})["n"] == 1
                assert client.run({"serverStatus": 1})["ok"]
        finally:
            process.kill()


@pytest.mark.parametrize(
    "flags", ["--dbpath data", "--fork", "--shutdown", "--unixSocketPrefix .", "run -- true"]
)
def test_what_needs_unix_is_refused_by_name(tmp_path, flags):
    done = subprocess.run([*COMMAND, *flags.split()], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith(" is not supported on Windows\n")
