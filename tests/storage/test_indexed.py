import random

import pytest

from mongoemu.query.indexes import make_index
from mongoemu_storage.indexed import IndexedRecords
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import Record

NAME = Namespace("a", "c")
SPECS = [
    {"key": {"_id": 1}, "name": "_id_"},
    {"key": {"few": 1}, "name": "few"},
    {"key": {"tags": 1}, "name": "tags"},
    {"key": {"code": 1}, "name": "code", "unique": True},
]


def entries(records):
    return [(i.entries, i.read((-9,), (999,), False, None, 10**6)) for i in records.indexes]


@pytest.mark.parametrize("seed", range(3))
def test_a_batch_is_indexed_as_its_records_would_be_or_not_at_all(seed):
    seeded = random.Random(seed)
    batched, single = (IndexedRecords(tuple(make_index(s, NAME) for s in SPECS)) for _ in range(2))
    taken, outcomes = [], set()
    for first in range(1, 3000, 60):
        records = []
        for number in range(first, first + seeded.randrange(1, 60)):
            tags = seeded.sample(range(500), seeded.randrange(3))
            document = {"_id": number, "few": number % 3, "tags": tags}
            records.append(Record(number, b"", document | {"code": seeded.randrange(20_000)}))
        codes = taken + [record.document["code"] for record in records]
        outcomes.add(added := batched.add_batch(records))
        assert added == (len(set(codes)) == len(codes))
        for record in records if added else ():
            taken = codes
            single.put(record.id, record)
        assert entries(batched) == entries(single)
        assert list(batched.heap) == list(single.heap)
    assert outcomes == {True, False}
