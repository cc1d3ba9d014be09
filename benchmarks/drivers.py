"""Through pymongo and motor, whose own time is most of what is measured."""

import asyncio
import random
import threading
from contextlib import ExitStack
from queue import SimpleQueue

import pymongo
from motor.motor_asyncio import AsyncIOMotorClient

from benchmarks.documents import order, orders
from benchmarks.measuring import DB, Work, both_servers, compare

CALLS, ROUNDS, SIZE = 100, 9, 2000


def small_test(client, name):
    db = client[name]
    db.orders.create_index("code", unique=True)
    db.orders.create_index([("customer", 1), ("placed", -1)])
    db.orders.insert_many(orders(20))
    assert db.orders.find_one({"code": "order-00000007"})["_id"] == 7
    db.orders.update_one({"_id": 3}, {"$set": {"state": "late"}})
    assert db.orders.count_documents({"state": "late"}) == 1
    list(db.orders.find().sort("total").limit(5))
    client.drop_database(name)


def transaction(client, seeded):
    def transfer(session):
        for amount in (-1, 1):
            account = {"_id": seeded.randrange(SIZE)}
            client[DB].c.update_one(account, {"$inc": {"total": amount}}, session=session)

    with client.start_session() as session:
        session.with_transaction(transfer)


CALLS_THROUGH_PYMONGO = {
    "insert": lambda client, r: client[DB].new.insert_one(
        {**order(0, r), "_id": r.getrandbits(62)}
    ),
    "find by _id": lambda client, r: client[DB].c.find_one({"_id": r.randrange(SIZE)}),
    "update": lambda client, r: client[DB].c.update_one(
        {"_id": r.randrange(SIZE)}, {"$inc": {"total": 1}}
    ),
    "findAndModify": lambda client, r: client[DB].c.find_one_and_update(
        {"_id": r.randrange(SIZE)}, {"$inc": {"total": 1}}
    ),
    "two-write transaction": transaction,
}


def _repeated(name, call, calls):
    def prepare(client, number):
        seeded = random.Random(number)
        return lambda: [call(client, seeded) for _ in range(calls)]

    return Work(f"pymongo: {name}", prepare, calls)


def _write_to_event(clients, streams):
    """One stream sees the writes; the others wait on collections of their own."""

    def follow(stream, events):
        for event in stream:
            events.put(event)

    def prepare(side, _):
        client, events = side
        return lambda: [(client[DB].watched0.insert_one({}), events.get()) for _ in range(CALLS)]

    sides = [(client, SimpleQueue()) for client in clients]
    threads = []
    for client, events in sides:
        for number in range(streams):
            stream = (
                client[DB].create_collection(f"watched{number}").watch(max_await_time_ms=60_000)
            )
            threads.append(threading.Thread(target=follow, args=(stream, events)))
            threads[-1].start()
    try:
        return compare("driver", Work(_event_name(streams), prepare, CALLS), sides, ROUNDS)
    finally:
        for client in clients:
            for number in range(streams):
                client[DB][f"watched{number}"].drop()  # which ends its stream
        for thread in threads:
            thread.join()


def _event_name(streams):
    return f"pymongo: write to event, {streams} open"


def _through_motor(ports):
    async def read_and_write(client, seeded):
        for _ in range(CALLS):
            found = await client[DB].c.find_one({"_id": seeded.randrange(SIZE)})
            await client[DB].c.update_one({"_id": found["_id"]}, {"$inc": {"total": 1}})

    with asyncio.Runner() as runner:
        clients = [AsyncIOMotorClient(port=port, w=1) for port in ports]
        work = Work(
            "motor: find and update",
            lambda client, n: lambda: runner.run(read_and_write(client, random.Random(n))),
            CALLS,
        )
        row = compare("driver", work, clients, ROUNDS)
        for client in clients:
            client.close()
    return row


def measure(wanted):
    with both_servers() as ports, ExitStack() as stack:
        clients = [
            stack.enter_context(pymongo.MongoClient(port=p, w=1, maxPoolSize=None)) for p in ports
        ]
        for client in clients:
            client[DB].c.insert_many(orders(SIZE))
        works = [_repeated(name, call, CALLS) for name, call in CALLS_THROUGH_PYMONGO.items()]
        works.append(
            _repeated("a whole small test", lambda c, r: small_test(c, f"t{r.getrandbits(32)}"), 10)
        )
        for work in works:
            if wanted(work.name):
                yield compare("driver", work, clients, ROUNDS)
        for streams in (1, 100):
            if wanted(_event_name(streams)):
                yield _write_to_event(clients, streams)
        if wanted("motor: find and update"):
            yield _through_motor(ports)
