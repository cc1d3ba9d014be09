"""Where mongoemu must not follow mongod's slot-based engine: it corrupts some values."""

import pytest
from bson import Code, MaxKey, MinKey

from mongoemu_storage.values.types import Symbol
from tests.compat.notation import show

JOIN = {"$lookup": {"from": "c", "localField": "_id", "foreignField": "_id", "as": "joined"}}
RARE = [MinKey(), MaxKey(), Symbol("a"), Code("f")]


def aggregate(bare, document, *stages):
    bare.run({"drop": "c"}, "slots")
    bare.run({"insert": "c", "documents": [document]}, "slots")
    return bare.run({"aggregate": "c", "pipeline": list(stages), "cursor": {}}, "slots")


@pytest.mark.parametrize("value", RARE, ids=show)
def test_a_value_keeps_its_type_after_a_leading_group(bare, value):
    group = {"$group": {"_id": "$v", "last": {"$last": "$v"}, "all": {"$push": {"v": "$v"}}}}
    reply = aggregate(bare, {"v": value}, group, {"$set": {"z": 1}})
    expected = {"_id": value, "last": value, "all": [{"v": value}], "z": 1}
    assert show(reply["cursor"]["firstBatch"]) == show([expected])


@pytest.mark.parametrize("value", RARE, ids=show)
def test_a_value_keeps_its_type_after_a_leading_lookup(bare, value):
    document = {"_id": 1, "v": value}
    reply = aggregate(bare, document, JOIN, {"$set": {"z": 1}})
    assert show(reply["cursor"]["firstBatch"]) == show([{**document, "joined": [document], "z": 1}])


def test_min_key_can_name_the_default_bucket(bare):
    bucket = {"$bucket": {"groupBy": "$v", "boundaries": [5, 6], "default": MinKey()}}
    reply = aggregate(bare, {"v": 1}, bucket)
    assert show(reply["cursor"]["firstBatch"]) == show([{"_id": MinKey(), "count": 1}])
