"""Fail points and step-downs. The expected replies are those of mongod 8.0."""

from uuid import uuid4

import pytest
from bson import Binary, Int64

from tests.compat.client import Client

INSERT = {"insert": "c", "documents": [{}]}
RETRYABLE = {"lsid": {"id": Binary.from_uuid(uuid4())}, "txnNumber": Int64(1)}
ONCE = {"times": 1}


def configure(client, mode, name="failCommand", **data):
    return client.run({"configureFailPoint": name, "mode": mode, "data": data}, "admin")


@pytest.mark.parametrize(
    ("mode", "failures"),
    [
        ("off", [0, 0, 0]),
        ("alwaysOn", [1, 1, 1]),
        ({"times": 2}, [1, 1, 0]),
        ({"skip": 1}, [0, 1, 1]),
        ({"activationProbability": 0}, [0, 0, 0]),
        ({"activationProbability": 1}, [1, 1, 1]),
    ],
)
def test_modes(bare, mode, failures):
    configure(bare, mode, failCommands=["ismaster"], errorCode=2)
    assert bare.run({"hello": 1})["ok"]
    assert [1 - bare.run({"isMaster": 1})["ok"] for _ in failures] == failures
    assert configure(bare, "off")["count"] == sum(failures)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"errorCode": 91}, {"errorLabels": ["RetryableWriteError"], "topologyVersion": None}),
        ({"errorCode": 91, "errorLabels": []}, {"code": 91, "errorLabels": None}),
        ({"errorCode": 121, "errorExtraInfo": {"errInfo": {"a": 1}}}, {"errInfo": {"a": 1}}),
        ({"writeConcernError": {"code": 91}}, {"n": 1, "errorLabels": ["RetryableWriteError"]}),
        ({"blockConnection": True}, {"code": 72}),
        ({"blockConnection": True, "blockTimeMS": 1}, {"n": 1}),
        ({"errorCode": 2, "namespace": "test.c", "threadName": "conn1"}, {"code": 2}),
        ({"errorCode": 2, "namespace": "test"}, {"n": 1}),
        ({"errorCode": 2, "appName": "other"}, {"n": 1}),
    ],
)
def test_fields_of_fail_command(bare, data, expected):
    configure(bare, ONCE, failCommands=["insert"], **data)
    reply = bare.run({**INSERT, **RETRYABLE})
    assert {name: reply.get(name) for name in expected} == expected


def test_an_app_name_is_matched_in_the_first_hello(server, bare):
    configure(bare, ONCE, failCommands=["hello"], appName="mine", closeConnection=True)
    with Client(server.port) as mine, pytest.raises(ConnectionError):
        mine.run({"hello": 1, "client": {"application": {"name": "mine"}}})


@pytest.mark.parametrize(("data", "stored"), [({}, 1), ({"failBeforeCommitExceptionCode": 1}, 0)])
def test_a_retryable_write_loses_its_connection(server, bare, data, stored):
    configure(bare, ONCE, "onPrimaryTransactionalWrite", **data)
    with Client(server.port) as writer, pytest.raises(ConnectionError):
        writer.run({**INSERT, **RETRYABLE})
    assert bare.run({"count": "c"})["n"] == stored
    assert bare.run({**INSERT, **RETRYABLE})["n"] == bare.run({"count": "c"})["n"] == 1


def test_large_inserts_commit_in_groups_of_256_kilobytes(server, bare):
    configure(bare, {"skip": 1}, "onPrimaryTransactionalWrite", failBeforeCommitExceptionCode=1)
    documents = [{"text": "x" * 100_000}] * 5
    with Client(server.port) as writer, pytest.raises(ConnectionError):
        writer.run({**INSERT, **RETRYABLE, "documents": documents})
    assert bare.run({"count": "c"})["n"] == 3


def test_a_failed_checkout_ends_a_stream_resumably(bare):
    stream = bare.run({"aggregate": "c", "pipeline": [{"$changeStream": {}}], "cursor": {}})
    get_more = {"getMore": stream["cursor"]["id"], "collection": "c"}
    configure(bare, ONCE, "failGetMoreAfterCursorCheckout", errorCode=6)
    assert bare.run(get_more)["errorLabels"] == ["ResumableChangeStreamError"]
    assert bare.run(get_more)["code"] == 43


def test_time_limits_always_or_never_run_out(bare):
    configure(bare, "alwaysOn", "maxTimeAlwaysTimeOut")
    assert bare.run({"find": "c", "maxTimeMS": 60_000})["code"] == 50
    assert bare.run({"find": "c"})["ok"]
    configure(bare, "alwaysOn", "maxTimeNeverTimeOut")
    configure(bare, ONCE, failCommands=["find"], blockConnection=True, blockTimeMS=3)
    assert bare.run({"find": "c", "maxTimeMS": 1})["ok"]


def test_other_fail_points_are_refused_by_name(bare):
    assert configure(bare, "off", "hangSomewhere")["errmsg"].startswith("hangSomewhere not found")


@pytest.mark.parametrize("ending", [{"replSetFreeze": 0}, {"emuAdvanceClock": 61}, {"emuReset": 1}])
def test_a_node_that_steps_down_is_elected_again(bare, ending):
    assert bare.run({"replSetStepDown": 60}, "admin")["code"] == 262
    assert bare.run({"replSetStepDown": 60, "force": True}, "admin")["ok"]
    assert bare.run(INSERT)["code"] == 10107
    assert bare.run({"find": "c"})["code"] == 13435
    assert bare.run({"find": "c", "$readPreference": {"mode": "nearest"}})["ok"]
    assert bare.run({"replSetStepUp": 1}, "admin")["code"] == 125
    assert bare.run(ending, "admin")["ok"]
    assert bare.run(INSERT)["n"] == 1
