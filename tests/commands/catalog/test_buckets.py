from datetime import datetime

import pymongo
import pytest
from pymongo.errors import BulkWriteError

import mongoemu


def test_buckets_are_restored_once_also_across_a_restart(tmp_path):
    same = {"t": datetime(2024, 1, 1), "v": 1}
    with mongoemu.Server(dbpath=tmp_path) as server, pymongo.MongoClient(server.uri) as client:
        for name in "ab":
            client.db.create_collection(name, timeseries={"timeField": "t"})
        client.db.command("insert", "a", documents=[same] * 2000)
        buckets = list(client.db["system.buckets.a"].find())
        client.db["system.buckets.b"].insert_many(reversed(buckets))
    with mongoemu.Server(dbpath=tmp_path) as server, pymongo.MongoClient(server.uri) as client:
        for name in "ab":
            with pytest.raises(BulkWriteError) as raised:
                client.db[f"system.buckets.{name}"].insert_many(buckets, ordered=False)
            assert [error["code"] for error in raised.value.details["writeErrors"]] == [11000] * 2
            assert client.db[name].count_documents({}) == 2000
