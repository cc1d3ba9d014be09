"""A batch of inserts into a capped collection does what the same inserts do singly."""

import pytest


def history(bare, name, options, batches):
    """What stays in a new collection, and its oplog entries."""
    assert bare.run({"create": name, "capped": True, **options})["ok"]
    for batch in batches:
        bare.run({"insert": name, "documents": batch, "ordered": False})
    found = bare.run({"find": name, "showRecordId": True, "batchSize": 1000})["cursor"]
    query = {"find": "oplog.rs", "filter": {"ns": found["ns"]}, "batchSize": 10_000}
    entries = bare.run(query, "local")["cursor"]["firstBatch"]
    assert len({entry["ts"] for entry in entries}) == len(entries)
    return found["firstBatch"], [(entry["op"], entry["o"]["_id"]) for entry in entries]


@pytest.mark.parametrize("options", [{"size": 4096}, {"size": 10**6, "max": 7}])
@pytest.mark.parametrize("distinct_ids", [600, 200, 5])
def test_a_batch_evicts_and_logs_as_single_inserts_do(bare, options, distinct_ids):
    documents = [{"_id": n % distinct_ids, "text": "x" * (n % 11) ** 3} for n in range(600)]
    kept, logged = history(bare, "singly", options, [[each] for each in documents])
    assert kept and logged
    assert history(bare, "together", options, [documents]) == (kept, logged)
