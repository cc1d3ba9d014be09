"""Tests as an application would write them. They run on the fixtures' server, or on any other."""

import pytest
from pymongo.errors import DuplicateKeyError


@pytest.fixture(scope="module")
def stock(mongoemu_db):
    mongoemu_db.stock.insert_one({"_id": "tea", "left": 5})
    return mongoemu_db.stock


def order(db, number):
    def in_transaction(session):
        db.stock.update_one({"_id": "tea"}, {"$inc": {"left": -1}}, session=session)
        db.orders.insert_one({"_id": number, "item": "tea"}, session=session)

    with db.client.start_session() as session:
        session.with_transaction(in_transaction)


def test_an_order_is_announced(stock, mongoemu_db):
    with stock.watch() as changes:
        order(mongoemu_db, 1)
        assert changes.next()["updateDescription"]["updatedFields"] == {"left": 4}


def test_a_repeated_order_takes_no_stock(stock, mongoemu_db):
    order(mongoemu_db, 1)
    with pytest.raises(DuplicateKeyError):
        order(mongoemu_db, 1)
    assert stock.find_one()["left"] == 4
