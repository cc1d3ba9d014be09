"""What recorded cases cannot show: long inputs, limits, and how the work is paced."""

import random
from types import SimpleNamespace

import pytest
from bson import Int64, ObjectId

from mongoemu.query.chance import Chance
from mongoemu.query.context import Context
from mongoemu.query.pipeline.registry import find_stage
from mongoemu.query.pipeline.running import run_stages
from mongoemu.query.pipeline.stage import expanded, in_batches
from mongoemu.query.stages.series import densify
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from tests.compat.cases.groups import ACCUMULATORS
from tests.compat.notation import show


def started(name, spec, batches):
    stage = find_stage(name).compile(spec, Context(SimpleNamespace(chance=Chance()), None))
    return run_stages(expanded([stage]), iter(batches))


def run(name, spec, documents):
    return [result for batch in started(name, spec, in_batches(documents)) for result in batch]


def test_groups_of_all_lengths_give_what_each_gives_alone():
    rng = random.Random(1)
    keys = [0] * 40 + [1] * 4 + list(range(2, 40))
    documents = [{"_id": n, "k": rng.choice(keys), "a": rng.randrange(50)} for n in range(6000)]
    documents += [{"_id": -n, "k": 100 + n, "a": n / 7} for n in range(300)]
    spec = {"_id": "$k", **ACCUMULATORS, "all": {"$push": "$a"}, "set": {"$addToSet": "$a"}}
    together = run("$group", spec, documents)
    assert len(together) == 340
    for group in sorted(together, key=lambda group: group["_id"])[:43]:
        alone = run("$group", spec, [d for d in documents if d["k"] == group["_id"]])
        assert show(alone) == show([group])


def test_equal_keys_meet_whatever_else_their_batches_hold():
    oid = ObjectId(b"x" * 12)
    batches = [[1], [1.0], [Int64(1), True], ["a"], ["a", oid, None], [oid], [True]]
    documents = [[{"k": key} for key in batch] for batch in batches]
    results = started("$group", {"_id": "$k", "n": {"$sum": 1}}, documents)
    counts = [[group["_id"], group["n"]] for batch in results for group in batch]
    expected = [[None, 1], [1, 3], ["a", 2], [oid, 2], [True, 2]]
    assert sorted(map(show, counts)) == sorted(map(show, expected))


def test_a_group_yields_while_it_reads():
    source = iter([[{"a": 1}]] * 3)
    assert next(started("$group", {"_id": "$a"}, source)) == []
    assert len(list(source)) == 2


@pytest.mark.parametrize("name", ["$push", "$addToSet"])
def test_an_accumulator_holds_at_most_100_megabytes(name):
    text = "x" * 1_100_000
    documents = [{"a": [n, text]} for n in range(100)]
    with pytest.raises(MongoError, match="used too much memory") as caught:
        run("$group", {"_id": None, "all": {name: "$a"}}, documents)
    assert caught.value.code == codes.ExceededMemoryLimit


def test_a_wide_window_slides_over_a_long_partition():
    values = [n * 37 % 1009 for n in range(3000)]
    window = {"window": {"documents": [-1500, 0]}}
    output = {"sum": {"$sum": "$a", **window}, "max": {"$max": "$a", **window}}
    documents = [{"_id": n, "a": value} for n, value in enumerate(values)]
    results = run("$setWindowFields", {"sortBy": {"_id": 1}, "output": output}, documents)
    for row in range(0, 3000, 97):
        seen = values[max(0, row - 1500) : row + 1]
        assert (results[row]["sum"], results[row]["max"]) == (sum(seen), max(seen))


def test_densify_stops_at_its_limit_even_if_the_step_makes_no_progress(monkeypatch):
    monkeypatch.setattr(densify, "_MOST_GENERATED", 100)
    spec = {"field": "a", "range": {"step": 1.0, "bounds": [1e20, 2e20]}}
    with pytest.raises(MongoError, match="Generated 101 documents") as caught:
        run("$densify", spec, [])
    assert caught.value.code == 5897900
