"""What an open cursor sees of writes between its batches. The expected values are mongod's."""

import random

import pytest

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
