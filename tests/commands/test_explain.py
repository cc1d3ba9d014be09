"""The parts of `explain` that cannot be recorded, as mongod's replies there hold its internals."""

import pytest

JOIN = {"from": "other", "localField": "a", "as": "joined"}


@pytest.fixture
def db(client):
    client.test.c.insert_many([{"a": n % 3} for n in range(9)])
    client.test.c.create_index("a")
    client.test.other.insert_one({"_id": 1})
    return client.test


def explain_pipeline(db, *stages):
    return db.command("aggregate", "c", pipeline=list(stages), explain=True)


def test_a_count_on_an_index_is_a_group_over_a_count_scan(db):
    cursor, project = explain_pipeline(db, {"$match": {"a": 1}}, {"$count": "n"})["stages"]
    group = cursor["$cursor"]["queryPlanner"]["winningPlan"]["queryPlan"]
    assert (group["stage"], group["inputStage"]["stage"]) == ("GROUP", "COUNT_SCAN")
    assert project == {"$project": {"n": True, "_id": False}}


@pytest.mark.parametrize(("field", "strategy"), [("_id", "IndexedLoopJoin"), ("b", "HashJoin")])
def test_a_plain_lookup_shows_whether_it_has_an_index(db, field, strategy):
    reply = explain_pipeline(db, {"$lookup": {**JOIN, "foreignField": field}})
    join = reply["queryPlanner"]["winningPlan"]["queryPlan"]
    assert (join["stage"], join["strategy"]) == ("EQ_LOOKUP", strategy)


def test_an_unset_before_a_lookup_is_part_of_the_query(db):
    by_id = {**JOIN, "foreignField": "_id"}
    reply = explain_pipeline(db, {"$unset": "b"}, {"$lookup": by_id}, {"$set": {"z": 1}})
    cursor, last = reply["stages"]
    join = cursor["$cursor"]["queryPlanner"]["winningPlan"]["queryPlan"]
    assert (join["stage"], join["inputStage"]["stage"]) == ("EQ_LOOKUP", "PROJECTION_SIMPLE")
    assert last == {"$set": {"z": {"$const": 1}}}


def test_an_error_while_running_is_reported_in_the_statistics(db):
    stats = db.c.find({"$expr": {"$divide": [1, "$a"]}}).explain()["executionStats"]
    assert (stats["executionSuccess"], stats["errorCode"]) == (False, 2)


def test_a_deeply_nested_expression_can_be_explained(bare):
    deep = "$a"
    for _ in range(40):
        deep = {"$abs": [deep]}
    command = {"aggregate": "c", "pipeline": [{"$set": {"b": deep}}], "cursor": {}}
    assert bare.run({"explain": command})["ok"]
