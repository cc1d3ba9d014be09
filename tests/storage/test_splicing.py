import random
from datetime import datetime

import pytest
from bson import Int64, ObjectId

from mongoemu_storage.values import codec
from mongoemu_storage.values.codec.splicing import NotFound, Splice
from mongoemu_storage.values.types import MISSING

VALUES = ["", "é", "x" * 300, 1, Int64(2), 0.5, None, b"a", ObjectId(), datetime(2024, 1, 1), [1]]
DECOYS = [{"a": 1}, {"_id": "x"}, "\x10a\0"]


@pytest.mark.parametrize("seed", range(4))
def test_spliced_fields_give_the_bytes_of_the_changed_documents(seed):
    seeded, spliced = random.Random(seed), 0
    for _ in range(150):
        values = seeded.sample(VALUES + DECOYS, seeded.choice([1, 2, 5]))
        documents, raws = [], []
        for _ in range(seeded.choice([1, 5, 60])):
            names = seeded.sample("abc", seeded.choice([2, 3]))
            document = {name: seeded.choice(values) for name in ["_id", *names]}
            times = seeded.choice([1, 1, 3])
            documents += [document.copy() for _ in range(times)]
            raws += [codec.encode(document)] * times
        splice = Splice(raws)
        try:
            for name in seeded.sample(["_id", "a", "b"], 2):
                old = [document.get(name, MISSING) for document in documents]
                new = None if MISSING in old else seeded.choices(values, k=len(old))
                splice.replace(name, old, new)
                for place, document in enumerate(documents):
                    document.pop(name, None) if new is None else document.update({name: new[place]})
        except NotFound:
            assert any(value in DECOYS for value in values)
            continue
        assert splice.documents() == list(map(codec.encode, documents))
        spliced += 1
    assert spliced > 75
