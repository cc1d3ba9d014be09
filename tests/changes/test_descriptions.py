"""What a `collMod` event says of the state before it."""

from mongoemu.changes.descriptions import state_before
from mongoemu_storage.log.entries import Change, Source
from mongoemu_storage.namespaces import Namespace


def test_it_has_the_old_values_of_the_index_options_that_were_changed():
    detail = {
        "change": {"index": {"name": "y", "expireAfterSeconds": 9, "hidden": True}},
        "previousIndexes": [
            {"key": {"x": 1}, "name": "x", "expireAfterSeconds": 1},
            {"key": {"y": 1}, "name": "y", "expireAfterSeconds": 5},
        ],
    }
    detail["indexes"] = [
        detail["previousIndexes"][0],
        {"key": {"y": 1}, "name": "y", "expireAfterSeconds": 9, "hidden": True},
    ]
    change = Change("modify", Source(Namespace("a", "c"), None, {}), detail=detail)
    assert state_before(change)["indexOptions"] == {"expireAfterSeconds": 5, "hidden": False}
