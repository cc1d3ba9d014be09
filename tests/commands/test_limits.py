"""Past a limit comes a clear error, and the server goes on."""

import struct
import threading
from functools import partial
from itertools import count

import pytest
from bson import Binary, Int64, Regex

import mongoemu
from mongoemu.commands import dispatch
from mongoemu.commands.controls import rewinding
from mongoemu.node import cursors
from mongoemu.node.limits import machine, watchdog
from mongoemu.node.settings import StartupError
from mongoemu.node.state import Node
from mongoemu.query.expressions import data_size
from mongoemu_storage.indexes import Index
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.codec.templates import Templates
from tests.compat.client import Client
from tests.waiting import until

MB = 1 << 20
SOME = [{"_id": n, "text": "x" * 1000} for n in range(100)]
INNER = {"$map": {"input": {"$range": [0, 10_000]}, "in": {"$add": ["$$this", "$_id"]}}}
ENDLESS = {"$map": {"input": {"$range": [0, 100_000]}, "in": {"$size": INNER}}}


def aggregate(*stages):
    return {"aggregate": "c", "pipeline": list(stages), "cursor": {}}


@pytest.mark.parametrize("count", [1, 2])
def test_a_result_that_overfills_a_batch_closes_the_cursor_if_it_is_the_last(bare, count):
    bare.run({"insert": "c", "documents": [{"s": "x" * (8 * MB)}] * count})
    cursor = bare.run(aggregate({"$set": {"t": "$s"}}))["cursor"]
    assert (len(cursor["firstBatch"]), bool(cursor["id"])) == (1, count > 1)


def update(change, **options):
    return {"update": "c", "updates": [{"q": {"_id": 0}, "u": change}], **options}


def code(reply):
    return reply.get("writeErrors", [reply])[0].get("code")


def fill(client, **options):
    """Insert until that fails, and give the reply."""
    documents = [{"text": "x" * 1000}] * 100
    replies = (client.run({"insert": "c", "documents": documents, **options}) for _ in range(100))
    return next(reply for reply in replies if code(reply))


@pytest.fixture
def filled(bare):
    bare.run({"insert": "c", "documents": SOME})


def test_past_max_memory_only_growth_fails():
    with mongoemu.Server(max_memory=1) as server, Client(server.port) as client:
        client.run({"insert": "c", "documents": SOME})
        assert "--max-memory" in fill(client)["writeErrors"][0]["errmsg"]
        assert code(client.run(update({"$set": {"more": "x" * 9999}}))) == codes.ExceededMemoryLimit
        assert client.run(update({"$unset": {"text": 1}}))["nModified"] == 1
        assert 200 < client.run({"count": "c"})["n"] < 1000
        client.run({"delete": "c", "deletes": [{"q": {}, "limit": 0}]})
        assert client.run({"insert": "c", "documents": SOME})["n"] == len(SOME)


def test_a_transactions_writes_count_towards_max_memory():
    session = {"lsid": {"id": Binary(bytes(16), 4)}, "txnNumber": Int64(1), "autocommit": False}
    with mongoemu.Server(max_memory=1) as server, Client(server.port) as client:
        client.run({"insert": "c", "documents": SOME, **session, "startTransaction": True})
        assert code(fill(client, **session)) == codes.ExceededMemoryLimit


def test_data_that_does_not_fit_is_refused_at_the_start(tmp_path):
    with mongoemu.Server(dbpath=tmp_path / "data") as server, Client(server.port) as client:
        client.run({"insert": "c", "documents": SOME})
    (tmp_path / "c.json").write_text('{"text": "%s"}\n' % ("x" * 1000) * 100)
    for source in ({"dbpath": tmp_path / "data"}, {"load": tmp_path / "c.json"}):
        with pytest.raises(StartupError, match="--max-memory"):
            mongoemu.Server(max_memory=0.1, load_database="test", **source).start()


def test_cursors_sessions_and_snapshots_are_bounded(monkeypatch):
    monkeypatch.setattr(cursors, "MOST_CURSORS", 1)
    monkeypatch.setattr(rewinding, "MOST_SNAPSHOTS", 1)
    with mongoemu.Server(setParameter={"maxSessions": 1}) as server, Client(server.port) as client:
        client.run({"insert": "c", "documents": SOME})
        for command, error in [
            (lambda n: {"find": "c", "batchSize": 1}, codes.ExceededMemoryLimit),
            (lambda n: {"emuSnapshot": str(n), "$db": "admin"}, codes.ExceededMemoryLimit),
            (lambda n: {"ping": 1, "lsid": {"id": Binary(bytes([n]) * 16, 4)}}, 261),
        ]:
            assert [code(client.run(command(n))) for n in range(2)] == [None, error]


def test_oversized_commands_and_documents_are_refused(bare):
    large = {"text": "x" * 17 * MB}
    assert code(bare.run({"find": "c", "filter": large})) == codes.BSONObjectTooLarge
    sequence = b"documents\0" + codec.encode(large)
    body = bytes(5) + codec.encode({"insert": "c", "$db": "test"})
    body += b"\1" + struct.pack("<i", len(sequence) + 4) + sequence
    bare.socket.sendall(struct.pack("<4i", 16 + len(body), 1, 0, 2013) + body)
    assert bare.receive()["code"] == codes.BSONObjectTooLarge


def test_replies_and_their_messages_are_bounded(bare, filled, monkeypatch):
    assert len(bare.run({"x" * MB: 1})["errmsg"]) < MB / 10
    monkeypatch.setattr(dispatch, "_LARGEST_REPLY", 1000)
    assert code(bare.run({"findAndModify": "c", "remove": True})) == codes.BSONObjectTooLarge


def doubling_let(depth):
    value = doubling_let(depth - 1) if depth else "$_id"
    return {"$let": {"vars": {"v": value}, "in": ["$$v", "$$v"]}}


@pytest.mark.parametrize(
    "command",
    [
        aggregate(*[{"$replaceWith": {"a": "$$ROOT", "b": "$$ROOT"}}] * 50),
        update([{"$set": {f"a{n}": "$$ROOT"}} for n in range(50)]),
        aggregate({"$project": {"a": {"$eq": [doubling_let(40), 1]}}}),
    ],
)
def test_doubling_is_stopped_before_it_is_encoded(bare, filled, monkeypatch, command):
    monkeypatch.setattr(data_size, "MEMORY_LIMIT", MB)
    assert code(bare.run(command)) == codes.ExceededMemoryLimit


@pytest.mark.parametrize(
    "command",
    [
        aggregate({"$project": {"a": ENDLESS}}),
        {"find": "c", "projection": {"a": ENDLESS}},
        {"count": "c", "query": {"_id": 0, "$where": "sleep(600000)"}},
        {"find": "c", "filter": {"text": Regex(r"^(x{1,4}){1,9}\d")}},
        update([{"$set": {"a": ENDLESS}}]),
        {"findAndModify": "c", "update": [{"$set": {"a": ENDLESS}}]},
        {
            "findAndModify": "c",
            "query": {"_id": -1},
            "update": [{"$set": {"a": ENDLESS}}],
            "upsert": True,
        },
    ],
)
def test_a_slow_document_lets_others_in_and_can_be_killed(server, bare, filled, command):
    with Client(server.port) as slow:
        slow.send(command)
        listing = {"currentOp": 1, "ns": "test.c"}
        running = until(lambda: bare.run(listing, "admin")["inprog"])
        bare.run({"killOp": 1, "op": running[0]["opid"]}, "admin")
        assert code(slow.receive()) == codes.Interrupted
    for thread in threading.enumerate():
        if thread.name == "mongoemu query":
            thread.join()


def test_work_that_cannot_pause_is_stopped(bare, filled, monkeypatch):
    monkeypatch.setattr(watchdog, "LONGEST_HOLD_SECONDS", 0)
    bare.run({"collMod": "c", "validator": {"$expr": ENDLESS}})
    assert "cannot pause" in str(bare.run(update({"$set": {"a": 1}}))["writeErrors"])


def test_time_on_a_busy_machine_does_not_count_as_work(server, bare, filled, monkeypatch):
    clock = server._call(lambda node: node.clock)
    monkeypatch.setattr(clock, "monotonic", partial(next, count(clock.monotonic(), 10)))
    loop = {"$map": {"input": {"$range": [0, 10]}, "in": {"$size": INNER}}}
    bare.run({"collMod": "c", "validator": {"$expr": loop}})
    assert bare.run(update({"$set": {"a": 1}}))["nModified"] == 1


def test_a_slow_update_loses_no_write_that_it_lets_in(server, bare):
    bare.run({"insert": "c", "documents": [{"_id": 0, "n": 0}]})
    loop = {"$map": {"input": {"$range": [0, 20]}, "in": {"$size": INNER}}}
    with Client(server.port) as slow:
        slow.send(update([{"$set": {"n": {"$add": ["$n", {"$size": loop}]}}}]))
        for _ in range(100):
            bare.run(update({"$inc": {"n": 1}}))
        assert slow.receive()["nModified"] == 1
    assert bare.run({"find": "c"})["cursor"]["firstBatch"] == [{"_id": 0, "n": 120}]


def test_a_slow_upsert_stores_what_it_computes(bare):
    change = {"query": {"_id": 1}, "update": [{"$set": {"n": {"$size": INNER}}}]}
    reply = bare.run({"findAndModify": "c", **change, "upsert": True, "new": True})
    assert reply["value"] == {"_id": 1, "n": 10_000}


def test_a_slow_update_writes_the_documents_before_its_error(bare):
    bare.run({"insert": "c", "documents": [{"_id": 1}, {"_id": "text"}, {"_id": 3}]})
    statement = {"q": {}, "u": [{"$set": {"n": {"$size": INNER}}}], "multi": True}
    assert code(bare.run({"update": "c", "updates": [statement]})) == codes.TypeMismatch
    assert bare.run({"distinct": "c", "key": "_id", "query": {"n": 10_000}})["values"] == [1]


def test_an_operation_that_keeps_growing_is_stopped(bare, filled, monkeypatch):
    sizes = iter(range(0, 1 << 50, 100 * MB))
    monkeypatch.setattr(machine, "resident_bytes", lambda: next(sizes))
    monkeypatch.setattr(machine, "is_nearly_full", lambda: True)
    spread = [{"$set": {"n": {"$range": [0, 1000]}}}, {"$unwind": "$n"}] * 3
    assert code(bare.run(aggregate(*spread, {"$count": "n"}))) == codes.ExceededMemoryLimit


def broken(*_):
    raise ValueError("user\ntext")


@pytest.mark.parametrize("place", [(Templates, "decode"), (Index, "keys_of")])
def test_a_fault_is_answered_and_logged_once(bare, filled, monkeypatch, caplog, place):
    with monkeypatch.context() as patch:
        patch.setattr(*place, broken)
        assert code(bare.run({"insert": "c", "documents": [{}] * 5})) == codes.InternalError
    assert len(caplog.records) == 1 and r"user\ntext" in caplog.text.splitlines()[0]
    assert bare.run({"validate": "c"})["nrecords"] == len(SOME)


def test_a_fault_in_a_background_task_does_not_end_the_server(monkeypatch):
    passes = threading.Semaphore(0)
    monkeypatch.setattr("mongoemu.server.service._EXPIRY_INTERVAL_SECONDS", 0.001)
    monkeypatch.setattr(Node, "expire", lambda _: passes.release() or broken())
    with mongoemu.Server():
        assert passes.acquire(timeout=10) and passes.acquire(timeout=10)


@pytest.mark.parametrize(
    ("stage", "count", "total"),
    [({"$set": {"n": {"$add": ["$n", 1]}}}, 1000, 1000), ({"$match": {"n": 0}}, 400, 0)],
)
def test_a_long_pipeline_does_not_run_out_of_stack(bare, stage, count, total):
    bare.run({"insert": "c", "documents": [{"_id": 1, "n": 0}]})
    assert bare.run(aggregate(*[stage] * count))["cursor"]["firstBatch"] == [{"_id": 1, "n": total}]
