"""Orders and transfers without transactions: findAndModify, $isolated and a two-phase commit."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pymongo

import mongoemu

CLIENTS = 8
ORDER = {"id": 3, "total": 6000, "date": "20160110"}


def open_account(accounts):
    accounts.drop()
    accounts.insert_one({"user": "mark", "balance": 10000, "orders": [{"id": 1}, {"id": 2}]})


def at_once(action):
    """Run `action(barrier)` on many threads; give how many of them ordered."""
    barrier = threading.Barrier(CLIENTS)
    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(action, [barrier] * CLIENTS))


def report(title, placed, accounts):
    account = accounts.find_one()
    print(
        f"{title}: {placed} placed, balance {account['balance']}, {len(account['orders'])} orders"
    )


def guarded_order(accounts):
    def order(barrier):
        barrier.wait()
        before = accounts.find_one_and_update(
            {"user": "mark", "balance": {"$gt": 6000}},
            {"$set": {"balance": 4000}, "$push": {"orders": ORDER}},
        )
        return before is not None

    open_account(accounts)
    report("findAndModify", at_once(order), accounts)


def read_then_write(accounts):
    def order(barrier):
        enough = accounts.find_one({"user": "mark"})["balance"] > 6000
        barrier.wait()  # everyone has read before anyone writes
        if enough:
            accounts.update_one(
                {"user": "mark"}, {"$inc": {"balance": -6000}, "$push": {"orders": ORDER}}
            )
        return enough

    open_account(accounts)
    report("read, then write", at_once(order), accounts)


def raise_prices(prices, query):
    """Whether another client saw any of ten raises half done."""
    prices.drop()
    prices.insert_many({"_id": n, "price": 1} for n in range(20_000))
    ends = {"_id": {"$in": [0, 19_999]}}
    with ThreadPoolExecutor(1) as pool:
        raises = [pool.submit(prices.update_many, query, {"$inc": {"price": 1}}) for _ in range(10)]
        seen = set()
        while not raises[-1].done():
            seen.add(len(prices.distinct("price", ends)))
    return 2 in seen


def transfer_steps(db, t):
    """Each step may be run again, so recovery just goes on from the stored state."""

    def move_to(state):
        return lambda: db.transfers.update_one({"_id": t["_id"]}, {"$set": {"state": state}})

    def apply(name, amount):
        return lambda: db.accounts.update_one(
            {"name": name, "pendingTransactions": {"$ne": t["_id"]}},
            {"$inc": {"balance": amount}, "$push": {"pendingTransactions": t["_id"]}},
        )

    def clear(name):
        return lambda: db.accounts.update_one(
            {"name": name}, {"$pull": {"pendingTransactions": t["_id"]}}
        )

    return [
        ("initial", move_to("pending")),
        ("pending", apply(t["source"], -t["value"])),
        ("pending", apply(t["destination"], t["value"])),
        ("pending", move_to("committed")),
        ("committed", clear(t["source"])),
        ("committed", clear(t["destination"])),
        ("committed", move_to("done")),
    ]


def two_phase_commit(db, stop_after):
    db.accounts.drop()
    db.accounts.insert_many({"name": n, "balance": 1000, "pendingTransactions": []} for n in "AB")
    t = {"source": "A", "destination": "B", "value": 100, "state": "initial"}
    db.transfers.insert_one(t)
    steps = transfer_steps(db, t)
    for _, step in steps[:stop_after]:
        step()
    for state, step in steps:  # recovery
        if db.transfers.find_one({"_id": t["_id"]})["state"] == state:
            step()
    return tuple(account["balance"] for account in db.accounts.find())


with mongoemu.Server() as server, pymongo.MongoClient(server.uri) as client:
    bank = client.bank
    guarded_order(bank.accounts)
    read_then_write(bank.accounts)
    print("seen half done without $isolated:", raise_prices(bank.prices, {}))
    print("seen half done with $isolated:", raise_prices(bank.prices, {"$isolated": 1}))
    print("two-phase commit, stopped at each step:", {two_phase_commit(bank, n) for n in range(8)})
