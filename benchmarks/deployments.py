"""The rows of the `features` group that need a driver, or servers started in a special way."""

import os
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import bson
import gridfs
import pymongo
import trustme

from benchmarks.documents import orders
from benchmarks.measuring import DB, Wire, Work, both_servers, compare
from tests.mongod import running_mongod
from tests.processes import server_process

ROUNDS = 5


@contextmanager
def _clients(ports, **options):
    with ExitStack() as stack:
        yield [stack.enter_context(pymongo.MongoClient(port=p, w=1, **options)) for p in ports]


def _gridfs(name):
    data = os.urandom(10_000_000)

    def prepare(client, _):
        files = gridfs.GridFS(client[DB])
        return lambda: files.get(files.put(data)).read()

    with both_servers() as ports, _clients(ports) as clients:
        return compare("features", Work(name, prepare), clients, ROUNDS)


def _restore(name):
    """mongod has no snapshots, so it drops the collection and seeds it again."""

    def reseed(wire):
        wire.load("c", orders(2000), [{"code": 1}])

    def restore(wire):
        assert wire.run({"emuRestore": "seed"}, "admin")["ok"]

    def prepare(side, _):
        wire, reset = side
        wire.sender([{"delete": "c", "deletes": [{"q": {"state": "new"}, "limit": 0}]}])()
        return lambda: reset(wire)

    with both_servers() as ports:
        wires = [Wire(port) for port in ports]
        for wire in wires:
            reseed(wire)
        wires[1].run({"emuSnapshot": "seed"}, "admin")
        return compare("features", Work(name, prepare), [*zip(wires, (reseed, restore))], ROUNDS)


def _load(name):
    """Our time includes the server's start; mongod's does not."""
    tool = Path(os.environ.get("MONGOD", "mongod")).with_name("mongorestore")
    with tempfile.TemporaryDirectory() as folder, running_mongod() as (port, _):
        Path(folder, DB).mkdir()
        Path(folder, DB, "c.bson").write_bytes(b"".join(map(bson.encode, orders(50_000))))

        def mongorestore():
            subprocess.run([tool, "--quiet", "--drop", f"--port={port}", folder], check=True)

        def load():
            with server_process("--load", folder):
                pass

        return compare("features", Work(name, lambda side, _: side), [mongorestore, load], 3)


def _login(name):
    """Neither server enforces logins here, but both check those that they are given."""

    def prepare(port, _):
        def log_in():
            with _clients([port], username="u", password="p") as (client,):
                client.admin.command("ping")

        return log_in

    with both_servers() as ports, _clients(ports) as clients:
        for client in clients:
            client.admin.command("createUser", "u", pwd="p", roles=["root"])
        return compare("features", Work(name, prepare), ports, ROUNDS)


def _tls(name):
    def prepare(client, _):
        return lambda: [client[DB].c.find_one({"_id": n}) for n in range(500)]

    authority = trustme.CA()
    with (
        authority.cert_pem.tempfile() as ca,
        authority.issue_cert("localhost").private_key_and_cert_chain_pem.tempfile() as key,
    ):
        flags = ["--tlsMode", "allowTLS", "--tlsCertificateKeyFile", key, "--tlsCAFile", ca]
        with (
            both_servers(*flags, "--tlsAllowConnectionsWithoutCertificates") as ports,
            _clients(ports, tlsCAFile=ca) as clients,
        ):
            for client in clients:
                client[DB].c.insert_many(orders(500))
            return compare("features", Work(name, prepare, 500), clients, ROUNDS)


ROWS = {
    "GridFS: put and get 10 MB": _gridfs,
    "restore a snapshot (against a reseed)": _restore,
    "--load (against mongorestore)": _load,
    "connect and log in": _login,
    "TLS: find by _id": _tls,
}


def measure(wanted):
    return (row(name) for name, row in ROWS.items() if wanted(name))
