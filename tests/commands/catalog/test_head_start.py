"""A stream that Node's driver opens just after a write that creates its collection."""

import pytest

from mongoemu.execution.catalog import head_start
from tests.compat.client import Client
from tests.waiting import until

NODE_HELLO = {"hello": 1, "client": {"driver": {"name": "nodejs|Mongoose"}}}
WATCH = {"aggregate": "c", "pipeline": [{"$changeStream": {}}], "cursor": {}}
INSERT = {"insert": "c", "documents": [{"_id": 1}]}


@pytest.fixture(autouse=True)
def _handshakes_may_take_long(monkeypatch):
    monkeypatch.setattr(head_start, "_HANDSHAKE_SECONDS", 600)


def events(client, opened):
    more = {"getMore": opened["cursor"]["id"], "collection": "c", "maxTimeMS": 1}
    return [event["operationType"] for event in client.run(more)["cursor"]["nextBatch"]]


def test_the_write_waits_for_a_connection_that_is_being_made(server, bare):
    bare.run(NODE_HELLO)
    with Client(server.port) as watcher:
        watcher.run(NODE_HELLO)
        bare.send(INSERT)
        until(lambda: server._call(lambda node: bool(node.operations)))
        opened = watcher.run(WATCH)
        assert bare.receive()["n"] == 1
        assert events(watcher, opened) == ["insert"]


def test_a_stream_that_opens_after_the_reply_gets_no_event(bare):
    bare.run(NODE_HELLO)
    bare.run(INSERT)
    assert events(bare, bare.run(WATCH)) == []


def test_other_drivers_and_later_writes_do_not_wait(server, bare):
    with Client(server.port) as unused:
        unused.run(NODE_HELLO)
        assert bare.run(INSERT)["n"] == 1
        bare.run(NODE_HELLO)
        assert bare.run({"insert": "c", "documents": [{}]})["n"] == 1
