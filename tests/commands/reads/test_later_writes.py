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
