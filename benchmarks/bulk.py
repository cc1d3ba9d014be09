"""Work on whole collections of three sizes, on the wire."""

import random

from benchmarks.documents import CITIES, STATES, TAGS, customers, orders
from benchmarks.measuring import DB, Wire, Work, both_servers, compare, inserts

ROUNDS = {2_000: 15, 20_000: 7, 200_000: 3}


def find(query, **options):
    return {"find": "c", "filter": query, **options}


def aggregate(*stages):
    return {"aggregate": "c", "pipeline": list(stages), "cursor": {}}


READS = {
    "read all": lambda r: find({}),
    "scan, scalar": lambda r: find(
        {"state": r.choice(STATES), "total": {"$gt": r.uniform(950, 990)}}
    ),
    "scan, nested": lambda r: find({"address.city": r.choice(CITIES)}),
    "scan, array": lambda r: find(
        {"tags": r.choice(TAGS), "quantity": {"$lt": r.randrange(5, 15)}}
    ),
    "sort with limit": lambda r: find(
        {}, sort={"total": r.choice((1, -1))}, limit=r.randrange(10, 20)
    ),
    "$group": lambda r: aggregate(
        {
            "$group": {
                "_id": "$address.city",
                "n": {"$sum": r.randrange(1, 9)},
                "mean": {"$avg": "$total"},
            }
        }
    ),
    "$unwind": lambda r: aggregate(
        {"$unwind": "$tags"}, {"$group": {"_id": "$tags", "n": {"$sum": r.randrange(1, 9)}}}
    ),
    "$lookup": lambda r: aggregate(
        {"$match": {"state": r.choice(STATES)}},
        {
            "$lookup": {
                "from": "customers",
                "localField": "customer",
                "foreignField": "_id",
                "as": "by",
            }
        },
    ),
}


def _writes(size):
    def insert_many(wire, _):
        wire.run({"drop": "new"}, DB)
        return wire.sender(inserts("new", orders(size)))

    def build_index(wire, number):
        wire.run({"dropIndexes": "c", "index": "*"}, DB)
        key = {("total", "code", "customer")[number % 3]: 1}
        return wire.sender([{"createIndexes": "c", "indexes": [{"key": key, "name": "i"}]}])

    def update_many(wire, number):
        wire.run({"dropIndexes": "c", "index": "*"}, DB)
        change = {"q": {"state": STATES[number % 4]}, "u": {"$inc": {"quantity": 1}}, "multi": True}
        return wire.sender([{"update": "c", "updates": [change]}])

    return {"insert many": insert_many, "index build": build_index, "update many": update_many}


def reading(make):
    return lambda wire, number: wire.reader_of(make(random.Random(number)))


def measure(wanted):
    for size, rounds in ROUNDS.items():
        tasks = {name: reading(make) for name, make in READS.items()} | _writes(size)
        works = [Work(f"{name}, {size:,}", prepare) for name, prepare in tasks.items()]
        if works := [work for work in works if wanted(work.name)]:
            with both_servers() as ports:
                wires = [Wire(port) for port in ports]
                for wire in wires:
                    wire.load("c", orders(size))
                    wire.load("customers", customers())
                for work in works:
                    yield compare("bulk", work, wires, rounds)
