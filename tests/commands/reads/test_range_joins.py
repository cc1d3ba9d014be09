"""A `$lookup` with an indexed `$expr` range reads that range, and not the whole collection."""

import pytest

from mongoemu_storage.collection import Collection

FROM = {"$gte": ["$at", "$$at"]}
BEFORE = {"$lt": ["$at", {"$add": ["$$at", 2]}]}
COUNT = 1000


@pytest.mark.parametrize(
    ("index", "conditions", "stages"),
    [
        (["at"], [FROM, BEFORE], []),
        (["at"], [FROM], [{"$sort": {"at": 1}}, {"$limit": 2}]),
        (["kind", "at"], [{"$eq": ["$kind", "$$kind"]}, FROM, BEFORE], []),
    ],
)
def test_each_document_reads_few_others(client, monkeypatch, index, conditions, stages):
    collection, counts, read_index = client.test.c, [], Collection.read_index
    collection.create_index(index)
    collection.insert_many([{"at": n, "kind": 0} for n in range(COUNT)])

    def counted(*arguments):
        found = read_index(*arguments)
        counts.append(len(found[0]))
        return found

    monkeypatch.setattr(Collection, "read_index", counted)
    inner = [{"$match": {"$expr": {"$and": conditions}}}, *stages]
    lookup = {"from": "c", "let": {"at": "$at", "kind": "$kind"}, "pipeline": inner, "as": "r"}
    rows = collection.aggregate([{"$lookup": lookup}])
    found = [[each["at"] for each in row["r"]] for row in rows]
    assert found == [list(range(n, min(n + 2, COUNT))) for n in range(COUNT)]
    assert len(counts) >= COUNT and max(counts) <= 32
