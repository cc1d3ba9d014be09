"""A command that fits a template is checked only in part, and must still be refused as before."""

import pytest
from bson import Binary, Int64

from mongoemu_storage.values.types import RepeatedName

SESSION = {"id": Binary(bytes(16), 4)}
OFTEN = range(1, 25)

# A command for a number, a number that is refused, and the error's code.
REFUSED = {
    "limit": (lambda n: {"find": "c", "limit": n}, -1, 2),
    "collection": (lambda n: {"find": "c\0" if n < 0 else f"{n:02}"}, -1, 73),
    "time limit": (lambda n: {"find": "c", "maxTimeMS": n * 100_000}, -1, 2),
    "write concern": (
        lambda n: {"insert": "c", "documents": [{}], "writeConcern": {"w": 1, "wtimeout": n * 1.0}},
        2**40,
        9,
    ),
    "txnNumber": (
        lambda n: {"insert": "c", "documents": [{}], "lsid": SESSION, "txnNumber": Int64(n)},
        -1,
        72,
    ),
}


@pytest.mark.parametrize(("make", "wrong", "code"), REFUSED.values(), ids=REFUSED)
def test_a_wrong_value_is_refused_after_many_right_ones(bare, make, wrong, code):
    first = bare.run(make(wrong), "db")
    assert all(bare.run(make(n), "db")["ok"] for n in OFTEN)
    later = bare.run(make(wrong), "db")
    assert (later["code"], later["errmsg"]) == (code, first["errmsg"])


@pytest.mark.parametrize("concern", [{"w": 2}, {"w": "majority", "wtimeout": Int64(-(2**62))}])
def test_a_write_concern_that_cannot_be_met_is_reported_each_time(bare, concern):
    for _ in OFTEN:
        reply = bare.run({"insert": "c", "documents": [{}], "writeConcern": concern}, "db")
        assert "writeConcernError" in reply


def test_a_field_that_follows_a_null_of_its_name_keeps_its_value(bare):
    bare.run({"insert": "c", "documents": [{}] * 30}, "db")
    for n in OFTEN:
        reply = bare.run({"find": "c", "limit": None, RepeatedName("limit"): n}, "db")
        assert len(reply["cursor"]["firstBatch"]) == n


def test_a_command_for_admin_is_refused_elsewhere(bare):
    assert all(bare.run({"listDatabases": 1}, "admin")["ok"] for _ in OFTEN)
    assert {bare.run({"listDatabases": 1}, "other")["code"] for _ in OFTEN} == {13}


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"setParameter": 1, "requireApiVersion": True}, 498870),
        ({"replSetStepDown": 600, "force": True}, 10107),
    ],
)
def test_the_servers_state_is_looked_at_each_time(bare, change, code):
    command = {"insert": "c", "documents": [{}]}
    assert all(bare.run(command, "db")["ok"] for _ in OFTEN)
    assert bare.run(change, "admin")["ok"]
    assert bare.run(command, "db")["code"] == code
