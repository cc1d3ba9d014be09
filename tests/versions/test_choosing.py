import os
import subprocess
import sys

import pymongo
import pytest
from pymongo.errors import OperationFailure

import mongoemu
from mongoemu.node.settings import StartupError
from tests.compat.client import Client


@pytest.mark.parametrize(
    ("version", "release", "wire"),
    [("7.0", "7.0.34", 21), ("8.0", "8.0.23", 25), ("8.3", "8.3.7", 28)],
)
def test_a_server_says_which_version_it_is(version, release, wire):
    with mongoemu.Server(server_version=version) as server, Client(server.port) as bare:
        assert bare.run({"hello": 1})["maxWireVersion"] == wire
        assert bare.run({"buildInfo": 1})["version"] == release
        assert bare.run({"serverStatus": 1})["version"] == release
        reply = bare.run({"getParameter": 1, "featureCompatibilityVersion": 1}, "admin")
        assert reply["featureCompatibilityVersion"] == {"version": version}


def test_a_version_without_a_profile_is_refused_by_name():
    with pytest.raises(StartupError, match=r"does not support MongoDB 9\.0; it answers as 7\.0"):
        mongoemu.Server(server_version="9.0")


@pytest.mark.parametrize(
    ("flags", "release"), [((), "7.0.34"), (("--server-version", "8.3"), "8.3.7")]
)
def test_the_flag_overrides_the_environment(flags, release):
    command = [sys.executable, "-m", "mongoemu", "--version", *flags]
    environment = os.environ | {"MONGOEMU_SERVER_VERSION": "7.0"}
    assert subprocess.check_output(command, env=environment, text=True).startswith(
        f"db version v{release}\n"
    )


def test_servers_of_two_versions_share_a_process():
    sorted_update = {"update": "c", "updates": [{"q": {}, "u": {}, "sort": {"a": 1}}]}
    projection = {"id": {"$toUUID": None}}
    with (
        mongoemu.Server(server_version="7.0") as old_server,
        mongoemu.Server() as new_server,
        pymongo.MongoClient(old_server.uri) as old,
        pymongo.MongoClient(new_server.uri) as new,
    ):
        for _ in range(2):  # what one has compiled or checked must not serve the other
            assert new.shop.command(sorted_update)["n"] == 0
            with pytest.raises(OperationFailure, match=r"updates\.sort' is an unknown field"):
                old.shop.command(sorted_update)
            assert new.shop.c.find_one({}, projection) is None
            with pytest.raises(OperationFailure, match=r"Unknown expression \$toUUID"):
                old.shop.c.find_one({}, projection)


def test_raw_data_is_refused_only_where_it_would_matter():
    with mongoemu.Server(server_version="8.3") as server, Client(server.port) as bare:
        assert bare.run({"find": "c", "rawData": True})["ok"]
        bare.run({"create": "c", "timeseries": {"timeField": "t"}})
        assert "does not support rawData" in bare.run({"find": "c", "rawData": True})["errmsg"]
