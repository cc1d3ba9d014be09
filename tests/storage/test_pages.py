import pytest

from mongoemu_storage.records import PAGE_SIZE

COUNT = 4 * PAGE_SIZE
MIDDLE = 3 * PAGE_SIZE - 10


@pytest.fixture
def scanned(client):
    db = client.test
    db.c.insert_many({"_id": n, "a": {"b": [n]}} for n in range(COUNT))
    assert found(db.c) == list(range(COUNT))
    return db.c


def found(collection):
    return [document["_id"] for document in collection.find({"a.b": {"$gte": 0}})]


def test_a_scan_sees_updates(scanned):
    scanned.update_one({"_id": MIDDLE}, {"$set": {"a.b.0": -1}})
    assert found(scanned) == [n for n in range(COUNT) if n != MIDDLE]
    assert scanned.find_one(sort=[("a.b", 1)])["_id"] == MIDDLE


def test_a_scan_sees_deletes_of_whole_pages_and_parts(scanned):
    scanned.delete_many({"_id": {"$gte": 700, "$lt": MIDDLE}})
    assert found(scanned) == [*range(700), *range(MIDDLE, COUNT)]


@pytest.mark.parametrize("added", [1, 20])
def test_a_scan_sees_inserts(scanned, added):
    scanned.insert_many({"_id": COUNT + n, "a": {"b": 0}} for n in range(added))
    assert found(scanned) == list(range(COUNT + added))


def test_a_pattern_that_may_backtrack_for_long_is_tried_on_every_document(client):
    client.test.c.insert_many({"s": "aa" if n % 2 else "b"} for n in range(100))
    assert client.test.c.count_documents({"s": {"$regex": "^(a+)+$"}}) == 50
