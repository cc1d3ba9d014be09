"""Records the answers of $MONGOD, or the mongod on PATH, in a file named for its version."""

from pathlib import Path

from tests.compat.client import Client
from tests.mongod import running_mongod
from tests.search.stub_mongot.cases import CASES, SET_UP, outcome
from tests.search.stub_mongot.stub import running_stub

with running_stub() as address:
    hosts = (f"mongotHost={address}", f"searchIndexManagementHostAndPort={address}")
    flags = [part for setting in hosts for part in ("--setParameter", setting)]
    with (
        running_mongod("--wiredTigerCacheSizeGB=0.25", *flags) as (port, _),
        Client(port) as client,
    ):
        major, minor, *_ = client.run({"buildInfo": 1})["versionArray"]
        assert all(client.run(command)["ok"] for command in SET_UP)
        lines = [outcome(client.run(case)) + "\n" for case in CASES]
Path(__file__).with_name(f"{major}.{minor}.jsonl").write_text("".join(lines), "utf-8")
