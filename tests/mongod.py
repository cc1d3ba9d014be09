"""Real mongod, for recording answers and for benchmarks. `make test` never needs it."""

import os
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress

from mongoemu.versions import DEFAULT
from tests.compat.client import Client
from tests.waiting import until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def started_mongod(*flags, folder=None):
    """Start $MONGOD, or the mongod on PATH, to await `replSetInitiate`; give (port, process).

    Its data goes below `folder`, by default on tmpfs where there is one.
    """
    folder = folder or ("/dev/shm" if os.path.isdir("/dev/shm") else None)
    port = free_port()
    with tempfile.TemporaryDirectory(dir=folder) as data:
        command = [os.environ.get("MONGOD", "mongod"), "--dbpath", data, "--port", str(port)]
        with subprocess.Popen(
            [*command, "--replSet", "rs0", *flags], stdout=subprocess.DEVNULL
        ) as process:
            try:
                yield port, process
            finally:
                process.kill()


@contextmanager
def running_mongod(*flags, folder=None, journaled=False):
    """`started_mongod`, as the primary of a one-node replica set."""
    with started_mongod(*flags, folder=folder) as (port, process):
        _initiate(port, process, journaled)
        yield port, process


def _initiate(port, process, journaled):
    config = {
        "_id": "rs0",
        "members": [{"_id": 0, "host": f"localhost:{port}"}],
        "writeConcernMajorityJournalDefault": journaled,
    }

    def is_primary():
        assert process.poll() is None, f"mongod ended with status {process.returncode}"
        with suppress(ConnectionError), Client(port) as client:
            client.run({"replSetInitiate": config}, "admin")
            return until(lambda: client.run({"hello": 1}, "admin")["isWritablePrimary"], 0.005)

    until(is_primary, 0.005)


@contextmanager
def reference_mongod(version=DEFAULT.version):
    """The port of a mongod with test commands: $MONGOD_PORT, or one started for the purpose."""
    if "MONGOD_PORT" in os.environ:
        yield of_version(int(os.environ["MONGOD_PORT"]), version)
    else:
        with running_mongod("--setParameter", "enableTestCommands=1") as (port, _):
            yield of_version(port, version)


def of_version(port, version):
    """The port, once the mongod there has shown that it is of this version."""
    with Client(port) as client:
        release = client.run({"buildInfo": 1})["version"]
    if not release.startswith(f"{version}."):
        raise SystemExit(f"this needs mongod {version}, and MONGOD names {release}")
    return port
