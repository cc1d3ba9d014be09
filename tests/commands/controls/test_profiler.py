"""The `profile` command and `system.profile`."""

import pytest
from pymongo import UpdateOne
from pymongo.errors import OperationFailure


def profiled(db, *fields):
    db.command("profile", 0)
    return [tuple(map(entry.get, fields)) for entry in db.system.profile.find()]


def test_level_2_records_each_command_or_statement(client):
    db = client.test
    db.command("profile", 2)
    db.c.insert_many([{"_id": n} for n in range(3)])
    db.c.bulk_write([UpdateOne({"_id": n}, {"$set": {"a": 1}}) for n in (1, 9)])
    list(db.c.find(batch_size=2))
    with pytest.raises(OperationFailure):
        db.system.profile.drop()
    assert profiled(db, "op", "ninserted", "nModified", "nreturned", "planSummary", "errCode") == [
        ("insert", 3, None, None, None, None),
        ("update", None, 1, None, "IDHACK", None),
        ("update", None, 0, None, "IDHACK", None),
        ("query", None, None, 2, "COLLSCAN", None),
        ("getmore", None, None, 1, "COLLSCAN", None),
        ("command", None, None, None, None, 20),
    ]


def test_a_statement_is_shown_as_parsed_with_the_comment_of_its_command(client):
    db = client.test
    db.command("profile", 2)
    db.c.update_one({}, {"$set": {"a": 1}}, comment="why")
    db.c.delete_one({}, hint="_id_")
    assert profiled(db, "command") == [
        ({"q": {}, "u": {"$set": {"a": 1}}, "multi": False, "upsert": False, "comment": "why"},),
        ({"q": {}, "limit": 1, "hint": {"$hint": "_id_"}},),
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"slowms": 60_000}, []),
        ({"slowms": 0}, [("insert",), ("query",)]),
        ({"slowms": 0, "sampleRate": 0}, []),
        ({"slowms": 60_000, "filter": {"planSummary": "COLLSCAN"}}, [("query",)]),
    ],
)
def test_level_1_records_what_is_slow_or_what_the_filter_takes(client, options, expected):
    db = client.test
    db.command("profile", 1, **options)
    db.c.insert_one({})
    db.c.find_one()
    client.other.c.find_one()
    assert profiled(db, "op") == expected


def test_the_collection_stays_within_its_size(client):
    db = client.test
    db.create_collection("system.profile", capped=True, size=100_000)
    db.command("profile", 2)
    for number in range(3):
        db.c.find_one({"a": [1] * 20_000}, comment=number)
    ((command,),) = profiled(db, "command")
    assert (list(command), command["comment"]) == (["$truncated", "comment"], 2)
