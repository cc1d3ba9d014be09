"""A short result is read at once, and has to be the one that a cursor gives."""

import pytest

BY_B = [("b", -1)]


@pytest.fixture
def rows(client):
    collection = client.test.c
    collection.create_index([("a", 1), ("b", -1)])
    collection.create_index("tags")
    collection.insert_many(
        {"_id": n, "a": n % 4, "b": n % 7, "tags": [n % 5, n % 3]} for n in range(300)
    )
    return collection


@pytest.mark.parametrize(
    "query",
    [{"a": {"$in": [0, 1, 3]}}, {"a": {"$gt": 1}, "b": 2}, {"tags": {"$lt": 2}}, {"b": 6}],
)
@pytest.mark.parametrize("sort", [None, BY_B])
@pytest.mark.parametrize("limit", [1, 9, 100])
def test_it_is_the_same_as_from_a_cursor(rows, query, sort, limit):
    at_once = list(rows.find(query, sort=sort, limit=limit))
    assert at_once == list(rows.find(query, sort=sort, limit=limit, batch_size=2))


def test_pages_of_a_merged_sort_with_ties_give_each_document_once(rows):
    query = {"a": {"$in": [0, 1, 3]}}
    pages = [rows.find(query, sort=BY_B, skip=skip, limit=15) for skip in range(0, 225, 15)]
    found = [document["_id"] for page in pages for document in page]
    assert sorted(found) == [n for n in range(300) if n % 4 != 2]


def test_many_negations_of_an_indexed_field_leave_the_rest(rows):
    query = {"$and": [{"_id": {"$ne": n}} for n in range(1, 3000)]}
    assert [document["_id"] for document in rows.find(query)] == [0]
