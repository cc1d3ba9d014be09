"""What an open cursor sees of writes between its batches. The expected values are mongod's."""

import random

import pytest
from pymongo import IndexModel
from pymongo.errors import OperationFailure

EITHER = {"$or": [{"a": 1}, {"b": 0}]}
NEAR = {"place": {"$near": {"$geometry": {"type": "Point", "coordinates": [0, 0]}}}}
QUERIES = {
    "or": (EITHER, None),
    "sorted or": (EITHER, "rank"),
    "sorted in": ({"b": {"$in": [0, 1]}}, "rank"),
    "near": (NEAR, None),
}


def row(number, rank=None):
    rank = number if rank is None else rank
    return {"_id": number, "a": number % 2, "b": number % 3, "rank": rank, "place": [rank / 100, 0]}


@pytest.fixture
def rows(client):
    for key in ("a", "rank"), ("b", "rank"), [("place", "2dsphere")]:
        client.test.c.create_index(list(key))
    return client.test.c


@pytest.mark.parametrize("query, sort", QUERIES.values(), ids=QUERIES)
@pytest.mark.parametrize("count", [20, 300])
def test_a_cursor_finds_what_is_inserted_ahead_of_it(rows, query, sort, count):
    rows.insert_many(map(row, range(count)))
    cursor = rows.find(query, sort=sort and [(sort, 1)], batch_size=5)
    first = next(cursor)
    rows.insert_many(map(row, range(count, count + 12)))
    rows.delete_one({"_id": count - 2})
    assert [first, *cursor] == list(rows.find(query, sort=sort and [(sort, 1)]))


@pytest.mark.parametrize("query, sort", QUERIES.values(), ids=QUERIES)
def test_writes_after_every_batch_make_a_cursor_neither_skip_nor_repeat(rows, query, sort):
    chance = random.Random(1)
    rows.insert_many(row(number, chance.randrange(40)) for number in range(150))
    before = {each["_id"] for each in rows.find(query)}
    found = []
    for each in rows.find(query, sort=sort and [(sort, 1)], batch_size=3):
        found.append(each)
        rows.update_one({"_id": each["_id"]}, {"$set": {"seen": True}})
        rows.insert_one(row(1000 + len(found), chance.randrange(40)))
    ids, ranks = [each["_id"] for each in found], [each["rank"] for each in found]
    assert len(ids) == len(set(ids)) and before < set(ids)
    assert ranks == sorted(ranks) or (query, sort) == QUERIES["or"]


def test_a_transaction_cannot_use_an_index_that_is_newer_than_its_snapshot(client):
    db = client.test
    db.c.insert_many({"_id": n, "a": n, "t": "word"} for n in range(3))
    for query, hint, code in ({}, "a_-1", 2), ({"$text": {"$search": "word"}}, None, 27):
        db.c.drop_indexes()
        with client.start_session() as session:
            session.start_transaction()
            db.other.find_one(session=session)
            db.c.create_indexes([IndexModel([("a", -1)]), IndexModel([("t", "text")])])
            assert [each["a"] for each in db.c.find({"a": {"$gte": 0}}, session=session)] == [
                0,
                1,
                2,
            ]
            with pytest.raises(OperationFailure) as failure:
                list(db.c.find(query, hint=hint, session=session))
        assert failure.value.code == code


BY_FIELDS = {"from": "foreign", "localField": "k", "foreignField": "k", "as": "joined"}
BY_VARIABLE = {"from": "foreign", "let": {"k": "$k"}, "as": "joined"}
UNWRAP = [{"$unwind": "$joined"}, {"$replaceWith": "$joined"}]
GRAPH = {"startWith": "$k", "connectFromField": "next", "connectToField": "k"}
JOINS = {
    "after a stage": [{"$set": {"z": 1}}, {"$lookup": BY_FIELDS}],
    "with a pipeline": [{"$lookup": {**BY_FIELDS, "pipeline": [{"$limit": 1}]}}],
    "equality": [
        {"$lookup": {**BY_VARIABLE, "pipeline": [{"$match": {"$expr": {"$eq": ["$k", "$$k"]}}}]}}
    ],
    "range": [
        {"$lookup": {**BY_VARIABLE, "pipeline": [{"$match": {"$expr": {"$gte": ["$k", "$$k"]}}}]}}
    ],
    "nested": [
        {"$lookup": {**BY_FIELDS, "from": "c", "pipeline": [{"$lookup": BY_FIELDS}, *UNWRAP]}}
    ],
    "graph": [{"$graphLookup": {"from": "foreign", **GRAPH, "as": "joined"}}],
}
EACH_REPLY_IS_FRESH = [0, 0, 0, 3, 3, 3, 6, 6]


def writes_seen(db, pipeline, indexed):
    """For each result, how many updates of the foreign collection its join has seen."""
    for name in "c", "foreign":
        db[name].insert_many({"k": n, "writes": 0} for n in range(8))
    if indexed:
        db.foreign.create_index("k")
    seen = []
    for result in db.c.aggregate(pipeline, batchSize=3):
        seen.append(result["joined"][0]["writes"])
        db.foreign.update_many({}, {"$inc": {"writes": 1}})
    return seen


@pytest.mark.parametrize("pipeline", JOINS.values(), ids=JOINS)
@pytest.mark.parametrize("indexed", [False, True])
def test_a_join_sees_the_writes_before_each_reply(client, pipeline, indexed):
    assert writes_seen(client.test, pipeline, indexed) == EACH_REPLY_IS_FRESH


@pytest.mark.parametrize("indexed, seen", [(False, [0] * 8), (True, EACH_REPLY_IS_FRESH)])
def test_a_leading_lookup_without_an_index_is_a_hash_join(client, indexed, seen):
    assert writes_seen(client.test, [{"$lookup": BY_FIELDS}], indexed) == seen


def test_an_uncorrelated_sub_pipeline_runs_once(client):
    lookup = {"from": "foreign", "pipeline": [{"$limit": 1}], "as": "joined"}
    assert writes_seen(client.test, [{"$lookup": lookup}], True) == [0] * 8


def test_a_transaction_is_refused_a_view_that_has_changed_since_its_snapshot(client):
    """mongod reads the earlier definition."""
    db = client.test
    db.create_collection("view", viewOn="c", pipeline=[])
    with client.start_session() as session:
        session.start_transaction()
        db.c.find_one(session=session)
        db.command("collMod", "view", viewOn="c", pipeline=[{"$match": {"a": 2}}])
        with pytest.raises(OperationFailure, match="earlier definition") as failure:
            db.view.find_one(session=session)
    assert failure.value.has_error_label("TransientTransactionError")


def test_a_skipped_document_does_not_come_back_under_its_other_index_key(rows):
    rows.insert_many({"_id": n, "a": a} for n, a in enumerate([[0, 9], 1, 2, 3]))
    cursor = rows.find({"a": {"$gte": 0}}, skip=1, batch_size=2)
    first = next(cursor)
    rows.insert_one({"_id": 4, "a": 4})
    assert [each["_id"] for each in (first, *cursor)] == [1, 2, 3, 4]
