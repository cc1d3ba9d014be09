"""Index builds beside other writers, and TTL expiry, on a node without sockets."""

import random

import pytest
import trio
import trio.testing
from bson import Binary, Int64

from mongoemu.commands.dispatch import execute
from mongoemu.execution.kinds.tables import table_of
from mongoemu.execution.writes.expiry import expire_documents
from mongoemu.node import operation
from mongoemu.node.limits import interruption
from mongoemu.node.settings import Settings
from mongoemu.node.state import Node
from mongoemu.node.topology import Topology
from mongoemu_storage.values import codec
from mongoemu_storage.values.types import date_from_millis

IN_TRANSACTION = {"lsid": {"id": Binary(bytes(16), 4)}, "txnNumber": Int64(1), "autocommit": False}


@pytest.fixture
def node(monkeypatch):
    monkeypatch.setattr(interruption, "TIME_SLICE_SECONDS", 0)  # every checkpoint yields
    return Node(Settings(), Topology(Settings(), 0, True), table_of)


async def run(node, body):
    sent = operation.Operation(
        node, node.connect("test"), {**body, "$db": body.get("$db", "db")}, {}
    )
    return codec.decode(b"".join(await execute(sent)))


async def ids(node, **options):
    reply = await run(node, {"find": "c", "batchSize": 10_000, **options})
    return [document["_id"] for document in reply["cursor"]["firstBatch"]]


def create_index(key, **options):
    return {"createIndexes": "c", "indexes": [{"key": key, "name": "n", **options}]}


def test_a_build_takes_in_the_writes_that_come_meanwhile(node):
    chance, replies = random.Random(1), []

    async def build():
        replies.append(await run(node, create_index({"a": 1})))

    async def main():
        await run(node, {"insert": "c", "documents": [{"_id": n, "a": -n} for n in range(3000)]})
        async with trio.open_nursery() as nursery:
            nursery.start_soon(build)
            nursery.start_soon(build)
            while len(replies) < 2:
                changes = [
                    {
                        "q": {"_id": chance.randrange(3100)},
                        "u": {"a": chance.random()},
                        "upsert": True,
                    },
                ]
                await run(node, {"update": "c", "updates": changes})
                doomed = {"q": {"_id": chance.randrange(3000)}, "limit": 1}
                await run(node, {"delete": "c", "deletes": [doomed]})
                await trio.lowlevel.checkpoint()
        assert [reply["numIndexesAfter"] for reply in replies] == [2, 2]
        assert await ids(node, hint="n") == await ids(node, hint={"$natural": 1}, sort={"a": 1})

    trio.run(main)


def test_a_unique_build_waits_for_a_transaction_and_sees_its_duplicate(node):
    async def commit_once_the_build_waits():
        await trio.testing.wait_all_tasks_blocked()
        await run(node, {"commitTransaction": 1, **IN_TRANSACTION, "$db": "admin"})

    async def main():
        insert = {"insert": "c", "documents": [{"a": 1}]}
        await run(node, insert)
        await run(node, {**insert, **IN_TRANSACTION, "startTransaction": True})
        async with trio.open_nursery() as nursery:
            nursery.start_soon(commit_once_the_build_waits)
            reply = await run(node, create_index({"a": 1}, unique=True))
        assert (reply["code"], reply["keyValue"]) == (11000, {"a": 1})
        assert (await run(node, insert))["n"] == 1

    trio.run(main)


def test_a_ttl_index_expires_what_it_holds_by_the_wall_clock(node):
    now = node.clock.millis()
    soon, late = date_from_millis(now), date_from_millis(now + 10**9)
    dates = {"soon": soon, "late": late, "array": [late, soon], "number": 1, "spared": soon}
    documents = [{"_id": name, "at": at, "n": len(name)} for name, at in dates.items()]
    options = {"expireAfterSeconds": 1000, "partialFilterExpression": {"n": {"$lt": 6}}}

    async def main():
        await run(node, create_index({"at": -1}, hidden=True, **options))
        await run(node, {"insert": "c", "documents": documents})
        await expire_documents(node)
        assert await ids(node) == list(dates)
        node.clock.offset += 1001
        await expire_documents(node)
        assert await ids(node) == ["late", "number", "spared"]

    trio.run(main)


def test_a_clustered_collection_expires_by_its_id(node):
    clustered = {"clusteredIndex": {"key": {"_id": 1}, "unique": True}, "expireAfterSeconds": 10}

    async def main():
        await run(node, {"create": "c", **clustered})
        await run(node, {"insert": "c", "documents": [{"_id": date_from_millis(0)}, {"_id": 1}]})
        await expire_documents(node)
        assert await ids(node) == [1]

    trio.run(main)
