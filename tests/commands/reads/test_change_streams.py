"""Change streams through a driver: waiting, older tokens, lost history and large events."""

import runpy
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import pymongo
import pytest
from pymongo.errors import OperationFailure

import mongoemu
from mongoemu.changes.tokens import BINARY, parse_token
from mongoemu.launch.cli import main
from tests.compat.client import Client

SPLIT = [{"$changeStreamSplitLargeEvent": {}}]


@contextmanager
def database(**settings):
    with mongoemu.Server(**settings) as server, pymongo.MongoClient(server.uri) as client:
        yield client.test


def life(db):
    with db.watch() as stream:
        db.c.insert_many([{"_id": 1}, {"_id": 2}])
        db.c.delete_one({"_id": 1})
        db.client.drop_database(db.name)
        return list(stream)


def as_binary(token):
    return parse_token(token)._replace(version=BINARY).to_document()


def test_the_example_tells_its_story(capsys):
    runpy.run_path(str(Path(__file__).parents[3] / "examples/change_streams.py"), None, "__main__")
    lines = capsys.readouterr().out.splitlines()
    story = "insert update insert delete rename drop dropDatabase invalidate"
    assert [line.split()[0] for line in lines[:8]] == story.split()
    assert lines[8:-1] == [
        "the stream is closed",
        "resumed after the first event: {'msg': 'hello'}",
        "filtered: insert {'_id': 2}",
        "filtered: delete {'_id': 1}",
    ]
    assert lines[-1].startswith("lsid has id and uid; txnNumber is ")


def test_a_write_ends_the_wait_of_a_get_more():
    with mongoemu.Server() as server, Client(server.port) as reader, Client(server.port) as writer:
        opened = reader.run({"aggregate": "c", "pipeline": [{"$changeStream": {}}], "cursor": {}})
        reader.send({"getMore": opened["cursor"]["id"], "collection": "c", "maxTimeMS": 600_000})
        for name in ("other", "c"):
            writer.run({"insert": name, "documents": [{"_id": name}]})
        (event,) = reader.receive()["cursor"]["nextBatch"]
        assert event["documentKey"] == {"_id": "c"}


@pytest.mark.parametrize("version", [0, 1, 2])
def test_every_token_of_every_version_resumes_at_the_next_event(version):
    with database(resume_token_version=version) as db:
        events = life(db)
        tokens = [event["_id"] for event in events]
        assert {parse_token(token).version for token in tokens} == {version}
        assert tokens == sorted(tokens, key=lambda token: token["_data"])
        for seen, token in enumerate(tokens[:-1], 1):
            assert list(db.watch(resume_after=token)) == events[seen:]
        db.c.insert_one({"_id": "later"})
        assert db.watch(start_after=tokens[-1]).next()["documentKey"] == {"_id": "later"}


@pytest.mark.parametrize("version", [0, 1, 2])
def test_a_high_water_mark_of_every_version_resumes(version):
    with database(resume_token_version=version) as db:
        stream = db.c.watch(max_await_time_ms=1)
        marks = [stream.resume_token]
        db.other.insert_one({})
        db.client.drop_database(db.name)
        assert stream.try_next() is None
        marks.append(stream.resume_token)
        db.c.insert_one({"_id": 1})
        for mark in marks:
            assert db.c.watch(resume_after=mark).next()["documentKey"] == {"_id": 1}


def test_a_binary_token_resumes_within_its_commit():
    with database(resume_token_version=0) as db:
        events = life(db)
        assert list(db.watch(resume_after=as_binary(events[1]["_id"]))) == events[2:]


def test_strict_refuses_a_binary_token():
    with database(strict=True) as db, pytest.raises(OperationFailure) as refusal:
        db.watch(resume_after=as_binary(life(db)[0]["_id"]))
    assert refusal.value.code == 40647


def test_a_token_that_the_log_has_dropped_is_not_resumable():
    with database(oplogSize=0.01) as db:
        token = life(db)[0]["_id"]
        for _ in range(5):
            db.c.insert_one({"text": "x" * 10_000})
        with pytest.raises(OperationFailure) as lost:
            db.watch(resume_after=token)
    assert lost.value.code == 286
    assert lost.value.has_error_label("NonResumableChangeStreamError")


def test_a_deployment_stream_spans_databases_but_not_internal_ones():
    with database() as db, db.client.watch() as stream:
        for name in ("admin", "one", "local", "two"):
            db.client[name].c.insert_one({})
        assert [stream.next()["ns"]["db"] for _ in range(2)] == ["one", "two"]


def test_an_event_over_16_mb_fails_unless_it_is_split():
    with database() as db:
        db.create_collection("c", changeStreamPreAndPostImages={"enabled": True})
        db.c.insert_one({"_id": 1, "text": "a" * 9_000_000})
        images = {"full_document_before_change": "required"}
        whole, fragments = db.c.watch(**images), db.c.watch(SPLIT, **images)
        db.c.replace_one({"_id": 1}, {"text": "b" * 9_000_000})
        with pytest.raises(OperationFailure) as too_large:
            whole.next()
        assert too_large.value.code == 10334
        first, second = fragments.next(), fragments.next()
        assert first["splitEvent"] == {"fragment": 1, "of": 2} and "fullDocument" in first
        assert list(second) == ["_id", "splitEvent", "fullDocumentBeforeChange"]
        assert db.c.watch(SPLIT, resume_after=first["_id"], **images).next() == second


def test_the_token_command_prints_fields(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["mongoemu", "token", "825F156BD200000001292904"])
    assert main() == 0
    printed = capsys.readouterr().out
    assert printed == "version: 0\nclusterTime: Timestamp(1595239378, 1)\ntxnOpIndex: 0\n"


def test_neighbouring_inserts_of_a_bulk_write_share_a_cluster_time(client):
    def inserts(count, name, **fields):
        return [pymongo.InsertOne({**fields}, namespace=f"test.{name}") for _ in range(count)]

    writes = [*inserts(600, "c"), *inserts(3, "d"), pymongo.DeleteOne({}, namespace="test.c")]
    writes += inserts(5, "c", text="x" * 100_000)
    with client.test.watch() as stream:
        client.bulk_write(writes)
        times = [next(stream)["clusterTime"] for _ in writes]
    assert [len(list(group)) for _, group in groupby(times)] == [500, 100, 3, 1, 3, 2]
