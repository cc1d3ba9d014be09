"""What connectors and exporters read and set."""

import pytest
from pymongo.errors import OperationFailure

from mongoemu.node.limits import machine
from tests.storage.disk.test_restart import opened

MB = 1024 * 1024


@pytest.fixture
def client():
    with opened(None) as client:
        yield client


def test_diagnostic_data_holds_the_current_reports(client):
    client.db.c.insert_many([{}, {}])
    data = client.admin.command("getDiagnosticData")["data"]
    assert data["serverStatus"]["opcounters"]["insert"] == 2
    assert data["replSetGetStatus"]["myState"] == 1
    entries = len(list(client.local["oplog.rs"].find()))
    assert data["local.oplog.rs.stats"]["storageStats"]["count"] == entries


def test_latency_histograms_account_for_every_operation(client):
    client.db.c.insert_one({})
    for _ in range(5):
        client.db.c.find_one()
    (report,) = client.db.c.aggregate([{"$collStats": {"latencyStats": {"histograms": True}}}])
    for group, count in {"reads": 5, "writes": 1, "transactions": 0}.items():
        latency = report["latencyStats"][group]
        assert sum(bucket["count"] for bucket in latency["histogram"]) == latency["ops"] == count
        least = sum(bucket["count"] * bucket["micros"] for bucket in latency["histogram"])
        assert least <= latency["latency"] <= 2 * (least + count)


@pytest.mark.parametrize(("memory", "size"), [(64_000 * MB, 1000 * MB), (4000 * MB, 500 * MB)])
def test_the_oplogs_new_size_fits_the_memory_and_outlasts_a_restart(
    tmp_path, monkeypatch, memory, size
):
    monkeypatch.setattr(machine, "memory_bytes", lambda: memory)
    with opened(tmp_path) as client:
        client.admin.command("replSetResizeOplog", size=1000)
        assert client.local.command("collStats", "oplog.rs")["maxSize"] == size
    with opened(tmp_path) as client:
        assert client.local.command("collStats", "oplog.rs")["maxSize"] == size


def test_change_stream_options_expire_images(client):
    options = {"preAndPostImages": {"expireAfterSeconds": 100}}
    client.admin.command("setClusterParameter", {"changeStreamOptions": options})
    (shown,) = client.admin.command("getClusterParameter", "changeStreamOptions")[
        "clusterParameters"
    ]
    assert shown["preAndPostImages"] == options["preAndPostImages"]
    collection = client.db.create_collection("c", changeStreamPreAndPostImages={"enabled": True})
    collection.insert_one({"_id": 1})
    early, late = (collection.watch(full_document_before_change="required") for _ in range(2))
    collection.delete_one({})
    assert early.next()["fullDocumentBeforeChange"] == {"_id": 1}
    early.close()
    client.admin.command("emuAdvanceClock", 101)
    with pytest.raises(OperationFailure) as failure:
        late.next()
    assert failure.value.code == 47
