"""Data that a later version has stored, opened under an earlier one."""

from contextlib import contextmanager

import pymongo
import pytest
from pymongo.errors import OperationFailure

import mongoemu

PLACE = {"type": "Point", "coordinates": [1, 2]}
NEAR = {"at": {"$near": {"$geometry": PLACE}}}


@contextmanager
def opened(folder, version):
    with (
        mongoemu.Server(dbpath=folder, server_version=version) as server,
        pymongo.MongoClient(server.uri) as client,
    ):
        yield client.shop


def refusal(what):
    return pytest.raises(OperationFailure, match=f"the stored {what} cannot be used .* MongoDB 7.0")


@pytest.fixture
def folder(tmp_path):
    with opened(tmp_path, "8.3") as db:
        db.create_collection("orders", validator={"$expr": {"$not": {"$toUUID": "$none"}}})
        db.create_collection("logged", validator={"a": 1}, validationAction="errorAndLog")
        db.create_collection("ids", viewOn="orders", pipeline=[{"$set": {"u": {"$toUUID": "$u"}}}])
        db.places.create_index([("at", "2dsphere")])
        db.orders.insert_one({"_id": 1})
        db.places.insert_one({"_id": 1, "at": PLACE})
    return tmp_path


def test_what_the_version_lacks_is_named_and_nothing_is_lost(folder):
    with opened(folder, "8.3") as db:
        before = list(db.list_collections()), db.places.index_information()
    with opened(folder, "7.0") as db:
        assert list(db.orders.find()) == [{"_id": 1}]
        for name in ("orders", "logged"):
            with refusal(f"validator of shop.{name}"):
                db[name].insert_one({"a": 1})
        with refusal("view shop.ids"):
            db.ids.find_one()
        with refusal("index at_2dsphere"):
            db.places.find_one(NEAR)
        db.places.insert_one({"_id": 2, "at": PLACE})
    with opened(folder, "8.3") as db:
        assert (list(db.list_collections()), db.places.index_information()) == before
        assert list(db.ids.find()) == [{"_id": 1, "u": None}]
        assert len(list(db.places.find(NEAR))) == 2


def test_what_the_version_lacks_can_be_replaced(folder):
    with opened(folder, "7.0") as db:
        db.command("collMod", "orders", validator={})
        db.command("collMod", "ids", viewOn="orders", pipeline=[])
        db.places.drop_indexes()
        db.places.create_index([("at", "2dsphere")])
        db.orders.insert_one({"_id": 2})
        assert db.ids.count_documents({}) == 2
        assert db.places.find_one(NEAR)["_id"] == 1
