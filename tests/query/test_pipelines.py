"""What recorded cases cannot show: chance, cost, limits, and what others see of an output."""

from collections import Counter
from itertools import takewhile
from operator import not_

import pytest
from pymongo.errors import OperationFailure

from mongoemu.query.chance import Chance
from mongoemu.query.context import Context
from mongoemu.query.pipeline import compile_pipeline
from mongoemu_storage.collection import Collection
from mongoemu_storage.namespaces import Namespace

BY_FIELDS = {"localField": "_id", "foreignField": "k"}
BY_VARIABLE = {"let": {"v": "$_id"}, "pipeline": [{"$match": {"$expr": {"$eq": ["$k", "$$v"]}}}]}
# One document that stands for 200 MB, since all its copies share one string.
BULKY = [{"$documents": [{"n": {"$range": [0, 2000]}, "s": "x" * 100_000}]}, {"$unwind": "$n"}]


class Empty:
    """An environment with no collections."""

    chance = Chance()

    def table(self, namespace):
        return None

    view = table


def compiled(*stages):
    return compile_pipeline(list(stages), Context(Empty(), Namespace("db", "c")))


def results(pipeline, batches):
    return [document for batch in pipeline.run(iter(batches)) for document in batch]


@pytest.fixture
def db(client):
    client.db.c.insert_many({"_id": n, "k": n // 2} for n in range(1000))
    return client.db


@pytest.fixture
def scans(monkeypatch):
    """The collections that have been scanned, once for each time."""
    names = []
    read = Collection._read

    def counting(collection, after, *rest):
        names.extend([collection.namespace.name] * (after is None))
        return read(collection, after, *rest)

    monkeypatch.setattr(Collection, "_read", counting)
    return names


def test_a_sample_favours_no_part_of_its_input():
    pipeline = compiled({"$sample": {"size": 3}})
    batches = [[{"n": n} for n in range(*ends)] for ends in ((0, 2), (2, 3), (3, 3), (3, 10))]
    counts = Counter(d["n"] for _ in range(2000) for d in results(pipeline, batches))
    assert all(450 < counts[n] < 750 for n in range(10))  # 600, within 7 standard deviations


def test_a_sample_of_a_collection_has_distinct_documents_that_exist(db):
    db.c.delete_many({"_id": {"$mod": [2, 0]}})
    ids = {document["_id"] for document in db.c.aggregate([{"$sample": {"size": 10}}])}
    assert len(ids) == 10
    assert all(n % 2 for n in ids)


def test_a_limit_stops_the_reading():
    batches = iter([[{"n": 1}, {"n": 2}], [{"n": 3}], [{"n": 4}]])
    pipeline = compiled({"$set": {"m": 0}}, {"$skip": 1}, {"$limit": 2})
    assert results(pipeline, batches) == [{"n": 2, "m": 0}, {"n": 3, "m": 0}]
    assert list(batches) == [[{"n": 4}]]


def test_a_long_array_is_unwound_a_batch_at_a_time():
    sizes = list(map(len, compiled({"$unwind": "$a"}).run(iter([[{"a": [0] * 5000}]]))))
    assert (sum(sizes), max(sizes)) == (5000, 1000)


def test_a_window_over_a_whole_partition_gives_way_while_it_adds_up():
    def pauses(window):
        output = {"r": {"$stdDevPop": "$n", "window": {"documents": window}}}
        stage = {"$setWindowFields": {"sortBy": {"n": 1}, "output": output}}
        batches = compiled(stage).run(iter([[{"n": n} for n in range(5000)]]))
        return len(list(takewhile(not_, batches)))

    assert pauses(["unbounded", "unbounded"]) >= pauses([0, 0]) + 4


def test_a_pipeline_lists_the_namespaces_that_it_reads_and_writes():
    lookup = {"$lookup": {"from": "a", "as": "r", "pipeline": [{"$unionWith": "b"}]}}
    pipeline = compiled({"$facet": {"f": [lookup]}}, {"$out": {"db": "other", "coll": "o"}})
    assert pipeline.reads == [("db", "a"), ("db", "b")]
    assert pipeline.writes == [("other", "o")]


@pytest.mark.parametrize("form", [BY_FIELDS, BY_VARIABLE])
def test_a_lookup_scans_the_foreign_collection_once(db, scans, form):
    found = list(db.c.aggregate([{"$lookup": {"from": "c", "as": "r", **form}}]))
    assert [len(document["r"]) for document in found] == [2] * 500 + [0] * 500
    assert scans == ["c", "c"]


@pytest.mark.parametrize("form", [BY_FIELDS, BY_VARIABLE])
def test_a_lookup_for_few_documents_uses_an_index(db, scans, form):
    db.c.create_index("k")
    scans.clear()
    lookup = {"$lookup": {"from": "c", "as": "r", **form}}
    found = db.c.aggregate([{"$match": {"_id": {"$in": [3, 600]}}}, lookup])
    assert [[other["_id"] for other in document["r"]] for document in found] == [[6, 7], []]
    assert scans == []


def test_a_sub_pipeline_that_draws_by_chance_runs_for_each_document(db):
    lookup = {"$lookup": {"from": "c", "as": "r", "pipeline": [{"$sample": {"size": 1}}]}}
    found = db.c.aggregate([{"$limit": 20}, lookup])
    assert len({document["r"][0]["_id"] for document in found}) > 1


@pytest.mark.parametrize(
    ("stages", "code"),
    [
        ([*BULKY, {"$facet": {"all": []}}], 4031700),
        ([{"$documents": [{}]}, {"$lookup": {"as": "r", "pipeline": BULKY}}], 4568),
        ([BULKY[0], *[{"$skip": 0}] * 1000], 7749501),
    ],
)
def test_limits_are_enforced(client, stages, code):
    with pytest.raises(OperationFailure) as failure:
        client.db.aggregate(stages)
    assert failure.value.code == code


def test_a_lookup_that_is_unwound_has_no_size_limit(client):
    lookup = {"$lookup": {"as": "r", "pipeline": BULKY}}
    stages = [{"$documents": [{}]}, lookup, {"$unwind": "$r"}, {"$count": "n"}]
    assert list(client.db.aggregate(stages)) == [{"n": 2000}]


def test_a_failed_out_leaves_nothing_behind(db):
    with pytest.raises(OperationFailure):
        db.c.aggregate([{"$set": {"_id": {"$min": ["$_id", 900]}}}, {"$out": "o"}])
    assert db.list_collection_names() == ["c"]


def test_a_merge_reads_at_its_snapshot_and_writes_to_the_present(db):
    then = db.command("insert", "c", documents=[{"_id": -1}])["operationTime"]
    db.c.delete_many({})
    db.copy.insert_one({"_id": -1, "kept": True})
    at = {"level": "snapshot", "atClusterTime": then}
    db.command("aggregate", "c", pipeline=[{"$merge": "copy"}], cursor={}, readConcern=at)
    assert db.copy.count_documents({}) == 1001
    assert db.copy.find_one({"_id": -1})["kept"]


def test_a_merge_shows_in_change_streams(db):
    db.o.insert_one({"_id": 0})
    with db.o.watch() as stream:
        db.c.aggregate([{"$limit": 2}, {"$merge": "o"}])
        assert [stream.next()["operationType"] for _ in range(2)] == ["update", "insert"]
