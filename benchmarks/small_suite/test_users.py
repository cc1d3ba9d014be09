"""500 small tests. Each makes an index, inserts six documents and sends four queries."""

import pytest


@pytest.mark.parametrize("n", range(500))
def test_users(db, n):
    db.users.create_index("email", unique=True)
    db.users.insert_many(
        {"email": f"user{n + i}@example.com", "age": n + i, "team": f"team{n + i % 2}"}
        for i in range(6)
    )
    assert db.users.find_one({"email": f"user{n + 2}@example.com"})["age"] == n + 2
    assert db.users.update_one({"age": n + 1}, {"$set": {"visits": n}}).modified_count == 1
    assert db.users.count_documents({"team": f"team{n}"}) == 3
    oldest = db.users.find({"age": {"$gt": n}}).sort("age", -1).limit(2)
    assert [user["age"] for user in oldest] == [n + 5, n + 4]
