"""Short commands on the wire, on 20,000 documents with one further index."""

import random

from benchmarks.documents import order, orders
from benchmarks.measuring import Wire, Work, both_servers, compare

SIZE, CALLS, ROUNDS = 20_000, 500, 15


def _change(seeded):
    return {
        "$set": {"state": f"state{seeded.randrange(9)}"},
        "$inc": {"quantity": seeded.randrange(1, 9)},
    }


# Each makes a command from a number that no other call has, and a random source.
COMMANDS = {
    "insert": lambda n, r: {"insert": "c", "documents": [order(SIZE + n, r)], "ordered": True},
    "find by _id": lambda n, r: {
        "find": "c",
        "filter": {"_id": r.randrange(SIZE)},
        "limit": 1,
        "singleBatch": True,
    },
    "find by index": lambda n, r: {
        "find": "c",
        "filter": {"code": f"order-{r.randrange(SIZE):08}"},
    },
    "update": lambda n, r: {
        "update": "c",
        "updates": [
            {"q": {"_id": r.randrange(SIZE)}, "u": _change(r), "multi": False, "upsert": False}
        ],
        "ordered": True,
    },
    "findAndModify": lambda n, r: {
        "findAndModify": "c",
        "query": {"_id": r.randrange(SIZE)},
        "update": _change(r),
        "new": True,
    },
    "delete": lambda n, r: {
        "delete": "c",
        "deletes": [{"q": {"_id": n}, "limit": 1}],
        "ordered": True,
    },
}


def _work(name, make):
    def prepare(wire, number):
        seeded = random.Random(number)
        return wire.sender(make(n, seeded) for n in range(number * CALLS, (number + 1) * CALLS))

    return Work(name, prepare, CALLS)


def measure(wanted):
    with both_servers() as ports:
        wires = [Wire(port) for port in ports]
        for wire in wires:
            wire.load("c", orders(SIZE), [{"code": 1}])
        for name in filter(wanted, COMMANDS):
            yield compare("short", _work(name, COMMANDS[name]), wires, ROUNDS)
