"""Results that are put together from bytes equal those that are encoded from documents."""

from datetime import datetime
from math import inf

import pytest
from bson import Binary, Code, Decimal128, Int64, MinKey, ObjectId, Regex, Timestamp

from mongoemu_storage.values import codec

COUNT = 700
VALUES = [
    *("", "é\0𝄞", "x" * 2000, "\x7f~\x1f", "\x04v\0", -1, Int64(1), -0.0, inf, True, None),
    *(ObjectId(), datetime(2024, 1, 1), Decimal128("1.0"), Binary(b"a", 5), b"\x7f~\x1f"),
    *(Timestamp(1, 2), Regex("a", "i"), Code("f"), Code("f", {"a": 1}), MinKey()),
    *({"a": 1, "_id": 2}, {"v": [1]}, [1, [2]]),
]


def results(bare, stored, command):
    assert bare.run({"insert": "c", "documents": stored})["n"] == len(stored)
    return codec.encode({"": bare.run(command)["cursor"]["firstBatch"]})


def projected(bare, stored, projection):
    return results(bare, stored, {"find": "c", "projection": projection, "batchSize": COUNT})


@pytest.mark.parametrize("value", VALUES, ids=range(len(VALUES)))
def test_an_inclusion_keeps_values_of_any_type(bare, value):
    kept = [{"_id": n, "o": {"b": value} if n % 5 else {}} for n in range(COUNT)]
    kept = [each | {"a": value} if each["_id"] % 3 else each for each in kept]
    stored = [each | {"o": each["o"] | {"c": 1}, "z": 1} for each in kept]
    assert projected(bare, stored, {"a": 1, "o.b": 1}) == codec.encode({"": kept})


def test_an_inclusion_keeps_each_documents_own_order(bare):
    kept = [{"a": 1, "b": 2} if n < COUNT - 1 else {"b": 2, "a": 1} for n in range(COUNT)]
    assert projected(bare, kept, {"_id": 0, "a": 1, "b": 1}) == codec.encode({"": kept})


@pytest.mark.parametrize("make_id", [int, str, lambda n: ObjectId()])
def test_excluding_the_id_leaves_a_nested_one(bare, make_id):
    kept = [{"o": {"_id": make_id(n)}, "text": "x" * 100} for n in range(COUNT)]
    stored = [{"_id": make_id(n), **each} for n, each in enumerate(kept)]
    assert projected(bare, stored, {"_id": 0}) == codec.encode({"": kept})


@pytest.mark.parametrize("value", VALUES, ids=range(len(VALUES)))
def test_unwind_leaves_each_element_in_the_place_of_its_array(bare, value):
    fields = [{"v": [value, value]}, {"v": []}, {}, {"v": None}, {"v": [value]}]
    stored = [{"_id": n, **fields[n % 5], "z": n} for n in range(COUNT)]
    expected = [each | {"v": element} for each in stored for element in each.get("v") or ()]
    command = {"aggregate": "c", "pipeline": [{"$unwind": "$v"}], "cursor": {"batchSize": COUNT}}
    assert results(bare, stored, command) == codec.encode({"": expected})


@pytest.mark.parametrize("nested", [1, ObjectId(bytes(12))])
def test_an_id_among_the_fields_is_moved_first(bare, nested):
    key, before, after = ObjectId(bytes(12)), {"o": {"_id": nested}}, {"__v": 0}
    found = projected(bare, [before | {"_id": key} | after], {})
    assert found == codec.encode({"": [{"_id": key} | before | after]})
