"""With `allowDiskUse: false`, what mongod could not hold in memory fails."""

import pytest

from mongoemu.query import spilling

SORT = {"$sort": {"n": 1}}
NO_ROOM = 292


@pytest.fixture
def filled(bare, monkeypatch):
    monkeypatch.setattr(spilling, "MEMORY", 50_000)
    documents = [{"n": n, "text": str(n) * 1000} for n in range(100)]
    bare.run({"insert": "c", "documents": documents})
    return bare


@pytest.mark.parametrize(
    "stages, code",
    [
        ([SORT], NO_ROOM),
        ([{"$set": {"m": 1}}, SORT], NO_ROOM),
        ([SORT, {"$limit": 3}], None),
        ([SORT, {"$unset": "text"}], None),
        ([SORT, {"$group": {"_id": "$n"}}], None),
        ([SORT, {"$group": {"_id": 1, "all": {"$last": "$$ROOT"}}}], NO_ROOM),
        ([{"$group": {"_id": "$text"}}, {"$limit": 1}], NO_ROOM),
        ([{"$unionWith": {"coll": "c", "pipeline": [SORT]}}, {"$count": "n"}], NO_ROOM),
        ([{"$setWindowFields": {"sortBy": {"n": 1}, "output": {"r": {"$rank": {}}}}}], NO_ROOM),
        ([{"$setWindowFields": {"sortBy": {"_id": 1}, "output": {"r": {"$rank": {}}}}}], None),
        ([{"$setWindowFields": {"output": {"r": {"$count": {}}}}}], 5643011),
    ],
)
def test_a_pipeline_fails_only_if_it_must_hold_too_much(filled, stages, code):
    command = {"aggregate": "c", "pipeline": stages, "cursor": {}}
    assert filled.run({**command, "allowDiskUse": False}).get("code") == code
    assert filled.run(command)["ok"]


@pytest.mark.parametrize(
    "options, code",
    [
        ({}, NO_ROOM),
        ({"limit": 3}, None),
        ({"projection": {"n": 1}}, None),
        ({"projection": {"_id": 1}}, NO_ROOM),
        ({"sort": {"_id": -1}}, None),
        ({"allowDiskUse": True}, None),
    ],
)
def test_a_find_follows_the_servers_default(filled, options, code):
    filled.run({"setParameter": 1, "allowDiskUseByDefault": False}, "admin")
    assert filled.run({"find": "c", "sort": {"n": 1}, **options}).get("code") == code
