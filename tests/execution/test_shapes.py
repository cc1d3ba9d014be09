"""What is compiled once answers as what is compiled for each command."""

import pytest

import mongoemu
from mongoemu.execution import shapes
from mongoemu.versions import VERSIONS
from mongoemu_storage.values import codes
from tests.compat.client import Client
from tests.compat.notation import show
from tests.differential import queries
from tests.differential.answers import DB, INDEXED, PLAIN, Subject
from tests.differential.cases import Case, rounds
from tests.differential.values import Dice

FILTERS = [{}, {"_id": 3}, {"_id": {"$eq": 3}}, {"a.0": 1}, {"$expr": "$k"}, {"$no": 1}]
BY_CASE = {"locale": "en", "strength": 1}


@pytest.fixture
def unshared(monkeypatch):
    def call(function, *arguments):
        with monkeypatch.context() as patch:
            patch.setattr(shapes, "_LARGEST_SHAPE", 0)
            return function(*arguments)

    return call


def with_other_filters(case, dice):
    command = {name: value for name, value in case.command.items() if name != "allowDiskUse"}
    if "pipeline" in command:
        stages = command["pipeline"]
        yield Case(command)
        for spec in (queries.query(dice), queries.query(dice), dice.choice(FILTERS)):
            yield Case(command | {"pipeline": [{"$match": spec}, *stages]})
    elif "projection" in command:
        yield Case(command)
        yield Case(command | {"filter": queries.query(dice)})


@pytest.mark.parametrize("version", VERSIONS)
def test_random_shapes_answer_alike_with_any_filter_and_catalog(version, unshared):
    dice = Dice(version)
    first, second = rounds(version, 330)
    cases = [each for case in second.cases for each in with_other_filters(case, dice)]
    with mongoemu.Server(server_version=version, seed=1) as server, Client(server.port) as client:
        for round, collection in ((first, INDEXED), (second, PLAIN), (second, "collated")):
            subject = Subject(client, round)
            client.run({"create": "collated", "collation": BY_CASE}, DB)
            client.run({"insert": "collated", "documents": round.documents}, DB)
            for case in cases:
                expected = unshared(subject.answer, case, collection)
                assert expected.code != codes.InternalError
                assert subject.answer(case, collection) == expected, show(case.command)


def test_equal_values_of_other_types_are_other_shapes(bare):
    bare.run({"insert": "c", "documents": [{"_id": 1}]})
    for value in (1, 1.0, True, 0.0, -0.0):
        stages = [{"$project": {"_id": 0, "v": {"$literal": value}}}]
        reply = bare.run({"aggregate": "c", "pipeline": stages, "cursor": {}})
        assert show(reply["cursor"]["firstBatch"]) == show([{"v": value}])


def test_a_shape_is_compiled_once_whatever_its_filter(client, monkeypatch):
    compiled, compile_apart = [], shapes._compile_apart
    monkeypatch.setattr(
        shapes, "_compile_apart", lambda *given: compiled.append(given) or compile_apart(*given)
    )
    client.db.c.insert_many({"n": n} for n in range(3))
    assert [client.db.c.count_documents({"n": {"$lt": n}}) for n in range(4)] == [0, 1, 2, 3]
    assert len(compiled) == 1


def test_open_cursors_of_one_shape_keep_apart(client):
    client.db.c.insert_many({"_id": n, "odd": n % 2, "tags": [n, -n]} for n in range(40))
    stages = [{"$unwind": "$tags"}, {"$skip": 3}, {"$limit": 20}]
    pipelines = [[{"$match": {"odd": odd}}, *stages] for odd in (0, 1)]
    alone = [list(client.db.c.aggregate(pipeline)) for pipeline in pipelines]
    cursors = [client.db.c.aggregate(pipeline, batchSize=1) for pipeline in pipelines]
    assert list(zip(*cursors)) == list(zip(*alone))


def test_an_index_is_checked_against_each_collection_and_changed_in_one(client):
    client.db.create_collection("collated", collation=BY_CASE)
    for name in ("a", "collated", "b"):
        client.db[name].create_index("at", expireAfterSeconds=5)
        client.db.command("collMod", "a", index={"name": "at_1", "expireAfterSeconds": 9})
    specs = [client.db[name].index_information()["at_1"] for name in ("a", "collated", "b")]
    assert [spec["expireAfterSeconds"] for spec in specs] == [9, 5, 5]
    assert ["collation" in spec for spec in specs] == [False, True, False]


def test_now_is_each_commands_own(client, server):
    client.db.c.insert_one({})
    stages = [{"$set": {"year": {"$year": "$$NOW"}}}]
    (before,) = client.db.c.aggregate(stages)
    server.advance_clock(800 * 24 * 3600)
    (after,) = client.db.c.aggregate(stages)
    assert after["year"] > before["year"]


def test_a_constant_that_fails_late_has_the_same_message_each_time(bare, unshared):
    bare.run({"insert": "c", "documents": [{"yes": True}]})
    for value in ({"$divide": [1, 0]}, {"$toInt": "x"}):
        for spec in ({"$cond": ["$yes", value, 1]}, {"$ifNull": ["$no", value]}):
            command = {"aggregate": "c", "pipeline": [{"$set": {"v": spec}}], "cursor": {}}
            messages = {bare.run(command)["errmsg"] for _ in range(3)}
            assert messages == {unshared(bare.run, command)["errmsg"]}


def test_a_large_range_can_look_for_interrupts(client):
    client.db.c.insert_one({"n": 500_000})
    (result,) = client.db.c.aggregate([{"$set": {"n": {"$size": {"$range": [0, "$n"]}}}}])
    assert result["n"] == 500_000
