"""What recorded cases cannot show: the batch path, the shape of the tree, and allowed features."""

import random
from itertools import compress
from math import inf, nan
from types import SimpleNamespace

import pytest

from mongoemu.query.chance import Chance
from mongoemu.query.context import Context
from mongoemu.query.filters import compile_element_filter, compile_filter
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import make_regex
from tests.compat.cases import filters as cases
from tests.compat.notation import show


def compiled(spec, **options):
    return compile_filter(spec, Context(SimpleNamespace(chance=Chance()), None), **options)


def columns(documents):
    """The documents together, and apart by the types that decide which fast path is taken."""
    by_type = {}
    for document in documents:
        value = document.get("a")
        elements = frozenset(map(type, value)) if type(value) is list else None
        by_type.setdefault((type(value), elements), []).append(document)
    return [documents, *by_type.values()]


def test_a_batch_selects_the_documents_that_match_one_by_one():
    specs = [{"a": condition} for condition in cases.CONDITIONS]
    specs += [{path: condition} for path in cases.PATHS for condition in cases.PATH_CONDITIONS]
    specs += [{"$nor": [{"a": {"$gt": 0, "$lt": 5}}, {"a.b": 1}]}]
    batches = columns(cases.EVERY_TYPE + cases.NESTED)
    for spec in specs:
        try:
            root = compiled(spec).root
        except MongoError:
            continue
        for batch in batches:
            assert root.mask(batch) == list(map(root.matches, batch)), show([spec, batch])


@pytest.mark.parametrize("operator", ["$lt", "$lte", "$gt", "$gte"])
def test_long_arrays_match_a_range_if_one_of_their_elements_does(operator):
    seeded = random.Random(operator)
    pools = [range(500), [1, 2.5, inf, -inf], [1, 2.5, nan], "abcé", [True, False], [1, "a", None]]
    for _ in range(300):
        pool = seeded.choice(pools)
        root = compiled({"a": {operator: seeded.choice(seeded.choice([pool, *pools]))}}).root
        arrays = [seeded.choices(pool, k=size) for size in [30, *seeded.choices([0, 1, 40], k=3)]]
        expected = [any(map(root.test, array)) for array in arrays]
        assert root.mask([{"a": array} for array in arrays]) == expected


def test_a_long_array_matches_at_the_same_position_as_a_short_one():
    padding = [0] * 50
    conditions = [{"a.b": condition} for condition in cases.PATH_CONDITIONS]
    for spec in [*conditions, {"a": {"$elemMatch": {"b": {"$gt": 0}}}}]:
        root = compiled(spec).root
        for short in (d for d in cases.NESTED if type(d.get("a")) is list):
            long = {"a": short["a"] + padding}
            assert root.matches(long) == root.matches(short), show([spec, short])
            assert root.array_position(long) == root.array_position(short), show([spec, short])


@pytest.mark.parametrize(
    ("spec", "parsed"),
    [
        ({"$comment": "x"}, {}),
        ({"a": {"$in": [2, 2.0]}}, {"a": {"$eq": 2}}),
        ({"a": {"$in": []}, "b": 1}, {"$alwaysFalse": 1}),
        ({"$or": [{"a": 2}, {"$or": [{"a": 1}]}]}, {"a": {"$in": [1, 2]}}),
        (
            {"$nor": [{"a": make_regex("x", "i")}]},
            {"a": {"$not": {"$regex": "x", "$options": "i"}}},
        ),
        (
            {"a": {"$ne": 1, "$gt": 0}, "$and": [{"b": 1}]},
            {"$and": [{"b": {"$eq": 1}}, {"a": {"$gt": 0}}, {"a": {"$not": {"$eq": 1}}}]},
        ),
    ],
)
def test_the_tree_is_normalized(spec, parsed):
    assert show(compiled(spec).root.serialize()) == show(parsed)


def test_equalities_are_those_that_every_match_has():
    spec = {"a": 1, "b": {"$gt": 1}, "$and": [{"c.d": {"$in": [2]}}], "$or": [{"e": 1}, {"f": 1}]}
    assert compiled(spec).equalities() == [("a", 1), ("c.d", 2)]


def test_a_context_can_forbid_an_operator_at_any_depth():
    with pytest.raises(MongoError, match=r"\$expr is not allowed in this context"):
        compiled({"$or": [{"$expr": "$a"}]}, allowed=frozenset())


@pytest.mark.parametrize(
    ("condition", "passing"),
    [(1, [1]), ({"$gte": 1}, [1, [1]]), ({"b": None}, [{}]), (make_regex("x", ""), ["x"])],
)
def test_an_element_filter_tests_values_or_their_fields(condition, passing):
    test = compile_element_filter(condition, Context(None, None))
    array = [1, [1], "x", {}, {"b": 1}]
    for times in (1, 10):
        assert list(compress(array * times, test(array * times))) == passing * times


def test_a_sample_rate_keeps_about_its_share():
    documents = [{}] * 10_000
    assert 2_000 < len(compiled({"$sampleRate": 0.25}).select(documents, documents)) < 3_000
