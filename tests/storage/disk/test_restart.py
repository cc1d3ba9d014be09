import shutil
import uuid
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pymongo
import pytest
from bson import Binary, Int64

import mongoemu
from mongoemu_storage.catalog import Catalog
from tests.compat.client import Client

SESSION = {"id": Binary(uuid.UUID(int=7).bytes, 4)}
RETRIED = {
    "findAndModify": "orders",
    "query": {"_id": 2},
    "update": {"$inc": {"total": 1}},
    "lsid": SESSION,
    "txnNumber": Int64(3),
}


@contextmanager
def opened(folder, **options):
    with (
        mongoemu.Server(dbpath=folder, **options) as server,
        pymongo.MongoClient(server.uri) as client,
    ):
        client.server_port = server.port
        yield client


def fill(client):
    """This wrote the stored fixture; what it does must stay as it is."""
    db = client.shop
    db.create_collection("orders", validator={"total": {"$gte": 0}})
    db.orders.create_index("code", unique=True, sparse=True)
    db.orders.insert_many([{"_id": n, "code": f"c{n}", "total": n} for n in (3, 1, 2, 4)])
    db.orders.delete_one({"_id": 4})
    with client.start_session() as session, session.start_transaction():
        db.orders.update_one({"_id": 1}, {"$set": {"paid": True}}, session=session)
        client.books.draft.insert_one({"_id": "entry"}, session=session)
    client.books.draft.rename("ledger")
    db.create_collection("paid", viewOn="orders", pipeline=[{"$match": {"paid": True}}])
    db.gone.insert_one({})
    db.gone.drop()
    with Client(client.server_port) as bare:
        bare.run(RETRIED, "shop")


def check_filled(client):
    db = client.shop
    assert [(o["_id"], o["total"]) for o in db.orders.find()] == [(3, 3), (1, 1), (2, 3)]
    assert [order["_id"] for order in db.paid.find()] == [1]
    assert list(client.books.ledger.find()) == [{"_id": "entry"}]
    assert "gone" not in db.list_collection_names()
    with pytest.raises(pymongo.errors.DuplicateKeyError):
        db.orders.insert_one({"code": "c1", "total": 0})
    with pytest.raises(pymongo.errors.WriteError, match="failed validation"):
        db.orders.insert_one({"total": -1})
    with Client(client.server_port) as bare:
        assert bare.run(RETRIED, "shop")["value"] == {"_id": 2, "code": "c2", "total": 2}
    first = client.local["oplog.rs"].find_one({"ns": "shop.$cmd", "o.createIndexes": "orders"})
    with db.orders.watch(start_at_operation_time=first["ts"]) as stream:
        events = [next(stream) for _ in range(7)]
    assert [event["operationType"] for event in events] == [
        *["insert"] * 4,
        "delete",
        *["update"] * 2,
    ]
    assert events[5]["updateDescription"]["updatedFields"] == {"paid": True}
    assert "txnNumber" in events[5]


def test_everything_is_there_after_each_restart(tmp_path):
    with opened(tmp_path) as client:
        fill(client)
    for _ in range(2):
        with opened(tmp_path) as client:
            check_filled(client)


def test_the_stored_database_of_format_1_opens(tmp_path):
    shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "data")
    with opened(tmp_path / "data") as client:
        check_filled(client)


@pytest.mark.parametrize(
    ("validator", "takes_writes"), [({"$sampleRate": 1}, True), ({"$unknown": 1}, False)]
)
def test_a_stored_validator_that_create_would_refuse_leaves_the_data_readable(
    tmp_path, monkeypatch, validator, takes_writes
):
    with monkeypatch.context() as patch, opened(tmp_path) as client:
        patch.setattr("mongoemu.execution.catalog.collection_options.check_rules", lambda *_: None)
        client.db.create_collection("c", validator=validator)
        client.db.c.insert_one({"_id": 1}, bypass_document_validation=True)
    with opened(tmp_path) as client:
        with nullcontext() if takes_writes else pytest.raises(pymongo.errors.OperationFailure):
            client.db.c.insert_one({"_id": 2})
        assert client.db.c.count_documents({}) == 1 + takes_writes


def test_a_trimmed_log_resumes_what_it_kept_and_refuses_the_rest(tmp_path):
    with opened(tmp_path, oplogSize=0.2) as client:
        with client.db.c.watch() as stream:
            client.db.c.insert_one({"_id": -1})
            lost = next(stream)["_id"]
        for start in range(0, 6000, 300):
            client.db.c.insert_many({"_id": n} for n in range(start, start + 300))
        with client.db.c.watch() as stream:
            client.db.c.insert_many([{"_id": "a"}, {"_id": "b"}])
            kept = next(stream)["_id"]
    with opened(tmp_path, oplogSize=0.2) as client:
        assert client.db.c.estimated_document_count() == 6003
        assert next(client.db.c.watch(resume_after=kept))["documentKey"] == {"_id": "b"}
        with pytest.raises(pymongo.errors.OperationFailure) as failure:
            next(client.db.c.watch(resume_after=lost))
        assert failure.value.code == 286


def test_replaced_and_recreated_collections_keep_only_their_own_documents(tmp_path):
    with opened(tmp_path) as client:
        db = client.db
        db.a.insert_one({"_id": "a"})
        db.b.insert_many([{"_id": "b"}, {"_id": "b2"}])
        db.a.rename("b", dropTarget=True)
        db.a.insert_one({"_id": "new"})
        db.b.aggregate([{"$set": {"copied": True}}, {"$out": "a"}])
    with opened(tmp_path) as client:
        assert sorted(client.db.list_collection_names()) == ["a", "b"]
        assert list(client.db.a.find()) == [{"_id": "a", "copied": True}]
        assert list(client.db.b.find()) == [{"_id": "a"}]


def test_a_copy_that_a_kill_left_unfinished_is_dropped(tmp_path, monkeypatch):
    with opened(tmp_path) as client, monkeypatch.context() as killed:
        client.shop.orders.insert_one({})
        for step in ("rename", "drop"):
            killed.setattr(Catalog, step, lambda *_: None)
        client.shop.command("convertToCapped", "orders", size=100)
        assert len(client.shop.list_collection_names()) == 2
    with opened(tmp_path) as client:
        assert client.shop.list_collection_names() == ["orders"]
