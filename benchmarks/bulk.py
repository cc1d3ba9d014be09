"""Work on whole collections of three sizes, on the wire."""

import random
from functools import partial

from benchmarks.documents import CITIES, STATES, TAGS, customers, orders
from benchmarks.measuring import DB, Wire, Work, both_servers, compare, inserts

ROUNDS = {2_000: 15, 20_000: 7, 200_000: 5}
# By default mongod 7.0 has no hash join. So this row stays out of the mean, and at one size.
_NESTED_LOOPS = "$lookup, not indexed (against nested loops)"


def find(query, **options):
    return {"find": "c", "filter": query, **options}


def aggregate(*stages):
    return {"aggregate": "c", "pipeline": list(stages), "cursor": {}}


def lookup(seeded, local, foreign):
    join = {"from": "customers", "localField": local, "foreignField": foreign, "as": "by"}
    return aggregate({"$match": {"state": seeded.choice(STATES)}}, {"$lookup": join})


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
    "$group, many groups": lambda r: aggregate(
        {"$group": {"_id": "$address.zip", r.choice(STATES): {"$sum": "$quantity"}}}
    ),
    "$unwind and $group": lambda r: aggregate(
        {"$unwind": "$tags"}, {"$group": {"_id": "$tags", "n": {"$sum": r.randrange(1, 9)}}}
    ),
    "$unwind, read all": lambda r: aggregate({"$unwind": "$tags"}),
    "$lookup, indexed": lambda r: lookup(r, "customer", "_id"),
    _NESTED_LOOPS: lambda r: lookup(r, "customer", "number"),
    "$project, read all": lambda r: aggregate(
        {"$project": {"code": 1, "state": 1, "due": {"$multiply": ["$total", r.random()]}}}
    ),
    "$set, read all": lambda r: aggregate({"$set": {"due": {"$add": ["$total", r.random()]}}}),
    "distinct": lambda r: {"distinct": "c", "key": r.choice(("customer", "address.city", "tags"))},
}


def _writes(size):
    def insert_many(wire, _, **form):
        wire.run({"drop": "new"}, DB)
        return wire.sender(inserts("new", orders(size)), **form)

    def build_index(wire, number):
        wire.run({"dropIndexes": "c", "index": "*"}, DB)
        key = {("total", "code", "customer")[number % 3]: 1}
        return wire.sender([{"createIndexes": "c", "indexes": [{"key": key, "name": "i"}]}])

    def update_many(wire, number):
        wire.run({"dropIndexes": "c", "index": "*"}, DB)
        change = {"q": {"state": STATES[number % 4]}, "u": {"$inc": {"quantity": 1}}, "multi": True}
        return wire.sender([{"update": "c", "updates": [change]}])

    def update_each(wire, number):
        chosen = random.Random(number).sample(range(size), size // 10)
        changes = [{"q": {"_id": n}, "u": {"$set": {"quantity": n + number}}} for n in chosen]
        return wire.sender([{"update": "c", "updates": changes}])

    def delete_many(wire, number):
        wire.load("new", orders(size))
        removal = {"q": {"state": STATES[number % 4]}, "limit": 0}
        return wire.sender([{"delete": "new", "deletes": [removal]}])

    return {
        "insert many": insert_many,
        "insert many, in the body": partial(insert_many, sequences=()),
        "index build": build_index,
        "update many": update_many,
        "a batch of updates": update_each,
        "delete many": delete_many,
    }


def reading(make):
    def prepare(wire, number):
        command = make(random.Random(number))
        return (
            wire.sender([command])
            if command.keys() & {"distinct", "count"}
            else wire.reader_of(command)
        )

    return prepare


def tasks(size):
    names = [name for name in READS if name != _NESTED_LOOPS or size == min(ROUNDS)]
    return {name: reading(READS[name]) for name in names} | _writes(size)


def measure(wanted):
    for size, rounds in ROUNDS.items():
        works = [Work(f"{name}, {size:,}", prepare) for name, prepare in tasks(size).items()]
        if works := [work for work in works if wanted(work.name)]:
            with both_servers() as ports:
                wires = [Wire(port) for port in ports]
                for wire in wires:
                    wire.load("c", orders(size))
                    wire.load("customers", customers())
                for work in works:
                    yield compare("bulk", work, wires, rounds)
