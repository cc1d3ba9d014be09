"""What a command finds when others have written between two of its steps."""

from datetime import datetime

import pytest

from mongoemu.node.limits import interruption
from tests.commands.test_waiting import COMMIT, IN_TRANSACTION, START, begin, increment
from tests.compat.client import Client
from tests.waiting import until

WRITE_CONFLICT = 112


@pytest.fixture
def other(server):
    with Client(server.port) as connected:
        yield connected


@pytest.fixture
def always_yielding(monkeypatch):
    monkeypatch.setattr(interruption, "TIME_SLICE_SECONDS", 0)


def insert(client, *documents, into="c", **options):
    return client.run({"insert": into, "documents": list(documents), **options})


def rest_of(client, reply, **options):
    more = client.run({"getMore": reply["cursor"]["id"], "collection": "c", **options})
    return [each["_id"] for each in more["cursor"]["nextBatch"]]


@pytest.mark.parametrize("options, rest", [({}, [2, 3, 5]), ({"skip": 1, "limit": 3}, [3, 5])])
def test_a_collection_scan_goes_on_from_its_last_result(bare, options, rest):
    insert(bare, *({"_id": n, "n": n % 3 and 1} for n in range(5)))
    opened = bare.run({"find": "c", "filter": {"n": 1}, "batchSize": 1, **options})
    insert(bare, {"_id": 5, "n": 1})
    bare.run(increment({"_id": {"$in": [0, 3, 4]}}))
    assert rest_of(bare, opened) == rest


@pytest.mark.parametrize("direction, rest", [(1, [3, 4, 5]), (-1, [3, 2, 1])])
def test_a_scan_of_ids_finds_those_inserted_ahead_of_it(bare, direction, rest):
    insert(bare, {"_id": 2}, {"_id": 4})
    opened = bare.run({"find": "c", "sort": {"_id": direction}, "batchSize": 1})
    returned = opened["cursor"]["firstBatch"][0]
    bare.run({"delete": "c", "deletes": [{"q": returned, "limit": 1}]})
    insert(bare, returned, {"_id": 1}, {"_id": 3}, {"_id": 5})
    assert rest_of(bare, opened) == rest


def test_a_pipeline_that_only_scans_finds_later_inserts_up_to_its_limit(bare):
    insert(bare, {"_id": 1}, {"_id": 2})
    opened = bare.run({"aggregate": "c", "pipeline": [{"$limit": 3}], "cursor": {"batchSize": 1}})
    insert(bare, {"_id": 3}, {"_id": 4})
    assert rest_of(bare, opened) == [2, 3]


@pytest.mark.parametrize("stage", [{"$project": {"n": 1}}, {"$set": {"m": 1}}, {"$unwind": "$n"}])
def test_no_batch_of_a_pipeline_shows_part_of_an_isolated_write(bare, stage):
    insert(bare, *({"_id": n, "n": 0} for n in range(100)))
    cursor = bare.run({"aggregate": "c", "pipeline": [stage], "cursor": {"batchSize": 1}})["cursor"]
    statement = {"q": {"$isolated": 1}, "u": {"$inc": {"n": 1}}, "multi": True}
    bare.run({"update": "c", "updates": [statement]})
    ids = []
    while cursor["id"]:
        cursor = bare.run({"getMore": cursor["id"], "collection": "c"})["cursor"]
        assert len({each["n"] for each in cursor["nextBatch"]}) == 1
        ids += [each["_id"] for each in cursor["nextBatch"]]
    assert ids == list(range(1, 100))


def test_a_cursor_in_a_transaction_finds_only_its_own_later_inserts(bare, other):
    insert(bare, {"_id": 1}, {"_id": 2})
    opened = bare.run({"find": "c", "batchSize": 1, **START})
    insert(other, {"_id": 3})
    insert(bare, {"_id": 4}, **IN_TRANSACTION)
    assert rest_of(bare, opened, **IN_TRANSACTION) == [2, 4]


def test_a_cursor_fails_once_a_capped_collection_has_evicted_its_place(bare):
    bare.run({"create": "c", "capped": True, "size": 4096, "max": 2})
    insert(bare, {"_id": 1}, {"_id": 2})
    opened = bare.run({"find": "c", "batchSize": 1})
    insert(bare, {"_id": 3}, {"_id": 4})
    assert bare.run({"getMore": opened["cursor"]["id"], "collection": "c"})["code"] == 136


@pytest.mark.parametrize("fields", [["_id"], ["a", "b"]])
def test_racing_upserts_of_a_unique_key_both_apply(bare, other, always_yielding, fields):
    index = {"key": {"a": 1, "b": 1}, "name": "ab", "unique": True, "sparse": True}
    bare.run({"createIndexes": "c", "indexes": [index]})
    updates = [
        {"q": dict.fromkeys(fields, key), "u": {"$inc": {"n": 1}}, "upsert": True}
        for key in range(100)
    ]
    bare.send({"update": "c", "updates": updates})
    other.send({"update": "c", "updates": updates[::-1]})
    assert [bare.receive()["n"], other.receive()["n"]] == [100, 100]
    assert bare.run({"distinct": "c", "key": "n"})["values"] == [2]


@pytest.mark.parametrize("in_transaction", [True, False])
def test_a_snapshot_from_the_middle_of_an_isolated_write_shows_all_of_it(
    bare, other, always_yielding, in_transaction
):
    before = insert(bare, *({"n": 0} for _ in range(3000)))["operationTime"]
    other.send(increment({"$isolated": 1}))
    middle = until(lambda: (now := bare.run({"ping": 1})["operationTime"]) != before and now)
    past = {"readConcern": {"level": "snapshot", "atClusterTime": middle}}
    if in_transaction:
        bare.run({"find": "elsewhere", **START})
    other.receive()
    options = IN_TRANSACTION if in_transaction else past
    assert bare.run({"distinct": "c", "key": "n", **options})["values"] == [1]


def test_a_transaction_cannot_write_to_a_collection_renamed_since_its_start(bare, other):
    insert(bare, {"_id": 1})
    bare.run({"find": "elsewhere", **START})
    other.run({"renameCollection": "test.c", "to": "test.d"}, "admin")
    assert insert(bare, {"_id": 2}, **IN_TRANSACTION).get("code") == WRITE_CONFLICT


def test_expiry_spares_documents_whose_index_was_dropped_while_it_waited(server, bare, other):
    index = {"key": {"at": 1}, "name": "ttl", "expireAfterSeconds": 1}
    bare.run({"createIndexes": "c", "indexes": [index]})
    insert(bare, {"at": datetime(2000, 1, 1)})
    bare.run({"find": "c", **START})
    begin(other, {"dropIndexes": "c", "index": "ttl"}, bare)
    with Client(server.port) as third:
        begin(third, {"emuAdvanceClock": 1, "$db": "admin"}, bare)
        bare.run(COMMIT)
        assert other.receive()["ok"] and third.receive()["ok"]
    assert bare.run({"count": "c"})["n"] == 1


def test_a_snapshot_finds_its_arrays_through_an_index_that_never_held_one(bare):
    then = insert(bare, {"_id": 1, "a": [1, 10]})["operationTime"]
    bare.run({"update": "c", "updates": [{"q": {}, "u": {"a": 1}}]})
    bare.run({"createIndexes": "c", "indexes": [{"key": {"a": 1}, "name": "a"}]})
    past = {"readConcern": {"level": "snapshot", "atClusterTime": then}}
    found = bare.run({"find": "c", "filter": {"a": {"$gt": 5, "$lt": 3}}, **past})
    assert found["cursor"]["firstBatch"] == [{"_id": 1, "a": [1, 10]}]


def test_a_transaction_may_retry_if_a_newer_index_refuses_its_documents(bare, other):
    insert(bare, {"a": [1], "b": [2]})
    bare.run({"find": "elsewhere", **START})
    other.run({"update": "c", "updates": [{"q": {}, "u": {"a": 1}}]})
    other.run({"createIndexes": "c", "indexes": [{"key": {"a": 1, "b": 1}, "name": "ab"}]})
    refusal = bare.run({"find": "c", **IN_TRANSACTION})
    assert (refusal["code"], refusal.get("errorLabels")) == (246, ["TransientTransactionError"])


SELF = {"from": "c", "as": "joined"}
BY_NEXT = {**SELF, "localField": "next", "foreignField": "_id"}
GRAPH = {**SELF, "startWith": "$next", "connectFromField": "next", "connectToField": "_id"}


@pytest.mark.parametrize("source", ["c", "d"])
@pytest.mark.parametrize(
    "stage",
    [
        {"$lookup": BY_NEXT},
        {"$lookup": {**BY_NEXT, "pipeline": [{"$set": {"a": 1}}]}},
        {"$graphLookup": {**GRAPH, "maxDepth": 1}},
        {"$unionWith": "c"},
    ],
)
def test_a_join_sees_no_part_of_a_later_isolated_write(server, bare, source, stage):
    insert(bare, *({"_id": n, "next": (n + 1) % 3000, "n": 0} for n in range(3000)))
    insert(bare, *({"next": n} for n in range(90 if "$unionWith" in stage else 3000)), into="d")
    opened = bare.run({"aggregate": source, "pipeline": [stage], "cursor": {}})["cursor"]
    bare.run(increment({"$isolated": 1}))
    rest = bare.run({"getMore": opened["id"], "collection": source})["cursor"]["nextBatch"]
    seen = [each.get("n", 0) for row in rest for each in (row, *row.get("joined", ()))]
    assert len(rest) > 2800 and set(seen) == {0}
    assert not server._call(lambda node: node.log.readers)
