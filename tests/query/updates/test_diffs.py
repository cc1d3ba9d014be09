"""The diffs are those that mongod 8.0 wrote to its oplog for the same updates."""

import pytest

from mongoemu.query.context import Context
from mongoemu.query.filters import compile_filter
from mongoemu.query.updates import compile_update
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.errors import MongoError
from tests.compat.notation import show

LONG = "x" * 40
DOCUMENT = {"_id": 1, "a": 1, "b": 2, "o": {"x": 1, "s": LONG}, "r": [1, 2, LONG], "e": []}


def in_array(**changes):
    return {"sr": {"a": True, **changes}}


DIFFS = [
    (
        {"$set": {"o.x": 2, "n.m": 1}, "$inc": {"a": 1}, "$unset": {"b": 1}},
        {"d": {"b": False}, "u": {"a": 2}, "i": {"n": {"m": 1}}, "so": {"u": {"x": 2}}},
    ),
    ({"$set": {"r.5.x": 1}, "$unset": {"r.0": 1}}, in_array(u0=None, u5={"x": 1})),
    ({"$push": {"r": {"$each": [7, 8]}}}, in_array(u3=7, u4=8)),
    ({"$push": {"r": {"$each": [7], "$position": 3}}}, {"u": {"r": [1, 2, LONG, 7]}}),
    ({"$push": {"e": 7}}, {"u": {"e": [7]}}),
    ({"$addToSet": {"e": 7}}, {"se": {"a": True, "u0": 7}}),
    ({"$pop": {"r": 1}}, {"u": {"r": [1, 2]}}),
    ({"$set": {"r.$[]": 0}}, {"u": {"r": [0, 0, 0]}}),
    ({"$max": {"r.$[]": 2}}, in_array(u0=2)),
    ({"$rename": {"a": "z", "b": "y"}}, {"d": {"b": False, "a": False}, "i": {"y": 2, "z": 1}}),
    ([{"$set": {"o.x": 2, "n": 1}}], {"i": {"n": 1}, "so": {"u": {"x": 2}}}),
    ([{"$set": {"r": [1, 3, LONG, 4]}}], in_array(u1=3, u3=4)),
    ([{"$set": {"r": [1, 2]}}], {"sr": {"a": True, "l": 2}}),
    ([{"$unset": ["a", "e"]}], {"d": {"e": False, "a": False}}),
    ([{"$project": {"a": 1}}], None),
    ({"a": 1}, None),
]


def apply(spec, document):
    context = Context(None, Namespace("db", "c"))
    return compile_update(spec, context, compile_filter({}, context)).apply(document)


@pytest.mark.parametrize(("spec", "diff"), DIFFS)
def test_diff_is_mongods_and_the_old_document_is_untouched(spec, diff):
    before = show(DOCUMENT)
    assert show(apply(spec, DOCUMENT)[1]) == show(diff)
    assert show(DOCUMENT) == before


def test_only_the_changed_path_is_copied():
    result, _ = apply({"$set": {"o.x": 2}}, DOCUMENT)
    assert result["o"] is not DOCUMENT["o"]
    assert result["r"] is DOCUMENT["r"]


@pytest.mark.parametrize("spec", [{"$set": {"o.x": 1}}, [{"$set": {"a": 1}}], dict(DOCUMENT)])
def test_no_change_gives_the_same_object(spec):
    assert apply(spec, DOCUMENT)[0] is DOCUMENT


@pytest.mark.parametrize("fields", [{"r.$[].1400000": 1}, {"r.$[]": "x" * 1_000_000}])
def test_runaway_growth_stops_before_it_fills_the_memory(fields):
    with pytest.raises(MongoError, match="larger than 16777216"):
        apply({"$set": fields}, {"r": [[]] * 100_000})
