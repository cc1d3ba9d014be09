import json
from contextlib import contextmanager
from datetime import datetime
from importlib.resources import files

import pymongo
import pytest
from pymongo.errors import OperationFailure

from mongoemu import Server, StartupError


@contextmanager
def client_of(**options):
    with Server(**options) as server, pymongo.MongoClient(server.uri) as client:
        client.admin.command("ping")
        yield client


def test_get_log_has_the_lines_of_the_file(tmp_path):
    with client_of(logpath=tmp_path / "log", verbose=True) as client:
        written = (tmp_path / "log").read_text().splitlines()
        reply = client.admin.command("getLog", "global")
    assert (reply["log"], reply["totalLinesWritten"]) == (written, len(written))
    assert " ping admin" in json.loads(written[-1])["attr"]["summary"]


def test_the_log_can_be_cleared():
    with client_of() as client:
        client.admin.command("clearLog", "global")
        assert client.admin.command("getLog", "global")["log"] == []


def test_initiating_the_set_is_logged_as_an_election():
    with client_of(replSet="rs0") as client:
        client.admin.command("clearLog", "global")
        client.admin.command("replSetInitiate")
        lines = (client.admin.command("getLog", "global")["log"] for _ in range(10_000))
        assert "writes are now permitted" in next(filter(None, lines))[0]


@pytest.mark.parametrize(("logappend", "count"), [(True, 1), (False, 2)])
def test_an_earlier_log_is_never_lost(tmp_path, logappend, count):
    (tmp_path / "log").write_text("earlier\n")
    with client_of(logpath=tmp_path / "log", logappend=logappend):
        texts = [path.read_text() for path in sorted(tmp_path.iterdir())]
    assert len(texts) == count
    assert texts[-1].startswith("earlier\n")


@pytest.mark.parametrize("way", ["rename", "reopen"])
def test_rotation_starts_a_new_file(tmp_path, way):
    with client_of(logpath=tmp_path / "log", logappend=True, logRotate=way) as client:
        if way == "reopen":
            (tmp_path / "log").rename(tmp_path / "log.1")
        client.admin.command("logRotate")
        new, old = (path.read_text() for path in sorted(tmp_path.iterdir()))
    assert "Waiting for connections" in old
    assert json.loads(new)["msg"] == "Log rotation initiated"


def test_a_log_that_cannot_be_written_stops_the_start(tmp_path):
    with pytest.raises(StartupError, match="cannot write the log"):
        Server(logpath=tmp_path / "missing" / "log").start()


def test_profile_is_every_databases_level_even_after_a_reset():
    with client_of(profile=2, slowms=7) as client:
        client.quiet.command("profile", 0)
        client.quiet.items.find_one()
        assert client.quiet.system.profile.count_documents({}) == 0
        client.admin.command("emuReset")
        client.quiet.items.find_one()
        assert [entry["op"] for entry in client.quiet.system.profile.find()] == ["query"]
        assert client.shop.command("profile", -1).items() >= {"was": 2, "slowms": 7}.items()


def test_time_zone_info_replaces_the_zones(tmp_path):
    def hour(client, zone):
        noon = {"$hour": {"date": datetime(2020, 1, 1, 12), "timezone": zone}}
        return client.shop.aggregate([{"$documents": [{"hour": noon}]}]).next()["hour"]

    (tmp_path / "Home").write_bytes(files("tzdata").joinpath("zoneinfo/Asia/Tokyo").read_bytes())
    with client_of(timeZoneInfo=tmp_path) as client, client_of() as usual:
        assert hour(client, "Home") == hour(usual, "Asia/Tokyo") == 21
        with pytest.raises(OperationFailure, match="unrecognized time zone"):
            hour(client, "Asia/Tokyo")
