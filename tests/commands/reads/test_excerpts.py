"""Results that are spliced into stored bytes are those that encoding them whole gives."""

from functools import partial, reduce

import pytest

from mongoemu.execution.reads.excerpts import FEWEST_RECORDS
from mongoemu_storage.values import codes
from tests.compat.notation import show
from tests.differential.values import Dice, documents

PIPELINES = [
    [{"$set": {"new": "$a", "b": {"$type": "$a"}}}],
    [{"$set": {"a": "$b", "c.d": 1, "pad": "$missing"}}],
    [{"$set": {"new": 1.5, "text": "\x02\x7f~\x1f\0"}}],
    [{"$unset": ["a", "b.a", "_id"]}],
    [{"$unset": "a"}, {"$set": {"a": "$b"}}],
    [{"$set": {"a": "$missing"}}, {"$set": {"z": 1, "a": 2}}],
    [{"$unwind": "$a"}, {"$match": {"a": {"$ne": 1}}}, {"$limit": 9999}],
    [{"$unwind": {"path": "$b.a", "includeArrayIndex": "i", "preserveNullAndEmptyArrays": True}}],
    [{"$lookup": {"from": "c", "localField": "_id", "foreignField": "_id", "as": "b"}}],
    [{"$set": {"n": {"$getField": "a"}, "keys": {"$size": {"$objectToArray": "$$ROOT"}}}}],
    [{"$set": {"n": {"$getField": "a"}}}],
]


def results(bare, command):
    return [show(document) for document in bare.run(command)["cursor"]["firstBatch"]]


def in_small_batches(bare, count, command_for):
    """Too few records at a time for excerpts."""
    step = FEWEST_RECORDS - 1
    ranges = [{"place": {"$gte": n, "$lt": n + step}} for n in range(0, count, step)]
    return [result for within in ranges for result in results(bare, command_for(within))]


@pytest.fixture(params=range(6))
def count(request, bare):
    dice = Dice(request.param)
    drawn = documents(dice, 4 * FEWEST_RECORDS)
    if request.param % 2:  # without inner names, every field is found
        drawn = [{k: v for k, v in d.items() if "{" not in show(v)} for d in drawn]
    stored = [d | {"_id": n, "place": n, "pad": "x" * 500} for n, d in enumerate(drawn)]
    assert bare.run({"insert": "c", "documents": stored})["n"] == len(stored)
    return len(stored)


def test_pipelines_make_the_same_of_many_as_of_few(bare, count):
    def aggregate(stages, filter):
        pipeline = [{"$match": filter}, *stages]
        return {"aggregate": "c", "pipeline": pipeline, "cursor": {"batchSize": 10_000}}

    for stages in PIPELINES:
        few = in_small_batches(bare, count, partial(aggregate, stages))
        assert results(bare, aggregate(stages, {})) == few, stages


@pytest.mark.parametrize("projection", [{"a": 0}, {"_id": 0, "b.a": 0, "pad": 0}])
def test_find_drops_the_same_from_many_as_from_few(bare, count, projection):
    def find(filter):
        return {"find": "c", "filter": filter, "projection": projection, "batchSize": 10_000}

    assert results(bare, find({})) == in_small_batches(bare, count, find)


@pytest.mark.parametrize(("levels", "code"), [(20, None), (30, codes.Overflow)])
def test_a_result_that_nests_too_deeply_is_refused_among_many_as_among_few(bare, levels, code):
    value = reduce(lambda inner, _: {"v": inner}, range(170), 1)
    bare.run({"insert": "c", "documents": [{"_id": n, "v": value} for n in range(40)]})
    deeper = {"$set": {"w": reduce(lambda inner, _: [inner], range(levels), "$v")}}
    for count in (1, 40):
        reply = bare.run({"aggregate": "c", "pipeline": [{"$limit": count}, deeper], "cursor": {}})
        assert reply.get("code") == code


def test_a_search_can_set_its_metadata_in_many_documents(bare):
    stored = [{"_id": n, "at": [n, 0], "pad": "x" * 500} for n in range(3 * FEWEST_RECORDS)]
    bare.run({"createIndexes": "c", "indexes": [{"key": {"at": "2d"}, "name": "at"}]})
    bare.run({"insert": "c", "documents": stored})
    near = {"$geoNear": {"near": [0, 0], "distanceField": "d"}}
    stages = [near, {"$set": {"again": {"$meta": "geoNearDistance"}}}]
    found = results(bare, {"aggregate": "c", "pipeline": stages, "cursor": {"batchSize": 10_000}})
    assert found == [show(d | dict.fromkeys(("d", "again"), float(d["_id"]))) for d in stored]
